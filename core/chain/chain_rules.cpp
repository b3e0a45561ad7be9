#include "core/chain/chain_rules.h"

#include "core/base/characters.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/chain/chain_file.h"
#include "core/chain/search.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace sonoloom {
namespace {

using Kind = Parameter::Kind;
using Form = Setting::Form;

bool isPlainName(std::string_view text) {
    constexpr std::size_t longest = 40;
    constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789_-";
    return !text.empty() && text.size() <= longest && lowerCase(text).find_first_not_of(allowed) == std::string::npos;
}

std::string numberError(const Parameter& parameter, const Literal& value) {
    const double* number = std::get_if<double>(&value);
    if (number == nullptr)
        return "a number is needed";
    if (!(*number >= parameter.limits.low && *number <= parameter.limits.high))
        return fmt::format("{} is out of range; it may be from {} to {}{}{}", *number, parameter.limits.low,
                           parameter.limits.high, parameter.unit == Unit::None ? "" : " ", symbolOf(parameter.unit));
    if (parameter.multipleOf > 0 && std::fmod(*number, parameter.multipleOf) != 0)
        return parameter.multipleOf == 1 ? fmt::format("{} is not a whole number", *number)
                                         : fmt::format("{} is not a multiple of {}", *number, parameter.multipleOf);
    return {};
}

std::string valueError(const Parameter& parameter, const Literal& value) {
    const auto* text = std::get_if<std::string>(&value);
    switch (parameter.kind) {
    case Kind::Range:
    case Kind::Number:
    case Kind::Bounds:
        return numberError(parameter, value);
    case Kind::Flag:
        return std::holds_alternative<bool>(value) ? "" : "true or false is needed";
    case Kind::Text:
        return text != nullptr && (isPlainName(*text) || (text->empty() && mayBeEmpty(parameter)))
                   ? ""
                   : "a name of up to 40 letters, digits, - and _ is needed";
    case Kind::Paths:
        return text != nullptr && !text->empty() && text->find('\0') == std::string::npos ? "" : "a path is needed";
    case Kind::Option:
        break;
    }
    if (text == nullptr)
        return fmt::format("one of \"{}\" is needed", fmt::join(parameter.options, "\", \""));
    if (std::ranges::find(parameter.options, *text) != parameter.options.end())
        return {};
    return fmt::format("{} is unknown; did you mean \"{}\"? It may be \"{}\"", inQuotes(*text),
                       fmt::join(suggestOptions(parameter, *text), "\" or \""), fmt::join(parameter.options, "\", \""));
}

std::string formError(const Parameter& parameter, const Setting& setting) {
    const std::size_t count = setting.values.size();
    const bool spans = parameter.kind == Kind::Range || parameter.kind == Kind::Bounds;
    if (parameter.kind == Kind::Paths)
        return setting.form == Form::Fixed && count > 0 ? ""
                                                        : "a file or folder of sounds is needed, or a list of them";
    if (parameter.kind == Kind::Bounds || (spans && setting.form == Form::Interval))
        return setting.form == Form::Interval && count == 2 ? "" : "[min, max] is needed";
    if (setting.form == Form::Fixed)
        return count == 1 ? "" : "one value is needed";
    if (setting.form == Form::Interval)
        return parameter.kind == Kind::Option ? "to pick at random, write {\"choice\": [...]}" : "one value is needed";
    if (parameter.kind != Kind::Range && parameter.kind != Kind::Option)
        return "one value is needed; it cannot be drawn";
    return count > 0 ? "" : "the list is empty";
}

class Validator {
public:
    void validate(const Step& step, ChainPlace place, int depth, Schema::Role role) {
        place.step = step.id;
        if (step.schema == nullptr || step.settings.size() != step.schema->parameters.size())
            place.fail("the step has no type, or lacks that type's settings");
        if (step.schema->role != role)
            place.fail(whereItBelongs(*step.schema));
        if (role == Schema::Role::Filterbank && step.p != 1)
            place.ofParameter("p").fail("every clip gets features or none does, so only 1 is allowed");
        if (depth > deepestGroup)
            ChainPlace{.origin = place.origin, .path = "transforms", .step = step.id}.fail(
                fmt::format("groups are nested more than {} deep", deepestGroup));
        if (depth > 0)
            validateId(step, place);
        if (!(step.p >= 0 && step.p <= 1))
            place.ofParameter("p").fail(fmt::format("{} is out of range; it may be from 0 to 1", step.p));
        for (std::size_t index = 0; index < step.settings.size(); ++index) {
            const Parameter& parameter = *step.schema->parameters[index];
            if (const std::string error = settingError(parameter, step.settings[index]); !error.empty())
                place.ofParameter(parameter.name).fail(error);
        }
        validatePartners(step, place);
        validateChildren(step, place, depth);
        if (step.schema->validationError != nullptr)
            if (const std::string_view error = step.schema->validationError(step); !error.empty())
                place.fail(error);
    }

private:
    void validateId(const Step& step, const ChainPlace& place) {
        if (step.id.empty() || step.id.size() > longestId)
            place.ofKey("id").fail(fmt::format("an id has 1 to {} bytes", longestId));
        if (!m_ids.insert(step.id).second)
            place.ofKey("id").fail(fmt::format("another step has the id {}", inQuotes(step.id)));
        if (m_ids.size() > mostSteps)
            place.fail(fmt::format("a chain may have at most {} steps", mostSteps));
    }

