#include "ui/model/workbench.h"

#include "core/audio/audio_file.h"
#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/datasets/clip_list.h"
#include "core/preview/preview_labels.h"

#include <algorithm>
#include <array>
#include <utility>

namespace sonoloom::ui {
namespace {

// A file with one of these endings may be a chain, a trace or a list of clips. Only its content tells which.
bool namesDocument(const Path& path) {
    const std::string name = lowerCase(path.filename().string());
    return std::ranges::any_of(std::array{".json", ".yaml", ".yml", ".json.gz", ".trace", ".py"},
                               [&](const char* ending) { return name.ends_with(ending); });
}

// Manifests may end in .json too.
bool listsClips(const Path& file) {
    try {
        return listLayoutOf(ListInput(file)) != nullptr;
    } catch (const Error&) {
        return false;
    }
}

// Throws why the first file cannot be played, unless there is a folder, a list or audio among the paths.
void requireSomeClip(const std::vector<Path>& paths, const std::stop_token& stop) {
    std::optional<Diagnostic> first;
    for (const Path& path : paths) {
        try {
            if (!std::filesystem::is_regular_file(path) || listLayoutOf(ListInput(path)) != nullptr)
                return;
        } catch (const std::exception&) {
            return; // The clip list says what is wrong with a list, and offers the remedy.
        }
        try {
            openAudio(path, stop);
            return;
        } catch (const Error& error) {
            first = first.value_or(error.diagnostic());
        }
    }
    if (first)
        throw FileError(*first);
}

} // namespace

Workbench::Workbench(const Path& sessionFile) : session(sessionFile) {
    connect(&m_disk, &Worker::failed, this, &Workbench::reportFailure);
    connect(&m_opening, &Worker::failed, this, &Workbench::reportFailure);
    connect(&m_opening, &Worker::failed, this, &Workbench::clipsRefused);
    connect(&clips, &ClipList::listing, &m_opening, &Worker::cancel);
    connect(&clips, &ClipList::failed, this, &Workbench::reportFailure);
    connect(&engines, &EngineHost::failed, this, &Workbench::reportFailure);
    connect(&profiler, &Profiler::failed, this, &Workbench::reportFailure);
    connect(&exporter, &Exporter::failed, this, &Workbench::reportFailure);
    connect(&exporter, &Exporter::failed, &ceiling, &CeilingAlert::report);
    connect(&exporter, &Exporter::finished, this, &Workbench::reportSuccess);
    connect(&chainFiles, &ChainFiles::finished, this, &Workbench::reportSuccess);
    connect(&chainFiles, &ChainFiles::failed, this, &Workbench::failed);
    // Queued, so that it comes after the message of whatever replaced the chain.
    connect(
        &document, &ChainDocument::keptUnsaved, this,
        [this] { emit done(tr("The unsaved chain is kept as a snapshot. C switches to it.")); }, Qt::QueuedConnection);
    connect(&survey, &SurveyController::informed, this, &Workbench::informed);
    connect(&evaluation, &EvaluationController::informed, this, &Workbench::informed);
    connect(&evaluation, &EvaluationController::exported, this, &Workbench::done);
    connect(&evaluation, &EvaluationController::exportFailed, this, &Workbench::reportFailure);
    connect(&session, &Session::failed, this,
            [this](const Diagnostic& diagnostic) { emit done(diagnosticText(diagnostic)); });
    connect(&player, &Player::failed, this, [this](const Diagnostic& diagnostic) {
        emit failed(tr("%1 Everything but playback works; press Play to try again.").arg(diagnosticText(diagnostic)));
    });

    connect(&clips, &ClipList::opened, &clip, &OpenClip::open);
    connect(&clips, &ClipList::opened, this, [this] {
        if (!m_labelsToAttach.empty())
            clip.attachLabels(std::exchange(m_labelsToAttach, {}));
    });
    connect(this, &Workbench::failed, this, [this] { m_labelsToAttach.clear(); });
    const auto followBatch = [this] {
        const BatchRequest job = batchSettings.job();
        clip.setBatch(job.replay ? ClipCompanions::Batch()
                                 : ClipCompanions::Batch{job.input, job.outputFolder, job.pair, job.labelPath});
    };
    connect(&batchSettings, &BatchSettings::changed, this, followBatch);
    followBatch();
    connect(&clip, &OpenClip::failed, this, &Workbench::reportFailure);
    connect(&clips, &ClipList::informed, this, &Workbench::informed);
    connect(&clip, &OpenClip::opening, this, [this] {
        session.setClips({clips.roots(), clip.ref().key, clip.ref().list.columns, clip.ref().list.audioRoot});
    });
    connect(&engines, &EngineHost::changed, this, [this] {
        clip.setCeiling(engines.options().memoryBytes);
        session.setEngineOptions(engines.options());
    });
    // A soak or a batch may need the whole ceiling, and the preview's cache lies under it too.
    connect(&profiler, &Profiler::changed, this, [this] {
        if (profiler.live())
            preview.dropCache();
    });
}

void Workbench::reportSuccess(const QString& message, const QStringList& notes) {
    if (notes.empty())
        emit done(message);
    else
        emit informed(message + '\n' + notes.join('\n'));
}

void Workbench::start(const std::vector<Path>& paths) {
    if (!session.problem().isEmpty())
        emit failed(session.problem());
    EngineOptions options;
    try {
        options = session.engineOptions();
    } catch (const Error& error) {
        reportFailure(error.diagnostic());
    }
    clip.setCeiling(options.memoryBytes);
    engines.configure(options);
    if (const QString problem = chainFiles.restore(); !problem.isEmpty())
        emit failed(problem);
    if (std::ranges::all_of(paths, namesDocument)) {
        if (const std::optional<Session::Clips> last = session.clips(); !last)
            clips.openDemo();
        else if (!last->roots.empty())
            clips.open(last->roots, last->shownKey, {.columns = last->columns, .audioRoot = last->audioRoot});
    }
    open(paths);
}

void Workbench::open(const std::vector<Path>& paths) {
    if (std::ranges::any_of(paths, isNamedAsLabels))
        openWithLabels(paths);
    else
        openWithoutLabels(paths);
}

void Workbench::openWithLabels(const std::vector<Path>& paths) {
    m_disk.append([this, paths](const Worker::Context& context) {
        std::vector<Path> files;
        std::vector<Path> others;
        for (const Path& path : paths) {
            if (isMeantAsLabels(path))
                files.push_back(absolutePath(path));
            else
                others.push_back(path);
        }
        context.post([this, others, files] {
            if (files.size() > 1)
                emit informed(
                    tr("Only %1 is attached. Labels that lie beside a clip, with its name, are found by themselves.")
                        .arg(pathText(files.front().filename())));
            if (!files.empty() && std::ranges::all_of(others, namesDocument))
                clip.attachLabels(files.front());
            else if (!files.empty())
                m_labelsToAttach = files.front();
            openWithoutLabels(others);
        });
    });
}

void Workbench::openWithoutLabels(const std::vector<Path>& paths) {
    std::vector<Path> roots;
    for (const Path& path : paths) {
        if (namesDocument(path))
            openDocument(path);
        else
            roots.push_back(path);
    }
    if (roots.empty())
        return;
    m_opening.replace([this, roots](const Worker::Context& context) {
        requireSomeClip(roots, context.stop);
        context.post([this, roots] {
            clips.open(roots);
            if (roots.size() == 1 && !roots.front().empty())
                session.addRecent(roots.front());
        });
    });
}

void Workbench::openDocument(const Path& file) {
    if (lowerCase(file.extension().string()) == ".py")
        return chainFiles.open(absolutePath(file));
    m_disk.append([this, file = absolutePath(file)](const Worker::Context& context) {
        // A list of clips may have fields with the names that a trace or a report has.
        const bool isProfile = isTraceFile(file) || (!listsClips(file) && holdsProfile(file));
        const bool isList = !isProfile && (listsClips(file) || file.extension() == ".gz");
        context.post([=, this] {
            if (isProfile)
                profiler.openFile(file);
            else if (isList)
                clips.open({file});
            else
                return chainFiles.open(file);
            session.addRecent(file);
        });
    });
}

void Workbench::writeFile(const Path& file, const QByteArray& bytes) {
    m_disk.append([this, file, content = bytes.toStdString()](const Worker::Context& context) {
        writeWholeFile(file, content);
        context.post([this, file] { emit done(tr("Saved %1").arg(shortPathText(file))); });
    });
}

void Workbench::showDraw(const ClipRef& ref, const Chain& chain, const ClipIdentity& identity) {
    for (std::size_t index = 0; index < document.snapshotCount() && chain != document.chain(); ++index)
        if (document.snapshot(index).chain == chain)
            document.showSnapshot(index);
    if (chain != document.chain()) {
        ChainDocument::State state = document.state();
        state.chain = chain;
        state.seed = identity.seed;
        state.fileIsNewer = state.fileIsNewer || state.modified();
        document.replace(tr("going back to an earlier chain"), std::move(state));
        emit chainFiles.finished(tr("This draw comes from an earlier chain, which is now on show."),
                                 {tr("Undo brings back yours.")});
    }
    audition(ref, identity, {});
}

void Workbench::showVersion(const ClipRef& ref, const Chain& chain, const ClipIdentity& identity,
                            const QString& title) {
    audition(ref, identity, {.kind = Focus::Kind::OtherChain, .chain = chain, .title = title});
}

void Workbench::audition(const ClipRef& ref, const ClipIdentity& identity, const Focus& focus) {
    document.setSeed(identity.seed);
    if (ref != clip.ref())
        clip.open(ref);
    preview.setEveryStep(false);
    preview.setFocus(focus);
    preview.setCopy(identity.copy);
    player.audition();
}

bool Workbench::busy() const {
    return !preview.settled() || std::ranges::any_of(findChildren<Worker*>(), &Worker::busy);
}

} // namespace sonoloom::ui
