#include "core/datasets/audio_changes.h"

#include "core/base/error.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

namespace sonoloom {
namespace {

// Less than the shortest words last.
constexpr double toleratedSeconds = 0.05;
constexpr double windowSeconds = 0.02;

// 25 dB under the loudest window. Trim's default is 30 dB over longer windows, so what it cuts stays under this.
constexpr double quietShare = 0.00316;

// Visits each window's place and its power in the loudest channel. The mean is taken out, so an offset is no sound.
void forEachWindow(SampleSource& clip, const std::stop_token& stop, const std::function<void(Span, double)>& visit) {
    const Shape shape = clip.shape();
    const Frames length = std::max<Frames>(std::llround(windowSeconds * shape.rate), 1);
    const Audio buffer({shape.rows, length * std::max(32 / shape.rows, 1), shape.rate});
    for (Frames first = 0; first < shape.frames; first += buffer.shape().frames) {
        if (stop.stop_requested())
            throw Cancelled();
        View block = buffer.view();
        block.range = shape.range().within({first, first + buffer.shape().frames});
        clip.read(block);
        for (Frames begin = first; begin < block.range.end; begin += length) {
            const Frames count = std::min(length, block.range.end - begin);
            double power = 0;
            for (int row = 0; row < shape.rows; ++row) {
                double sum = 0;
                double squares = 0;
                for (const double sample : std::span(block.at(row, begin), std::size_t(count))) {
                    sum += sample;
                    squares += sample * sample;
                }
                power = std::max(power, (squares - sum * sum / double(count)) / double(length));
            }
            visit({double(begin) / shape.rate, double(begin + count) / shape.rate}, power);
        }
    }
}

// From the first loud window to the last. A click at either end does not count, since two windows are passed over
// there.
Span loudSpanOf(SampleSource& clip, const std::stop_token& stop) {
    // A long clip is read a second time, so that memory does not grow with its length.
    constexpr double longestKeptSeconds = 120;
    const bool keepsWindows = clip.shape().seconds() <= longestKeptSeconds;
    std::vector<std::pair<Span, double>> windows;
    double loudest = 0;
    forEachWindow(clip, stop, [&](Span window, double power) {
        loudest = std::max(loudest, power);
        if (keepsWindows)
            windows.emplace_back(window, power);
    });
    constexpr std::size_t passedOver = 2;
    std::vector<Span> first;
    std::vector<Span> last;
    const auto addIfLoud = [&](Span window, double power) {
        if (power <= quietShare * loudest)
            return;
        if (first.size() < passedOver)
            first.push_back(window);
        if (last.size() == passedOver)
            last.erase(last.begin());
        last.push_back(window);
    };
    for (const auto& [window, power] : windows)
        addIfLoud(window, power);
    if (!keepsWindows)
        forEachWindow(clip, stop, addIfLoud);
    return first.empty() ? Span() : Span{first.back().begin, std::max(last.front().end, first.back().end)};
}

} // namespace

bool isHeardInOrder(const TimeMap& map, Span span) {
    double misplacedSeconds = 0;
    double reached = span.begin;
    for (const TimeMap::Segment& segment : map.segments) {
        const std::optional<TimeMap::Segment> part = segment.within(span);
        if (!part || part->source != 0 || part->input().seconds() < 1e-3)
            continue;
        if (part->isReversed())
            return false;
        misplacedSeconds += std::abs(part->inputBegin - reached);
        reached = part->inputEnd;
    }
    return misplacedSeconds + std::abs(span.end - reached) <= std::min(toleratedSeconds, span.seconds() / 2);
}

bool keepsWords(const TimeMap& map, SampleSource& clip, const std::stop_token& stop) {
    return isHeardInOrder(map, {0, clip.shape().seconds()}) || isHeardInOrder(map, loudSpanOf(clip, stop));
}

bool keepsTiming(const TimeMap& map, const Shape& input, const Shape& output) {
    const int rate = std::min(input.rate, output.rate);
    const auto staysInPlace = [&](const TimeMap::Segment& segment) {
        return std::abs(segment.inputBegin - segment.outputBegin) * rate < 1 &&
               std::abs(segment.inputEnd - segment.outputEnd) * rate < 1;
    };
    return std::abs(input.seconds() - output.seconds()) * rate <= 1 &&
           std::ranges::all_of(map.segments, staysInPlace) && isHeardInOrder(map, {0, input.seconds()});
}

bool keepsPitch(const TimeMap& map) {
    return std::ranges::all_of(
        map.segments, [](const TimeMap::Segment& segment) { return std::abs(segment.pitchFactor - 1) < 1e-4; });
}

} // namespace sonoloom
