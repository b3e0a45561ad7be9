#include "core/transforms/response_level.h"

#include "core/engine/lower/level_checks.h"

#include <cmath>

namespace sonoloom {
namespace {

bool arrivesTooLate(Frames delay, Frames clipFrames, Frames outputFrames) {
    return 10 * (outputFrames - delay) < clipFrames;
}

} // namespace

void warnIfTooLate(Builder& build, Frames delay, Frames clipFrames, Frames outputFrames) {
    if (arrivesTooLate(delay, clipFrames, outputFrames))
        build.warn("all or nearly all of the sound arrives after the clip's end; set align, or keep the tail");
}

Scalar ResponseLevel::gainFor(Builder& build, const Signal& output, Frames delay) const {
    const Frames frames = output.shape.frames;
    // The span stays in its place, so that in tiles it is read in step with the output, whatever the delay.
    const Signal span = frames == clipFrames
                            ? output
                            : build.splice(output, frames, {{.place = {delay, delay + clipFrames}, .source = delay}});
    const Scalar level = build.rms(span) * std::sqrt(double(frames) / double(clipFrames));
    if (arrivesTooLate(delay, clipFrames, frames))
        return atMost(gainTo(clipRms, level, 1), 1);
    return gainUnlessFaint(build, clipRms, level, clipRms * (responseGain * residueShare),
                           "hardly any of the clip comes through the response, so it was not amplified");
}

} // namespace sonoloom
