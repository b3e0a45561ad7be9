#include "ui/audio/waveform_panel.h"

#include "core/base/characters.h"
#include "core/batch/tap_notes.h"
#include "ui/audio/selection_spectra.h"
#include "ui/commands/commands.h"
#include "ui/look/theme.h"
#include "ui/model/warning_text.h"

#include <QAction>
#include <QActionGroup>
#include <QColor>
#include <QComboBox>
#include <QFontMetrics>
#include <QImage>
#include <QKeySequence>
#include <QMenu>
#include <QPainter>
#include <QPen>
#include <QPushButton>
#include <QRect>
#include <QScrollBar>
#include <QSize>
#include <QSizePolicy>
#include <QString>
#include <QStringList>
#include <QToolButton>

#include <algorithm>
#include <tuple>

namespace sonoloom::ui {
namespace {

constexpr int scrollSteps = 1'000'000;

class VariationButton final : public QAbstractButton {
public:
    explicit VariationButton(int copy) : m_copy(copy) {
        setAccessibleName(WaveformPanel::tr("Copy %1").arg(copy));
        setShortcut(QKeySequence(Qt::Key_1 + copy));
        setCheckable(true);
        setCursor(Qt::PointingHandCursor);
        setFixedHeight(36);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    }

    void setVariation(const Variation& variation) {
        m_image = spectrogramImage(variation.picture);
        m_failed = variation.failed;
        m_stale = false;
        setAccessibleDescription(variation.caption);
        setToolTip(plainTip(WaveformPanel::tr("Copy %1 of a batch, which has aug%1 in its name. Key %2 plays it.")
                                .arg(m_copy)
                                .arg(m_copy + 1) +
                            '\n' + variation.caption));
        update();
    }

    void setStale() {
        if (!std::exchange(m_stale, true))
            update();
    }

protected:
    void nextCheckState() override {}

    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHints(QPainter::Antialiasing | QPainter::SmoothPixmapTransform);
        const QRect box = rect().adjusted(3, 3, -3, -3);
        painter.fillRect(box, theme().well);
        painter.setOpacity(m_stale ? 0.6 : 1);
        painter.drawImage(box, m_image);
        painter.setFont(smallFont());
        if (m_failed) {
            painter.setPen(theme().danger);
            painter.drawText(box, Qt::AlignHCenter | Qt::AlignBottom, WaveformPanel::tr("Failed"));
        }
        painter.setOpacity(1);
        const QString name = "aug" + QString::number(m_copy);
        const QRect tag(box.topLeft(), QSize(painter.fontMetrics().horizontalAdvance(name) + 6, 14));
        painter.fillRect(tag, isChecked() ? theme().accent : faded(Qt::black, 0.65));
        painter.setPen(isChecked() ? theme().onAccent : QColor(Qt::white));
        painter.drawText(tag, Qt::AlignCenter, name);
        if (isChecked() || hasFocus()) {
            painter.setPen(QPen(hasFocus() ? theme().text : theme().accent, 2));
            painter.drawRoundedRect(rect().adjusted(1, 1, -1, -1), 3, 3);
        }
    }

private:
    int m_copy;
    QImage m_image;
    bool m_failed = false;
    bool m_stale = true;
};

// Makes the session remember a combo box. `stored` has the name that each entry is saved under.
QComboBox* remembered(QComboBox* box, Session& session, const char* key, const QStringList& stored,
                      const std::function<void(int)>& chosen) {
    QObject::connect(box, &QComboBox::currentIndexChanged, box, [=, &session](int index) {
        session.setValue(key, stored[index]);
        chosen(index);
    });
    if (const qsizetype index = stored.indexOf(session.value(key)); index >= 0)
        box->setCurrentIndex(int(index));
    return box;
}

// A submenu of numbers, of which the session remembers one. `describe` gives each its words.
void addNumberMenu(QMenu* menu, Session& session, const char* key, std::initializer_list<int> numbers, int usual,
                   const std::function<QString(int)>& describe, const std::function<void(int)>& chosen) {
    auto* group = new QActionGroup(menu);
    const int stored = session.value(key).toInt();
    const int current = std::ranges::count(numbers, stored) > 0 ? stored : usual;
    for (const int number : numbers) {
        QAction* action = group->addAction(menu->addAction(describe(number), menu, [=, &session] {
            session.setValue(key, QString::number(number));
            chosen(number);
        }));
        action->setCheckable(true);
        action->setChecked(number == current);
    }
    chosen(current);
}

} // namespace

