// The list of open clips.
#pragma once

#include "ui/model/player.h"

#include <QStackedWidget>

class QLabel;
class QTableView;

namespace sonoloom::ui {

class Commands;

class ClipsPanel : public QStackedWidget {
    Q_OBJECT
public:
    ClipsPanel(ClipList& clips, OpenClip& clip, Player& player, Commands& commands);

    // How many clips there are, and where from.
    QLabel* titleLabel() const { return m_title; }

private:
    void showCurrent();

    ClipList& m_clips;
    OpenClip& m_clip;
    QLabel* m_title;
    QLabel* m_reading;
    QTableView* m_table;
    bool m_showing = false;
};

} // namespace sonoloom::ui
