#include "ui/model/exporter.h"

#include "core/base/error.h"
#include "core/batch/apply.h"
#include "core/batch/label_finder.h"
#include "ui/model/estimate_text.h"

#include <utility>

namespace sonoloom::ui {
namespace {

bool mayHaveLabels(const BatchJob& job, const ListedClip& entry) {
    return !job.labelPath.empty() || !entry.labelFiles.empty() || takesPartners(job.chain) ||
           labelsAddedSounds(job.chain) || !LabelFinder({}, true, 1).sourcesOf(itemOfEntry(entry)).empty();
}

auto timeAndSizeOf(const Path& file) {
    std::error_code unknown;
    return std::pair(std::filesystem::last_write_time(file, unknown), std::filesystem::file_size(file, unknown));
}

} // namespace

Exporter::Exporter(ChainDocument& document, OpenClip& clip, EngineHost& engines, Preview& preview, ClipLabels& labels,
                   QObject* parent)
    : QObject(parent), m_document(document), m_clip(clip), m_engines(engines), m_preview(preview), m_labels(labels) {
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
                 .copy = m_preview.copy()};
    job.mayReplace = [this](const Path& other) {
        const auto found = m_written.find(other);
        return found != m_written.end() && found->second == timeAndSizeOf(other);
    };
    // The job's guard spares that file, and the list is as much an input as a chain would be.
    job.settings.chainFile = m_clip.ref().root;
    QStringList warnings;
    const bool readsLabels = m_labels.problem().isEmpty();
    if (!readsLabels)
        warnings << tr("No labels were written. %1").arg(m_labels.problem());
    if (m_preview.everyStep() || m_preview.focus().kind != Focus::Kind::Whole)
        warnings << tr("The file holds the chain as it is written, which is not what you are listening to.");
    if (m_clip.isLong())
        warnings << tr("The chain ran over the whole file, so the result can differ from the part that is previewed.");
    m_worker.append([this, job, warnings, readsLabels, companions = m_clip.companions(), clip = m_clip.ref(),
                     engine = m_engines.engine()](const Worker::Context& context) mutable {
        const auto progress = [&, percent = 0](double share) mutable {
            if (const int now = int(share * 99); std::exchange(percent, now) != now)
                context.post([this, share] { setProgress(0.99 * share); });
        };
        QString message = tr("Exported %1.").arg(shortPathText(job.output));
        try {
            const SharedEntry listed = listEntriesOf({&clip, 1}, context.stop).front();
            ListedClip& entry = job.entry.emplace(listedAs(clip, listed));
            entry.pairFile = pairOf(clip, listed, companions, context.stop);
            // The guard spares these labels even if they cannot be read.
            const LabelPlace labels = labelPlaceOf(clip, companions, context.stop);
            job.settings.labelPath = labels.path;
            job.singleInput = labels.singleInput;
            job.settings.labels = readsLabels && mayHaveLabels(job.settings, entry);
            if (readsLabels && !labelsInEntry(entry).labels.empty())
                warnings << tr("The labels that the list holds were not written; a batch puts them in its new list.");
            job.settings.chain = withInputOf(clip, job.settings.chain, *engine);
            const BatchRow row =
                applyChain(*engine, job, {.stop = context.stop, .progress = progress, .audioOnly = true});
            if (row.status != BatchRow::Status::Ok)
                throw Error(row.diagnostic);
            warnings << textList(row.record.warnings);
            QStringList beside;
            const auto noteWritten = [&](const Path& written) {
                m_written[written] = timeAndSizeOf(written);
                beside << pathText(written.filename());
            };
            for (const auto& [tap, name] : row.tapFiles)
                noteWritten(name);
            for (const std::string& name : row.labelFiles)
                noteWritten(name);
            if (!beside.empty())
                message += ' ' + tr("Beside it: %1.").arg(beside.join(", "));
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
