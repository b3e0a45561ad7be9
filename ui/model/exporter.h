// Writes the whole of the open clip, with the draw on show, to an audio file. It is `apply`, in the background.
#pragma once

#include "ui/model/clip_labels.h"

#include <cstdint>
#include <filesystem>
#include <map>
#include <utility>

namespace sonoloom::ui {

class Exporter : public QObject {
    Q_OBJECT

public:
    Exporter(ChainDocument& document, OpenClip& clip, EngineHost& engines, Preview& preview, ClipLabels& labels,
             QObject* parent);

    // The extension gives the format. Taps and labels go beside it, and features are left out. They replace
    // only files that an earlier export wrote and nobody has changed; any other fails the export.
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
    // The time and size of each tap and file of labels that was written. Used only on the worker's thread.
    std::map<Path, std::pair<std::filesystem::file_time_type, std::uintmax_t>> m_written;
    Worker m_worker{this, Worker::Priority::Low};
};

} // namespace sonoloom::ui
