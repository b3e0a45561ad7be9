// The builder's taps, which follow the signal to the program's outputs.
#include "core/engine/lower/builder.h"

#include <fmt/core.h>

namespace sonoloom {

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

Signal Builder::reverberate(const Signal& input, const Signal& response, const Alignment& alignment) {
    const Signal output = convolve(input, response, alignment);
    const Frames delay = alignment.arrival - alignment.advance;
    for (Tap& tap : m_taps)
        tap.signal = window(tap.signal, {-delay, alignment.frames - delay});
    return output;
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