    // A partner's labels could not follow it through a noise, a repeated part or another's turn.
    void validatePartners(const Step& step, const ChainPlace& place) const {
        const Parameter* paths = step.schema->clipsParameter();
        if (paths != nullptr && m_holder != nullptr)
            place.fail(fmt::format("{} works on the whole clip, so it cannot be in the {} of {}", step.schema->type,
                                   m_holder->childrenKey, m_holder->type));
        if (takesPartnersFromInput(step) && step.setting(paths->name).values.size() > 1)
            place.ofParameter(paths->name).fail(fmt::format("\"{}\" cannot be listed with other paths", inputPath));
    }

    void validateChildren(const Step& step, const ChainPlace& place, int depth) {
        const Schema& schema = *step.schema;
        const Schema* const outerHolder = m_holder;
        if (schema.holds == Schema::Holds::OneStep)
            m_holder = &schema;
        if (schema.holds != Schema::Holds::Steps &&
            step.children.size() > (schema.holds == Schema::Holds::OneStep ? 1 : 0))
            place.fail(fmt::format("{} cannot hold {} steps", schema.type, step.children.size()));
        double totalWeight = 0;
        for (std::size_t index = 0; index < step.children.size(); ++index) {
            const Step& child = step.children[index];
            totalWeight += child.weight;
            if (schema.weighsChildren && !(child.weight >= 0 && std::isfinite(totalWeight)))
                place.ofParameter("weights").fail("a weight must be finite and not negative");
            validate(child, place.ofChild(schema, index), depth + 1, roleWithin(schema));
        }
        m_holder = outerHolder;
        if (schema.weighsChildren && !step.children.empty() && totalWeight == 0)
            place.ofParameter("weights").fail("at least one weight must be over 0");
    }

    std::set<std::string_view> m_ids;
    const Schema* m_holder = nullptr; // The nearest transform that holds the step in hand.
};

} // namespace

ChainPlace ChainPlace::ofKey(std::string_view key) const {
    return {.origin = origin, .path = pathOfKey(path, key), .step = step};
}

ChainPlace ChainPlace::ofParameter(std::string_view name) const {
    return {.origin = origin, .path = pathOfKey(path, name), .step = step, .parameter = name};
}

ChainPlace ChainPlace::ofChild(const Schema& parent, std::size_t index) const {
    const std::string key = pathOfKey(path, parent.childrenKey);
    return {.origin = origin, .path = parent.holds == Schema::Holds::Steps ? fmt::format("{}[{}]", key, index) : key};
}

void ChainPlace::fail(std::string_view cause) const {
    failAsBadChain({.file = std::string(origin),
                    .place = path,
                    .step = std::string(step),
                    .parameter = std::string(parameter),
                    .message = std::string(cause)});
}

void failAsBadChain(Diagnostic diagnostic) {
    diagnostic.code = Diagnostic::Code::BadChain;
    throw UsageError(std::move(diagnostic));
}

std::string pathOfKey(std::string_view path, std::string_view key) {
    return path.empty() ? std::string(key) : fmt::format("{}.{}", path, key);
}

std::string inQuotes(std::string_view text) {
    const std::string_view shown = truncatedToBytes(text, 80);
    return fmt::format("\"{}{}\"", printable(shown), shown.size() < text.size() ? "..." : "");
}

bool hasEffect(const Step& step, const Parameter& parameter) {
    return parameter.onlyWhen.empty() || std::ranges::count(step.setting(parameter.onlyWhen).values,
                                                            Literal(std::string(parameter.onlyWhenValue))) > 0;
}

std::string settingError(const Parameter& parameter, const Setting& setting) {
    std::string error = formError(parameter, setting);
    for (std::size_t index = 0; error.empty() && index < setting.values.size(); ++index)
        error = valueError(parameter, setting.values[index]);
    if (error.empty() && setting.form == Form::Interval && setting.values[0] > setting.values[1])
        return fmt::format("the minimum {} is over the maximum {}", std::get<double>(setting.values[0]),
                           std::get<double>(setting.values[1]));
    return error;
}

std::string whereItBelongs(const Schema& schema) {
    constexpr std::array places{R"(changes audio, so it belongs in the chain's own "transforms")",
                                R"(makes features, so it belongs under the chain's key "features")",
                                R"(changes features, so it belongs in the "transforms" of the "features" block)"};
    return fmt::format("{} {}", schema.type, places[std::size_t(schema.role)]);
}

void enforceRules(const Chain& chain, std::string_view origin) {
    Validator validator;
    validator.validate(chain.root, {origin}, 0, Schema::Role::Transform);
    if (chain.features)
        validator.validate(*chain.features, {origin, "features"}, 1, Schema::Role::Filterbank);
}

void validateChain(const Chain& chain) {
    enforceRules(chain, "chain");
}

} // namespace sonoloom
