#include "core/preview/lane_comparison.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace sonoloom {
namespace {

// Of `audio` plus `factor` times `other`.
double energyOf(const Audio& audio, const Audio& other, double factor, FrameRange range) {
    double energy = 0;
    for (int row = 0; row < audio.shape().rows; ++row)
        for (Frames frame = range.begin; frame < range.end; ++frame) {
            const double sample = audio.row(row)[frame] + factor * other.row(row)[frame];
            energy += sample * sample;
        }
    return energy;
}

// In the first channel, over the target's loudest block.
std::optional<Frames> lagOf(const Audio& output, const Audio& target, FrameRange range) {
    constexpr double leastCorrelation = 0.2;
    const Frames reach = target.shape().rate / 20;
    const Frames blockFrames = std::clamp<Frames>(target.shape().rate / 2, 1, 16384);
    FrameRange block;
    double targetEnergy = 0;
    for (Frames begin = range.begin; begin < range.end; begin += blockFrames) {
        const FrameRange candidate{begin, std::min(begin + blockFrames, range.end)};
        const float* first = target.row(0) + begin;
        if (const double energy = std::inner_product(first, first + candidate.size(), first, 0.0);
            energy > targetEnergy) {
            targetEnergy = energy;
            block = candidate;
        }
    }
    if (block.empty())
        return std::nullopt;

    std::vector<float> around(std::size_t(block.size() + 2 * reach));
    const FrameRange present = FrameRange{block.begin - reach, block.end + reach}.within(output.shape().range());
    std::copy_n(output.row(0) + present.begin, present.size(), around.begin() + (present.begin - block.begin + reach));
    std::vector<float> sums(std::size_t(2 * reach + 1));
    for (Frames frame = 0; frame < block.size(); ++frame) {
        const float sample = target.row(0)[block.begin + frame];
        const float* later = around.data() + frame;
        for (std::size_t lag = 0; lag < sums.size(); ++lag)
            sums[lag] += sample * later[lag];
    }
    std::vector<double> energies{0};
    for (const double sample : around)
        energies.push_back(energies.back() + sample * sample);
    const auto correlationAt = [&](Frames lag) {
        const auto index = std::size_t(lag + reach);
        const double energy = energies[index + std::size_t(block.size())] - energies[index];
        return energy > 0 ? std::abs(sums[index]) / std::sqrt(energy * targetEnergy) : 0;
    };
    // A steady tone matches itself a period later just as well, so a longer lag must be clearly better.
    Frames best = 0;
    Frames highest = 0;
    for (Frames distance = 1; distance <= reach; ++distance)
        for (const Frames lag : {distance, -distance})
            if (correlationAt(lag) > correlationAt(highest)) {
                highest = lag;
                if (std::abs(lag - best) == 1 || correlationAt(lag) > 1.02 * correlationAt(best))
                    best = lag;
            }
    return correlationAt(best) >= leastCorrelation ? std::optional(best) : std::nullopt;
}

} // namespace

LaneComparison compareLanes(const BothSides<LaneSignal>& lanes, Interval seconds) {
    const LaneSignal* output = nullptr;
    const LaneSignal* target = nullptr;
    const LaneSignal* noise = nullptr;
    for (const LaneSignal& lane : lanes.values) {
        if (!lane.audio || lane.source >= 0)
            return {};
        const bool isNoise = lane.choice.kind == SignalChoice::Kind::Added || !lane.restOf.empty();
        (isNoise ? noise : lane.choice.kind == SignalChoice::Kind::Tap ? target : output) = &lane;
    }
    const Shape shape = lanes[Side::Upper].audio->shape();
    if (shape != lanes[Side::Lower].audio->shape())
        return {};
    FrameRange range = shape.range();
    if (seconds.high > seconds.low)
        range =
            FrameRange{std::llround(seconds.low * shape.rate), std::llround(seconds.high * shape.rate)}.within(range);

    const auto alone = [&](const LaneSignal* lane) { return energyOf(*lane->audio, *lane->audio, 0, range); };
    const auto outputMinus = [&](const LaneSignal* lane) { return energyOf(*output->audio, *lane->audio, -1, range); };
    const auto decibels = [](double signal, double rest) {
        return signal > 0 && rest > 0 ? std::optional(10 * std::log10(signal / rest)) : std::nullopt;
    };
    if (output != nullptr && target != nullptr)
        return {decibels(alone(target), outputMinus(target)), lagOf(*output->audio, *target->audio, range)};
    if (output != nullptr && noise != nullptr)
        return {decibels(outputMinus(noise), alone(noise))};
    if (target != nullptr && noise != nullptr && noise->restOf == target->choice.tap)
        return {decibels(alone(target), alone(noise))};
    return {};
}

} // namespace sonoloom
