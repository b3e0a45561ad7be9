#include "core/measure/speech_rate.h"

#include "core/cpu/polyphase.h"
#include "core/cpu/scratch.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace sonoloom {
namespace {

// An odd rate may have thousands of phases. With this many, an output is out of place by under 1/1000 of a frame.
constexpr std::size_t mostPhases = 500;

// Kaiser's window for 60 dB of rejection, from its middle at 0 to its end at 1, and not normalised.
double kaiserAt(double place) {
    constexpr double beta = 0.1102 * (60 - 8.7);
    const double quarterSquare = beta * beta * (1 - place * place) / 4;
    double sum = 1;
    for (int term = 13; term > 0; --term)
        sum = 1 + sum * quarterSquare * (1.0 / (term * term));
    return sum;
}

// A windowed sinc that is 6 dB down at the lower Nyquist frequency. Each row's middle is at half its length.
cpu::PolyphaseFilter designFilter(int rate) {
    const int common = std::gcd(rate, speechAnalysisRate);
    cpu::PolyphaseFilter filter{.up = std::size_t(speechAnalysisRate / common), .down = std::size_t(rate / common)};
    const auto up = double(filter.up);
    const auto period = double(std::max(filter.up, filter.down));
    const double reach = std::ceil((60 - 8) / 28.714 * 20 * period);
    filter.phases = std::min(filter.up, mostPhases);
    filter.length = std::size_t(roundUp(2 * (Frames(reach / up) + 1), cpu::widestVector));
    filter.taps.resize(filter.phases * filter.length);
    const double spacing = up / double(filter.phases);
    for (std::size_t phase = 0; phase < filter.phases; ++phase) {
        const double fraction = double(phase) * spacing + (spacing - 1) / 2;
        for (std::size_t tap = 0; tap < filter.length; ++tap) {
            const double offset = (double(tap) + 1 - double(filter.length) / 2) * up - fraction;
            const double angle = std::numbers::pi * offset / period;
            if (std::abs(offset) <= reach)
                filter.taps[phase * filter.length + tap] =
                    float(kaiserAt(offset / reach) * (offset == 0 ? 1 : std::sin(angle) / angle));
        }
    }
    const double gain = double(filter.phases) / std::accumulate(filter.taps.begin(), filter.taps.end(), 0.0);
    for (float& tap : filter.taps)
        tap = float(tap * gain);
    return filter;
}

std::vector<float> meanOfChannels(const Audio& audio, std::size_t zerosBefore, std::size_t zerosAfter) {
    const auto frames = std::size_t(audio.shape().frames);
    std::vector<float> padded;
    padded.reserve(zerosBefore + frames + zerosAfter);
    padded.resize(zerosBefore);
    padded.insert(padded.end(), audio.row(0), audio.row(0) + frames);
    for (int row = 1; row < audio.shape().rows; ++row)
        for (const float* sample = audio.row(row); float& mean : std::span(padded).subspan(zerosBefore))
            mean += (*sample++ - mean) / float(row + 1);
    padded.resize(padded.size() + zerosAfter);
    return padded;
}

} // namespace

std::vector<float> forSpeechAnalysis(const Audio& audio) {
    const Shape& shape = audio.shape();
    if (shape.rate == speechAnalysisRate)
        return meanOfChannels(audio, 0, 0);
    // Clips mostly have the rate of the one before.
    thread_local std::pair<int, cpu::PolyphaseFilter> last;
    if (last.first != shape.rate)
        last = {shape.rate, designFilter(shape.rate)};
    const cpu::PolyphaseFilter& filter = last.second;
    std::vector<float> samples(std::size_t(ceilDivide(shape.frames * speechAnalysisRate, shape.rate)));
    cpu::applyPolyphase(filter, meanOfChannels(audio, filter.length / 2 - 1, filter.length / 2).data(), samples);
    return samples;
}

} // namespace sonoloom
