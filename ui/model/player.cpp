#include "ui/model/player.h"

#include <algorithm>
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
        m_selection.reset();
    });
    connect(&clip, &OpenClip::opened, this, [this] {
        if (!m_clip.ready())
            stop();
    });
    connect(&clip, &OpenClip::selectionChanged, this, [this] {
        m_selection.reset();
        applySelection();
        if (!m_clip.isLong())
            seekToSelection();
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
        applySelection();
        if (m_monitor)
            m_monitor->pause();
        m_waitingForRender = true;
        emit changed();
        return;
    }
    m_resampleWorker.replacePending([this, result, before = m_result.lanes.shown, known = m_audio, rate = m_rate,
                                     current = m_preview.upToDate()](const Worker::Context& context) {
        BothSides<SharedAudio> audio;
        for (const Side side : bothSides) {
            const SharedAudio& signal = result.lanes.shown[side].audio;
            if (signal && signal == before[side].audio && known[side]->shape().rate == rate)
                audio[side] = known[side];
            else
                audio[side] = forPlayback(signal ? signal : result.input.audio, rate);
        }
        context.post([=, this] { finishLoading(result, audio, current); });
    });
}

void Player::finishLoading(const PreviewResult& result, const BothSides<SharedAudio>& audio, bool current) {
    if (audio[Side::Upper]->shape().rate != m_rate)
        return;
    const bool elsewhere = result.input.audio != m_result.input.audio;
    if (elsewhere)
        m_playhead.reset();
    m_result = result;
    m_audio = audio;
    applySelection();
    if (m_monitor)
        m_monitor->setSide(soundingSide());
    const bool due =
        m_waitingForRender && current && result.output.audio == m_preview.result().output.audio && m_preview.upToDate();
    m_waitingForRender = m_waitingForRender && !due;
    if (m_playing && !m_waitingForRender && (due || elsewhere))
        startStream();
    emit loaded();
    emit changed();
    emit moved();
}

double Player::gainDb(Side side) const {
    const LaneSignal& lane = m_result.lanes.shown[side];
    return lane.audio ? monitorGainDb(m_result.input.levels, lane.levels, m_matching) : 0;
}

// While the chain fails, only the original is left to hear.
Side Player::soundingSide() const {
    const Side other = m_side == Side::Upper ? Side::Lower : Side::Upper;
    return m_result.lanes.shown[m_side].audio || !m_result.lanes.shown[other].audio ? m_side : other;
}

PlaybackTracks Player::tracks() const {
    const auto gainOf = [this](Side side) { return float(std::pow(10, gainDb(side) / 20)); };
    return {m_audio, {{gainOf(Side::Upper), gainOf(Side::Lower)}}, m_result.lanes.upperToLower, m_parts};
}

double Player::position(Side side) const {
    return m_result.input.offsetSeconds +
           (m_playhead ? sameMoment(m_result.lanes.upperToLower, m_playhead->seconds, m_playhead->side, side) : 0);
}

Interval Player::selectionOn(Side side) const {
    const Interval part = m_parts ? (*m_parts)[side] : Interval();
    const double offset = m_result.input.offsetSeconds;
    return part.high > part.low ? Interval{offset + part.low, offset + part.high} : Interval();
}

void Player::applySelection() {
    const Selection selection = m_selection.value_or(Selection{0, m_clip.isLong() ? Interval() : m_clip.selection()});
    m_parts.reset();
    if (selection.seconds.high > selection.seconds.low && m_result.input.audio) {
        const double offset = m_result.input.offsetSeconds;
        const Interval own{selection.seconds.low - offset, selection.seconds.high - offset};
        Interval inOutput = selection.source < 0    ? own
                            : selection.source == 0 ? sameSpan(m_result.output.timeMap, own)
                                                    : Interval();
        for (const LaneSignal& lane : m_result.lanes.shown.values)
            if (lane.source > 0 && lane.source == selection.source)
                inOutput = sameSpan(lane.toOutput, own);
        BothSides<Interval>& parts = m_parts.emplace();
        for (const Side side : bothSides) {
            const LaneSignal& lane = m_result.lanes.shown[side];
            parts[side] = lane.source == selection.source || !lane.audio ? own
                          : lane.source < 0                              ? inOutput
                                                                         : sameSpan(inverseOf(lane.toOutput), inOutput);
        }
        // Another draw or another signal may have none of it.
        const auto isHeard = [&](Side side) {
            const SharedAudio& audio = m_result.lanes.shown[side].audio;
            return audio && parts[side].high > std::max(parts[side].low, 0.0) &&
                   parts[side].low < audio->shape().seconds();
        };
        if (std::ranges::none_of(bothSides, isHeard))
            m_parts.reset();
    }
    if (m_monitor && m_result.input.audio)
        m_monitor->setTracks(tracks());
    emit selectionChanged();
}

void Player::seekToSelection() {
    if (const Interval part = selectionOn(m_side); part.high > part.low)
        seek(m_side, std::max(part.low, m_result.input.offsetSeconds));
}

void Player::select(Side side, Interval seconds) {
    const int source = m_result.lanes.shown[side].source;
    if (source == 0 || m_clip.isLong() || !m_result.output.audio)
        return m_clip.setSelection(seconds);
    const TimeMap& map = m_result.output.timeMap;
    seconds.high = std::min(seconds.high, m_result.lanes.shown[side].audio->shape().seconds());
    const Interval inClip = sameSpan(inverseOf(map), seconds);
    const Interval back = sameSpan(map, inClip);
    constexpr double allowedSeconds = 0.005;
    if (source < 0 && std::abs(back.low - seconds.low) < allowedSeconds &&
        std::abs(back.high - seconds.high) < allowedSeconds)
        return m_clip.setSelection(inClip);
    m_clip.setSelection({});
    m_selection = Selection{source, seconds};
    applySelection();
    seekToSelection();
}

void Player::playLabel(Side side, Interval seconds) {
    if (!m_result.input.audio)
        return;
    // A label that marks a moment has no audio of its own.
    constexpr double secondsOfPoint = 0.5;
    if (seconds.high <= seconds.low)
        seconds.high = seconds.low + secondsOfPoint;
    const int source = m_result.lanes.shown[side].source;
    const Interval previewed = m_result.input.span();
    const bool liesElsewhere =
        m_clip.isLong() && source == 0 && (seconds.high <= previewed.low || seconds.low >= previewed.high);
    stop();
    setSide(side);
    if (liesElsewhere || !m_clip.isLong())
        m_clip.setSelection({});
    m_selection = Selection{source, seconds, true};
    applySelection();
    if (liesElsewhere) {
        m_waitingForRender = true;
        m_clip.previewFrom(seconds.low);
    } else {
        seekToSelection();
    }
    play();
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
    if (selectsLabel())
        m_selection.reset();
    m_side = Side::Lower;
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
                m_clip.isLong() && !m_parts && m_clip.selection().high == 0 && end < m_clip.shape().seconds() - 1;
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
    const SharedAudio& signal = m_result.lanes.shown[side].audio;
    const SharedAudio& audio = signal ? signal : m_result.input.audio;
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
            alone.audio[Side::Upper] = alone.audio[Side::Lower] = forPlayback(sound, rate);
            const auto monitor = std::make_shared<Monitor>(alone, Monitor::Place{Side::Upper, 0});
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
