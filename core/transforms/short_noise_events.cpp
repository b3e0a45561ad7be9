#include "core/transforms/short_noise_events.h"

#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/sound_choice.h"
#include "core/sounds/sound_origin.h"

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

// Of a sound in mono. Data sets pad short sounds with silence, which is no part of the event.
Span audibleSpanOf(SampleSource& sound) {
    float peak = 0;
    scan(sound, [&](const View& samples) {
        for (const float sample : std::span(samples.row(0), std::size_t(samples.range.size())))
            peak = std::max(peak, std::abs(sample));
        return true;
    });
    FrameRange audible{sound.shape().frames, 0};
    scan(sound, [&](const View& samples) {
        for (Frames frame = samples.range.begin; frame < samples.range.end; ++frame)
            if (std::abs(*samples.at(0, frame)) > residueShare * peak)
                audible = {std::min(audible.begin, frame), frame + 1};
        return true;
    });
    const double rate = sound.shape().rate;
    return {double(audible.begin) / rate, double(audible.end) / rate};
}

} // namespace

SourceRecord eventOf(const SampleSource& sound) {
    const SoundOrigin& origin = *sound.origin();
    const std::filesystem::path& file = origin.bank->files[origin.index];
    const std::string listed = origin.bank->classNames.empty() ? "" : origin.bank->classNames[origin.index];
    return {.shape = sound.shape(),
            .key = file,
            .label = listed.empty() ? file.parent_path().filename().string() : listed,
            .entry = origin.index};
}

void noteEvent(const TimeMap& ownMap, SampleSource& sound, int ownRate, Frames start, FrameRange heard,
               TimeMap& events) {
    const double rate = sound.shape().rate;
    TimeMap placed;
    placed.compose(ownMap, {{{.inputBegin = double(heard.begin - start) / ownRate,
                              .inputEnd = double(heard.end - start) / ownRate,
                              .outputBegin = double(heard.begin) / rate,
                              .outputEnd = double(heard.end) / rate,
                              .pitchFactor = rate / ownRate}}});
    const Span audible = audibleSpanOf(sound);
    for (const TimeMap::Segment& segment : placed.segments)
        if (const std::optional<TimeMap::Segment> part = segment.within(audible); part && part->input().seconds() > 0)
            events.segments.push_back(*part);
}

} // namespace sonoloom
