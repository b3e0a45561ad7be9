// The tabs under the waveforms, and which of them comes forward when.
#pragma once

#include "ui/model/workbench.h"

#include <QStackedWidget>

class QTabBar;
class QToolButton;

namespace sonoloom::ui {

class BatchPanel;
class Commands;
class ProfilePanel;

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
    ProfilePanel* m_profile;
    BatchPanel* m_batch;
    BatchController::Phase m_lastPhase = BatchController::Phase::Idle;
    bool m_returnsToBatch = false; // A batch brought the profile forward, and the user has chosen no tab since.
    bool m_neededRoom = false;
    bool m_wasEnlarged = false; // Whether the user had enlarged the dock before a profile needed the room.
};

} // namespace sonoloom::ui
