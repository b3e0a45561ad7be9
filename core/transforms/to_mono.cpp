// Averages the channels.
#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/transform.h"

namespace sonoloom::to_mono {

Signal lower(Builder& build, Signal input, Draw& /*draw*/) {
    return build.retime(input, [&](const Signal& signal) {
        if (signal.node == input.node)
            return mixToMono(build, signal);
        return signal.shape.rows == 1 ? signal
                                      : build.add(Remix{}, {signal}, {1, signal.shape.frames, signal.shape.rate});
    });
}

extern const Schema schema{.type = "ToMono",
                           .label = "To mono",
                           .category = Category::Channels,
                           .summary = "Mixes all channels down to their mean.",
                           .phrase = "Averages the channels",
                           .keywords = "downmix, mono, stereo",
                           .lower = lower};

} // namespace sonoloom::to_mono
