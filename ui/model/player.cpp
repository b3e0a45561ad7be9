#include "ui/model/player.h"

#include <cmath>

namespace sonoloom::ui {
namespace {

constexpr int pollMs = 25;
constexpr int lostAfterMs = 2000;
constexpr int neverStartedAfterMs = 8000; // A wireless device takes seconds to wake.

} // namespace

Player::Player(OpenClip& clip, Preview& preview, QObject* parent) : QObject(parent), m_clip(clip), m_preview(preview) {
    connect(&preview, &Preview::rendered, this, &Player::load);
    connect(&clip, &OpenClip::opening, this, [this] {
        m_waitingForRender = true;
        m_playhead.reset();
    });
    connect(&clip, &OpenClip::opened, this, [this] {
        if (!m_clip.ready())
            stop();
    });
    connect(&clip, &OpenClip::selectionChanged, this, [this] {
        const Interval selection = m_clip.selection();
        if (m_monitor && m_result.input.audio)
            m_monitor->setTracks(tracks());
        if (selection.high > selection.low && !m_clip.isLong())
            seek(m_side, sameMoment(m_result.output.timeMap, selection.low, Side::Original, m_side));
    });
    connect(&m_deviceWorker, &Worker::failed, this, &Player::stopOnFailure);
    connect(&m_resampleWorker, &Worker::failed, this, &Player::stopOnFailure);
    connect(&m_pollTimer, &QTimer::timeout, this, &Player::pollStream);
}

void Player::load() {
    const PreviewResult& result = m_preview.result();
    if (!result.input.audio) {
        m_resampleWorker.cancel();
        m_result = {};
        m_audio = {};
        if (m_monitor)
            m_monitor->pause();
        m_waitingForRender = true;
        emit changed();
        return;
    }
    const SharedAudio known = m_audio[Side::Original];
    const bool reuse = result.input.audio == m_result.input.audio && known->shape().rate == m_rate;
    m_resampleWorker.replacePending([this, result, original = reuse ? known : nullptr, rate = m_rate,
                                     current = m_preview.upToDate()](const Worker::Context& context) {
        BothSides<SharedAudio> audio;
        audio[Side::Original] = original ? original : forPlayback(result.input.audio, rate);
        audio[Side::Augmented] = result.output.audio ? forPlayback(result.output.audio, rate) : audio[Side::Original];
        context.post([=, this] { finishLoading(result, audio, current); });
    });
}

void Player::finishLoading(const PreviewResult& result, const BothSides<SharedAudio>& audio, bool current) {
    if (audio[Side::Original]->shape().rate != m_rate)
        return;
    const bool elsewhere = result.input.audio != m_result.input.audio;
    if (elsewhere)
        m_playhead.reset();
    m_result = result;
    m_audio = audio;
    if (m_monitor) {
        m_monitor->setTracks(tracks());
        m_monitor->setSide(soundingSide());
    }
    const bool due =
        m_waitingForRender && current && result.output.audio == m_preview.result().output.audio && m_preview.upToDate();
    m_waitingForRender = m_waitingForRender && !due;
    if (m_playing && !m_waitingForRender && (due || elsewhere))
        startStream();
    emit loaded();
    emit changed();
    emit moved();
}

double Player::gainDb() const {
    if (!m_result.output.audio)
        return 0;
    return monitorGainDb(m_result.input.levels, m_result.levels, m_matching);
}

PlaybackTracks Player::tracks() const {
    return {m_audio, float(std::pow(10, gainDb() / 20)), m_result.output.timeMap,
            m_clip.isLong() ? Interval() : m_clip.selection()};
}

double Player::position(Side side) const {
    return m_result.input.offsetSeconds +
           (m_playhead ? sameMoment(m_result.output.timeMap, m_playhead->seconds, m_playhead->side, side) : 0);
}

void Player::play() {
    if (m_playing || m_clip.ref().file.empty() || !m_clip.problem().isEmpty())
        return;
    stopSound();
    m_playing = true;
    m_waitingForRender = m_waitingForRender || !m_result.input.audio;
    if (!m_waitingForRender)
        startStream();
    emit changed();
}

void Player::audition() {
    stop();
    m_side = Side::Augmented;
    m_waitingForRender = true;
    if (m_preview.upToDate())
        load();
    play();
}

void Player::pause() {
    stopSound();
    m_playing = false;
    if (m_monitor)
        m_monitor->pause();
    emit changed();
}

void Player::stop() {
    pause();
    m_playhead.reset();
    emit moved();
}

void Player::startStream() {
    const Monitor::Place start{soundingSide(),
                               m_playhead ? position(soundingSide()) - m_result.input.offsetSeconds : 0};
    if (m_monitor) {
        m_monitor->seek(start);
        if (m_monitor->resume())
            return;
    }
    m_monitor = std::make_shared<Monitor>(tracks(), start);
    m_monitor->setLooping(m_looping);
    m_filledFrames = 0;
    m_sinceFilled.start();
    m_pollTimer.start(pollMs);
    m_deviceWorker.append(
        [this, monitor = m_monitor, device = m_device.toStdString(), rate = m_rate](const Worker::Context& context) {
            const int possible = m_output.rateFor(device, rate);
            if (possible == rate) {
                m_output.start(device, rate, monitor);
                return;
            }
            context.post([this, possible] {
                m_rate = possible;
                m_monitor.reset();
                m_waitingForRender = true;
                load();
            });
        });
}

void Player::pollStream() {
    if (!m_monitor) {
        m_pollTimer.stop();
        return;
    }
    if (m_playing && !m_waitingForRender) {
        m_playhead = m_monitor->place();
        if (!m_monitor->playing()) {
            const double end = m_result.input.span().high;
            m_playhead.reset();
            m_waitingForRender = m_playing =
                m_clip.isLong() && m_clip.selection().high == 0 && end < m_clip.shape().seconds() - 1;
            if (m_playing)
                m_clip.previewFrom(end);
            emit changed();
        }
        emit moved();
    }
    if (m_monitor->ended()) {
        m_monitor.reset();
        m_deviceWorker.append([this](const Worker::Context&) { m_output.close(); });
    } else if (const std::int64_t filled = m_monitor->filledFrames(); std::exchange(m_filledFrames, filled) != filled) {
        m_sinceFilled.start();
    } else if (m_sinceFilled.elapsed() > (filled > 0 ? lostAfterMs : neverStartedAfterMs)) {
        stopOnFailure({.message = tr("The sound device stopped responding.").toStdString()});
    }
}

void Player::stopOnFailure(const Diagnostic& diagnostic) {
    pause();
    m_monitor.reset();
    m_deviceWorker.append([this](const Worker::Context&) { m_output.shutDown(); });
    emit failed(diagnostic);
}

void Player::seek(Side side, double seconds) {
    if (!m_result.input.audio)
        return;
    const SharedAudio& audio =
        side == Side::Augmented && m_result.output.audio ? m_result.output.audio : m_result.input.audio;
    const double within = seconds - m_result.input.offsetSeconds;
    if (m_clip.isLong() && (within < 0 || within >= audio->shape().seconds())) {
        m_clip.previewFrom(seconds);
        return;
    }
    m_playhead = Monitor::Place{side, std::clamp(within, 0.0, audio->shape().seconds())};
    if (m_playing && !m_waitingForRender)
        startStream();
    emit moved();
}

void Player::setSide(Side side) {
    m_side = side;
    if (m_monitor)
        m_monitor->setSide(soundingSide());
    emit changed();
}

void Player::setLooping(bool looping) {
    m_looping = looping;
    if (m_monitor)
        m_monitor->setLooping(looping);
    emit changed();
}

void Player::setMatchingLoudness(bool matching) {
    m_matching = matching;
    if (m_monitor && m_result.input.audio)
        m_monitor->setTracks(tracks());
    emit changed();
}

void Player::setDevice(const QString& name) {
    if (std::exchange(m_device, name) == name || !m_monitor)
        return;
    m_monitor.reset();
    m_deviceWorker.append([this](const Worker::Context&) { m_output.close(); });
    if (m_playing && !m_waitingForRender)
        startStream();
}

void Player::playSound(const SharedAudio& sound) {
    pause();
    m_monitor.reset();
    m_soundSerial = ++m_lastSoundSerial;
    m_deviceWorker.append(
        [this, sound, device = m_device.toStdString(), wanted = m_rate, serial = m_soundSerial](const auto& context) {
            m_output.close();
            const int rate = m_output.rateFor(device, wanted);
            PlaybackTracks alone;
            alone.audio[Side::Original] = alone.audio[Side::Augmented] = forPlayback(sound, rate);
            const auto monitor = std::make_shared<Monitor>(alone, Monitor::Place{Side::Original, 0});
            m_output.start(device, rate, monitor);
            context.post([=, this] { pollSound(monitor, serial); });
        });
    emit changed();
}

void Player::pollSound(const std::shared_ptr<Monitor>& monitor, int serial) {
    constexpr int drainMs = 300; // Closing the stream drops what the device still holds.
    const bool isOver = !monitor->playing();
    QTimer::singleShot(isOver ? drainMs : pollMs, this, [=, this] {
        if (serial == m_soundSerial)
            isOver ? stopSound() : pollSound(monitor, serial);
    });
}

void Player::stopSound() {
    if (std::exchange(m_soundSerial, 0) == 0)
        return;
    m_deviceWorker.append([this](const Worker::Context&) { m_output.close(); });
    emit changed();
}

void Player::findDevices() {
    m_deviceWorker.append([this](const Worker::Context& context) {
        context.post([this, names = textList(m_output.deviceNames())] { emit devicesFound(names); });
    });
}

} // namespace sonoloom::ui
