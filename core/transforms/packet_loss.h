// The parameters of a network that loses packets, which PacketLoss and Codec share.
#pragma once

#include "core/codecs/packet_losses.h"
#include "core/engine/lower/transform.h"

namespace sonoloom::packet_loss {

constexpr Parameter lossRateFrom(Interval initial) {
    return {.name = "loss_rate",
            .label = "Loss rate",
            .help = "The share of packets that is lost in the long run.",
            .limits = {0, 1},
            .usual = {0, 0.5},
            .initial = initial,
            .isShare = true};
}

inline constexpr Parameter burstPackets{.name = "burst_packets",
                                        .label = "Burst",
                                        .help = "The mean number of packets that are lost in a row.",
                                        .limits = {1, 1000},
                                        .usual = {1, 10},
                                        .initial = {1, 3}};

inline PacketLosses drawLosses(Draw& draw, const Parameter& lossRate) {
    const double rate = draw[lossRate];
    return {rate, draw[burstPackets], draw.key("losses")};
}

} // namespace sonoloom::packet_loss
