#include "ui/audio/lane_titles.h"

#include <QObject>
#include <QStringList>

#include <algorithm>
#include <cstdlib>
#include <optional>

namespace sonoloom::ui {

QString laneFactsText(const OpenClip& clip, const PreviewResult& result, Side side) {
    const LaneSignal& lane = result.lanes.shown[side];
    if (!lane.audio)
        return {};
    const bool isLongFile = clip.isLong() && lane.source == 0;
    const double seconds = lane.audio->shape().seconds();
    QStringList facts{durationText(seconds), formatText(lane.audio->shape())};
    if (isLongFile)
        facts[0] = clockText(clip.shape().seconds(), 0);
    else if (lane.startSeconds > 0)
        facts[0] = QObject::tr("Its part from %1 to %2")
                       .arg(clockText(lane.startSeconds, 0), clockText(lane.startSeconds + seconds, 0));
    else if (clip.isLong() && lane.source < 0)
        facts[0] = QObject::tr("Previewing %1 to %2 as a clip of its own")
                       .arg(clockText(result.input.span().low, 0), clockText(result.input.span().high, 0));
    if (isLongFile && clip.scannedShare() < 1)
        facts << QObject::tr("reading the waveform, %1%").arg(int(100 * clip.scannedShare()));
    else if (!isLongFile)
        facts << (lane.levels.peakDb <= silenceDb ? QObject::tr("silent")
                                                  : QObject::tr("%1 LUFS · peak %2 dB")
                                                        .arg(lane.levels.loudnessLufs, 0, 'f', 1)
                                                        .arg(lane.levels.peakDb, 0, 'f', 1));
    return facts.join(" · ");
}

QString missingSignalText(const PreviewResult& result, Side side) {
    if (!result.output.audio || result.chosen[side] == result.lanes.shown[side].choice)
        return {};
    if (const std::optional<Diagnostic>& failure = result.lanes.failures[side])
        return QObject::tr("\"%1\" cannot be shown. %2").arg(signalName(result.chosen[side]), diagnosticText(*failure));
    return QObject::tr("This draw has no \"%1\"").arg(signalName(result.chosen[side]));
}

QString moreSignalsText(const PreviewResult& result) {
    constexpr qsizetype mostNames = 3;
    QStringList names;
    for (const OfferedSignal& signal : result.lanes.offered) {
        if (signal.choice.kind != SignalChoice::Kind::Tap && signal.choice.kind != SignalChoice::Kind::Partner)
            continue;
        if (std::ranges::count(result.chosen.values, signal.choice) > 0)
            return {};
        names << signalName(signal.choice);
    }
    if (names.size() > mostNames)
        names = names.first(mostNames) << QString(QChar(0x2026));
    return names.empty() ? QString() : QObject::tr("Also in this menu: %1").arg(names.join(", "));
}

QString comparisonText(const LaneMeasures::Result& measures, int rate) {
    const auto& [snrDb, lagFrames] = measures.comparison;
    QStringList parts;
    if (snrDb)
        parts << (measures.hasSelection ? QObject::tr("SNR %1 dB in the selection") : QObject::tr("SNR %1 dB"))
                     .arg(*snrDb, 0, 'f', 1);
    if (lagFrames == 0) {
        parts << QObject::tr("aligned");
    } else if (lagFrames) {
        const QString amount = countText(std::abs(*lagFrames), QObject::tr("%1 sample"), QObject::tr("%1 samples"));
        parts << (*lagFrames > 0 ? QObject::tr("output lags by %1 (%2)") : QObject::tr("output leads by %1 (%2)"))
                     .arg(amount, timeText(1e3 * double(std::abs(*lagFrames)) / rate));
    }
    return parts.join(" · ");
}

QString labelLossesText(const LabelCounts& counts) {
    QStringList parts;
    if (counts.cut > 0)
        parts << QObject::tr("%1 cut").arg(countText(counts.cut));
    if (counts.split > 0)
        parts << QObject::tr("%1 split").arg(countText(counts.split));
    if (counts.dropped > 0)
        parts << QObject::tr("%1 dropped").arg(countText(counts.dropped));
    return parts.empty() ? QString() : QObject::tr("Labels: %1").arg(parts.join(", "));
}

} // namespace sonoloom::ui
