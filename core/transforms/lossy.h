// What the codec transforms share: bringing a clip to a codec's rate and level, and back.
#pragma once

#include "core/codecs/round_trip.h"
#include "core/engine/lower/transform.h"

namespace sonoloom {

// The codec's settings for this input. The bitrate that it takes is recorded as `bitrate_used`.
CodecSettings settingsFor(Codec codec, const Shape& input, double kilobits, Draw& draw);

// Keeps the shape and the timing. A peak over 1, or over -3 dB where the clip must be resampled, is brought down for
// the codec and restored after it.
Signal throughCodec(Builder& build, const Signal& input, const CodecSettings& settings);

} // namespace sonoloom
