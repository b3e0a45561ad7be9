#include "core/engine/forecast/ceiling_check.h"

#include "core/engine/lower/builder.h"

namespace sonoloom {
namespace {

void bypassStepsThatNeverRun(Step& step) {
    step.enabled = step.enabled && step.p > 0;
    for (Step& child : step.children)
        bypassStepsThatNeverRun(child);
}

} // namespace

bool findTrialDraw(Fit wanted, const Chain& chain, const std::optional<Shape>& input, const Budget& budget,
                   SoundLibrary& sounds, const std::stop_token& stop) {
    constexpr int draws = 8;
    // A trial applies each step whatever its probability.
    Chain trial = chain;
    bypassStepsThatNeverRun(trial.root);
    ClipState run;
    int drawsWithNoSound = 0;
    for (int seed = 0; seed < draws; ++seed) {
        Builder builder({.chain = trial, .sounds = sounds, .applyEveryStep = true, .stop = stop}, run.record);
        const DrawContext context{RandomKey().with(std::uint64_t(seed)), seed};
        const Signal signal = builder.addSource(shapeOnly(input.value_or(Shape{1, 16000, 16000}), false));
        try {
            const Signal audio = builder.apply(trial.root, signal, context);
            // Bands that have no room at an assumed rate may have it at the clips' own.
            run.program = builder.finish(input ? builder.applyFeatures(audio, context) : audio);
        } catch (const FileError& error) {
            // A damaged sound fails only the clips that draw it. A step with no readable sound would fail them all.
            if (!error.diagnostic().step.empty() && ++drawsWithNoSound == draws)
                throw;
            continue;
        } catch (const Rejected&) {
            continue;
        }
        if ((chooseSchedule(run, budget, budget.clipBytes).peakBytes <= budget.clipBytes) == (wanted == Fit::Fits))
            return true;
    }
    return false;
}

std::vector<Forecast> forecastOrRefuse(const Chain& chain, const LongestClips& clips, const Budget& budget,
                                       SoundLibrary& sounds, const std::stop_token& stop, bool hasFailed) {
    std::vector<Forecast> forecasts;
    MemoryBound largest;
    bool isTooLow = false;
    for (const Shape& shape : clips.shapes) {
        const MemoryBound bound = boundMemory(chain, shape, clips.havePairs ? 1 : 0, budget, sounds, stop);
        if (bound.enoughBytes > budget.clipBytes && !isTooLow)
            isTooLow = hasFailed || bound.certainBytes > budget.clipBytes ||
                       findTrialDraw(Fit::TooLarge, chain, shape, budget, sounds, stop);
        forecasts.push_back(bound.forecast);
        if (bound.enoughBytes > largest.enoughBytes)
            largest = bound;
    }
    if (!isTooLow)
        return forecasts;
    const auto step = largest.largestStep < 0 ? Forecast::StepPeak() : largest.forecast.steps[largest.largestStep];
    budget.refuse(largest.enoughBytes, step.id, step.type);
}

} // namespace sonoloom
