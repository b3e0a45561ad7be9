#include "ui/model/step_colours.h"

#include "core/base/hash.h"
#include "core/chain/step_walk.h"

#include <cstdint>
#include <set>

namespace sonoloom::ui {

// A step's id picks its colour, so an edit recolours only a step that wants the same one as another.
std::map<std::string, int> colourIndicesOf(const Chain& chain) {
    constexpr std::uint64_t seed = 58346; // Any would do. This one gives the demo chain the first five colours.
    std::map<std::string, int> indices;
    std::set<int> taken;
    forEachStepInChain(chain, [&](const Step& step, int) {
        const int round = int(taken.size()) / stepColourCount * stepColourCount;
        int colour = int(stableHash(step.id, seed) % stepColourCount);
        while (!taken.insert(round + colour).second)
            colour = (colour + 1) % stepColourCount;
        indices[step.id] = round + colour;
    });
    return indices;
}

} // namespace sonoloom::ui
