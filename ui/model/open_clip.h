// The clip on show. A short one is held whole in memory; of a long one, only the peaks and the part being previewed.
#pragma once

#include "core/measure/levels.h"
#include "core/measure/rendered_clip.h"
#include "core/preview/clip_companions.h"
#include "core/preview/picture.h"
#include "ui/model/clip_list.h"

#include <QObject>
#include <QString>
#include <QStringList>

namespace sonoloom::ui {

// The part of the clip that the preview runs the chain on.
struct PreviewInput {
    SharedAudio audio;
    double offsetSeconds = 0;
    Levels levels;
    SharedAudio pair; // The same part of the clip's pair; or null.

    Interval span() const { return {offsetSeconds, offsetSeconds + audio->shape().seconds()}; }
};

class OpenClip : public QObject {
    Q_OBJECT
public:
    explicit OpenClip(QObject* parent = nullptr);

    // An empty reference closes the clip.
    void open(const ClipRef& clip);

    // A clip that the old memory ceiling cut short is opened again if the new one holds more of it.
    void setCeiling(std::size_t memoryBytes);

    // In seconds of the file; empty for none. A long file's preview moves there.
    void setSelection(Interval selection);

    // Moves a long file's preview to start there.
    void previewFrom(double seconds);

    // Both hold until another clip is opened. They come before what a list or a batch gives the clip.
    void attachLabels(const Path& file);
    void attachPair(const Path& file);

    void setBatch(const ClipCompanions::Batch& batch);

    const SharedEntry& entry() const { return m_entry; } // Null unless a list describes the clip, and until it is read.
    const ClipCompanions& companions() const { return m_companions; }
    const ClipRef& ref() const { return m_ref; }
    bool ready() const { return m_shape.rate > 0; }
    const Shape& shape() const { return m_shape; }
    bool isLong() const { return m_peaks != nullptr; }
    const std::shared_ptr<const Peaks>& peaks() const { return m_peaks; }
    double scannedShare() const { return m_scannedShare; }
    const PreviewInput& excerpt() const { return m_excerpt; } // Its audio is null until it is read.
    Interval selection() const { return m_selection; }
    const QString& problem() const { return m_problem; }
    QStringList warnings() const { return m_warnings + m_pairWarnings; }

signals:
    void opening();
    void opened(); // Also when it failed or was closed.
    void excerptChanged();
    void selectionChanged();
    void scanned();                                      // Also when there is a new warning.
    void labelsChanged();                                // The entry, or the companions.
    void failed(const sonoloom::Diagnostic& diagnostic); // To attach something.

private:
    void readPart(Interval seconds);
    void readEntry();
    void findPair();
    void setPair(std::shared_ptr<SampleSource> source, const QStringList& warnings = {});
    void scan(const std::shared_ptr<Peaks>& peaks);

    ClipRef m_ref;
    Shape m_shape;
    std::shared_ptr<SampleSource> m_source;     // Read only on m_readWorker's thread.
    std::shared_ptr<SampleSource> m_pairSource; // The same.
    Shape m_fileShape;
    Interval m_wantedPart;
    SharedEntry m_entry;
    ClipCompanions m_companions;
    std::shared_ptr<const Peaks> m_peaks;
    double m_scannedShare = 0;
    PreviewInput m_excerpt;
    Interval m_selection;
    QString m_problem;
    QStringList m_warnings;
    QStringList m_pairWarnings;
    std::size_t m_ceilingBytes = gibibyte;
    Worker m_readWorker{this};
    Worker m_attachWorker{this};
    Worker m_pairWorker{this};
    Worker m_entryWorker{this, Worker::Priority::Low};
    Worker m_scanWorker{this, Worker::Priority::Low};
};

} // namespace sonoloom::ui
