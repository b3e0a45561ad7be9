// The schedule for clips of any length. It runs in sweeps: passes from the start of a signal to its end, tile by tile.
//
// A signal with one reader that reads it in order streams: its reader pulls tiles through a sliding window. Any other
// signal is swept into a scratch file first. Measurements and outputs are sweeps too, so a step that measures before it
// acts, or reorders, becomes an extra sweep by its dependencies alone.
#include "core/engine/memory/spill_file.h"
#include "core/engine/schedule/executor.h"
#include "core/engine/schedule/schedule.h"

#include <numeric>
#include <stdexcept>

namespace sonoloom {
namespace {

constexpr std::size_t smallSpillBytes = 16 * mebibyte;

struct Stream {
    int node = 0;
    bool stored = false; // Read from its scratch file, not computed.
    bool closed = false;
    Buffer window;
    Frames next = 0; // Where a stream that cannot jump has got to.
    Arena::Block carry = Arena::none;
    void* carryOnHeap = nullptr;
    HostCarry hostCarry;
    std::vector<Stream> inputs;

    // A Splice may have thousands of pieces, so only those under the present tile have a stream.
    std::size_t slot = 0;
    std::vector<std::size_t> waitingSlots; // The last is the next to begin.
};

// A tile of features spans as much time as a tile of audio, or it would pull in a hop times as many samples.
std::vector<Frames> tilesFor(const std::vector<Node>& nodes, Frames audioFrames) {
    constexpr Frames fewestFrames = 16;
    std::vector<Frames> tiles;
    tiles.reserve(nodes.size());
    for (const Node& node : nodes) {
        if (const auto* mel = std::get_if<Mel>(&node.op))
            tiles.push_back(roundUp(ceilDivide(audioFrames, mel->cut.hop), fewestFrames));
        else
            tiles.push_back(node.inputs.empty() ? audioFrames : tiles[node.inputs[0]]);
    }
    return tiles;
}

class TiledRun {
public:
    TiledRun(Executor& executor, ClipState& clip, Frames tileFrames, const std::filesystem::path& scratchFolder)
        : m_executor(executor), m_clip(clip), m_nodes(clip.program.nodes), m_tileFrames(tilesFor(m_nodes, tileFrames)),
          m_scratchFolder(scratchFolder), m_spills(m_nodes.size()), m_lastSweep(m_nodes.size()),
          m_files(m_nodes.size()) {
        executor.admit(clip);
        for (int node = 0; node < int(m_nodes.size()); ++node)
            if (m_nodes[node].live && m_nodes[node].measures() && !hasManyWindows(node))
                executor.expectMeasurement(clip, node);
        chooseSpills();
    }

    void run() {
        for (int node = 0; node < int(m_nodes.size()) && !m_clip.failure; ++node) {
            if (!isSwept(node))
                continue;
            if (m_nodes[node].measures())
                measure(node);
            else
                spill(node);
            dropSpillsAfter(node);
        }
        m_executor.enforceChecks(m_clip);
        for (std::size_t index = 0; index < m_clip.program.outputs.size() && !m_clip.failure; ++index) {
            const int node = m_clip.program.outputs[index].node;
            sweep(streamOf(node), m_executor.onlyCounts() ? nullptr : m_clip.sinks[index], Stage::Encoding);
        }
        m_executor.checkStop();
    }

private:
    bool isSwept(int node) const { return m_nodes[node].live && (m_spills[node] || m_nodes[node].measures()); }

    // Such results grow with the clip, so they are kept only once, and only until they are summed up.
    bool hasManyWindows(int node) const {
        constexpr Frames manyWindows = 4096;
        const auto* reduce = std::get_if<Reduce>(&m_nodes[node].op);
        return reduce != nullptr && reduce->windows > manyWindows;
    }

