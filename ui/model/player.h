// Plays the signal of either lane of the preview, and goes on playing while the preview is rendered again.
#pragma once

#include "ui/model/audio_output.h"
#include "ui/model/preview.h"

#include <QElapsedTimer>
#include <QString>
#include <QStringList>
#include <QTimer>

namespace sonoloom::ui {

// Times are seconds on the view's axis: those of the file, with any other signal starting where the previewed part
// does.
class Player : public QObject {
    Q_OBJECT
public:
    Player(OpenClip& clip, Preview& preview, QObject* parent = nullptr);

    void play();
    void pause();
    void stop(); // Also goes back to the start.

    // Plays the lower lane from its start, as soon as the preview is up to date.
    void audition();

    // Plays some other sound once, such as one of a step's noises. It pauses the clip, and play() or pause() ends it.
    void playSound(const SharedAudio& sound);
    void stopSound();
    bool playingSound() const { return m_soundSerial != 0; }

    // Selects a label's span and plays it. A long file's preview moves there if it must.
    void playLabel(Side side, Interval seconds);

    // Where the clip itself is heard in all of those seconds, the selection keeps to that audio in later draws.
    void select(Side side, Interval seconds);

    void seek(Side side, double seconds);
    void setSide(Side side);
    void setLooping(bool looping);
    void setMatchingLoudness(bool matching);
    void setDevice(const QString& name);
    void findDevices();

    bool ready() const { return m_result.input.audio != nullptr; }
    bool playing() const { return m_playing; }
    Side side() const { return m_side; }
    const QString& device() const { return m_device; }
    double position(Side side) const;

    // Empty for none. The selection in a long file is the part that is previewed.
    Interval selectionOn(Side side) const;
    bool selectsLabel() const { return m_selection && m_selection->isLabel; }

    // The gain that playback applies.
    double gainDb(Side side) const;
    std::int64_t dropouts() const { return m_output.dropouts(); }

signals:
    void changed();
    void moved();
    void selectionChanged();
    void loaded(); // The preview's latest result is ready to play.
    void devicesFound(const QStringList& names);
    void failed(const sonoloom::Diagnostic& diagnostic);

private:
    // One that OpenClip cannot hold, since it is not in the clip's time, or must not move a long file's preview.
    struct Selection {
        int source = 0; // As LaneSignal has it.
        Interval seconds;
        bool isLabel = false;
    };

    void applySelection();
    void seekToSelection();
    void load();
    void finishLoading(const PreviewResult& result, const BothSides<SharedAudio>& audio, bool current);
    PlaybackTracks tracks() const;
    Side soundingSide() const;
    void startStream();
    void pollStream();
    void pollSound(const std::shared_ptr<Monitor>& monitor, int serial);
    void stopOnFailure(const Diagnostic& diagnostic);

    OpenClip& m_clip;
    Preview& m_preview;
    PreviewResult m_result;
    BothSides<SharedAudio> m_audio;
    std::shared_ptr<Monitor> m_monitor;
    std::optional<Monitor::Place> m_playhead; // Within the excerpt; nothing for the start.
    std::optional<Selection> m_selection;
    std::optional<BothSides<Interval>> m_parts; // Of either selection, within the excerpt.
    Side m_side = Side::Lower;
    bool m_playing = false;
    bool m_waitingForRender = false; // Playback starts only when the next result has arrived.
    bool m_looping = false;
    bool m_matching = false;
    int m_soundSerial = 0; // Of the call of playSound() that is heard, or 0.
    int m_lastSoundSerial = 0;
    QString m_device;
    int m_rate = 48000;
    std::int64_t m_filledFrames = 0;
    QElapsedTimer m_sinceFilled;
    QTimer m_pollTimer;
    AudioOutput m_output;
    Worker m_resampleWorker{this};
    Worker m_deviceWorker{this};
};

} // namespace sonoloom::ui
