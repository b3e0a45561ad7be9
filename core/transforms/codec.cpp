// Encodes and decodes with a codec of calls and streams, and may lose packets between the two.
#include "core/transforms/codec.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/transforms/lossy.h"
#include "core/transforms/packet_loss.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sonoloom::codec {

constexpr auto names =
    optionList("opus", "vorbis", "gsm", "mulaw", "alaw", "amr-nb", "amr-wb", "g722", "g726", "g729", "speex", "aac");
constexpr auto labels = std::to_array<OptionLabel>({{"opus", "Opus", "WebRTC"},
                                                    {"vorbis", "Vorbis", "Ogg"},
                                                    {"gsm", "GSM", "full rate, 2G"},
                                                    {"mulaw", "G.711 µ-law", "u-law, PCMU"},
                                                    {"alaw", "G.711 A-law", "PCMA"},
                                                    {"amr-nb", "AMR-NB", "mobile, 3G"},
                                                    {"amr-wb", "AMR-WB", "HD voice, VoLTE"},
                                                    {"g722", "G.722", "wideband"},
                                                    {"g726", "G.726", "ADPCM, DECT"},
                                                    {"g729", "G.729", "CS-ACELP"},
                                                    {"speex", "Speex", "CELP"},
                                                    {"aac", "AAC", "M4A, MP4"}});
constexpr std::array kinds{Codec::Opus,  Codec::Vorbis, Codec::Gsm,  Codec::MuLaw, Codec::ALaw,  Codec::AmrNb,
                           Codec::AmrWb, Codec::G722,   Codec::G726, Codec::G729,  Codec::Speex, Codec::Aac};
static_assert(names.size() == kinds.size());

constexpr Parameter name = optionOf(names, "codec", "Codec",
                                    "GSM, mu-law, A-law, AMR-NB, G.726 and G.729 also remove all above 4 kHz, and "
                                    "AMR-WB, G.722 and Speex all above 8 kHz.",
                                    labels);
constexpr Parameter bitrate{
    .name = "bitrate",
    .label = "Bitrate",
    .help = "The codec takes the nearest that it has. In Opus, Vorbis and AAC a stereo pair shares it.",
    .unit = Unit::KilobitsPerSecond,
    .limits = {2, 320},
    .usual = {4, 128},
    .initial = {8, 32}};
constexpr Parameter lossRate = packet_loss::lossRateFrom({0, 0});
constexpr Parameter fec{.kind = Kind::Flag,
                        .name = "fec",
                        .label = "Error correction",
                        .help = "Where packets are lost, each carries a coarse copy of the one before.",
                        .onlyWhen = "codec",
                        .onlyWhenValue = "opus"};

Codec kindOf(std::string_view option) {
    return kinds[std::size_t(std::ranges::find(names, option) - names.begin())];
}

CodecSettings drawSettings(Codec kind, const Shape& shape, Draw& draw) {
    if (kind == Codec::Gsm || kind == Codec::MuLaw || kind == Codec::ALaw)
        return settingsFor(kind, shape, 0, draw);
    const bool hasOneBitrate = kind == Codec::G722 || kind == Codec::G729;
    return settingsFor(kind, shape, hasOneBitrate ? 0 : draw[bitrate], draw);
}

Frames countLosses(const CodecSettings& settings, const Shape& shape) {
    PacketLosses losses = settings.losses;
    Frames lost = 0;
    for (Frames left = ceilDivide(shape.frames * settings.rate, shape.rate * packetFrames(settings)); left > 0; --left)
        lost += losses.losesNext() ? 1 : 0;
    return lost;
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    CodecSettings settings = drawSettings(kindOf(draw.option(name)), input.shape, draw);
    // A step that can lose nothing records no values of the network, so manifests from before it had one still replay.
    if (draw.bounds(lossRate).high > 0) {
        settings.losses = packet_loss::drawLosses(draw, lossRate);
        settings.fec = draw.flag(fec) && settings.losses.rate() > 0;
        if (draw.search() == nullptr)
            draw.note("lost_packets", double(countLosses(settings, input.shape)));
    }
    return throughCodec(build, input, settings);
}

void requireLibraries(const Step& step) {
    std::vector<std::string> missing;
    const std::vector<Literal>& chosen = step.setting(name.name).values;
    for (const std::string_view option : names)
        if (std::ranges::find(chosen, Literal(std::string(option))) != chosen.end())
            if (const std::string problem = missingLibraryOf(kindOf(option)); !problem.empty())
                missing.push_back(fmt::format("for \"{}\", {}", option, problem));
    if (!missing.empty())
        throw UsageError(Diagnostic{.code = Diagnostic::Code::BadChain,
                                    .place = fmt::format("step \"{}\", {}", printable(step.id), name.name),
                                    .step = step.id,
                                    .parameter = std::string(name.name),
                                    .message = fmt::format("{}", fmt::join(missing, "; "))});
}

std::vector<std::string> describeLibraries() {
    std::vector<std::string> lines(1);
    std::vector<std::string_view> working;
    for (const std::string_view option : names) {
        if (const std::string problem = missingLibraryOf(kindOf(option)); problem.empty())
            working.push_back(option);
        else
            lines.push_back(fmt::format("The Codec step lacks {}: {}", option, problem));
    }
    lines.front() = fmt::format("The Codec step has {}", fmt::join(working, ", "));
    return lines;
}

extern const Schema schema{
    .type = "Codec",
    .label = "Codec",
    .category = Category::Distortion,
    .summary = "Sends the clip through a speech or streaming codec, and keeps its length and timing.",
    .phrase = "{codec}[codec!=gsm,mulaw,alaw,g722,g729? at {bitrate_used/bitrate}][loss_rate?, "
              "{loss_rate} packet loss[fec?[codec=opus? with FEC]]]",
    .keywords = "telephone, VoIP, phone, call, lossy, compression, bitrate, narrowband, packet loss",
    .parameters = parameterList<name, bitrate, lossRate, packet_loss::burstPackets, fec>,
    .runsOnHost = true,
    .lower = lower,
    .requireLibraries = requireLibraries};

} // namespace sonoloom::codec
