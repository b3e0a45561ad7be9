#include "ui/batch/batch_panel.h"

#include "ui/batch/batch_progress.h"
#include "ui/look/theme.h"

#include <QDesktopServices>
#include <QHBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QModelIndex>
#include <QPushButton>
#include <QScrollArea>
#include <QString>
#include <QStyledItemDelegate>
#include <QTableView>
#include <QUrl>
#include <QVBoxLayout>
#include <Qt>

namespace sonoloom::ui {
namespace {

using Phase = BatchRun::Phase;

class TroubleInRed final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        if (index.data(BatchTable::troubleRole).toBool())
            option->palette.setColor(QPalette::Text, theme().danger);
    }
};

} // namespace

BatchPanel::BatchPanel(Workbench& bench) : m_bench(bench), m_form(new BatchForm(bench)), m_table(new QTableView) {
    BatchRun& run = bench.batch;
    m_start = button(
        tr("Start the batch"), tr("Runs the chain and the seed on show."),
        [this] {
            m_table->horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
            BatchRequest job = m_form->job();
            // Overwriting again would remove what the cancelled run wrote.
            job.overwrite = job.overwrite && !(resumes() && m_bench.batch.progress().done() > 0);
            m_bench.batch.start(job);
        },
        true);
    m_reveal = button(tr("Show the folder"), {}, [&run] {
        QDesktopServices::openUrl(QUrl::fromLocalFile(pathText(absolutePath(run.job().outputFolder))));
    });
    m_status->setAccessibleName(tr("Batch status"));
    m_estimate->setAccessibleName(tr("Batch estimate"));
    m_estimate->setAlignment(Qt::AlignTop);
    setUpTable(m_table, tr("Batch results"));
    m_table->setModel(&run.table());
    m_table->setItemDelegate(new TroubleInRed(m_table));
    m_table->horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    m_table->setSortingEnabled(true);
    const int digit = fontMetrics().horizontalAdvance('0');
    for (int index = 0; const int digits : {26, 7, 14, 10, 10})
        m_table->setColumnWidth(index++, digits * digit);

    m_back = button(tr("Settings"), tr("Put these results away, and set up a batch."), [&run] { run.dismiss(); });
    m_settings = scrolling(m_form);
    m_settings->setFixedWidth(m_form->minimumSizeHint().width() + 48);
    QHBoxLayout* actions = row({m_start, m_back, m_reveal, m_status, nullptr});
    actions->setStretchFactor(m_status, 100);
    QVBoxLayout* right = column(nullptr, {}, 5);
    right->addWidget(m_estimate);
    right->addLayout(actions);
    right->addWidget(m_hint);
    right->addWidget(m_table, 100);
    right->addStretch(1);
    QHBoxLayout* layout = row({m_settings}, 16);
    layout->setContentsMargins(10, 2, 8, 4);
    layout->addLayout(right, 1);
    setLayout(layout);

    auto* refresher = new Refresher(this, 200, [this] {
        if (!m_bench.batch.active())
            m_bench.batch.estimate(m_form->job());
        showRun();
    });
    connect(m_form, &BatchForm::changed, refresher, &Refresher::request);
    connect(m_form, &BatchForm::changed, &run, &BatchRun::dismiss);
    connect(&bench.document, &ChainDocument::changed, refresher, &Refresher::request);
    connect(&bench.engines, &EngineHost::changed, refresher, &Refresher::request);
    connect(m_form, &BatchForm::changed, this, &BatchPanel::showRun);
    connect(&run, &BatchRun::changed, this, &BatchPanel::showRun);
    connect(&run, &BatchRun::estimated, this, [this](const QString& summary, bool possible) {
        m_estimate->setText(summary);
        setTone(m_estimate, possible ? Tone::Plain : Tone::Danger);
    });
    connect(m_table, &QTableView::activated, this, [this](const QModelIndex& index) { reopen(index.row()); });
    showRun();
}

bool BatchPanel::resumes() const {
    const BatchRun& run = m_bench.batch;
    const BatchRequest& job = run.job();
    return run.phase() == Phase::Cancelled &&
           (job.replay || (job.chain == m_bench.document.chain() && job.seed == m_bench.document.seed()));
}

void BatchPanel::showRun() {
    BatchRun& run = m_bench.batch;
    const BatchRequest job = m_form->job();
    const bool results = run.phase() != Phase::Idle && run.table().rowCount() > 0;
    m_settings->setVisible(!results && !run.active());
    m_back->setVisible(results && !run.active());
    m_start->setVisible(!run.active());
    m_start->setEnabled(!job.input.empty() && !job.outputFolder.empty());
    m_start->setText(resumes() ? tr("Resume") : tr("Start the batch"));
    m_reveal->setVisible(results && !run.active());
    m_status->setText(statusOf(run));
    m_status->setVisible(run.phase() != Phase::Idle && !run.active());
    setTone(m_status, run.phase() == Phase::Failed ? Tone::Danger : Tone::Plain);
    m_hint->setVisible(results && !run.job().replay);
    m_table->setVisible(results);
    m_estimate->setVisible(!results && !run.active());
}

void BatchPanel::reopen(int row) {
    const BatchRequest& job = m_bench.batch.job();
    // A replay's chain and seeds are its manifest's, not those on show.
    if (job.replay)
        return;
    const BatchTable::Row& chosen = m_bench.batch.table().at(row);
    m_bench.showDraw({chosen.source, chosen.input, job.input, chosen.part ? *chosen.part : Excerpt()}, job.chain,
                     {job.seed, chosen.input, chosen.copy});
}

} // namespace sonoloom::ui
