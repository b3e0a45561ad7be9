#include "ui/model/clip_labels.h"

#include <utility>

namespace sonoloom::ui {

ClipLabels::ClipLabels(OpenClip& clip, EngineHost& engines, Preview& preview, QObject* parent)
    : QObject(parent), m_clip(clip), m_engines(engines), m_preview(preview) {
    connect(&clip, &OpenClip::opening, this, [this] {
        m_worker.cancel();
        rescan();
        setResult(std::make_shared<PreviewLabels>(), {});
    });
    connect(&clip, &OpenClip::labelsChanged, this, [this] {
        rescan();
        moveAgain();
    });
    connect(&engines, &EngineHost::changed, this, &ClipLabels::rescan);
    connect(&preview, &Preview::rendered, this, [this] {
        ++m_renders;
        moveAgain();
    });
    connect(&m_worker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
        setResult(std::make_shared<PreviewLabels>(), diagnosticText(diagnostic));
    });
}

void ClipLabels::moveAgain() {
    const PreviewResult& result = m_preview.result();
    if (!result.input.audio || !m_clip.ready())
        return;
    const LabelledPreview wanted{.clip = m_clip.ref(),
                                 .entry = m_clip.entry(),
                                 .companions = m_clip.companions(),
                                 .chain = result.chain,
                                 .input = result.input.audio,
                                 .offsetSeconds = result.input.offsetSeconds,
                                 .output = result.output};
    m_worker.replacePending([this, wanted, engine = m_engines.engine(), readings = m_readings,
                             render = m_renders](const Worker::Context& context) {
        if (std::exchange(m_readingsDone, readings) != readings)
            m_labeller.clear();
        auto labels = std::make_shared<const PreviewLabels>(m_labeller.labelsOf(engine, wanted, context.stop));
        context.post([this, render, labels = std::move(labels)]() mutable {
            m_resultRender = render;
            setResult(std::move(labels), {});
        });
    });
}

void ClipLabels::setResult(std::shared_ptr<const PreviewLabels> result, const QString& problem) {
    m_result.swap(result);
    m_problem = problem;
    emit changed();
    // The views have let go of the old labels now, and a long file has very many to free.
    m_freeingWorker.append([old = std::move(result)](const Worker::Context&) {});
}

} // namespace sonoloom::ui
