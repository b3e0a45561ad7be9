#include "core/measure/intelligibility.h"

#include "core/base/error.h"
#include "core/measure/levels.h"
#include "core/measure/spectrum.h"
#include "core/measure/speech_rate.h"
#include "core/measure/statistics.h"

#include <fmt/core.h>

#include <array>
#include <numbers>
#include <numeric>

namespace sonoloom {
namespace {

namespace stoi {

constexpr std::size_t frameLength = 256;
constexpr std::size_t hop = 128;
constexpr int fftSize = 512;
constexpr std::size_t bands = 15;
constexpr std::size_t runLength = 30;   // Frames that are correlated at a time.
constexpr float activeShare = 1e-4F;    // 40 dB under the loudest frame.
constexpr float capFactor = 6.6234133F; // 1 + 10^(15/20).

// Neighbouring runs are scored side by side, so that every loop below becomes vector instructions.
constexpr std::size_t lanes = 4;
using Lanes = std::array<float, lanes>;

// Each band's magnitude in each frame, and then zeros for the last lanes.
using Envelopes = std::array<std::vector<float>, bands>;

// A Hann window without its zero ends, as MATLAB's hanning() is.
std::array<float, frameLength> makeWindow() {
    std::array<float, frameLength> window{};
    for (std::size_t index = 0; index < frameLength; ++index)
        window[index] = float(0.5 - 0.5 * std::cos(2 * std::numbers::pi * double(index + 1) / (frameLength + 1)));
    return window;
}

const float* window() {
    static const std::array<float, frameLength> values = makeWindow();
    return values.data();
}

// Where the frames start that are loud enough to count.
std::vector<std::size_t> activeFrames(std::span<const float> clean) {
    std::vector<float> energies;
    std::array<float, frameLength> frame{};
    for (std::size_t start = 0; start + frameLength < clean.size(); start += hop) {
        multiply(&clean[start], window(), frame);
        energies.push_back(dotProduct(frame.data(), frame.data(), frameLength));
    }
    std::vector<std::size_t> starts;
    const float least = energies.empty() ? 0 : activeShare * std::ranges::max(energies);
    for (std::size_t index = 0; index < energies.size(); ++index)
        if (energies[index] > least)
            starts.push_back(index * hop);
    return starts;
}

// The method overlaps and adds the active frames, and then cuts that signal into frames again, without the last.
Envelopes envelopesOf(std::span<const float> signal, std::span<const std::size_t> starts) {
    std::array<std::size_t, bands + 1> edges{};
    for (std::size_t band = 0; band <= bands; ++band)
        edges[band] =
            std::size_t(std::lround(150 * std::exp2((double(band) - 0.5) / 3) * fftSize / speechAnalysisRate));
    Envelopes envelopes;
    envelopes.fill(std::vector<float>(starts.size() + lanes));
    PowerSpectrum spectrum(fftSize);
    std::vector<float> powers(edges.back());
    std::array<float, frameLength> joined{};
    std::array<float, frameLength> next{};
    multiply(&signal[starts[0]], window(), joined);
    for (std::size_t frame = 0; frame + 1 < starts.size(); ++frame) {
        multiply(&signal[starts[frame + 1]], window(), next);
        for (std::size_t index = 0; index < hop; ++index)
            joined[hop + index] += next[index];
        multiply(joined.data(), window(), spectrum.input().first(frameLength));
        std::copy_n(&joined[hop], hop, joined.begin());
        std::copy_n(&next[hop], hop, &joined[hop]);

        std::ranges::fill(powers, 0);
        spectrum.addTo(powers, 1);
        for (std::size_t band = 0; band < bands; ++band)
            envelopes[band][frame] = std::sqrt(std::reduce(&powers[edges[band]], powers.data() + edges[band + 1]));
    }
    return envelopes;
}

template <class ValueAt>
Lanes inLanes(const ValueAt& valueAt) {
    Lanes values;
    for (std::size_t lane = 0; lane < lanes; ++lane)
        values[lane] = valueAt(lane);
    return values;
}

// `valueAt(index, lane)`, summed over the indices.
template <std::size_t Count, class ValueAt>
Lanes sumsOf(const ValueAt& valueAt) {
    Lanes sums{};
#pragma GCC unroll 15
    for (std::size_t index = 0; index < Count; ++index)
        for (std::size_t lane = 0; lane < lanes; ++lane)
            sums[lane] += valueAt(index, lane);
    return sums;
}

float inverseRoot(float energy) {
    return energy > 1e-30F ? 1 / std::sqrt(energy) : 0;
}

// Takes the mean out of each lane, and scales it to a norm of 1. One that does not vary becomes zeros.
template <std::size_t Count, class ValueAt>
std::array<Lanes, Count> normalised(const ValueAt& valueAt) {
    std::array<Lanes, Count> values;
    const Lanes sums = sumsOf<Count>(valueAt);
#pragma GCC unroll 15
    for (std::size_t index = 0; index < Count; ++index)
        values[index] = inLanes([&](std::size_t lane) { return valueAt(index, lane) - sums[lane] * (1.0F / Count); });
    const Lanes energies =
        sumsOf<Count>([&](std::size_t index, std::size_t lane) { return values[index][lane] * values[index][lane]; });
    const Lanes scales = inLanes([&](std::size_t lane) { return inverseRoot(energies[lane]); });
#pragma GCC unroll 15
    for (Lanes& value : values)
        value = inLanes([&](std::size_t lane) { return value[lane] * scales[lane]; });
    return values;
}

template <std::size_t Count>
void addCorrelation(const std::array<Lanes, Count>& first, const std::array<Lanes, Count>& second, Lanes& total) {
    const Lanes sums =
        sumsOf<Count>([&](std::size_t index, std::size_t lane) { return first[index][lane] * second[index][lane]; });
    total = inLanes([&](std::size_t lane) { return total[lane] + sums[lane]; });
}

// The sums of correlations in the runs that start at frame `first` and just after it: STOI's over the bands, and
// ESTOI's over the frames.
std::pair<Lanes, Lanes> scoreRuns(const Envelopes& clean, const Envelopes& degraded, std::size_t first) {
    Lanes plain{};
    Lanes extended{};
    std::array<std::array<Lanes, runLength>, bands> cleanRows;
    std::array<std::array<Lanes, runLength>, bands> degradedRows;
    for (std::size_t band = 0; band < bands; ++band) {
        const auto x = [run = &clean[band][first]](std::size_t frame, std::size_t lane) { return run[frame + lane]; };
        const auto y = [run = &degraded[band][first]](std::size_t frame, std::size_t lane) {
            return run[frame + lane];
        };
        cleanRows[band] = normalised<runLength>(x);
        degradedRows[band] = normalised<runLength>(y);

        const auto energyOf = [](const auto& run) {
            return sumsOf<runLength>(
                [&](std::size_t frame, std::size_t lane) { return run(frame, lane) * run(frame, lane); });
        };
        const Lanes cleanEnergy = energyOf(x);
        const Lanes degradedEnergy = energyOf(y);
        const Lanes gain =
            inLanes([&](std::size_t lane) { return std::sqrt(cleanEnergy[lane]) * inverseRoot(degradedEnergy[lane]); });
        const auto capped = [&](std::size_t frame, std::size_t lane) {
            const float scaled = y(frame, lane) * gain[lane];
            const float cap = x(frame, lane) * capFactor;
            return scaled < cap ? scaled : cap;
        };
        addCorrelation(cleanRows[band], normalised<runLength>(capped), plain);
    }
    for (std::size_t frame = 0; frame < runLength; ++frame) {
        const auto columnOf = [frame](const auto& rows) {
            return normalised<bands>([&](std::size_t band, std::size_t lane) { return rows[band][frame][lane]; });
        };
        addCorrelation(columnOf(cleanRows), columnOf(degradedRows), extended);
    }
    return {plain, extended};
}

void measure(const Audio& clean, const Audio& degraded, Intelligibility& result) {
    const std::vector<float> cleanSamples = forSpeechAnalysis(clean);
    const std::vector<std::size_t> starts = activeFrames(cleanSamples);
    if (starts.size() <= runLength)
        return;
    const Envelopes cleanEnvelopes = envelopesOf(cleanSamples, starts);
    const Envelopes degradedEnvelopes = envelopesOf(forSpeechAnalysis(degraded), starts);
    const std::size_t runs = starts.size() - runLength;
    double plainSum = 0;
    double extendedSum = 0;
    for (std::size_t first = 0; first < runs; first += lanes) {
        const auto [plain, extended] = scoreRuns(cleanEnvelopes, degradedEnvelopes, first);
        for (std::size_t lane = 0; lane < std::min(lanes, runs - first); ++lane) {
            plainSum += plain[lane];
            extendedSum += extended[lane];
        }
    }
    result.stoi = std::min(plainSum / double(runs * bands), 1.0);
    result.estoi = std::min(extendedSum / double(runs * runLength), 1.0);
}

} // namespace stoi

std::optional<double> scaleInvariantSdrDb(const Audio& clean, const Audio& degraded) {
    const auto count = std::size_t(clean.shape().rows * clean.shape().frames);
    // Float would lose the small difference of two signals that are nearly alike.
    constexpr std::size_t lanes = 4;
    std::array<std::array<double, lanes>, 3> sums{};
    const auto add = [&, targets = clean.row(0), estimates = degraded.row(0)](std::size_t index, std::size_t lane) {
        const double target = targets[index];
        const double estimate = estimates[index];
        sums[0][lane] += target * target;
        sums[1][lane] += estimate * estimate;
        sums[2][lane] += target * estimate;
    };
    std::size_t first = 0;
    for (; first + lanes <= count; first += lanes)
        for (std::size_t lane = 0; lane < lanes; ++lane)
            add(first + lane, lane);
    for (; first < count; ++first)
        add(first, 0);
    const double cleanEnergy = std::reduce(sums[0].begin(), sums[0].end());
    const double degradedEnergy = std::reduce(sums[1].begin(), sums[1].end());
    const double product = std::reduce(sums[2].begin(), sums[2].end());
    if (cleanEnergy == 0 || degradedEnergy == 0)
        return std::nullopt;
    const double targetShare = product * product / (cleanEnergy * degradedEnergy);
    return std::clamp(decibelsOfPower(targetShare) - decibelsOfPower(1 - targetShare), silenceDb, -silenceDb);
}

} // namespace

Intelligibility measureIntelligibility(const Audio& clean, const Audio& degraded) {
    const Shape& first = clean.shape();
    if (const Shape& second = degraded.shape(); first != second)
        throw UsageError(fmt::format("The clean signal has {} by {} samples at {} Hz, and the other {} by {} at {} Hz.",
                                     first.rows, first.frames, first.rate, second.rows, second.frames, second.rate));
    Intelligibility result{.siSdrDb = scaleInvariantSdrDb(clean, degraded)};
    stoi::measure(clean, degraded, result);
    return result;
}

} // namespace sonoloom
