// Encodes as MP3 and decodes again.
#include "core/transforms/lossy.h"

namespace sonoloom::mp3_compression {

constexpr Parameter bitrate{
    .name = "bitrate",
    .label = "Bitrate",
    .help = "Each of MP3's bitrates in the range is equally likely; any other value takes the nearest.",
    .unit = Unit::KilobitsPerSecond,
    .limits = {8, 320},
    .initial = {8, 64},
    .multipleOf = 1};
constexpr Parameter quality{.kind = Kind::Number,
                            .name = "quality",
                            .label = "Haste",
                            .help = "LAME's quality setting, from 0 (best and slowest) to 9.",
                            .limits = {0, 9},
                            .initial = {7, 7},
                            .multipleOf = 1};
constexpr Parameter keepDelay =
    flagOff("preserve_delay", "Keep delay", "Leaves the codec's delay in, so the clip gets later and longer.");

double drawKilobits(Draw& draw) {
    if (draw.setting(bitrate).form != Setting::Form::Interval)
        return draw[bitrate];
    const auto* first = std::ranges::lower_bound(mp3Kilobits, draw.bounds(bitrate).low);
    const auto* end = std::ranges::upper_bound(mp3Kilobits, draw.bounds(bitrate).high);
    if (first == end)
        return draw[bitrate];
    const double kilobits = first[draw.integer(bitrate.name, 0, end - first - 1)];
    draw.note(bitrate.name, kilobits);
    return kilobits;
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    CodecSettings settings = settingsFor(Codec::Mp3, input.shape, drawKilobits(draw), draw);
    settings.quality = int(draw[quality]);
    const Signal output = throughCodec(build, input, settings);
    if (!draw.flag(keepDelay) || input.shape.frames == 0)
        return output;
    const Frames delay = nearestFrame(double(mp3DelayFrames) * input.shape.rate / settings.rate);
    return build.retime(output, [&](const Signal& signal) {
        return build.window(signal, {-delay, input.shape.frames});
    });
}

extern const Schema schema{.type = "Mp3Compression",
                           .label = "MP3",
                           .category = Category::Distortion,
                           .summary =
                               "Sends the clip through MP3 at a constant bitrate, and keeps its length and timing.",
                           .phrase = "{bitrate_used/bitrate}[preserve_delay?, delay kept]",
                           .keywords = "codec, lossy, LAME, MPEG, compression, bitrate",
                           .parameters = parameterList<bitrate, quality, keepDelay>,
                           .runsOnHost = true,
                           .lower = lower};

} // namespace sonoloom::mp3_compression
