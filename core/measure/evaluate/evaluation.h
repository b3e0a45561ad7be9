// The results of an evaluation: a row for each clip, condition and scorer.
#pragma once

#include "core/base/json_text.h"
#include "core/measure/data_set.h"
#include "core/measure/evaluate/conditions.h"
#include "core/measure/evaluate/scorer.h"
#include "core/measure/evaluate/word_errors.h"

namespace sonoloom {

struct ResultRow {
    std::string digest; // Of all that the answer depends on. A row with the same one need not be scored again.
    Answer answer;      // Its error is also why the clip could not be made, or why the scorer failed.
    std::string lastOutput;
    bool isRejected = false; // The error is a Require step's.

    // These follow from the answer, and have a value only where there is something to compare it with.
    std::optional<TextErrors> errors;
    std::optional<bool> isCorrect;
    std::optional<TextErrors> errorsToClean; // Against what the scorer heard in the clean clip.
    std::optional<bool> agreesWithClean;

    bool hasFailed() const { return !answer.error.empty(); }
};

struct RowPlace {
    std::size_t clip = 0;
    std::size_t condition = 0; // 0 is the clean clip.
    std::size_t scorer = 0;
};

struct Evaluation {
    std::vector<DataSetClip> clips;
    std::vector<Condition> conditions;
    std::vector<std::string> scorers;
    std::uint64_t seed = 0;
    std::vector<std::optional<ResultRow>> rows; // Clip after clip. One that is not done has no value.

    std::size_t indexOf(RowPlace place) const {
        return (place.clip * conditions.size() + place.condition) * scorers.size() + place.scorer;
    }
    RowPlace placeOf(std::size_t index) const {
        return {index / scorers.size() / conditions.size(), index / scorers.size() % conditions.size(),
                index % scorers.size()};
    }

    // Null if it is not done.
    const ResultRow* rowAt(RowPlace place) const;

    // Stores the row, and compares its answer with the reference and with the clean clip's, which must come first.
    const ResultRow& add(RowPlace place, ResultRow row);
};

// A line of results.jsonl. The row is done.
Json rowToJson(const Evaluation& evaluation, RowPlace place);

// The digest and the answer, or nothing for an object that is no such line.
std::optional<ResultRow> rowFromJson(const Json& line);

// A scorer's number keeps its name, unless a row or a summary has a key of that name itself.
std::string freeNameForNumber(const std::string& name);

} // namespace sonoloom
