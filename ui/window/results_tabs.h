// The tabs under the waveforms, and which of them comes forward when.
#pragma once

#include "ui/model/workbench.h"

#include <QStackedWidget>

class QTabBar;
class QToolButton;

namespace sonoloom::ui {

class Commands;

class ResultsTabs : public QStackedWidget {
    Q_OBJECT
public:
    ResultsTabs(Workbench& bench, Commands& commands);

    // The tabs themselves, a batch's progress and the button that enlarges, for the dock's title bar.
    QWidget* header() const { return m_header; }

    void setEnlarged(bool enlarged);

signals:
    void wanted(); // A command needs the dock in view.
    void enlargedChanged(bool enlarged);

private:
    void bringForward(QWidget* page);
    void followBatch();
    void followProfile();

    Workbench& m_bench;
    QWidget* m_header = new QWidget;
    QTabBar* m_tabs;
    QWidget* m_progress;
    QToolButton* m_enlarge;
    QWidget* m_profile;
    QWidget* m_batch;
    BatchRun::Phase m_lastPhase = BatchRun::Phase::Idle;
    bool m_neededRoom = false;
    bool m_wasEnlarged = false; // By the user, before that.
};

} // namespace sonoloom::ui
