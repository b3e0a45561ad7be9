#include "core/measure/fit/tunables.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/chain/chain_rules.h"
#include "core/chain/step_walk.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

bool changesMeasures(const Step& step) {
    const Category category = step.schema->category;
    if (category == Category::Group)
        return std::ranges::any_of(step.children,
                                   [](const Step& child) { return child.enabled && changesMeasures(child); });
    // Of the steps on time, only a change of sample rate has a frequency.
    if (category == Category::Time)
        return std::ranges::count(step.schema->parameters, Unit::Hertz, &Parameter::unit) > 0;
    return category != Category::Channels && category != Category::Output && !step.schema->appendsClips &&
           !step.settings.empty();
}

bool picksByWeight(const Step& group) {
    return group.schema->weighsChildren && !std::get<bool>(group.setting("each").values.front()) &&
           std::ranges::count(group.children, true, &Step::enabled) > 1;
}

void addTunables(const Step& holder, std::vector<Tunable>& tunables) {
    for (const Step& step : holder.children) {
        if (!step.enabled || (!changesMeasures(step) && step.children.empty()))
            continue;
        const std::size_t first = tunables.size();
        if (changesMeasures(step)) {
            for (const Parameter* parameter : step.schema->parameters)
                if (parameter->kind == Parameter::Kind::Range && step.schema->category != Category::Group &&
                    step.setting(parameter->name).form == Setting::Form::Interval && hasEffect(step, *parameter))
                    tunables.push_back({.stepId = step.id, .parameter = parameter, .isMain = tunables.size() == first});
            tunables.push_back(
                {.kind = Tunable::Kind::Probability, .stepId = step.id, .isMain = step.p > 0 && step.p < 1});
            if (picksByWeight(holder))
                tunables.push_back({.kind = Tunable::Kind::Weight, .stepId = step.id});
        }
        addTunables(step, tunables);
    }
}

double roundedToThreeDigits(double value) {
    return parseNumber(fmt::format("{:.3g}", value)).value_or(value);
}

} // namespace

std::string_view Tunable::name() const {
    return kind == Kind::Range ? parameter->name : kind == Kind::Probability ? "p" : "weight";
}

Interval Tunable::valueIn(const Chain& chain) const {
    const Step& step = *findStep(chain, stepId);
    if (kind != Kind::Range)
        return kind == Kind::Probability ? Interval{step.p, step.p} : Interval{step.weight, step.weight};
    const std::vector<Literal>& ends = step.setting(parameter->name).values;
    return {std::get<double>(ends.front()), std::get<double>(ends.back())};
}

void Tunable::setIn(Chain& chain, Interval value) const {
    Step& step = *findStep(chain, stepId);
    if (kind == Kind::Range)
        step.setting(parameter->name) = Setting::between(value.low, value.high);
    else
        (kind == Kind::Probability ? step.p : step.weight) = value.low;
}

std::vector<Tunable> tunablesOf(const Chain& chain) {
    std::vector<Tunable> tunables;
    addTunables(chain.root, tunables);
    return tunables;
}

std::vector<Tunable> withoutLocked(const Chain& chain, std::span<const std::string> locks) {
    std::vector<std::string> names;
    forEachStep(chain.root, [&](const Step& step, int) {
        names.insert(names.end(), {step.id, step.id + ".p", step.id + ".weight"});
        for (const Parameter* parameter : step.schema->parameters)
            names.push_back(fmt::format("{}.{}", step.id, parameter->name));
    });
    std::vector<Tunable> tunables = tunablesOf(chain);
    for (const std::string& lock : locks) {
        if (std::ranges::count(names, lock) == 0) {
            const std::vector<std::string_view> known(names.begin(), names.end());
            throw UsageError(
                fmt::format(R"(The chain has nothing called "{}" to lock{}.)", printable(lock),
                            known.empty() ? "" : "; the nearest is " + printable(nearestName(lock, known))));
        }
        std::erase_if(tunables, [&](const Tunable& tunable) {
            // Else Fit would get round a locked range by switching its step off.
            const bool isOfLockedStep = tunable.stepId == lock.substr(0, lock.rfind('.'));
            return tunable.fullName() == lock ||
                   (isOfLockedStep && tunable.kind == Tunable::Kind::Probability && !tunable.isMain);
        });
        if (const Step* whole = findStep(chain, lock))
            forEachEnabledStep(*whole, [&](const Step& step) {
                std::erase_if(tunables, [&](const Tunable& tunable) { return tunable.stepId == step.id; });
            });
    }
    return tunables;
}

