#include "core/chain/groups.h"

#include "core/chain/draw.h"

#include <algorithm>

namespace sonoloom::groups {
namespace {

using Combination = Schema::Combination;
using Steps = std::vector<const Step*>;

constexpr Parameter shuffle = flagOff("shuffle", "Shuffle", "Runs the steps in a new order for each clip.");

constexpr Parameter onePerCopy =
    flagOff("each", "One per copy", "Copy k takes step k, round and round, in place of a random one.");

constexpr Parameter count{.name = "num_transforms",
                          .label = "How many",
                          .help = "How many steps run; more than there are means all.",
                          .limits = {0, 1000},
                          .usual = {0, 8},
                          .initial = {1, 2},
                          .multipleOf = 1};

// A bypassed step is not there to be chosen.
Steps enabledChildren(const Step& group) {
    Steps children;
    children.reserve(group.children.size());
    for (const Step& child : group.children)
        if (child.enabled)
            children.push_back(&child);
    return children;
}

// A uniform order. Each step's place comes from its own id, so adding one leaves the order of the others alone.
Steps inRandomOrder(Steps steps, const RandomKey& key) {
    std::ranges::stable_sort(steps, {}, [&](const Step* step) { return key.with(step->id).bits(); });
    return steps;
}

Steps recordChoice(Steps steps, std::string_view name, Draw& draw) {
    std::string ids;
    for (const Step* step : steps)
        ids.append(ids.empty() ? "" : ", ").append(step->id);
    draw.note(name, ids);
    return steps;
}

const Step* pickByWeight(const Steps& steps, const Draw& draw) {
    double total = 0;
    for (const Step* step : steps)
        total += step->weight;
    double left = draw.fraction("choice") * total;
    for (const Step* step : steps)
        if ((left -= step->weight) < 0)
            return step;
    return steps.back();
}

// The enabled children, shuffled if the group says so.
Steps chooseAll(Draw& draw) {
    Steps steps = enabledChildren(draw.step());
    return draw.flag(shuffle) ? recordChoice(inRandomOrder(steps, draw.key("order")), "order", draw) : std::move(steps);
}

Steps chooseOne(Draw& draw) {
    Steps steps = enabledChildren(draw.step());
    if (!draw.flag(onePerCopy))
        std::erase_if(steps, [](const Step* step) { return step->weight == 0; });
    if (steps.empty())
        return {};
    return recordChoice({draw.flag(onePerCopy) ? steps[draw.entryForCopy(steps.size())] : pickByWeight(steps, draw)},
                        "chosen", draw);
}

Steps chooseSome(Draw& draw) {
    Steps steps = inRandomOrder(enabledChildren(draw.step()), draw.key("chosen"));
    // The range is clamped before the draw, because clamping afterwards would favour running all the steps.
    const auto available = double(steps.size());
    const Interval range = draw.bounds(count);
    double wanted = 0;
    if (draw.setting(count).form == Setting::Form::Interval) {
        wanted = double(draw.integer(count.name, std::int64_t(std::min(range.low, available)),
                                     std::int64_t(std::min(range.high, available))));
        draw.note(count.name, wanted);
    } else {
        wanted = std::min(draw[count], available);
    }
    steps.resize(std::size_t(wanted));
    std::ranges::sort(steps); // They all point into one vector, so this restores the chain's order.
    return recordChoice(steps, "chosen", draw);
}

} // namespace

const Schema compose{.type = "Compose",
                     .label = "All of",
                     .category = Category::Group,
                     .summary = "Runs its steps in turn, with one probability for the whole group.",
                     .phrase = "[shuffle?All its steps, in random order|All its steps, in order]",
                     .keywords = "group, sequence, shuffle",
                     .parameters = parameterList<shuffle>,
                     .holds = Schema::Holds::Steps,
                     .childrenKey = "transforms",
                     .choose = chooseAll,
                     .combines = [](const Step& group) {
                         return std::get<bool>(group.setting(shuffle.name).values.front()) ? Combination::AllInAnyOrder
                                                                                           : Combination::All;
                     }};

const Schema oneOf{.type = "OneOf",
                   .label = "One of",
                   .category = Category::Group,
                   .summary = "Picks one of its steps for each clip.",
                   .phrase = "[each?One of its steps for each copy, in turn|One of its steps, at random]",
                   .keywords = "group, random choice, either, switch",
                   .parameters = parameterList<onePerCopy>,
                   .holds = Schema::Holds::Steps,
                   .childrenKey = "transforms",
                   .weighsChildren = true,
                   .choose = chooseOne,
                   .combines = [](const Step&) { return Combination::One; }};

const Schema someOf{.type = "SomeOf",
                    .label = "Some of",
                    .category = Category::Group,
                    .summary = "Picks several of its steps for each clip.",
                    .phrase = "{num_transforms} of its steps, at random",
                    .keywords = "group, random subset, RandAugment",
                    .parameters = parameterList<count>,
                    .holds = Schema::Holds::Steps,
                    .childrenKey = "transforms",
                    .choose = chooseSome,
                    .combines = [](const Step&) { return Combination::Some; }};

} // namespace sonoloom::groups
