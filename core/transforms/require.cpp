// Rejects a clip whose duration, level or share of pauses is outside an interval.
#include "core/engine/lower/transform.h"
#include "core/transforms/noise_level.h"

#include <fmt/core.h>

namespace sonoloom::require {

constexpr Parameter duration{.kind = Kind::Bounds,
                             .name = "duration",
                             .label = "Duration",
                             .help = "The durations that pass.",
                             .unit = Unit::Seconds,
                             .limits = {0, 1e7},
                             .usual = {0, 60}};
constexpr Parameter peakDb{.kind = Kind::Bounds,
                           .name = "peak_db",
                           .label = "Peak",
                           .help = "The peak levels that pass, relative to full scale.",
                           .unit = Unit::Decibel,
                           .limits = {-200, 200},
                           .usual = {-60, 12}};
constexpr Parameter rmsDb{.kind = Kind::Bounds,
                          .name = "rms_db",
                          .label = "RMS level",
                          .help = "The RMS levels that pass, relative to full scale.",
                          .unit = Unit::Decibel,
                          .limits = {-200, 200},
                          .usual = {-80, 0}};
constexpr Parameter activePercent{
    .kind = Kind::Bounds,
    .name = "active_percent",
    .label = "Active share",
    .help = "The shares of the clip outside its pauses that pass, as an active SNR finds them.",
    .unit = Unit::Percent,
    .limits = {0, 100}};

// An end that is at the parameter's limit is open, so silence passes where there is no lower bound.
void demand(Builder& build, const Draw& draw, const Parameter& parameter, const std::function<Scalar()>& measure) {
    const Interval bounds = draw.bounds(parameter);
    const bool hasLow = bounds.low > parameter.limits.low;
    const bool hasHigh = bounds.high < parameter.limits.high;
    if (!hasLow && !hasHigh)
        return;
    build.rejectIf(measure(), [=, &parameter](double measured) {
        const double value = parameter.unit == Unit::Decibel ? 20 * std::log10(measured) : measured;
        // A clip that was just normalised to the bound must not fail by a float's last bit.
        const double slack = parameter.unit == Unit::Decibel ? 1e-5 : 0;
        const bool isLow = hasLow && value < bounds.low - slack;
        if (!isLow && !(hasHigh && value > bounds.high + slack))
            return std::string();
        return fmt::format("{} is {:.6g} {}, {} {}.", parameter.name, value, symbolOf(parameter.unit),
                           isLow ? "under the least of" : "over the most of", isLow ? bounds.low : bounds.high);
    });
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    demand(build, draw, duration, [&] { return input.shape.seconds(); });
    demand(build, draw, peakDb, [&] { return build.peak(input); });
    demand(build, draw, rmsDb, [&] { return build.rms(input); });
    demand(build, draw, activePercent, [&] { return measureActivity(build, input, Term::Kind::ActiveShare) * 100; });
    return input;
}

extern const Schema schema{
    .type = "Require",
    .label = "Require",
    .category = Category::Output,
    .summary = "Rejects clips that are too short, long, quiet, loud or full of pauses here, and records why.",
    .phrase = "Keeps all clips[duration? of {duration}][peak_db?, peak {peak_db}FS][rms_db?, RMS "
              "{rms_db}FS][active_percent?, {active_percent} active]",
    .keywords = "reject, discard, quality check, VAD, gate",
    .parameters = parameterList<duration, peakDb, rmsDb, activePercent>,
    .lower = lower};

} // namespace sonoloom::require
