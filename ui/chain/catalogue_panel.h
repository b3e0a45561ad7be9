// Every type of step by category, to search, drag or add with Enter. A search also finds presets.
#pragma once

#include "ui/model/chain_document.h"
#include "ui/model/chain_files.h"

#include <QWidget>

class QLineEdit;
class QListWidget;
class QListWidgetItem;

namespace sonoloom::ui {

class CataloguePanel : public QWidget {
    Q_OBJECT
public:
    CataloguePanel(ChainDocument& document, ChainFiles& files);

    void beginSearch();

signals:
    void finished(); // The search is over, so the keyboard focus should go back to the chain.

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void fill();
    void add(const QListWidgetItem* item);

    ChainDocument& m_document;
    ChainFiles& m_files;
    QLineEdit* m_search;
    QListWidget* m_list;
};

} // namespace sonoloom::ui
