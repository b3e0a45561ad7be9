// Convolves with a recorded response.
#include "core/base/text.h"
#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/sound_choice.h"
#include "core/engine/lower/transform.h"
#include "core/sounds/sound_origin.h"
#include "core/transforms/early_response.h"
#include "core/transforms/response_level.h"

#include <fmt/core.h>

#include <numeric>

namespace sonoloom::apply_impulse_response {

constexpr auto levels = optionList("rms", "peak", "none", "raw");
constexpr auto levelLabels = std::to_array<OptionLabel>(
    {{"rms", "same RMS"}, {"peak", "peak of 0.5"}, {"none", "as it falls"}, {"raw", "raw, after resampling"}});

constexpr Parameter responses{.kind = Kind::Paths,
                              .name = "ir_path",
                              .label = "Responses",
                              .help = "Files or folders of impulse responses; each file is equally likely.",
                              .demoPath = "demo:rooms"};
constexpr Parameter wet{.name = "wet",
                        .label = "Wet",
                        .help = "The share of the result; the rest is the untouched clip.",
                        .limits = {0, 1},
                        .initial = {1, 1},
                        .affectsMemory = true,
                        .isShare = true};
constexpr Parameter level = optionOf(levels, "level", "Level",
                                     "Keeps the clip's RMS level, sets the peak to 0.5, or leaves the level as it "
                                     "falls; raw also leaves the change of gain that resampling a response brings.",
                                     levelLabels);
constexpr Parameter align =
    flagOn("align", "Remove delay", "Removes the delay up to the response's largest sample, so labels stay in place.");
constexpr Parameter keepLength =
    flagOn("leave_length_unchanged", "Keep length", "Cuts off the reverberation that rings on after the clip's end.");

// The direct sound is the first largest sample, among the rows that are used.
ResponseFacts examine(SampleSource& response, int rows) {
    constexpr Frames run = 64;
    Frames arrival = 0;
    float largest = 0;
    double energy = 0;
    rows = std::min(rows, response.shape().rows);
    scan(response, [&](const View& piece) {
        for (int row = 0; row < rows; ++row) {
            energy += std::transform_reduce(piece.row(row), piece.row(row) + piece.range.size(), piece.row(row), 0.0);
            for (Frames begin = piece.range.begin; begin < piece.range.end; begin += run) {
                const FrameRange frames = piece.range.within({begin, begin + run});
                // Nearly every run is quieter than the peak so far, and this count is quick.
                int louder = 0;
                if (frames.size() == run)
                    for (const float sample : std::span<const float, run>(piece.at(row, begin), run))
                        louder += std::abs(sample) >= largest ? 1 : 0;
                for (Frames frame = begin; frame < frames.end && (louder > 0 || frames.size() < run); ++frame) {
                    const float magnitude = std::abs(*piece.at(row, frame));
                    if (magnitude > largest || (magnitude == largest && frame < arrival)) {
                        largest = magnitude;
                        arrival = frame;
                    }
                }
            }
        }
        return true;
    });
    return {arrival, std::sqrt(energy / rows)};
}

ResponseFacts factsOf(Builder& build, SampleSource& response, int rows) {
    const SoundOrigin& origin = *response.origin();
    return build.sounds().responseFacts(origin.bank, origin.index, origin.rate, rows,
                                        [&] { return examine(response, rows); });
}

std::shared_ptr<SampleSource> drawResponse(Builder& build, const Shape& input, Draw& draw) {
    const auto channels = input.rows > 1 ? SoundLibrary::Channels::Keep : SoundLibrary::Channels::Mono;
    return drawSound(build, draw,
                     {.paths = responses,
                      .recordedAs = "ir_file_path",
                      .rate = input.rate,
                      .channels = channels,
                      .warnsOfOffset = false});
}

struct Mixing {
    double wetShare = 1;
    std::string_view level;
    double rateGain = 1;
};

Signal applyResponse(Builder& build, const Signal& input, const std::shared_ptr<SampleSource>& sound,
                     const ResponseFacts& facts, const Mixing& mixing, const Draw& draw) {
    const Frames arrival = facts.arrival;
    const Frames removed = draw.flag(align) ? arrival : 0;
    // Where the untouched clip is mixed in, it is heard first, so labels and taps stay with it.
    const Frames firstHeard = mixing.wetShare < 1 ? removed : arrival;
    const Frames fullFrames = input.shape.frames + sound->shape().frames - 1;
    const Frames frames = draw.flag(keepLength) ? input.shape.frames : fullFrames - removed;

    warnIfTooLate(build, arrival - removed, input.shape.frames, frames);

    const Signal response = build.load(sound);
    const Alignment kept{.advance = removed, .arrival = firstHeard, .frames = frames};
    Scalar gain = mixing.rateGain;
    Signal output;
    if (mixing.level == "peak") {
        const Signal full = build.convolve(input, response, {.arrival = firstHeard, .frames = fullFrames});
        gain = gainUnlessFaint(
            build, 0.5, build.peak(full), ditherPeak * facts.gain,
            clipMayBeDither(build) ? "the clip is silent, or as faint as dither, so it was not amplified" : "");
        output = build.window(full, {removed, removed + frames});
    } else if (mixing.level == "rms") {
        const ResponseLevel before{input.shape.frames, build.rms(input), facts.gain};
        output = build.convolve(input, response, kept);
        gain = before.gainFor(build, output, arrival - removed);
    } else {
        output = build.convolve(input, response, kept);
    }
    const auto blend = [&](const Signal& convolved, const Signal& dry) {
        if (mixing.wetShare < 1)
            return build.mix(convolved, build.window(dry, {0, frames}), 1 - mixing.wetShare, gain * mixing.wetShare);
        const bool keepsGain = mixing.level == "raw" || (mixing.level == "none" && mixing.rateGain == 1);
        return keepsGain ? convolved : build.scale(convolved, gain);
    };
    build.followRoom(kept, [&](const Signal& tap, double earlyMs) {
        const std::vector<Frames> onsets = draw.search() != nullptr ? latestOnsets(response.shape) : onsetsOf(*sound);
        if (double(arrival - std::ranges::max(onsets)) > earlyMs * input.shape.rate / 1000)
            build.warn("a response's loudest sample, which labels follow, comes after the part that a tap gets");
        return blend(build.convolve(tap, earlyPartOf(build, response, onsets, earlyMs), kept), tap);
    });
    return blend(output, input);
}

// Resampling keeps the samples' height but changes their number, and so the response's gain. This restores it.
double rateGainOf(Builder& build, const SoundOrigin& origin, Frames arrival) {
    const std::filesystem::path& file = origin.bank->files[origin.index];
    const double gain = double(build.sounds().storedShape(file, build.stopToken()).rate) / origin.rate;
    // The direct sound is spread to both sides, and at a higher rate much of it may fall before the start.
    if (gain < 1 && double(arrival) * gain < 3)
        build.warn(
            fmt::format("\"{}\" begins with its direct sound, so at the clip's higher rate its gain may be 4 dB off",
                        printable(file.string())));
    return gain;
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    Mixing mixing{draw[wet], draw.option(level)};
    const auto sound = drawResponse(build, input.shape, draw);
    if (!sound || input.shape.frames == 0)
        return input;
    const ResponseFacts facts = factsOf(build, *sound, input.shape.rows);
    if (mixing.level == "none")
        mixing.rateGain = rateGainOf(build, *sound->origin(), facts.arrival);
    return applyResponse(build, input, sound, facts, mixing, draw);
}

// A response that is one frame longer, arrives one frame late and had another rate needs every op that any would.
Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& /*search*/) {
    const auto sound = drawResponse(build, input.shape, draw);
    if (!sound || input.shape.frames == 0)
        return input;
    const auto [rows, frames, rate] = sound->shape();
    return applyResponse(build, input, shapeOnly({rows, frames + 1, rate}, true), {.arrival = 1},
                         {draw[wet], draw.option(level), 2}, draw);
}

extern const Schema schema{.type = "ApplyImpulseResponse",
                           .label = "Impulse response",
                           .category = Category::Room,
                           .summary = "Puts the clip in a recorded room, or through a recorded device.",
                           .phrase =
                               "Through {ir_file_path/ir_path}[wet!=1?, {wet} wet][!leave_length_unchanged?, with its "
                               "tail]",
                           .keywords = "reverb, RIR, echo, IR, room, convolution, reverberation, far field, microphone",
                           .parameters = parameterList<responses, wet, level, align, keepLength>,
                           .lower = lower,
                           .worstCase = worstCase};

} // namespace sonoloom::apply_impulse_response
