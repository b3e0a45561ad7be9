#include "core/chain/import/call.h"

#include "core/chain/chain_rules.h"

#include <fmt/core.h>

#include <algorithm>

namespace sonoloom::foreign {

void Report::note(std::string_view place, std::string_view text) {
    notes.push_back(fmt::format("{}: {}{}", place.empty() ? "top level" : place, text, text.ends_with('?') ? "" : "."));
}

void Report::fail(std::string_view place, std::string_view cause, std::string_view parameter) const {
    ChainPlace{.origin = origin, .path = std::string(place), .parameter = parameter}.fail(cause);
}

Argument* Call::find(std::string_view name) {
    const auto found = std::ranges::find(arguments, name, &Argument::name);
    return found != arguments.end() ? &*found : nullptr;
}

std::optional<Argument> Call::take(std::string_view name) {
    const auto found = std::ranges::find(arguments, name, &Argument::name);
    if (found == arguments.end())
        return std::nullopt;
    Argument argument = std::move(*found);
    arguments.erase(found);
    return argument;
}

double Call::takeNumber(std::string_view name, double fallback) {
    const auto argument = take(name);
    if (argument && !argument->value.is_number())
        report.fail(argument->place, "a number is needed");
    return argument ? argument->value.get<double>() : fallback;
}

bool Call::takeFlag(std::string_view name, bool fallback) {
    const auto argument = take(name);
    if (argument && !argument->value.is_boolean())
        report.fail(argument->place, "true or false is needed");
    return argument ? argument->value.get<bool>() : fallback;
}

void Call::rename(std::string_view from, std::string_view to) {
    Argument* argument = find(from);
    if (argument == nullptr)
        return;
    if (find(to) != nullptr)
        report.fail(argument->place, fmt::format("this is also given as {}", inQuotes(to)));
    argument->name = to;
}

void Call::setUnlessGiven(std::string_view name, Json value) {
    if (find(name) == nullptr)
        arguments.push_back({std::string(name), place, std::move(value)});
}

} // namespace sonoloom::foreign
