#include "ui/model/audio_output.h"

#include "core/base/error.h"

#include <QObject>

#include <portaudio.h>

#include <array>
#include <string_view>

#ifdef __linux__
#include <dlfcn.h>
#endif

namespace sonoloom::ui {
namespace {

constexpr double latencySeconds = 0.06;

QString serverAdvice() {
    return QObject::tr(" If other programs play through PipeWire, install pipewire-alsa; through PulseAudio, "
                       "ALSA's plug-ins (libasound2-plugins).");
}

void require(PaError result) {
    if (result >= 0)
        return;
    // For this one code, the useful message comes from the host API, such as ALSA.
    const QString host = result == paUnanticipatedHostError ? Pa_GetLastHostErrorInfo()->errorText : "";
    const QString message =
        QObject::tr("The sound device failed: %1.").arg(host.isEmpty() ? Pa_GetErrorText(result) : host);
    // A card is unavailable while a sound server holds it.
    throw Error((result == paDeviceUnavailable ? message + serverAdvice() : message).toStdString());
}

void ignoreMessage(const char* /*file*/, int /*line*/, const char* /*function*/, int /*error*/, const char* /*format*/,
                   ...) {}

// ALSA and JACK print many lines about devices and servers that they merely know of.
void silenceProbing() {
#ifdef __linux__
    using Handler = decltype(&ignoreMessage);
    if (void* setHandler = dlsym(RTLD_DEFAULT, "snd_lib_error_set_handler"))
        reinterpret_cast<int (*)(Handler)>(setHandler)(ignoreMessage);
    if (void* setHandler = dlsym(RTLD_DEFAULT, "jack_set_error_function"))
        reinterpret_cast<void (*)(void (*)(const char*))>(setHandler)([](const char*) {});
#endif
}

// Whether ALSA's default is as it comes, the first card: neither the user nor a sound server's package has set it.
bool alsaDefaultIsUnset() {
#ifdef __linux__
    const auto* config = static_cast<void**>(dlsym(RTLD_DEFAULT, "snd_config"));
    const auto search = reinterpret_cast<int (*)(void*, const char*, void**)>(dlsym(RTLD_DEFAULT, "snd_config_search"));
    const auto textOf = reinterpret_cast<int (*)(void*, const char**)>(dlsym(RTLD_DEFAULT, "snd_config_get_string"));
    void* entry = nullptr;
    const char* alias = nullptr;
    return config != nullptr && *config != nullptr && search != nullptr && textOf != nullptr &&
           search(*config, "pcm.default", &entry) == 0 && textOf(entry, &alias) == 0 &&
           std::string_view(alias) == "cards.pcm.default";
#else
    return false;
#endif
}

bool plays(PaDeviceIndex device) {
    return Pa_GetDeviceInfo(device)->maxOutputChannels > 0;
}

PaDeviceIndex deviceNamed(std::string_view name) {
    for (PaDeviceIndex device = Pa_GetDeviceCount() - 1; device >= 0; --device) {
        if (plays(device) && name == Pa_GetDeviceInfo(device)->name)
            return device;
    }
    return paNoDevice;
}

PaStreamParameters parametersFor(const std::string& name) {
    PaDeviceIndex chosen = deviceNamed(name);
    // PipeWire without pipewire-alsa: the cards are the server's, and "pulse" reaches it. It is listed only if it does.
    if (chosen == paNoDevice && alsaDefaultIsUnset())
        chosen = deviceNamed("pulse");
    if (chosen == paNoDevice)
        chosen = Pa_GetDefaultOutputDevice();
    for (PaDeviceIndex device = 0; chosen == paNoDevice && device < Pa_GetDeviceCount(); ++device) {
        if (plays(device))
            chosen = device;
    }
    if (chosen == paNoDevice)
        throw Error((QObject::tr("No sound device was found.") + serverAdvice()).toStdString());
    const PaDeviceInfo& info = *Pa_GetDeviceInfo(chosen);
    return {chosen, std::min(info.maxOutputChannels, 2), paFloat32,
            std::max(latencySeconds, info.defaultLowOutputLatency), nullptr};
}

// Monitor::fill(), with the mean of its two channels.
bool fillMono(Monitor& monitor, float* output, Frames frames) {
    constexpr Frames blockFrames = 512;
    std::array<float, 2 * blockFrames> stereo;
    bool goesOn = true;
    for (Frames done = 0; done < frames; done += blockFrames) {
        const Frames count = std::min(blockFrames, frames - done);
        goesOn = monitor.fill(stereo.data(), count);
        for (Frames frame = 0; frame < count; ++frame)
            output[done + frame] = (stereo[2 * frame] + stereo[2 * frame + 1]) / 2;
    }
    return goesOn;
}

} // namespace

void AudioOutput::initialise() {
    if (m_initialised)
        return;
    silenceProbing();
    require(Pa_Initialize());
    m_initialised = true;
}

std::vector<std::string> AudioOutput::deviceNames() {
    if (m_stream == nullptr)
        shutDown();
    initialise();
    std::vector<std::string> names;
    for (PaDeviceIndex device = 0; device < Pa_GetDeviceCount(); ++device) {
        if (plays(device))
            names.emplace_back(Pa_GetDeviceInfo(device)->name);
    }
    return names;
}

int AudioOutput::rateFor(const std::string& device, int wanted) {
    close();
    initialise();
    const PaStreamParameters parameters = parametersFor(device);
    if (Pa_IsFormatSupported(nullptr, &parameters, wanted) != paInvalidSampleRate)
        return wanted;
    return int(Pa_GetDeviceInfo(parameters.device)->defaultSampleRate);
}

void AudioOutput::start(const std::string& device, int rate, std::shared_ptr<Monitor> monitor) {
    close();
    initialise();
    m_monitor = std::move(monitor);
    const PaStreamParameters parameters = parametersFor(device);
    const auto fill = [](const void* /*input*/, void* output, unsigned long frames,
                         const PaStreamCallbackTimeInfo* /*time*/, PaStreamCallbackFlags flags, void* context) -> int {
        auto& self = *static_cast<AudioOutput*>(context);
        if ((flags & paOutputUnderflow) != 0)
            ++self.m_dropouts;
        auto* samples = static_cast<float*>(output);
        const bool goesOn = self.m_mono ? fillMono(*self.m_monitor, samples, Frames(frames))
                                        : self.m_monitor->fill(samples, Frames(frames));
        return goesOn ? paContinue : paComplete;
    };
    m_mono = parameters.channelCount == 1;
    PaStream* stream = nullptr;
    require(Pa_OpenStream(&stream, nullptr, &parameters, rate, paFramesPerBufferUnspecified, paDitherOff, fill, this));
    m_stream = stream;
    require(Pa_StartStream(m_stream));
}

void AudioOutput::close() {
    if (m_stream != nullptr)
        Pa_CloseStream(std::exchange(m_stream, nullptr));
    m_monitor.reset();
}

void AudioOutput::shutDown() {
    close();
    if (std::exchange(m_initialised, false))
        Pa_Terminate();
}

} // namespace sonoloom::ui
