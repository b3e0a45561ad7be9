#include "core/transforms/turn_taking.h"

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

// Of what is left of a turn, so that two never start together.
constexpr double mostInterrupted = 0.95;

// A turn that overlaps comes in `scale` times its earliness before the end, but after the moment from which
// one voice is heard alone. If it ends first it is a backchannel, and the other speaker goes on.
TurnTimes timesAtScale(std::span<const Turn> turns, double scale, bool allInterrupt) {
    TurnTimes times;
    times.starts.reserve(turns.size());
    Frames aloneFrom = 0;
    const Turn* lastToEnd = nullptr;
    for (const Turn& turn : turns) {
        Frames start = lastToEnd == nullptr ? 0 : times.end + turn.pause;
        if (lastToEnd != nullptr && lastToEnd->speaker != turn.speaker && (turn.interrupts || allInterrupt))
            start =
                times.end - Frames(std::min(scale * turn.earliness, mostInterrupted * double(times.end - aloneFrom)));
        const Frames end = start + turn.frames;
        const Frames shared = std::max<Frames>(std::min(end, times.end) - start, 0);
        times.starts.push_back(start);
        times.overlapped += shared;
        times.spoken += turn.frames - shared;
        aloneFrom = start + shared;
        if (end > times.end || lastToEnd == nullptr) {
            times.end = end;
            lastToEnd = &turn;
        }
    }
    return times;
}

} // namespace

// The overlap is a continuous function of the scale, and is 0 at 0. So bisection finds the share even where the
// function does not only rise.
TurnTimes timeTurns(std::span<const Turn> turns, double overlapShare) {
    constexpr int doublings = 40;
    constexpr int halvings = 40;
    const auto falls = [&](const TurnTimes& times) {
        return double(times.overlapped) < overlapShare * double(times.spoken);
    };
    TurnTimes most = timesAtScale(turns, 0, false);
    if (!falls(most))
        return most;
    for (const bool allInterrupt : {false, true}) {
        for (int power = 0; power < doublings; ++power) {
            double high = std::ldexp(1, power);
            TurnTimes times = timesAtScale(turns, high, allInterrupt);
            if (falls(times)) {
                if (times.overlapped > most.overlapped)
                    most = std::move(times);
                continue;
            }
            double low = power == 0 ? 0 : high / 2;
            for (int halving = 0; halving < halvings; ++halving) {
                const double middle = (low + high) / 2;
                (falls(timesAtScale(turns, middle, allInterrupt)) ? low : high) = middle;
            }
            return timesAtScale(turns, high, allInterrupt);
        }
    }
    return most;
}

} // namespace sonoloom
