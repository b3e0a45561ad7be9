#include "core/measure/distance.h"

#include "core/base/error.h"
#include "core/chain/random_key.h"
#include "core/measure/statistics.h"

#include <numeric>

namespace sonoloom {
namespace {

using Values = std::vector<double>;

constexpr std::size_t quantileCount = 50;

const SpectralMeasures& spectralOf(const ClipMeasures& clip) {
    return clip.spectral.value();
}

// Nearly every noise and every channel has some power there.
double noiseLevelDb(const ClipMeasures& clip) {
    return sumOfBandsDb(spectralOf(clip).noiseFloorDb, 707, 2828);
}

constexpr auto measureTable = std::to_array<SetMeasure>({
    {.name = "lufs",
     .label = "loudness",
     .unit = "LUFS",
     .steps = "LoudnessNormalization or Gain",
     .shownValue = [](const ClipMeasures& clip) { return clip.levels.loudnessLufs; },
     .addValues = [](const ClipMeasures& clip, std::size_t,
                     Values& values) { values.push_back(clip.levels.loudnessLufs / 3); },
     .weight = 2},
    {.name = "bandwidth_hz",
     .label = "bandwidth",
     .unit = "Hz",
     .steps = "LowPassFilter, Resample or Codec",
     .shownValue = [](const ClipMeasures& clip) { return spectralOf(clip).bandwidthHz; },
     .addValues = [](const ClipMeasures& clip, std::size_t,
                     Values& values) { values.push_back(3 * std::log2(spectralOf(clip).bandwidthHz + 100)); }},
    {.name = "snr_db",
     .label = "estimated SNR",
     .unit = "dB",
     .steps = "AddBackgroundNoise or AddColorNoise",
     .shownValue = [](const ClipMeasures& clip) { return spectralOf(clip).snrDb; },
     // The estimate is unsteady under 0 dB, and from 25 dB up it tells more of the speaker's pauses than of noise.
     .addValues =
         [](const ClipMeasures& clip, std::size_t, Values& values) {
             values.push_back(-decibelsOfPower(1 / (1 + std::pow(10, spectralOf(clip).snrDb / 10)) + 0.003) / 5);
         }},
    {.name = "noise_floor_db",
     .label = "noise floor",
     .unit = "dB",
     .steps = "AddBackgroundNoise or AddColorNoise",
     .shownValue = noiseLevelDb,
     .addValues =
         [](const ClipMeasures& clip, std::size_t bands, Values& values) {
             for (const auto& [lowHz, highHz] : {std::pair{250, 707}, {707, 1414}, {1414, 2828}, {2828, 5657}})
                 if (lowHz == 250 || lowHz < bandEdgeHz(bands))
                     values.push_back(sumOfBandsDb(spectralOf(clip).noiseFloorDb, lowHz, highHz) / 6);
         },
     .weight = 2},
    {.name = "clipped_percent",
     .label = "clipping",
     .unit = "%",
     .steps = "ClippingDistortion or Clip",
     .shownValue = [](const ClipMeasures& clip) { return 100 * clip.clippedShare; },
     .addValues = [](const ClipMeasures& clip, std::size_t,
                     Values& values) { values.push_back(std::log2(1 + clip.clippedShare / 0.005)); },
     .weight = 0.5},
    {.name = "decay_db",
     .label = "decay after sounds",
     .unit = "dB",
     .steps = "RoomSimulator or ApplyImpulseResponse",
     .shownValue = [](const ClipMeasures& clip) { return spectralOf(clip).decayDb; },
     .addValues =
         [](const ClipMeasures& clip, std::size_t, Values& values) {
             values.push_back(std::log(std::max(spectralOf(clip).decayDb, 0.0) + 5) / 0.3);
         }},
    {.name = "spectrum",
     .label = "mean spectrum",
     .unit = "dB",
     .steps = "a filter or an equaliser",
     .addValues =
         [](const ClipMeasures& clip, std::size_t bands, Values& values) {
             for (std::size_t band = 0; band < bands; ++band)
                 values.push_back(spectralOf(clip).meanDb[band] / 6);
         }},
    {.name = "noise_spectrum",
     .label = "spectrum of the noise",
     .unit = "dB",
     .steps = "a filter after the noise, or other noises",
     // Slopes over an octave, so that the level of the noise drops out.
     .addValues =
         [](const ClipMeasures& clip, std::size_t bands, Values& values) {
             const auto& floors = spectralOf(clip).noiseFloorDb;
             for (std::size_t band = 2; band < bands; ++band)
                 values.push_back((floors[band] - floors[band - 2]) / 4);
         },
     .weight = 2},
});

double shareAt(std::size_t quantile) {
    return (double(quantile) + 0.5) / quantileCount;
}

// The tails count for more than the middle, since they show where a range ends.
double weightOfQuantile(std::size_t quantile) {
    return 1 / std::sqrt(shareAt(quantile) * (1 - shareAt(quantile)));
}

double medianOf(Values values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

} // namespace

std::span<const SetMeasure> setMeasures() {
    return measureTable;
}

std::size_t SetDistance::largest() const {
    return std::size_t(std::ranges::max_element(byMeasure) - byMeasure.begin());
}

ReferenceSet::ReferenceSet(std::vector<ClipMeasures> clips) : m_clips(std::move(clips)) {
    std::erase_if(m_clips, [](const ClipMeasures& clip) { return !clip.spectral; });
    if (m_clips.empty())
        throw Error("The reference has no clip with 0.1 s of sound.", Diagnostic::Code::BadFile);
    Values rates;
    Values seconds;
    for (const ClipMeasures& clip : m_clips) {
        rates.push_back(clip.shape.rate);
        seconds.push_back(clip.shape.seconds());
    }
    m_usualRate = int(medianOf(rates));
    m_usualSeconds = medianOf(seconds);
    m_bands = 3;
    while (m_bands < spectralBands && 2.4 * bandEdgeHz(m_bands) < m_usualRate)
        ++m_bands;
    m_quantiles = quantilesOf(m_clips);

    for (std::size_t measure = 0; measure < measureTable.size(); ++measure) {
        Values parts;
        measureTable[measure].addValues(m_clips.front(), m_bands, parts);
        for (std::size_t index = 0; index < parts.size() * quantileCount; ++index) {
            m_weights.push_back(measureTable[measure].weight * weightOfQuantile(index % quantileCount) /
                                double(parts.size()));
            m_measureIndices.push_back(measure);
        }
    }
    const double sum = std::reduce(m_weights.begin(), m_weights.end());
    for (double& weight : m_weights)
        weight /= sum;
    m_byChance = estimateChance();
}

std::vector<double> ReferenceSet::quantilesOf(std::span<const ClipMeasures> set) const {
    std::vector<Values> columns;
    Values row;
    for (const ClipMeasures& clip : set) {
        if (!clip.spectral)
            continue;
        row.clear();
        for (const SetMeasure& measure : measureTable)
            measure.addValues(clip, m_bands, row);
        columns.resize(row.size());
        for (std::size_t index = 0; index < row.size(); ++index)
            columns[index].push_back(row[index]);
    }
    Values quantiles;
    for (Values& column : columns) {
        std::ranges::sort(column);
        // The k-th of n values is expected at k / (n + 1), so sets of unlike sizes agree on their tails.
        const auto count = double(column.size());
        for (std::size_t quantile = 0; quantile < quantileCount; ++quantile)
            quantiles.push_back(
                quantileOfSorted(column, (shareAt(quantile) * (count + 1) - 1) / std::max(count - 1, 1.0)));
    }
    return quantiles;
}

std::vector<double> ReferenceSet::differencesOf(std::span<const ClipMeasures> set) const {
    Values differences = quantilesOf(set);
    for (std::size_t index = 0; index < differences.size(); ++index)
        differences[index] -= m_quantiles[index];
    return differences;
}

SetDistance ReferenceSet::distanceOf(std::span<const double> differences) const {
    SetDistance distance{.byMeasure = Values(measureTable.size())};
    Values shares(measureTable.size());
    for (std::size_t index = 0; index < differences.size(); ++index) {
        distance.byMeasure[m_measureIndices[index]] += m_weights[index] * std::abs(differences[index]);
        shares[m_measureIndices[index]] += m_weights[index];
    }
    for (std::size_t measure = 0; measure < shares.size(); ++measure) {
        distance.total += distance.byMeasure[measure];
        distance.byMeasure[measure] /= shares[measure];
    }
    return distance;
}

std::optional<SetDistance> ReferenceSet::distanceOf(std::span<const ClipMeasures> set) const {
    const Values differences = differencesOf(set);
    return differences.empty() ? std::nullopt : std::optional(distanceOf(differences));
}

// By the bootstrap. A resample lies as far from the sample as that does from the truth, and a second sample further by
// the square root of 2.
SetDistance ReferenceSet::estimateChance() const {
    constexpr std::uint64_t resamples = 16;
    Values mean(m_quantiles.size());
    std::vector<ClipMeasures> resample(m_clips.size());
    for (std::uint64_t round = 0; round < resamples; ++round) {
        const RandomKey key = RandomKey().with(round);
        for (std::uint64_t index = 0; index < resample.size(); ++index)
            resample[index] = m_clips[key.with(index).bits() % m_clips.size()];
        const Values differences = differencesOf(resample);
        for (std::size_t index = 0; index < mean.size(); ++index)
            mean[index] += std::sqrt(2.0) * std::abs(differences[index]) / resamples;
    }
    return distanceOf(mean);
}

bool ReferenceSet::differsIn(const SetDistance& distance, std::size_t measure) const {
    return distance.byMeasure[measure] > std::max(1.0, 2 * m_byChance.byMeasure[measure]);
}

std::vector<double> shownValuesOf(const SetMeasure& measure, std::span<const ClipMeasures> set) {
    Values values;
    for (const ClipMeasures& clip : set)
        if (clip.spectral && measure.shownValue != nullptr)
            values.push_back(measure.shownValue(clip));
    std::ranges::sort(values);
    return values;
}

} // namespace sonoloom
