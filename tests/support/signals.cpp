#include "tests/support/signals.h"

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <random>

namespace sonoloom::test {
namespace {

constexpr double tau = 2 * std::numbers::pi;
constexpr double infinity = std::numeric_limits<double>::infinity();
using Complex = std::complex<double>;

double hann(Frames index, Frames length) {
    return 0.5 - 0.5 * std::cos(tau * double(index) / double(length));
}

// Decimation in time, by 2 or by 3. `turns` holds the roots of unity of the whole transform.
void transformInto(const Complex* values, std::size_t stride, std::size_t size, const std::vector<Complex>& turns,
                   Complex* bins) {
    if (size == 1) {
        *bins = *values;
        return;
    }
    const std::size_t radix = size % 2 == 0 ? 2 : 3;
    const std::size_t part = size / radix;
    for (std::size_t phase = 0; phase < radix; ++phase)
        transformInto(values + phase * stride, stride * radix, part, turns, bins + phase * part);
    for (std::size_t low = 0; low < part; ++low) {
        const Complex parts[] = {bins[low], bins[low + part], radix == 3 ? bins[low + 2 * part] : 0};
        for (std::size_t bin = low; bin < size; bin += part)
            bins[bin] = parts[0] + parts[1] * turns[bin * stride] +
                        (radix == 3 ? parts[2] * turns[2 * bin % size * stride] : 0);
    }
}

double ratioDb(double signalEnergy, double errorEnergy) {
    if (!std::isfinite(signalEnergy + errorEnergy))
        return -infinity;
    return errorEnergy == 0 ? infinity : 10 * std::log10(signalEnergy / errorEnergy);
}

} // namespace

std::vector<Complex> fourier(const std::vector<Complex>& values) {
    thread_local std::vector<Complex> turns;
    if (turns.size() != values.size()) {
        turns.resize(values.size());
        for (std::size_t index = 0; index < turns.size(); ++index)
            turns[index] = std::polar(1.0, -tau * double(index) / double(turns.size()));
    }
    std::vector<Complex> bins(values.size());
    transformInto(values.data(), 1, values.size(), turns, bins.data());
    return bins;
}

Audio sine(const Shape& shape, double frequencyHz, double amplitude) {
    Audio audio(shape);
    for (int row = 0; row < shape.rows; ++row)
        for (Frames frame = 0; frame < shape.frames; ++frame)
            audio.row(row)[frame] = float(amplitude * std::sin(tau * frequencyHz * double(frame) / shape.rate));
    return audio;
}

Audio whiteNoise(const Shape& shape, unsigned seed, double amplitude) {
    Audio audio(shape);
    std::mt19937 random(seed);
    std::generate_n(audio.row(0), shape.rows * shape.frames,
                    [&] { return float(amplitude * (double(random()) * 0x1p-31 - 1)); });
    return audio;
}

Audio slice(const Audio& audio, FrameRange range) {
    Audio part({audio.shape().rows, range.size(), audio.shape().rate});
    for (int row = 0; row < audio.shape().rows; ++row)
        for (Frames frame = range.begin; frame < range.end; ++frame)
            part.row(row)[frame - range.begin] = audio.view().sample(row, frame);
    return part;
}

Audio difference(const Audio& left, const Audio& right) {
    Audio result = left;
    for (int row = 0; row < left.shape().rows; ++row)
        for (Frames frame = 0; frame < left.shape().frames; ++frame)
            result.row(row)[frame] -= right.view().sample(row % right.shape().rows, frame);
    return result;
}

double rms(const Audio& audio) {
    const Frames count = audio.shape().rows * audio.shape().frames;
    double energy = 0;
    for (Frames index = 0; index < count; ++index)
        energy += double(audio.row(0)[index]) * audio.row(0)[index];
    return count > 0 ? std::sqrt(energy / double(count)) : 0;
}

double peak(const Audio& audio) {
    double largest = 0;
    for (Frames index = 0; index < audio.shape().rows * audio.shape().frames; ++index) {
        if (!std::isfinite(audio.row(0)[index]))
            return infinity;
        largest = std::max(largest, double(std::abs(audio.row(0)[index])));
    }
    return largest;
}

double decibels(double amplitudeRatio) {
    return 20 * std::log10(amplitudeRatio);
}

double snrDb(const Audio& clean, const Audio& noisy) {
    return decibels(rms(clean) / rms(difference(noisy, clean)));
}

double agreementDb(const Audio& truth, const Audio& actual) {
    if (truth.shape() != actual.shape())
        return -infinity;
    return ratioDb(std::pow(rms(truth), 2), std::pow(rms(difference(truth, actual)), 2));
}

double spectrogramAgreementDb(const Audio& truth, const Audio& actual) {
    if (truth.shape() != actual.shape())
        return -infinity;
    constexpr Frames window = 512;
    const auto spectrum = [](const Audio& audio, int row, Frames begin) {
        std::vector<Complex> values(window);
        for (Frames index = 0; index < window; ++index)
            values[index] = hann(index, window) * audio.view().sample(row, begin + index);
        return fourier(values);
    };
    double signal = 0;
    double error = 0;
    for (int row = 0; row < truth.shape().rows; ++row) {
        for (Frames begin = -window / 2; begin < truth.shape().frames; begin += window / 2) {
            const auto wanted = spectrum(truth, row, begin);
            const auto got = spectrum(actual, row, begin);
            for (Frames bin = 0; bin <= window / 2; ++bin) {
                signal += std::norm(wanted[bin]);
                error += std::pow(std::abs(wanted[bin]) - std::abs(got[bin]), 2);
            }
        }
    }
    return ratioDb(signal, error);
}

double amplitudeAt(const Audio& audio, double frequencyHz) {
    const Frames frames = audio.shape().frames;
    const Complex turn = std::polar(1.0, -tau * frequencyHz / audio.shape().rate);
    Complex phasor = 1;
    Complex sum = 0;
    for (Frames frame = 0; frame < frames; ++frame, phasor *= turn)
        sum += phasor * (hann(frame, frames) * audio.row(0)[frame]);
    return 4 * std::abs(sum) / double(frames);
}

double frequencyHz(const Audio& audio, double guessHz) {
    double spacing = 1 / audio.shape().seconds();
    double best = guessHz;
    // The first pass spans 3% each way; each later one looks closer around the winner.
    for (int reach = int(0.03 * guessHz / spacing) + 2; spacing > 1e-6 * guessHz; reach = 2, spacing /= 2) {
        const double centre = best;
        double strongest = 0;
        for (int offset = -reach; offset <= reach; ++offset) {
            const double amplitude = amplitudeAt(audio, centre + offset * spacing);
            if (amplitude > strongest) {
                strongest = amplitude;
                best = centre + offset * spacing;
            }
        }
    }
    return best;
}

std::filesystem::path sharedFolder() {
    const char* chosen = std::getenv("SONOLOOM_SHARED");
    const std::filesystem::path folder =
        chosen != nullptr ? chosen : std::filesystem::path(SONOLOOM_SOURCE_DIR).parent_path() / "shared";
    return std::filesystem::is_directory(folder / "audio") ? folder : "";
}

} // namespace sonoloom::test
