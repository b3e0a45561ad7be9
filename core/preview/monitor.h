// Mixes the samples for playback: one lane's signal or the other's, with a crossfade at every jump, and a limiter.
#pragma once

#include "core/measure/levels.h"
#include "core/measure/rendered_clip.h"
#include "core/preview/moments.h"

#include <atomic>
#include <deque>
#include <optional>

namespace sonoloom {

// What there is to play.
struct PlaybackTracks {
    BothSides<SharedAudio> audio; // From forPlayback().
    BothSides<float> gains{{1, 1}};
    TimeMap timeMap;                          // From the upper side to the lower.
    std::optional<BothSides<Interval>> parts; // In each side's seconds; nothing for all of it.
};

// Converts audio to the sound device's rate, and to at most two channels.
SharedAudio forPlayback(const SharedAudio& audio, int rate);

// The gain for a signal: one that matches the original's loudness, or else one that only holds back a
// result which is both loud and much louder than the original.
double monitorGainDb(const Levels& original, const Levels& augmented, bool matchLoudness);

// Feeds one audio stream from its start to its end. The audio callback calls fill(), and one other thread all the rest.
class Monitor {
public:
    struct Place {
        Side side = Side::Lower;
        double seconds = 0;
    };

    Monitor(PlaybackTracks tracks, Place start);

    // Playback goes on at the same moment of the upper side.
    void setTracks(PlaybackTracks tracks);
    void setSide(Side side) { m_side = side; }
    void setLooping(bool looping) { m_looping = looping; }
    void seek(Place place);
    void pause();

    // False if the stream has already been told to end.
    bool resume();

    bool playing() const { return m_state == State::Playing; }
    bool ended() const { return m_state == State::Ended; }
    Place place() const;
    std::int64_t filledFrames() const { return m_filledFrames; }

    // Writes interleaved stereo, and never allocates, locks or frees. False once the stream may end.
    bool fill(float* output, Frames frames);

private:
    enum class State { Playing, Draining, Ended };
    // One call of setTracks(). The callback may still be playing an older one, so it is freed only later.
    struct Snapshot {
        PlaybackTracks tracks;
        BothSides<FrameRange> ranges;
        std::int64_t serial = 0;
    };
    // A playing position. During a crossfade there are two.
    struct Voice {
        const Snapshot* snapshot = nullptr; // Null for silence.
        Side side = Side::Upper;
        Frames frame = 0;

        std::array<float, 2> next();
    };

    void followRequests();
    void fadeTo(const Voice& voice);

    std::deque<Snapshot> m_snapshots;
    int m_rate = 0;

    std::atomic<const Snapshot*> m_latest = nullptr;
    std::atomic<std::int64_t> m_oldestInUse = 0; // Snapshots with a lower serial may be freed.
    std::atomic<State> m_state = State::Playing;
    std::atomic<Side> m_side;
    std::atomic<bool> m_looping = false;
    // Places are packed as twice the frame plus the side, so that both change at once.
    std::atomic<Frames> m_seekRequest = -1;
    std::atomic<Frames> m_position = 0;
    std::atomic<std::int64_t> m_filledFrames = 0;

    // Only fill() touches these.
    Voice m_voice;
    Voice m_fading;
    Frames m_fadeLeft = 0;
    Frames m_silentFrames = 0;
    float m_limiterGain = 1;
};

} // namespace sonoloom