    void chooseSpills() {
        const int count = int(m_nodes.size());
        std::vector<int> readers(m_nodes.size());
        std::vector<int> depth(m_nodes.size());
        for (const Program::Output& output : m_clip.program.outputs) {
            ++readers[output.node];
            m_lastSweep[output.node] = count;
            m_framesToSweep += m_nodes[output.node].shape.frames;
        }
        for (int index = count - 1; index >= 0; --index) {
            const Node& node = m_nodes[index];
            if (!node.live)
                continue;
            const bool rereadable = node.source && node.source->seeksExactly();
            m_spills[index] = !rereadable && (m_spills[index] || readers[index] > 1 || depth[index] >= mostOpsInASweep);
            m_framesToSweep += isSwept(index) ? node.shape.frames : 0;
            for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
                const int input = node.inputs[slot];
                ++readers[input];
                depth[input] = isSwept(index) ? 1 : depth[index] + 1;
                m_spills[input] = m_spills[input] || !readsInOrder(node.op, slot);
                m_lastSweep[input] = std::max(m_lastSweep[input], isSwept(index) ? index : m_lastSweep[index]);
            }
        }
    }

    Stream streamOf(int node) const { return m_spills[node] ? Stream{.node = node, .stored = true} : computed(node); }

    Stream computed(int node) const {
        Stream stream{.node = node};
        if (const auto* splice = std::get_if<Splice>(&m_nodes[node].op)) {
            stream.waitingSlots.resize(splice->pieces.size());
            std::iota(stream.waitingSlots.begin(), stream.waitingSlots.end(), std::size_t{0});
            std::ranges::sort(stream.waitingSlots, std::greater(),
                              [&](std::size_t slot) { return splice->pieces[slot].place.begin; });
            return stream;
        }
        for (const int input : m_nodes[node].inputs)
            stream.inputs.push_back(streamOf(input));
        return stream;
    }

    // The pieces under `range`, with the stream's inputs to match.
    Splice piecesUnder(Stream& stream, const Splice& all, FrameRange range) {
        const auto hasEnded = [&](const Stream& input) { return all.pieces[input.slot].place.end <= range.begin; };
        for (Stream& input : stream.inputs)
            if (hasEnded(input))
                close(input);
        for (auto& waiting = stream.waitingSlots;
             !waiting.empty() && all.pieces[waiting.back()].place.begin < range.end; waiting.pop_back())
            stream.inputs.emplace_back(streamOf(m_nodes[stream.node].inputs[waiting.back()])).slot = waiting.back();
        std::erase_if(stream.inputs, hasEnded);
        std::ranges::sort(stream.inputs, {}, &Stream::slot);
        Splice present;
        for (const Stream& input : stream.inputs)
            present.pieces.push_back(all.pieces[input.slot]);
        return present;
    }

    void measure(int node) {
        Stream stream = computed(node);
        const bool isLarge = hasManyWindows(node);
        if (isLarge) {
            m_clip.memory.enter(m_nodes[node].step);
            stream.carry = m_executor.countHeap(m_clip, carryBytes(m_nodes[node].op, m_nodes[node].shape.rows));
            m_executor.expectMeasurement(m_clip, node);
            if (stream.carry != Arena::none && !m_executor.onlyCounts())
                stream.carryOnHeap = m_clip.measured[node].data();
        }
        forEachTile(stream, [&](FrameRange tile) { produce(stream, {}, tile); });
        if (stream.carry != Arena::none && stream.carryOnHeap == nullptr && !m_clip.failure)
            m_executor.collect(m_clip, node, stream.carry);
        m_executor.finish();
        m_executor.requireFinite(m_clip);
        if (isLarge && !m_executor.onlyCounts() && !m_clip.failure && m_clip.program.foldWindows(node, m_clip.measured))
            m_clip.measured[node] = std::vector<double>();
        close(stream);
    }

    // Small signals share a file until the end, or a clip with many short noises would run out of descriptors.
    void spill(int node) {
        const std::size_t bytes = Spill::bytesFor(m_nodes[node].shape);
        const bool isSmall = bytes < smallSpillBytes;
        m_clip.memory.addDisk(bytes);
        if (!m_executor.onlyCounts()) {
            auto file = isSmall && m_sharedFile ? m_sharedFile : std::make_shared<ScratchFile>(m_scratchFolder);
            m_files[node] = std::make_unique<Spill>(file, m_nodes[node].shape);
            if (isSmall)
                m_sharedFile = file;
        }
        if (!isSmall)
            m_onDisk.push_back(node);
        sweep(computed(node), m_files[node].get(), Stage::Transfers);
    }

