// How far the clips of one set lie from those of a reference set.
//
// For each measure the clips' values are sorted, and the two sorted lists are compared place by place: the Wasserstein
// distance. Its unit is a difference that is plain to hear, and more than other speakers cause.
#pragma once

#include "core/measure/clip_measures.h"

#include <span>
#include <string_view>

namespace sonoloom {

struct SetMeasure {
    std::string_view name;  // A key in JSON.
    std::string_view label; // Within a sentence.
    std::string_view unit;
    std::string_view steps; // Those that change it.

    // The value that people are shown; null for a measure that is a curve. The clip has spectral measures.
    double (*shownValue)(const ClipMeasures&) = nullptr;

    // What is compared, in units of distance: one number, or one for each of the first `bands` bands.
    void (*addValues)(const ClipMeasures&, std::size_t bands, std::vector<double>& values) = nullptr;

    double weight = 1; // In the whole distance. It is lower for a measure that depends on who speaks.
};

std::span<const SetMeasure> setMeasures();

// With fewer clips, chance decides much of a distance.
inline constexpr std::size_t enoughReferenceClips = 30;

struct SetDistance {
    double total = 0;
    std::vector<double> byMeasure; // In the order of setMeasures().

    std::size_t largest() const;
};

// Clips without spectral measures do not count, in any set.
class ReferenceSet {
public:
    // Throws Error if no clip counts.
    explicit ReferenceSet(std::vector<ClipMeasures> clips);

    const std::vector<ClipMeasures>& clips() const { return m_clips; }
    int usualRate() const { return m_usualRate; }
    double usualSeconds() const { return m_usualSeconds; }

    // The set's quantiles less the reference's, for all measures in turn. Empty if no clip counts.
    std::vector<double> differencesOf(std::span<const ClipMeasures> set) const;

    // For each of those: its share of the whole distance.
    const std::vector<double>& weights() const { return m_weights; }

    SetDistance distanceOf(std::span<const double> differences) const;
    std::optional<SetDistance> distanceOf(std::span<const ClipMeasures> set) const;

    // The distance that another sample of the same recordings would have.
    const SetDistance& byChance() const { return m_byChance; }

    // Whether that measure of the distance is more than chance and other speakers explain.
    bool differsIn(const SetDistance& distance, std::size_t measure) const;

private:
    std::vector<double> quantilesOf(std::span<const ClipMeasures> set) const;
    SetDistance estimateChance() const;

    std::vector<ClipMeasures> m_clips;
    int m_usualRate = 0;
    double m_usualSeconds = 0;
    std::size_t m_bands = 0; // Those that the usual rate reaches.
    std::vector<double> m_quantiles;
    std::vector<double> m_weights;
    std::vector<std::size_t> m_measureIndices; // For each weight: its place in setMeasures().
    SetDistance m_byChance;
};

// The sorted values that a measure shows for the clips that count.
std::vector<double> shownValuesOf(const SetMeasure& measure, std::span<const ClipMeasures> set);

} // namespace sonoloom
