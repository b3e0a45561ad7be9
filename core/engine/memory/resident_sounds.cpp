#include "core/engine/memory/resident_sounds.h"

#include "core/base/error.h"
#include "core/engine/lower/sound_choice.h"

#include <bit>
#include <map>

namespace sonoloom {
namespace {

// Rounded up in coarse steps, so that clips of rising length do not each need a longer copy.
Frames framesToKeep(Frames soundFrames, Frames loopFrames) {
    return loopFrames <= soundFrames ? soundFrames
                                     : roundUp(loopFrames, Frames(std::bit_ceil(std::uint64_t(loopFrames)) + 7) / 8);
}

Frames strideOf(Frames frames) {
    return roundUp(frames, 16);
}

std::size_t bytesOf(int rows, Frames frames) {
    return Arena::rounded(sizeof(float) * std::size_t(rows * strideOf(frames)));
}

} // namespace

// Decodes and uploads with no lock held. Other threads see the sounds only once their fence is known.
class ResidentSounds::Uploader {
public:
    Uploader(ResidentSounds& owner, DeviceCache::Use& use, Backend& backend, const std::stop_token& stop,
             StageTimes& times, RunTrace& trace)
        : m_owner(owner), m_use(use), m_backend(backend), m_stop(stop), m_times(times), m_trace(trace) {}

    // False if there is no room.
    bool upload(const std::shared_ptr<Bank>& bank, std::size_t index, Frames loopFrames, bool mayEvict) {
        std::shared_ptr<SampleSource> source = open(*bank, index);
        if (!source)
            return true;
        const int rows = source->shape().rows;
        const Frames frames = framesToKeep(source->shape().frames, loopFrames);
        if (const auto made = m_made.find({bank, index}); made != m_made.end() && made->second.frames >= frames)
            return true;
        const std::optional<DeviceCache::Place> place = m_use.allocate(bytesOf(rows, frames), mayEvict);
        if (!place)
            return false;

        source = looped(std::move(source), frames);
        bool whole = true;
        const auto fill = [&](const View& piece) {
            const TimedScope scope(Stage::Decoding, &m_times.decodeMs);
            try {
                whole = whole && !m_stop.stop_requested();
                if (whole)
                    source->read(piece);
            } catch (const std::exception&) {
                // A clip that draws the bad part then meets the same error, and fails alone.
                whole = false;
            }
        };
        m_backend.write({static_cast<float*>(place->memory), strideOf(frames), rows, {0, frames}}, fill,
                        m_trace.transferTimer(m_times.transferMs, Activity(Stage::Transfers)));
        if (whole)
            m_made[{bank, index}] = {*place, rows, frames};
        return true;
    }

    void uploadAllIfWorthIt(const std::shared_ptr<Bank>& bank) {
        std::unique_lock lock(m_owner.m_mutex);
        const Frames loopFrames = bank->longestLoop;
        lock.unlock();
        const Frames frames = measure(*bank, loopFrames);
        lock.lock();
        bank->frames = frames;
        if (!bank->mayBeWorthCopying())
            return;
        bank->draws = 0;
        bank->drawnFrames = 0;
        lock.unlock();
        for (std::size_t index = 0; index < bank->origin.bank->files.size(); ++index)
            if (!isResident(*bank, index, loopFrames) && !upload(bank, index, loopFrames, false))
                break;
    }

    // Lets other runs use the uploaded sounds. A failed read has written to the cache too, so it also needs the fence.
    void publish() {
        m_use.queuedUntil(m_backend.submit());
        const std::lock_guard lock(m_owner.m_mutex);
        for (const auto& [key, sound] : m_made)
            key.first->sounds[key.second] = sound;
    }

private:
    // Null if it cannot be read, or is empty.
    std::shared_ptr<SampleSource> open(const Bank& bank, std::size_t index) const {
        if (m_stop.stop_requested())
            throw Cancelled();
        try {
            const SoundOrigin& origin = bank.origin;
            auto source = m_owner.m_library.open(*origin.bank, index, origin.rate, origin.channels, m_stop);
            return source->shape().frames > 0 ? source : nullptr;
        } catch (const Error&) {
            return nullptr;
        }
    }

    // The length of all the bank's sounds, or INT64_MAX if they do not fit the cache.
    Frames measure(const Bank& bank, Frames loopFrames) const {
        Frames frames = 0;
        std::size_t bytes = 0;
        for (std::size_t index = 0; index < bank.origin.bank->files.size(); ++index) {
            if (const std::shared_ptr<SampleSource> source = open(bank, index)) {
                frames += source->shape().frames;
                bytes += bytesOf(source->shape().rows, framesToKeep(source->shape().frames, loopFrames));
            }
            if (bytes > m_owner.m_cache.limitBytes())
                return INT64_MAX;
        }
        return frames;
    }

