#include "ui/model/exporter.h"

#include "core/batch/apply.h"

#include <utility>

namespace sonoloom::ui {

Exporter::Exporter(ChainDocument& document, OpenClip& clip, EngineHost& engines, Preview& preview, QObject* parent)
    : QObject(parent), m_document(document), m_clip(clip), m_engines(engines), m_preview(preview) {
    connect(&m_worker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
        setProgress(1);
        emit failed(diagnostic);
    });
}

void Exporter::start(const Path& file) {
    if (m_running || !m_clip.ready() || !m_engines.engine())
        return;
    setProgress(0);
    ApplyJob job{.settings = {.chain = m_document.chain(), .input = m_clip.ref().file, .seed = m_document.seed()},
                 .output = file,
                 .key = m_clip.ref().key,
                 .copy = m_preview.copy(),
                 .excerpt = m_clip.ref().part,
                 .speaker = m_clip.ref().speaker,
                 .writeTaps = false};
    QStringList warnings;
    if (m_preview.everyStep() || m_preview.focus().kind != Focus::Kind::Whole)
        warnings << tr("The file holds the chain as it is written, which is not what you are listening to.");
    m_worker.append([this, job, warnings, clip = m_clip.ref(),
                     engine = m_engines.engine()](const Worker::Context& context) mutable {
        const auto progress = [&, percent = 0](double share) mutable {
            if (std::exchange(percent, int(share * 99)) != percent)
                context.post([this, share] { setProgress(0.99 * share); });
        };
        QString message = tr("Exported %1.").arg(shortPathText(job.output));
        try {
            job.settings.chain = withInputOf(clip, job.settings.chain, *engine);
            const BatchRow row =
                applyChain(*engine, job, {.stop = context.stop, .progress = progress, .audioOnly = true});
            if (row.status != BatchRow::Status::Ok)
                throw Error(row.diagnostic);
            warnings << textList(row.record.warnings);
        } catch (const Cancelled&) {
            message = tr("The export was cancelled.");
            warnings.clear();
        }
        context.post([this, message, warnings] {
            setProgress(1);
            emit finished(message, warnings);
        });
    });
}

void Exporter::setProgress(double share) {
    m_running = share < 1;
    emit progressed(share);
}

} // namespace sonoloom::ui
