// Quantiles and decibels, for the measures.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace sonoloom {

// Of values in rising order, of which there is at least one. Between two it interpolates.
inline double quantileOfSorted(std::span<const double> sorted, double share) {
    const double place = std::clamp(share, 0.0, 1.0) * double(sorted.size() - 1);
    const auto below = std::size_t(place);
    return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - double(below));
}

// The value with that share of the others under it. It reorders them, and there is at least one.
inline float selectQuantile(std::vector<float>& values, double share) {
    const auto chosen = values.begin() + std::lround(share * double(values.size() - 1));
    std::nth_element(values.begin(), chosen, values.end());
    return *chosen;
}

inline double decibelsOfPower(double power) {
    return 10 * std::log10(std::max(power, 1e-30));
}

} // namespace sonoloom
