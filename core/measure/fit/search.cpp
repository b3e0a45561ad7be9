#include "core/measure/fit/search.h"

#include "core/base/error.h"
#include "core/chain/step_walk.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace sonoloom {
namespace {

using Point = SearchSpace::Point;
using Axes = std::vector<std::size_t>;
using Tunables = std::vector<std::size_t>;

// What a change of a value other than a main one must gain in distance. Without it, such values would follow the
// differences between speakers.
constexpr double leastGain = 0.03;
constexpr double leastGainShare = 0.08;

class Search {
public:
    Search(const SearchSpace& space, const Trials& trials, const ReferenceSet& reference,
           const std::function<void(double, double)>& progress)
        : m_space(space), m_trials(trials), m_reference(reference), m_progress(progress),
          m_reach(setMeasures().size()) {}

    SearchResult run() {
        Tunables main;
        Tunables others;
        Tunables slow;
        Axes free;
        for (std::size_t index = 0; index < m_space.tunables().size(); ++index) {
            const Tunable& tunable = m_space.tunables()[index];
            const bool isSlow = findStep(m_space.chain(), tunable.stepId)->schema->runsOnHost;
            (isSlow ? slow : tunable.isMain ? main : others).push_back(index);
            if (!isSlow && tunable.isMain)
                std::ranges::copy(axesOf(index), std::back_inserter(free));
        }
        m_expectedTries = double(20 * free.size() + 10 * (others.size() + slow.size()) + 10);

        m_best.point = m_space.start();
        anchor();
        for (const bool isNear : {false, true}) {
            for (const std::size_t tunable : main)
                m_best = scan(tunable, m_best, isNear);
            anchor();
        }
        if (m_best.differences.empty())
            throw Error("The chain gives too few outputs with sound to be fitted; a survey shows why.");
        m_best = descend(m_best, free, 0.12, 10);
        anchor();
        tuneSlowSteps(slow);
        tryOthers(free, others);
        for (int round = 0; round < 3 && !m_offsets.empty(); ++round) {
            anchor();
            m_best = descend(m_best, free, 0.08, 4);
        }
        restoreNeedless(main);
        anchor();
        return {m_bestAnchor.point, m_reach};
    }

private:
    struct Attempt {
        Point point;
        std::vector<double> differences; // Empty if the chain cannot run.
        double distance = std::numeric_limits<double>::infinity();
    };
    using Slopes = std::vector<double>; // Of the differences, along one axis.

    const Tunable& tunableAt(std::size_t axis) const { return m_space.tunables()[m_space.axes()[axis].tunable]; }

    Axes axesOf(std::size_t tunable) const {
        const std::size_t first = m_space.firstAxisOf(tunable);
        return m_space.tunables()[tunable].kind == Tunable::Kind::Range ? Axes{first, first + 1} : Axes{first};
    }

    double gainNeeded() const { return std::max(leastGain, leastGainShare * m_best.distance); }

    // A codec takes many times as long as all other steps together. So most tries leave it out, and add what it
    // changed at the last anchor, which is a point that was run both ways.
    std::vector<double> differencesAt(const Point& point, bool withSlowSteps) const {
        Chain chain = m_space.chainAt(point);
        if (!withSlowSteps)
            forEachStep(chain.root, [](Step& step, int) { step.p = step.schema->runsOnHost ? 0 : step.p; });
        return m_trials.differencesOf(chain);
    }

    void anchor() {
        const bool hasSlowSteps = holdsSlowSteps(m_space.chain());
        if (hasSlowSteps || m_best.differences.empty())
            m_best = attempt(m_best.point, true);
        if (m_best.distance <= m_bestAnchor.distance || !hasSlowSteps)
            m_bestAnchor = m_best;
        if (!hasSlowSteps)
            return;
        m_offsets = differencesAt(m_best.point, false);
        m_offsets.resize(m_offsets.size() == m_best.differences.size() ? m_offsets.size() : 0);
        for (std::size_t index = 0; index < m_offsets.size(); ++index)
            m_offsets[index] = m_best.differences[index] - m_offsets[index];
    }

