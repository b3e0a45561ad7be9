// The command "transforms": the catalogue, for people and as JSON, all from the schemas.
#include "app/cli/commands.h"
#include "core/base/error.h"
#include "core/base/json_text.h"
#include "core/chain/chain_rules.h"
#include "core/chain/default_json.h"
#include "core/chain/search.h"
#include "core/transforms/catalogue.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sonoloom::cli {
namespace {

using Kind = Parameter::Kind;

bool isNumeric(const Parameter& parameter) {
    return parameter.kind == Kind::Range || parameter.kind == Kind::Number;
}

Json describe(const Schema& schema, const Parameter& parameter) {
    constexpr std::array kinds{"range", "number", "flag", "text", "bounds", "option", "paths"};
    static_assert(kinds.size() == std::size_t(Kind::Paths) + 1);
    Json entry = {{"name", parameter.name},
                  {"kind", kinds.at(std::size_t(parameter.kind))},
                  {"label", parameter.label},
                  {"help", parameter.help},
                  {"default", defaultOf(schema, parameter)}};
    if (isNumeric(parameter)) {
        entry["unit"] = symbolOf(parameter.unit);
        entry["limits"] = {parameter.limits.low, parameter.limits.high};
        if (parameter.multipleOf > 0)
            entry["multiple_of"] = parameter.multipleOf;
    }
    if (parameter.kind == Kind::Range)
        entry["spread"] = parameter.spread == Parameter::Spread::Mel ? "mel" : "uniform";
    for (const std::string_view option : parameter.options)
        entry["options"].push_back(option);
    if (!parameter.onlyWhen.empty())
        entry["only_when"][std::string(parameter.onlyWhen)] = parameter.onlyWhenValue;
    return entry;
}

Json describe(const Schema& schema) {
    Json entry = {{"type", schema.type},
                  {"label", schema.label},
                  {"category", nameOf(schema.category)},
                  {"summary", schema.summary},
                  {"parameters", Json::array()}};
    for (const Parameter* parameter : schema.parameters)
        entry["parameters"].push_back(describe(schema, *parameter));
    if (schema.holds != Schema::Holds::Nothing)
        entry["holds"] = {{"key", schema.childrenKey},
                          {"several", schema.holds == Schema::Holds::Steps},
                          {"weights", schema.weighsChildren}};
    return entry;
}

void printTransform(const Schema& schema) {
    fmt::print("{}: {}\n", schema.type, schema.summary);
    Json example = {{"type", schema.type}};
    for (const Parameter* parameter : schema.parameters) {
        const Json initial = defaultOf(schema, *parameter);
        fmt::print("\n  {}\n      {}\n      {}", parameter->name, parameter->help,
                   initial.is_null() ? "Required." : fmt::format("Default {}.", initial.dump()));
        if (const std::string_view unit = symbolOf(parameter->unit); isNumeric(*parameter))
            fmt::print(" From {} to {}{}{}{}.", parameter->limits.low, parameter->limits.high, unit.empty() ? "" : " ",
                       unit, parameter->multipleOf > 0 ? fmt::format(", in steps of {}", parameter->multipleOf) : "");
        if (parameter->kind == Kind::Option)
            fmt::print(" One of: {}.", fmt::join(parameter->options, ", "));
        if (!parameter->onlyWhen.empty())
            fmt::print(" Only when {} is \"{}\".", parameter->onlyWhen, parameter->onlyWhenValue);
        fmt::print("\n");
        example[std::string(parameter->name)] = parameter->kind == Kind::Paths ? Json(parameter->demoPath) : initial;
    }
    if (schema.holds != Schema::Holds::Nothing) {
        const bool several = schema.holds == Schema::Holds::Steps;
        fmt::print("\n  {}\n      {}\n", schema.childrenKey, several ? "A list of steps." : "One step, or null.");
        const char* child = schema.role == Schema::Role::Transform ? "Gain" : "SpecTimeMask";
        example[std::string(schema.childrenKey)] = several ? Json::array({{{"type", child}}}) : Json();
    }
    if (schema.weighsChildren)
        fmt::print("\n  weights\n      Each step's share of the picks. Default equal.\n");
    if (schema.role != Schema::Role::Transform)
        fmt::print("\n{}.", whereItBelongs(schema));
    fmt::print("\nIt also takes {}id and enabled.\nExample: {}\n",
               schema.role == Schema::Role::Filterbank ? "" : "p (its probability, default 1), ", example.dump());
}

void printCatalogue() {
    std::vector<const Schema*> schemas(catalogue().transforms.begin(), catalogue().transforms.end());
    std::ranges::stable_sort(schemas, {}, &Schema::category);
    for (std::size_t index = 0; index < schemas.size(); ++index) {
        if (index == 0 || schemas[index - 1]->category != schemas[index]->category)
            fmt::print("{}\n", nameOf(schemas[index]->category));
        fmt::print("  {:<24}{}\n", schemas[index]->type, schemas[index]->summary);
    }
    fmt::print("In a chain's \"features\" block\n");
    for (const Schema* schema : catalogue().features)
        fmt::print("  {:<24}{}\n", schema->type, schema->summary);
    fmt::print("\n\"sonoloom-cli transforms NAME\" shows a transform's parameters.\n");
}

const Schema* schemaNamed(const std::string& name) {
    std::vector<const Schema*> schemas(catalogue().transforms.begin(), catalogue().transforms.end());
    schemas.insert(schemas.end(), catalogue().features.begin(), catalogue().features.end());
    for (const Schema* schema : schemas)
        if (lowerCase(schema->type) == lowerCase(name))
            return schema;
    throw UsageError(fmt::format("There is no transform \"{}\"; did you mean {}?", printable(name),
                                 fmt::join(suggestTypes(schemas, name), " or ")));
}

} // namespace

ExitStatus transforms(const Options& options) {
    const Schema* const chosen = options.name.empty() ? nullptr : schemaNamed(options.name);
    if (options.json) {
        Json list = Json::array();
        for (const Schema* schema :
             chosen != nullptr ? std::span<const Schema* const>(&chosen, 1) : catalogue().transforms)
            list.push_back(describe(*schema));
        fmt::print("{}\n", list.dump(2));
    } else if (chosen != nullptr) {
        printTransform(*chosen);
    } else {
        printCatalogue();
    }
    return done;
}

} // namespace sonoloom::cli
