// The chain as JSON that can be edited, as a command and as Python.
#pragma once

#include "ui/look/controls.h"
#include "ui/model/batch_settings.h"
#include "ui/model/chain_draft.h"
#include "ui/model/preview.h"

#include <QString>
#include <QWidget>

class QButtonGroup;

namespace sonoloom::ui {

class CodeEditor;
class Commands;

class CodePanel : public QWidget {
    Q_OBJECT
public:
    CodePanel(ChainDocument& document, ChainDraft& draft, OpenClip& clip, Preview& preview, BatchSettings& batch,
              Commands& commands);

signals:
    void copied(const QString& message);

private:
    enum Language { Json, Command, Python };

    void apply();
    void refresh();

    ChainDocument& m_document;
    ChainDraft& m_draft;
    OpenClip& m_clip;
    Preview& m_preview;
    BatchSettings& m_batch;
    QButtonGroup* m_languages;
    ElidedLabel* m_hint = new ElidedLabel;
    CodeEditor* m_code;
    QLabel* m_problem;
    QWidget* m_draftButtons = nullptr;
    QWidget* m_chainButtons = nullptr;
    QString m_shown; // What Copy puts on the clipboard.
};

} // namespace sonoloom::ui
