// Has the user's models score each clip in each condition.
#pragma once

#include "core/measure/evaluate/evaluation.h"

namespace sonoloom {

struct EvaluationJob {
    std::vector<Condition> conditions;
    std::vector<DataSetClip> clips;
    std::vector<Scorer> scorers; // With none, the scorer "sonoloom" gives ESTOI, STOI and SI-SDR.
    std::uint64_t seed = 0;
    Encoding encoding = Encoding::Pcm16;  // Of the files that scorers read.
    std::optional<double> timeoutSeconds; // For one answer. By default a minute and twice the clip's length.

    std::vector<ResultRow> earlierRows; // Those that still hold are not scored again.
    std::filesystem::path outputFolder; // Its rows count as earlier ones too. Empty to write nothing.
    bool overwrite = false;
    std::vector<std::filesystem::path> inputFiles; // The chain's and the list's, which must not be replaced.
};

// Called on the caller's thread. Any may be empty.
struct EvaluationObserver {
    std::function<void(const Evaluation&)> began; // With the earlier rows that still hold.
    std::function<void(const Evaluation&, RowPlace)> finished;
    std::function<void()> waiting; // Many times a second. What it throws ends the run.
};

struct EvaluationRun {
    Evaluation evaluation;
    std::int64_t scored = 0; // Rows, in this run.
    std::int64_t kept = 0;
    std::int64_t failed = 0;
    std::int64_t rejected = 0;
    bool cancelled = false;
    double elapsedSeconds = 0;
    double scorerSeconds = 0;       // Of those, spent waiting for scorers.
    std::vector<std::string> notes; // Sentences for the user.
};

// Scorers run on the calling thread, while other threads make the next clips. A bad clip or a scorer's failure is a
// failed row. Throws Error if a scorer cannot start or fails on all of its first clips, and if the folder cannot be
// written; UsageError for a bad request. The rows so far are in the folder whatever happens.
EvaluationRun runEvaluation(Engine& engine, EvaluationJob job, const EvaluationObserver& observer = {},
                            const std::stop_token& stop = {});

// Gives the job up to `most` of the set's clips, spread evenly, with the transcripts that lie beside them. Throws
// Cancelled.
void takeClips(EvaluationJob& job, const DataSet& set, std::size_t most, const std::stop_token& stop = {});

} // namespace sonoloom
