// Lays the panels out and wires them together.
#pragma once

#include "ui/look/controls.h"
#include "ui/model/workbench.h"

#include <QMainWindow>
#include <QString>

class QDockWidget;

namespace sonoloom::ui {

class Commands;
class ResultsTabs;

// The workbench must outlive it.
class MainWindow : public QMainWindow {
    Q_OBJECT
public:
    explicit MainWindow(Workbench& bench);

protected:
    bool event(QEvent* event) override;
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    QWidget* buildCentre();
    void buildDocks();
    QDockWidget* buildResults();
    QDockWidget* addDock(const char* name, const QString& title, QWidget* panel, LayoutParts header);
    void arrangeDocks();
    void showTitle();
    bool mayClose();
    bool mayLeaveChains();

    Workbench& m_bench;
    Commands* m_commands = nullptr;
    ResultsTabs* m_tabs = nullptr;
    QDockWidget* m_clips = nullptr;
    QDockWidget* m_catalogue = nullptr;
    QDockWidget* m_chain = nullptr;
    QDockWidget* m_step = nullptr;
    QDockWidget* m_results = nullptr;
    bool m_arranged = false;
    bool m_closesWhenSaved = false;
};

} // namespace sonoloom::ui
