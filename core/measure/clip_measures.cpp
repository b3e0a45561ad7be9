#include "core/measure/clip_measures.h"

#include "core/measure/spectrum.h"
#include "core/measure/statistics.h"

#include <numeric>

namespace sonoloom {
namespace {

constexpr double frameSeconds = 0.032;
constexpr std::size_t fewestFrames = 5;
constexpr double floorShare = 0.1;

// Twice the rounding noise in each hertz of a 16-bit file at 16 kHz. With less, a clip in memory would differ from
// its own file.
constexpr double leastPowerPerHz = 2 * 0x1p-30 / 12 / 8000;

struct BandPowers {
    double binHz = 0;
    std::array<std::size_t, spectralBands + 1> edges{};
    std::vector<std::array<float, spectralBands>> frames;
    std::vector<float> sumOfFrames; // By bin.
};

// The powers of a frame's bins add up to its mean square.
BandPowers bandPowersOf(const Audio& audio) {
    const Shape& shape = audio.shape();
    const int size = 64 * std::max(int(std::lround(frameSeconds * shape.rate / 64)), 1);
    const auto bins = std::size_t(size / 2) + 1;
    BandPowers result{.binHz = double(shape.rate) / size, .sumOfFrames = std::vector<float>(bins)};
    for (std::size_t edge = 0; edge <= spectralBands; ++edge)
        result.edges[edge] = std::min(std::size_t(std::ceil(bandEdgeHz(edge) / result.binHz - 1e-6)), bins - 1);

    const float weight = 16.0F / 3 / float(size) / float(size) / float(shape.rows);
    PowerSpectrum spectrum(size);
    std::vector<float> powers(bins);
    for (Frames start = 0; start + size <= shape.frames; start += size / 2) {
        std::ranges::fill(powers, 0);
        for (int row = 0; row < shape.rows; ++row) {
            spectrum.takeWindowed(audio.row(row) + start);
            spectrum.addTo(powers, weight);
        }
        std::ranges::transform(powers, result.sumOfFrames, result.sumOfFrames.begin(), std::plus());
        std::array<float, spectralBands>& bands = result.frames.emplace_back();
        for (std::size_t band = 0; band < spectralBands; ++band)
            bands[band] = std::reduce(&powers[result.edges[band]], &powers[result.edges[band + 1]]);
    }
    return result;
}

// Padding and muted spans would hide the noise floor.
void dropSilentFrames(std::vector<std::array<float, spectralBands>>& frames) {
    const auto powerOf = [](const auto& bands) { return std::reduce(bands.begin(), bands.end()); };
    float loudest = 0;
    for (const auto& bands : frames)
        loudest = std::max(loudest, powerOf(bands));
    std::erase_if(frames, [&](const auto& bands) { return !(powerOf(bands) > 1e-10F * loudest + 1e-20F); });
}

// The tenth percentile of steady noise in so many bins, over its mean. This is the Wilson-Hilferty approximation of
// the chi-squared distribution; the window makes about two bins count as one.
double floorBias(std::size_t bins) {
    const double variance = 2 / (9 * (double(bins) + 1));
    return std::pow(1 - variance - 1.2816 * std::sqrt(variance), 3);
}

double decayDbOf(const BandPowers& powers) {
    constexpr std::size_t framesApart = 3;
    // From 354 to 2,828 Hz, where speech is strong and hum is not.
    const auto powerAt = [&](std::size_t frame) {
        return std::reduce(&powers.frames[frame][4], &powers.frames[frame][10]) + 1e-20F;
    };
    std::vector<float> falls;
    for (std::size_t frame = 0; frame + framesApart < powers.frames.size(); ++frame)
        falls.push_back(powerAt(frame) / powerAt(frame + framesApart));
    return decibelsOfPower(selectQuantile(falls, 0.95));
}

double bandwidthHzOf(const BandPowers& powers) {
    const float least = 1e-5F * std::ranges::max(powers.sumOfFrames);
    std::size_t bin = powers.sumOfFrames.size() - 1;
    while (bin > 0 && powers.sumOfFrames[bin] <= least)
        --bin;
    return double(bin) * powers.binHz;
}

std::vector<float> spectrumDbOf(const BandPowers& powers, double totalPower) {
    const std::vector<float>& sums = powers.sumOfFrames;
    const auto binOf = [&](double hertz) { return std::size_t(std::lround(hertz / powers.binHz)); };
    std::vector<float> levels;
    for (std::size_t point = 0; point < spectrumPoints && binOf(spectrumPointHz(point)) < sums.size(); ++point) {
        const std::size_t first = binOf(spectrumPointHz(point) * 0.944);
        const std::size_t last = std::min(binOf(spectrumPointHz(point) * 1.059), sums.size() - 1);
        const double mean = std::reduce(&sums[first], &sums[last] + 1) / double(last - first + 1);
        levels.push_back(float(std::max(decibelsOfPower(mean / powers.binHz / totalPower), silenceDb)));
    }
    return levels;
}

std::optional<SpectralMeasures> spectralMeasuresOf(const Audio& audio) {
    BandPowers powers = bandPowersOf(audio);
    dropSilentFrames(powers.frames);
    if (powers.frames.size() < fewestFrames)
        return std::nullopt;
    std::array<double, spectralBands> means{};
    std::array<double, spectralBands> floors{};
    std::vector<float> band(powers.frames.size());
    for (std::size_t index = 0; index < spectralBands; ++index) {
        std::ranges::transform(powers.frames, band.begin(), [index](const auto& bands) { return bands[index]; });
        means[index] = std::reduce(band.begin(), band.end(), 0.0) / double(band.size());
        const double bias = floorBias(powers.edges[index + 1] - powers.edges[index]);
        floors[index] = std::min(selectQuantile(band, floorShare) / bias, means[index]);
    }
    const double total = std::reduce(means.begin(), means.end());
    const double noise = std::reduce(floors.begin(), floors.end());
    SpectralMeasures measures{.bandwidthHz = bandwidthHzOf(powers),
                              .snrDb = std::clamp(decibelsOfPower(total - noise) - decibelsOfPower(noise), -20.0, 80.0),
                              .decayDb = decayDbOf(powers),
                              .spectrumDb = spectrumDbOf(powers, total * double(band.size()))};
    for (std::size_t index = 0; index < spectralBands; ++index) {
        const double least = leastPowerPerHz * (bandEdgeHz(index + 1) - bandEdgeHz(index));
        measures.meanDb[index] = float(decibelsOfPower(std::max(means[index], least) / total));
        measures.noiseFloorDb[index] = float(decibelsOfPower(std::max(floors[index], least) / total));
    }
    return measures;
}

// A recording that was clipped and then turned down has many samples at its own peak. A few are there by chance.
double clippedShareOf(const Audio& audio, const Levels& levels) {
    constexpr std::ptrdiff_t byChance = 3;
    const std::span samples(audio.row(0), std::size_t(audio.shape().rows * audio.shape().frames));
    const auto top = float(0.999 * std::pow(10, std::min(levels.peakDb, 0.0) / 20));
    const auto count = std::ranges::count_if(samples, [top](float sample) { return std::abs(sample) >= top; });
    return count > byChance || levels.clippedSamples > 0 ? double(count) / double(samples.size()) : 0;
}

} // namespace

double bandEdgeHz(std::size_t edge) {
    return edge == 0 ? 45 : 125 * std::exp2(double(edge - 1) / 2);
}

double sumOfBandsDb(const std::array<float, spectralBands>& levelsDb, double lowHz, double highHz) {
    double power = 0;
    for (std::size_t band = 0; band < spectralBands; ++band)
        if (const double middle = 1.2 * bandEdgeHz(band); middle > lowHz && middle < highHz)
            power += std::pow(10, levelsDb[band] / 10);
    return decibelsOfPower(power);
}

double spectrumPointHz(std::size_t point) {
    return 62.5 * std::exp2(double(point) / 6);
}

ClipMeasures measureClip(const Audio& audio) {
    ClipMeasures measures{.shape = audio.shape(), .levels = measureLevels(audio)};
    if (measures.isSilent())
        return measures;
    measures.clippedShare = clippedShareOf(audio, measures.levels);
    measures.spectral = spectralMeasuresOf(audio);
    return measures;
}

} // namespace sonoloom
