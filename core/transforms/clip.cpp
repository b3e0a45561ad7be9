// A hard clamp at fixed values.
#include "core/engine/lower/transform.h"

namespace sonoloom::clip {

constexpr Parameter least{.name = "a_min",
                          .label = "Lowest",
                          .help = "Samples under this are raised to it.",
                          .limits = {-1e9, 1e9},
                          .usual = {-1, 0},
                          .initial = {-1, -1}};
constexpr Parameter greatest{.name = "a_max",
                             .label = "Highest",
                             .help = "Samples over this are lowered to it.",
                             .limits = {-1e9, 1e9},
                             .usual = {0, 1},
                             .initial = {1, 1}};

Signal lower(Builder& build, Signal input, Draw& draw) {
    const double low = draw[least];
    return build.add(Map{Map::Formula::Clamp}, {input}, input.shape, low, draw[greatest]);
}

std::string_view validationError(const Step& step) {
    const bool crosses =
        std::ranges::max(step.setting(least.name).values) > std::ranges::min(step.setting(greatest.name).values);
    return crosses ? "a_min may not be over a_max" : "";
}

extern const Schema schema{.type = "Clip",
                           .label = "Clip",
                           .category = Category::Distortion,
                           .summary = "Cuts off samples beyond two fixed values.",
                           .phrase = "Hard clip at {a_min:+} and {a_max:+}",
                           .keywords = "clamp, hard clip, full scale",
                           .parameters = parameterList<least, greatest>,
                           .lower = lower,
                           .validationError = validationError};

} // namespace sonoloom::clip
