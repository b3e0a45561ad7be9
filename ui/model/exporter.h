// Writes the whole of the open clip, with the draw on show, to an audio file. It is `apply`, in the background.
#pragma once

#include "ui/model/clip_labels.h"

namespace sonoloom::ui {

class Exporter : public QObject {
    Q_OBJECT

public:
    Exporter(ChainDocument& document, OpenClip& clip, EngineHost& engines, Preview& preview, ClipLabels& labels,
             QObject* parent);

    // The extension gives the format. Taps and labels go beside it, and features are left out.
    void start(const Path& file);
    void cancel() { m_worker.requestStop(); }
    bool running() const { return m_running; }

signals:
    void progressed(double share); // 1 when it has ended, well or not.
    void finished(const QString& message, const QStringList& warnings);
    void failed(const sonoloom::Diagnostic& diagnostic);

private:
    void setProgress(double share);

    ChainDocument& m_document;
    OpenClip& m_clip;
    EngineHost& m_engines;
    Preview& m_preview;
    ClipLabels& m_labels;
    bool m_running = false;
    Worker m_worker{this, Worker::Priority::Low};
};

} // namespace sonoloom::ui
