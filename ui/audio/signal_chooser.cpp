#include "ui/audio/signal_chooser.h"

#include "ui/look/controls.h"
#include "ui/look/theme.h"

#include <QAction>
#include <QComboBox>
#include <QFontMetrics>
#include <QMenu>
#include <QObject>
#include <QStringList>
#include <QWheelEvent>

#include <algorithm>
#include <vector>

namespace sonoloom::ui {
namespace {

QString entryTextOf(const OfferedSignal& signal, const Record& record) {
    QStringList details;
    if (!signal.speaker.empty())
        details << text(signal.speaker);
    if (signal.source > 0)
        details << pathText(Path(record.sources[std::size_t(signal.source)].key).filename());
    return signalName(signal.choice) + (details.empty() ? "" : ": " + details.join(", "));
}

// How to get the signals that the user may be looking for; empty if the chain makes them.
QString hintOnTaps(const RenderedClip& output) {
    if (output.record.isConversation && !output.tapNames.contains("speaker1"))
        return QObject::tr("For one speaker alone, tick the conversation's Speaker tracks");
    return output.audio && output.tapNames.empty() ? QObject::tr("For a clean target, add a Tap step") : QString();
}

// Its list opens as a menu, which can hold a submenu.
class SignalChooser final : public QComboBox {
public:
    SignalChooser(Preview& preview, Side side) : m_preview(preview), m_side(side) {
        setNameAndHelp(this, side == Side::Upper ? tr("Upper lane") : tr("Lower lane"),
                       tr("What this lane shows and plays."));
        setProperty("flat", true);
        setFocusPolicy(Qt::TabFocus);
        setFont(strongFont());
        setStyleSheet("QComboBox { color: palette(window-text); }");
        setCursor(Qt::PointingHandCursor);
        connect(&preview, &Preview::rendered, this, &SignalChooser::fill);
        connect(this, &QComboBox::activated, this,
                [this](int index) { m_preview.setSignal(m_side, m_offered[std::size_t(index)].choice); });
        fill();
    }

    void showPopup() override {
        constexpr int mostPartnersInline = 3;
        const auto isPartner = [](const OfferedSignal& signal) {
            return signal.choice.kind == SignalChoice::Kind::Partner;
        };
        const auto partnerCount = std::ranges::count_if(m_offered, isPartner);
        auto* menu = new QMenu(this);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        QMenu* partners = partnerCount > mostPartnersInline ? nullptr : menu;
        for (int index = 0; const OfferedSignal& signal : m_offered) {
            if (isPartner(signal) && partners == nullptr)
                partners = menu->addMenu(tr("%1 partners").arg(partnerCount));
            QAction* entry = (isPartner(signal) ? partners : menu)->addAction(menuText(itemText(index)));
            entry->setCheckable(true);
            entry->setChecked(index++ == currentIndex());
            connect(entry, &QAction::triggered, this,
                    [this, choice = signal.choice] { m_preview.setSignal(m_side, choice); });
        }
        if (const QString hint = hintOnTaps(m_preview.result().output); !hint.isEmpty())
            menu->addAction(hint)->setEnabled(false);
        connect(menu, &QMenu::aboutToHide, this, &QComboBox::hidePopup);
        menu->popup(mapToGlobal(rect().bottomLeft()));
    }

protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }

private:
    void fill() {
        const PreviewResult& result = m_preview.result();
        const LaneSignal& shown = result.lanes.shown[m_side];
        m_offered = result.lanes.offered.empty() ? std::vector<OfferedSignal>{shown} : result.lanes.offered;
        clear();
        for (const OfferedSignal& signal : m_offered)
            addItem(entryTextOf(signal, result.output.record));
        setCurrentIndex(int(std::ranges::find(m_offered, shown.choice, &OfferedSignal::choice) - m_offered.begin()));
        setFixedWidth(std::min(QFontMetrics(strongFont()).horizontalAdvance(currentText()) + 36, 300));
    }

    Preview& m_preview;
    Side m_side;
    std::vector<OfferedSignal> m_offered;
};

} // namespace

QComboBox* makeSignalChooser(Preview& preview, Side side) {
    return new SignalChooser(preview, side);
}

} // namespace sonoloom::ui
