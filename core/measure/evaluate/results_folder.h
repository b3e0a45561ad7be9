// The folder that an evaluation writes to, and resumes from.
#pragma once

#include "core/base/descriptor.h"
#include "core/measure/evaluate/evaluation.h"

#include <unordered_set>

namespace sonoloom {

class ResultsFolder {
public:
    static constexpr const char* resultsName = "results.jsonl";
    static constexpr const char* summaryName = "summary.csv";
    static constexpr const char* comparisonName = "comparison.csv";
    static constexpr const char* chartName = "chart.svg";
    static constexpr const char* supersededName = "superseded.jsonl";

    // Makes and locks the folder, and reads its rows unless they are to be overwritten. Throws UsageError if another
    // run has it, if one of `inputs` would be replaced, or if a file of those names is not an evaluation's.
    ResultsFolder(std::filesystem::path folder, std::span<const std::filesystem::path> inputs, bool overwrite);

    // Those that were answered, also the superseded ones.
    std::vector<ResultRow> takeEarlierRows() { return std::move(m_earlier); }

    // Starts the results afresh with the rows that are done. Earlier answers that are not among them go to the end of
    // superseded.jsonl; it returns how many. These three throw StorageError.
    std::int64_t begin(const Evaluation& evaluation);

    // A run that is killed loses no row that was added.
    void add(const Evaluation& evaluation, RowPlace place);

    // Writes the rows in order, the tables and the chart.
    void finish(const Evaluation& evaluation);

private:
    void readRows(const char* name);
    void writeRows(const Evaluation& evaluation);

    std::filesystem::path m_folder;
    Descriptor m_lock;
    Descriptor m_results;
    std::vector<ResultRow> m_earlier;
    std::unordered_set<std::string> m_superseded; // Their digests.
    bool m_overwrites;
    bool m_keepsEarlier = false;
};

} // namespace sonoloom
