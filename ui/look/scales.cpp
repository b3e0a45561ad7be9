#include "ui/look/scales.h"

#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QObject>
#include <QPainter>

#include <cmath>

namespace sonoloom::ui {

QString frequencyText(double frequencyHz) {
    return frequencyHz >= 1000 ? numberText(frequencyHz / 1000) + 'k' : numberText(frequencyHz);
}

void paintTimeRuler(QPainter& painter, const QRect& box, Interval seconds) {
    const double perSecond = box.width() / (seconds.high - seconds.low);
    double step = 0;
    for (const double candidate : {0.001, 0.002, 0.005, 0.01, 0.02, 0.05,  0.1,   0.2,   0.5,   1.0,    2.0,
                                   5.0,   10.0,  15.0,  30.0, 60.0, 120.0, 300.0, 600.0, 900.0, 1800.0, 3600.0}) {
        step = candidate;
        if (step * perSecond >= 76)
            break;
    }
    while (step * perSecond < 76)
        step *= 2;
    const int decimals = std::max(0, int(std::ceil(-std::log10(step) - 1e-9)));
    painter.setFont(smallFont());
    for (auto tick = std::int64_t(std::ceil(seconds.low / step)); double(tick) * step <= seconds.high; ++tick) {
        const int x = box.left() + int((double(tick) * step - seconds.low) * perSecond);
        painter.fillRect(x, box.top(), 1, 6, theme().muted);
        painter.setPen(theme().muted);
        painter.drawText(QRect(x + 4, box.top() + 1, 80, box.height()), Qt::AlignVCenter,
                         clockText(double(tick) * step, decimals));
    }
}

void paintFrequencyScale(QPainter& painter, const QRect& spectrogram, const FrequencyAxis& axis) {
    if (spectrogram.isEmpty())
        return;
    painter.setFont(smallFont());
    painter.setPen(theme().muted);
    const int height = painter.fontMetrics().height();
    std::vector<int> taken;
    // The roundest frequencies are labelled first, and the others only where there is room.
    for (const double frequencyHz :
         {1000, 4000, 16000, 100, 8000, 2000, 500, 250, 6000, 12000, 20000, 32000, 64000, 50}) {
        const int y = spectrogram.bottom() - int(axis.shareOf(frequencyHz) * spectrogram.height());
        if (y < spectrogram.top() + height / 3 || y > spectrogram.bottom() - height * 4 / 3 ||
            std::ranges::any_of(taken, [&](int other) { return std::abs(other - y) < height * 5 / 4; }))
            continue;
        taken.push_back(y);
        painter.fillRect(spectrogram.left() - 3, y, 3, 1, theme().muted);
        painter.drawText(QRect(0, y - height / 2, spectrogram.left() - 6, height), Qt::AlignRight,
                         frequencyText(frequencyHz));
    }
    painter.drawText(QRect(0, spectrogram.bottom() - height + 2, spectrogram.left() - 6, height), Qt::AlignRight,
                     QObject::tr("Hz"));
}

} // namespace sonoloom::ui
