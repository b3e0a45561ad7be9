#include "ui/model/open_clip.h"

#include "core/base/file_error.h"
#include "core/batch/label_finder.h"

#include <cmath>
#include <utility>

namespace sonoloom::ui {
namespace {

// The same part of it as of the clip, whose whole file has the shape `own`.
std::shared_ptr<SampleSource> openPair(const Path& file, Excerpt part, const Shape& own, const std::stop_token& stop) {
    const Shape other = openConverted(file, part.conversion, stop)->shape();
    if (other.frames != own.frames || other.rate != own.rate)
        throw badFile(file, OpenClip::tr("a pair needs the clip's %1 frames at %2 Hz, and it has %3 at %4 Hz")
                                .arg(own.frames)
                                .arg(own.rate)
                                .arg(other.frames)
                                .arg(other.rate)
                                .toStdString());
    // As in a batch, one clean channel may go with any of the clip's.
    part.expectedChannels = 0;
    if (other.rows != own.rows)
        part.channels.clear();
    return openClip({.file = file, .part = part}, stop).source;
}

} // namespace

OpenClip::OpenClip(QObject* parent) : QObject(parent) {
    connect(&m_readWorker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
        m_scanWorker.cancel();
        m_entryWorker.cancel();
        m_attachWorker.cancel();
        m_pairWorker.cancel();
        m_problem = diagnosticText(diagnostic);
        m_shape = {};
        m_peaks.reset();
        m_excerpt = {};
        emit opened();
        emit excerptChanged();
    });
    for (Worker* worker : {&m_scanWorker, &m_entryWorker})
        connect(worker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
            m_warnings << diagnosticText(diagnostic);
            emit scanned();
        });
    connect(&m_attachWorker, &Worker::failed, this, &OpenClip::failed);
    connect(&m_pairWorker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
        setPair(nullptr, {tr("The clip's pair cannot be used. %1").arg(diagnosticText(diagnostic))});
    });
}

void OpenClip::open(const ClipRef& clip) {
    m_readWorker.cancel();
    m_scanWorker.cancel();
    m_entryWorker.cancel();
    m_attachWorker.cancel();
    m_pairWorker.cancel();
    if (clip != m_ref)
        m_companions = {.batch = m_companions.batch};
    m_ref = clip;
    m_entry.reset();
    m_pairSource.reset();
    m_shape = {};
    m_source.reset();
    m_peaks.reset();
    m_excerpt = {};
    m_selection = {};
    m_problem.clear();
    m_warnings.clear();
    m_pairWarnings.clear();
    emit opening();
    emit excerptChanged();
    if (clip.file.empty()) {
        emit opened();
        return;
    }
    m_readWorker.append([this, clip](const Worker::Context& context) {
        const OpenedClip both = openClip(clip, context.stop);
        context.post([this, source = both.source, shape = both.source->shape(), fileShape = both.file->shape(),
                      warnings = both.file->warnings()] {
            m_source = source;
            m_shape = shape;
            m_fileShape = fileShape;
            m_warnings << textList(warnings);
            if (shape.frames > mostPreviewFrames(shape, m_ceilingBytes))
                scan(std::make_shared<Peaks>(shape));
            emit opened();
            readPart({0, isLong() ? excerptSeconds : shape.seconds()});
            readEntry();
            findPair();
        });
    });
}

void OpenClip::readEntry() {
    m_entryWorker.replace([this, clip = m_ref](const Worker::Context& context) {
        if (const SharedEntry entry = listEntriesOf({&clip, 1}, context.stop).front())
            context.post([this, entry] {
                m_entry = entry;
                emit labelsChanged();
                if (m_companions.attachedPair.empty() && !entry->pairFile.empty())
                    findPair();
            });
    });
}

