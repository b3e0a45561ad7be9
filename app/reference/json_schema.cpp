// Describes the chain file as a JSON Schema of draft 7, which editors support best. Draft 7 cannot check that a
// minimum is under its maximum, that ids are unique, or rules that span several parameters.
#include "app/reference/reference.h"
#include "core/base/json_text.h"
#include "core/chain/chain_file.h"
#include "core/chain/chain_rules.h"
#include "core/chain/default_json.h"
#include "core/transforms/catalogue.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sonoloom::reference {
namespace {

constexpr std::string_view sharedDefinitions = R"({
    "p": {"description": "The probability that the step runs.", "type": "number", "minimum": 0, "maximum": 1, "default": 1},
    "id": {"description": "Unique in the chain. It seeds the step's random values.", "type": "string"},
    "enabled": {"description": "A step that is not enabled never runs.", "type": "boolean", "default": true},
    "list": {"type": "object", "minProperties": 1, "maxProperties": 1, "additionalProperties": false,
        "properties": {"choice": {"type": "array", "minItems": 1}, "each": {"type": "array", "minItems": 1}}},
    "interval": {"type": "array", "minItems": 2, "maxItems": 2}
})";

Json linkTo(std::string_view name) {
    return {{"$ref", fmt::format("#/definitions/{}", name)}};
}

std::string_view definitionNameFor(Schema::Role role) {
    constexpr std::array names{"step", "filterbank", "feature_step"};
    return names.at(std::size_t(role));
}

// What one value of the parameter may be.
Json valueRule(const Parameter& parameter) {
    switch (parameter.kind) {
    case Parameter::Kind::Flag:
        return {{"type", "boolean"}};
    case Parameter::Kind::Text:
        if (mayBeEmpty(parameter))
            return {{"type", Json::array({"string", "null"})}, {"pattern", "^[A-Za-z0-9_-]{0,40}$"}};
        return {{"type", "string"}, {"pattern", "^[A-Za-z0-9_-]{1,40}$"}};
    case Parameter::Kind::Paths:
        return {{"type", "string"}, {"minLength", 1}};
    case Parameter::Kind::Option:
        return {{"enum", std::vector<std::string>(parameter.options.begin(), parameter.options.end())}};
    default:
        break;
    }
    Json rule{
        {"type", "number"}, {"minimum", toJson(parameter.limits.low)}, {"maximum", toJson(parameter.limits.high)}};
    if (parameter.multipleOf > 0)
        rule["multipleOf"] = toJson(parameter.multipleOf);
    return rule;
}

Json settingRule(const Schema& schema, const Parameter& parameter) {
    const Json value = valueRule(parameter);
    Json endpoint = value;
    if (hasOpenEnds(parameter))
        endpoint["type"] = Json::array({"number", "null"});
    const Json interval{{"allOf", Json::array({linkTo("interval")})}, {"items", endpoint}};
    const Json list{{"allOf", Json::array({linkTo("list")})}, {"additionalProperties", {{"items", value}}}};

    Json rule{{"description", parameter.help}};
    if (const Json initial = defaultOf(schema, parameter); !initial.is_null())
        rule["default"] = initial;
    if (parameter.kind == Parameter::Kind::Range)
        rule["anyOf"] = Json::array({value, interval, list});
    else if (parameter.kind == Parameter::Kind::Option)
        rule["anyOf"] = Json::array({value, list});
    else if (parameter.kind == Parameter::Kind::Bounds)
        rule["anyOf"] = Json::array({interval, {{"type", "null"}}});
    else if (parameter.kind == Parameter::Kind::Paths)
        rule["anyOf"] = Json::array({value, {{"type", "array"}, {"minItems", 1}, {"items", value}}});
    else
        rule.update(value);
    return rule;
}

Json objectRule(const Schema& schema, Json properties, Json required) {
    properties["p"] = schema.role == Schema::Role::Filterbank ? Json{{"const", 1}} : linkTo("p");
    for (const Parameter* parameter : schema.parameters) {
        properties[parameter->name] = settingRule(schema, *parameter);
        if (parameter->kind == Parameter::Kind::Paths)
            required.push_back(parameter->name);
    }
    if (schema.weighsChildren)
        properties["weights"] =
            fromJsonText(R"({"type": ["array", "null"], "items": {"type": "number", "minimum": 0}})");
    if (schema.holds == Schema::Holds::Steps) {
        properties[schema.childrenKey] = {
            {"type", "array"}, {"maxItems", mostSteps}, {"items", linkTo(definitionNameFor(roleWithin(schema)))}};
        if (schema.role == Schema::Role::Transform)
            required.push_back(schema.childrenKey);
    } else if (schema.holds == Schema::Holds::OneStep) {
        properties[schema.childrenKey] = {{"anyOf", Json::array({linkTo("step"), {{"type", "null"}}})}};
    }
    return {{"type", "object"}, {"required", required}, {"additionalProperties", false}, {"properties", properties}};
}

void defineSteps(Schema::Role role, Json& definitions) {
    Json step{{"type", "object"}, {"required", Json::array({"type"})}};
    for (const Schema* schema : catalogue().withRole(role)) {
        const Json type{{"type", {{"const", schema->type}}}};
        step["properties"]["type"]["enum"].push_back(schema->type);
        step["allOf"].push_back(
            {{"if", {{"required", Json::array({"type"})}, {"properties", type}}}, {"then", linkTo(schema->type)}});
        Json identity{{"id", linkTo("id")}, {"enabled", linkTo("enabled")}};
        identity.update(type);
        definitions[schema->type] = {{"description", schema->summary}};
        definitions[schema->type].update(objectRule(*schema, identity, Json::array({"type"})));
    }
    definitions[definitionNameFor(role)] = step;
}

// Writes JSON with a line for each parameter, so that diffs stay small.
std::string prettyPrint(const Json& json, int depth) {
    constexpr int deepestOpened = 3;
    std::string flat = json.dump();
    if (!json.is_structured() || flat.size() < 100 || depth > deepestOpened)
        return flat;
    const std::string indent(2 * std::size_t(depth), ' ');
    std::vector<std::string> lines;
    for (const auto& [key, value] : json.items())
        lines.push_back(fmt::format("{}  {}{}", indent, json.is_object() ? Json(key).dump() + ": " : "",
                                    prettyPrint(value, depth + 1)));
    return fmt::format("{}\n{}\n{}{}", flat.front(), fmt::join(lines, ",\n"), indent, flat.back());
}

} // namespace

std::string chainJsonSchema() {
    Json definitions = fromJsonText(sharedDefinitions);
    definitions["id"]["maxLength"] = longestId;
    for (const auto role : {Schema::Role::Transform, Schema::Role::Filterbank, Schema::Role::FeatureTransform})
        defineSteps(role, definitions);

    const Json text{{"type", "string"}};
    Json document{{"$schema", "http://json-schema.org/draft-07/schema#"},
                  {"$comment", "Generated from the catalogue by scripts/update-reference."},
                  {"title", "Sonoloom chain"}};
    document.update(objectRule(
        *Chain().root.schema,
        {{"$schema", text}, {"sonoloom", {{"const", chainFormatVersion}}}, {"name", text}, {"description", text}},
        Json::array({"sonoloom"})));
    document["properties"]["features"] = {{"anyOf", Json::array({linkTo("filterbank"), {{"type", "null"}}})}};
    document["definitions"] = definitions;
    return prettyPrint(document, 0) + "\n";
}

} // namespace sonoloom::reference
