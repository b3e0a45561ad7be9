#include "core/transforms/lossy.h"

#include "core/codecs/other_rate.h"
#include "core/engine/lower/level_checks.h"

#include <numbers>

namespace sonoloom {
namespace {

// Stored manifests of these codecs have `bitrate_used` only where it differs, and must still replay.
bool notesOnlyChanges(Codec codec) {
    return codec == Codec::Mp3 || codec == Codec::Opus || codec == Codec::Vorbis || codec == Codec::Gsm ||
           codec == Codec::MuLaw || codec == Codec::ALaw;
}

} // namespace

CodecSettings settingsFor(Codec codec, const Shape& input, double kilobits, Draw& draw) {
    const CodecSettings settings = nearestAccepted({codec, input.rate, input.rows, kilobits});
    if (settings.kilobits != kilobits || !notesOnlyChanges(codec))
        draw.note("bitrate_used", settings.kilobits);
    return settings;
}

Signal throughCodec(Builder& build, const Signal& input, const CodecSettings& settings) {
    const Shape& shape = input.shape;
    if (shape.frames == 0)
        return input;
    // Resampling overshoots: a square wave that keeps only its fundamental grows by 2.1 dB.
    const double headroom = settings.rate == shape.rate ? 1 : std::numbers::sqrt2;
    const Scalar peak = build.peak(input) * headroom;
    const bool isStereo = shape.rows == 2;
    const Scalar least = isStereo ? build.rms(input) * cancelledShare : 0;
    Signal signal = build.scale(input, 1 / atLeast(peak, 1));
    signal = build.onHost(signal, atOtherRate(roundTrip(settings), settings.rate, shape));
    // A-law and GSM have no code for zero, so silence is restored as well.
    signal = build.scale(signal, ifPositive(atLeast(peak, 1), peak));
    if (isStereo)
        warnIfBelow(build, build.rms(signal), least,
                    "the result is over 20 dB quieter; at a low bitrate the channels are mixed, and may cancel");
    return signal;
}

} // namespace sonoloom
