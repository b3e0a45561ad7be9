// All that the window shows, and the operations that span several models. It knows no widget.
#pragma once

#include "core/chain/import.h"
#include "ui/model/batch_run.h"
#include "ui/model/player.h"
#include "ui/model/session.h"
#include "ui/model/survey_run.h"

#include <QObject>
#include <QString>
#include <QStringList>

class QByteArray;

namespace sonoloom::ui {

struct Preset {
    QString name;
    QString description;
    Chain chain;
};

class Workbench : public QObject {
    Q_OBJECT
public:
    explicit Workbench(const Path& sessionFile);
    ~Workbench() override;

    // Brings back the last state, or the demo at the first start, and then opens `paths` over it.
    void start(const std::vector<Path>& paths);

    // Audio, folders, a chain and a trace, in any mix.
    void open(const std::vector<Path>& paths);
    void openDemoClips();
    void usePreset(const Preset& preset);
    void saveChain(const Path& file);

    // The whole file through the whole chain, with the draws on show. The extension gives the format.
    void exportAudio(const Path& file);
    void cancelExport() { m_exporter.requestStop(); }
    bool exporting() const { return m_exporting; }

    void writeFile(const Path& file, const QByteArray& bytes);

    // Shows and plays one output of a batch or a survey.
    void showDraw(const ClipRef& ref, const Chain& chain, const ClipIdentity& identity);

    // Gives up the unsaved edits, so that they do not return at the next start.
    void discardEdits();

    const std::vector<Preset>& presets() const { return m_presets; }
    QStringList recentPaths() const;

    // Whether any background work is under way or due.
    bool busy() const;

    Session session;
    ChainDocument document{this};
    ClipList clips{this};
    EngineHost engines{this};
    OpenClip clip{this};
    Preview preview{document, clip, engines, this};
    Player player{clip, preview, this};
    CeilingAlert ceiling{document, engines, preview, this};
    Profile profile{document, clip, engines, preview, ceiling, this};
    BatchRun batch{engines, profile, ceiling, this};
    SurveyRun survey{document, clips, engines, this};

signals:
    void failed(const QString& message);
    void informed(const QString& message); // Worth a notice that stays.
    void done(const QString& message);     // Worth a moment in the status bar.
    void presetsChanged();
    void exportProgressed(double share); // 1 when it has ended, well or not.

private:
    void openDocument(const Path& file);
    void adoptImport(const Path& file, const Imported& imported);
    void findPresets(bool startWithDemo);
    bool restoreChain();
    void rememberChain();
    void addRecent(const Path& path);

    std::vector<Preset> m_presets;
    bool m_exporting = false;
    Worker m_disk{this};
    Worker m_exporter{this, Worker::Priority::Low};
};

} // namespace sonoloom::ui
