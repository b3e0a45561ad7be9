#include "ui/batch/batch_panel.h"

#include "ui/batch/batch_progress.h"
#include "ui/batch/warning_list.h"
#include "ui/look/theme.h"

#include <QDesktopServices>
#include <QHeaderView>
#include <QModelIndex>
#include <QPushButton>
#include <QScrollArea>
#include <QString>
#include <QStyledItemDelegate>
#include <QTableView>
#include <QUrl>

namespace sonoloom::ui {
namespace {

using Phase = BatchController::Phase;

class FailureDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        if (index.data(BatchTable::failureRole).toBool())
            option->palette.setColor(QPalette::Text, theme().danger);
    }
};

} // namespace

BatchPanel::BatchPanel(BatchController& batch, ChainDocument& document, ClipList& clips, EngineHost& engines)
    : m_batch(batch), m_document(document), m_form(new BatchForm(document)), m_table(new QTableView) {
    m_start = primary(button(tr("Start the batch"), tr("Runs the chain and the seed on show."), [this] {
        m_table->horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
        BatchRequest job = m_form->job();
        // Overwriting again would remove what the cancelled job wrote.
        job.overwrite = job.overwrite && !(resumes() && m_batch.progress().done() > 0);
        m_batch.start(job);
    }));
    m_reveal = button(tr("Show the folder"), {}, [&batch] {
        QDesktopServices::openUrl(QUrl::fromLocalFile(pathText(absolutePath(batch.job().outputFolder))));
    });
    m_status->setAccessibleName(tr("Batch status"));
    m_estimate->setAccessibleName(tr("Batch estimate"));
    m_estimate->setAlignment(Qt::AlignTop);
    setUpTable(m_table, tr("Batch results"));
    m_table->setModel(&batch.table());
    m_table->setItemDelegate(new FailureDelegate(m_table));
    m_table->horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    m_table->setSortingEnabled(true);
    const int digit = fontMetrics().horizontalAdvance('0');
    for (int index = 0; const int digits : {26, 7, 14, 10, 10})
        m_table->setColumnWidth(index++, digits * digit);

    m_back = button(tr("Settings"), tr("Put these results away, and set up a batch."), [&batch] { batch.dismiss(); });
    m_settings = scrolling(m_form);
    m_settings->setFixedWidth(m_form->minimumSizeHint().width() + 48);
    QLayout* actions = row({m_start, m_back, m_reveal, {m_status, 100}, nullptr});
    QLayout* right = column({m_estimate, actions, makeWarningList(batch), m_hint, {m_table, 100}, nullptr}, 5);
    setLayout(row({m_settings, {right, 1}}, 16, {10, 2, 8, 4}));

    auto* throttle = new RefreshThrottle(this, 200, [this] {
        if (!m_batch.active())
            m_batch.estimate(m_form->job());
        showBatch();
    });
    connect(m_form, &BatchForm::changed, throttle, &RefreshThrottle::request);
    connect(m_form, &BatchForm::changed, &batch, &BatchController::dismiss);
    connect(&document, &ChainDocument::changed, throttle, &RefreshThrottle::request);
    connect(&clips, &ClipList::opened, this, [this](const ClipRef& first) {
        if (!m_batch.active())
            m_form->suggestFolders(first);
    });
    // A list that cannot be opened without its columns waits here for them, and opens once they are given.
    connect(&clips, &ClipList::failed, this, [this](const Diagnostic& failure) {
        if (failure.code == Diagnostic::Code::UnclearColumns && !m_batch.active())
            m_form->suggestList(failure.file);
    });
    connect(m_form, &BatchForm::listOptionsEntered, this, [this, &clips] {
        const BatchRequest job = m_form->job();
        clips.open({job.input}, {}, job.list);
    });
    connect(&batch, &BatchController::inputRecognised, m_form, &BatchForm::setInputIsList);
    connect(&engines, &EngineHost::changed, throttle, &RefreshThrottle::request);
    connect(m_form, &BatchForm::changed, this, &BatchPanel::showBatch);
    connect(&batch, &BatchController::changed, this, &BatchPanel::showBatch);
    connect(&batch, &BatchController::estimated, this, [this](const QString& summary, bool possible) {
        m_estimate->setText(summary);
        setTone(m_estimate, possible ? Tone::Plain : Tone::Danger);
    });
    connect(m_table, &QTableView::activated, this, [this](const QModelIndex& index) { reopen(index.row()); });
    showBatch();
}

bool BatchPanel::resumes() const {
    const BatchRequest& job = m_batch.job();
    return m_batch.phase() == Phase::Cancelled &&
           (job.replay || (job.chain == m_document.chain() && job.seed == m_document.seed()));
}

void BatchPanel::showBatch() {
    const BatchRequest job = m_form->job();
    const bool results = m_batch.phase() != Phase::Idle && m_batch.table().rowCount() > 0;
    m_settings->setVisible(!results && !m_batch.active());
    m_back->setVisible(results && !m_batch.active());
    m_start->setVisible(!m_batch.active());
    m_start->setEnabled(!job.input.empty() && !job.outputFolder.empty());
    m_start->setText(resumes() ? tr("Resume") : tr("Start the batch"));
    m_reveal->setVisible(results && !m_batch.active());
    m_status->setText(statusOf(m_batch));
    m_status->setVisible(m_batch.phase() != Phase::Idle && !m_batch.active());
    setTone(m_status, m_batch.phase() == Phase::Failed ? Tone::Danger : Tone::Plain);
    m_hint->setVisible(results && !m_batch.job().replay);
    m_table->setVisible(results);
    m_estimate->setVisible(!results && !m_batch.active());
}

void BatchPanel::reopen(int row) {
    const BatchRequest& job = m_batch.job();
    // A replay's chain and seeds are its manifest's, not those on show.
    if (job.replay)
        return;
    const BatchTable::Row& chosen = m_batch.table().at(row);
    emit drawChosen({chosen.source, chosen.input, job.input, chosen.part ? *chosen.part : Excerpt(), job.list},
                    job.chain, {job.seed, chosen.input, chosen.copy});
}

} // namespace sonoloom::ui
