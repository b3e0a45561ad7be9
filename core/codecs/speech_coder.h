// What the speech codecs share: one channel of 16-bit samples, in packets of 20 ms.
#pragma once

#include "core/codecs/coder.h"

#include <cstdint>

namespace sonoloom::codecs {

class SpeechCoder : public Coder {
public:
    static constexpr std::size_t mostFrames = 320;

    void code(std::span<const float> block, bool lost, std::vector<float>& decoded) final;

protected:
    // Replaces the samples with the decoded ones.
    virtual void codeInPlace(std::span<std::int16_t> samples, bool lost) = 0;
};

// An encoder's or a decoder's state, in a library that is loaded at run time.
using LibraryState = std::unique_ptr<void, void (*)(void*)>;

} // namespace sonoloom::codecs