WaveformPanel::WaveformPanel(ChainDocument& document, OpenClip& clip, Preview& preview, Player& player,
                             ClipLabels& labels, LaneMeasures& measures, Session& session, Commands& commands)
    : m_document(document), m_clip(clip), m_preview(preview), m_player(player), m_labels(labels),
      m_view(new WaveformView(clip, preview, player, labels, measures)) {
    m_listening = new Notice(tr("Hear the chain as written"), [this] {
        m_preview.setEveryStep(false);
        m_preview.setFocus({});
    });
    m_empty = new EmptyState({}, {},
                             {primary(button(tr("Open files…"), commands.open)),
                              button(tr("Open a folder…"), commands.openFolder),
                              button(tr("Use the demo clips"), commands.openDemo)});
    QLayout* listening = row({m_listening}, 0, {6, 0, 6, 0});
    QLayout* lanes = row({{column({{m_view, 1}, buildScrollBar()}), 1}, new SelectionSpectra(preview, measures)}, 0);
    addWidget(
        widgetOf(column({buildHeader(session, commands), listening, buildTranscript(), {lanes, 1}, buildVariations()},
                        0, {0, 2, 0, 3})));
    addViewOptions(commands.viewMenu,
                   commands.viewMenu->actions().at(commands.viewMenu->actions().indexOf(commands.zoomOut) + 1), session,
                   measures);
    addWidget(m_empty);
    setFocusProxy(m_view);

    connect(commands.fit, &QAction::triggered, m_view, &WaveformView::fit);
    connect(commands.zoomIn, &QAction::triggered, this, [this] { m_view->zoom(2); });
    connect(commands.zoomOut, &QAction::triggered, this, [this] { m_view->zoom(0.5); });
    for (const auto signal : {&OpenClip::opening, &OpenClip::opened, &OpenClip::scanned})
        connect(&clip, signal, this, &WaveformPanel::showClip);
    connect(&preview, &Preview::rendered, this, &WaveformPanel::showClip);
    connect(&labels, &ClipLabels::changed, this, &WaveformPanel::showClip);
    connect(&preview, &Preview::optionsChanged, this, &WaveformPanel::showListening);
    showClip();
}

QLayout* WaveformPanel::buildHeader(Session& session, Commands& commands) {
    m_name->setFont(strongFont());
    m_warnings->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    connect(m_warnings, &QToolButton::clicked, this,
            [this] { emit detailsWanted(m_warnings->accessibleDescription()); });
    QComboBox* layers = remembered(comboBox(tr("Pictures"), tr("What each lane shows."),
                                            {tr("Wave and spectrum"), tr("Waveform"), tr("Spectrogram")}, true),
                                   session, "pictures", {"both", "waveform", "spectrogram"},
                                   [this](int index) { m_view->setLayers(WaveformView::Layers(index)); });
    QComboBox* scale = comboBox(tr("Frequency axis"), tr("How frequencies are spaced."),
                                {tr("Linear axis"), tr("Log axis"), tr("Mel axis")}, true);
    scale->setCurrentIndex(int(FrequencyAxis::Scale::Mel));
    remembered(scale, session, "frequency_axis", {"linear", "log", "mel"},
               [this](int index) { m_view->setScale(FrequencyAxis::Scale(index)); });
    return row({m_name, m_warnings, buildZoomButton(), buildListeningButtons(commands), layers, scale,
                toolButton(commands.fit)},
               4, {10, 0, 6, 0});
}

QLayout* WaveformPanel::buildListeningButtons(Commands& commands) {
    QBoxLayout* buttons = row({}, 2);
    for (const auto& [action, kind, words] :
         {std::tuple{commands.listenUpTo, Focus::Kind::UpToStep, tr("Hear up to step")},
          {commands.listenAdded, Focus::Kind::Added, tr("Hear what it adds")}}) {
        QToolButton* choice = segmentButton(words);
        setNameAndHelp(choice, action->text(), action->toolTip());
        choice->hide();
        buttons->addWidget(choice);
        connect(choice, &QToolButton::clicked, action, &QAction::trigger);
        const auto showState = [this, choice, own = kind] {
            choice->setVisible(m_document.selected() != nullptr);
            choice->setChecked(m_preview.focus().kind == own &&
                               m_preview.focus().stepId == m_document.state().selectedId);
        };
        connect(&m_document, &ChainDocument::selectionChanged, choice, showState);
        connect(&m_preview, &Preview::optionsChanged, choice, showState);
    }
    return buttons;
}

