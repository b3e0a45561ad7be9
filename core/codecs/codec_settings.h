// The codecs, and the sample rates and bitrates that each accepts.
#pragma once

#include "core/codecs/packet_losses.h"
#include "core/ops/signal.h"

#include <array>

namespace sonoloom {

enum class Codec { Mp3, Opus, Vorbis, Gsm, MuLaw, ALaw, AmrNb, AmrWb, G722, G726, G729, Speex, Aac };

inline constexpr std::array mp3Kilobits{8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 192, 224, 256, 320};

// In the order of the modes' numbers.
inline constexpr std::array amrNbKilobits{4.75, 5.15, 5.9, 6.7, 7.4, 7.95, 10.2, 12.2};
inline constexpr std::array amrWbKilobits{6.6, 8.85, 12.65, 14.25, 15.85, 18.25, 19.85, 23.05, 23.85};

// Two channels are one stereo stream if the codec has stereo. Otherwise each channel is a stream of its own.
struct CodecSettings {
    Codec codec = Codec::Opus;
    int rate = 0;
    int channels = 1;
    double kilobits = 0; // Per second, for each stream.
    int quality = 7;     // LAME's, from 0 (best) to 9.
    PacketLosses losses; // All streams lose the same packets. MP3 loses none.
    bool fec = false;    // Opus sends a coarse copy of each packet within the next.
};

int channelsPerStream(const CodecSettings& settings);

// The settings nearest to `wanted` that the codec accepts. Low bitrates get low sample rates.
CodecSettings nearestAccepted(CodecSettings wanted);

// How many frames a packet holds, at the rate of those accepted settings.
Frames packetFrames(const CodecSettings& settings);

} // namespace sonoloom
