// Small controls and layouts that all panels share, so that they look and behave alike.
#pragma once

#include "ui/look/icons.h"

#include <QFrame>
#include <QLabel>
#include <QMargins>
#include <QObject>
#include <QString>
#include <QStringList>
#include <QTimer>
#include <QWidget>

#include <functional>

class QAction;
class QComboBox;
class QEvent;
class QHBoxLayout;
class QLineEdit;
class QPaintEvent;
class QPushButton;
class QScrollArea;
class QSpinBox;
class QTableView;
class QToolButton;
class QVBoxLayout;

namespace sonoloom::ui {

enum class Tone { Plain, Muted, Danger, Warning, Good };

// Shows plain text only, as all labels here do.
QLabel* label(const QString& words, Tone tone = Tone::Plain);
QLabel* paragraph(const QString& words, Tone tone = Tone::Muted);
QLabel* heading(const QString& words);
void setTone(QWidget* widget, Tone tone);

// One line that shortens itself to fit, with the whole in its tooltip.
class ShortLabel : public QLabel {
public:
    explicit ShortLabel(Tone tone = Tone::Muted);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
};

// Gives a control its name for screen readers and tests, and its tooltip.
void describe(QWidget* widget, const QString& name, const QString& help = {});

QToolButton* toolButton(Glyph glyph, const QString& name, const std::function<void()>& clicked = {});
QToolButton* toolButton(QAction* action);
QPushButton* button(const QString& name, const QString& help, const std::function<void()>& clicked,
                    bool primary = false);

// Neither takes the wheel from the panel that it lies in, nor keeps the keys after use.
QComboBox* chooser(const QString& name, const QString& help, const QStringList& entries, bool flat = false);
QSpinBox* counter(const QString& name, const QString& help, int least, int most, int value);

QLineEdit* searchField(const QString& name);

// Null stands for stretch.
QHBoxLayout* row(std::initializer_list<QWidget*> widgets, int spacing = 6);
QVBoxLayout* column(QWidget* owner, const QMargins& margins = {}, int spacing = 0);
QScrollArea* scrolling(QWidget* content);
void setUpTable(QTableView* table, const QString& name);

// What an empty panel shows: why, and what to do next.
class EmptyState : public QWidget {
public:
    EmptyState(const QString& title, const QString& detail, std::initializer_list<QWidget*> buttons = {});
    void setWords(const QString& title, const QString& detail);

private:
    QLabel* m_title;
    QLabel* m_detail;
};

// A strip with a message and one button. It is hidden while it has no message.
class Notice : public QFrame {
public:
    // By default the button puts the message away.
    explicit Notice(const QString& action, const std::function<void()>& clicked = {});
    void say(const QString& message, Tone tone = Tone::Plain);
    void setAction(const QString& action);
    QString message() const { return m_words->text(); }

private:
    QLabel* m_words;
};

// Calls `refresh` once after any number of requests, at most every `intervalMs`, and only while `widget` shows.
// A change of theme is a request too.
class Refresher : public QObject {
    Q_OBJECT

public:
    Refresher(QWidget* widget, int intervalMs, std::function<void()> refresh);
    void request();
    void followSize() { m_followsSize = true; }
    bool due() const { return m_timer.isActive(); }

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QWidget* m_widget;
    bool m_due = true;
    bool m_followsSize = false;
    QTimer m_timer;
};

} // namespace sonoloom::ui
