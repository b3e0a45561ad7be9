// Tunes a chain's ranges and probabilities until its outputs lie as near to a reference set as they can.
#pragma once

#include "core/measure/fit/tunables.h"
#include "core/measure/survey.h"

namespace sonoloom {

struct FitChange {
    Tunable tunable;
    Interval before;
    Interval after;
};

struct Fit {
    // Of the fitted chain, on draws that the search did not see. A measure that still differs is a CannotReach finding.
    Survey survey;
    double distanceBefore = 0; // Of the chain as it was, on those draws. Infinite if it gave no sound.
    std::vector<FitChange> changes;

    const Chain& chain() const { return survey.job.chain; }
};

// The job has a reference. `locks` are as withoutLocked() takes them. `progress` gets a rough share from 0 to 1 and the
// distance so far, on the calling thread. Throws UsageError if nothing may be tuned, else as runSurvey() does.
Fit fitChain(Engine& engine, const SurveyJob& job, std::span<const std::string> locks,
             const std::function<void(double share, double distance)>& progress = {}, const std::stop_token& stop = {});

// "5 to 40 dB", in the unit of the chain file, or with `asShown` in that of a form.
std::string formatTunable(const Tunable& tunable, Interval value, bool asShown);

} // namespace sonoloom
