#include "core/engine/device/agreement.h"

#include "core/cpu/fft.h"

#include <cmath>
#include <span>

namespace sonoloom {
namespace {

class Difference {
public:
    void add(double truth, double actual) {
        m_signal += truth * truth;
        m_error += (truth - actual) * (truth - actual);
    }

    void raiseSignalTo(double energy) { m_signal = std::max(m_signal, energy); }

    double agreementDb() const {
        if (!std::isfinite(m_error))
            return -perfectAgreementDb;
        if (m_error == 0)
            return perfectAgreementDb;
        return std::clamp(10 * std::log10(m_signal / m_error), -perfectAgreementDb, perfectAgreementDb);
    }

private:
    double m_signal = 0;
    double m_error = 0;
};

struct Frame {
    static constexpr int size = 1024;

    alignas(64) float samples[size];
    alignas(64) float bins[cpu::Spectrum::floatsFor(size)];
    alignas(64) float work[cpu::Spectrum::floatsFor(size)];

    void analyse(const Audio& audio, int row, Frames begin) {
        const cpu::RealFft fft = cpu::RealFft::ofSize(size);
        cpu::copyPadded(audio.view(), row, {begin, begin + size}, samples);
        std::transform(samples, samples + size, fft.hann(), samples, std::multiplies());
        fft.forward(samples, cpu::Spectrum::in(bins, size), work);
    }

    double magnitude(int bin) {
        const cpu::Spectrum spectrum = cpu::Spectrum::in(bins, size);
        return std::sqrt(std::pow(spectrum.real[bin], 2) + std::pow(spectrum.imaginary[bin], 2));
    }
};

std::span<const float> samplesOf(const Audio& audio) {
    return {audio.row(0), std::size_t(audio.shape().rows * audio.shape().frames)};
}

double agreementOfSamplesDb(const Audio& truth, const Audio& actual, double leastPower) {
    if (truth.shape() != actual.shape())
        return -perfectAgreementDb;
    const std::span expected = samplesOf(truth);
    const std::span found = samplesOf(actual);
    Difference difference;
    for (std::size_t index = 0; index < expected.size(); ++index)
        difference.add(expected[index], found[index]);
    difference.raiseSignalTo(leastPower * double(expected.size()));
    return difference.agreementDb();
}

} // namespace

double waveformAgreementDb(const Audio& truth, const Audio& actual) {
    return agreementOfSamplesDb(truth, actual, 0);
}

double stepAgreementDb(const Audio& input, const Audio& truth, const Audio& actual) {
    const std::span samples = samplesOf(input);
    double energy = 0;
    for (const double sample : samples)
        energy += sample * sample;
    return agreementOfSamplesDb(truth, actual, samples.empty() ? 0 : energy / double(samples.size()));
}

double spectralAgreementDb(const Audio& truth, const Audio& actual) {
    if (truth.shape() != actual.shape())
        return -perfectAgreementDb;
    Difference difference;
    Frame expected{};
    Frame found{};
    for (int row = 0; row < truth.shape().rows; ++row) {
        for (Frames begin = -Frame::size / 2; begin < truth.shape().frames; begin += Frame::size / 4) {
            expected.analyse(truth, row, begin);
            found.analyse(actual, row, begin);
            for (int bin = 0; bin <= Frame::size / 2; ++bin)
                difference.add(expected.magnitude(bin), found.magnitude(bin));
        }
    }
    return difference.agreementDb();
}

} // namespace sonoloom
