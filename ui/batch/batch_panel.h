// A batch before, during and after its run.
#pragma once

#include "ui/batch/batch_form.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QScrollArea;
class QTableView;

namespace sonoloom::ui {

class BatchPanel : public QWidget {
    Q_OBJECT
public:
    explicit BatchPanel(Workbench& bench);

private:
    void showRun();
    void reopen(int row);
    bool resumes() const;

    Workbench& m_bench;
    BatchForm* m_form;
    QPushButton* m_start = nullptr;
    QPushButton* m_reveal = nullptr;
    QPushButton* m_back = nullptr;
    QScrollArea* m_settings = nullptr;
    QLabel* m_estimate = paragraph({});
    QLabel* m_status = paragraph({}, Tone::Plain);
    QLabel* m_hint = label(tr("Double-click a row to hear it. The Profile tab has the time and memory."), Tone::Muted);
    QTableView* m_table;
};

} // namespace sonoloom::ui
