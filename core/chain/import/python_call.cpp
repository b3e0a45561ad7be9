#include "core/chain/import/python_call.h"

#include "core/base/text.h"
#include "core/chain/chain_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace sonoloom::foreign {
namespace {

using python_source::FoundChain;

// The value itself, or the first element of it that is not a literal; else null.
const Json* expressionIn(const Json& value) {
    if (python_source::isExpression(value))
        return &value;
    if (value.is_array())
        for (const Json& element : value)
            if (const Json* found = expressionIn(element))
                return found;
    return nullptr;
}

std::string unknownListText(std::string_view source) {
    return fmt::format("the list of steps {} is not a literal", inQuotes(source));
}

} // namespace

FoundChain choosePythonChain(std::string_view source, int line, Report& report) {
    std::vector<FoundChain> chains = python_source::findChains(source, report.origin);
    const auto placeOf = [](const FoundChain& chain) { return fmt::format("line {}", chain.line); };
    if (chains.empty())
        report.fail("", "no chain was found: it needs a Compose([...]) of audiomentations or torch-audiomentations");
    auto chosen = std::ranges::find_if(
        chains, [&](const FoundChain& chain) { return line == 0 ? chain.isOffered : chain.line == line; });
    if (chosen == chains.end() && line != 0)
        report.fail("", fmt::format("no chain starts in line {}; the first is in line {}", line, chains.front().line));
    if (chosen == chains.end())
        chosen = std::ranges::find_if(chains, [](const FoundChain& chain) { return !chain.unknownList.empty(); });
    if (const std::optional<Diagnostic>& error = chosen->error)
        failAsBadChain(*error);
    if (!chosen->unknownList.empty())
        report.fail(placeOf(*chosen), unknownListText(chosen->unknownList) + "; write the steps out in its place");
    if (!chosen->assumedLibrary.empty())
        report.note(placeOf(*chosen),
                    fmt::format("no import names the library, so this is read as {}", chosen->assumedLibrary));
    for (const FoundChain& other : chains) {
        const std::string name = other.name.empty() ? "this" : inQuotes(other.name);
        if (!other.unknownList.empty())
            report.note(placeOf(other), unknownListText(other.unknownList) + ", so this group is left out");
        else if (&other != &*chosen)
            report.note(placeOf(other), fmt::format("{} is {}, and is left out", name,
                                                    other.isGroup ? "another chain" : "outside the chain"));
    }
    return std::move(*chosen);
}

std::string lineOf(const Json& value) {
    return fmt::format("line {}", value.value(python_source::lineKey, 0));
}

Call pythonCallOf(Json step, Report& report) {
    const std::string target = textAt(step, "_target_");
    const std::string className = target.substr(target.find('.') + 1);
    Call call{report, fmt::format("{}, {}", lineOf(step), printable(className)),
              target.starts_with("torch") ? Library::TorchAudiomentations : Library::Audiomentations, className};
    const Json lines = step[python_source::linesKey];
    for (const auto& [name, value] : step.items()) {
        if (name == "_args_")
            call.arguments.push_back({name, call.place, std::move(value)});
        else if (lines.contains(name))
            call.arguments.push_back({name,
                                      fmt::format("line {}, {}{}", lines[name].get<int>(), printable(className),
                                                  name.starts_with('*') ? "" : '.' + printable(name)),
                                      std::move(value)});
    }
    return call;
}

std::string replaceExpressions(Call& call) {
    std::string first;
    for (Argument& argument : std::exchange(call.arguments, {})) {
        const std::string& name = argument.name;
        const Json* expression = expressionIn(argument.value);
        const bool holdsSteps = name == "transforms" ? argument.value.is_array() : name.ends_with("_transform");
        if (expression == nullptr || holdsSteps || name.ends_with("_path") || name.ends_with("_paths") ||
            isIgnored(call, name)) {
            call.arguments.push_back(std::move(argument));
            continue;
        }
        const std::string source = textAt(*expression, python_source::sourceKey);
        if (first.empty())
            first = source;
        const std::string_view outcome = name == "transforms"       ? "the group is empty"
                                         : name == "num_transforms" ? "one step is picked"
                                         : name.starts_with('*')    ? "what it holds is left out"
                                                                    : "the default is used";
        call.report.note(argument.place, fmt::format("{} is not a literal, so {}", inQuotes(source), outcome));
        if (name.ends_with("transforms"))
            call.arguments.push_back({name, argument.place, name == "transforms" ? Json::array() : Json(1)});
    }
    return first;
}

} // namespace sonoloom::foreign
