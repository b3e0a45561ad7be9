#include "core/measure/survey.h"

#include "core/base/error.h"
#include "core/chain/step_walk.h"

#include <map>

namespace sonoloom {
namespace {

using Kind = SurveyFinding::Kind;

constexpr double nearSilentLufs = -55;
constexpr int fewestDrawsToReport = 10;

// Adds a finding if any draw has a `badness` above 0.
template <class Badness>
void findWorst(Kind kind, std::span<const SurveyDraw> draws, std::vector<SurveyFinding>& findings, Badness badness) {
    SurveyFinding finding{.kind = kind, .among = int(draws.size())};
    double worst = 0;
    for (std::size_t index = 0; index < draws.size(); ++index) {
        const double value = badness(draws[index]);
        finding.count += value > 0 ? 1 : 0;
        if (value > worst) {
            worst = value;
            finding.worstDraw = int(index);
            finding.detail = draws[index].error;
        }
    }
    if (finding.count > 0)
        findings.push_back(finding);
}

void findStepProblems(const Step& step, std::size_t place, std::span<const SurveyDraw> draws,
                      std::vector<SurveyFinding>& findings) {
    int chances = 0;
    int fired = 0;
    std::map<std::string, std::vector<int>> drawsOfFile;
    for (std::size_t index = 0; index < draws.size(); ++index) {
        const std::vector<StepRecord>& steps = draws[index].record.steps;
        if (place >= steps.size() || (steps[place].parent >= 0 && !steps[std::size_t(steps[place].parent)].applied))
            continue;
        ++chances;
        fired += steps[place].applied ? 1 : 0;
        for (const DrawnValue& drawn : steps[place].values) {
            const auto* text = std::get_if<std::string>(&drawn.value);
            if (text == nullptr || !std::filesystem::path(*text).has_extension())
                continue;
            if (std::vector<int>& uses = drawsOfFile[*text]; uses.empty() || uses.back() != int(index))
                uses.push_back(int(index));
        }
    }
    if (step.enabled && fired == 0 && chances >= fewestDrawsToReport)
        findings.push_back({.kind = Kind::NeverFires, .among = chances, .stepId = step.id});
    std::size_t allUses = 0;
    for (const auto& [file, uses] : drawsOfFile)
        allUses += uses.size();
    for (const auto& [file, uses] : drawsOfFile) {
        if (fired >= fewestDrawsToReport && uses.size() * 3 > allUses * 2)
            findings.push_back({.kind = Kind::MostlyOneFile,
                                .count = int(uses.size()),
                                .among = fired,
                                .worstDraw = uses.front(),
                                .stepId = step.id,
                                .detail = file});
    }
}

} // namespace

std::vector<std::size_t> spreadSample(std::size_t total, std::size_t wanted) {
    std::vector<std::size_t> indices(std::min(total, wanted));
    for (std::size_t index = 0; index < indices.size(); ++index)
        indices[index] = index * total / indices.size();
    return indices;
}

void runSurvey(Engine& engine, const SurveyJob& job, const std::function<void(SurveyDraw)>& drawn,
               const std::stop_token& stop) {
    engine.check(job.chain);
    const std::size_t count = job.clips.size();
    for (std::size_t first = 0; first < count; ++first) {
        SharedAudio input;
        Levels before;
        for (std::size_t turn = first; turn < std::size_t(job.draws); turn += count) {
            SurveyDraw draw{job.clips[first], {job.clips[first].identity(job.seed, std::int64_t(turn / count))}};
            try {
                if (!input) {
                    const auto file = openClip(draw.clip, stop).source;
                    const Shape shape = file->shape();
                    const bool whole = shape.seconds() <= longestWholeSeconds;
                    const Frames wanted = whole ? shape.frames : Frames(excerptSeconds * shape.rate);
                    const Frames affordable = affordableFrames(shape, engine.options().memoryBytes);
                    input = readFrames(*file, {0, std::min(wanted, affordable)}, stop);
                    before = measureLevels(*input);
                }
                RenderedClip rendered =
                    renderClip(engine, withInputOf(draw.clip, job.chain, engine), input, draw.record.identity, {stop});
                draw.before = before;
                draw.after = measureLevels(*rendered.audio);
                draw.secondsBefore = input->shape().seconds();
                draw.secondsAfter = rendered.audio->shape().seconds();
                draw.record = std::move(rendered.record);
            } catch (const Error& error) {
                draw.error = error.what();
            }
            if (stop.stop_requested())
                throw Cancelled();
            drawn(std::move(draw));
        }
    }
}

std::vector<SurveyFinding> findProblems(const Chain& chain, std::span<const SurveyDraw> draws) {
    std::vector<SurveyFinding> findings;
    findWorst(Kind::Fails, draws, findings, [](const SurveyDraw& draw) { return draw.error.empty() ? 0.0 : 1.0; });
    findWorst(Kind::Clips, draws, findings, [](const SurveyDraw& draw) { return draw.after.peakDb; });
    findWorst(Kind::NearSilent, draws, findings,
              [](const SurveyDraw& draw) { return draw.error.empty() ? nearSilentLufs - draw.after.loudnessLufs : 0; });
    std::size_t place = 0;
    forEachStep(chain.root, [&](const Step& step, int) { findStepProblems(step, place++, draws, findings); });
    return findings;
}

} // namespace sonoloom
