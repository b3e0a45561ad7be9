// Small controls and layouts that all panels share, so that they look and behave alike.
#pragma once

#include "ui/look/icons.h"

#include <QBoxLayout>
#include <QLabel>
#include <QMargins>
#include <QString>
#include <QStringList>
#include <QTimer>

#include <functional>

class QAction;
class QComboBox;
class QLineEdit;
class QPushButton;
class QScrollArea;
class QSpinBox;
class QTableView;
class QToolButton;

namespace sonoloom::ui {

enum class Tone { Plain, Muted, Danger, Warning, Good };

// Shows plain text only, as all labels here do.
QLabel* label(const QString& words, Tone tone = Tone::Plain);
QLabel* paragraph(const QString& words, Tone tone = Tone::Muted);
QLabel* heading(const QString& words);
void setTone(QWidget* widget, Tone tone);

// One line that shortens itself to fit, with the whole in its tooltip.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(Tone tone = Tone::Muted);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
};

// Draws one line at the left or the right edge of `free`, elided to fit. `free` then shrinks by its width and `gap`.
void drawAtEdge(QPainter& painter, QRect& free, const QString& words, const QColor& colour, Qt::Alignment edge,
                int gap);

// Gives a control its name for screen readers and tests, and its tooltip.
void setNameAndHelp(QWidget* widget, const QString& name, const QString& help = {});

QToolButton* toolButton(Glyph glyph, const QString& name, const std::function<void()>& clicked = {});
QToolButton* toolButton(QAction* action);

// A framed button that can be checked, as in a row of choices.
QToolButton* segmentButton(const QString& words = {});

QPushButton* button(const QString& name, const QString& help, const std::function<void()>& clicked);
QPushButton* button(const QString& name, QAction* action);

// Marks the button as the main one of its panel.
QPushButton* primary(QPushButton* button);

// These two leave wheel events to the panel that they lie in, and do not keep the keyboard focus after use.
QComboBox* comboBox(const QString& name, const QString& help, const QStringList& entries, bool flat = false);
QSpinBox* spinBox(const QString& name, const QString& help, int least, int most, int value);

// Makes the list that drops down as wide as its longest entry, however narrow the box is.
void fitPopupToEntries(QComboBox* box);

QLineEdit* searchField(const QString& name);

// A widget or a layout, with its stretch factor in a row or a column. A null pointer is a gap that stretches.
struct LayoutPart {
    LayoutPart(QWidget* content, int factor = 0) : widget(content), stretch(factor) {}
    LayoutPart(QLayout* content, int factor = 0) : layout(content), stretch(factor) {}
    LayoutPart(std::nullptr_t) : stretch(1) {}

    QWidget* widget = nullptr;
    QLayout* layout = nullptr;
    int stretch;
};
using LayoutParts = std::initializer_list<LayoutPart>;

// In a row, a widget that ignores its own size hint always stretches.
QBoxLayout* row(LayoutParts parts, int spacing = 6, const QMargins& margins = {});
QBoxLayout* column(LayoutParts parts, int spacing = 0, const QMargins& margins = {});
QWidget* widgetOf(QLayout* layout);
QScrollArea* scrolling(QWidget* content);
void setUpTable(QTableView* table, const QString& name);

// What an empty panel shows: why, and what to do next.
class EmptyState : public QWidget {
public:
    EmptyState(const QString& title, const QString& detail, LayoutParts buttons = {});
    void setText(const QString& title, const QString& detail);

private:
    QLabel* m_title;
    QLabel* m_detail;
};

// A strip with a message and one button. It is hidden while it has no message.
class Notice : public QFrame {
public:
    // By default the button hides the message.
    explicit Notice(const QString& action, const std::function<void()>& clicked = {});
    void setMessage(const QString& message, Tone tone = Tone::Plain);
    void setAction(const QString& action);
    QString message() const { return m_words->text(); }

private:
    QLabel* m_words;
};

// Calls `refresh` once after any number of requests, at most every `intervalMs`, and only while `widget` shows.
// A change of theme is a request too.
class RefreshThrottle : public QObject {
    Q_OBJECT

public:
    RefreshThrottle(QWidget* widget, int intervalMs, std::function<void()> refresh);
    void request();
    bool isPending() const { return m_timer.isActive(); }

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QWidget* m_widget;
    bool m_requested = true;
    QTimer m_timer;
};

} // namespace sonoloom::ui
