// Negates every sample.
#include "core/engine/lower/transform.h"

namespace sonoloom::polarity_inversion {

Signal lower(Builder& build, Signal input, Draw& /*draw*/) {
    return build.applyGain(input, -1);
}

extern const Schema schema{.type = "PolarityInversion",
                           .label = "Polarity inversion",
                           .category = Category::Level,
                           .summary = "Turns the waveform upside down, which sounds the same.",
                           .phrase = "Flips the polarity",
                           .keywords = "phase, invert, flip",
                           .lower = lower};

} // namespace sonoloom::polarity_inversion
