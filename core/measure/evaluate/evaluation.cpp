#include "core/measure/evaluate/evaluation.h"

#include "core/base/text_file.h"
#include "core/datasets/class_lists.h"
#include "core/datasets/entry_fields.h"

#include <algorithm>

namespace sonoloom {
namespace {

bool isOwnKey(std::string_view name) {
    static const std::vector<std::string_view> keys =
        wordsOf("input condition scorer status reference text label words word_errors substitutions deletions "
                "insertions characters character_errors correct agrees error last_output digest clips failed wer cer "
                "accuracy agreement wer_to_clean");
    return std::ranges::count(keys, name) > 0;
}

// A clip may have several classes.
bool isAmongClasses(const std::string& label, const std::string& classes) {
    const std::string wanted = lowerCase(trimmed(label));
    const std::optional<double> number = parseNumber(wanted);
    const auto isWanted = [&](const Json& item) {
        const std::string one = lowerCase(trimmed(scalarText(item)));
        return one == wanted || (number && number == parseNumber(one));
    };
    return isWanted(classes) || std::ranges::any_of(classesBetweenSeparators(classes, false), isWanted);
}

} // namespace

const ResultRow* Evaluation::rowAt(RowPlace place) const {
    const std::optional<ResultRow>& row = rows[indexOf(place)];
    return row ? &*row : nullptr;
}

const ResultRow& Evaluation::add(RowPlace place, ResultRow row) {
    const DataSetClip& clip = clips[place.clip];
    const Answer& answer = row.answer;
    row.errors = row.errorsToClean = std::nullopt;
    row.isCorrect = row.agreesWithClean = std::nullopt;
    const ResultRow* clean = place.condition == 0 ? &row : rowAt({place.clip, 0, place.scorer});
    if (row.hasFailed())
        return rows[indexOf(place)].emplace(std::move(row));
    if (answer.text && !normalisedTranscript(clip.transcript).empty())
        row.errors = countErrors(clip.transcript, *answer.text);
    if (answer.label && !clip.className.empty())
        row.isCorrect = isAmongClasses(*answer.label, clip.className);
    else if (answer.label && !answer.text && !clip.transcript.empty())
        row.isCorrect = normalisedTranscript(*answer.label) == normalisedTranscript(clip.transcript);
    if (clean != nullptr && answer.text && clean->answer.text && !clean->hasFailed()) {
        row.errorsToClean = countErrors(*clean->answer.text, *answer.text);
        row.agreesWithClean = row.errorsToClean->wordErrors() == 0;
    }
    if (clean != nullptr && answer.label && clean->answer.label && !clean->hasFailed())
        row.agreesWithClean = answer.label == clean->answer.label;
    return rows[indexOf(place)].emplace(std::move(row));
}

std::string freeNameForNumber(const std::string& name) {
    return isOwnKey(name) || name.ends_with("_low") || name.ends_with("_high") ? name + "_of_scorer" : name;
}

Json rowToJson(const Evaluation& evaluation, RowPlace place) {
    const ResultRow& row = *evaluation.rowAt(place);
    const DataSetClip& clip = evaluation.clips[place.clip];
    Json line{{"input", clip.ref.key},
              {"condition", evaluation.conditions[place.condition].name},
              {"scorer", evaluation.scorers[place.scorer]},
              {"status", row.isRejected    ? "rejected"
                         : row.hasFailed() ? "failed"
                                           : "ok"}};
    const bool usesClass = clip.transcript.empty() || (row.answer.label && !row.answer.text && !clip.className.empty());
    if (const std::string& reference = usesClass ? clip.className : clip.transcript; !reference.empty())
        line["reference"] = reference;
    if (row.answer.text)
        line["text"] = *row.answer.text;
    if (row.answer.label)
        line["label"] = *row.answer.label;
    if (const std::optional<TextErrors>& errors = row.errors)
        line.update({{"words", errors->words},
                     {"word_errors", errors->wordErrors()},
                     {"substitutions", errors->substitutions},
                     {"deletions", errors->deletions},
                     {"insertions", errors->insertions},
                     {"characters", errors->characters},
                     {"character_errors", errors->characterErrors}});
    if (row.isCorrect)
        line["correct"] = *row.isCorrect;
    if (row.agreesWithClean)
        line["agrees"] = *row.agreesWithClean;
    for (const auto& [name, number] : row.answer.numbers)
        line[name] = number;
    if (row.hasFailed())
        line["error"] = row.answer.error;
    if (!row.lastOutput.empty())
        line["last_output"] = row.lastOutput;
    line["digest"] = row.digest;
    return line;
}

std::optional<ResultRow> rowFromJson(const Json& line) {
    if (!line.is_object() || textAt(line, "digest").empty() || textAt(line, "condition").empty())
        return std::nullopt;
    ResultRow row{.digest = textAt(line, "digest"), .answer = {.error = textAt(line, "error")}};
    if (memberOf(line, "text").is_string())
        row.answer.text = textAt(line, "text");
    if (memberOf(line, "label").is_string())
        row.answer.label = textAt(line, "label");
    for (const auto& [name, value] : line.items())
        if (value.is_number() && !isOwnKey(name))
            row.answer.numbers[name] = value.get<double>();
    return row;
}

} // namespace sonoloom
