#include "ui/window/bars.h"

#include "ui/look/controls.h"

#include <QAction>
#include <QCheckBox>
#include <QComboBox>
#include <QCoreApplication>
#include <QLabel>
#include <QLineEdit>
#include <QProgressBar>
#include <QRegularExpression>
#include <QRegularExpressionValidator>
#include <QSizePolicy>
#include <QStatusBar>
#include <QString>
#include <QToolBar>
#include <QToolButton>

namespace sonoloom::ui {
namespace {

QString tr(const char* words) {
    return QCoreApplication::translate("Bars", words);
}

QToolButton* textButton(QAction* action) {
    QToolButton* result = toolButton(action);
    result->setToolButtonStyle(action->icon().isNull() ? Qt::ToolButtonTextOnly : Qt::ToolButtonTextBesideIcon);
    return result;
}

QWidget* sideSwitch(Preview& preview, Player& player) {
    QWidget* pair = widgetOf(row({}, 2));
    for (const Side side : bothSides) {
        QToolButton* choice = segmentButton();
        const auto showName = [choice](const SignalChoice& signal) {
            const QString name = signalName(signal);
            choice->setText(menuText(choice->fontMetrics().elidedText(name, Qt::ElideRight, 110)));
            setNameAndHelp(choice, name, tr("Which lane you hear. B switches, at the same place in the audio."));
        };
        showName(usualSignal(side));
        QObject::connect(&preview, &Preview::rendered, choice,
                         [&preview, side, showName] { showName(preview.result().lanes.shown[side].choice); });
        choice->setAutoExclusive(true);
        choice->setChecked(player.side() == side);
        QObject::connect(choice, &QToolButton::clicked, &player, [&player, side] { player.setSide(side); });
        QObject::connect(&player, &Player::changed, choice,
                         [&player, choice, side] { choice->setChecked(player.side() == side); });
        pair->layout()->addWidget(choice);
    }
    return pair;
}

QWidget* clock(Player& player) {
    QLabel* time = label(clockText(0, 1), Tone::Muted);
    time->setAccessibleName(tr("Playhead"));
    time->setAlignment(Qt::AlignCenter);
    time->setFixedSize(time->fontMetrics().horizontalAdvance("0:00:00.0") + 4, time->fontMetrics().height() + 8);
    QObject::connect(&player, &Player::moved, time,
                     [&player, time] { time->setText(clockText(player.position(player.side()), 1)); });
    return time;
}

QWidget* seedField(ChainDocument& document) {
    auto* seed = new QLineEdit("0");
    setNameAndHelp(seed, tr("Seed"), tr("With the chain, the clip and the copy, the seed fixes every draw."));
    seed->setValidator(new QRegularExpressionValidator(QRegularExpression(R"(\d{0,20})"), seed));
    seed->setFixedWidth(54);
    QObject::connect(seed, &QLineEdit::editingFinished, &document, [&document, seed] {
        bool fits = false;
        if (const std::uint64_t typed = seed->text().toULongLong(&fits); fits)
            document.setSeed(typed);
        seed->setText(QString::number(document.seed()));
        seed->clearFocus();
    });
    QObject::connect(&document, &ChainDocument::changed, seed,
                     [&document, seed] { seed->setText(QString::number(document.seed())); });
    return seed;
}

QWidget* deviceChooser(EngineHost& engines) {
    QComboBox* box = comboBox(
        tr("Device"), tr("Where the chain runs. The best is a GPU that passes its self-check, else the CPU."), {});
    box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    box->setMinimumContentsLength(9);
    QObject::connect(&engines, &EngineHost::changed, box, [&engines, box] {
        box->clear();
        box->addItem(tr("Best device"), "auto");
        box->addItem(tr("CPU"), "cpu");
        for (int index = 0; const DeviceInfo& gpu : engines.gpus())
            box->addItem(text(gpu.name), "cuda:" + QString::number(index++));
        box->setCurrentIndex(
            std::max(box->findData(text(engines.options().device), Qt::UserRole, Qt::MatchStartsWith), 0));
        fitPopupToEntries(box);
    });
    QObject::connect(box, &QComboBox::activated, &engines, [&engines, box] {
        EngineOptions options = engines.options();
        options.device = box->currentData().toString().toStdString();
        engines.configure(options);
    });
    return box;
}

} // namespace

QWidget* makeSwitch(QAction* action) {
    auto* box = new QCheckBox(action->iconText());
    setNameAndHelp(box, action->iconText(), action->toolTip());
    QObject::connect(box, &QCheckBox::clicked, action, &QAction::trigger);
    QObject::connect(action, &QAction::toggled, box, &QCheckBox::setChecked);
    return widgetOf(row({box}, 0, {6, 0, 4, 0}));
}

QToolBar* makeToolBar(Workbench& bench, Commands& commands) {
    auto* bar = new QToolBar(tr("Toolbar"));
    bar->setObjectName("toolbar");
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false);
    QToolButton* play = textButton(commands.play);
    play->setMinimumWidth(play->fontMetrics().horizontalAdvance(tr("Pause")) + 44);
    auto* gap = new QWidget;
    gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    for (QWidget* widget : std::initializer_list<QWidget*>{textButton(commands.open),
                                                           textButton(commands.openFolder),
                                                           textButton(commands.save),
                                                           toolButton(commands.undo),
                                                           toolButton(commands.redo),
                                                           nullptr,
                                                           play,
                                                           toolButton(commands.stop),
                                                           toolButton(commands.loop),
                                                           clock(bench.player),
                                                           sideSwitch(bench.preview, bench.player),
                                                           makeSwitch(commands.matchLoudness),
                                                           nullptr,
                                                           label(tr("Seed"), Tone::Muted),
                                                           seedField(bench.document),
                                                           textButton(commands.reroll),
                                                           gap,
                                                           deviceChooser(bench.engines),
                                                           toolButton(commands.engineOptions),
                                                           nullptr,
                                                           textButton(commands.exportAudio),
                                                           textButton(commands.batch)}) {
        if (widget == nullptr)
            bar->addSeparator();
        else
            bar->addWidget(widget);
    }
    return bar;
}