    // Their values show only faintly in the measures, so a scan is as much as can be told.
    void tuneSlowSteps(const Tunables& slow) {
        for (const std::size_t tunable : slow) {
            Attempt next = scan(tunable, m_best, false, true);
            if (next.distance > m_best.distance - gainNeeded())
                continue;
            m_best = std::move(next);
            anchor();
        }
    }

    Attempt attempt(Point point, bool withSlowSteps = false) {
        for (std::size_t axis = 0; axis < point.size(); ++axis)
            point[axis] = std::clamp(point[axis], m_space.axes()[axis].least, m_space.axes()[axis].greatest);
        for (std::size_t axis = 1; axis < point.size(); ++axis)
            if (m_space.axes()[axis].tunable == m_space.axes()[axis - 1].tunable && point[axis] < point[axis - 1])
                std::swap(point[axis], point[axis - 1]);
        Attempt result{.point = point, .differences = differencesAt(point, withSlowSteps)};
        if (!withSlowSteps && m_offsets.size() == result.differences.size())
            std::ranges::transform(result.differences, m_offsets, result.differences.begin(), std::plus());
        if (!result.differences.empty())
            result.distance = m_reference.distanceOf(result.differences).total;
        if (m_progress)
            m_progress(1 - std::exp(-2 * ++m_tries / m_expectedTries), std::min(m_best.distance, result.distance));
        return result;
    }

    void noteReach(const Attempt& from, const Attempt& to) {
        if (from.differences.empty() || to.differences.empty())
            return;
        std::vector<double> change(from.differences.size());
        std::ranges::transform(to.differences, from.differences, change.begin(), std::minus());
        std::ranges::transform(m_reach, m_reference.distanceOf(change).byMeasure, m_reach.begin(), std::ranges::max);
    }

    // Tries values from all over one tunable's axis, or with `isNear` from around where it is.
    Attempt scan(std::size_t tunable, const Attempt& from, bool isNear, bool withSlowSteps = false) {
        const Axes axes = axesOf(tunable);
        const SearchSpace::Axis& limits = m_space.axes()[axes.front()];
        const double low = from.point[axes.front()];
        const double high = from.point[axes.back()];
        std::vector<Interval> candidates;
        if (axes.size() == 1)
            candidates = {{0, 0}, {0.33, 0.33}, {0.67, 0.67}, {1, 1}};
        else if (isNear)
            candidates = {{low - 0.15, high}, {low, high + 0.15}, {(low + high) / 2, high}, {low, (low + high) / 2}};
        else
            for (const double centre : {0.1, 0.3, 0.5, 0.7, 0.9})
                candidates.push_back({centre - 0.12, centre + 0.12});
        Attempt best = from;
        for (const Interval& candidate : candidates) {
            Point point = from.point;
            point[axes.front()] = std::clamp(candidate.low, limits.least, limits.greatest);
            point[axes.back()] = std::clamp(candidate.high, limits.least, limits.greatest);
            // A main step that is switched off now could not show its ranges later.
            if (point == from.point || (axes.size() == 1 && candidate.low == 0 && m_space.tunables()[tunable].isMain))
                continue;
            Attempt next = attempt(point, withSlowSteps);
            if (withSlowSteps && next.differences == from.differences)
                break;
            noteReach(from, next);
            if (next.distance < best.distance)
                best = std::move(next);
        }
        return best;
    }

