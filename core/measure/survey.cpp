#include "core/measure/survey.h"

#include "core/base/error.h"
#include "core/chain/step_walk.h"
#include "core/datasets/audio_changes.h"
#include "core/measure/findings.h"
#include "core/measure/parallel.h"
#include "core/measure/speech_loss.h"
#include "core/measure/speech_presence.h"

#include <condition_variable>
#include <mutex>

namespace sonoloom {
namespace {

// Keeps the clips that threads hold at one time within a share of the ceiling. One clip alone always passes.
class ClipMemory {
public:
    explicit ClipMemory(const Engine& engine) : m_ceilingBytes(engine.options().memoryBytes) {}

    // The audio counts until its last owner lets go. Throws as readSurveyed() does.
    SharedAudio read(const ClipRef& clip, const std::stop_token& stop) {
        const std::shared_ptr<SampleSource> source = openClip(clip, stop).source;
        const Frames frames = surveyedFrames(source->shape(), m_ceilingBytes);
        // Beside the input lie the output, the clean signal, and both at the rate of analysis.
        const std::size_t bytes = 4 * bytesOf({source->shape().rows, frames});
        {
            std::unique_lock lock(m_mutex);
            m_freed.wait(lock, [&] { return m_heldBytes == 0 || m_heldBytes + bytes <= m_ceilingBytes / 2; });
            m_heldBytes += bytes;
        }
        const std::shared_ptr<SharedAudio> holder(new SharedAudio, [this, bytes](const SharedAudio* held) {
            delete held;
            const std::scoped_lock lock(m_mutex);
            m_heldBytes -= bytes;
            m_freed.notify_all();
        });
        *holder = readFrames(*source, {0, frames}, stop);
        return {holder, holder->get()};
    }

