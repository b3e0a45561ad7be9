// Works out a program's time map: each op that moves audio becomes segments, which are composed in turn.
#include "core/engine/lower/program.h"

#include <algorithm>
#include <variant>

namespace sonoloom {
namespace {

// One segment, or one for each round of a piece that loops. A piece at another rate is played at the output's.
void addSegments(const Piece& piece, double inputRate, const Shape& output, TimeMap& map) {
    const double rate = output.rate;
    const FrameRange place = piece.place.within(output.range());
    for (Frames frame = place.begin; frame < place.end && !map.truncated;) {
        const Frames source = piece.sourceOf(frame);
        const Frames count = piece.period > 0 ? std::min(place.end - frame, piece.period - source) : place.end - frame;
        const Frames from = piece.reversed ? source + 1 : source;
        const Frames to = piece.reversed ? from - count : from + count;
        map.segments.push_back({.inputBegin = double(from) / inputRate,
                                .inputEnd = double(to) / inputRate,
                                .outputBegin = double(frame) / rate,
                                .outputEnd = double(frame + count) / rate,
                                .pitchFactor = rate / inputRate});
        map.truncated = map.segments.size() > TimeMap::mostSegments;
        frame += count;
    }
}

// As TimeMap::channels. A mix has every channel in its only one.
std::vector<int> channelsOf(const Remix& remix, int inputRows) {
    std::vector<int> channels(std::size_t(inputRows), remix.order.empty() ? 0 : -1);
    for (int row = 0; const int inputRow : remix.order)
        channels[std::size_t(inputRow)] = row++;
    return channels;
}

void addMap(const TimeMap& added, TimeMap& map) {
    map.segments.insert(map.segments.end(), added.segments.begin(), added.segments.end());
    map.truncated = map.truncated || added.truncated;
    std::ranges::stable_sort(map.segments, {}, &TimeMap::Segment::outputBegin);
}

// `maps` has those of the earlier nodes.
TimeMap mapOf(const Node& node, const std::vector<Node>& nodes, const std::vector<TimeMap>& maps) {
    const std::optional<Retiming> change = retiming(node.op);
    TimeMap map;
    if (const auto* remix = std::get_if<Remix>(&node.op)) {
        map = maps[node.inputs[0]];
        map.channels = map.channelsAfter(channelsOf(*remix, nodes[node.inputs[0]].shape.rows));
        return map;
    }
    if (!change)
        return maps[node.inputs[0]];
    if (change->pieces == nullptr) {
        const double rate = nodes[node.inputs[0]].shape.rate;
        const auto firstInput = double(change->firstInput);
        const double lastInput = firstInput + double(node.shape.frames) * change->step;
        // Only the vocoder changes the tempo without the pitch.
        const double pitch = std::holds_alternative<Stretch>(node.op) ? 1 : change->step * node.shape.rate / rate;
        map.compose(maps[node.inputs[0]], {{{.inputBegin = firstInput / rate,
                                             .inputEnd = lastInput / rate,
                                             .outputEnd = node.shape.seconds(),
                                             .pitchFactor = pitch}}});
        return map;
    }
    // Successive pieces of one input are composed together, so that its map is indexed once for all of them.
    for (std::size_t index = 0; index < node.inputs.size();) {
        const int input = node.inputs[index];
        TimeMap pieces;
        for (; index < node.inputs.size() && node.inputs[index] == input; ++index)
            if (const Piece& piece = (*change->pieces)[index]; piece.carriesTime && !maps[input].segments.empty())
                addSegments(piece, nodes[input].shape.rate, node.shape, pieces);
        map.compose(maps[input], pieces);
    }
    return map;
}

} // namespace

TimeMap Program::timeMapOf(int node) const {
    std::vector<TimeMap> maps(std::size_t(node) + 1);
    for (int source = 0; source < int(sources.size()); ++source)
        if (const double seconds = nodes[sources[source]].shape.seconds(); sources[source] <= node)
            maps[sources[source]].segments = {{0, seconds, 0, seconds, source}};
    // A map may be megabytes long, so only those that lead to the node are made, and each goes after its last reader.
    std::vector<int> lastReaders(maps.size(), -1);
    lastReaders[node] = node;
    for (int index = node; index >= 0; --index)
        if (lastReaders[index] >= 0)
            for (const int input : nodes[index].inputs)
                lastReaders[input] = std::max(lastReaders[input], index);
    for (int index = 0; index <= node; ++index) {
        if (lastReaders[index] < 0)
            continue;
        const Node& here = nodes[index];
        if (!here.source)
            maps[index] = mapOf(here, nodes, maps);
        if (here.timeMap && here.source)
            maps[index] = *here.timeMap;
        else if (here.timeMap)
            addMap(*here.timeMap, maps[index]);
        for (const int input : nodes[index].inputs)
            if (lastReaders[input] == index)
                maps[input] = {};
    }
    return std::move(maps[node]);
}

} // namespace sonoloom
