// The builder's taps, which follow the signal to the program's outputs.
#include "core/engine/lower/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace sonoloom {
namespace {

bool isInteger(SampleStorage storage) {
    return storage == SampleStorage::Pcm16 || storage == SampleStorage::Pcm24;
}

// The samples as they will read back. Both they and the difference of two are exact in float.
Signal asStored(Builder& build, const Signal& signal, SampleStorage storage) {
    if (!isInteger(storage))
        return signal;
    const double steps = storage == SampleStorage::Pcm16 ? 0x1p15 : 0x1p23;
    const Signal clipped = build.add(Map{Map::Formula::Clamp}, {signal}, signal.shape, -1, 1 - 1 / steps);
    return build.add(Map{Map::Formula::Quantize}, {clipped}, signal.shape, steps);
}

} // namespace

void Builder::tap(Tap tap) {
    if (m_onSideSignal)
        return warn("a tap on a noise or a repeated part is not written");
    const auto same = std::ranges::find(m_taps, tap.name, &Tap::name);
    if (same == m_taps.end())
        return m_taps.push_back(std::move(tap));
    warn(fmt::format("this replaces the earlier tap named \"{}\"", tap.name));
    *same = std::move(tap);
}

Signal Builder::retime(const Signal& input, const std::function<Signal(const Signal&)>& change) {
    const Signal output = change(input);
    for (Tap& tap : m_taps)
        tap.signal = tap.signal.node == input.node ? output : change(tap.signal);
    return output;
}

Signal Builder::repitch(const Signal& input, const std::function<Signal(const Signal&)>& change) {
    const Signal output = change(input);
    for (Tap& tap : m_taps)
        if (tap.isCleanSignal())
            tap.signal = tap.signal.node == input.node ? output : change(tap.signal);
    return output;
}

void Builder::followRoom(const Alignment& alignment, const std::function<Signal(const Signal&, double)>& hearEarly) {
    const Frames delay = alignment.arrival - alignment.advance;
    for (Tap& tap : m_taps)
        tap.signal = tap.earlyMs > 0 ? hearEarly(tap.signal, tap.earlyMs)
                                     : window(tap.signal, {-delay, alignment.frames - delay});
}

void Builder::addRests(const Signal& audio, SampleStorage storage) {
    for (std::size_t index = 0, count = m_taps.size(); index < count; ++index) {
        const std::string name = std::exchange(m_taps[index].rest, {});
        if (name.empty())
            continue;
        if (std::ranges::count(m_taps, name, &Tap::name) > 0) {
            warn(fmt::format(R"(the rest of the tap "{}" is not written, since another output is named "{}")",
                             m_taps[index].name, name));
            continue;
        }
        const Signal whole = asStored(*this, audio, storage);
        const Signal rest = mix(whole, asStored(*this, m_taps[index].signal, storage), -1);
        if (storage == SampleStorage::Lossy)
            warn(fmt::format(R"(the format is lossy, so the rest "{}" and its tap do not add up to the output)", name));
        if (isInteger(storage))
            warnIfZero(ifPositive(1, peak(rest) * -1 + 1),
                       fmt::format(R"(the rest "{}" reaches full scale, and where it is clipped the files do not add )"
                                   "up; lower the level, or write floats",
                                   name));
        m_taps.push_back({name, rest});
    }
}

std::vector<Signal> Builder::withTaps(const Signal& signal) const {
    std::vector<Signal> all{signal};
    std::ranges::transform(m_taps, std::back_inserter(all), &Tap::signal);
    return all;
}

Signal Builder::replaceTaps(std::span<const Signal> signalAndTaps) {
    for (std::size_t index = 0; index < m_taps.size(); ++index)
        m_taps[index].signal = signalAndTaps[index + 1];
    return signalAndTaps.front();
}

Signal Builder::applyGain(const Signal& input, const Scalar& gain) {
    for (Tap& tap : m_taps)
        if (tap.followsLevel)
            tap.signal = scale(tap.signal, gain);
    return scale(input, gain);
}

Program Builder::finish(const Signal& output) {
    m_program.lastAudio = m_lastAudio.value_or(output.node);
    m_program.outputs.push_back({"", output.node});
    for (const Tap& tap : m_taps)
        m_program.outputs.push_back({tap.name, tap.signal.node});
    m_program.prune();
    return std::move(m_program);
}

} // namespace sonoloom
