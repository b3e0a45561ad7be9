// One encoder joined to its decoder, for one or two interleaved channels.
#pragma once

#include "core/codecs/round_trip.h"

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace sonoloom::codecs {

class Coder {
public:
    virtual ~Coder() = default;

    // How many decoded frames come before the input's first frame.
    virtual Frames delayFrames() const { return 0; }

    // Takes a block of packetFrames(), and appends all that can be decoded by now. If the block's packet is `lost`,
    // it is encoded all the same, and the decoder does without it. Throws Error.
    virtual void code(std::span<const float> block, bool lost, std::vector<float>& decoded) = 0;
};

// Throws Error that names the library unless its call succeeded.
void require(bool succeeded, std::string_view library);

// Throws UsageError that names the package, unless the problem with its library is empty.
void requireLoaded(std::string_view problem, std::string_view package);

// Each loads a codec's libraries if it has not yet, or throws as requireLoaded() does.
void loadAac();
void loadAdpcm();
void loadAmrNb();
void loadAmrWb();
void loadG729();
void loadSpeex();

// Each takes settings for one stream.
std::unique_ptr<Coder> makeAacCoder(const CodecSettings& settings);
std::unique_ptr<Coder> makeAmrNbCoder(const CodecSettings& settings);
std::unique_ptr<Coder> makeAmrWbCoder(const CodecSettings& settings);
std::unique_ptr<Coder> makeG711Coder(const CodecSettings& settings);
std::unique_ptr<Coder> makeG722Coder(const CodecSettings& settings);
std::unique_ptr<Coder> makeG726Coder(const CodecSettings& settings);
std::unique_ptr<Coder> makeG729Coder(const CodecSettings& settings);
std::unique_ptr<Coder> makeGsmCoder(const CodecSettings& settings);
std::unique_ptr<Coder> makeMp3Coder(const CodecSettings& settings);
std::unique_ptr<Coder> makeOpusCoder(const CodecSettings& settings);
std::unique_ptr<Coder> makeSpeexCoder(const CodecSettings& settings);
std::unique_ptr<Coder> makeVorbisCoder(const CodecSettings& settings);

} // namespace sonoloom::codecs
