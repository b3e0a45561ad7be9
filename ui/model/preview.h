// Renders the chain on the open clip in the background after every edit, then its costs and its variations.
#pragma once

#include "core/preview/lane_signals.h"
#include "core/preview/preview_cache.h"
#include "ui/model/chain_document.h"
#include "ui/model/engine_host.h"
#include "ui/model/open_clip.h"
#include "ui/model/profile.h"

#include <QElapsedTimer>
#include <QString>
#include <QTimer>

#include <map>

namespace sonoloom::ui {

inline constexpr int variationCount = 8;

// What the augmented signal is made of instead of the whole chain.
struct Focus {
    enum class Kind { Whole, UpToStep, Added, HeldValue, OtherChain };
    Kind kind = Kind::Whole;
    std::string stepId; // For Added, empty means the whole chain.
    std::string parameter;
    Literal value; // For HeldValue: what `parameter` is fixed at.
    Chain chain;   // These two are for OtherChain.
    QString title;
};

struct PreviewResult {
    PreviewInput input;
    RenderedClip output; // Its audio is null if there is no result.
    Levels levels;
    Diagnostic diagnostic;                    // Why there is no result; else empty.
    std::map<std::string, Diagnostic> faults; // By step id, for every step that keeps the chain from running.
    Chain chain;                              // As it was run.
    Focus focus;
    BothSides<SignalChoice> chosen; // A lane shows its usual signal if the draw lacks this one.
    LaneSignals lanes;
};

// "Original", "Partner 2", or a tap's own name.
QString signalName(const SignalChoice& choice);

struct Variation {
    Picture picture;
    QString caption;
    Record record;
    bool failed = false;
};

class Preview : public QObject {
    Q_OBJECT
public:
    Preview(ChainDocument& document, OpenClip& clip, EngineHost& engines, QObject* parent = nullptr);

    void setCopy(std::int64_t copy);
    void setFocus(const Focus& focus);
    void setEveryStep(bool everyStep);
    void setSignal(Side side, const SignalChoice& choice);

    // Lists the folders of sounds again, to find files that were added or changed.
    void rescan();
    void dropCache() { m_cache.clear(); }

    std::int64_t copy() const { return m_copy; }
    const Focus& focus() const { return m_focus; }
    bool everyStep() const { return m_everyStep; }
    ClipIdentity identity() const { return m_clip.ref().identity(m_document.seed(), m_copy); }

    const PreviewResult& result() const { return m_result; }
    bool upToDate() const { return m_shownRevision == m_revision; }
    bool settled() const { return upToDate() && !m_idleTimer.isActive(); }

    // Null if the result has no record of that step.
    const StepRecord* recordOf(const std::string& id) const;

    // Why there is no result, as a sentence; empty if there is one.
    QString problem() const;

    // What is wrong with that step; else null. A low ceiling does not count; CeilingAlert reports that.
    const Diagnostic* faultOf(const std::string& id) const;

signals:
    void outdated();
    void rendered(); // Also when it failed.
    void optionsChanged();
    void forecastsReady(const sonoloom::ui::Forecasts& forecasts);

    // Gives one whole run of the draw on show. After a moment it is sent again with `isWarm`, for a run whose sounds
    // are already decoded and whose memory is already reserved, as in a job. `revision` counts the edits so far.
    void measured(const sonoloom::RenderedClip& output, const sonoloom::Trace& trace, std::int64_t revision,
                  bool isWarm);
    void variationRendered(int copy, const sonoloom::ui::Variation& variation);

private:
    struct Request;

    Request request() const;
    void renderAgain();
    void runRender(const Request& request, const Worker::Context& context);
    void runForecastsAndVariations(const Request& request, const Worker::Context& context);

    ChainDocument& m_document;
    OpenClip& m_clip;
    EngineHost& m_engines;
    std::int64_t m_copy = 0;
    Focus m_focus;
    bool m_everyStep = false;
    BothSides<SignalChoice> m_signals{{usualSignal(Side::Upper), usualSignal(Side::Lower)}};
    bool m_rescan = false;

    PreviewResult m_result;
    std::int64_t m_revision = 0;
    std::int64_t m_shownRevision = 0;
    bool m_quick = false; // Whether the last render took under quickRenderMs.
    QElapsedTimer m_sinceStart;
    QTimer m_idleTimer;
    PreviewCache m_cache;
    Worker m_renderWorker{this};
    Worker m_forecastWorker{this};
};

} // namespace sonoloom::ui
