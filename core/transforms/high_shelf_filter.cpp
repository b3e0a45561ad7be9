// One second-order high shelf.
#include "core/transforms/equaliser.h"

namespace sonoloom::high_shelf_filter {

constexpr Parameter centre = equaliser::centre({300, 7500});
constexpr Parameter gainDb = equaliser::gain(18);

extern const Schema schema{.type = "HighShelfFilter",
                           .label = "High shelf",
                           .category = Category::Filter,
                           .summary = "Raises or lowers everything above a frequency.",
                           .phrase = "{gain_db:+} above {center_freq}, Q {q}",
                           .keywords = "treble, EQ, tone, bright",
                           .parameters = parameterList<centre, gainDb, equaliser::shelfQ>,
                           .lower = equaliser::lower<equaliser::Band::HighShelf, centre, gainDb, equaliser::shelfQ>};

} // namespace sonoloom::high_shelf_filter
