#include "core/codecs/speech_coder.h"

#include <algorithm>
#include <array>

namespace sonoloom::codecs {

void SpeechCoder::code(std::span<const float> block, bool lost, std::vector<float>& decoded) {
    constexpr float fullScale = 32768;
    // A float this large has no fraction, so adding it rounds as lrint() does, and without a call for each sample.
    constexpr float rounder = 0x1.8p23F;
    std::array<std::int16_t, mostFrames> room{};
    const std::span samples = std::span(room).first(block.size());
    std::ranges::transform(block, samples.begin(), [](float sample) {
        return std::int16_t(std::min(int(sample * fullScale + rounder - rounder), 32767));
    });
    codeInPlace(samples, lost);
    decoded.resize(decoded.size() + samples.size());
    std::ranges::transform(samples, decoded.end() - std::ssize(samples),
                           [](std::int16_t sample) { return float(sample) / fullScale; });
}

} // namespace sonoloom::codecs
