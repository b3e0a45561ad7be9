// What the tests of codecs share.
#pragma once

#include "core/codecs/codec_settings.h"
#include "core/ops/samples.h"

#include <array>
#include <functional>

namespace sonoloom::test {

// In the order of the enum Codec.
inline constexpr std::array codecNames{"mp3",    "opus", "vorbis", "gsm",  "mulaw", "alaw", "amr-nb",
                                       "amr-wb", "g722", "g726",   "g729", "speex", "aac"};

// The delay of `late`'s last row at which it is most like `early`'s.
Frames lagOf(const Audio& early, const Audio& late, Frames reach);

// Gives the stream no more than the engine promises, in pieces of that length. `beforePull` sees it at its fullest.
Audio inPieces(
    const CodecSettings& settings, const Audio& input, Frames pieceFrames,
    const std::function<void()>& beforePull = [] {});

} // namespace sonoloom::test
