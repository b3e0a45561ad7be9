#include "ui/model/session.h"

#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "ui/model/engine_host.h"

#include <QStandardPaths>
#include <nlohmann/json.hpp>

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

} // namespace

Path Session::usualFile() {
    return pathFrom(QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation)) / "sonoloom/session.json";
}

Session::Session(Path file) : m_file(std::move(file)), m_values(std::make_unique<Json>()) {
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
    m_delay.setSingleShot(true);
    m_delay.setInterval(300);
    connect(&m_delay, &QTimer::timeout, this, &Session::write);
    connect(&m_worker, &Worker::failed, this, &Session::failed);
}

Session::~Session() {
    if (m_delay.isActive())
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
    const auto chainAt = [&](const char* key) {
        return parseChain(catalogue(), textAt(stored, key), "The last chain", textAt(stored, "folder"));
    };
    try {
        return {{.chain = chainAt("edited"),
                 .seed = text(textAt(stored, "seed")).toULongLong(),
                 .file = textAt(stored, "file"),
                 .saved = chainAt("saved"),
                 .selectedId = textAt(stored, "selected")}};
    } catch (const Error&) {
        store("unreadable_chain", stored);
        throw;
    }
}

void Session::setChain(const ChainDocument::State& state) {
    try {
        validateChain(state.chain);
        store("chain", {{"edited", chainToJson(state.chain, state.chain.folder)},
                        {"saved", chainToJson(state.saved, state.chain.folder)},
                        {"folder", state.chain.folder},
                        {"file", state.file},
                        {"seed", std::to_string(state.seed)},
                        {"selected", state.selectedId}});
    } catch (const std::exception&) {
        // The last valid chain stays in the session.
    }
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
    m_worker.replacePending([file = m_file, json = toJsonText(*m_values, 4) + '\n'](const Worker::Context&) {
        writeWholeFile(file, json);
    });
}

} // namespace sonoloom::ui
