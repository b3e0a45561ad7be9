#include "core/chain/import/importer.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/chain/chain_rules.h"
#include "core/chain/import/document.h"
#include "core/chain/import/python_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

namespace sonoloom::foreign {
namespace {

using Kind = Parameter::Kind;

class Importer {
public:
    Importer(const Catalogue& catalogue, const Json& document, std::string_view origin,
             const std::filesystem::path& folder)
        : m_catalogue(catalogue), m_report{origin}, m_document(document, m_report) {
        m_chain.folder = folder;
    }

    Imported run(const std::vector<FoundNode>& chains) && {
        if (chains.empty())
            m_report.fail("",
                          R"(no chain was found: a step has "transform: Gain", or "_target_: audiomentations.Gain")");
        const FoundNode& first = chains.front();
        if (!first.place.empty())
            m_report.note(first.place, "this is the chain; the rest of the file, and any group around it, is not used");
        for (const FoundNode& other : std::span(chains).subspan(1))
            m_report.note(other.place, "this is another chain, and is left out");
        return std::move(*this).finish(first);
    }

    Imported runOnPython(std::string_view source, int line) && {
        m_isPython = true;
        const python_source::FoundChain chain = choosePythonChain(source, line, m_report);
        return std::move(*this).finish({&chain.steps, fmt::format("line {}", chain.line)});
    }

private:
    Imported finish(const FoundNode& first) && {
        if (m_isPython ? first.json->is_array() : !isStep(*first.json)) {
            if (first.json->is_object())
                m_report.note(first.place, "the named steps run in the order of the file");
            readChildren(m_chain.root, *first.json, first.place, 0);
        } else if (Step step = readStep(*first.json, first.place, 0).value(); step.schema == m_chain.root.schema) {
            m_chain.root = std::move(step);
        } else {
            m_chain.root.children.push_back(std::move(step));
        }
        assignIds(m_chain);
        enforceRules(m_chain, m_report.origin);
        return {std::move(m_chain), std::move(m_report.notes)};
    }

    void namePositionals(Call& call) {
        const std::vector<std::string> names = argumentNames(call.library, call.className);
        std::optional<Argument> list = names.empty() ? std::nullopt : call.take("_args_");
        if (!list)
            return;
        if (!list->value.is_array() || list->value.size() > names.size())
            m_report.fail(list->place, "give these arguments by name");
        for (std::size_t index = 0; index < list->value.size(); ++index) {
            const std::string place =
                m_isPython ? fmt::format("{}.{}", call.place, names[index]) : fmt::format("{}[{}]", list->place, index);
            // Older releases had p in this position.
            if (names[index] == "method" && list->value[index].is_number())
                m_report.fail(place, "releases differ in the order of these arguments; give them by name");
            call.arguments.push_back({"_args_", place, m_document.resolved(std::move(list->value[index]), place)});
            call.rename("_args_", names[index]);
        }
    }

    // If Sonoloom has no such step, this notes that and returns nothing, or at depth 0 fails.
    std::optional<Step> readStep(Json json, const std::string& place, int depth) {
        if (++m_steps > mostSteps + 1)
            m_report.fail(place, fmt::format("a chain may have at most {} steps", mostSteps));
        if (depth > deepestGroup)
            m_report.fail("", fmt::format("groups are nested more than {} deep", deepestGroup));
        if (m_isPython)
            return readPythonStep(std::move(json), place, depth);
        Call call = m_document.callOf(std::move(json), place);
        namePositionals(call);
        return stepOf(call, depth);
    }

