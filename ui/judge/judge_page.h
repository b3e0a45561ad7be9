// What the pages of the Judge tab have in common.
#pragma once

#include "core/measure/survey.h"

#include <QListWidget>
#include <QStackedWidget>

namespace sonoloom::ui {

class SurveyController;
class ChainDocument;

class JudgePage : public QStackedWidget {
    Q_OBJECT
public:
    // Its controls, which share a row with the choice of page.
    QWidget* header() const { return m_header; }

signals:
    // A draw of a chain that is, or was, the user's own.
    void drawChosen(const sonoloom::ClipRef& clip, const sonoloom::Chain& chain,
                    const sonoloom::ClipIdentity& identity);

    // One that is only to be heard, such as a swept value. `title` completes "Listening to".
    void versionChosen(const sonoloom::ClipRef& clip, const sonoloom::Chain& chain,
                       const sonoloom::ClipIdentity& identity, const QString& title);

private:
    QWidget* m_header = new QWidget;
};

// Sentences that wrap, each of which may do something when it is chosen.
class MessageList : public QListWidget {
public:
    enum class Mark { None, Good, Warning };

    explicit MessageList(const QString& name);

    void restart();
    void add(Mark mark, const QString& words, std::function<void()> chosen = {});

private:
    std::vector<std::function<void()>> m_actions;
};

// With the steps' titles.
QString findingText(const SurveyFinding& finding, const Survey& survey, const ChainDocument& document);

// "a.wav, copy 3".
QString nameOf(const SurveyDraw& draw);

} // namespace sonoloom::ui
