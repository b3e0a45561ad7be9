// One second-order bell.
#include "core/transforms/equaliser.h"

namespace sonoloom::peaking_filter {

constexpr Parameter centre = equaliser::centre({50, 7500});
constexpr Parameter gainDb = equaliser::gain(24);

extern const Schema schema{.type = "PeakingFilter",
                           .label = "Peaking filter",
                           .category = Category::Filter,
                           .summary = "Raises or lowers a band around a frequency.",
                           .phrase = "{gain_db:+} at {center_freq}, Q {q}",
                           .keywords = "bell, EQ, resonance, notch, parametric",
                           .parameters = parameterList<centre, gainDb, equaliser::peakQ>,
                           .lower = equaliser::lower<equaliser::Band::Peak, centre, gainDb, equaliser::peakQ>};

} // namespace sonoloom::peaking_filter
