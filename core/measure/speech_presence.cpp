#include "core/measure/speech_presence.h"

#include "core/measure/spectrum.h"
#include "core/measure/speech_rate.h"
#include "core/measure/statistics.h"

#include <array>
#include <numeric>

namespace sonoloom {
namespace {
namespace voice {

constexpr std::size_t frameLength = 512;
constexpr std::size_t hop = 128;
constexpr std::size_t bins = frameLength / 2;

constexpr std::size_t binAt(std::size_t hertz) {
    return hertz * frameLength / speechAnalysisRate;
}

// Harmonics are compared from 100 to 2,500 Hz, between frames that are 38 ms apart.
constexpr std::size_t firstBin = binAt(100);
constexpr std::size_t harmonicBins = binAt(2500) - firstBin;
constexpr std::size_t framesApart = 3;
constexpr std::size_t mostPairs = 200;

using Powers = std::array<float, bins>;
using Harmonics = std::array<float, harmonicBins>;

double powerIn(const Powers& powers, std::size_t lowHz, std::size_t highHz) {
    return std::reduce(&powers[binAt(lowHz)], &powers[binAt(highHz)]);
}

// The log spectrum less its running mean, which leaves the harmonics and takes out the vowel.
Harmonics harmonicsOf(const Powers& powers) {
    constexpr std::size_t reach = 7;
    const float least = 1e-4F * std::ranges::max(std::span(powers).subspan(firstBin, harmonicBins)) + 1e-30F;
    Harmonics logs{};
    for (std::size_t bin = 0; bin < harmonicBins; ++bin)
        logs[bin] = std::log(powers[firstBin + bin] + least);
    Harmonics ripple{};
    for (std::size_t bin = 0; bin < harmonicBins; ++bin) {
        const std::size_t begin = bin - std::min(bin, reach);
        const std::size_t end = std::min(bin + reach + 1, harmonicBins);
        ripple[bin] = logs[bin] - std::reduce(&logs[begin], logs.data() + end) / float(end - begin);
    }
    return ripple;
}

// The correlation of `later` with `earlier`, whose frequencies are divided by `factor`.
float likeness(const Harmonics& earlier, const Harmonics& later, double factor) {
    Harmonics moved{};
    for (std::size_t bin = 0; bin < harmonicBins; ++bin) {
        const double place = std::clamp(double(firstBin + bin) * factor - firstBin, 0.0, harmonicBins - 1.001);
        const auto below = std::size_t(place);
        moved[bin] = earlier[below] + float(place - double(below)) * (earlier[below + 1] - earlier[below]);
    }
    const auto product = [](const Harmonics& first, const Harmonics& second) {
        return dotProduct(first.data(), second.data(), harmonicBins);
    };
    return product(moved, later) / std::sqrt(product(moved, moved) * product(later, later) + 1e-20F);
}

// Swings of the level by 6 dB, up and down again, for each second in which it is above `leastDb`.
double syllableRate(std::span<const float> levelsDb, float leastDb) {
    int syllables = 0;
    bool isRising = false;
    float extreme = leastDb;
    for (const float raw : levelsDb) {
        const float level = std::max(raw, leastDb - 10);
        extreme = isRising ? std::max(extreme, level) : std::min(extreme, level);
        if (std::abs(level - extreme) > 6) {
            isRising = !isRising;
            syllables += isRising ? 1 : 0;
            extreme = level;
        }
    }
    const auto audible = std::ranges::count_if(levelsDb, [=](float level) { return level > leastDb; });
    return syllables / (double(audible) * hop / speechAnalysisRate);
}

// Whether the loud frames have harmonics, and whether a change of pitch mostly fits them better than a held note.
bool hasGlidingPitch(std::span<const Powers> frames, std::span<const float> levelsDb, float leastDb) {
    std::vector<std::size_t> loud;
    for (std::size_t frame = 0; frame + framesApart < frames.size(); ++frame)
        if (std::min(levelsDb[frame], levelsDb[frame + framesApart]) > leastDb)
            loud.push_back(frame);
    int tried = 0;
    int voiced = 0;
    int gliding = 0;
    for (std::size_t index = 0; index < loud.size(); index += 1 + loud.size() / mostPairs) {
        const Harmonics earlier = harmonicsOf(frames[loud[index]]);
        const Harmonics later = harmonicsOf(frames[loud[index] + framesApart]);
        const float held = likeness(earlier, later, 1);
        float moved = 0;
        for (const double factor : {0.93, 0.96, 0.98, 1.02, 1.04, 1.075})
            moved = std::max(moved, likeness(earlier, later, factor));
        const bool isVoiced = std::max(held, moved) > 0.4F;
        ++tried;
        voiced += isVoiced ? 1 : 0;
        gliding += isVoiced && moved > held ? 1 : 0;
    }
    return voiced >= 8 && voiced >= 0.25 * tried && gliding >= 0.55 * voiced;
}

} // namespace voice
} // namespace

bool holdsSpeech(const Audio& audio) {
    const std::vector<float> samples = forSpeechAnalysis(audio);
    PowerSpectrum spectrum(voice::frameLength);
    std::vector<voice::Powers> frames;
    std::vector<float> levelsDb;
    double lowPower = 0;
    double allPower = 0;
    for (std::size_t start = 0; start + voice::frameLength <= samples.size(); start += voice::hop) {
        spectrum.takeWindowed(&samples[start]);
        voice::Powers& powers = frames.emplace_back();
        spectrum.addTo(powers, 1);
        lowPower += voice::powerIn(powers, 100, 1000);
        allPower += voice::powerIn(powers, 100, 4900);
        levelsDb.push_back(float(decibelsOfPower(voice::powerIn(powers, 200, 3500))));
    }
    if (!(lowPower > 0.3 * allPower))
        return false;
    std::vector<float> sorted = levelsDb;
    const float loudDb = selectQuantile(sorted, 0.98);
    return loudDb - selectQuantile(sorted, 0.1) > 12.5 && voice::syllableRate(levelsDb, loudDb - 25) > 1.5 &&
           voice::hasGlidingPitch(frames, levelsDb, loudDb - 15);
}

} // namespace sonoloom
