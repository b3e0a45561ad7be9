// Signals with known properties, and measures of sound, for the tests.
#pragma once

#include "core/ops/samples.h"

#include <complex>
#include <filesystem>

namespace sonoloom::test {

inline constexpr int speechRate = 16000;

// The discrete Fourier transform, in double. The size has no prime factors but 2 and 3.
std::vector<std::complex<double>> fourier(const std::vector<std::complex<double>>& values);

// The same tone in every row.
Audio sine(const Shape& shape, double frequencyHz, double amplitude = 0.5);

// Uniform and white, different in each row.
Audio whiteNoise(const Shape& shape, unsigned seed, double amplitude = 0.5);

Audio slice(const Audio& audio, FrameRange range);
Audio difference(const Audio& left, const Audio& right);

// Over all rows together.
double rms(const Audio& audio);
double peak(const Audio& audio);
double decibels(double amplitudeRatio);
double snrDb(const Audio& clean, const Audio& noisy);

// How far the error lies under `truth`, in dB: infinite when they are equal, and minus infinity when the shapes differ
// or a sample is not finite.
double agreementDb(const Audio& truth, const Audio& actual);

// The same between Hann-windowed magnitude spectrograms, for results whose phases may differ.
double spectrogramAgreementDb(const Audio& truth, const Audio& actual);

// The frequency of row 0's strongest tone near `guessHz`, to far better than a cent.
double frequencyHz(const Audio& audio, double guessHz);

// The amplitude of the tone at that frequency in row 0.
double amplitudeAt(const Audio& audio, double frequencyHz);

// The folder of real recordings that $SONOLOOM_SHARED names, or "shared" beside the source tree. Empty if there is
// none.
std::filesystem::path sharedFolder();

} // namespace sonoloom::test