    std::optional<Step> readPythonStep(Json json, const std::string& place, int depth) {
        if (!json.contains("_target_")) {
            if (depth == 0 || !python_source::isExpression(json))
                m_report.fail(place, "a step is needed, such as Gain(p=0.5)");
            m_report.note(lineOf(json), fmt::format("{} is no literal step of either library, and is left out",
                                                    inQuotes(textAt(json, python_source::sourceKey))));
            return std::nullopt;
        }
        Call call = pythonCallOf(std::move(json), m_report);
        namePositionals(call);
        const std::size_t firstNote = m_report.notes.size();
        const std::string unknown = replaceExpressions(call);
        const bool isGroup = call.find("transforms") != nullptr;
        try {
            std::optional<Step> step = stepOf(call, depth);
            if (!step) // What its arguments are no longer matters.
                m_report.notes.erase(m_report.notes.begin() + std::ptrdiff_t(firstNote), m_report.notes.end() - 1);
            return step;
        } catch (const UsageError& error) {
            if (unknown.empty() || isGroup || !hasClass(call.library, call.className))
                throw;
            const std::string cause =
                fmt::format("{} is not a literal, and without it {}", inQuotes(unknown), error.diagnostic().message);
            if (depth == 0)
                m_report.fail(call.place, cause);
            m_report.notes.resize(firstNote);
            call.note(cause + "; the step is left out");
            return std::nullopt;
        }
    }

    std::optional<Step> stepOf(Call& call, int depth) {
        const Schema* schema = translate(m_catalogue, call);
        if (schema == nullptr) {
            const std::string cause = fmt::format("{} cannot be imported, and is left out", inQuotes(call.className));
            if (depth == 0) // Nothing would be left of the chain.
                m_report.fail(call.place.empty() ? "top level" : call.place, cause);
            call.note(cause);
            return std::nullopt;
        }
        if (call.isFromDict && schema->category == Category::Group)
            call.note("to_dict() does not save shuffle, weights or num_transforms; set them again if they were used");
        else if (schema->type == "SomeOf" && call.find("num_transforms") == nullptr)
            m_report.fail(call.place, "num_transforms is missing", "num_transforms");

        Step step = makeStep(*schema);
        step.p = call.takeNumber("p", 1);
        if (!(step.p >= 0 && step.p <= 1))
            m_report.fail(call.place, fmt::format("p is {}; it may be from 0 to 1", step.p), "p");
        for (const Parameter* parameter : schema->parameters)
            readSetting(call, *parameter, step.setting(parameter->name));
        readHeldSteps(call, step, depth);
        if (schema->validationError != nullptr)
            if (const std::string_view error = schema->validationError(step); !error.empty())
                m_report.fail(call.place, error);
        for (const Argument& unknown : call.arguments)
            m_report.note(unknown.place, fmt::format("{} has no such setting here, and it is left out", schema->type));
        return step;
    }

    void readHeldSteps(Call& call, Step& step, int depth) {
        const Schema& schema = *step.schema;
        auto held = schema.holds != Schema::Holds::Nothing ? call.take(schema.childrenKey) : std::nullopt;
        if (schema.holds == Schema::Holds::Steps) {
            if (!held || !(m_isPython ? held->value.is_array() : held->value.is_structured()))
                m_report.fail(held ? held->place : call.place, R"("transforms" is needed, as a list of steps)");
            readChildren(step, std::move(held->value), held->place, depth);
        } else if (held) {
            if (std::optional<Step> child = readStep(std::move(held->value), held->place, depth + 1))
                step.children.push_back(std::move(*child));
        }
        if (const auto weights = schema.weighsChildren ? call.take("weights") : std::nullopt) {
            const Json& list = weights->value;
            const auto isWeight = [](const Json& weight) { return weight.is_number() && weight >= 0; };
            if (!list.is_array() || list.size() != step.children.size() ||
                !std::all_of(list.begin(), list.end(), isWeight))
                m_report.fail(weights->place, "a list with a weight of 0 or more for each step is needed", "weights");
            for (std::size_t index = 0; index < list.size(); ++index)
                step.children[index].weight = list[index].get<double>();
        }
    }

    void readChildren(Step& group, Json list, const std::string& place, int depth) {
        for (const auto& [key, entry] : list.items()) {
            const std::string at = m_isPython ? place : placeOfEntry(list, place, key);
            if (std::optional<Step> child = readStep(std::move(entry), at, depth + 1))
                group.children.push_back(std::move(*child));
            else if (group.schema != m_chain.root.schema) // An empty group keeps the others' odds of a pick.
                group.children.push_back(makeStep(*m_chain.root.schema));
        }
    }

