// Which packets a network loses: a Markov chain of two states, arrived and lost.
#pragma once

#include "core/chain/random_key.h"

#include <algorithm>
#include <cstdint>

namespace sonoloom {

// The key alone fixes each packet's fate, so every copy of this object loses the same packets.
class PacketLosses {
public:
    // Loses none.
    PacketLosses() = default;

    // Bursts grow longer than asked where the loss rate could not be reached otherwise.
    PacketLosses(double rate, double burstPackets, const RandomKey& key)
        : m_rate(rate), m_recovers(std::min(1 / burstPackets, rate > 0.5 ? (1 - rate) / rate : 1)),
          m_fails(rate < 1 ? m_recovers * rate / (1 - rate) : 1), m_key(key) {}

    // The share that is lost in the long run.
    double rate() const { return m_rate; }

    bool losesNext() {
        const double chance = m_sent == 0 ? m_rate : m_lostLast ? 1 - m_recovers : m_fails;
        m_lostLast = chance > 0 && m_key.with(m_sent).fraction() < chance;
        ++m_sent;
        return m_lostLast;
    }

    // All later packets arrive, or are lost, as the last one did.
    void keepLastFate() { m_recovers = m_fails = 0; }

private:
    double m_rate = 0;
    double m_recovers = 1;
    double m_fails = 0;
    RandomKey m_key;
    std::uint64_t m_sent = 0;
    bool m_lostLast = false;
};

} // namespace sonoloom
