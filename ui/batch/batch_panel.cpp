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
#include <QToolButton>
#include <QUrl>

namespace sonoloom::ui {
namespace {

using Phase = BatchController::Phase;
using Outcome = BatchTable::Outcome;

class OutcomeDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        const QVariant outcome = index.data(BatchTable::outcomeRole);
        if (outcome.isValid() && Outcome(outcome.toInt()) != Outcome::Written)
            option->palette.setColor(QPalette::Text,
                                     Outcome(outcome.toInt()) == Outcome::Clipped ? theme().warning : theme().danger);
    }
};

} // namespace

BatchPanel::BatchPanel(BatchController& batch, BatchSettings& settings, ChainDocument& document, ClipList& clips,
                       EngineHost& engines, QWidget* cutControls, QWidget* labelsWarning)
    : m_batch(batch), m_settings(settings), m_document(document),
      m_form(new BatchForm(settings, document, cutControls)), m_table(new QTableView) {
    for (QPushButton** start : {&m_start, &m_again})
        *start = primary(button(tr("Start the batch"), tr("Runs the chain and the seed on show."), [this] {
            m_table->horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
            BatchRequest job = m_settings.job();
            // Overwriting again would remove what the cancelled job wrote.
            job.overwrite = job.overwrite && !(resumes() && m_batch.progress().done() > 0);
            m_batch.start(job);
        }));
    m_reveal = button(tr("Show the folder"), {}, [&batch] {
        QDesktopServices::openUrl(QUrl::fromLocalFile(pathText(absolutePath(batch.job().outputFolder))));
    });
    m_back = button(tr("Settings"), tr("Put these results away, and set up a batch."), [&batch] { batch.dismiss(); });
    m_status->setAccessibleName(tr("Batch status"));
    m_briefStatus->setAccessibleName(tr("Batch status"));
    m_rates->setAccessibleName(tr("Sample rates of the outputs"));
    m_estimate->setAccessibleName(tr("Batch estimate"));
    m_warning->setAccessibleName(tr("Warnings before the batch"));
    m_warning->hide();
    m_hint->setText(tr("Double-click a row to hear it. The Profile tab has the time and memory."));
    setUpTable(m_table, tr("Batch results"));
    m_table->setModel(&batch.table());
    m_table->setItemDelegate(new OutcomeDelegate(m_table));
    m_table->horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    m_table->setSortingEnabled(true);
    const int digit = fontMetrics().horizontalAdvance('0');
    for (int index = 0; const int digits : {26, 7, 14, 10, 10})
        m_table->setColumnWidth(index++, digits * digit);

    QScrollArea* form = scrolling(m_form);
    form->setHorizontalScrollBarPolicy(Qt::ScrollBarAsNeeded);
    QLayout* outlook =
        column({row({m_start, nullptr, m_form->shardFields()}, 4),
                {scrolling(widgetOf(column({m_briefStatus, labelsWarning, m_warning, m_estimate, nullptr}, 5))), 1}},
               5);
    m_setUp = widgetOf(row({{form, 9}, {outlook, 4}}, 12));
    m_results = widgetOf(column({row({m_again, m_back, m_reveal, {m_status, 100}, nullptr}),
                                 m_rates,
                                 makeWarningList(batch),
                                 row({rowFilter(), {m_hint, 100}, nullptr}),
                                 {m_table, 100}},
                                5));
    setLayout(column({m_setUp, m_results}, 0, {10, 2, 8, 4}));

    auto* throttle = new RefreshThrottle(this, 200, [this] {
        if (!m_batch.active())
            m_batch.estimate(m_settings.job());
        showBatch();
    });
    connect(&settings, &BatchSettings::changed, throttle, &RefreshThrottle::request);
    // Opening a row may tick Move labels, and the rows must stay then.
    connect(&settings, &BatchSettings::changed, this, [this, last = settings.values()]() mutable {
        last.labels = m_settings.values().labels;
        if (std::exchange(last, m_settings.values()) != m_settings.values())
            m_batch.dismiss();
    });
    connect(&document, &ChainDocument::changed, throttle, &RefreshThrottle::request);
    connect(&clips, &ClipList::opened, this, [this, &clips](const ClipRef& first) {
        if (!m_batch.active())
            m_settings.suggestFolders(first, clips.roots());
    });
    // A list that cannot be opened without its columns waits here for them, and opens once they are given.
    connect(&clips, &ClipList::failed, this, [this](const Diagnostic& failure) {
        if (failure.code != Diagnostic::Code::UnclearColumns || m_batch.active())
            return;
        m_settings.suggestList(failure.file);
        m_form->setInputIsList(true);
    });
    connect(m_form, &BatchForm::listOptionsEntered, this,
            [this, &clips] { clips.open({m_settings.values().input}, {}, m_settings.values().list); });
    connect(&batch, &BatchController::inputRecognised, m_form, &BatchForm::setInputIsList);
    connect(&engines, &EngineHost::changed, throttle, &RefreshThrottle::request);
    connect(&settings, &BatchSettings::changed, this, &BatchPanel::showBatch);
    connect(&batch, &BatchController::changed, this, &BatchPanel::showBatch);
    connect(&batch, &BatchController::estimated, this,
            [this](const QString& summary, bool possible, const QString& warning) {
                m_warning->setText(warning);
                m_warning->setVisible(!warning.isEmpty());
                m_estimate->setText(summary);
                setTone(m_estimate, possible ? Tone::Plain : Tone::Danger);
            });
    connect(m_table, &QTableView::activated, this, [this](const QModelIndex& index) { reopen(index.row()); });
    showBatch();
}

