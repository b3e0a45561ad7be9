#include "ui/code/code_editor.h"

#include "core/chain/import.h"
#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QApplication>
#include <QFont>
#include <QFontDatabase>
#include <QKeyEvent>
#include <QMimeData>
#include <QRegularExpression>
#include <QScrollBar>
#include <QSyntaxHighlighter>
#include <QTextDocument>

namespace sonoloom::ui {
namespace {

// Enough for all three languages: comments, keys and flags, strings, and numbers.
class Highlighter final : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

protected:
    void highlightBlock(const QString& line) override {
        static const QRegularExpression token(
            R"((^#.*)|("(?:[^"\\]|\\.)*+"(?=:)|(?<=\s)--[a-z-]+)|("(?:[^"\\]|\\.)*+"|'[^']*')|((?<=[\s[=])-?\d[\d.e-]*\b))");
        for (const QRegularExpressionMatch& match : token.globalMatch(line)) {
            const int kind = match.lastCapturedIndex();
            setFormat(int(match.capturedStart()), int(match.capturedLength()),
                      kind == 1   ? theme().muted
                      : kind == 2 ? theme().accent
                      : kind == 3 ? theme().good
                                  : theme().warning);
        }
    }
};

} // namespace

CodeEditor::CodeEditor() : m_highlighter(new Highlighter(document())) {
    setAccessibleName(tr("Code"));
    setTabChangesFocus(true);
    QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    font.setPointSizeF(QApplication::font().pointSizeF());
    setFont(font);
    connect(document(), &QTextDocument::contentsChanged, this, [this] {
        // Colouring counts as a change too.
        if (const QString now = code(); std::exchange(m_code, now) != now && !m_isFilling)
            emit edited(now, std::exchange(m_replacesAll, false));
    });
}

// toPlainText() would give plain spaces for no-break ones.
QString CodeEditor::code() const {
    return document()->toRawText().replace(QChar::ParagraphSeparator, '\n');
}

void CodeEditor::setCode(const QString& code, bool editable) {
    setReadOnly(!editable);
    if (!editable)
        setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    m_isFilling = true;
    if (code != m_code) {
        const int scrolled = verticalScrollBar()->value();
        const int position = textCursor().position();
        setPlainText(code);
        moveTo(position);
        verticalScrollBar()->setValue(scrolled);
    }
    m_highlighter->rehighlight();
    m_isFilling = false;
}

void CodeEditor::moveTo(int position) {
    QTextCursor cursor = textCursor();
    cursor.setPosition(std::min(position, document()->characterCount() - 1));
    setTextCursor(cursor);
}

void CodeEditor::markError(int position, int length) {
    QTextEdit::ExtraSelection mark{QTextCursor(document()), {}};
    const int last = document()->characterCount() - 1;
    mark.cursor.setPosition(std::clamp(position, 0, std::max(last - 1, 0)));
    mark.cursor.setPosition(std::min(position + length, last), QTextCursor::KeepAnchor);
    mark.format.setBackground(faded(theme().danger, 0.4));
    mark.format.setUnderlineColor(theme().danger);
    mark.format.setUnderlineStyle(QTextCharFormat::WaveUnderline);
    setExtraSelections(length > 0 ? QList{mark} : QList<QTextEdit::ExtraSelection>());
}

bool CodeEditor::event(QEvent* event) {
    // Once no typing is left to undo or redo here, those keys go on with the chain's history.
    if (event->type() == QEvent::ShortcutOverride) {
        const auto* press = static_cast<QKeyEvent*>(event);
        if ((press->matches(QKeySequence::Undo) && !document()->isUndoAvailable()) ||
            (press->matches(QKeySequence::Redo) && !document()->isRedoAvailable())) {
            event->ignore();
            return true;
        }
    }
    return QPlainTextEdit::event(event);
}

void CodeEditor::keyPressEvent(QKeyEvent* event) {
    const bool isReturn = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
    if (isReturn && event->modifiers().testFlag(Qt::ControlModifier))
        emit entered();
    else if (isReturn && !isReadOnly())
        textCursor().insertBlock(); // With Shift, Qt would insert a separator that JSON does not know.
    else if (event->key() == Qt::Key_Escape)
        clearFocus();
    else
        QPlainTextEdit::keyPressEvent(event);
}

bool CodeEditor::canInsertFromMimeData(const QMimeData* content) const {
    return content->hasUrls() || QPlainTextEdit::canInsertFromMimeData(content);
}

void CodeEditor::insertFromMimeData(const QMimeData* content) {
    constexpr qsizetype longestEdit = 200'000;
    if (content->hasUrls() || content->text().size() > longestEdit ||
        isForeignChainText(exactBytes(content->text()), {}))
        return emit received(*content);
    m_replacesAll = content->text().contains("\"sonoloom\"");
    QPlainTextEdit::insertFromMimeData(content);
}

} // namespace sonoloom::ui
