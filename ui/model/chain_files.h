// Opens, imports, pastes and saves the document's chain, and lists the presets. The disk is used only in the
// background.
#pragma once

#include "core/chain/import.h"
#include "ui/model/session.h"

#include <QStringList>

#include <functional>

namespace sonoloom::ui {

struct Preset {
    QString name;
    QString description;
    Chain chain;
};

class ChainFiles : public QObject {
    Q_OBJECT

public:
    ChainFiles(ChainDocument& document, Session& session, QObject* parent);
    ~ChainFiles() override { m_worker.finish(); }

    // Brings back the session's chains, or else opens the demo chain. Then it reads the presets. Returns what went
    // wrong, if anything.
    QString restore();

    // A chain file, or another library's code or configuration, which is imported.
    void open(const Path& file);
    void save(const Path& file);

    // The same for text, which may also be single steps as copiedText() writes them.
    void paste(const QString& words);

    // All that the last import could not carry over exactly.
    const QStringList& importNotes() const { return m_importNotes; }

    const std::vector<Preset>& presets() const { return m_presets; }
    void usePreset(const Preset& preset);

signals:
    void presetsChanged();
    void finished(const QString& message, const QStringList& notes = {});
    void failed(const QString& message);
    void saved();

    // The code holds several chains. Nothing is imported until `choose` is called with the index of one.
    void choiceNeeded(const QStringList& chains, const std::function<void(int)>& choose);

private:
    struct ForeignText {
        std::string bytes;
        Path file; // Empty if it was pasted.
    };

    void readPresets(const Worker::Context& context);
    void checkFileOf(const ChainDocument::State& state);
    void import(const ForeignText& source, int line, const Worker::Context& context);
    void showImported(const Path& file, Imported imported);

    ChainDocument& m_document;
    Session& m_session;
    std::vector<Preset> m_presets;
    QStringList m_importNotes;
    Worker m_worker{this};
};

} // namespace sonoloom::ui
