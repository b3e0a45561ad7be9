#include "core/base/error.h"
#include "core/base/text.h"
#include "core/codecs/coder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

using codecs::Coder;

// MP3's bit reservoir and Vorbis's long blocks hold frames back; the others need two blocks at most.
Frames lookaheadOf(const CodecSettings& settings) {
    return settings.codec == Codec::Mp3 || settings.codec == Codec::Vorbis ? 16384 : 2048;
}

// What an encoder and its decoder take for one channel, at any rate and bitrate. Measured, and rounded up.
std::size_t stateBytesOf(Codec codec) {
    return (codec == Codec::Vorbis ? 640 : codec == Codec::Mp3 ? 384 : codec == Codec::Opus ? 64 : 16) * kibibyte;
}

// GSM and G.711 have no stereo.
int channelsPerStream(const CodecSettings& settings) {
    const bool hasStereo =
        settings.codec == Codec::Mp3 || settings.codec == Codec::Opus || settings.codec == Codec::Vorbis;
    return hasStereo && settings.channels == 2 ? 2 : 1;
}

int leastRateFor(int wanted, std::initializer_list<int> rates) {
    const auto* found = std::ranges::lower_bound(rates, wanted);
    return found != rates.end() ? *found : std::rbegin(rates)[0];
}

struct RateLimit {
    int rate = 0;
    std::array<double, 2> leastKilobits; // For mono and for stereo.
};

int highestRateFor(const CodecSettings& settings, std::initializer_list<RateLimit> limits) {
    int rate = limits.begin()->rate;
    for (const RateLimit& limit : limits)
        if (settings.kilobits >= limit.leastKilobits[std::size_t(channelsPerStream(settings) - 1)])
            rate = limit.rate;
    return rate;
}

// Takes the nearest legal bitrate, and the lowest sample rate that holds the band which LAME keeps at it.
void adjustForMp3(CodecSettings& settings) {
    settings.kilobits =
        *std::ranges::min_element(mp3Kilobits, {}, [&](int legal) { return std::abs(legal - settings.kilobits); });
    settings.rate =
        std::min(leastRateFor(settings.rate, {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000}),
                 highestRateFor(settings, {{8000, {8, 8}},
                                           {16000, {16, 32}},
                                           {22050, {32, 48}},
                                           {24000, {40, 56}},
                                           {32000, {48, 80}},
                                           {48000, {64, 112}}}));
    if (settings.rate < 32000)
        settings.kilobits = std::min(settings.kilobits, settings.rate < 16000 ? 64.0 : 160.0);
    else if (settings.kilobits == 144)
        settings.kilobits = 128;
}

// Low bitrates take a low sample rate. Opus would narrow the band anyway, and its own resampler would then be a few
// frames off its stated delay.
void adjustForOpus(CodecSettings& settings) {
    settings.rate = std::min(leastRateFor(settings.rate, {8000, 12000, 16000, 24000, 48000}),
                             highestRateFor(settings, {{8000, {6, 6}}, {16000, {9, 9}}, {48000, {13, 13}}}));
}

// libvorbis has a mode only for some bitrates at each rate.
void adjustForVorbis(CodecSettings& settings) {
    const double streamChannels = channelsPerStream(settings);
    settings.kilobits = std::max(settings.kilobits, streamChannels == 2 ? 12.0 : 8.0);
    settings.rate = std::min(leastRateFor(settings.rate, {8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000}),
                             highestRateFor(settings, {{8000, {8, 12}},
                                                       {11025, {12, 16}},
                                                       {16000, {16, 24}},
                                                       {24000, {16, 30}},
                                                       {32000, {30, 36}},
                                                       {48000, {32, 45}}}));
    const double mostPerChannel = settings.rate < 16000 ? 32 : settings.rate < 32000 ? 86 : 190;
    settings.kilobits = std::min(settings.kilobits, mostPerChannel * streamChannels);
}

std::unique_ptr<Coder> makeCoder(const CodecSettings& settings) {
    switch (settings.codec) {
    case Codec::Mp3:
        return codecs::makeMp3Coder(settings);
    case Codec::Opus:
        return codecs::makeOpusCoder(settings);
    case Codec::Vorbis:
        return codecs::makeVorbisCoder(settings);
    default:
        return codecs::makeTelephoneCoder(settings);
    }
}