    void dropSpillsAfter(int sweptNode) {
        std::erase_if(m_onDisk, [&](int node) {
            if (m_lastSweep[node] > sweptNode)
                return false;
            m_clip.memory.removeDisk(Spill::bytesFor(m_nodes[node].shape));
            m_files[node].reset();
            return true;
        });
    }

    // `sink` is null while only counting.
    void sweep(Stream stream, SampleSink* sink, Stage stage) {
        if (sink != nullptr)
            m_executor.open(m_clip, *sink, m_nodes[stream.node].shape);
        forEachTile(stream, [&](FrameRange tile) {
            pull(stream, tile);
            if (sink != nullptr)
                m_executor.store(m_clip, stream.window, tile, *sink, stage);
        });
        if (sink != nullptr && !sink->hasBufferIn(m_executor.device().memory))
            m_executor.finish();
        close(stream);
    }

    template <class Action>
    void forEachTile(const Stream& stream, const Action& action) {
        const FrameRange whole = m_nodes[stream.node].shape.range();
        const Frames step = roundUp(m_tileFrames[stream.node], grainOf(stream));
        for (Frames begin = 0; begin < whole.end && !m_clip.failure; begin += step) {
            const FrameRange tile = whole.within({begin, begin + step});
            action(tile);
            m_framesSwept += tile.size();
            m_executor.reportProgress(double(m_framesSwept) / double(m_framesToSweep));
        }
    }

    Frames grainOf(const Stream& stream) const {
        return stream.stored || m_nodes[stream.node].source ? 1 : grain(m_nodes[stream.node].op);
    }

    bool canJump(const Stream& stream) const {
        const Node& node = m_nodes[stream.node];
        return stream.stored ||
               (node.source ? node.source->seeksExactly() : !node.host && carryBytes(node.op, node.shape.rows) == 0);
    }

    // Makes the stream's window cover `wanted`, keeping what it already has of it.
    void pull(Stream& stream, FrameRange wanted) {
        const Node& node = m_nodes[stream.node];
        wanted = wanted.within(node.shape.range());
        if (wanted.empty())
            return stream.window.range.empty() ? void() : close(stream);
        if (stream.window.range.holds(wanted))
            return;
        if (stream.closed && !stream.inputs.empty())
            throw std::logic_error("An op read a stream again after its end.");

        const Frames unit = grainOf(stream);
        const Frames end = std::min(roundUp(wanted.end, unit), node.shape.frames);
        Buffer old = stream.window;
        const bool overlaps = old.range.holds(wanted.begin);
        const Frames firstNew = overlaps ? old.range.end : wanted.begin / unit * unit;
        if (!overlaps) {
            m_executor.release(m_clip, old.block);
            skipTo(stream, firstNew);
        }
        m_clip.memory.enter(node.step);
        stream.window = m_executor.allocate(m_clip, node.shape.rows, {std::min(wanted.begin, firstNew), end});
        if (overlaps)
            m_executor.copy(m_clip, old, stream.window, {wanted.begin, firstNew});
        m_executor.release(m_clip, old.block);

        // In pieces, or each op that shrinks its signal would multiply what the one before it must hold.
        const Frames piece = roundUp(2 * m_tileFrames[stream.node], unit);
        for (Frames begin = firstNew; begin < end; begin += piece)
            produce(stream, stream.window, {begin, std::min(begin + piece, end)});
    }

    void skipTo(Stream& stream, Frames frame) {
        if (canJump(stream))
            return;
        const Frames piece = roundUp(m_tileFrames[stream.node], grainOf(stream));
        while (stream.next < frame && !m_clip.failure) {
            const FrameRange skipped{stream.next, std::min(stream.next + piece, frame)};
            m_clip.memory.enter(m_nodes[stream.node].step);
            Buffer unused = m_executor.allocate(m_clip, m_nodes[stream.node].shape.rows, skipped);
            produce(stream, unused, skipped);
            m_executor.release(m_clip, unused.block);
        }
    }

