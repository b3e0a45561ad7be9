// The Batch tab: the form and an estimate before a batch, and its rows during and after it.
#pragma once

#include "ui/batch/batch_form.h"
#include "ui/look/controls.h"
#include "ui/model/batch_controller.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QTableView;

namespace sonoloom::ui {

class BatchPanel : public QWidget {
    Q_OBJECT
public:
    // The last two are from makeCutClipRow() and makeLabelsWarning().
    BatchPanel(BatchController& batch, BatchSettings& settings, ChainDocument& document, ClipList& clips,
               EngineHost& engines, QWidget* cutControls, QWidget* labelsWarning);

signals:
    void drawChosen(const sonoloom::ClipRef& clip, const sonoloom::Chain& chain,
                    const sonoloom::ClipIdentity& identity);

private:
    QLayout* rowFilter();
    void showBatch();
    void reopen(int row);
    bool resumes() const;

    BatchController& m_batch;
    BatchSettings& m_settings;
    ChainDocument& m_document;
    BatchForm* m_form;
    QPushButton* m_start = nullptr;
    QPushButton* m_reveal = nullptr;
    QPushButton* m_back = nullptr;
    QPushButton* m_again = nullptr;
    QWidget* m_setUp = nullptr;
    QWidget* m_results = nullptr;
    QLabel* m_estimate = paragraph({});
    QLabel* m_warning = paragraph({}, Tone::Warning);
    QLabel* m_status = paragraph({}, Tone::Plain);
    QLabel* m_briefStatus = paragraph({}, Tone::Plain); // Beside the form, for a batch with no rows.
    QLabel* m_rates = paragraph({}, Tone::Warning);
    QLabel* m_hint = new ElidedLabel;
    QTableView* m_table;
};

} // namespace sonoloom::ui
