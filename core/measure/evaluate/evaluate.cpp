#include "core/measure/evaluate/evaluate.h"

#include "core/base/characters.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/stopwatch.h"
#include "core/batch/job_sounds.h"
#include "core/chain/chain_file.h"
#include "core/chain/chain_rules.h"
#include "core/measure/evaluate/results_folder.h"
#include "core/measure/evaluate/scored_audio.h"
#include "core/measure/evaluate/scorer_process.h"
#include "core/measure/survey.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <deque>
#include <future>
#include <unordered_map>

namespace sonoloom {
namespace {

// A scorer that has failed so often without one answer would fail on all the other clips too, and each time load its
// model again.
constexpr int mostFailuresAtFirst = 10;

// One clip in one condition, ready for its scorers.
struct Prepared {
    RowPlace place;
    std::filesystem::path file;
    ScoredAudio audio;
    ResultRow row; // The failure, or where no scorer is given, the measures.
};

class EvaluationRunner {
public:
    EvaluationRunner(Engine& engine, EvaluationJob& job, const EvaluationObserver& observer,
                     const std::stop_token& stop)
        : m_engine(engine), m_job(job), m_observer(observer), m_stop(stop) {}

    EvaluationRun run() {
        const Stopwatch clock;
        setUp();
        std::optional<ResultsFolder> folder;
        if (!m_job.outputFolder.empty()) {
            folder.emplace(m_job.outputFolder, m_job.inputFiles, m_job.overwrite);
            std::ranges::move(folder->takeEarlierRows(), std::back_inserter(m_job.earlierRows));
            m_folder = &*folder;
        }
        keepEarlierRows();
        if (m_observer.began)
            m_observer.began(m_results);
        try {
            scoreAll();
        } catch (const Cancelled&) {
            m_run.cancelled = true;
        }
        if (folder && (!m_run.cancelled || m_hasBegunFolder)) {
            beginFolder();
            folder->finish(m_results);
        }
        addNotes();
        m_run.elapsedSeconds = clock.elapsedMs() / 1000;
        return std::move(m_run);
    }

private:
    struct ScorerState {
        std::unique_ptr<ScorerProcess> process;
        bool hasAnswered = false;
        int failures = 0;
    };

    void checkStop() const {
        if (m_stop.stop_requested())
            throw Cancelled();
        if (m_observer.waiting)
            m_observer.waiting();
    }

    void setUp() {
        m_results = {.clips = std::move(m_job.clips), .conditions = std::move(m_job.conditions), .seed = m_job.seed};
        for (const Scorer& scorer : m_job.scorers) {
            if (std::ranges::count(m_results.scorers, scorer.name) > 0)
                throw UsageError(fmt::format("Two scorers have the name {}.", inQuotes(scorer.name)));
            m_results.scorers.push_back(scorer.name);
            m_scorers.push_back({std::make_unique<ScorerProcess>(scorer, [this] { checkStop(); })});
        }
        if (m_job.scorers.empty())
            m_results.scorers = {"sonoloom"};
        m_results.rows.resize(m_results.clips.size() * m_results.conditions.size() * m_results.scorers.size());
        for (const Condition& condition : m_results.conditions) {
            const Chain chain = withInputOf(m_results.clips.at(0).ref, condition.chain, m_engine);
            m_engine.check(chain, std::nullopt, m_stop);
            std::uint64_t hash = stableHash(chainToJson(chain, "/"), stableHash(condition.name, m_job.seed));
            hash = stableHash(JobSounds(m_engine, chain, m_stop).hashOfNamesAndSizes(), hash);
            m_conditionHashes.push_back(stableHash(nameOf(m_job.encoding), hash));
        }
        dropTextThatIsNotUtf8();
        for (const DataSetClip& clip : m_results.clips) {
            std::uint64_t hash = hashOf(clip.ref.part, std::uint64_t(stampOf(clip.ref.file.native())));
            for (const std::string& text : {clip.ref.key, clip.transcript, clip.className})
                hash = stableHash(text, hash);
            m_clipHashes.push_back(hash);
        }
    }

