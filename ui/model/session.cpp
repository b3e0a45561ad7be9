#include "ui/model/session.h"

#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "ui/model/engine_host.h"

#include <QLockFile>
#include <QStandardPaths>
#include <QUuid>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace sonoloom::ui {
namespace {

constexpr int sessionVersion = 1;
constexpr int mostRecentPaths = 12;

// Null if `object` lacks the key, or is not an object.
Json memberOf(const Json& object, const char* key) {
    return object.contains(key) ? object.at(key) : Json();
}

std::vector<Path> pathsIn(const Json& list) {
    std::vector<Path> paths;
    for (const Json& entry : list)
        if (entry.is_string())
            paths.emplace_back(entry.get<std::string>());
    return paths;
}

ChainDocument::State stateOf(const Json& stored) {
    const auto chainAt = [&](const char* key) {
        return parseChain(catalogue(), textAt(stored, key), "The last chain", textAt(stored, "folder"));
    };
    ChainDocument::State state{.chain = chainAt("edited"),
                               .seed = text(textAt(stored, "seed")).toULongLong(),
                               .file = textAt(stored, "file"),
                               .saved = chainAt("saved"),
                               .selectedId = textAt(stored, "selected"),
                               .fileIsNewer = memberOf(stored, "file_is_newer") == true};
    if (state.saved.root.children.empty() && !state.saved.features && state.file.empty())
        state.saved = Chain(); // An import has no saved chain, and so no folder for one.
    if (textAt(stored, "edited") == textAt(stored, "saved"))
        state.saved = state.chain;
    return state;
}

Json entryOf(const ChainDocument::State& state, const std::string& window) {
    return {{"edited", chainToJson(state.chain, state.chain.folder)},
            {"saved", chainToJson(state.saved, state.chain.folder)},
            {"folder", state.chain.folder},
            {"file", state.file},
            {"seed", std::to_string(state.seed)},
            {"selected", state.selectedId},
            {"file_is_newer", state.fileIsNewer},
            {"window", window}};
}

Json chainsIn(const Json& session) {
    Json chains = memberOf(session, "snapshots");
    if (!chains.is_array())
        chains = Json::array();
    chains.push_back(memberOf(session, "chain"));
    return chains;
}

// Another window may have written the file since this one read it. Its unsaved chains stay, as snapshots.
void keepOtherWindowsChains(Json& session, const Path& file, const Json& found, const std::string& window) {
    Json present;
    try {
        present = chainsIn(readJsonFile(file));
    } catch (const Error&) {
        return;
    }
    const Json ours = chainsIn(session);
    for (const Json& entry : present) {
        const std::string edited = textAt(entry, "edited");
        const auto isSame = [&](const Json& other) { return textAt(other, "edited") == edited; };
        if (edited == textAt(entry, "saved") || textAt(entry, "window") == window ||
            std::count(found.begin(), found.end(), entry) > 0 || std::any_of(ours.begin(), ours.end(), isSame))
            continue;
        if (!session["snapshots"].is_array())
            session["snapshots"] = Json::array();
        session["snapshots"].push_back(entry);
    }
}

} // namespace

Path Session::usualFile() {
    return pathFrom(QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation)) / "sonoloom/session.json";
}

Session::Session(Path file)
    : m_file(std::move(file)), m_values(std::make_unique<Json>()), m_unreadable(std::make_unique<Json>(Json::array())),
      m_window(QUuid::createUuid().toString(QUuid::Id128).toStdString()) {
    std::error_code unknown;
    try {
        Json stored = std::filesystem::is_regular_file(m_file, unknown) ? readJsonFile(m_file) : Json::object();
        if (!stored.is_object())
            throw FileError(Diagnostic{.file = m_file, .message = tr("it is not a JSON object").toStdString()});
        *m_values = std::move(stored);
    } catch (const Error& error) {
        // It may hold the only copy of an unsaved chain, and the first change would write over it.
        const Path kept = Path(m_file).replace_extension(".damaged.json");
        std::filesystem::rename(m_file, kept, unknown);
        m_problem = tr("The last session could not be restored. %1").arg(diagnosticText(error.diagnostic())) +
                    (unknown ? QString() : ' ' + tr("It is kept as %1.").arg(pathText(kept.filename())));
    }
    (*m_values)["sonoloom"] = sessionVersion;
    m_found = std::make_unique<Json>(chainsIn(*m_values));
    m_delay.setSingleShot(true);
    m_delay.setInterval(300);
    connect(&m_delay, &QTimer::timeout, this, &Session::write);
    connect(&m_worker, &Worker::failed, this, &Session::failed);
}

Session::~Session() {
    // Another window may have put its own chain in the place of this one's.
    if (m_delay.isActive() || m_holdsChains)
        write();
    m_worker.finish();
}

QString Session::value(const char* key) const {
    return text(textAt(*m_values, key));
}

void Session::setValue(const char* key, const QString& value) {
    store(key, exactBytes(value));
}