QWidget* makeCeilingNotice(CeilingAlert& alert) {
    auto* notice = new Notice(tr("Raise the ceiling"), [&alert] { alert.raise(); });
    notice->setAccessibleName(tr("Ceiling notice"));
    QObject::connect(&alert, &CeilingAlert::changed, notice, [&alert, notice] {
        notice->setAction(tr("Raise the ceiling to %1").arg(sizeText(alert.suggestedBytes())));
        notice->setMessage(alert.diagnostic().shortfall ? diagnosticText(alert.diagnostic()) : QString(), Tone::Danger);
    });
    return notice;
}

QStatusBar* makeStatusBar(Workbench& bench) {
    auto* bar = new QStatusBar;
    bar->setSizeGripEnabled(false);
    bar->setContentsMargins(8, 0, 8, 0);
    auto* device = new ElidedLabel;
    device->setAccessibleName(tr("Device in use"));
    QLabel* memory = label({}, Tone::Muted);
    auto* progress = new QProgressBar;
    progress->setTextVisible(false);
    progress->setFixedWidth(120);
    QToolButton* cancel = toolButton(Glyph::Close, tr("Cancel the export"), [&bench] { bench.exporter.cancel(); });
    QWidget* exporting = widgetOf(row({label(tr("Exporting")), progress, cancel}));
    exporting->setFixedHeight(20);
    bar->addWidget(device, 1);
    bar->addPermanentWidget(exporting);
    bar->addPermanentWidget(memory);
    exporting->hide();

    QObject::connect(&bench.engines, &EngineHost::changed, bar, [&engines = bench.engines, device, memory] {
        const QString running = tr("Running on %1.").arg(text(engines.device().name));
        device->setText(engines.note().isEmpty() || engines.device().kind != DeviceKind::Cpu
                            ? running
                            : running + ' ' + tr("No GPU. %1").arg(engines.note()));
        memory->setText(tr("Memory ceiling %1 · GPU %2")
                            .arg(sizeText(engines.options().memoryBytes), sizeText(engines.options().gpuMemoryBytes)));
    });
    QObject::connect(&bench, &Workbench::done, bar, [bar](const QString& message) { bar->showMessage(message, 6000); });
    QObject::connect(&bench.document, &ChainDocument::undone, bar, &QStatusBar::clearMessage);
    QObject::connect(&bench.exporter, &Exporter::progressed, bar, [exporting, progress](double share) {
        exporting->setVisible(share < 1);
        progress->setValue(int(100 * share));
    });
    return bar;
}

} // namespace sonoloom::ui