    // Its letters beyond ASCII would all count as errors.
    void dropTextThatIsNotUtf8() {
        const auto hasStrayBytes = [](const std::string& text) {
            return text !=
                   replaceCharacters(text, [](char32_t point) { return std::string(isStrayByte(point) ? "?" : ""); });
        };
        std::vector<std::string_view> keys;
        for (DataSetClip& clip : m_results.clips) {
            if (!hasStrayBytes(clip.transcript + ' ' + clip.className))
                continue;
            clip.transcript = clip.className = {};
            keys.emplace_back(clip.ref.key);
        }
        if (!keys.empty() && !m_job.scorers.empty())
            m_run.notes.push_back(
                fmt::format("The transcripts or classes of {} clips, such as {}, are not in UTF-8, and "
                            "are left out. Save them as UTF-8.",
                            keys.size(), inQuotes(keys.front())));
    }

    std::string digestOf(RowPlace place) const {
        std::uint64_t hash = hashOfValues({m_clipHashes[place.clip], m_conditionHashes[place.condition]});
        if (!m_job.scorers.empty())
            hash = stableHash(m_job.scorers[place.scorer].command, stableHash(m_results.scorers[place.scorer], hash));
        return fmt::format("{:016x}", hash);
    }

    void keepEarlierRows() {
        std::unordered_map<std::string_view, const ResultRow*> earlier;
        for (const ResultRow& row : m_job.earlierRows)
            if (!row.hasFailed())
                earlier[row.digest] = &row;
        for (std::size_t index = 0; index < m_results.rows.size() && !earlier.empty(); ++index) {
            const RowPlace place = m_results.placeOf(index);
            if (const auto found = earlier.find(digestOf(place)); found != earlier.end()) {
                m_results.add(place, *found->second);
                ++m_run.kept;
                if (!m_scorers.empty())
                    m_scorers[place.scorer].hasAnswered = true;
            }
        }
        m_job.earlierRows = {};
    }

    // It waits for the first row, so that a scorer that cannot start leaves earlier results as they are.
    void beginFolder() {
        if (std::exchange(m_hasBegunFolder, true))
            return;
        if (const std::int64_t count = m_folder->begin(m_results); count > 0)
            m_run.notes.push_back(
                fmt::format("{} earlier rows are of other clips, conditions or scorers, or of another "
                            "version of one. They wait in {} for a run that needs them.",
                            count, ResultsFolder::supersededName));
    }

    bool isDone(RowPlace place) const {
        for (place.scorer = 0; place.scorer < m_results.scorers.size(); ++place.scorer)
            if (m_results.rowAt(place) == nullptr)
                return false;
        return true;
    }

    // On another thread.
    Prepared prepare(RowPlace place, const std::filesystem::path& folder, const std::stop_token& stop) const {
        const DataSetClip& clip = m_results.clips[place.clip];
        const Chain& chain = m_results.conditions[place.condition].chain;
        Prepared prepared{place};
        try {
            if (clip.failure)
                throw FileError(*clip.failure);
            if (m_job.scorers.empty()) {
                prepared.row.answer = measure(chain, clip.ref, stop);
                return prepared;
            }
            prepared.file = folder / fmt::format("{}.wav", m_results.indexOf(place));
            prepared.audio = writeScoredAudio(m_engine, chain, clip, m_job.seed, prepared.file, m_job.encoding, stop);
        } catch (const StorageError&) {
            throw;
        } catch (const Error& error) {
            prepared.row = {.answer = {.error = error.what()},
                            .isRejected = error.diagnostic().code == Diagnostic::Code::Rejected};
        }
        return prepared;
    }

    Answer measure(const Chain& chain, const ClipRef& clip, const std::stop_token& stop) const {
        const SharedAudio input = readSurveyed(clip, m_engine.options().memoryBytes / clipsAhead(), stop);
        const Intelligibility found =
            renderAndJudge(m_engine, chain, clip, input, clip.identity(m_job.seed, 0), stop).intelligibility;
        Answer answer;
        for (const auto& [name, value] :
             {std::pair{"estoi", found.estoi}, {"stoi", found.stoi}, {"si_sdr_db", found.siSdrDb}})
            if (value)
                answer.numbers[name] = *value;
        return answer;
    }

    // A few are enough to keep ahead of a model, and leave it the other cores.
    std::size_t clipsAhead() const { return std::size_t(std::min(m_engine.threads(), 4)); }

