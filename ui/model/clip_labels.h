// The labels and the transcript of the open clip, moved in the background after each render.
#pragma once

#include "core/preview/preview_labels.h"
#include "ui/model/preview.h"

#include <QObject>
#include <QString>

#include <memory>

namespace sonoloom::ui {

class ClipLabels : public QObject {
    Q_OBJECT
public:
    ClipLabels(OpenClip& clip, EngineHost& engines, Preview& preview, QObject* parent = nullptr);

    // Reads the files again after the next render.
    void rescan() { ++m_readings; }

    const std::shared_ptr<const PreviewLabels>& result() const { return m_result; } // Never null.
    const QString& problem() const { return m_problem; }                            // Why the labels cannot be read.

    // False while the result is that of an earlier render than the one on show.
    bool upToDate() const { return m_resultRender == m_renders; }

signals:
    void changed();

private:
    void moveAgain();
    void setResult(std::shared_ptr<const PreviewLabels> result, const QString& problem);

    OpenClip& m_clip;
    EngineHost& m_engines;
    Preview& m_preview;
    std::shared_ptr<const PreviewLabels> m_result = std::make_shared<PreviewLabels>();
    QString m_problem;
    std::int64_t m_renders = 0;
    std::int64_t m_resultRender = 0;
    std::int64_t m_readings = 0;     // How often the files have been asked for anew.
    std::int64_t m_readingsDone = 0; // These two are used only on the worker's thread.
    PreviewLabeller m_labeller;
    Worker m_worker{this};
    Worker m_freeingWorker{this};
};

} // namespace sonoloom::ui
