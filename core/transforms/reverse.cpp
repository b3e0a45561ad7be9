// Plays the clip backwards.
#include "core/engine/lower/transform.h"

namespace sonoloom::reverse {

Signal lower(Builder& build, Signal input, Draw& /*draw*/) {
    const Piece backwards{.place = input.shape.range(), .source = input.shape.frames - 1, .reversed = true};
    return build.retime(input,
                        [&](const Signal& signal) { return build.splice(signal, signal.shape.frames, {backwards}); });
}

extern const Schema schema{.type = "Reverse",
                           .label = "Reverse",
                           .category = Category::Time,
                           .summary = "Plays the clip backwards.",
                           .phrase = "Plays backwards",
                           .keywords = "backwards, time inversion, flip",
                           .lower = lower};

} // namespace sonoloom::reverse