    void produce(Stream& stream, const Buffer& target, FrameRange range) {
        const Node& node = m_nodes[stream.node];
        stream.next = range.end;
        if (stream.stored) {
            if (!m_executor.onlyCounts())
                m_executor.load(m_clip, *m_files[stream.node], target, range, Stage::Transfers);
            return;
        }
        if (node.source)
            return m_executor.load(m_clip, *node.source, target, range, Stage::Decoding);
        if (node.host)
            return produceOnHost(stream, target, range);

        const auto* splice = std::get_if<Splice>(&node.op);
        const Op op = splice != nullptr ? Op(piecesUnder(stream, *splice, range)) : Op();
        NodeTask work{&m_clip, stream.node, {}, target, range, Arena::none, splice != nullptr ? &op : &node.op};
        std::vector<Buffer> inputs;
        for (std::size_t slot = 0; slot < stream.inputs.size(); ++slot) {
            Stream& input = stream.inputs[slot];
            pull(input, inputRange(*work.op, slot, range));
            inputs.push_back({input.window.block, m_nodes[input.node].shape.rows, input.window.range});
        }
        work.inputs = inputs;
        m_clip.memory.enter(node.step);
        if (stream.carry == Arena::none)
            stream.carry = m_executor.allocateCarry(m_clip, stream.node);
        work.carry = stream.carry;
        work.carryOnHeap = stream.carryOnHeap;
        if (!m_clip.failure)
            m_executor.launch({&work, 1});
    }

    // The lookahead may be many tiles long, so it is handed over first, a tile at a time.
    void produceOnHost(Stream& stream, const Buffer& target, FrameRange range) {
        const Node& node = m_nodes[stream.node];
        const auto workWith = [&](FrameRange wanted) {
            pull(stream.inputs[0], wanted);
            m_clip.memory.enter(node.step);
            return NodeTask{&m_clip, stream.node, {&stream.inputs[0].window, 1}, target, range};
        };
        if (stream.carry == Arena::none) {
            m_clip.memory.enter(node.step);
            stream.carry = m_executor.countHeap(m_clip, node.host->countedBytes());
        }
        const Frames lookahead = node.host->lookahead;
        const FrameRange lead = node.shape.range().within({0, range.begin == 0 ? lookahead : 0});
        for (Frames begin = 0; begin < lead.end && !m_clip.failure; begin += m_tileFrames[stream.node]) {
            const FrameRange tile = lead.within({begin, begin + m_tileFrames[stream.node]});
            m_executor.feedHost(workWith(tile), tile, stream.hostCarry);
        }
        m_executor.runOnHost(workWith({range.begin + lookahead, range.end + lookahead}), stream.hostCarry);
    }

    void close(Stream& stream) {
        m_executor.release(m_clip, stream.window.block);
        m_executor.release(m_clip, stream.carry);
        stream.hostCarry.stream.reset();
        stream.window = {};
        stream.closed = true;
        for (Stream& input : stream.inputs)
            close(input);
    }

    Executor& m_executor;
    ClipState& m_clip;
    const std::vector<Node>& m_nodes;
    std::vector<Frames> m_tileFrames; // For each node.
    const std::filesystem::path& m_scratchFolder;
    std::vector<bool> m_spills;
    std::vector<int> m_lastSweep; // The last swept node whose sweep reads this one.
    std::vector<std::unique_ptr<Spill>> m_files;
    std::shared_ptr<ScratchFile> m_sharedFile;
    std::vector<int> m_onDisk;
    Frames m_framesToSweep = 0;
    Frames m_framesSwept = 0;
};

} // namespace

void runTiled(Executor& executor, ClipState& clip, Frames tileFrames, const std::filesystem::path& scratchFolder) {
    // Queued reads point at the scratch files, but a back end that an error leaves behind calls nothing back.
    TiledRun(executor, clip, tileFrames, scratchFolder).run();
}

} // namespace sonoloom