    void readSetting(Call& call, const Parameter& parameter, Setting& setting) {
        std::string place = call.place;
        if (const auto whole = call.take(parameter.name)) {
            place = whole->place;
            setting = parameter.kind == Kind::Paths ? pathsOf(*whole) : settingOf(parameter, *whole);
        } else if (parameter.kind == Kind::Range) {
            setting = Setting::between(parameter.initial.low, parameter.initial.high);
            for (const std::size_t end : {1, 0}) {
                if (const auto given = call.take(fmt::format("{}_{}", end == 0 ? "min" : "max", parameter.name))) {
                    setting.values[end] = literalOf(given->value, given->place);
                    place = given->place;
                    check(parameter, Setting::fixed(setting.values[end]), place);
                }
            }
        } else if (parameter.kind == Kind::Paths) {
            m_report.fail(place, "the folder of sounds is missing", parameter.name);
        }
        check(parameter, setting, place);
        if (parameter.kind == Kind::Range && setting.values.front() == setting.values.back())
            setting = Setting::fixed(setting.values.front());
    }

    void check(const Parameter& parameter, const Setting& setting, const std::string& place) const {
        if (const std::string error = settingError(parameter, setting); !error.empty())
            m_report.fail(place, error, parameter.name);
    }

    Setting settingOf(const Parameter& parameter, const Argument& argument) {
        const Json& ends = withoutTuple(argument.value);
        if (!ends.is_array())
            return Setting::fixed(literalOf(ends, argument.place));
        Setting setting{Setting::Form::Interval, {}};
        for (const Json& end : ends)
            setting.values.push_back(end.is_null() && hasOpenEnds(parameter)
                                         ? parameter.limits.high
                                         : literalOf(m_document.resolved(end, argument.place), argument.place));
        return setting;
    }

    Literal literalOf(const Json& value, const std::string& place) const {
        // "???" is Hydra's mark for a value that is still to be given.
        if (value.is_string() && (value == "???" || value.get<std::string>().find("${") != std::string::npos))
            m_report.fail(place, fmt::format("{} has no value in this file; write the value in its place",
                                             inQuotes(value.get<std::string>())));
        if (value.is_structured() || value.is_null())
            m_report.fail(place, "one value is needed");
        if (value.is_number())
            return value.get<double>();
        return value.is_boolean() ? Literal(value.get<bool>()) : Literal(value.get<std::string>());
    }

    // In the other libraries a relative path starts from the working folder, which the file does not record. So it is
    // looked for beside the file, and then in the present working folder.
    Setting pathsOf(const Argument& argument) {
        Setting setting;
        for (const Json& entry : argument.value.is_array() ? argument.value : Json::array({argument.value})) {
            if (m_isPython && python_source::isExpression(entry)) {
                const std::string source = textAt(entry, python_source::sourceKey);
                m_report.note(argument.place,
                              fmt::format("{} is not a literal; set the path before the chain runs", inQuotes(source)));
                setting.values.emplace_back(source);
                continue;
            }
            const Json value = m_document.resolved(entry, argument.place);
            if (!value.is_string() || value.get_ref<const std::string&>().empty())
                m_report.fail(argument.place, "a path is needed, or a list of paths");
            auto path = value.get<std::string>();
            std::error_code unreadable;
            if (!std::filesystem::exists(resolvePath(m_chain, path), unreadable)) {
                if (std::filesystem::exists(path, unreadable))
                    path = std::filesystem::absolute(path).string();
                else
                    m_report.note(argument.place,
                                  fmt::format("{} was not found; set the path before the chain runs", inQuotes(path)));
            }
            setting.values.emplace_back(std::move(path));
        }
        return setting;
    }

    const Catalogue& m_catalogue;
    Report m_report;
    Document m_document;
    Chain m_chain;
    bool m_isPython = false;
    int m_steps = 0;
};

} // namespace

Imported importDocument(const Catalogue& catalogue, const Json& document, std::string_view origin,
                        const std::filesystem::path& folder) {
    if (document.contains("sonoloom"))
        ChainPlace{origin}.fail("this is a Sonoloom chain already, and needs no import");
    return Importer(catalogue, document, origin, folder).run(chainsInDocument(document));
}

Imported importPython(const Catalogue& catalogue, std::string_view source, std::string_view origin,
                      const std::filesystem::path& folder, int line) {
    return Importer(catalogue, Json(), origin, folder).runOnPython(source, line);
}

} // namespace sonoloom::foreign
