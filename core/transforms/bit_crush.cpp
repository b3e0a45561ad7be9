// Rounds to a coarse grid, with no dither and no clamp.
#include "core/engine/lower/transform.h"

namespace sonoloom::bit_crush {

constexpr Parameter bits{.name = "bit_depth",
                         .label = "Depth",
                         .help = "Fewer bits are coarser and noisier.",
                         .unit = Unit::Bits,
                         .limits = {1, 32},
                         .usual = {1, 16},
                         .initial = {5, 10},
                         .multipleOf = 1};

Signal lower(Builder& build, Signal input, Draw& draw) {
    return build.add(Map{Map::Formula::Quantize}, {input}, input.shape, std::exp2(draw[bits] - 1) + 1);
}

extern const Schema schema{.type = "BitCrush",
                           .label = "Bit crush",
                           .category = Category::Distortion,
                           .summary = "Lowers the resolution of the samples.",
                           .phrase = "Quantised to {bit_depth:bare bit}",
                           .keywords = "quantize, quantise, bit depth, lo-fi",
                           .parameters = parameterList<bits>,
                           .lower = lower};

} // namespace sonoloom::bit_crush