// Coders get only whole blocks, counted from the signal's start, so the output does not depend on how it is tiled.
class RoundTrip final : public HostStream {
public:
    explicit RoundTrip(CodecSettings settings)
        : m_channels(channelsPerStream(settings)), m_lookahead(lookaheadOf(settings)) {
        m_streams.resize(std::size_t(settings.channels / m_channels));
        settings.channels = m_channels;
        for (Stream& stream : m_streams) {
            stream.coder = makeCoder(settings);
            stream.block.resize(std::size_t(stream.coder->blockFrames() * m_channels));
            stream.decodedBegin = -stream.coder->delayFrames();
        }
    }

    void push(const View& input) override {
        for (int row = 0; row < input.rows; row += m_channels) {
            Stream& stream = m_streams[std::size_t(row / m_channels)];
            for (Frames frame = input.range.begin; frame < input.range.end; ++frame) {
                for (int channel = 0; channel < m_channels; ++channel) {
                    const float sample = *input.at(row + channel, frame);
                    stream.block[stream.filled++] = std::isnan(sample) ? 0 : std::clamp(sample, -1.0F, 1.0F);
                }
                if (stream.filled == stream.block.size())
                    code(stream);
            }
        }
        m_pushed = input.range.end;
    }

    // Feeds silence until the coder has given back the frames that it was holding.
    void flush() override {
        for (Stream& stream : m_streams)
            for (Frames fed = 0; decodedEnd(stream) < m_pushed && fed < 2 * m_lookahead;
                 fed += stream.coder->blockFrames())
                code(stream);
    }

    void pull(const View& output) override {
        for (int row = 0; row < output.rows; row += m_channels) {
            Stream& stream = m_streams[std::size_t(row / m_channels)];
            if (decodedEnd(stream) < output.range.end)
                throw Error("A codec gave back less audio than it was given.");
            auto sample = stream.decoded.begin() + (output.range.begin - stream.decodedBegin) * m_channels;
            for (Frames frame = output.range.begin; frame < output.range.end; ++frame)
                for (int channel = 0; channel < m_channels; ++channel)
                    *output.at(row + channel, frame) = *sample++;
            stream.decoded.erase(stream.decoded.begin(), sample);
            stream.decodedBegin = output.range.end;
        }
    }

private:
    struct Stream {
        std::unique_ptr<Coder> coder;
        std::vector<float> block;
        std::size_t filled = 0;
        std::vector<float> decoded;
        Frames decodedBegin = 0;
    };

    Frames decodedEnd(const Stream& stream) const {
        return stream.decodedBegin + std::ssize(stream.decoded) / m_channels;
    }

    static void code(Stream& stream) {
        std::ranges::fill(std::span(stream.block).subspan(stream.filled), 0.0F);
        stream.coder->code(stream.block, stream.decoded);
        stream.filled = 0;
    }

    int m_channels;
    Frames m_lookahead;
    std::vector<Stream> m_streams;
    Frames m_pushed = 0;
};

} // namespace

void codecs::require(bool succeeded, std::string_view library) {
    if (!succeeded)
        throw Error(fmt::format("The codec library {} failed.", library));
}

CodecSettings nearestAccepted(CodecSettings wanted) {
    if (wanted.codec == Codec::Mp3)
        adjustForMp3(wanted);
    else if (wanted.codec == Codec::Vorbis)
        adjustForVorbis(wanted);
    else if (wanted.codec == Codec::Opus)
        adjustForOpus(wanted);
    else
        wanted.rate = 8000;
    return wanted;
}

HostOp roundTrip(const CodecSettings& settings) {
    // Decoded frames wait in a vector, which may have twice the room that they need.
    const std::size_t waitingBytes = 2 * sizeof(float) * std::size_t(lookaheadOf(settings) + HostOp::pieceFrames);
    return {.open = [settings] { return std::make_unique<RoundTrip>(settings); },
            .lookahead = lookaheadOf(settings),
            .bytes = std::size_t(settings.channels) * (stateBytesOf(settings.codec) + waitingBytes)};
}

} // namespace sonoloom
