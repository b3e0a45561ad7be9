// Turns a chain file's JSON into steps. chain_rules.cpp then checks their values.
#include "core/base/text.h"
#include "core/chain/chain_file.h"
#include "core/chain/chain_rules.h"
#include "core/chain/chain_text.h"
#include "core/chain/search.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace sonoloom {
namespace {

class ChainReader {
public:
    explicit ChainReader(const Catalogue& catalogue) : m_catalogue(catalogue) {}

    Chain read(const Json& document, const ChainPlace& place) {
        if (!document.is_object())
            place.fail(R"(a chain is an object such as {"sonoloom": 1, "transforms": [...]})");
        checkVersion(document, place);
        if (!document.contains("transforms"))
            place.fail(R"(the list "transforms" is missing)");
        Chain chain;
        for (const auto& [key, value] : document.items()) {
            if (key == "name")
                chain.name = textOf(value, place.ofKey(key));
            else if (key == "description")
                chain.description = textOf(value, place.ofKey(key));
            else if (key == "features" && !value.is_null())
                chain.features = readStep(value, place.ofKey(key), Schema::Role::Filterbank);
            else if (key != "sonoloom" && key != "$schema" && key != "features" &&
                     !readKey(chain.root, key, value, place))
                failOnUnknownKey(*chain.root.schema, key, place, {"sonoloom", "name", "description", "features"});
        }
        return chain;
    }

private:
    static void checkVersion(const Json& document, const ChainPlace& place) {
        const auto version = document.find("sonoloom");
        if (version == document.end())
            place.fail(R"("sonoloom": 1 is missing; for another library's chain, use "sonoloom-cli import")");
        if (version->is_number() && *version > chainFormatVersion)
            place.ofKey("sonoloom")
                .fail(fmt::format("format {} needs a newer Sonoloom; this one reads format {}", version->dump(),
                                  chainFormatVersion));
        if (*version != chainFormatVersion)
            place.ofKey("sonoloom").fail(fmt::format("the format's number is needed, which is {}", chainFormatVersion));
    }

    Step readStep(const Json& object, ChainPlace place, Schema::Role role) {
        // Only an id that the file gives is known yet. The others are assigned when all the steps have been read.
        const std::string id = textAt(object, "id");
        place.step = id;
        if (++m_steps > mostSteps)
            place.fail(fmt::format("a chain may have at most {} steps", mostSteps));
        if (!object.is_object() || !object.contains("type"))
            place.fail(fmt::format(R"(a step is an object with a "type", such as {{"type": "{}"}})",
                                   m_catalogue.withRole(role).front()->type));
        Step step = makeStep(schemaOf(textOf(object["type"], place.ofKey("type")), place, role));
        const Schema& schema = *step.schema;
        for (const auto& [key, value] : object.items()) {
            if (key == "id") {
                step.id = textOf(value, place.ofKey(key));
            } else if (key == "enabled") {
                if (!value.is_boolean())
                    place.ofKey(key).fail("true or false is needed");
                step.enabled = value.get<bool>();
            } else if (key != "type" && !(key == "weights" && schema.weighsChildren) &&
                       !readKey(step, key, value, place)) {
                failOnUnknownKey(schema, key, place, {"type", "id", "enabled"});
            }
        }
        if (schema.holds == Schema::Holds::Steps && role == Schema::Role::Transform &&
            !object.contains(schema.childrenKey))
            place.fail(fmt::format("the list \"{}\" is missing", schema.childrenKey));
        if (schema.weighsChildren && object.contains("weights"))
            readWeights(step, object["weights"], place.ofParameter("weights"));
        return step;
    }

    const Schema& schemaOf(const std::string& type, const ChainPlace& place, Schema::Role role) const {
        if (const Schema* schema = m_catalogue.find(type, role))
            return *schema;
        for (const auto other : {Schema::Role::Transform, Schema::Role::Filterbank, Schema::Role::FeatureTransform})
            if (const Schema* misplaced = m_catalogue.find(type, other))
                place.ofKey("type").fail(whereItBelongs(*misplaced));
        const std::vector<std::string_view> types = suggestTypes(m_catalogue.withRole(role), type);
        place.ofKey("type").fail(fmt::format("{} is not a {}; did you mean \"{}\"?", inQuotes(type),
                                             role == Schema::Role::Filterbank ? "filterbank" : "transform",
                                             fmt::join(types, "\" or \"")));
    }

