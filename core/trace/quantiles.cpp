#include "core/trace/quantiles.h"

#include <algorithm>
#include <cmath>

namespace sonoloom {

void Quantiles::add(double milliseconds) {
    constexpr double binsPerOctave = 36;
    constexpr double shortestMs = 1e-6;
    Bin& bin = m_bins[int(std::floor(binsPerOctave * std::log2(std::max(milliseconds, shortestMs))))];
    ++bin.count;
    bin.sumMs += milliseconds;
    ++m_count;
}

double Quantiles::atRank(std::int64_t rank) const {
    for (const auto& [index, bin] : m_bins) {
        rank -= bin.count;
        if (rank < 0)
            return bin.sumMs / double(bin.count);
    }
    return 0;
}

TimeSpread Quantiles::spread() const {
    const std::int64_t last = m_count - 1;
    const std::int64_t tenth = (last + 5) / 10;
    return {.clips = m_count,
            .medianMs = (atRank(last / 2) + atRank((last + 1) / 2)) / 2,
            .lowMs = atRank(tenth),
            .highMs = atRank(last - tenth)};
}

} // namespace sonoloom
