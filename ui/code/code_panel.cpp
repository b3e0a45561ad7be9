#include "ui/code/code_panel.h"

#include "ui/code/code_editor.h"
#include "ui/commands/commands.h"
#include "ui/model/snippets.h"

#include <QButtonGroup>
#include <QClipboard>
#include <QGuiApplication>
#include <QPushButton>
#include <QToolButton>

namespace sonoloom::ui {

CodePanel::CodePanel(ChainDocument& document, ChainDraft& draft, OpenClip& clip, Preview& preview, BatchSettings& batch,
                     Commands& commands)
    : m_document(document), m_draft(draft), m_clip(clip), m_preview(preview), m_batch(batch),
      m_languages(new QButtonGroup(this)), m_code(new CodeEditor), m_problem(paragraph({}, Tone::Danger)) {
    m_problem->setAccessibleName(tr("Error in the JSON"));
    QBoxLayout* header = row({}, 2);
    for (const QString& name : {tr("JSON"), tr("Command"), tr("Python")}) {
        QToolButton* choice = segmentButton(name);
        m_languages->addButton(choice, header->count());
        header->addWidget(choice);
    }
    m_languages->button(Json)->setChecked(true);
    header->addSpacing(8);
    QPushButton* copy = button(tr("Copy"), tr("Copy this to the clipboard."), [this] {
        QGuiApplication::clipboard()->setText(m_shown);
        emit copied(tr("Copied"));
    });
    m_draftButtons =
        widgetOf(row({button(tr("Revert"), tr("Drop what was typed here."), [&draft] { draft.revert(); }),
                      primary(button(tr("Apply"), tr("Make this the chain. (Ctrl+Enter)"), [this] { apply(); }))}));
    m_chainButtons = widgetOf(row({button(tr("Save the chain"), commands.save), copy}));
    header->addLayout(row({m_hint, m_draftButtons, m_chainButtons}), 1);
    setLayout(column({header, {m_code, 1}, m_problem}, 5, {10, 0, 8, 6}));

    auto* throttle = new RefreshThrottle(this, 30, [this] { refresh(); });
    connect(m_languages, &QButtonGroup::idClicked, this, &CodePanel::refresh);
    connect(&document, &ChainDocument::fileChanged, throttle, &RefreshThrottle::request);
    connect(&draft, &ChainDraft::changed, throttle, &RefreshThrottle::request);
    connect(&batch, &BatchSettings::changed, throttle, &RefreshThrottle::request);
    connect(&preview, &Preview::outdated, throttle, &RefreshThrottle::request);
    connect(m_code, &CodeEditor::edited, &draft, &ChainDraft::setText);
    connect(m_code, &CodeEditor::entered, this, &CodePanel::apply);
    connect(m_code, &CodeEditor::received, &commands, &Commands::take);
}

void CodePanel::apply() {
    if (m_draft.apply()) {
        m_code->clearFocus(); // So that Space plays the result.
    } else if (m_languages->checkedId() == Json) {
        m_code->moveTo(m_draft.problem().position);
        m_code->setFocus();
    }
}

void CodePanel::refresh() {
    const ChainDocument::State& state = m_document.state();
    const SnippetFacts facts{.chainFile = state.file,
                             .clip = m_clip.ref(),
                             .identity = m_preview.identity(),
                             .makesFeatures = state.chain.makesFeatures(),
                             .batch = m_batch.job()};
    const int language = m_languages->checkedId();
    m_shown = language == Json ? m_draft.text() : language == Command ? commandSnippet(facts) : pythonSnippet(facts);
    m_code->setCode(m_shown, language == Json);
    const bool isEditing = language == Json && m_draft.pending();
    const ChainDraft::Problem problem = isEditing ? m_draft.problem() : ChainDraft::Problem();
    m_code->markError(problem.position, problem.length);
    m_problem->setText(problem.message);
    m_problem->setVisible(!problem.message.isEmpty());
    m_draftButtons->setVisible(isEditing);
    m_chainButtons->setVisible(!isEditing);
    const bool unsaved = state.file.empty() || m_document.modified();
    m_hint->setText(
        isEditing  ? (m_draft.outdated() ? tr("Not applied, and the chain has changed since") : tr("Not applied yet"))
        : !unsaved ? shortPathText(state.file)
        : language == Json ? tr("Not saved yet. Edit it here, or paste a Python Compose([...]).")
                           : tr("Save the chain first: this reads it from its file."));
}

} // namespace sonoloom::ui
