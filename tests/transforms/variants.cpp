#include "tests/transforms/variants.h"

#include "core/chain/chain_file.h"
#include "core/chain/chain_rules.h"
#include "core/chain/step_walk.h"
#include "core/check/comparison.h"
#include "core/transforms/catalogue.h"
#include "tests/support/render.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <random>
#include <set>

namespace sonoloom::test {
namespace {

// One thing that varies, with its values other than the default. With no parameter, the values are nested steps' types.
struct Axis {
    const Parameter* parameter = nullptr;
    std::vector<Literal> values;
};

// For each axis, 0 for the default or 1 + an index into its values.
using Combination = std::vector<std::size_t>;

// An axis and its value, then a later axis and its value.
using ValuePair = std::array<std::size_t, 4>;

std::set<double> numbersToTry(const Parameter& parameter, bool rangeEnds) {
    const bool isDrawn = parameter.kind == Parameter::Kind::Range && parameter.initial.low < parameter.initial.high;
    const bool isShare = parameter.limits.low == 0 && parameter.limits.high == 1;
    std::set<double> numbers;
    if (parameter.limits.low == 0)
        numbers.insert(0);
    if (isShare)
        numbers.insert(1);
    if (isShare && !isDrawn)
        numbers.insert(0.25);
    if (isDrawn && rangeEnds)
        numbers.insert({parameter.initial.low, parameter.initial.high});
    if (!isDrawn)
        numbers.erase(parameter.initial.low);
    return numbers;
}

std::vector<Axis> axesOf(const Schema& schema, bool rangeEnds) {
    std::vector<Axis> axes;
    for (const Parameter* parameter : schema.parameters) {
        Axis axis{parameter, {}};
        if (parameter->kind == Parameter::Kind::Flag)
            axis.values.emplace_back(parameter->initial.low == 0);
        if (mayBeEmpty(*parameter))
            axis.values.emplace_back(std::string(parameter->name));
        if (parameter->kind == Parameter::Kind::Option)
            for (const std::string_view option : parameter->options.subspan(1))
                axis.values.emplace_back(std::string(option));
        if (parameter->kind == Parameter::Kind::Range || parameter->kind == Parameter::Kind::Number)
            for (const double number : numbersToTry(*parameter, rangeEnds))
                axis.values.emplace_back(number);
        if (!axis.values.empty())
            axes.push_back(std::move(axis));
    }
    if (schema.holds == Schema::Holds::OneStep)
        axes.push_back({nullptr, {std::string("Speed")}});
    return axes;
}

// Nothing if the chain's rules forbid it.
std::optional<Variant> variantOf(const Schema& schema, std::span<const Axis> axes, const Combination& combination) {
    Variant variant = usualVariant(schema);
    Step& step = variant.chain.root.children[0];
    for (std::size_t index = 0; index < axes.size(); ++index) {
        if (combination[index] == 0)
            continue;
        const Parameter* parameter = axes[index].parameter;
        const Literal& value = axes[index].values[combination[index] - 1];
        if (parameter != nullptr)
            step.setting(parameter->name) = Setting::fixed(value);
        else
            step.children = {makeStep(*catalogue().find(std::get<std::string>(value)))};
        const std::string_view name = parameter != nullptr ? parameter->name : schema.childrenKey;
        variant.name += std::visit([&](const auto& held) { return fmt::format(" {}={}", name, held); }, value);
    }
    assignIds(variant.chain);
    if (!errorOf([&] { validateChain(variant.chain); }).empty())
        return std::nullopt;
    return variant;
}

std::vector<Variant> allCombinations(const Schema& schema, std::span<const Axis> axes, std::size_t count) {
    std::vector<Variant> variants;
    for (std::size_t number = 0; number < count; ++number) {
        Combination combination;
        for (std::size_t rest = number; const Axis& axis : axes) {
            combination.push_back(rest % (axis.values.size() + 1));
            rest /= axis.values.size() + 1;
        }
        if (std::optional<Variant> variant = variantOf(schema, axes, combination))
            variants.push_back(std::move(*variant));
    }
    return variants;
}

std::vector<ValuePair> pairsIn(const Combination& combination) {
    std::vector<ValuePair> pairs;
    for (std::size_t second = 0; second < combination.size(); ++second)
        for (std::size_t first = 0; first < second; ++first)
            pairs.push_back({first, combination[first], second, combination[second]});
    return pairs;
}

std::set<ValuePair> allPairs(std::span<const Axis> axes) {
    std::set<ValuePair> pairs;
    for (std::size_t second = 0; second < axes.size(); ++second)
        for (std::size_t first = 0; first < second; ++first)
            for (std::size_t one = 0; one <= axes[first].values.size(); ++one)
                for (std::size_t other = 0; other <= axes[second].values.size(); ++other)
                    pairs.insert({first, one, second, other});
    return pairs;
}

// Greedy: for a pair that no variant has yet, it takes the best of some random combinations that have it.
std::vector<Variant> pairwiseCombinations(const Schema& schema, std::span<const Axis> axes) {
    constexpr int candidates = 20;
    std::mt19937 random(static_cast<unsigned>(axes.size()));
    std::set<ValuePair> missing = allPairs(axes);
    std::vector<Variant> variants;
    const auto add = [&](const Combination& combination) {
        std::optional<Variant> variant = variantOf(schema, axes, combination);
        if (!variant)
            return false;
        variants.push_back(std::move(*variant));
        for (const ValuePair& pair : pairsIn(combination))
            missing.erase(pair);
        return true;
    };
    add(Combination(axes.size()));
    while (!missing.empty()) {
        const auto [first, one, second, other] = missing.extract(missing.begin()).value();
        std::multimap<std::ptrdiff_t, Combination, std::greater<>> byNewPairs;
        for (int candidate = 0; candidate < candidates; ++candidate) {
            Combination combination;
            for (const Axis& axis : axes)
                combination.push_back(random() % (axis.values.size() + 1));
            combination[first] = one;
            combination[second] = other;
            const auto isNew = [&](const ValuePair& pair) { return missing.contains(pair); };
            byNewPairs.emplace(std::ranges::count_if(pairsIn(combination), isNew), combination);
        }
        for (const auto& [newPairs, combination] : byNewPairs)
            if (add(combination))
                break;
    }
    return variants;
}

void clearIds(Step& step) {
    step.id.clear();
    for (Step& child : step.children)
        clearIds(child);
}

Step randomStep(std::mt19937& random, int depth) {
    const bool isGroup = depth < 2 && random() % 4 == 0;
    const Schema& schema = isGroup ? *catalogue().find(std::array{"Compose", "OneOf", "SomeOf"}[random() % 3])
                                   : *catalogue().transforms[random() % catalogue().transforms.size()];
    const std::vector<Variant> variants = combinedVariants(schema);
    Step step = stepOf(variants[random() % variants.size()]);
    step.p = random() % 4 == 0 ? 0.6 : 1;
    if (isGroup)
        step.children = {randomStep(random, depth + 1), randomStep(random, depth + 1), randomStep(random, depth + 1)};
    return step;
}

} // namespace

Variant usualVariant(const Schema& schema) {
    Variant variant{std::string(schema.type), probeChain(schema)};
    variant.chain.root.children[0].children.clear();
    // Room for a few of the demo's sentences, since minutes of them would make every test slow.
    if (schema.appendsClips)
        variant.chain.root.children[0].setting("duration") =
            Setting::fixed(schema.speakersNeeded != nullptr ? 18.0 : 7.0);
    if (schema.holds == Schema::Holds::Steps)
        variant.chain.root.children[0].children = {makeStep(*catalogue().find("Speed")),
                                                   makeStep(*catalogue().find("LowPassFilter"))};
    assignIds(variant.chain);
    return variant;
}

std::vector<Variant> combinedVariants(const Schema& schema, const Coverage& coverage) {
    const std::vector<Axis> axes = axesOf(schema, coverage.rangeEnds);
    double count = 1;
    for (const Axis& axis : axes)
        count *= double(axis.values.size() + 1);
    return axes.size() <= 2 || count <= double(coverage.allUpTo) ? allCombinations(schema, axes, std::size_t(count))
                                                                 : pairwiseCombinations(schema, axes);
}

std::vector<Variant> limitVariants(const Schema& schema) {
    std::vector<Variant> variants;
    for (const Parameter* parameter : schema.parameters) {
        if (parameter->kind != Parameter::Kind::Range && parameter->kind != Parameter::Kind::Number)
            continue;
        std::vector<Axis> axes{{parameter, {parameter->limits.low, parameter->limits.high}}};
        if (!parameter->onlyWhen.empty())
            axes.push_back({schema.find(parameter->onlyWhen), {std::string(parameter->onlyWhenValue)}});
        for (const std::size_t limit : {1, 2})
            if (std::optional<Variant> variant = variantOf(schema, axes, {limit, 1}))
                variants.push_back(std::move(*variant));
    }
    return variants;
}

Step stepOf(const Variant& variant) {
    Step step = variant.chain.root.children[0];
    clearIds(step);
    return step;
}

void bypassStepsThatClash(Chain& chain) {
    const Step* first = nullptr;
    forEachStep(chain.root, [&](Step& step, int) {
        if (step.schema->clipsParameter() == nullptr)
            return;
        if (first == nullptr)
            first = &step;
        else if (first->schema->speakersNeeded != nullptr || step.schema->speakersNeeded != nullptr)
            step.enabled = false;
    });
}

Chain randomChain(unsigned seed) {
    std::mt19937 random(seed);
    Chain chain;
    for (auto count = 2 + random() % 4; count > 0; --count)
        chain.root.children.push_back(randomStep(random, 0));
    bypassStepsThatClash(chain);
    assignIds(chain);
    return chain;
}

} // namespace sonoloom::test
