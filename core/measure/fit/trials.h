// Measures one chain after another on the same draws of the same excerpts, so that only the chain differs.
#pragma once

#include "core/measure/fit/tunables.h"
#include "core/measure/survey.h"

namespace sonoloom {

// Whether it has a codec.
bool holdsSlowSteps(const Chain& chain);

class Trials {
public:
    // Reads the excerpts. Throws Error if none has sound, and Cancelled. The engine and the job outlive this.
    Trials(Engine& engine, const SurveyJob& job, std::span<const Tunable> tunables, std::stop_token stop);

    // Half the highest sample rate among the excerpts.
    double nyquistHz() const;

    // ReferenceSet::differencesOf() its outputs. Empty for a chain that breaks a rule, or gives too few. Throws
    // Cancelled.
    std::vector<double> differencesOf(const Chain& chain) const;

private:
    struct Trial {
        const ClipRef* clip = nullptr;
        SharedAudio excerpt;
        ClipIdentity identity;
    };

    void readExcerpts();
    void chooseEvenDraws(std::span<const Tunable> tunables);

    Engine& m_engine;
    const SurveyJob& m_job;
    std::stop_token m_stop;
    std::vector<Trial> m_trials;
};

} // namespace sonoloom
