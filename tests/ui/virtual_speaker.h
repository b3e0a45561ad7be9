// An ALSA default device that writes to a pipe, which is read at the speed of sound. It needs no card and no server.
#pragma once

#include "core/ops/samples.h"

#include <QTemporaryDir>

#include <atomic>
#include <mutex>
#include <thread>

namespace sonoloom::test {

// Create it before the window that plays into it.
class VirtualSpeaker {
public:
    static constexpr int rate = 48000;

    enum class Kind {
        Stereo,
        Mono,
        Server, // It is ALSA's "pulse", and the default is left at a card, as under PipeWire without pipewire-alsa.
    };

    explicit VirtualSpeaker(Kind kind = Kind::Stereo);
    ~VirtualSpeaker();

    // An unplugged speaker takes no more sound, and is not found.
    void setPlugged(bool plugged);

    // Since the last clear(), without the silence that a stream starts with.
    Audio heard() const;
    Frames heardFrames() const;
    void clear();

private:
    void listen(const std::stop_token& stop);

    const Kind m_kind;
    const int m_channels = m_kind == Kind::Mono ? 1 : 2;
    const std::size_t m_frameBytes = std::size_t(m_channels) * sizeof(float);
    QTemporaryDir m_folder;
    mutable std::mutex m_mutex;
    int m_pipe = -1;
    std::vector<char> m_bytes;
    std::jthread m_listener;
};

} // namespace sonoloom::test
