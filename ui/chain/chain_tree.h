// The chain as cards that drag and nest. It shows the document, and every change goes through the document.
#pragma once

#include "ui/model/profiler.h"

#include <QModelIndex>
#include <QRect>
#include <QTreeWidget>

class QDropEvent;

namespace sonoloom::ui {

// The data is the type of a new step.
inline constexpr auto newStepMime = "application/x-sonoloom-transform";

// The data is a step's id.
inline constexpr auto movedStepMime = "application/x-sonoloom-step";

class ChainTree : public QTreeWidget {
    Q_OBJECT
public:
    ChainTree(ChainDocument& document, EngineHost& engines, Preview& preview, CeilingAlert& ceiling,
              Profiler& profiler);

    // Null if there is none.
    QTreeWidgetItem* cardOf(const std::string& id) const;

    // Of all the cards together.
    int cardsHeight() const;

signals:
    void cardsShown();

protected:
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override { mousePressEvent(event); }
    void startDrag(Qt::DropActions actions) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dragMoveEvent(QDragMoveEvent* event) override;
    void dragLeaveEvent(QDragLeaveEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;

private:
    struct Target {
        StepPosition position;
        QRect hint;
    };

    void showChain();
    void showSelection();
    void showCard(const Step& step, QTreeWidgetItem* card) const;
    void wrapLongCards();
    std::optional<Target> targetOf(const QDropEvent& event) const;
    void askForSounds(const std::string& id);

    ChainDocument& m_document;
    EngineHost& m_engines;
    Preview& m_preview;
    CeilingAlert& m_ceiling;
    Profiler& m_profiler;
    std::vector<std::pair<std::string, int>> m_outline; // Ids and depths.
    std::map<std::string, QTreeWidgetItem*> m_cards;
    QRect m_dropHint;
    int m_wrappedWidth = 0;
    bool m_showing = false;
};

} // namespace sonoloom::ui
