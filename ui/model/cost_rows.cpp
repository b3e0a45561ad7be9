#include "ui/model/cost_rows.h"

#include "core/base/spreadsheet_cell.h"
#include "ui/model/wording.h"

#include <QStringList>

#include <span>

namespace sonoloom::ui {
namespace {

std::optional<std::size_t> peakIn(const Forecast& forecast, const std::string& id) {
    const auto found = std::ranges::find(forecast.steps, id, &Forecast::StepPeak::id);
    return found != forecast.steps.end() ? std::optional(found->peakBytes) : std::nullopt;
}

QString csvCell(const QString& cell) {
    return text(spreadsheetCell(cell.toStdString()));
}

std::vector<CostRow> stepRows(const Profile& profile) {
    std::vector<CostRow> rows;
    for (Activity activity = stageCount; activity < profile.summary.activityCount(); ++activity) {
        const TracedStep& step = *profile.summary.stepOf(activity);
        rows.push_back(
            {.activity = activity,
             .step = step,
             .label = profile.labels[std::size_t(activity)],
             .depth = step.parent < 0 ? 0 : rows[std::size_t(step.parent)].depth + 1,
             .costs = profile.totals().activities[std::size_t(activity)],
             .forecastBytes = peakIn(profile.forecasts.device, step.id),
             .gpuForecastBytes = profile.forecasts.gpu ? peakIn(*profile.forecasts.gpu, step.id) : std::nullopt});
        rows.back().hasRun = rows.back().costs.totalMs > 0 || rows.back().costs.perClip.clips > 0;
        if (const auto times = profile.drawTimes.find(step.id); times != profile.drawTimes.end())
            rows.back().costs.perClip = times->second;
    }
    return rows;
}

void addPinnedSteps(std::vector<CostRow>& rows, const Profile& pinned) {
    for (const CostRow& old : stepRows(pinned)) {
        const auto same = std::ranges::find_if(rows, [&](const CostRow& row) {
            return !row.pinned && row.step.id == old.step.id && row.step.type == old.step.type;
        });
        if (same != rows.end())
            same->pinned = old.costs;
        else if (!old.label.isGroup)
            rows.push_back({.step = old.step, .label = old.label, .pinned = old.costs});
    }
}

// By seconds of audio where both are known, else by clips: a report does not say how long its input was.
std::optional<double> sizeRatio(double seconds, std::int64_t clips, double pinnedSeconds, std::int64_t pinnedClips) {
    if (seconds > 0 && pinnedSeconds > 0)
        return seconds / pinnedSeconds;
    return clips > 0 && pinnedClips > 0 ? std::optional(double(clips) / double(pinnedClips)) : std::nullopt;
}

// Time counts as it is spent, but audio only when its clip finishes. This factor adds the audio of unfinished clips,
// at the pace of the finished ones.
double unfinishedFactor(double totalMs, double finishedMs) {
    // Spans are rounded to nanoseconds, so the two differ slightly even when every clip has finished.
    constexpr double rounding = 1.001;
    return finishedMs > 0 && totalMs > rounding * finishedMs ? totalMs / finishedMs : 1;
}

double unfinishedFactor(const Profile& profile) {
    double totalMs = 0;
    double finishedMs = 0;
    for (const ActivityTotals& step : std::span(profile.totals().activities).subspan(stageCount)) {
        totalMs += step.totalMs;
        finishedMs += step.finishedMs;
    }
    return unfinishedFactor(totalMs, finishedMs);
}

// As sizeRatioOf(), but it counts only the clips that the step was applied to.
std::optional<double> stepRatio(const ActivityTotals& step, const ActivityTotals& old) {
    std::optional<double> ratio = sizeRatio(step.audioSeconds, step.perClip.clips, old.audioSeconds, old.perClip.clips);
    if (ratio)
        *ratio *= unfinishedFactor(step.totalMs, step.finishedMs) / unfinishedFactor(old.totalMs, old.finishedMs);
    return ratio;
}

void compare(CostRow& row, const ActivityTotals& old, const Profile& profile, const Profile& pinned) {
    std::optional<double> ratio;
    // Decoding runs ahead of the steps and encoding behind them, so a stage has no speed-up in mid-job.
    if (row.isStage() && profile.totals().finished)
        ratio = sizeRatioOf(profile, pinned);
    else if (row.activity >= stageCount)
        ratio = stepRatio(profile.totals().activities[std::size_t(row.activity)], old);
    row.pinnedMs = old.totalMs * ratio.value_or(sizeRatioOf(profile, pinned).value_or(1));
    if (ratio && row.share && old.totalMs > 0 && row.costs.totalMs > 0)
        row.speedUp = *ratio * old.totalMs / row.costs.totalMs;
}

} // namespace

std::optional<double> sizeRatioOf(const Profile& profile, const Profile& pinned) {
    std::optional<double> ratio = sizeRatio(profile.totals().audioSeconds, profile.totals().clips,
                                            pinned.totals().audioSeconds, pinned.totals().clips);
    if (ratio)
        *ratio *= unfinishedFactor(profile) / unfinishedFactor(pinned);
    return ratio;
}

std::vector<CostRow> costRows(const Profile& profile, const Profile* pinned) {
    if (profile.labels.empty())
        return {};
    std::vector<CostRow> rows = stepRows(profile);
    if (pinned != nullptr)
        addPinnedSteps(rows, *pinned);
    for (Activity stage = 0; stage < stageCount; ++stage) {
        const auto index = std::size_t(stage);
        CostRow row{.activity = stage, .label = profile.labels[index], .costs = profile.totals().activities[index]};
        row.hasRun = row.costs.totalMs > 0;
        if (pinned != nullptr && pinned->totals().activities[index].totalMs > 0)
            row.pinned = pinned->totals().activities[index];
        if (row.hasRun || row.pinned)
            rows.push_back(std::move(row));
    }
    const auto works = [](const CostRow& row) { return row.hasRun && isWork(row.activity); };
    double workMs = 0;
    for (const CostRow& row : rows)
        workMs += works(row) ? row.costs.totalMs : 0;
    for (CostRow& row : rows) {
        if (works(row) && workMs > 0)
            row.share = row.costs.totalMs / workMs;
        if (pinned != nullptr && row.pinned)
            compare(row, *row.pinned, profile, *pinned);
    }
    return rows;
}

QByteArray costsAsCsv(const Profile& profile, const Profile* pinned) {
    const auto cell = [](const auto& value) { return value ? QString::number(*value) : QString(); };
    QString csv = "id,type,device,applied,time_ms,timed_runs,median_ms,p10_ms,p90_ms,peak_bytes,forecast_bytes,"
                  "gpu_forecast_bytes,soak_growth_bytes,time_share,clip_peak_bytes,pinned_time_ms,pinned_peak_bytes,"
                  "speed_up\n";
    for (const CostRow& row : costRows(profile, pinned)) {
        const ActivityTotals& costs = row.costs;
        csv += QStringList{csvCell(text(row.step.id)),
                           csvCell(row.isStage() ? row.label.title : text(row.step.type)),
                           csvCell(text(profile.totals().device)),
                           row.hasRun ? "true" : "false",
                           QString::number(costs.totalMs),
                           QString::number(costs.perClip.clips),
                           QString::number(costs.perClip.medianMs),
                           QString::number(costs.perClip.lowMs),
                           QString::number(costs.perClip.highMs),
                           QString::number(costs.peakBytes),
                           cell(row.forecastBytes),
                           cell(row.gpuForecastBytes),
                           profile.isSoak() ? QString::number(costs.growthBytes) : QString(),
                           cell(row.share),
                           QString::number(costs.clipPeakBytes),
                           row.pinned ? QString::number(row.pinned->totalMs) : QString(),
                           row.pinned ? QString::number(row.pinned->peakBytes) : QString(),
                           cell(row.speedUp)}
                   .join(',') +
               '\n';
    }
    return csv.toUtf8();
}

} // namespace sonoloom::ui