    // Reads a key that both a step and the top level may have: p, a parameter or the children. False for any other.
    bool readKey(Step& step, const std::string& key, const Json& value, const ChainPlace& place) {
        const Schema& schema = *step.schema;
        if (key == "p") {
            step.p = numberOf(value, place.ofParameter(key));
        } else if (const Parameter* parameter = schema.find(key)) {
            step.setting(key) = settingOf(*parameter, value, place.ofParameter(key));
        } else if (schema.holds == Schema::Holds::Nothing || key != schema.childrenKey) {
            return false;
        } else if (schema.holds == Schema::Holds::OneStep) {
            if (!value.is_null())
                step.children.push_back(readStep(value, place.ofChild(schema, 0), roleWithin(schema)));
        } else {
            if (!value.is_array())
                place.ofKey(key).fail("a list of steps is needed");
            for (const Json& child : value)
                step.children.push_back(
                    readStep(child, place.ofChild(schema, step.children.size()), roleWithin(schema)));
        }
        return true;
    }

    [[noreturn]] static void failOnUnknownKey(const Schema& schema, const std::string& key, const ChainPlace& place,
                                              std::vector<std::string_view> known) {
        const std::string owner = place.path.empty() ? "a chain" : std::string(schema.type);
        if ((key.starts_with("min_") || key.starts_with("max_")) && schema.find(key.substr(4)) != nullptr)
            place.fail(fmt::format("{} has no key {}; write \"{}\": [min, max]", owner, inQuotes(key), key.substr(4)));
        for (const Parameter* parameter : schema.parameters)
            known.insert(known.begin(), parameter->name);
        if (schema.holds != Schema::Holds::Nothing)
            known.push_back(schema.childrenKey);
        if (schema.weighsChildren)
            known.emplace_back("weights");
        known.emplace_back("p");
        const std::string_view nearest = key.starts_with("prob") ? "p" : nearestName(key, known);
        place.fail(fmt::format("{} has no key {}; did you mean \"{}\"?", owner, inQuotes(key), nearest));
    }

    static Setting settingOf(const Parameter& parameter, const Json& value, const ChainPlace& place) {
        if (value.is_null() && parameter.kind == Parameter::Kind::Bounds)
            return Setting::between(parameter.limits.low, parameter.limits.high);
        if (value.is_null() && mayBeEmpty(parameter))
            return Setting::fixed(std::string());
        if (value.is_object())
            return listOf(value, place);
        if (!value.is_array())
            return Setting::fixed(literalOf(value, place));
        const bool isPaths = parameter.kind == Parameter::Kind::Paths;
        Setting setting{isPaths ? Setting::Form::Fixed : Setting::Form::Interval, {}};
        for (const Json& entry : value) {
            if (entry.is_null() && hasOpenEnds(parameter))
                setting.values.emplace_back(setting.values.empty() ? parameter.limits.low : parameter.limits.high);
            else
                setting.values.push_back(literalOf(entry, place));
        }
        return setting;
    }

    static Setting listOf(const Json& object, const ChainPlace& place) {
        const bool isEach = object.contains("each");
        if (object.size() != 1 || !(isEach || object.contains("choice")) || !object.front().is_array())
            place.fail(R"(an object here is {"choice": [...]} or {"each": [...]})");
        Setting setting{isEach ? Setting::Form::Each : Setting::Form::Choice, {}};
        for (const Json& entry : object.front())
            setting.values.push_back(literalOf(entry, place));
        return setting;
    }

    static void readWeights(Step& step, const Json& weights, const ChainPlace& place) {
        if (weights.is_null())
            return;
        if (!weights.is_array() || weights.size() != step.children.size())
            place.fail(fmt::format("a list with a weight for each of the {} steps is needed", step.children.size()));
        for (std::size_t index = 0; index < weights.size(); ++index)
            step.children[index].weight = numberOf(weights[index], place);
    }

    static Literal literalOf(const Json& value, const ChainPlace& place) {
        if (value.is_number())
            return value.get<double>();
        if (value.is_boolean())
            return value.get<bool>();
        if (!value.is_string())
            place.fail(fmt::format("{} is not allowed here", value.is_null() ? "null" : "a nested list or object"));
        return value.get<std::string>();
    }

    static double numberOf(const Json& value, const ChainPlace& place) {
        if (!value.is_number())
            place.fail("a number is needed");
        return value.get<double>();
    }

    static std::string textOf(const Json& value, const ChainPlace& place) {
        if (!value.is_string())
            place.fail("text in quotes is needed");
        return value.get<std::string>();
    }

    const Catalogue& m_catalogue;
    int m_steps = 0;
};

} // namespace

Chain parseChain(const Catalogue& catalogue, std::string_view text, std::string_view origin,
                 const std::filesystem::path& folder) {
    Chain chain = ChainReader(catalogue).read(parseChainJson(text, origin), {origin});
    chain.folder = folder;
    assignIds(chain);
    enforceRules(chain, origin);
    return chain;
}

Chain loadChain(const Catalogue& catalogue, const std::filesystem::path& file) {
    return parseChain(catalogue, readChainText(file), file.string(), folderOfChainFile(file));
}

} // namespace sonoloom
