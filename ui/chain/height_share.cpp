#include "ui/chain/height_share.h"

#include <QDockWidget>
#include <QEvent>
#include <QGuiApplication>
#include <QLayout>
#include <QMainWindow>
#include <QTimer>

#include <algorithm>
#include <utility>

namespace sonoloom::ui {
namespace {

class HeightShare final : public QObject {
public:
    HeightShare(QMainWindow& window, QDockWidget& treeDock, ChainTree& tree, QDockWidget& formDock, StepForm& form)
        : QObject(&window), m_window(window), m_treeDock(treeDock), m_tree(tree), m_formDock(formDock), m_form(form) {
        // It waits for a form that is built over several turns of the event loop.
        m_timer.setSingleShot(true);
        m_timer.setInterval(15);
        connect(&m_timer, &QTimer::timeout, this, &HeightShare::share);
        connect(&tree, &ChainTree::cardsShown, &m_timer, qOverload<>(&QTimer::start));
        treeDock.installEventFilter(this);
        form.content()->installEventFilter(this);
    }

protected:
    bool eventFilter(QObject* watched, QEvent* event) override {
        // A boundary that the user drags stays until either side needs another height.
        const bool wasResized = watched == &m_treeDock && event->type() == QEvent::Resize &&
                                QGuiApplication::mouseButtons() == Qt::NoButton;
        if (wasResized)
            m_needs = {};
        if (wasResized || event->type() == QEvent::LayoutRequest)
            m_timer.start();
        return false;
    }

private:
    bool areStacked() const {
        const auto isDocked = [](const QDockWidget& dock) { return dock.isVisible() && !dock.isFloating(); };
        return isDocked(m_treeDock) && isDocked(m_formDock) && m_treeDock.x() == m_formDock.x() &&
               m_treeDock.y() != m_formDock.y();
    }

    void share() {
        // Nothing may move under a pressed button.
        if (QGuiApplication::mouseButtons() != Qt::NoButton)
            return m_timer.start();
        if (!areStacked())
            return;
        const int both = m_treeDock.height() + m_formDock.height();
        const int cards =
            m_tree.isVisible() ? m_treeDock.height() - m_tree.viewport()->height() + m_tree.cardsHeight() : both / 2;
        const int form = m_formDock.height() - m_form.height() + m_form.neededHeight();
        if (std::exchange(m_needs, {cards, form}) == std::pair{cards, form})
            return;
        // If both fit, the boundary moves as little as it can. If not, a long form gets at least half.
        const int formHeight = cards + form <= both ? std::clamp(m_formDock.height(), form, both - cards)
                                                    : std::min(form, std::max(both / 2, both - cards));
        if (formHeight == m_formDock.height())
            return;
        m_window.resizeDocks({&m_treeDock, &m_formDock}, {both - formHeight, formHeight}, Qt::Vertical);
        m_window.layout()->activate();
        if (!m_tree.selectedItems().empty())
            m_tree.scrollToItem(m_tree.selectedItems().front());
    }

    QMainWindow& m_window;
    QDockWidget& m_treeDock;
    ChainTree& m_tree;
    QDockWidget& m_formDock;
    StepForm& m_form;
    std::pair<int, int> m_needs;
    QTimer m_timer;
};

} // namespace

void shareHeight(QMainWindow& window, QDockWidget& treeDock, ChainTree& tree, QDockWidget& formDock, StepForm& form) {
    new HeightShare(window, treeDock, tree, formDock, form);
}

} // namespace sonoloom::ui
