#include "core/codecs/codec_settings.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <span>

namespace sonoloom {
namespace {

constexpr std::array g726Kilobits{16.0, 24.0, 32.0, 40.0};
constexpr std::array narrowSpeexKilobits{2.15, 3.95, 5.95, 8.0, 11.0, 15.0, 18.2, 24.6};
constexpr std::array wideSpeexKilobits{3.95, 5.75, 7.75, 9.8, 12.8, 16.8, 20.6, 23.8, 27.8, 34.2, 42.2};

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
    settings.kilobits = std::max(settings.kilobits, 6.0);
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

// FFmpeg's encoder overshoots a bitrate that is too low for the rate, and AAC has at most 6 bits for a sample.
void adjustForAac(CodecSettings& settings) {
    const double streamChannels = channelsPerStream(settings);
    settings.kilobits = std::max(settings.kilobits, 8 * streamChannels);
    settings.rate =
        std::min(leastRateFor(settings.rate, {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000}),
                 highestRateFor(settings, {{8000, {8, 16}}, {16000, {16, 24}}, {48000, {24, 48}}}));
    settings.kilobits = std::min(settings.kilobits, 6 * streamChannels * settings.rate / 1000);
}

void takeNearestMode(CodecSettings& settings, int rate, std::span<const double> modes) {
    settings.rate = rate;
    settings.kilobits =
        *std::ranges::min_element(modes, {}, [&](double mode) { return std::abs(mode - settings.kilobits); });
}

} // namespace

int channelsPerStream(const CodecSettings& settings) {
    const bool hasStereo = settings.codec == Codec::Mp3 || settings.codec == Codec::Opus ||
                           settings.codec == Codec::Vorbis || settings.codec == Codec::Aac;
    return hasStereo && settings.channels == 2 ? 2 : 1;
}

CodecSettings nearestAccepted(CodecSettings wanted) {
    switch (wanted.codec) {
    case Codec::Mp3:
        adjustForMp3(wanted);
        break;
    case Codec::Opus:
        adjustForOpus(wanted);
        break;
    case Codec::Vorbis:
        adjustForVorbis(wanted);
        break;
    case Codec::Aac:
        adjustForAac(wanted);
        break;
    case Codec::Gsm:
    case Codec::MuLaw:
    case Codec::ALaw:
        wanted.rate = 8000;
        break;
    case Codec::AmrNb:
        takeNearestMode(wanted, 8000, amrNbKilobits);
        break;
    case Codec::AmrWb:
        takeNearestMode(wanted, 16000, amrWbKilobits);
        break;
    case Codec::G722:
        takeNearestMode(wanted, 16000, std::array{64.0});
        break;
    case Codec::G726:
        takeNearestMode(wanted, 8000, g726Kilobits);
        break;
    case Codec::G729:
        takeNearestMode(wanted, 8000, std::array{8.0});
        break;
    case Codec::Speex:
        if (wanted.rate <= 8000)
            takeNearestMode(wanted, 8000, narrowSpeexKilobits);
        else
            takeNearestMode(wanted, 16000, wideSpeexKilobits);
        break;
    }
    return wanted;
}

Frames packetFrames(const CodecSettings& settings) {
    if (settings.codec == Codec::Mp3)
        return 1152;
    return settings.codec == Codec::Vorbis || settings.codec == Codec::Aac ? 1024 : settings.rate / 50;
}

} // namespace sonoloom
