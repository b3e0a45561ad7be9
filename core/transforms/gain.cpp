// Multiplies by a gain in decibels.
#include "core/engine/lower/transform.h"

namespace sonoloom::gain {

constexpr Parameter gainDb{.name = "gain_db",
                           .label = "Gain",
                           .help = "How much louder; below 0 is quieter.",
                           .unit = Unit::Decibel,
                           .limits = {-120, 120},
                           .usual = {-40, 40},
                           .initial = {-12, 12}};

Signal lower(Builder& build, Signal input, Draw& draw) {
    return build.applyGain(input, fromDecibels(draw[gainDb]));
}

extern const Schema schema{.type = "Gain",
                           .label = "Gain",
                           .category = Category::Level,
                           .summary =
                               "Makes the clip louder or quieter. Nothing is clipped until it is saved as integers.",
                           .phrase = "{gain_db:+}",
                           .keywords = "volume, level, amplify, attenuate, louder, quieter",
                           .parameters = parameterList<gainDb>,
                           .lower = lower};

} // namespace sonoloom::gain
