#include "ui/model/lane_measures.h"

#include "core/preview/picture.h"

#include <cmath>

namespace sonoloom::ui {

LaneMeasures::LaneMeasures(OpenClip& clip, Preview& preview, Player& player, QObject* parent)
    : QObject(parent), m_clip(clip), m_preview(preview), m_player(player) {
    // The player places the selection anew in each render.
    connect(&player, &Player::selectionChanged, this, &LaneMeasures::measure);
}

void LaneMeasures::setFftSize(int size) {
    m_fftSize = size;
    measure();
}

void LaneMeasures::measure() {
    const PreviewResult& shown = m_preview.result();
    const bool selectsAll = m_clip.isLong() && m_clip.selection().high > 0;
    BothSides<Interval> parts;
    for (const Side side : bothSides) {
        const SharedAudio& audio = shown.lanes.shown[side].audio;
        const Interval part = m_player.selectionOn(side);
        if (audio && selectsAll)
            parts[side] = {0, audio->shape().seconds()};
        else if (audio && part.high > part.low && !m_player.selectsLabel())
            parts[side] = {part.low - shown.input.offsetSeconds, part.high - shown.input.offsetSeconds};
    }
    // What a step adds stands in the output's place, and a tap is no part of that.
    const bool hasOutput = shown.focus.kind != Focus::Kind::Added;
    m_worker.replacePending(
        [this, lanes = shown.lanes.shown, parts, hasOutput, fftSize = m_fftSize](const Worker::Context& context) {
            Result result{hasOutput ? compareLanes(lanes, parts[Side::Lower]) : LaneComparison()};
            for (const Side side : bothSides) {
                if (parts[side].high <= parts[side].low)
                    continue;
                const Audio& audio = *lanes[side].audio;
                const int rate = audio.shape().rate;
                const FrameRange range =
                    FrameRange{std::llround(parts[side].low * rate), std::llround(parts[side].high * rate)}.within(
                        audio.shape().range());
                if (range.empty())
                    continue;
                result.hasSelection = true;
                result.spectra[side] = {meanSpectrumDb(audio, range, fftSize > 0 ? fftSize : usualFftSize(rate)), rate,
                                        double(range.size()) / rate};
            }
            context.post([this, result] {
                m_result = result;
                emit changed();
            });
        });
}

} // namespace sonoloom::ui
