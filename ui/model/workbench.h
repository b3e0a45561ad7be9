// Owns the models and connects them. It knows no widget. Only the main window and the commands see it: a panel is given
// the models that it uses.
#pragma once

#include "ui/model/batch_controller.h"
#include "ui/model/chain_draft.h"
#include "ui/model/chain_files.h"
#include "ui/model/evaluation_controller.h"
#include "ui/model/exporter.h"
#include "ui/model/lane_measures.h"
#include "ui/model/player.h"
#include "ui/model/survey_controller.h"

namespace sonoloom::ui {

class Workbench : public QObject {
    Q_OBJECT

public:
    explicit Workbench(const Path& sessionFile);
    ~Workbench() override { m_disk.finish(); }

    // Brings back the last state, or the demo at the first start, and then opens `paths` over it.
    void start(const std::vector<Path>& paths);

    // Hands each path to the model that reads it. Audio, folders, a chain and a trace may come in any mix.
    void open(const std::vector<Path>& paths);

    void writeFile(const Path& file, const QByteArray& bytes);

    // Shows and plays one output of a batch or a survey.
    void showDraw(const ClipRef& ref, const Chain& chain, const ClipIdentity& identity);

    // The same for a chain that is only heard, and leaves the user's alone. `title` completes "Listening to".
    void showVersion(const ClipRef& ref, const Chain& chain, const ClipIdentity& identity, const QString& title);

    // Whether any background work is under way or due.
    bool busy() const;

    Session session;
    ChainDocument document{this};
    ChainFiles chainFiles{document, session, this};
    ChainDraft draft{document, this};
    ClipList clips{this};
    EngineHost engines{this};
    OpenClip clip{this};
    Preview preview{document, clip, engines, this};
    Player player{clip, preview, this};
    ClipLabels labels{clip, engines, preview, this};
    LaneMeasures measures{clip, preview, player, this};
    Exporter exporter{document, clip, engines, preview, labels, this};
    CeilingAlert ceiling{document, engines, preview, this};
    Profiler profiler{document, clip, engines, preview, ceiling, this};
    BatchSettings batchSettings{document, session, this};
    BatchController batch{engines, profiler, ceiling, this};
    SurveyController survey{document, clips, engines, session, this};
    EvaluationController evaluation{document, clips, engines, session, this};

signals:
    void failed(const QString& message);
    void informed(const QString& message); // For a notice that stays until it is dismissed.
    void done(const QString& message);     // For a moment in the status bar.
    void clipsRefused();                   // After failed(), for files that are not audio.

private:
    void openWithLabels(const std::vector<Path>& paths);
    void openWithoutLabels(const std::vector<Path>& paths);
    void audition(const ClipRef& ref, const ClipIdentity& identity, const Focus& focus);
    void openDocument(const Path& file);
    void reportFailure(const Diagnostic& diagnostic) { emit failed(diagnosticText(diagnostic)); }
    void reportSuccess(const QString& message, const QStringList& notes);

    Path m_labelsToAttach; // To the clip that is being opened.
    Worker m_disk{this};
    Worker m_opening{this};
};

} // namespace sonoloom::ui
