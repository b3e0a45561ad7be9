// Puts the channels in a uniformly random order.
#include "core/engine/lower/transform.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace sonoloom::shuffle_channels {

Signal lower(Builder& build, Signal input, Draw& draw) {
    if (input.shape.rows == 1) {
        build.warn("the clip is mono, so there is nothing to shuffle");
        return input;
    }
    Remix remix{std::vector<int>(std::size_t(input.shape.rows))};
    std::iota(remix.order.begin(), remix.order.end(), 0);
    std::ranges::stable_sort(remix.order, {},
                             [key = draw.key("order")](int row) { return key.with(std::uint64_t(row)).bits(); });
    draw.note("order", fmt::format("{}", fmt::join(remix.order, ", ")));
    return build.retime(input, [&](const Signal& signal) {
        return signal.shape.rows == input.shape.rows ? build.add(remix, {signal}, signal.shape) : signal;
    });
}

extern const Schema schema{.type = "ShuffleChannels",
                           .label = "Shuffle channels",
                           .category = Category::Channels,
                           .summary = "Swaps the channels at random.",
                           .phrase = "[order?New order {order}|Channels in random order]",
                           .keywords = "swap, stereo, left, right",
                           .lower = lower};

} // namespace sonoloom::shuffle_channels
