#include "core/batch/segmenting.h"

#include "core/base/error.h"

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

Frames wholeFrames(double seconds, int rate) {
    return Frames(std::floor(seconds * rate + 1e-6));
}

} // namespace

void Segmenting::check() const {
    const auto isLength = [](double length) { return length == 0 || (length >= 0.01 && length <= 1e9); };
    if (!isLength(seconds))
        throw UsageError("A segment must be 0.01 seconds or longer.");
    if (!isLength(hopSeconds))
        throw UsageError("The hop between segments must be 0.01 seconds or longer.");
    if (seconds == 0 && (hopSeconds != 0 || leastSeconds != 0))
        throw UsageError("A hop or a shortest segment needs a length of segment too.");
    if (!(leastSeconds >= 0 && leastSeconds <= seconds))
        throw UsageError("The shortest segment must be from 0 seconds to the length of a segment.");
}

std::int64_t Segmenting::countIn(FrameRange frames, int rate) const {
    const Frames length = wholeFrames(seconds, rate);
    if (seconds == 0 || frames.size() <= length)
        return 0;
    const Frames hop = hopSeconds > 0 ? wholeFrames(hopSeconds, rate) : length;
    const std::int64_t count = std::min(1 + ceilDivide(frames.size() - length, hop), ceilDivide(frames.size(), hop));
    return framesOf(frames, rate, count - 1).size() < wholeFrames(leastSeconds, rate) ? count - 1 : count;
}

FrameRange Segmenting::framesOf(FrameRange frames, int rate, std::int64_t index) const {
    if (index < 0)
        return frames;
    const Frames begin = frames.begin + index * wholeFrames(hopSeconds > 0 ? hopSeconds : seconds, rate);
    return FrameRange{begin, begin + wholeFrames(seconds, rate)}.within(frames);
}

} // namespace sonoloom
