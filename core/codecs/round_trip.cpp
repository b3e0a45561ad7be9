#include "core/codecs/round_trip.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/codecs/coder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

using codecs::Coder;

struct CodecTraits {
    std::unique_ptr<Coder> (*make)(const CodecSettings&) = nullptr;
    // What an encoder and its decoder take for one channel, at any rate and bitrate. Measured, and rounded up.
    std::size_t stateKibibytes = 0;
    // By how many frames the decoder may be behind the input.
    Frames lookahead = 2048;
    void (*load)() = nullptr; // Null if its libraries are linked.
};

CodecTraits traitsOf(Codec codec) {
    using namespace codecs;
    // MP3's bit reservoir and Vorbis's long blocks hold frames back. Opus waits a packet for its FEC, and AAC two.
    switch (codec) {
    case Codec::Mp3:
        return {.make = makeMp3Coder, .stateKibibytes = 512, .lookahead = 16384};
    case Codec::Opus:
        return {.make = makeOpusCoder, .stateKibibytes = 80, .lookahead = 2304};
    case Codec::Vorbis:
        return {.make = makeVorbisCoder, .stateKibibytes = 640, .lookahead = 16384};
    case Codec::Gsm:
        return {.make = makeGsmCoder, .stateKibibytes = 32};
    case Codec::MuLaw:
    case Codec::ALaw:
        return {.make = makeG711Coder, .stateKibibytes = 32};
    case Codec::AmrNb:
        return {.make = makeAmrNbCoder, .stateKibibytes = 32, .load = loadAmrNb};
    case Codec::AmrWb:
        return {.make = makeAmrWbCoder, .stateKibibytes = 32, .load = loadAmrWb};
    case Codec::G722:
        return {.make = makeG722Coder, .stateKibibytes = 32, .load = loadAdpcm};
    case Codec::G726:
        return {.make = makeG726Coder, .stateKibibytes = 32, .load = loadAdpcm};
    case Codec::G729:
        return {.make = makeG729Coder, .stateKibibytes = 32, .load = loadG729};
    case Codec::Speex:
        return {.make = makeSpeexCoder, .stateKibibytes = 32, .load = loadSpeex};
    case Codec::Aac:
        return {.make = makeAacCoder, .stateKibibytes = 2304, .lookahead = 3072, .load = loadAac};
    }
    throw Error("There is no such codec.");
}

// Coders get only whole packets, counted from the signal's start, so the output does not depend on how it is tiled.
class RoundTrip final : public HostStream {
public:
    explicit RoundTrip(CodecSettings settings)
        : m_channels(channelsPerStream(settings)), m_packetFrames(packetFrames(settings)),
          m_lookahead(traitsOf(settings.codec).lookahead) {
        m_streams.resize(std::size_t(settings.channels / m_channels));
        settings.channels = m_channels;
        for (Stream& stream : m_streams) {
            stream.coder = traitsOf(settings.codec).make(settings);
            stream.losses = settings.losses;
            stream.block.resize(std::size_t(m_packetFrames * m_channels));
            stream.decodedBegin = -stream.coder->delayFrames();
        }
    }

    void push(const View& input) override {
        for (int row = 0; row < input.rows; row += m_channels) {
            Stream& stream = m_streams[std::size_t(row / m_channels)];
            for (Frames begin = input.range.begin; begin < input.range.end;) {
                const Frames count = std::min(m_packetFrames - stream.filled, input.range.end - begin);
                for (int channel = 0; channel < m_channels; ++channel)
                    copyClipped(input.at(row + channel, begin), count,
                                stream.block.data() + stream.filled * m_channels + channel);
                begin += count;
                stream.filled += count;
                if (stream.filled == m_packetFrames)
                    code(stream);
            }
        }
        m_pushed = input.range.end;
    }

    // Feeds silence until the coder has given back the frames that it was holding. Those packets carry the signal's
    // delayed end, and share the fate of its last packet.
    void flush() override {
        for (Stream& stream : m_streams) {
            if (stream.filled > 0)
                code(stream);
            stream.losses.keepLastFate();
            for (Frames fed = 0; decodedEnd(stream) < m_pushed && fed < 2 * m_lookahead; fed += m_packetFrames)
                code(stream);
        }
    }

    void pull(const View& output) override {
        const Frames count = output.range.end - output.range.begin;
        for (int row = 0; row < output.rows; row += m_channels) {
            Stream& stream = m_streams[std::size_t(row / m_channels)];
            if (decodedEnd(stream) < output.range.end)
                throw Error("A codec gave back less audio than it was given.");
            const auto first = stream.decoded.begin() + (output.range.begin - stream.decodedBegin) * m_channels;
            if (m_channels == 1)
                std::copy_n(first, count, output.at(row, output.range.begin));
            else
                for (Frames index = 0; index < 2 * count; ++index)
                    *output.at(row + int(index % 2), output.range.begin + index / 2) = first[index];
            stream.decoded.erase(stream.decoded.begin(), first + count * m_channels);
            stream.decodedBegin = output.range.end;
        }
    }

private:
    struct Stream {
        std::unique_ptr<Coder> coder;
        PacketLosses losses;
        std::vector<float> block;
        Frames filled = 0;
        std::vector<float> decoded;
        Frames decodedBegin = 0;
    };

    void copyClipped(const float* samples, Frames count, float* interleaved) const {
        for (Frames index = 0; index < count; ++index)
            interleaved[index * m_channels] = std::isnan(samples[index]) ? 0 : std::clamp(samples[index], -1.0F, 1.0F);
    }

    Frames decodedEnd(const Stream& stream) const {
        return stream.decodedBegin + std::ssize(stream.decoded) / m_channels;
    }

    void code(Stream& stream) const {
        std::fill(stream.block.begin() + stream.filled * m_channels, stream.block.end(), 0.0F);
        stream.coder->code(stream.block, stream.losses.losesNext(), stream.decoded);
        stream.filled = 0;
    }

    int m_channels;
    Frames m_packetFrames;
    Frames m_lookahead;
    std::vector<Stream> m_streams;
    Frames m_pushed = 0;
};

} // namespace

void codecs::require(bool succeeded, std::string_view library) {
    if (!succeeded)
        throw Error(fmt::format("The codec library {} failed.", library));
}

void codecs::requireLoaded(std::string_view problem, std::string_view package) {
    if (!problem.empty())
        throw UsageError(fmt::format("{}; install the Debian package {}", problem, package));
}

std::string missingLibraryOf(Codec codec) try {
    if (const auto load = traitsOf(codec).load)
        load();
    return {};
} catch (const UsageError& error) {
    return error.diagnostic().message;
}

HostOp roundTrip(const CodecSettings& settings) {
    const CodecTraits traits = traitsOf(settings.codec);
    // Decoded frames wait in a vector, which may have twice the room that they need.
    const std::size_t waitingBytes = 2 * sizeof(float) * std::size_t(traits.lookahead + HostOp::pieceFrames);
    return {.open = [settings] { return std::make_unique<RoundTrip>(settings); },
            .lookahead = traits.lookahead,
            .bytes = std::size_t(settings.channels) * (traits.stateKibibytes * kibibyte + waitingBytes)};
}

} // namespace sonoloom