    bool isResident(Bank& bank, std::size_t index, Frames frames) const {
        const std::lock_guard lock(m_owner.m_mutex);
        const Sound& sound = bank.sounds[index];
        return sound.frames >= frames && !sound.place.chunk.expired();
    }

    ResidentSounds& m_owner;
    DeviceCache::Use& m_use;
    Backend& m_backend;
    const std::stop_token& m_stop;
    StageTimes& m_times;
    RunTrace& m_trace;
    std::map<std::pair<std::shared_ptr<Bank>, std::size_t>, Sound> m_made;
};

std::shared_ptr<ResidentSounds::Bank> ResidentSounds::bankOf(const SoundOrigin& origin) {
    // A drawn sample rate makes a new bank of each draw.
    constexpr std::size_t mostBanks = 64;
    auto found = std::ranges::find_if(m_banks, [&](const std::shared_ptr<Bank>& bank) {
        const SoundOrigin& known = bank->origin;
        return known.bank == origin.bank && known.rate == origin.rate && known.channels == origin.channels;
    });
    if (found == m_banks.end()) {
        m_banks.resize(std::min(m_banks.size(), mostBanks - 1));
        found = m_banks.insert(m_banks.end(), std::make_shared<Bank>(Bank{origin}));
    }
    std::rotate(m_banks.begin(), found, found + 1);
    return m_banks.front();
}

bool ResidentSounds::serve(const Request& request, DeviceCache::Use& use) {
    const Sound& sound = request.bank->sounds[request.origin->index];
    if (sound.frames < request.end() || !use.hold(sound.place))
        return false;
    const Shape& shape = request.clip->program.nodes[request.node].shape;
    float* first = static_cast<float*>(sound.place.memory) + request.origin->offset;
    request.clip->residentSounds.emplace_back(request.node,
                                              View{first, strideOf(sound.frames), shape.rows, shape.range()});
    return true;
}

void ResidentSounds::attach(std::span<ClipState* const> clips, DeviceCache::Use& use, Backend& backend, RunTrace& trace,
                            const std::stop_token& stop) {
    std::vector<Request> missing;
    std::vector<std::pair<const Request*, Frames>> worthCopying;
    std::vector<std::shared_ptr<Bank>> worthCopyingWhole;
    std::unique_lock lock(m_mutex);
    for (ClipState* clip : clips) {
        const std::vector<Node>& nodes = clip->program.nodes;
        for (int node = 0; node < int(nodes.size()); ++node) {
            const SoundOrigin* origin = nodes[node].source && nodes[node].live ? nodes[node].source->origin() : nullptr;
            if (origin == nullptr || nodes[node].shape.frames == 0)
                continue;
            Request request{clip, node, origin, bankOf(*origin)};
            Bank& bank = *request.bank;
            ++bank.draws;
            bank.drawnFrames += nodes[node].shape.frames;
            if (request.end() > origin->soundFrames)
                bank.longestLoop = std::max(bank.longestLoop, request.end());
            if (!serve(request, use))
                missing.push_back(std::move(request));
        }
    }
    for (const Request& request : missing) {
        Bank& bank = *request.bank;
        Frames& drawnFrames = bank.sounds[request.origin->index].drawnFrames;
        drawnFrames += request.end() - request.origin->offset;
        const Frames loopFrames = request.end() > request.origin->soundFrames ? request.end() : 0;
        if (2 * drawnFrames >= request.origin->soundFrames)
            worthCopying.emplace_back(&request, loopFrames);
        // A single clip is often a preview, which should not wait for a whole bank to be uploaded.
        if (clips.size() > 1 && bank.mayBeWorthCopying() && std::ranges::count(worthCopyingWhole, request.bank) == 0)
            worthCopyingWhole.push_back(request.bank);
    }
    lock.unlock();

    if (!worthCopying.empty() || !worthCopyingWhole.empty()) {
        Uploader uploader(*this, use, backend, stop, missing.front().clip->record.stages, trace);
        // The longest loop of a sound serves the shorter ones.
        std::ranges::stable_sort(worthCopying, std::greater(), &std::pair<const Request*, Frames>::second);
        for (const auto& [request, loopFrames] : worthCopying)
            uploader.upload(request->bank, request->origin->index, loopFrames, true);
        for (const std::shared_ptr<Bank>& bank : worthCopyingWhole)
            uploader.uploadAllIfWorthIt(bank);
        uploader.publish();
        lock.lock();
        for (const Request& request : missing)
            serve(request, use);
        lock.unlock();
    }
    use.followOthers();
}

} // namespace sonoloom