double SearchSpace::Scale::coordinateOf(double value) const {
    return isLogarithmic ? std::log(value / usual.low) / std::log(usual.high / usual.low)
                         : (value - usual.low) / (usual.high - usual.low);
}

double SearchSpace::Scale::valueAt(double coordinate) const {
    return isLogarithmic ? usual.low * std::pow(usual.high / usual.low, coordinate)
                         : std::lerp(usual.low, usual.high, coordinate);
}

SearchSpace::SearchSpace(Chain chain, std::vector<Tunable> tunables, double nyquistHz)
    : m_chain(std::move(chain)), m_tunables(std::move(tunables)) {
    for (std::size_t index = 0; index < m_tunables.size(); ++index) {
        const Tunable& tunable = m_tunables[index];
        const Interval now = tunable.valueIn(m_chain);
        Scale scale{.firstAxis = m_axes.size()};
        double margin = 0;
        if (tunable.kind == Tunable::Kind::Weight) {
            scale.usual = scale.limits = {0, 3 * std::max(now.high, 1.0)};
        } else if (const Parameter* parameter = tunable.parameter) {
            scale.limits = parameter->limits;
            scale.usual = parameter->usual.high > parameter->usual.low ? parameter->usual : parameter->limits;
            if (parameter->spread == Parameter::Spread::Mel && nyquistHz > 2 * scale.usual.low) {
                scale.limits.high = std::min(scale.limits.high, 0.99 * nyquistHz);
                scale.usual = {std::max(scale.usual.low, nyquistHz / 200), scale.limits.high};
            }
            // An amplitude, for one, may be 0, but its default lies far down its range.
            const double smallest = scale.usual.low > 0 ? scale.usual.low : parameter->initial.low / 10;
            scale.isLogarithmic = scale.limits.low >= 0 && now.low > 0 && smallest > 0 && parameter->multipleOf <= 1 &&
                                  scale.usual.high >= (scale.usual.low > 0 ? 15 : 300) * smallest;
            if (scale.isLogarithmic) {
                scale.usual.low = smallest;
                scale.limits.low = std::max(scale.limits.low, smallest / 1000);
            }
            margin = 0.25;
        }
        const double least =
            std::min(std::max(scale.coordinateOf(scale.limits.low), -margin), scale.coordinateOf(now.low));
        const double greatest =
            std::max(std::min(scale.coordinateOf(scale.limits.high), 1 + margin), scale.coordinateOf(now.high));
        m_axes.push_back({index, least, greatest});
        m_start.push_back(scale.coordinateOf(now.low));
        if (tunable.kind == Tunable::Kind::Range) {
            m_axes.push_back({index, least, greatest});
            m_start.push_back(scale.coordinateOf(now.high));
        }
        m_scales.push_back(scale);
    }
}

Chain SearchSpace::chainAt(const Point& point) const {
    Chain chain = m_chain;
    for (std::size_t index = 0; index < m_tunables.size(); ++index) {
        const Tunable& tunable = m_tunables[index];
        const Scale& scale = m_scales[index];
        const Interval was = tunable.valueIn(m_chain);
        const auto valueOf = [&](std::size_t axis, double atStart) {
            if (point[axis] == m_start[axis])
                return atStart;
            const double value = scale.valueAt(point[axis]);
            const double unit = tunable.kind != Tunable::Kind::Range ? 0.01
                                : tunable.parameter->multipleOf > 0  ? tunable.parameter->multipleOf
                                : scale.isLogarithmic
                                    ? 0
                                    : std::pow(10, std::floor(std::log10(scale.usual.high - scale.usual.low) - 2.3));
            const double rounded = roundedToThreeDigits(unit > 0 ? unit * std::round(value / unit) : value);
            const Interval limits = tunable.parameter != nullptr ? tunable.parameter->limits : scale.limits;
            return std::clamp(rounded, limits.low, limits.high) + 0.0;
        };
        const double first = valueOf(scale.firstAxis, was.low);
        const double second = tunable.kind == Tunable::Kind::Range ? valueOf(scale.firstAxis + 1, was.high) : first;
        tunable.setIn(chain, {std::min(first, second), std::max(first, second)});
    }
    return chain;
}

} // namespace sonoloom
