// What can be measured of a clip without a clean version of it.
#pragma once

#include "core/measure/levels.h"

#include <array>
#include <optional>

namespace sonoloom {

// Band 0 runs from 45 to 125 Hz, and the others are half an octave wide.
inline constexpr std::size_t spectralBands = 16;
double bandEdgeHz(std::size_t edge);

// The level of the bands that lie between those two edges.
double sumOfBandsDb(const std::array<float, spectralBands>& levelsDb, double lowHz, double highHz);

// The points of a mean spectrum are a sixth of an octave apart, from 62.5 Hz.
inline constexpr std::size_t spectrumPoints = 52;
double spectrumPointHz(std::size_t point);

// From frames of 32 ms, which overlap by half. Frames of digital silence do not count.
struct SpectralMeasures {
    double bandwidthHz = 0; // The highest bin of the mean spectrum within 50 dB of its peak.
    double snrDb = 0;       // A blind estimate, with the noise floor as the noise.
    double decayDb = 0;     // How far the level falls in 48 ms at its fastest. Rooms and noise lower it.

    // In dB under the power of all bands, and never under what 16-bit samples can hold. A band's noise floor is the
    // tenth percentile of its power, which other speakers change much less than they do that of whole frames.
    std::array<float, spectralBands> meanDb{};
    std::array<float, spectralBands> noiseFloorDb{};

    // For drawing: the power in each hertz, on the same scale, as far as the sample rate reaches.
    std::vector<float> spectrumDb;
};

struct ClipMeasures {
    Shape shape;
    Levels levels;
    double clippedShare = 0;                  // Of samples that lie at the peak or beyond full scale.
    std::optional<SpectralMeasures> spectral; // Nothing for silence, or for under 0.1 s of sound.

    bool isSilent() const { return levels.peakDb <= silenceDb; }
};

ClipMeasures measureClip(const Audio& audio);

} // namespace sonoloom
