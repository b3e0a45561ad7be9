#include "ui/model/open_clip.h"

#include <cmath>
#include <utility>

namespace sonoloom::ui {
namespace {

Frames mostFrames(const Shape& shape, std::size_t ceilingBytes) {
    return std::min(affordableFrames(shape, ceilingBytes), Frames(longestWholeSeconds * shape.rate));
}

} // namespace

OpenClip::OpenClip(QObject* parent) : QObject(parent) {
    connect(&m_readWorker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
        m_scanWorker.cancel();
        m_problem = diagnosticText(diagnostic);
        m_shape = {};
        m_peaks.reset();
        m_excerpt = {};
        emit opened();
        emit excerptChanged();
    });
    connect(&m_scanWorker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
        m_warnings << diagnosticText(diagnostic);
        emit scanned();
    });
}

void OpenClip::open(const ClipRef& clip) {
    m_readWorker.cancel();
    m_scanWorker.cancel();
    m_ref = clip;
    m_shape = {};
    m_source.reset();
    m_peaks.reset();
    m_excerpt = {};
    m_selection = {};
    m_problem.clear();
    m_warnings.clear();
    emit opening();
    emit excerptChanged();
    if (clip.file.empty()) {
        emit opened();
        return;
    }
    m_readWorker.append([this, clip](const Worker::Context& context) {
        const OpenedClip both = openClip(clip, context.stop);
        context.post([this, source = both.source, shape = both.source->shape(), warnings = both.file->warnings()] {
            m_source = source;
            m_shape = shape;
            m_warnings << textList(warnings);
            if (shape.frames > mostFrames(shape, m_ceilingBytes))
                scan(std::make_shared<Peaks>(shape));
            emit opened();
            readPart({0, isLong() ? excerptSeconds : shape.seconds()});
        });
    });
}

void OpenClip::setCeiling(std::size_t memoryBytes) {
    const std::size_t oldBytes = std::exchange(m_ceilingBytes, memoryBytes);
    if (isLong() && mostFrames(m_shape, memoryBytes) > mostFrames(m_shape, oldBytes))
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
    const Frames begin = std::llround(seconds.low * m_shape.rate);
    const Frames end =
        std::min<Frames>(std::llround(seconds.high * m_shape.rate), begin + mostFrames(m_shape, m_ceilingBytes));
    m_readWorker.replace([this, source = m_source, begin, end](const Worker::Context& context) {
        const SharedAudio audio = readFrames(*source, {begin, end}, context.stop);
        context.post([this, excerpt = PreviewInput{audio, double(begin) / audio->shape().rate, measureLevels(*audio)}] {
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
