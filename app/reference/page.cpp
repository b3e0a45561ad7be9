// The reference page: a section for each transform, with its example and a table of its parameters.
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

<!-- scripts/update-reference generates this page from the schemas and app/reference/examples.json. -->

Here is every step that a chain can hold, with an example, a picture of what the example does, and its parameters.
)";

constexpr std::string_view usage = R"(
## Trying an example

Put the example into the `transforms` of a [chain file](chain-file.md). Save this one as `chain.json`:

```json
{"sonoloom": 1, "transforms": [{"type": "Gain", "gain_db": -12}]}
```

```sh
sonoloom-cli apply chain.json resources/demo/speech/ferry.flac out.wav
```

That gives the audio in the example's picture. The pictures show this demo clip and seed 0, unless their captions name
others. A path such as `demo:noise` names demo audio too. To hear an example in the window, copy it and press Ctrl+V.

## Making a step random

Most examples use fixed values. For training, give a range, and each clip *draws* its own value from it. This step changes
half of the clips, each by a gain between -15 and 5 dB:

```json
{"type": "Gain", "p": 0.5, "gain_db": [-15, 5]}
```

A parameter that you leave out has its default. One that the tables mark as *drawn* takes any of these forms:

| Form | Each clip gets |
|---|---|
| `3` | That value |
| `[1, 5]` | A number from that range, spread evenly, or evenly on the mel scale where the table says so |
| `{"choice": [1, 2, 5]}` | One of these at random |
| `{"each": [1, 2, 5]}` | The first in its first copy, the second in its second copy, and so on, round and round |

Every step also takes these three:

| Key | Default | Meaning |
|---|---|---|
| `p` | `1` | The probability that the step runs |
| `enabled` | `true` | `false` bypasses the step |
| `id` | Its type, in lower case | The step's name in manifests and sweeps. Its draws depend on it |

`sonoloom-cli transforms NAME` prints a step's parameters. For completion and checks in an editor, point the chain's
`"$schema"` at [chain.schema.json](../resources/chain.schema.json).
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

std::string sectionOf(const Schema& schema, const Json& examples) {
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
    return fmt::format("\n### {}\n\n{}{}\n{}{}{}", schema.type, schema.summary,
                       schema.runsOnHost ? " It runs on the CPU, also within a CUDA chain." : "",
                       exampleOf(schema, examples),
                       rows.empty() ? "" : "\n| Parameter | Default | Values | Meaning |\n|---|---|---|---|\n", rows);
}

} // namespace

std::string transformsPage(const Json& examples) {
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
            sections += sectionOf(*schema, examples);
        }
        contents += fmt::format("| {} | {} |\n", title, fmt::join(links, ", "));
    };
    for (const auto& [category, schemas] : categories)
        addPart(nameOf(category), "", schemas);
    addPart("Features", "\nThese go in a chain's [`features` block](features.md), and each example is a whole block.\n",
            catalogue().features);
    return fmt::format("{}{}{}{}", introduction, contents, usage, sections);
}

} // namespace sonoloom::reference