// For a long file, of which only a part is previewed.
QWidget* WaveformPanel::buildZoomButton() {
    QToolButton* zoom = segmentButton();
    zoom->hide();
    const auto previewed = [this] {
        const PreviewResult& result = m_preview.result();
        Interval part = result.input.audio ? result.input.span() : Interval();
        if (result.output.audio)
            part.high = std::max(part.high, part.low + result.output.audio->shape().seconds());
        return part;
    };
    const auto fillsView = [this, previewed] {
        const Interval part = previewed();
        const Interval view = m_view->view();
        return view.high - view.low < m_view->totalSeconds() &&
               std::min(part.high, view.high) - std::max(part.low, view.low) > (view.high - view.low) / 2;
    };
    connect(zoom, &QToolButton::clicked, this, [=, this] {
        m_view->setView(fillsView() ? Interval{0, m_view->totalSeconds()} : previewed());
    });
    connect(m_view, &WaveformView::viewChanged, zoom, [=, this] {
        zoom->setVisible(m_clip.isLong() && m_preview.result().input.audio);
        zoom->setText(fillsView() ? tr("Whole file") : tr("Zoom to the preview"));
        zoom->setChecked(!fillsView());
    });
    return zoom;
}

QWidget* WaveformPanel::buildTranscript() {
    auto* line = new ElidedLabel;
    line->setAccessibleName(tr("Transcript"));
    QLabel* lost = label(tr("The output loses words, so it gets no transcript"), Tone::Warning);
    QToolButton* all = toolButton(Glyph::More, tr("The whole transcript and all fields"));
    all->setFixedHeight(fontMetrics().height() + 4);
    connect(all, &QToolButton::clicked, this, [this, all] { emit detailsWanted(all->property("details").toString()); });
    QWidget* transcript = widgetOf(row({line, lost, all}, 6, {10, 0, 6, 0}));
    transcript->hide();
    connect(&m_labels, &ClipLabels::changed, this, [=, this] {
        // The notice that shows them does not scroll.
        const auto shortened = [](std::string_view words, std::size_t mostBytes) {
            const QString start = text(truncatedToBytes(words, mostBytes)).simplified();
            return words.size() > mostBytes ? start + QChar(0x2026) : start;
        };
        QStringList lines;
        const PreviewLabels& labels = *m_labels.result();
        if (!labels.transcript.empty())
            lines << QChar(0x201c) + shortened(labels.transcript, 1500) + QChar(0x201d);
        QStringList fields;
        if (m_clip.entry())
            for (const auto& [name, value] : otherFieldsOf(*m_clip.entry()))
                fields << shortened(name, 60) + ": " + shortened(value, 120);
        if (!fields.empty())
            lines << fields.join(" · ");
        line->setText(lines.join("   "));
        all->setProperty("details", lines.join('\n'));
        lost->setVisible(!labels.keepsTranscript);
        transcript->setVisible(!lines.empty());
    });
    return transcript;
}

void WaveformPanel::addViewOptions(QMenu* menu, QAction* before, Session& session, LaneMeasures& measures) {
    menu->insertSeparator(before);
    auto* apart = new QAction(tr("Channels apart"), this);
    apart->setCheckable(true);
    connect(apart, &QAction::toggled, this, [this, &session](bool on) {
        session.setValue("channels", on ? "apart" : "together");
        m_view->setChannelsApart(on);
    });
    apart->setChecked(session.value("channels") == "apart");
    menu->insertAction(before, apart);
    const auto submenu = [&](const QString& title) {
        auto* added = new QMenu(title, menu);
        menu->insertMenu(before, added);
        return added;
    };
    addNumberMenu(
        submenu(tr("FFT size")), session, "fft_size", {0, 128, 256, 512, 1024, 2048, 4096, 8192}, 0,
        [](int size) { return size == 0 ? tr("About 30 ms") : tr("%1 samples").arg(size); },
        [this, &measures](int size) {
            m_view->setFftSize(size);
            measures.setFftSize(size);
        });
    addNumberMenu(
        submenu(tr("Spectrogram range")), session, "range_db", {40, 60, 90, 120, 150}, int(-spectrogramFloorDb),
        [](int rangeDb) { return tr("%1 dB").arg(rangeDb); }, [this](int rangeDb) { m_view->setRangeDb(rangeDb); });
}