Json Session::object(const char* key) const {
    return memberOf(*m_values, key);
}

EngineOptions Session::engineOptions() const {
    const Json stored = memberOf(*m_values, "engine");
    const auto number = [&stored](const char* key, std::size_t least, std::size_t most, std::size_t usual) {
        const Json value = stored.contains(key) ? stored.at(key) : Json(usual);
        if (!value.is_number() || value.get<double>() < double(least) || value.get<double>() > double(most))
            throw Error(tr("The last session's %1 is not a number from %2 to %3, so the memory and the "
                           "threads are back at their defaults.")
                            .arg(key, QString::number(least), QString::number(most))
                            .toStdString());
        return value.get<std::size_t>();
    };
    constexpr std::size_t mostBytes = std::size_t{1} << 60;
    const EngineOptions usual;
    return {.device = memberOf(stored, "device").is_string() ? textAt(stored, "device") : usual.device,
            .threads = int(number("threads", 0, mostThreads, 0)),
            .memoryBytes = number("memory_bytes", mebibyte, mostBytes, usual.memoryBytes),
            .gpuMemoryBytes = number("gpu_memory_bytes", mebibyte, mostBytes, usual.gpuMemoryBytes)};
}

void Session::setEngineOptions(const EngineOptions& options) {
    store("engine", {{"device", options.device},
                     {"threads", options.threads},
                     {"memory_bytes", options.memoryBytes},
                     {"gpu_memory_bytes", options.gpuMemoryBytes}});
}

std::optional<ChainDocument::State> Session::restoreChain() {
    const Json stored = memberOf(*m_values, "chain");
    if (!stored.is_object())
        return std::nullopt;
    try {
        return stateOf(stored);
    } catch (const Error&) {
        store("unreadable_chain", stored);
        throw;
    }
}

std::vector<ChainDocument::State> Session::restoreSnapshots(std::size_t& before) {
    std::vector<ChainDocument::State> states;
    const Json stored = memberOf(*m_values, "snapshots");
    for (const Json& entry : stored.is_array() ? stored : Json::array()) {
        try {
            states.push_back(stateOf(entry));
        } catch (const Error&) {
            m_unreadable->push_back(entry);
        }
    }
    const Json shown = memberOf(*m_values, "shown_snapshot");
    before = shown.is_number_unsigned() ? std::min(shown.get<std::size_t>(), states.size()) : states.size();
    return states;
}

QString Session::problemWith(const Chain& chain) {
    try {
        validateChain(chain);
        chainToJson(chain, chain.folder);
        return {};
    } catch (const std::exception& error) {
        return causeText(diagnosticOf(error));
    }
}

void Session::setChain(const ChainDocument::State& state) {
    m_holdsChains = true;
    if (problemWith(state.chain).isEmpty())
        store("chain", entryOf(state, m_window));
}

void Session::setSnapshots(const ChainDocument& document) {
    Json entries = Json::array();
    for (std::size_t index = 0; index < document.snapshotCount(); ++index) {
        if (index == document.shownSnapshot())
            store("shown_snapshot", entries.size());
        else if (problemWith(document.snapshot(index).chain).isEmpty())
            entries.push_back(entryOf(document.snapshot(index), m_window));
    }
    entries.insert(entries.end(), m_unreadable->begin(), m_unreadable->end());
    store("snapshots", entries);
}

std::optional<Session::Clips> Session::clips() const {
    const Json stored = memberOf(*m_values, "clips");
    return stored.is_object() ? std::optional(Clips{pathsIn(memberOf(stored, "roots")), textAt(stored, "shown"),
                                                    textAt(stored, "columns"), textAt(stored, "audio_root")})
                              : std::nullopt;
}

void Session::setClips(const Clips& clips) {
    Json stored{{"roots", clips.roots}, {"shown", clips.shownKey}};
    if (!clips.columns.empty() || !clips.audioRoot.empty())
        stored.update({{"columns", clips.columns}, {"audio_root", clips.audioRoot}});
    store("clips", stored);
}

std::vector<Path> Session::recentPaths() const {
    return pathsIn(memberOf(*m_values, "recent"));
}

void Session::addRecent(const Path& path) {
    std::vector<Path> recent{absolutePath(path).lexically_normal()};
    for (const Path& earlier : recentPaths())
        if (earlier != recent.front() && recent.size() < mostRecentPaths)
            recent.push_back(earlier);
    store("recent", recent);
}

void Session::store(const char* key, const Json& value) {
    if (std::exchange((*m_values)[key], value) != value && !m_delay.isActive())
        m_delay.start();
}

void Session::write() {
    m_worker.replacePending([this, values = *m_values](const Worker::Context&) mutable {
        QLockFile lock(pathText(m_file) + ".lock");
        lock.tryLock(1000); // Where no lock can be had, it is still better to write.
        keepOtherWindowsChains(values, m_file, *m_found, m_window);
        writeWholeFile(m_file, toJsonText(values, 4) + '\n');
    });
}

} // namespace sonoloom::ui
