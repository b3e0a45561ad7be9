#include "ui/audio/selection_spectra.h"

#include "ui/look/controls.h"
#include "ui/look/scales.h"
#include "ui/look/theme.h"

#include <QList>
#include <QPen>
#include <QPoint>
#include <QSharedPointer>
#include <QStringList>

#include <algorithm>
#include <cmath>

namespace sonoloom::ui {

SelectionSpectra::SelectionSpectra(Preview& preview, LaneMeasures& measures)
    : Plot(QObject::tr("Spectra of the selection")), m_preview(preview), m_measures(measures) {
    setFixedWidth(230);
    hide();
    auto* throttle = new RefreshThrottle(this, 50, [this] { refresh(); });
    connect(&measures, &LaneMeasures::changed, this, [this, throttle] {
        setVisible(m_measures.result().hasSelection);
        throttle->request();
    });
    toolTipAt = [this](QPoint point) {
        const double frequencyHz = xAxis->pixelToCoord(point.x());
        QStringList lines{QObject::tr("%1 Hz").arg(numberText(frequencyHz))};
        for (const Side side : bothSides) {
            const LaneMeasures::Spectrum& spectrum = m_measures.result().spectra[side];
            if (!spectrum.levelsDb.empty() && frequencyHz <= spectrum.rate / 2.0) {
                const auto bin =
                    std::size_t(std::lround(frequencyHz * 2 / spectrum.rate * double(spectrum.levelsDb.size() - 1)));
                lines << QObject::tr("%1: %2 dB")
                             .arg(signalName(m_preview.result().lanes.shown[side].choice),
                                  QString::number(spectrum.levelsDb[bin], 'f', 1));
            }
        }
        return lines.join('\n');
    };
}

void SelectionSpectra::refresh() {
    constexpr double lowestHz = 40;
    restart();
    QList<Key> keys;
    double topHz = 2 * lowestHz;
    double loudestDb = -100;
    for (const Side side : bothSides) {
        const LaneMeasures::Spectrum& spectrum = m_measures.result().spectra[side];
        if (spectrum.levelsDb.empty())
            continue;
        const QColor colour = side == Side::Upper ? theme().muted : theme().accent;
        QCPGraph* curve = addGraph();
        curve->setPen(QPen(colour, 1));
        const double binHz = spectrum.rate / 2.0 / double(spectrum.levelsDb.size() - 1);
        for (std::size_t bin = 1; bin < spectrum.levelsDb.size(); ++bin)
            curve->addData(double(bin) * binHz, spectrum.levelsDb[bin]);
        topHz = std::max(topHz, spectrum.rate / 2.0);
        loudestDb = std::max<double>(loudestDb, std::ranges::max(spectrum.levelsDb));
        keys << Key{signalName(m_preview.result().lanes.shown[side].choice), colour};
    }
    setHeading(QObject::tr("Mean spectrum, dB"), keys);
    const auto ticks = QSharedPointer<QCPAxisTickerText>::create();
    for (const double frequencyHz : {100, 300, 1000, 3000, 10000})
        ticks->addTick(frequencyHz, frequencyHz == 100   ? QObject::tr("100 Hz")
                                    : frequencyHz == 300 ? QString()
                                                         : frequencyText(frequencyHz));
    xAxis->setScaleType(QCPAxis::stLogarithmic);
    xAxis->setTicker(ticks);
    xAxis->setRange(lowestHz, topHz);
    const double highDb = 10 * std::ceil(loudestDb / 10 + 0.2);
    yAxis->setRange(highDb - 80, highDb);
    replot();
}

} // namespace sonoloom::ui