    void scoreAll() {
        std::optional<TemporaryFolder> temporary;
        if (!m_job.scorers.empty())
            temporary.emplace(m_engine.options());
        const std::filesystem::path folder = temporary ? temporary->path() : "";
        std::deque<std::future<Prepared>> coming;
        // It comes after the futures, so that they are told to stop before they are waited for.
        const std::unique_ptr<std::stop_source, void (*)(std::stop_source*)> ending(
            &m_ending, [](std::stop_source* source) { source->request_stop(); });
        std::size_t next = 0;
        const auto prepareMore = [&] {
            for (; next < m_results.rows.size() && coming.size() < clipsAhead(); next += m_results.scorers.size())
                if (const RowPlace place = m_results.placeOf(next); !isDone(place))
                    coming.push_back(std::async(std::launch::async, [this, place, &folder] {
                        return prepare(place, folder, m_ending.get_token());
                    }));
        };
        for (prepareMore(); !coming.empty();) {
            checkStop();
            if (coming.front().wait_for(std::chrono::milliseconds(20)) != std::future_status::ready)
                continue;
            const Prepared prepared = coming.front().get();
            coming.pop_front();
            prepareMore();
            score(prepared);
            std::error_code unknown;
            std::filesystem::remove(prepared.file, unknown);
        }
        const Stopwatch clock;
        for (ScorerState& scorer : m_scorers)
            scorer.process->finish();
        m_run.scorerSeconds += m_scorers.empty() ? 0 : clock.elapsedMs() / 1000;
    }

    void score(const Prepared& prepared) {
        m_clipped += prepared.audio.isClipped ? 1 : 0;
        m_withOtherWords += prepared.audio.keepsWords ? 0 : 1;
        for (RowPlace place = prepared.place; place.scorer < m_results.scorers.size(); ++place.scorer) {
            if (m_results.rowAt(place) != nullptr)
                continue;
            const bool asks = !m_job.scorers.empty() && !prepared.row.hasFailed();
            ResultRow row = asks ? ask(place, prepared) : prepared.row;
            row.digest = digestOf(place);
            ++(row.isRejected ? m_run.rejected : row.hasFailed() ? m_run.failed : m_run.scored);
            if (m_folder != nullptr)
                beginFolder();
            const ResultRow& added = m_results.add(place, std::move(row));
            // Rows that an earlier run made could not be compared with a clean clip that had failed.
            for (RowPlace other{place.clip, 1, place.scorer};
                 place.condition == 0 && other.condition < m_results.conditions.size(); ++other.condition)
                if (const ResultRow* earlier = m_results.rowAt(other))
                    m_results.add(other, *earlier);
            if (m_folder != nullptr)
                m_folder->add(m_results, place);
            if (m_observer.finished)
                m_observer.finished(m_results, place);
            if (asks)
                requireSomeAnswer(place, added);
        }
    }

    void requireSomeAnswer(RowPlace place, const ResultRow& row) {
        ScorerState& state = m_scorers[place.scorer];
        state.hasAnswered = state.hasAnswered || !row.hasFailed();
        // One bad clip fails in every condition, so only its first two count.
        state.failures += place.condition <= 1 ? 1 : 0;
        if (!state.hasAnswered && state.failures == mostFailuresAtFirst)
            throw Error(
                fmt::format("The scorer {} has failed on each of its first {} clips, so the run stops. The last "
                            "time, {}.",
                            inQuotes(m_results.scorers[place.scorer]), place.clip + 1, printable(row.answer.error)));
    }

