// What the window remembers from one start to the next. It is written soon after each change, so a crash loses little.
#pragma once

#include "core/base/json_text.h"
#include "core/engine/engine.h"
#include "ui/model/chain_document.h"
#include "ui/model/worker.h"

#include <QTimer>

#include <memory>
#include <optional>
#include <vector>

namespace sonoloom::ui {

class Session : public QObject {
    Q_OBJECT

public:
    struct Clips {
        std::vector<Path> roots;
        std::string shownKey;
        std::string columns; // These two are as ListOptions has them.
        Path audioRoot;
    };

    // In the user's configuration folder.
    static Path usualFile();

    // A file that is missing or damaged gives an empty session. A damaged one is renamed, and problem() says so.
    explicit Session(Path file);
    ~Session() override;
    const QString& problem() const { return m_problem; }

    // A setting that is one string, such as the theme. Empty if it was never set.
    QString value(const char* key) const;
    void setValue(const char* key, const QString& value);

    // The settings of one model, which checks them itself. Null if they were never set.
    Json object(const char* key) const;
    void setObject(const char* key, const Json& object) { store(key, object); }

    // Throws Error for a value that the window's own dialog would not have stored.
    EngineOptions engineOptions() const;
    void setEngineOptions(const EngineOptions& options);

    // Nothing at the first start. A chain that cannot be read is copied to the key "unreadable_chain", since a later
    // release may have written it, and then UsageError is thrown.
    std::optional<ChainDocument::State> restoreChain();

    // The other snapshots, and how many of them stand before that chain. One that cannot be read stays in the file.
    std::vector<ChainDocument::State> restoreSnapshots(std::size_t& before);

    // These two pass over a chain that breaks a rule, since it could not be read back.
    void setChain(const ChainDocument::State& state);
    void setSnapshots(const ChainDocument& document);

    // Why a chain cannot be kept; empty if it can.
    static QString problemWith(const Chain& chain);

    // Nothing at the first start.
    std::optional<Clips> clips() const;
    void setClips(const Clips& clips);

    // The latest first.
    std::vector<Path> recentPaths() const;
    void addRecent(const Path& path);

signals:
    void failed(const sonoloom::Diagnostic& diagnostic);

private:
    void store(const char* key, const Json& value);
    void write();

    Path m_file;
    std::unique_ptr<Json> m_values;
    std::unique_ptr<Json> m_found;      // The chains that the file held at the start.
    std::unique_ptr<Json> m_unreadable; // The snapshots among them that could not be restored.
    std::string m_window;               // Marks this window's chains in a file that several windows write.
    bool m_holdsChains = false;
    QString m_problem;
    QTimer m_delay;
    Worker m_worker{this};
};

} // namespace sonoloom::ui