QLayout* WaveformPanel::buildScrollBar() {
    auto* bar = new QScrollBar(Qt::Horizontal);
    bar->setAccessibleName(tr("Time"));
    connect(m_view, &WaveformView::viewChanged, bar, [this, bar] {
        const QSignalBlocker quiet(bar);
        const double perSecond = scrollSteps / m_view->totalSeconds();
        const auto page = int(std::lround((m_view->view().high - m_view->view().low) * perSecond));
        bar->setRange(0, scrollSteps - page);
        bar->setPageStep(std::max(page, 1));
        bar->setSingleStep(std::max(page / 10, 1));
        bar->setValue(int(std::lround(m_view->view().low * perSecond)));
        bar->setEnabled(page < scrollSteps);
    });
    connect(bar, &QScrollBar::valueChanged, this, [this](int value) {
        const double begin = m_view->totalSeconds() * value / scrollSteps;
        m_view->setView({begin, begin + m_view->view().high - m_view->view().low});
    });
    return column({bar}, 0, {42, 0, 48, 0});
}

QLayout* WaveformPanel::buildVariations() {
    QBoxLayout* strip = row({label(tr("Copies"), Tone::Muted)}, 1, {10, 0, 8, 0});
    strip->addSpacing(6);
    for (int copy = 0; copy < variationCount; ++copy) {
        auto* variation = new VariationButton(copy);
        strip->addWidget(variation, 1);
        connect(variation, &QAbstractButton::clicked, this, [this, copy] {
            m_preview.setCopy(copy);
            m_player.audition();
        });
        connect(&m_preview, &Preview::outdated, variation, [this, variation, copy] {
            variation->setChecked(m_preview.copy() == copy);
            variation->setStale();
        });
        connect(&m_preview, &Preview::variationRendered, variation,
                [variation, copy](int which, const Variation& result) {
                    if (which == copy)
                        variation->setVariation(result);
                });
    }
    return strip;
}

void WaveformPanel::showClip() {
    const bool failed = !m_clip.problem().isEmpty();
    setCurrentIndex(failed || m_clip.ref().file.empty() ? 1 : 0);
    m_empty->setText(failed ? tr("This file cannot be read") : tr("Drop audio here"),
                     failed ? m_clip.problem()
                            : tr("A recording, or a whole folder of them. Your files are never changed."));
    const std::int64_t copy = m_preview.copy();
    m_name->setText(copy < variationCount ? text(m_clip.ref().key)
                                          : tr("%1, copy %2").arg(text(m_clip.ref().key), QString::number(copy)));
    QStringList warnings =
        m_clip.warnings() + textList(m_preview.result().output.record.warnings) + textList(m_labels.result()->warnings);
    if (!m_labels.problem().isEmpty())
        warnings << tr("The labels cannot be shown. %1").arg(m_labels.problem());
    for (const Diagnostic& note : notesOnLastTaps(m_document.chain()))
        warnings << diagnosticText(note);
    warnings.removeDuplicates();
    for (QString& warning : warnings)
        warning = warningText(warning, m_document.chain());
    m_warnings->setVisible(!warnings.empty());
    m_warnings->setText(countText(warnings.size(), tr("%1 warning"), tr("%1 warnings")));
    setNameAndHelp(m_warnings, tr("Warnings"), warnings.join('\n'));
}

void WaveformPanel::showListening() {
    const Focus& focus = m_preview.focus();
    const QString step = m_document.title(focus.stepId);
    QStringList lines;
    if (focus.kind == Focus::Kind::UpToStep)
        lines << tr("Listening up to %1.").arg(step);
    if (focus.kind == Focus::Kind::Added)
        lines << tr("Listening only to what %1 adds.").arg(focus.stepId.empty() ? tr("the chain") : step);
    if (focus.kind == Focus::Kind::HeldValue) {
        const Parameter* parameter = m_document.step(focus.stepId)->schema->find(focus.parameter);
        lines << tr("Listening to %1 held at %2.").arg(step, valueText(parameter, focus.value));
    }
    if (focus.kind == Focus::Kind::OtherChain)
        lines << tr("Listening to %1.").arg(focus.title);
    if (m_preview.everyStep())
        lines << tr("Every step is applied, whatever its probability.");
    m_listening->setMessage(lines.join(' '));
}

} // namespace sonoloom::ui