void OpenClip::attachLabels(const Path& file) {
    if (m_ref.file.empty()) {
        emit failed({.file = file, .message = tr("open the clip first, and then attach its labels").toStdString()});
        return;
    }
    m_attachWorker.append([this, file, clip = m_ref](const Worker::Context& context) {
        WorkItem item{{.id = clip.key, .file = clip.file}};
        if (const SharedEntry entry = listEntriesOf({&clip, 1}, context.stop).front())
            item.recording = entry->recording;
        if (!LabelFinder(file, true, 1).sharesLabelsWith(item))
            throw badFile(file, tr("it labels several recordings, and none is the open clip").toStdString());
        context.post([this, file] {
            m_companions.attachedLabels = file;
            emit labelsChanged();
        });
    });
}

void OpenClip::attachPair(const Path& file) {
    if (!ready())
        return;
    m_attachWorker.append([this, file, part = m_ref.part, own = m_fileShape](const Worker::Context& context) {
        context.post([this, file, source = openPair(file, part, own, context.stop)] {
            m_pairWorker.cancel();
            m_companions.attachedPair = file;
            setPair(source);
        });
    });
}

void OpenClip::setBatch(const ClipCompanions::Batch& batch) {
    const ClipCompanions::Batch old = std::exchange(m_companions.batch, batch);
    if (old == batch)
        return;
    if (!old.pair.empty() || !batch.pair.empty())
        findPair();
    if (!old.labelPath.empty() || !batch.labelPath.empty())
        emit labelsChanged();
}

void OpenClip::findPair() {
    if (!ready())
        return;
    m_pairWorker.replace([this, clip = m_ref, entry = m_entry, companions = m_companions,
                          own = m_fileShape](const Worker::Context& context) {
        const Path file = pairOf(clip, entry, companions, context.stop);
        context.post([this, source = file.empty() ? nullptr : openPair(file, clip.part, own, context.stop)] {
            setPair(source);
        });
    });
}

void OpenClip::setPair(std::shared_ptr<SampleSource> source, const QStringList& warnings) {
    if (std::exchange(m_pairWarnings, warnings) != warnings)
        emit scanned();
    if (source == m_pairSource)
        return;
    m_pairSource = std::move(source);
    readPart(m_wantedPart);
}

void OpenClip::setCeiling(std::size_t memoryBytes) {
    const std::size_t oldBytes = std::exchange(m_ceilingBytes, memoryBytes);
    if (isLong() && mostPreviewFrames(m_shape, memoryBytes) > mostPreviewFrames(m_shape, oldBytes))
        open(ClipRef(m_ref));
}

void OpenClip::scan(const std::shared_ptr<Peaks>& peaks) {
    m_peaks = peaks;
    m_scannedShare = 0;
    m_scanWorker.replace([this, peaks, clip = m_ref](const Worker::Context& context) {
        peaks->scan(*openClip(clip, context.stop).source, context.stop, [&](double share) {
            context.post([this, share] {
                m_scannedShare = share;
                emit scanned();
            });
        });
    });
}

void OpenClip::readPart(Interval seconds) {
    m_wantedPart = seconds;
    const Frames begin = std::llround(seconds.low * m_shape.rate);
    const Frames end =
        std::min<Frames>(std::llround(seconds.high * m_shape.rate), begin + mostPreviewFrames(m_shape, m_ceilingBytes));
    m_readWorker.replace([this, source = m_source, pair = m_pairSource, begin, end](const Worker::Context& context) {
        const SharedAudio audio = readFrames(*source, {begin, end}, context.stop);
        context.post([this, excerpt = PreviewInput{audio, double(begin) / audio->shape().rate, measureLevels(*audio),
                                                   pair ? readFrames(*pair, {begin, end}, context.stop) : nullptr}] {
            m_excerpt = excerpt;
            emit excerptChanged();
        });
    });
}

void OpenClip::setSelection(Interval selection) {
    m_selection = {std::max(selection.low, 0.0), std::min(selection.high, m_shape.seconds())};
    if (m_selection.high <= m_selection.low)
        m_selection = {};
    if (m_selection.high > 0 && isLong())
        readPart(m_selection);
    emit selectionChanged();
}

void OpenClip::previewFrom(double seconds) {
    if (!isLong())
        return;
    seconds = std::clamp(seconds, 0.0, std::max(0.0, m_shape.seconds() - 1));
    readPart({seconds, seconds + excerptSeconds});
}

} // namespace sonoloom::ui
