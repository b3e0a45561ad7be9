// The reference page: a section for each transform, with a table of its parameters.
#include "app/reference/reference.h"
#include "core/base/text.h"
#include "core/chain/chain_rules.h"
#include "core/chain/default_json.h"
#include "core/transforms/catalogue.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace sonoloom::reference {
namespace {

constexpr std::string_view introduction = R"(# Transforms

<!-- Generated from the schemas in core/transforms by scripts/update-reference. -->

A step is an object with a `type` and any of that type's parameters:

```json
{"type": "Gain", "p": 0.5, "gain_db": [-15, 5]}
```

Every step also takes `p`, the probability that it runs (default 1), `id`, which keys its draws, and `enabled`.
A parameter marked *drawn* gets a value for each clip, and takes these forms:

| Form | Meaning |
|---|---|
| `3` | Always that value |
| `[1, 5]` | Evenly from the range, or evenly on the mel scale where the table says so. For numbers only |
| `{"choice": [1, 2, 5]}` | One of the list at random |
| `{"each": [1, 2, 5]}` | Copy k takes entry k, round and round |

For completion and checks in an editor, point a chain's `"$schema"` at
[chain.schema.json](../resources/chain.schema.json). `sonoloom-cli transforms NAME` prints a section of this page.
)";

std::string limitsOf(const Parameter& parameter) {
    const std::string_view unit = symbolOf(parameter.unit);
    std::string text =
        fmt::format("{} to {}{}{}", parameter.limits.low, parameter.limits.high, unit.empty() ? "" : " ", unit);
    if (parameter.multipleOf > 0)
        text += parameter.multipleOf == 1 ? ", whole" : fmt::format(", in steps of {}", parameter.multipleOf);
    return text;
}

std::string valuesOf(const Parameter& parameter) {
    switch (parameter.kind) {
    case Parameter::Kind::Range:
        return limitsOf(parameter) +
               (parameter.spread == Parameter::Spread::Mel ? "; drawn on the mel scale" : "; drawn");
    case Parameter::Kind::Number:
        return limitsOf(parameter);
    case Parameter::Kind::Bounds:
        return "`[min, max]` from " + limitsOf(parameter) + "; `null` leaves an end open";
    case Parameter::Kind::Flag:
        return "`true`, `false`";
    case Parameter::Kind::Text:
        return mayBeEmpty(parameter) ? "A name; `\"\"` or `null` for none" : "A name";
    case Parameter::Kind::Option:
        return fmt::format("`\"{}\"`; drawn", fmt::join(parameter.options, "\"`, `\""));
    case Parameter::Kind::Paths:
        break;
    }
    return "A path, or a list of paths";
}

std::string rowOf(const Schema& schema, const Parameter& parameter) {
    const nlohmann::ordered_json initial = defaultOf(schema, parameter);
    const std::string defaultText =
        initial.is_array() ? fmt::format("[{}, {}]", initial[0].dump(), initial[1].dump()) : initial.dump();
    std::string meaning(parameter.help);
    if (!parameter.onlyWhen.empty())
        meaning += fmt::format(" Only when `{}` is `\"{}\"`.", parameter.onlyWhen, parameter.onlyWhenValue);
    return fmt::format("| `{}` | {} | {} | {} |\n", parameter.name,
                       initial.is_null() ? "Required" : "`" + defaultText + "`", valuesOf(parameter), meaning);
}

std::string sectionOf(const Schema& schema) {
    std::string rows;
    for (const Parameter* parameter : schema.parameters)
        rows += rowOf(schema, *parameter);
    if (schema.role == Schema::Role::Filterbank)
        rows += fmt::format("| `{}` | `[]` | A list of steps | The steps that change the features. |\n",
                            schema.childrenKey);
    else if (schema.holds == Schema::Holds::Steps)
        rows += fmt::format("| `{}` | Required | A list of steps | The steps of the group. |\n", schema.childrenKey);
    if (schema.holds == Schema::Holds::OneStep)
        rows += fmt::format("| `{}` | `null` | One step, which may be a group | Runs on each {}, with new draws. |\n",
                            schema.childrenKey, schema.childrenKey.substr(0, schema.childrenKey.find('_')));
    if (schema.weighsChildren)
        rows += "| `weights` | Equal | A number from 0 for each step | Each step's share of the picks. |\n";
    return fmt::format("\n### {}\n\n{}{}\n{}{}", schema.type, schema.summary,
                       schema.runsOnHost ? " It runs on the CPU, also within a CUDA chain." : "",
                       rows.empty() ? "" : "\n| Parameter | Default | Values | Meaning |\n|---|---|---|---|\n", rows);
}

} // namespace

std::string transformsPage() {
    std::map<Category, std::vector<const Schema*>> categories;
    for (const Schema* schema : catalogue().transforms)
        categories[schema->category].push_back(schema);
    std::string contents = "\n| Category | Transforms |\n|---|---|\n";
    std::string sections;
    const auto addPart = [&](std::string_view title, std::string_view remark, std::span<const Schema* const> schemas) {
        std::vector<std::string> links;
        sections += fmt::format("\n## {}\n{}", title, remark);
        for (const Schema* schema : schemas) {
            links.push_back(fmt::format("[{}](#{})", schema->type, lowerCase(schema->type)));
            sections += sectionOf(*schema);
        }
        contents += fmt::format("| {} | {} |\n", title, fmt::join(links, ", "));
    };
    for (const auto& [category, schemas] : categories)
        addPart(nameOf(category), "", schemas);
    addPart("Features", "\nThese stand only in a chain's [`features` block](features.md).\n", catalogue().features);
    return std::string(introduction) + contents + sections;
}

} // namespace sonoloom::reference
