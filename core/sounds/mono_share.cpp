#include "core/sounds/mono_share.h"

#include "core/base/error.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace sonoloom {

double monoShareOf(AudioFile& file) {
    constexpr Frames pieceFrames = 1024;
    constexpr Frames enoughFrames = 8 * pieceFrames;
    constexpr int longestSilenceSeconds = 5;
    constexpr float faintest = 1e-4F;
    const auto [rows, frames, rate] = file.shape();
    const Frames end = std::min(frames, Frames{longestSilenceSeconds} * rate);
    std::vector<float> samples(std::size_t(rows * pieceFrames));
    std::vector<double> energies(std::size_t(rows), 0.0);
    double sumEnergy = 0;
    try {
        file.forgetPosition();
        for (Frames begin = 0, heard = 0; begin < end && heard < enoughFrames; begin += pieceFrames) {
            const View piece{samples.data(), pieceFrames, rows, {begin, std::min(end, begin + pieceFrames)}};
            file.read(piece);
            if (std::ranges::none_of(samples, [](float sample) { return std::abs(sample) > faintest; }))
                continue;
            heard += pieceFrames;
            for (Frames index = 0; index < piece.range.size(); ++index) {
                double sum = 0;
                for (int row = 0; row < rows; ++row) {
                    const double sample = piece.row(row)[index];
                    energies[std::size_t(row)] += sample * sample;
                    sum += sample;
                }
                sumEnergy += sum * sum;
            }
        }
    } catch (const Error&) {
        // Only a clip that draws the damaged part is told of it.
        return 1;
    }
    double levels = 0;
    for (const double energy : energies)
        levels += std::sqrt(energy);
    return levels > 0 ? std::sqrt(sumEnergy) / levels : 1;
}

} // namespace sonoloom
