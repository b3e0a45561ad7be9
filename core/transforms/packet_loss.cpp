// Drops packets in bursts, by a two-state Markov chain.
#include "core/transforms/packet_loss.h"

#include "core/engine/lower/sections.h"
#include "core/engine/lower/transform.h"

namespace sonoloom::packet_loss {

constexpr auto concealments = optionList("silence", "repeat");
constexpr auto concealmentLabels = std::to_array<OptionLabel>({{"repeat", "the last packet"}});

constexpr Parameter lossRate = lossRateFrom({0.02, 0.15});
constexpr Parameter packetSeconds{.name = "packet_duration",
                                  .label = "Packet",
                                  .help = "The length of one packet.",
                                  .unit = Unit::Seconds,
                                  .limits = {0.0025, 1},
                                  .usual = {0.005, 0.12},
                                  .initial = {0.02, 0.02},
                                  .affectsMemory = true};
constexpr Parameter concealment =
    optionOf(concealments, "concealment", "Fill with", "Silence, or the last packet that arrived.", concealmentLabels);

// The most bursts, or lost packets if each gets a repeat, in one program. A clip with more is made in sections.
constexpr Frames mostLosses = 8192;

// In packets.
struct Burst {
    FrameRange lost;
    Frames lastArrived = -1; // -1 if none has.
};

class Network {
public:
    explicit Network(Draw& draw) : m_losses(drawLosses(draw, lossRate)) {}

    // Sends packets up to `end`, or until there are mostLosses.
    std::vector<Burst> send(Frames end, bool repeats) {
        std::vector<Burst> bursts;
        for (Frames losses = 0; m_sent < end && losses < mostLosses; ++m_sent) {
            const bool wasLost = m_lastArrived < m_sent - 1;
            if (!m_losses.losesNext()) {
                m_lastArrived = m_sent;
                continue;
            }
            const bool begins = !wasLost || bursts.empty();
            if (begins)
                bursts.push_back({{m_sent, m_sent}, m_lastArrived});
            ++bursts.back().lost.end;
            ++m_lost;
            losses += begins || repeats ? 1 : 0;
        }
        return bursts;
    }

    Frames sent() const { return m_sent; }
    Frames lost() const { return m_lost; }

private:
    PacketLosses m_losses;
    Frames m_sent = 0;
    Frames m_lost = 0;
    Frames m_lastArrived = -1;
};

Frames drawPacketFrames(Draw& draw, const Shape& shape) {
    return std::max<Frames>(1, nearestFrame(draw[packetSeconds] * shape.rate));
}

// The clip from packet `first` on. `earlier` is the last packet that arrived before that, if a burst repeats it.
struct Packets {
    Signal signal;
    Frames first = 0;
    Signal earlier;
};

Signal drop(Builder& build, const Packets& input, Frames packet, bool repeats, const std::vector<Burst>& bursts) {
    const auto frameOf = [&](Frames index) { return (index - input.first) * packet; };
    const Shape& shape = input.signal.shape;
    Envelope gaps;
    for (const Burst& burst : bursts)
        gaps.segments.push_back({{frameOf(burst.lost.begin), frameOf(burst.lost.end)}, 0, 0});
    const Signal gapped = build.add(std::move(gaps), {input.signal}, shape);
    if (!repeats)
        return gapped;

    // The packets that are repeated arrived, so they are whole in the gapped signal too.
    std::vector<PlacedPiece> pieces{{gapped, {.place = shape.range()}}};
    for (const auto& [lost, lastArrived] : bursts) {
        const bool isEarlier = lastArrived < input.first;
        for (Frames index = lost.begin; lastArrived >= 0 && index < lost.end; ++index)
            pieces.push_back({isEarlier ? input.earlier : gapped,
                              {.place = {frameOf(index), frameOf(index + 1)},
                               .source = isEarlier ? 0 : frameOf(lastArrived),
                               .carriesTime = false}});
    }
    return build.splice(shape, pieces);
}

// `bursts` are those of the packets that have been sent.
Signal dropInSections(Builder& build, const Signal& input, Frames packet, bool repeats, Network& network,
                      std::vector<Burst> bursts) {
    Sections sections(build);
    sections.store(input);
    const Sections::Track output = sections.makeTrack(input.shape);
    const auto packetsOf = [&](Frames begin, Frames end) {
        return sections.partOf(input, input.shape.range().within({begin * packet, end * packet}));
    };
    for (Frames first = 0; first < network.sent();) {
        Packets packets{packetsOf(first, network.sent()), first};
        if (const Frames repeated = bursts.empty() ? -1 : bursts.front().lastArrived; repeated >= 0 && repeated < first)
            packets.earlier = packetsOf(repeated, repeated + 1);
        sections.end(
            std::array{Sections::Output{drop(build, packets, packet, repeats, bursts), output, first * packet}});
        first = network.sent();
        bursts = network.send(ceilDivide(input.shape.frames, packet), repeats);
    }
    return sections.load(output, &input);
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const Frames packet = drawPacketFrames(draw, input.shape);
    const Frames packets = ceilDivide(input.shape.frames, packet);
    const bool repeats = draw.option(concealment) == "repeat";
    Network network(draw);
    std::vector<Burst> bursts = network.send(packets, repeats);
    const Signal output = network.sent() == packets
                              ? drop(build, {input}, packet, repeats, bursts)
                              : dropInSections(build, input, packet, repeats, network, std::move(bursts));
    draw.note("lost_packets", double(network.lost()));
    return output;
}

// Each packet is lost in a burst of its own. No program has more bursts, nor more repeats, nor has them closer.
Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& /*search*/) {
    const Frames packet = drawPacketFrames(draw, input.shape);
    const Frames packets = ceilDivide(input.shape.frames, packet);
    std::vector<Burst> bursts;
    for (Frames index = 0; index < std::min(packets, mostLosses + 1); ++index)
        bursts.push_back({{index, index + 1}, index - 1});
    if (packets > mostLosses)
        Sections::allowFor(build, Sections::crowdedOps, {2 * input.shape.rows, input.shape.frames, input.shape.rate});
    return drop(build, {input}, packet, draw.option(concealment) == "repeat", bursts);
}

extern const Schema schema{.type = "PacketLoss",
                           .label = "Packet loss",
                           .category = Category::Distortion,
                           .summary = "Drops short stretches in bursts, as a bad network call does.",
                           .phrase = "{loss_rate} loss of {packet_duration} packets[burst_packets!=1?, in bursts of "
                                     "{burst_packets}][concealment=repeat?, concealed]",
                           .keywords = "dropouts, VoIP, network, glitch, jitter, telephone, call, PLC",
                           .parameters = parameterList<lossRate, packetSeconds, burstPackets, concealment>,
                           .lower = lower,
                           .worstCase = worstCase};

} // namespace sonoloom::packet_loss
