// A PortAudio stream that plays a monitor. Every call may block, so all are for one background thread.
#pragma once

#include "core/preview/monitor.h"

#include <string>

namespace sonoloom::ui {

class AudioOutput {
public:
    AudioOutput() = default;
    AudioOutput(const AudioOutput&) = delete;
    AudioOutput& operator=(const AudioOutput&) = delete;
    ~AudioOutput() { shutDown(); }

    // Looks for devices anew unless a stream is open. Throws Error.
    std::vector<std::string> deviceNames();

    // `wanted` if the device takes it, else the device's own. An empty or unknown name is the default device.
    // Throws Error if there is no device.
    int rateFor(const std::string& device, int wanted);

    // A device with one channel plays the mean of the two. Throws Error.
    void start(const std::string& device, int rate, std::shared_ptr<Monitor> monitor);
    void close();

    // Also forgets the devices, so that one that comes back is found.
    void shutDown();

    // Any thread may ask.
    std::int64_t dropouts() const { return m_dropouts; }

private:
    void initialise();

    bool m_initialised = false;
    bool m_mono = false;
    void* m_stream = nullptr;
    std::shared_ptr<Monitor> m_monitor;
    std::atomic<std::int64_t> m_dropouts = 0;
};

} // namespace sonoloom::ui
