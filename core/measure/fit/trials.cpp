#include "core/measure/fit/trials.h"

#include "core/base/error.h"
#include "core/chain/chain_file.h"
#include "core/chain/step_walk.h"
#include "core/measure/data_set.h"
#include "core/measure/parallel.h"

#include <algorithm>

namespace sonoloom {
namespace {

// It sets the time that one try takes.
constexpr std::size_t usualExcerptBytes = 256 * kibibyte;

} // namespace

bool holdsSlowSteps(const Chain& chain) {
    bool holds = false;
    forEachEnabledStep(chain.root, [&](const Step& step) { holds = holds || step.schema->runsOnHost; });
    return holds;
}

Trials::Trials(Engine& engine, const SurveyJob& job, std::span<const Tunable> tunables, std::stop_token stop)
    : m_engine(engine), m_job(job), m_stop(std::move(stop)) {
    readExcerpts();
    chooseEvenDraws(tunables);
}

// Excerpts are about as long as the reference's clips, since a noise floor depends a little on that. A clip that is
// used again gives its next part, if it has one.
void Trials::readExcerpts() {
    const std::size_t trialCount = holdsSlowSteps(m_job.chain) ? 90 : 240;
    const std::vector<std::size_t> chosen = spreadSample(m_job.clips.size(), trialCount);
    const double seconds = std::clamp(m_job.reference->set.usualSeconds(), 2.0, 5.0);
    const std::size_t mostBytes = m_engine.options().memoryBytes / 4 / trialCount;
    std::vector<std::vector<SharedAudio>> parts(chosen.size());
    std::vector<std::exception_ptr> failures(chosen.size());
    forEachInParallel(chosen.size(), m_engine.threads(), [&](std::size_t index) {
        try {
            const ClipRef& clip = m_job.clips[chosen[index]];
            const std::shared_ptr<SampleSource> source = openClip(clip, m_stop).source;
            const Shape shape = source->shape();
            const std::size_t frameBytes = bytesOf({shape.rows, 1});
            const Frames quick = std::max(Frames(usualExcerptBytes / frameBytes), Frames{2} * shape.rate);
            const Frames length = std::min({Frames(seconds * shape.rate), quick, Frames(mostBytes / frameBytes)});
            const Frames count = std::clamp<Frames>(shape.frames / std::max<Frames>(length, 1), 1,
                                                    ceilDivide(Frames(trialCount), std::ssize(chosen)));
            for (Frames part = 0; part < count; ++part) {
                const Frames begin = shape.frames / count * part;
                if (SharedAudio audio = readFrames(*source, {begin, begin + length}, m_stop);
                    measureClip(*audio).spectral)
                    parts[index].push_back(std::move(audio));
            }
            if (parts[index].empty())
                throw FileError(Diagnostic{.file = clip.file, .message = "it has under 0.1 s of sound to fit on"});
        } catch (const Error&) {
            failures[index] = std::current_exception();
        }
    });
    if (std::ranges::all_of(parts, &std::vector<SharedAudio>::empty))
        std::rethrow_exception(failures.at(0));
    for (std::size_t turn = 0; m_trials.size() < trialCount; ++turn)
        if (const std::vector<SharedAudio>& own = parts[turn % parts.size()]; !own.empty())
            m_trials.push_back({&m_job.clips[chosen[turn % parts.size()]], own[turn / parts.size() % own.size()]});
}

// By chance, so few draws would leave gaps in a range and shift its ends. So each trial gets the copy number, out of
// many, whose draws fall where the earlier trials have fewest. The seed is not the job's, whose draws stay fresh.
void Trials::chooseEvenDraws(std::span<const Tunable> tunables) {
    constexpr std::size_t bins = 30;
    constexpr std::int64_t candidates = 400;
    const std::uint64_t seed = ~m_job.seed;
    std::vector<std::pair<const Step*, std::string_view>> values;
    for (const Tunable& tunable : tunables)
        if (tunable.isMain)
            values.emplace_back(findStep(m_job.chain, tunable.stepId), tunable.name());
    // Noises differ so much that an uneven share of their files would shift the SNR.
    forEachSoundParameter(m_job.chain.root,
                          [&](const Step& step, const Parameter&) { values.emplace_back(&step, "file"); });
    std::vector<std::array<int, bins>> counts(values.size());
    std::vector<DrawnValue> unused;
    for (std::int64_t firstCopy = 0; Trial & trial : m_trials) {
        const auto countsAt = [&](std::int64_t copy) {
            const DrawContext context{DrawContext::keyOf(seed, trial.clip->key, copy), copy};
            std::vector<int*> places;
            places.reserve(values.size());
            for (const auto& [step, name] : values)
                places.push_back(
                    &counts[places.size()][std::size_t(Draw(context, *step, unused).fraction(name) * bins)]);
            return places;
        };
        std::pair<int, std::int64_t> best{INT32_MAX, 0};
        for (std::int64_t copy = firstCopy; copy < firstCopy + candidates; ++copy) {
            int crowding = 0;
            for (const int* count : countsAt(copy))
                crowding += *count * *count;
            best = std::min(best, {crowding, copy});
        }
        for (int* count : countsAt(best.second))
            ++*count;
        trial.identity = trial.clip->identity(seed, best.second);
        // An odd step, so that settings which go round with the copy number do so here too.
        firstCopy += candidates + 1;
    }
}

double Trials::nyquistHz() const {
    int rate = 0;
    for (const Trial& trial : m_trials)
        rate = std::max(rate, trial.excerpt->shape().rate);
    return rate / 2.0;
}

std::vector<double> Trials::differencesOf(const Chain& chain) const {
    try {
        validateChain(chain);
    } catch (const UsageError&) {
        return {};
    }
    std::vector<ClipMeasures> outputs(m_trials.size());
    forEachInParallel(m_trials.size(), m_engine.threads(), [&](std::size_t index) {
        if (m_stop.stop_requested())
            throw Cancelled();
        const Trial& trial = m_trials[index];
        try {
            const Chain complete = withInputOf(*trial.clip, chain, m_engine);
            outputs[index] =
                measureClip(*renderClip(m_engine, complete, trial.excerpt, trial.identity, {m_stop}).audio);
        } catch (const Error&) {
            // A batch would give no output either. The survey that follows a fit reports it.
            outputs[index] = {};
        }
    });
    const auto made =
        std::ranges::count_if(outputs, [](const ClipMeasures& clip) { return clip.spectral.has_value(); });
    return 10 * made < std::ssize(outputs) ? std::vector<double>() : m_job.reference->set.differencesOf(outputs);
}

} // namespace sonoloom
