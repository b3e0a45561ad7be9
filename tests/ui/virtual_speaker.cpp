#include "tests/ui/virtual_speaker.h"

#include "core/base/atomic_file.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace sonoloom::test {

VirtualSpeaker::VirtualSpeaker(Kind kind) : m_kind(kind) {
    std::signal(SIGPIPE, SIG_IGN);
    qputenv("ALSA_CONFIG_PATH", m_folder.filePath("alsa.conf").toLocal8Bit());
    mkfifo(qPrintable(m_folder.filePath("pipe")), 0600);
    setPlugged(true);
    m_listener = std::jthread([this](const std::stop_token& stop) { listen(stop); });
}

VirtualSpeaker::~VirtualSpeaker() {
    setPlugged(false);
    qputenv("ALSA_CONFIG_PATH", SONOLOOM_SOURCE_DIR "/tests/ui/no_sound.conf");
}

void VirtualSpeaker::setPlugged(bool plugged) {
    const std::scoped_lock lock(m_mutex);
    const std::string pipe = m_folder.filePath("pipe").toStdString();
    const std::string device =
        plugged ? "type file slave.pcm { type null } format raw file \"" + pipe + '"' : "type hw card 99";
    std::string config = "pcm.!default { " + device + " }";
    // With its effects off, this plug-in only insists on one channel of 16 bits. "multi" would deadlock in ALSA 1.2.8.
    if (m_kind == Kind::Mono)
        config = "pcm.!default { type speex denoise off slave.pcm { type lfloat slave { format FLOAT_LE pcm { " +
                 device + " } } } }";
    if (m_kind == Kind::Server)
        config = "cards.pcm.default { type null } pcm.default cards.pcm.default pcm.pulse { " + device + " }";
    writeWholeFile(m_folder.filePath("alsa.conf").toStdString(), config + "\n");
    if (m_pipe >= 0)
        close(m_pipe);
    m_pipe = plugged ? open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
    if (plugged)
        fcntl(m_pipe, F_SETPIPE_SZ, 4096);
}

void VirtualSpeaker::listen(const std::stop_token& stop) {
    std::vector<char> block(rate / 200 * m_frameBytes);
    for (auto due = std::chrono::steady_clock::now(); !stop.stop_requested(); due += std::chrono::milliseconds(5)) {
        std::this_thread::sleep_until(due);
        const std::scoped_lock lock(m_mutex);
        const bool wasEmpty = m_bytes.empty();
        if (const ssize_t count = read(m_pipe, block.data(), block.size()); count > 0) {
            m_bytes.insert(m_bytes.end(), block.begin(), block.begin() + count);
            if (wasEmpty) {
                const auto zeros = std::size_t(std::ranges::find_if(m_bytes, std::identity()) - m_bytes.begin());
                m_bytes.erase(m_bytes.begin(), m_bytes.begin() + std::ptrdiff_t(zeros / m_frameBytes * m_frameBytes));
            }
        }
    }
}

Frames VirtualSpeaker::heardFrames() const {
    const std::scoped_lock lock(m_mutex);
    return Frames(m_bytes.size() / m_frameBytes);
}

Audio VirtualSpeaker::heard() const {
    const std::scoped_lock lock(m_mutex);
    Audio audio({m_channels, Frames(m_bytes.size() / m_frameBytes), rate});
    for (Frames sample = 0; sample < m_channels * audio.shape().frames; ++sample)
        std::memcpy(audio.row(int(sample % m_channels)) + sample / m_channels,
                    &m_bytes[std::size_t(sample) * sizeof(float)], sizeof(float));
    return audio;
}

void VirtualSpeaker::clear() {
    const std::scoped_lock lock(m_mutex);
    m_bytes.clear();
}

} // namespace sonoloom::test
