#include "ui/model/exporter.h"

#include "core/audio/audio_folder.h"
#include "core/base/file_error.h"
#include "core/batch/apply.h"
#include "core/batch/label_finder.h"
#include "core/chain/step_walk.h"

#include <utility>

namespace sonoloom::ui {
namespace {

// Whether an output may have labels that are not its clip's.
bool bringsLabels(const Chain& chain) {
    bool brings = takesPartners(chain);
    forEachEnabledStep(chain.root, [&](const Step& step) {
        brings = brings ||
                 (step.schema->find("label_events") != nullptr && step.setting("label_events") == Setting::fixed(true));
    });
    return brings;
}

// Turns labels on if there may be any. Gives notes on those that cannot be written.
QStringList askForLabels(BatchJob& job, const ListedClip& entry) {
    QStringList notes;
    if (!labelsInEntry(entry).labels.empty())
        notes << Exporter::tr("The labels that the list holds were not written; a batch puts them in its new list.");
    for (const std::string& file : entry.labelFiles) {
        if (job.labelPath.empty() && isMeantAsLabels(file))
            job.labelPath = file;
        else
            notes << Exporter::tr("\"%1\", which the list names, was left out.").arg(pathText(Path(file).filename()));
    }
    const bool hasOwn = !job.labelPath.empty() || !LabelFinder({}, true, 1).sourcesOf({{.file = job.input}}).empty();
    // `apply` knows only the file, so it would take times that count from an utterance's start for the file's.
    if (hasOwn && entry.hasOwnId && entry.excerpt.startSeconds > 0)
        notes << Exporter::tr(
            "No labels were written, since the clip is a list's part of a file. A batch writes them.");
    else
        job.labels = hasOwn || bringsLabels(job.chain);
    return notes;
}

// The job's guard knows only this run's inputs. Among the other open clips, the export's taps and labels could get the
// names of another clip's files.
void spareOtherClips(const ClipRef& clip, const Path& output) {
    std::error_code unknown;
    const Path opened = std::filesystem::is_directory(clip.root, unknown) ? clip.root : clip.root.parent_path();
    const bool isAmongClips = liesWithin(output, opened) || liesWithin(output, clip.file.parent_path());
    if (clip.root == clip.file || !isAmongClips || isOutputName(output.filename().native()))
        return;
    for (const auto& other : std::filesystem::directory_iterator(output.parent_path(), unknown))
        if (const Path name = other.path().filename();
            name != output.filename() && name.native().starts_with(output.stem().native() + '.'))
            throw badFile(other.path(), Exporter::tr("it lies among the open clips, and the export's taps and labels "
                                                     "would be named alike; choose another name")
                                            .toStdString());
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
                 .key = m_clip.ref().key,
                 .copy = m_preview.copy(),
                 .excerpt = m_clip.ref().part,
                 .speaker = m_clip.ref().speaker};
    // The job's guard spares that file, and the list is as much an input as a chain would be.
    job.settings.chainFile = m_clip.ref().root;
    job.settings.pair = m_clip.pairFile();
    job.settings.labelPath = m_clip.attachedLabels();
    QStringList warnings;
    const bool readsLabels = m_labels.problem().isEmpty();
    if (!readsLabels)
        warnings << tr("No labels were written. %1").arg(m_labels.problem());
    if (m_preview.everyStep() || m_preview.focus().kind != Focus::Kind::Whole)
        warnings << tr("The file holds the chain as it is written, which is not what you are listening to.");
    m_worker.append([this, job, warnings, readsLabels, makesTaps = !m_preview.result().output.tapNames.empty(),
                     clip = m_clip.ref(), engine = m_engines.engine()](const Worker::Context& context) mutable {
        const auto progress = [&, percent = 0](double share) mutable {
            if (std::exchange(percent, int(share * 99)) != percent)
                context.post([this, share] { setProgress(0.99 * share); });
        };
        QString message = tr("Exported %1.").arg(shortPathText(job.output));
        try {
            const SharedEntry listed = listEntriesOf({&clip, 1}, context.stop).front();
            const ListedClip entry = listed ? *listed : ListedClip();
            if (job.settings.pair.empty())
                job.settings.pair = entry.pairFile;
            if (readsLabels)
                warnings << askForLabels(job.settings, entry);
            if (makesTaps || job.settings.labels || !job.settings.pair.empty())
                spareOtherClips(clip, job.output);
            job.settings.chain = withInputOf(clip, job.settings.chain, *engine);
            const BatchRow row =
                applyChain(*engine, job, {.stop = context.stop, .progress = progress, .audioOnly = true});
            if (row.status != BatchRow::Status::Ok)
                throw Error(row.diagnostic);
            warnings << textList(row.record.warnings);
            QStringList beside;
            for (const auto& [tap, name] : row.tapFiles)
                beside << pathText(Path(name).filename());
            for (const std::string& name : row.labelFiles)
                beside << pathText(Path(name).filename());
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
