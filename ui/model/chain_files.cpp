#include "ui/model/chain_files.h"

#include "core/base/error.h"
#include "core/base/places.h"
#include "core/base/text.h"
#include "core/chain/chain_file.h"
#include "core/chain/chain_text.h"
#include "core/transforms/catalogue.h"
#include "ui/model/copied_steps.h"

#include <algorithm>

namespace sonoloom::ui {
namespace {

constexpr std::string_view pastedOrigin = "Pasted text";

} // namespace

ChainFiles::ChainFiles(ChainDocument& document, Session& session, QObject* parent)
    : QObject(parent), m_document(document), m_session(session) {
    connect(&m_worker, &Worker::failed, this,
            [this](const Diagnostic& diagnostic) { emit failed(diagnosticText(diagnostic)); });
    connect(&document, &ChainDocument::fileChanged, this, [this] { m_session.setChain(m_document.state()); });
    connect(&document, &ChainDocument::snapshotsChanged, this, [this] { m_session.setSnapshots(m_document); });
}

QString ChainFiles::restore() {
    QString problem;
    std::size_t shown = 0;
    std::vector<ChainDocument::State> states = m_session.restoreSnapshots(shown);
    try {
        if (std::optional<ChainDocument::State> state = m_session.restoreChain())
            states.insert(states.begin() + std::ptrdiff_t(shown), std::move(*state));
    } catch (const Error& error) {
        problem =
            tr("%1 It is kept in the session file, as \"unreadable_chain\".").arg(diagnosticText(error.diagnostic()));
    }
    if (!states.empty())
        m_document.reset(states, std::min(shown, states.size() - 1));
    for (const ChainDocument::State& state : states)
        if (!state.file.empty())
            checkFileOf(state);
    m_worker.append([this, restored = !states.empty()](const Worker::Context& context) {
        if (!restored)
            context.post([this, demo = loadChain(catalogue(), resourceFolder() / "demo/first_chain.json")] {
                if (m_document.history().count() == 0 && m_document.snapshotCount() == 1)
                    m_document.reset({{.chain = demo, .saved = demo, .selectedId = demo.root.children.at(0).id}});
            });
        readPresets(context);
    });
    return problem;
}

// If the file has gone or changed since the last session, the session has the only copy of the chain.
void ChainFiles::checkFileOf(const ChainDocument::State& state) {
    m_worker.append([this, file = state.file, saved = state.saved](const Worker::Context& context) {
        Chain present;
        try {
            if (std::error_code unknown; std::filesystem::is_regular_file(file, unknown))
                present = loadChain(catalogue(), file);
            if (chainToJson(present, file.parent_path()) == chainToJson(saved, file.parent_path()))
                return;
        } catch (const Error&) {
            present = Chain();
        }
        context.post([this, file, present] { m_document.markSaved(file, present, 0); });
    });
}

void ChainFiles::readPresets(const Worker::Context& context) {
    std::vector<Preset> presets;
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(resourceFolder() / "presets", missing)) {
        if (entry.path().extension() != ".json")
            continue;
        try {
            const Chain chain = loadChain(catalogue(), entry.path());
            presets.push_back({chain.name.empty() ? labelFromName(entry.path().stem().string()) : text(chain.name),
                               text(chain.description), chain});
        } catch (const Error& error) {
            context.post([this, message = diagnosticText(error.diagnostic())] { emit failed(message); });
        }
    }
    std::ranges::sort(presets, {}, &Preset::name);
    context.post([this, presets] {
        m_presets = presets;
        emit presetsChanged();
    });
}

void ChainFiles::usePreset(const Preset& preset) {
    m_document.replace(tr("choosing %1").arg(preset.name),
                       {.chain = preset.chain, .seed = m_document.seed(), .saved = preset.chain});
}

void ChainFiles::open(const Path& file) {
    m_worker.append([this, file](const Worker::Context& context) {
        if (isForeignChain(file))
            return import({readChainText(file), file}, 0, context);
        context.post([this, file, chain = loadChain(catalogue(), file)] {
            m_document.replace(tr("opening %1").arg(pathText(file.filename())),
                               {.chain = chain, .seed = m_document.seed(), .file = file, .saved = chain});
            m_session.addRecent(file);
        });
    });
}

void ChainFiles::paste(const QString& words) {
    m_worker.append(
        [this, bytes = exactBytes(words), folder = m_document.chain().folder](const Worker::Context& context) {
            if (isForeignChainText(bytes, pastedOrigin))
                return import({bytes, {}}, 0, context);
            context.post([this, pasted = readCopiedText(bytes, pastedOrigin, folder)] {
                if (pasted.isWhole)
                    m_document.replace(tr("pasting a chain"), {.chain = pasted.chain, .seed = m_document.seed()});
                else
                    m_document.paste(pasted.chain);
                emit finished(pasted.isWhole ? tr("Pasted a chain") : tr("Pasted"));
            });
        });
}

void ChainFiles::import(const ForeignText& source, int line, const Worker::Context& context) {
    const bool isPasted = source.file.empty();
    const std::string origin = isPasted ? std::string(pastedOrigin) : source.file.string();
    const std::vector<ChainInCode> chains = line == 0 ? chainsInCode(source.bytes, origin) : std::vector<ChainInCode>();
    if (chains.size() <= 1) {
        Imported imported = importChainText(catalogue(), source.bytes, origin,
                                            isPasted ? Path() : folderOfChainFile(source.file), line);
        return context.post([this, file = source.file, imported] { showImported(file, imported); });
    }
    QStringList names;
    for (const ChainInCode& chain : chains)
        names << (chain.name.empty() ? tr("Line %1").arg(chain.line)
                                     : tr("%1, in line %2").arg(text(chain.name), QString::number(chain.line)));
    context.post([=, this] {
        emit choiceNeeded(names, [=, this](int index) {
            m_worker.append([this, source, chosen = chains.at(std::size_t(index)).line](const Worker::Context& later) {
                import(source, chosen, later);
            });
        });
    });
}

void ChainFiles::showImported(const Path& file, Imported imported) {
    constexpr qsizetype shownNotes = 4;
    const QString name = file.empty() ? tr("the pasted code") : pathText(file.filename());
    imported.chain.name = (file.empty() ? tr("Pasted") : text(printable(file.stem().string()))).toStdString();
    // The document gets no file, so that Save cannot write over the other library's.
    m_document.replace(tr("importing %1").arg(name), {.chain = imported.chain, .seed = m_document.seed()});
    if (!file.empty())
        m_session.addRecent(file);
    QStringList notes = m_importNotes = textList(imported.notes);
    if (notes.size() > shownNotes + 1)
        notes = notes.first(shownNotes) << tr("File > Notes of the last import lists all %1.").arg(notes.size());
    emit finished((notes.empty() ? tr("Imported %1") : tr("Imported %1, with these differences:")).arg(name), notes);
}

void ChainFiles::save(const Path& file) {
    m_worker.append([this, file = absolutePath(file), chain = m_document.chain(),
                     serial = m_document.state().serial](const Worker::Context& context) {
        validateChain(chain);
        saveChain(chain, file);
        context.post([=, this] {
            m_document.markSaved(file, chain, serial);
            m_session.addRecent(file);
            emit finished(tr("Saved %1").arg(shortPathText(file)));
            emit saved();
        });
    });
}

} // namespace sonoloom::ui