// A button for each way in which an output went wrong, once one has.
QLayout* BatchPanel::rowFilter() {
    BatchTable& table = m_batch.table();
    QBoxLayout* buttons = row({}, 3);
    for (const auto& [name, shown] : {std::pair<QString, std::optional<Outcome>>{tr("All rows"), std::nullopt},
                                      {tr("Failed"), Outcome::Failed},
                                      {tr("Rejected"), Outcome::Rejected},
                                      {tr("Clipped"), Outcome::Clipped}}) {
        QToolButton* choice = segmentButton(name);
        choice->setAutoExclusive(true);
        buttons->addWidget(choice);
        connect(choice, &QToolButton::clicked, this, [this, &table, outcome = shown] {
            m_table->horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
            table.setFilter(outcome);
        });
        connect(&m_batch, &BatchController::changed, choice, [choice, &table, outcome = shown] {
            const bool anyWentWrong =
                table.has(Outcome::Failed) || table.has(Outcome::Rejected) || table.has(Outcome::Clipped);
            choice->setVisible(outcome ? table.has(*outcome) : anyWentWrong);
            if (table.filter() == outcome)
                choice->setChecked(true);
        });
    }
    return buttons;
}

bool BatchPanel::resumes() const {
    const BatchRequest& job = m_batch.job();
    return m_batch.phase() == Phase::Cancelled &&
           (job.replay || (job.chain == m_document.chain() && job.seed == m_document.seed()));
}

void BatchPanel::showBatch() {
    const BatchSettings::Values& values = m_settings.values();
    const bool idle = m_batch.phase() == Phase::Idle;
    const bool results = m_batch.active() || (!idle && !m_batch.table().isEmpty());
    m_setUp->setVisible(!results);
    m_results->setVisible(results);
    for (QPushButton* start : {m_start, m_again}) {
        start->setEnabled(!values.input.empty() && !values.outputFolder.empty());
        start->setText(resumes() ? tr("Resume") : tr("Start the batch"));
    }
    for (QPushButton* action : {m_again, m_back, m_reveal})
        action->setVisible(!m_batch.active());
    for (QLabel* status : {m_status, m_briefStatus}) {
        status->setText(statusOf(m_batch));
        status->setVisible(!idle);
        setTone(status, m_batch.phase() == Phase::Failed ? Tone::Danger : Tone::Plain);
    }
    const RateCounts& rates = m_batch.progress().rates;
    m_rates->setVisible(rates.areMixed());
    if (rates.areMixed())
        m_rates->setText(
            tr("The outputs have %1. For one rate, choose a Sample rate under Settings and tick Overwrite.")
                .arg(text(rates.description())));
    m_hint->setVisible(!m_batch.job().replay);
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
