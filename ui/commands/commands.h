// Everything that the menus, the toolbar and the keys can do.
#pragma once

#include "ui/model/wording.h"

#include <QObject>

class QAction;
class QMainWindow;
class QMenu;
class QMimeData;

namespace sonoloom::ui {

class Workbench;

// Actions that change a model are connected here. A panel or the main window connects those that change a view.
class Commands : public QObject {
    Q_OBJECT
public:
    Commands(Workbench& bench, QMainWindow& window);

    // False if the user backed out.
    bool saveChain(bool askName);

    // Files are opened, and text is taken as a chain, as steps or as code.
    void take(const QMimeData& content);

    // Asks first if it is unsaved.
    void removeSnapshot(std::size_t index);

    QAction* open = nullptr;
    QAction* openFolder = nullptr;
    QAction* openDemo = nullptr;
    QAction* openTrace = nullptr;
    QAction* save = nullptr;
    QAction* exportAudio = nullptr;
    QAction* batch = nullptr;
    QAction* survey = nullptr;
    QAction* undo = nullptr;
    QAction* redo = nullptr;
    QAction* addStep = nullptr;
    QAction* duplicate = nullptr;
    QAction* remove = nullptr;
    QAction* takeSnapshot = nullptr;
    QAction* switchSnapshot = nullptr;
    QAction* play = nullptr;
    QAction* stop = nullptr;
    QAction* loop = nullptr;
    QAction* matchLoudness = nullptr;
    QAction* everyStep = nullptr;
    QAction* listenUpTo = nullptr;
    QAction* listenAdded = nullptr;
    QAction* reroll = nullptr;
    QAction* engineOptions = nullptr;
    QAction* fit = nullptr;
    QAction* zoomIn = nullptr;
    QAction* zoomOut = nullptr;
    QAction* resetLayout = nullptr;
    QMenu* presetMenu = nullptr;
    QMenu* stepMenu = nullptr;
    QMenu* viewMenu = nullptr;
    QMenu* panelMenu = nullptr;

private:
    void buildFileMenu(QMenu* menu);
    void buildEditMenu(QMenu* menu);
    void buildListenMenu(QMenu* menu);
    void buildViewMenu(QMenu* menu);
    void addImportCommands(QMenu* menu);
    void addClipboardCommands(QMenu* menu);
    void addSnapshotCommands(QMenu* menu);
    void addOutputMenu(QMenu* parent);
    void askToExport();
    Path startFolder() const;

    Workbench& m_bench;
    QMainWindow& m_window;
};

} // namespace sonoloom::ui
