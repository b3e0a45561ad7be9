// A transform's example on the reference page: its step, its picture and its caption.
#include "app/reference/reference.h"
#include "core/base/error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace sonoloom::reference {
namespace {

// The window's manual does not wrap code.
constexpr std::size_t longestLine = 80;

// As people write a step, with a space after each comma and colon.
std::string oneLine(const Json& value) {
    if (!value.is_structured())
        return value.dump();
    std::vector<std::string> parts;
    for (const auto& [key, member] : value.items())
        parts.push_back(value.is_object() ? fmt::format("\"{}\": {}", key, oneLine(member)) : oneLine(member));
    const std::string joined = fmt::to_string(fmt::join(parts, ", "));
    return value.is_object() ? "{" + joined + "}" : "[" + joined + "]";
}

// Parameters fill each line, and the steps of a group get a line each.
std::string stepText(const Json& step, const std::string& indent) {
    std::vector<std::string> lines{indent + "{"};
    for (const auto& [key, value] : step.items()) {
        const bool holdsSteps = value.is_array() && !value.empty() && value.front().is_object();
        const std::string member = fmt::format("\"{}\": {}", key, holdsSteps ? "[" : oneLine(value));
        if (!lines.back().ends_with('{')) {
            lines.back() += ',';
            if (lines.back().size() + member.size() + 2 > longestLine)
                lines.push_back(indent);
            lines.back() += ' ';
        }
        lines.back() += member;
        if (holdsSteps) {
            for (const Json& child : value)
                lines.push_back(stepText(child, indent + "  ") + (&child == &value.back() ? "" : ","));
            lines.push_back(indent + "]");
        }
    }
    return fmt::format("{}}}", fmt::join(lines, "\n"));
}

} // namespace

std::string exampleOf(const Schema& schema, const Json& examples) {
    const auto example = examples.find(schema.type);
    if (example == examples.end())
        throw Error(fmt::format("{} has no example in {}.", schema.type, examplesFile));
    const bool hasPicture = !example->value("views", Json()).empty();
    if (!hasPicture && schema.category != Category::Group && schema.category != Category::Output)
        throw Error(fmt::format("{} has no \"views\" for its picture in {}.", schema.type, examplesFile));

    std::string text = fmt::format("\n```json\n{}\n```\n\n", stepText(example->at("step"), ""));
    if (hasPicture)
        text += fmt::format("![A clip before and after {0}](images/transforms/{0}.png)\n\n", schema.type);
    text += example->at("caption").get<std::string>();
    if (example->contains("clip"))
        text += fmt::format(" The clip is `{}`.", textAt(*example, "clip"));
    if (example->contains("seed"))
        text += fmt::format(" The seed is {}.", example->at("seed").dump());
    return text + "\n";
}

} // namespace sonoloom::reference