    ResultRow ask(RowPlace place, const Prepared& prepared) {
        const DataSetClip& clip = m_results.clips[place.clip];
        const Scorer& scorer = m_job.scorers[place.scorer];
        const std::string id = clip.ref.key + '|' + m_results.conditions[place.condition].name;
        const std::string& reference = clip.transcript.empty() ? clip.className : clip.transcript;
        const std::string request = toJsonText({{"id", id},
                                                {"path", prepared.file.native()},
                                                {"sample_rate", prepared.audio.shape.rate},
                                                {"reference", reference.empty() ? Json() : Json(reference)}});
        const double limit = m_job.timeoutSeconds.value_or(60 + 2 * prepared.audio.shape.seconds());
        const Stopwatch clock;
        ResultRow row;
        try {
            row.answer = scorer.call ? parseAnswer(scorer.call(request), id)
                                     : m_scorers[place.scorer].process->ask(request, id, limit);
        } catch (const ScorerFailure& failure) {
            row = {.answer = {.error = failure.what()}, .lastOutput = failure.lastOutput};
        }
        m_run.scorerSeconds += clock.elapsedMs() / 1000;
        for (const auto& [name, number] : std::exchange(row.answer.numbers, {}))
            row.answer.numbers[freeNameForNumber(name)] = number;
        return row;
    }

    void addNotes() {
        std::vector<std::string>& notes = m_run.notes;
        for (const Condition& condition : m_results.conditions)
            if (!condition.note.empty() && std::ranges::count(notes, condition.note + '.') == 0)
                notes.push_back(condition.note + '.');
        if (m_job.scorers.empty())
            notes.emplace_back("No scorer was given, so these are measures of the signal. They do not see changes of "
                               "speed or pitch.");
        if (m_clipped > 0)
            notes.push_back(fmt::format("{} of the files that were scored clip at full scale.", m_clipped));
        if (m_withOtherWords > 0)
            notes.push_back(
                fmt::format("In {} of the files that were scored, the chain cut, added or moved words. Their "
                            "transcripts are unchanged, so those words count as errors.",
                            m_withOtherWords));
        const auto withText = std::ranges::count_if(m_results.clips, [](const DataSetClip& clip) {
            return clip.failure || !clip.transcript.empty() || !clip.className.empty();
        });
        if (!m_job.scorers.empty() && withText < std::ssize(m_results.clips))
            notes.push_back(fmt::format("{} of {} clips have no transcript or class, and are compared only with their "
                                        "clean version.",
                                        std::ssize(m_results.clips) - withText, m_results.clips.size()));
        for (std::size_t scorer = 0; scorer < m_results.scorers.size(); ++scorer)
            noteUnknownLabels(scorer);
    }

    // A model's names for its classes are often not the data set's.
    void noteUnknownLabels(std::size_t scorer) {
        std::string example;
        for (std::size_t clip = 0; clip < m_results.clips.size(); ++clip) {
            const ResultRow* row = m_results.rowAt({clip, 0, scorer});
            if (row == nullptr || !row->isCorrect)
                continue;
            if (*row->isCorrect)
                return;
            const DataSetClip& entry = m_results.clips[clip];
            example = fmt::format("{} for {}", inQuotes(row->answer.label.value_or("")),
                                  inQuotes(entry.className.empty() ? entry.transcript : entry.className));
        }
        if (!example.empty())
            m_run.notes.push_back(
                fmt::format("No label of {} is right on a clean clip: it answers {}. Its labels must be "
                            "the data set's.",
                            inQuotes(m_results.scorers[scorer]), example));
    }

    Engine& m_engine;
    EvaluationJob& m_job;
    const EvaluationObserver& m_observer;
    const std::stop_token& m_stop;
    std::stop_source m_ending;
    EvaluationRun m_run;
    Evaluation& m_results = m_run.evaluation;
    ResultsFolder* m_folder = nullptr;
    bool m_hasBegunFolder = false;
    std::vector<ScorerState> m_scorers;
    std::vector<std::uint64_t> m_conditionHashes;
    std::vector<std::uint64_t> m_clipHashes;
    std::int64_t m_clipped = 0;
    std::int64_t m_withOtherWords = 0;
};

} // namespace

EvaluationRun runEvaluation(Engine& engine, EvaluationJob job, const EvaluationObserver& observer,
                            const std::stop_token& stop) {
    return EvaluationRunner(engine, job, observer, stop).run();
}

void takeClips(EvaluationJob& job, const DataSet& set, std::size_t most, const std::stop_token& stop) {
    for (const std::size_t index : nestedSample(set.clips.size(), most))
        job.clips.push_back(set.clips[index]);
    addTranscriptsBesideFiles(job.clips, stop);
    std::ranges::copy(set.listFiles, std::back_inserter(job.inputFiles));
}

} // namespace sonoloom