    static Frames surveyedFrames(const Shape& shape, std::size_t ceilingBytes) {
        const Frames wanted =
            shape.seconds() <= longestWholeSeconds ? shape.frames : Frames(excerptSeconds * shape.rate);
        return std::min(wanted, affordableFrames(shape, ceilingBytes));
    }

private:
    std::size_t m_ceilingBytes;
    std::mutex m_mutex;
    std::condition_variable m_freed;
    std::size_t m_heldBytes = 0;
};

// The clean signal goes through these changes too, so ESTOI cannot see them.
bool isUnnatural(const TimeMap& map) {
    constexpr double greatestFactor = 2.5;
    const auto isFar = [](double factor) { return factor > greatestFactor || factor < 1 / greatestFactor; };
    double balance = 0;
    for (const TimeMap::Segment& segment : map.segments) {
        const double seconds = segment.outputEnd - segment.outputBegin;
        if (seconds > 0)
            balance += segment.isReversed() || isFar(segment.pitchFactor) || isFar(segment.input().seconds() / seconds)
                           ? seconds
                           : -seconds;
    }
    return balance > 0;
}

// Where values or steps go round with the copy number, copy 0 of each clip would show only the first of them.
std::size_t copiesInCycle(const Chain& chain) {
    std::size_t copies = 1;
    forEachEnabledStep(chain.root, [&](const Step& step) {
        for (const Setting& setting : step.settings)
            copies = std::max(copies, setting.form == Setting::Form::Each ? setting.values.size() : 1);
        if (step.schema->weighsChildren && step.setting("each") == Setting::fixed(true))
            copies = std::max(copies, step.children.size());
    });
    return copies;
}

void measureDraw(Engine& engine, const Chain& chain, const SharedAudio& input, SurveyDraw& draw,
                 const std::stop_token& stop) {
    try {
        JudgedOutput output = renderAndJudge(engine, chain, draw.clip, input, draw.record.identity, stop);
        draw.after = measureClip(*output.rendered.audio);
        draw.intelligibility = output.intelligibility;
        MemorySource source(input);
        draw.isCutAway = !output.intelligibility.estoi &&
                         draw.after.shape.seconds() < draw.before.shape.seconds() / 2 &&
                         !keepsWords(output.rendered.timeMap, source, stop);
        draw.isUnnatural = isUnnatural(output.rendered.timeMap);
        draw.record = std::move(output.rendered.record);
    } catch (const Error& error) {
        draw.error = error.what();
        draw.isRejected = error.diagnostic().code == Diagnostic::Code::Rejected;
    }
}

std::optional<SetComparison> compareWithReference(const Survey& survey) {
    SetComparison comparison;
    for (const SurveyDraw& draw : survey.draws) {
        if (draw.isFirstOfClip && draw.before.spectral)
            comparison.source.push_back(draw.before);
        if (draw.after.spectral)
            comparison.augmented.push_back(draw.after);
    }
    const std::optional<SetDistance> source = survey.job.reference->set.distanceOf(comparison.source);
    const std::optional<SetDistance> augmented = survey.job.reference->set.distanceOf(comparison.augmented);
    if (!source || !augmented)
        return std::nullopt;
    comparison.sourceDistance = *source;
    comparison.augmentedDistance = *augmented;
    return comparison;
}

} // namespace

SharedAudio readSurveyed(const ClipRef& clip, std::size_t ceilingBytes, const std::stop_token& stop) {
    const std::shared_ptr<SampleSource> source = openClip(clip, stop).source;
    return readFrames(*source, {0, ClipMemory::surveyedFrames(source->shape(), ceilingBytes)}, stop);
}

JudgedOutput renderAndJudge(Engine& engine, const Chain& chain, const ClipRef& clip, const SharedAudio& input,
                            const ClipIdentity& identity, const std::stop_token& stop) {
    const std::string tap(cleanSignalTap);
    JudgedOutput output{renderClip(engine, withInputOf(clip, chain, engine), input, identity,
                                   {.stop = stop, .mapsTime = true, .tapsCleanSignal = true}, {.names = {tap}})};
    output.intelligibility = measureIntelligibility(*output.rendered.taps.at(tap), *output.rendered.audio);
    return output;
}

std::shared_ptr<const Reference> measureReference(Engine& engine, std::span<const ClipRef> clips,
                                                  const std::stop_token& stop) {
    std::vector<ClipMeasures> measures(clips.size());
    std::vector<std::optional<Diagnostic>> problems(clips.size());
    ClipMemory memory(engine);
    forEachInParallel(clips.size(), engine.threads(), [&](std::size_t index) {
        try {
            measures[index] = measureClip(*memory.read(clips[index], stop));
            if (!measures[index].spectral)
                throw FileError(Diagnostic{.file = clips[index].file, .message = "it has under 0.1 s of sound"});
        } catch (const Error& error) {
            problems[index] = error.diagnostic();
        }
    });
    std::vector<ClipRef> used;
    std::optional<Diagnostic> first;
    for (std::size_t index = 0; index < clips.size(); ++index) {
        if (!problems[index])
            used.push_back(clips[index]);
        else if (!first)
            first = problems[index];
    }
    if (used.empty() && first) {
        first->message += clips.size() > 1 ? ", and no other clip of the reference can be used" : "";
        throw FileError(*first);
    }
    const auto leftOut = int(clips.size() - used.size());
    return std::make_shared<Reference>(
        Reference{ReferenceSet(std::move(measures)), std::move(used), leftOut, first ? describe(*first) : ""});
}

Survey runSurvey(Engine& engine, SurveyJob surveyJob, const std::function<void(const SurveyDraw&)>& drawn,
                 const std::stop_token& stop) {
    Survey survey{std::move(surveyJob)};
    const SurveyJob& job = survey.job;
    engine.check(job.chain);
    const std::size_t count = std::min(job.clips.size(), std::size_t(job.draws));
    if (count == 0)
        return survey;
    survey.draws.resize(std::size_t(job.draws));

    // A thread takes several copies of a clip, so that it is read once for them, but not all, so that one clip too
    // keeps every thread busy.
    constexpr std::size_t copiesAtOnce = 16;
    const std::size_t stride = count * copiesAtOnce;
    const std::size_t cycle = copiesInCycle(job.chain);
    ClipMemory memory(engine);
    std::mutex reporting;
    forEachInParallel(count * (1 + (survey.draws.size() - 1) / stride), engine.threads(), [&](std::size_t piece) {
        const std::size_t first = piece / count * stride + piece % count;
        SurveyDraw common{job.clips[piece % count]};
        SharedAudio input;
        try {
            input = memory.read(common.clip, stop);
            common.before = measureClip(*input);
            common.isSpeech = job.isSpeech ? *job.isSpeech : holdsSpeech(*input);
        } catch (const Error& error) {
            common.error = error.what();
        }
        for (std::size_t turn = first; turn < std::min(first + stride, survey.draws.size()); turn += count) {
            SurveyDraw& draw = survey.draws[turn] = common;
            draw.record.identity = draw.clip.identity(job.seed, std::int64_t(turn / count + turn % count % cycle));
            draw.isFirstOfClip = turn < count;
            if (input)
                measureDraw(engine, job.chain, input, draw, stop);
            if (stop.stop_requested())
                throw Cancelled();
            if (const std::scoped_lock lock(reporting); drawn)
                drawn(draw);
        }
    });
    if (job.reference)
        survey.comparison = compareWithReference(survey);
    survey.findings = findProblems(survey);
    for (SurveyFinding& finding : survey.findings) {
        if (finding.kind != SurveyFinding::Kind::Unintelligible)
            continue;
        finding.causes = findCausesOfSpeechLoss(engine, survey, stop);
        finding.stepId = finding.causes.empty() ? "" : finding.causes.front().stepId;
    }
    return survey;
}

} // namespace sonoloom
