// G.711 in both its laws.
#include "core/codecs/concealment.h"
#include "core/codecs/speech_coder.h"

#include <algorithm>
#include <bit>

namespace sonoloom::codecs {
namespace {

// G.711 keeps a sign and a magnitude's top five bits, and decodes to the middle of that step.
int middleOfStep(int magnitude, int leastStepBits) {
    const int stepBits = std::max(int(std::bit_width(unsigned(magnitude))) - 5, leastStepBits);
    return (magnitude >> stepBits << stepBits) + (1 << (stepBits - 1));
}

int throughMuLaw(int magnitude) {
    constexpr int bias = 132;
    return middleOfStep(std::min(magnitude + bias, 32767), 3) - bias;
}

int throughALaw(int magnitude) {
    return middleOfStep(std::min(magnitude, 32767), 4);
}

template <int (*law)(int)>
class LawCoder final : public SpeechCoder {
    // The law has no state, so a lost packet leaves no trace in it.
    void codeInPlace(std::span<std::int16_t> samples, bool /*lost*/) override {
        for (std::int16_t& sample : samples)
            sample = std::int16_t(sample < 0 ? -law(-sample) : law(sample));
    }
};

} // namespace

std::unique_ptr<Coder> makeG711Coder(const CodecSettings& settings) {
    if (settings.codec == Codec::MuLaw)
        return withConcealment(std::make_unique<LawCoder<throughMuLaw>>(), settings);
    return withConcealment(std::make_unique<LawCoder<throughALaw>>(), settings);
}

} // namespace sonoloom::codecs
