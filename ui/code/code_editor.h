// The Code tab's text, coloured, with a mark for an error.
#pragma once

#include <QPlainTextEdit>
#include <QString>

class QSyntaxHighlighter;

namespace sonoloom::ui {

class CodeEditor : public QPlainTextEdit {
    Q_OBJECT
public:
    CodeEditor();

    // Keeps the cursor and the scrolled place.
    void setCode(const QString& code, bool editable);
    void moveTo(int position);

    // A length of 0 takes the mark away.
    void markError(int position, int length);

signals:
    void edited(const QString& code, bool isOtherChain); // The latter if a whole chain was pasted in.
    void entered();                                      // Ctrl+Enter.
    void received(const QMimeData& content);             // Files or another library's code, in place of an edit.

protected:
    bool event(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool canInsertFromMimeData(const QMimeData* content) const override;
    void insertFromMimeData(const QMimeData* content) override;

private:
    QString code() const;

    QSyntaxHighlighter* m_highlighter;
    QString m_code;
    bool m_isFilling = false;
    bool m_replacesAll = false;
};

} // namespace sonoloom::ui