    // A secant over `step`, since values are rounded and the differences are not smooth. Empty if nothing moves.
    Slopes slopesAlong(std::size_t axis, const Attempt& from, double step) {
        const SearchSpace::Axis& limits = m_space.axes()[axis];
        double least = limits.least;
        double greatest = limits.greatest;
        if (const Axes pair = axesOf(limits.tunable); pair.size() == 2)
            (axis == pair[0] ? greatest : least) = from.point[axis == pair[0] ? pair[1] : pair[0]];
        else
            step *= 2;
        if (const Parameter* parameter = tunableAt(axis).parameter; parameter != nullptr && parameter->multipleOf > 1)
            step = std::copysign(std::max(std::abs(step), 0.15), step);
        const auto movedBy = [&](double by) {
            return std::clamp(from.point[axis] + by, least, greatest) - from.point[axis];
        };
        const double move = std::abs(movedBy(step)) >= 0.7 * std::abs(movedBy(-step)) ? movedBy(step) : movedBy(-step);
        if (move == 0)
            return {};
        Point point = from.point;
        point[axis] += move;
        Slopes slopes = attempt(point).differences;
        for (std::size_t index = 0; index < slopes.size(); ++index)
            slopes[index] = (slopes[index] - from.differences[index]) / move;
        return slopes;
    }

    // The point within `radius` at which the slopes promise the least distance, by descent along one axis at a time.
    Point predictBest(const Attempt& from, const Axes& axes, std::span<const Slopes> slopes, double radius) const {
        constexpr int sweeps = 150;
        constexpr double smallestDifference = 0.03;
        constexpr double damping = 0.05;
        const std::vector<double>& weights = m_reference.weights();
        std::vector<double> differences = from.differences;
        Point point = from.point;
        for (int sweep = 0; sweep < sweeps; ++sweep) {
            for (std::size_t index = 0; index < axes.size(); ++index) {
                const std::size_t axis = axes[index];
                const Slopes& slope = slopes[index];
                double gradient = damping * (point[axis] - from.point[axis]);
                double curvature = damping;
                for (std::size_t row = 0; row < slope.size(); ++row) {
                    const double weight = weights[row] / std::max(std::abs(differences[row]), smallestDifference);
                    gradient += weight * slope[row] * differences[row];
                    curvature += weight * slope[row] * slope[row];
                }
                const SearchSpace::Axis& limits = m_space.axes()[axis];
                const double reach = tunableAt(axis).kind == Tunable::Kind::Range ? radius : 2 * radius;
                const double next =
                    std::clamp(point[axis] - gradient / curvature, std::max(limits.least, from.point[axis] - reach),
                               std::min(limits.greatest, from.point[axis] + reach));
                for (std::size_t row = 0; row < slope.size(); ++row)
                    differences[row] += slope[row] * (next - point[axis]);
                point[axis] = next;
            }
        }
        return point;
    }

    Attempt descend(Attempt at, const Axes& axes, double radius, int mostRounds) {
        constexpr double smallestRadius = 0.02;
        int idleRounds = 0;
        for (int round = 0; round < mostRounds && idleRounds < 2 && !axes.empty() && !at.differences.empty(); ++round) {
            std::vector<Slopes> slopes;
            for (const std::size_t axis : axes)
                slopes.push_back(slopesAlong(axis, at, (round % 2 == 0 ? 0.4 : -0.4) * radius));
            Attempt next = attempt(predictBest(at, axes, slopes, radius));
            if (next.distance >= at.distance) {
                radius = std::max(radius / 3, smallestRadius);
                next = attempt(predictBest(at, axes, slopes, radius));
            }
            idleRounds = next.distance < 0.99 * at.distance ? 0 : idleRounds + 1;
            if (next.distance >= at.distance)
                continue;
            double moved = 0;
            for (const std::size_t axis : axes)
                moved = std::max(moved, std::abs(next.point[axis] - at.point[axis]));
            radius = std::clamp(1.5 * moved, std::max(radius / 2, smallestRadius), 0.25);
            at = std::move(next);
        }
        return at;
    }

