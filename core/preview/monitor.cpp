#include "core/preview/monitor.h"

#include "core/cpu/host_resampler.h"

#include <cmath>

namespace sonoloom {
namespace {

constexpr int fadesPerSecond = 100;
constexpr double limiterReleaseSeconds = 0.15;

// A stream that ends with its last sample loses what the device has buffered.
constexpr double drainSeconds = 0.4;

Frames pack(Side side, Frames frame) {
    return 2 * std::max<Frames>(frame, 0) + Frames(side);
}

} // namespace

SharedAudio forPlayback(const SharedAudio& audio, int rate) {
    SharedAudio track = audio;
    if (const Shape& shape = audio->shape(); shape.rows > 2) {
        auto folded = std::make_shared<Audio>(Shape{2, shape.frames, shape.rate});
        for (int row = 0; row < shape.rows; ++row) {
            const int rowsOnThisSide = (shape.rows + 1 - row % 2) / 2;
            for (Frames frame = 0; frame < shape.frames; ++frame)
                folded->row(row % 2)[frame] += audio->row(row)[frame] / float(rowsOnThisSide);
        }
        track = folded;
    }
    if (track->shape().rate == rate)
        return track;
    const auto source = atRate(std::make_shared<MemorySource>(track), rate);
    return readFrames(*source, source->shape().range());
}

double monitorGainDb(const Levels& original, const Levels& augmented, bool matchLoudness) {
    if (matchLoudness && original.loudnessLufs > silenceDb)
        return std::min(original.loudnessLufs - augmented.loudnessLufs, 40.0);
    const double loudestLufs = std::max(original.loudnessLufs + 6, -14.0);
    return std::min(loudestLufs - augmented.loudnessLufs, 0.0);
}

Monitor::Monitor(PlaybackTracks tracks, Place start)
    : m_rate(tracks.audio[Side::Upper]->shape().rate), m_side(start.side) {
    setTracks(std::move(tracks));
    seek(start);
}

void Monitor::setTracks(PlaybackTracks tracks) {
    Snapshot snapshot{.serial = m_snapshots.empty() ? 0 : m_snapshots.back().serial + 1};
    for (const Side side : bothSides) {
        snapshot.ranges[side] = tracks.audio[side]->shape().range();
        if (!tracks.parts)
            continue;
        const Interval part = (*tracks.parts)[side];
        snapshot.ranges[side] =
            FrameRange{std::llround(part.low * m_rate), std::llround(part.high * m_rate)}.within(snapshot.ranges[side]);
    }
    snapshot.tracks = std::move(tracks);
    m_snapshots.push_back(std::move(snapshot));
    m_latest = &m_snapshots.back();
    while (m_snapshots.front().serial < m_oldestInUse)
        m_snapshots.pop_front();
}

void Monitor::seek(Place place) {
    m_side = place.side;
    m_seekRequest = m_position = pack(place.side, std::llround(place.seconds * m_rate));
}

void Monitor::pause() {
    State expected = State::Playing;
    m_state.compare_exchange_strong(expected, State::Draining);
}

bool Monitor::resume() {
    State expected = State::Draining;
    return m_state.compare_exchange_strong(expected, State::Playing) || expected == State::Playing;
}

Monitor::Place Monitor::place() const {
    const Frames packed = m_position;
    const Frames frame = packed / 2;
    return {Side(packed % 2), double(frame) / m_rate};
}

std::array<float, 2> Monitor::Voice::next() {
    if (snapshot == nullptr)
        return {};
    const Audio& track = *snapshot->tracks.audio[side];
    const Frames at = frame++;
    if (!track.shape().range().holds(at))
        return {};
    const float gain = snapshot->tracks.gains[side];
    return {gain * track.row(0)[at], gain * track.row(track.shape().rows - 1)[at]};
}

void Monitor::fadeTo(const Voice& voice) {
    const bool fromStart = m_voice.snapshot == nullptr && voice.frame == 0;
    m_fading = m_voice;
    m_fadeLeft = fromStart ? 0 : m_rate / fadesPerSecond;
    m_voice = voice;
}

void Monitor::followRequests() {
    if (m_fadeLeft > 0)
        return;
    m_fading = {};
    if (m_state != State::Playing) {
        if (m_voice.snapshot != nullptr)
            fadeTo({});
        return;
    }
    Voice wanted{m_latest, m_side};
    const Frames request = m_seekRequest.exchange(-1);
    if (request < 0 && wanted.snapshot == m_voice.snapshot && wanted.side == m_voice.side)
        return;

    const bool jumps = request >= 0 || m_voice.snapshot == nullptr;
    const Frames packed = request >= 0 ? request : jumps ? m_position.load() : pack(m_voice.side, m_voice.frame);
    const Side from = Side(packed % 2);
    const Frames frame = packed / 2;
    double seconds = double(frame) / m_rate;
    const TimeMap& map = wanted.snapshot->tracks.timeMap;
    if (jumps || wanted.snapshot == m_voice.snapshot) {
        seconds = sameMoment(map, seconds, from, wanted.side);
    } else {
        seconds = sameMoment(m_voice.snapshot->tracks.timeMap, seconds, from, Side::Upper);
        seconds = sameMoment(map, seconds, Side::Upper, wanted.side);
    }
    wanted.frame = std::max<Frames>(std::llround(seconds * m_rate), wanted.snapshot->ranges[wanted.side].begin);
    fadeTo(wanted);
}

bool Monitor::fill(float* output, Frames frames) {
    followRequests();
    const auto release = float(1 / (limiterReleaseSeconds * m_rate));
    for (Frames index = 0; index < frames; ++index) {
        if (m_voice.snapshot != nullptr && m_voice.frame >= m_voice.snapshot->ranges[m_voice.side].end) {
            const FrameRange range = m_voice.snapshot->ranges[m_voice.side];
            if (m_looping && !range.empty()) {
                fadeTo({m_voice.snapshot, m_voice.side, range.begin});
            } else {
                fadeTo({});
                pause();
            }
        }
        std::array<float, 2> pair = m_voice.next();
        if (m_fadeLeft > 0) {
            const float share = float(m_fadeLeft--) * fadesPerSecond / float(m_rate);
            const std::array<float, 2> old = m_fading.next();
            pair = {std::lerp(pair[0], old[0], share), std::lerp(pair[1], old[1], share)};
        }
        const float peak = std::max(std::abs(pair[0]), std::abs(pair[1]));
        m_limiterGain = std::min({m_limiterGain + release, 1.0F, peak > 1 ? 1 / peak : 1.0F});
        output[2 * index] = pair[0] * m_limiterGain;
        output[2 * index + 1] = pair[1] * m_limiterGain;
    }
    m_filledFrames += frames;

    if (m_voice.snapshot == nullptr) {
        m_silentFrames += frames;
        State expected = State::Draining;
        return double(m_silentFrames) < drainSeconds * m_rate ||
               !(m_state.compare_exchange_strong(expected, State::Ended) || expected == State::Ended);
    }
    m_silentFrames = 0;
    if (m_seekRequest < 0)
        m_position = pack(m_voice.side, m_voice.frame);
    m_oldestInUse = (m_fading.snapshot != nullptr ? m_fading : m_voice).snapshot->serial;
    return true;
}

} // namespace sonoloom
