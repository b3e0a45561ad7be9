#include "core/measure/levels.h"

#include "core/transforms/loudness.h"

#include <cmath>
#include <numeric>

namespace sonoloom {

Levels measureLevels(const Audio& audio) {
    const Shape& shape = audio.shape();
    Levels levels;
    if (shape.frames == 0)
        return levels;

    // At a low sample rate the weighting has fewer than two stages. A default Biquad passes everything.
    std::vector<Biquad> stages = loudness::kWeighting(shape.rate);
    stages.resize(2);
    const Biquads weighting{{stages[0], stages[1]}, 2};
    const Frames window = loudness::windowFrames(shape.rate);
    std::vector<double> energies;
    float peak = 0;
    for (int row = 0; row < shape.rows; ++row) {
        double state[Biquads::maxStates] = {};
        for (Frames begin = 0; begin < shape.frames; begin += window) {
            double energy = 0;
            for (const float sample :
                 std::span(audio.row(row) + begin, std::size_t(std::min(window, shape.frames - begin)))) {
                // The offset keeps the states out of the slow denormal range in digital silence.
                const double weighted = weighting.advance(state, sample + 1e-20);
                energy += weighted * weighted;
                peak = std::max(peak, std::abs(sample));
                levels.clippedSamples += std::abs(sample) > 1 ? 1 : 0;
            }
            energies.push_back(energy);
        }
    }

    double level = loudness::gatedLevel(energies, shape, audio.channelMask());
    if (level == 0)
        level = std::sqrt(std::accumulate(energies.begin(), energies.end(), 0.0) / double(shape.frames));
    levels.loudnessLufs = std::max(silenceDb, 20 * std::log10(level));
    levels.peakDb = std::max(silenceDb, 20 * std::log10(double(peak)));
    return levels;
}

} // namespace sonoloom
