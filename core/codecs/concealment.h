// Fills lost packets as Appendix I of G.711 does, for the codecs that have no concealment of their own.
#pragma once

#include "core/codecs/coder.h"

namespace sonoloom::codecs {

// `coder` has one channel at 8 or 16 kHz, and appends one block for each. What it appends for a lost one is replaced.
// With settings that lose nothing, the result is `coder` itself.
std::unique_ptr<Coder> withConcealment(std::unique_ptr<Coder> coder, const CodecSettings& settings);

} // namespace sonoloom::codecs
