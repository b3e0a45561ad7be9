#include "core/measure/evaluate/scorer.h"

#include "core/base/error.h"
#include "core/base/json_records.h"
#include "core/chain/chain_rules.h"
#include "core/datasets/entry_fields.h"

#include <fmt/core.h>

namespace sonoloom {

Scorer Scorer::parse(std::string_view text) {
    const std::size_t equals = text.find('=');
    const std::string_view name = text.substr(0, equals);
    // A command that was given without a name may hold "=" in an option.
    if (equals == std::string_view::npos || name.empty() || name.find(" -") != std::string_view::npos ||
        trimmed(text.substr(equals + 1)).empty())
        throw UsageError(fmt::format(R"({} is not NAME=COMMAND, such as "mine=python3 score.py".)", inQuotes(text)));
    return {std::string(name), std::string(text.substr(equals + 1))};
}

Answer parseAnswer(std::string_view line, const std::string& id) {
    const Json object = recordFrom(line);
    if (!object.is_object())
        throw ScorerFailure(
            "the scorer printed a line that is no JSON object; all but answers belong on standard error");
    if (textAt(object, "id") != id)
        throw ScorerFailure("the scorer's answer does not have the request's id, " + inQuotes(id));
    Answer answer{.error = textAt(object, "error")};
    for (const auto& [name, value] : object.items()) {
        if (name == "text" && value.is_string())
            answer.text = value.get<std::string>();
        else if (name == "label" && (value.is_string() || value.is_number() || value.is_boolean()))
            answer.label = value.is_boolean() ? value.dump() : scalarText(value);
        else if ((name == "text" || name == "label") && !value.is_null())
            throw ScorerFailure(fmt::format(R"(the scorer's "{}" is not text)", name));
        else if (value.is_number() && name != "sample_rate")
            answer.numbers[name] = value.get<double>();
    }
    if (answer.error.empty() && !answer.text && !answer.label && answer.numbers.empty())
        throw ScorerFailure(R"(the scorer's answer has no "text", no "label" and no number)");
    return answer;
}

} // namespace sonoloom