    // Where a step should run only for some clips, its range has been stretched to values that do nearly nothing. No
    // small move leads from there, so this tries a lower probability with each part of the range.
    Attempt tryAsRarer(std::size_t probability) {
        const std::vector<Tunable>& tunables = m_space.tunables();
        const auto range = std::ranges::find(tunables, tunables[probability].stepId, &Tunable::stepId);
        if (tunables[probability].kind != Tunable::Kind::Probability || range->kind != Tunable::Kind::Range)
            return {};
        const std::size_t first = m_space.firstAxisOf(std::size_t(range - tunables.begin()));
        const auto within = [&](double share) {
            return std::lerp(m_best.point[first], m_best.point[first + 1], share);
        };
        Attempt best;
        for (const double chance : {0.35, 0.65}) {
            for (const Interval part :
                 {Interval{0.1 * chance, 0.7 * chance}, Interval{1 - 0.7 * chance, 1 - 0.1 * chance}}) {
                Point point = m_best.point;
                point[m_space.firstAxisOf(probability)] = chance;
                point[first] = within(part.low);
                point[first + 1] = within(part.high);
                if (Attempt next = attempt(point); next.distance < best.distance)
                    best = std::move(next);
            }
        }
        return best;
    }

    // The main ranges have made up for a wrong value as well as they can, so it is judged with them free to move back.
    // Slopes tell which values are worth that.
    void tryOthers(Axes& free, const Tunables& others) {
        constexpr std::size_t mostTried = 4;
        constexpr double radius = 0.25;
        std::vector<Slopes> mainSlopes;
        for (const std::size_t axis : others.empty() ? Axes() : free)
            mainSlopes.push_back(slopesAlong(axis, m_best, 0.04));
        std::vector<std::pair<Attempt, std::size_t>> promising;
        for (const std::size_t tunable : others) {
            Axes axes = free;
            std::vector<Slopes> slopes = mainSlopes;
            for (const std::size_t axis : axesOf(tunable)) {
                axes.push_back(axis);
                slopes.push_back(slopesAlong(axis, m_best, 0.15));
            }
            Attempt next = attempt(predictBest(m_best, axes, slopes, radius));
            noteReach(m_best, next);
            if (m_space.tunables()[tunable].kind != Tunable::Kind::Range)
                if (Attempt far = scan(tunable, m_best, false); far.distance < next.distance)
                    next = std::move(far);
            if (Attempt rarer = tryAsRarer(tunable); rarer.distance < next.distance)
                next = std::move(rarer);
            if (next.distance < m_best.distance - gainNeeded() / 4)
                promising.emplace_back(std::move(next), tunable);
        }
        std::ranges::stable_sort(promising, {}, [](const auto& entry) { return entry.first.distance; });
        promising.resize(std::min(promising.size(), mostTried));
        bool hasMoved = false;
        for (auto& [start, tunable] : promising) {
            Axes axes = free;
            Point point = m_best.point;
            for (const std::size_t axis : axesOf(tunable)) {
                axes.push_back(axis);
                point[axis] = start.point[axis];
            }
            Attempt next = descend(hasMoved ? attempt(point) : start, axes, 0.12, 3);
            if (next.distance > m_best.distance - gainNeeded())
                continue;
            m_best = std::move(next);
            free = axes;
            hasMoved = true;
        }
        if (hasMoved)
            m_best = descend(m_best, free, 0.1, 5);
    }

    // A value that the reference says nothing about stays as the user set it.
    void restoreNeedless(const Tunables& main) {
        const double allowed = m_best.distance + 0.005;
        for (const std::size_t tunable : main) {
            Point point = m_best.point;
            for (const std::size_t axis : axesOf(tunable))
                point[axis] = m_space.start()[axis];
            if (point == m_best.point)
                continue;
            if (Attempt next = attempt(point); next.distance <= allowed)
                m_best = std::move(next);
        }
    }

    const SearchSpace& m_space;
    const Trials& m_trials;
    const ReferenceSet& m_reference;
    const std::function<void(double, double)>& m_progress;
    Attempt m_best;
    Attempt m_bestAnchor;
    std::vector<double> m_offsets; // What the slow steps add to the differences.
    std::vector<double> m_reach;
    double m_tries = 0;
    double m_expectedTries = 1;
};

} // namespace

SearchResult searchNearest(const SearchSpace& space, const Trials& trials, const ReferenceSet& reference,
                           const std::function<void(double, double)>& progress) {
    return Search(space, trials, reference, progress).run();
}

} // namespace sonoloom
