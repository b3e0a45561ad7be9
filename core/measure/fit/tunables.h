// The ranges and probabilities of a chain that Fit may change, as coordinates for a search.
#pragma once

#include "core/chain/chain.h"

#include <span>

namespace sonoloom {

struct Tunable {
    enum class Kind { Range, Probability, Weight };

    Kind kind = Kind::Range;
    std::string stepId;
    const Parameter* parameter = nullptr; // Of a range.
    bool isMain = false;                  // The step's first range, or a probability that is not 0 or 1.

    // "snr_db", "p" or "weight".
    std::string_view name() const;

    // "noise.snr_db", as a lock names it.
    std::string fullName() const { return stepId + '.' + std::string(name()); }

    // A probability or a weight is at both ends.
    Interval valueIn(const Chain& chain) const;
    void setIn(Chain& chain, Interval value) const;
};

// In document order. A value that is fixed, or a list, is the user's choice and is not among them. Nor are those of
// steps that change only timing, pitch or channels, which the distance does not measure.
std::vector<Tunable> tunablesOf(const Chain& chain);

// Those that no lock names. A lock is "ID" for a whole step and all that it holds, or "ID.NAME". A step that always
// runs keeps doing so if any of it is locked. Throws UsageError for a lock that names nothing in the chain.
std::vector<Tunable> withoutLocked(const Chain& chain, std::span<const std::string> locks);

// A range has two coordinates and the others one. A change of 1 spans the values that are usual.
class SearchSpace {
public:
    struct Axis {
        std::size_t tunable = 0;
        double least = 0;
        double greatest = 1;
    };
    using Point = std::vector<double>;

    // A filter's frequencies stay under `nyquistHz`, above which they have no effect.
    SearchSpace(Chain chain, std::vector<Tunable> tunables, double nyquistHz);

    const Chain& chain() const { return m_chain; }
    const std::vector<Tunable>& tunables() const { return m_tunables; }
    const std::vector<Axis>& axes() const { return m_axes; }
    std::size_t firstAxisOf(std::size_t tunable) const { return m_scales[tunable].firstAxis; }
    const Point& start() const { return m_start; }

    // Values are rounded to three digits. One whose coordinate is that of the start keeps all of its own.
    Chain chainAt(const Point& point) const;

private:
    struct Scale {
        std::size_t firstAxis = 0;
        bool isLogarithmic = false;
        Interval usual{0, 1};
        Interval limits{0, 1};

        double coordinateOf(double value) const;
        double valueAt(double coordinate) const;
    };

    Chain m_chain;
    std::vector<Tunable> m_tunables;
    std::vector<Scale> m_scales;
    std::vector<Axis> m_axes;
    Point m_start;
};

} // namespace sonoloom
