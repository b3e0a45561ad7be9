// One second-order low shelf.
#include "core/transforms/equaliser.h"

namespace sonoloom::low_shelf_filter {

constexpr Parameter centre = equaliser::centre({50, 4000});
constexpr Parameter gainDb = equaliser::gain(18);

extern const Schema schema{.type = "LowShelfFilter",
                           .label = "Low shelf",
                           .category = Category::Filter,
                           .summary = "Raises or lowers everything below a frequency.",
                           .phrase = "{gain_db:+} below {center_freq}, Q {q}",
                           .keywords = "bass, EQ, tone, proximity",
                           .parameters = parameterList<centre, gainDb, equaliser::shelfQ>,
                           .lower = equaliser::lower<equaliser::Band::LowShelf, centre, gainDb, equaliser::shelfQ>};

} // namespace sonoloom::low_shelf_filter
