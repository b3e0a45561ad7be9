// Finds the chain in another library's file, and fills each step from its schema.
#include "core/chain/import.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/chain/chain_rules.h"
#include "core/chain/chain_text.h"
#include "core/chain/import/call.h"
#include "core/chain/import/python.h"
#include "core/chain/import/python_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

namespace sonoloom {
namespace foreign {
namespace {

using Kind = Parameter::Kind;

// The keys that name a class: Hydra's, to_dict()'s and torch-audiomentations'.
constexpr std::string_view hydraKey = "_target_";
constexpr std::string_view dictKey = "__class_fullname__";
constexpr std::string_view torchKey = "transform";

constexpr std::size_t mostChains = 100;

struct FoundNode {
    const Json* json = nullptr;
    std::string place;
};

std::string placeOfEntry(const Json& parent, std::string_view place, std::string_view key) {
    return parent.is_array() ? fmt::format("{}[{}]", place, key) : pathOfKey(place, printable(key.substr(0, 80)));
}

// The key under which an object names its class; empty if it names none.
std::string_view classKeyOf(const Json& json) {
    for (const std::string_view key : {hydraKey, dictKey, torchKey})
        if (json.is_object() && json.contains(key) && json[key].is_string())
            return key;
    return {};
}

Library libraryOf(const Json& json) {
    const std::string_view key = classKeyOf(json);
    if (key.empty())
        return Library::Other;
    const auto& name = json[key].get_ref<const std::string&>();
    // A class name starts with a capital. In a larger configuration, "transform: log_mel" names no step.
    const bool isBare = name.find('.') == std::string::npos && name[0] >= 'A' && name[0] <= 'Z';
    if (name.starts_with("torch_audiomentations.") || (isBare && key == torchKey))
        return Library::TorchAudiomentations;
    return name.starts_with("audiomentations.") || isBare ? Library::Audiomentations : Library::Other;
}

// to_dict() wraps a step as {"transform": {...}}.
template <class Node>
Node& unwrapped(Node& json) {
    const bool isWrapped = json.is_object() && json.contains(torchKey) && classKeyOf(json[torchKey]) == dictKey;
    return isWrapped && classKeyOf(json).empty() ? json[torchKey] : json;
}

bool isStep(const Json& json) {
    return libraryOf(unwrapped(json)) != Library::Other;
}

bool isListOfSteps(const Json& json) {
    const auto isLeaf = [](const Json& entry) {
        return isStep(entry) && !entry.contains("transforms") && !entry.contains("_args_") &&
               !(entry.contains("params") && entry["params"].contains("transforms"));
    };
    if (json.is_array())
        return std::any_of(json.begin(), json.end(), isStep);
    return json.is_object() && json.size() > 1 && std::all_of(json.begin(), json.end(), isLeaf);
}

void findChains(const FoundNode& here, std::vector<FoundNode>& chains) {
    if (isStep(*here.json) || isListOfSteps(*here.json))
        chains.push_back(here);
    else if (here.json->is_structured())
        for (const auto& [key, value] : here.json->items())
            if (value.is_structured() && chains.size() < mostChains)
                findChains({&value, placeOfEntry(*here.json, here.place, key)}, chains);
}

class Importer {
public:
    Importer(const Catalogue& catalogue, const Json& document, std::string_view origin,
             const std::filesystem::path& folder)
        : m_catalogue(catalogue), m_document(document), m_report{origin} {
        m_chain.folder = folder;
    }

    Imported run() && {
        if (m_document.contains("sonoloom"))
            m_report.fail("", "this is a Sonoloom chain already, and needs no import");
        std::vector<FoundNode> chains;
        findChains({&m_document}, chains);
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

    // What "${a.b}" names in this file. Null for a resolver such as ${oc.env:HOME}, which is never called.
    const Json* lookUp(std::string_view path) const {
        const Json* json = &m_document;
        for (std::size_t begin = 0; begin <= path.size();) {
            const std::string_view key = path.substr(begin, path.find('.', begin) - begin);
            if (!json->contains(key))
                return nullptr;
            json = &(*json)[key];
            begin += key.size() + 1;
        }
        return json;
    }

    // Replaces Hydra's ${a.b} references with their values. The limits stop circular and exponentially growing ones.
    Json resolved(Json value, const std::string& place) {
        for (int rounds = 0; rounds < 32 && value.is_string(); ++rounds) {
            auto& text = value.get_ref<std::string&>();
            const std::size_t begin = text.find("${");
            const std::size_t end = text.find('}', begin);
            const Json* named = end == std::string::npos ? nullptr : lookUp(text.substr(begin + 2, end - begin - 2));
            if (named == nullptr)
                break;
            m_copiedBytes += named->dump(-1, ' ', false, Json::error_handler_t::replace).size();
            if (m_copiedBytes > mebibyte)
                m_report.fail(place, "the file's references expand to more than 1 MiB");
            if (begin == 0 && end + 1 == text.size())
                value = *named;
            else if (named->is_string() || named->is_number())
                text.replace(begin, end + 1 - begin,
                             named->is_string() ? named->get<std::string>() : fmt::format("{}", named->get<double>()));
            else
                break;
        }
        return value;
    }

    Call callOf(Json& json, const std::string& place) {
        const std::string_view classKey = classKeyOf(json);
        if (classKey.empty())
            m_report.fail(place, R"(a step is needed, with its class as "transform" or "_target_")");
        const auto name = json[classKey].get<std::string>();
        Call call{m_report, place, libraryOf(json), name};
        if (call.library != Library::Other)
            call.className = name.substr(name.rfind('.') + 1);
        const auto addArguments = [&](Json& object, const std::string& objectPlace) {
            for (const auto& [key, value] : object.items()) {
                const std::string at = placeOfEntry(object, objectPlace, key);
                call.arguments.push_back({key, at, resolved(std::move(value), at)});
            }
        };
        addArguments(json, place);
        for (const std::string_view key : {classKey, {"_convert_"}, {"_recursive_"}, {"_partial_"}})
            call.take(key);
        if (classKey != torchKey)
            return call;

        std::optional<Argument> params = call.take("params");
        for (const Argument& stray : std::exchange(call.arguments, {}))
            m_report.note(stray.place, R"(this is outside "params", where torch-audiomentations ignores it too)");
        if (params && params->value.is_object())
            addArguments(params->value, params->place);
        else if (params && !params->value.is_null())
            m_report.fail(params->place, "a mapping from names to values is needed");
        return call;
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
            call.arguments.push_back({"_args_", place, resolved(std::move(list->value[index]), place)});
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
        Json node = resolved(std::move(unwrapped(json)), place);
        const bool isFromDict = classKeyOf(node) == dictKey;
        Call call = callOf(node, place);
        namePositionals(call);
        return stepOf(call, isFromDict, depth);
    }

    std::optional<Step> readPythonStep(Json json, const std::string& place, int depth) {
        if (!json.contains(hydraKey)) {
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
            std::optional<Step> step = stepOf(call, false, depth);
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

    std::optional<Step> stepOf(Call& call, bool isFromDict, int depth) {
        const Schema* schema = translate(m_catalogue, call);
        if (schema == nullptr) {
            const std::string cause =
                fmt::format("{} has no counterpart in Sonoloom, and is left out", inQuotes(call.className));
            if (depth == 0) // Nothing would be left of the chain.
                m_report.fail(call.place.empty() ? "top level" : call.place, cause);
            call.note(cause);
            return std::nullopt;
        }
        if (isFromDict && schema->category == Category::Group)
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
        const Json& value = argument.value;
        const bool isTuple = classKeyOf(value) == hydraKey && value[hydraKey] == "builtins.tuple" &&
                             value.contains("_args_") && value["_args_"].size() == 1;
        const Json& ends = isTuple ? value["_args_"].front() : value;
        if (!ends.is_array())
            return Setting::fixed(literalOf(ends, argument.place));
        Setting setting{Setting::Form::Interval, {}};
        for (const Json& end : ends)
            setting.values.push_back(end.is_null() && hasOpenEnds(parameter)
                                         ? parameter.limits.high
                                         : literalOf(resolved(end, argument.place), argument.place));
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
            const Json value = resolved(entry, argument.place);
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
    const Json& m_document;
    Report m_report;
    Chain m_chain;
    bool m_isPython = false;
    int m_steps = 0;
    std::size_t m_copiedBytes = 0;
};

bool hasYamlName(const std::filesystem::path& file) {
    const std::string extension = lowerCase(file.extension().string());
    return extension == ".yml" || extension == ".yaml";
}

bool looksLikeJson(std::string_view text) {
    return text.find_first_of("{[/") == text.find_first_not_of(" \t\r\n");
}

std::string withoutJsonComments(std::string_view text) {
    std::string kept;
    char quote = 0;
    while (!text.empty()) {
        if (quote == 0 && (text.starts_with("//") || text.starts_with("/*"))) {
            const std::string_view closer = text[1] == '/' ? "\n" : "*/";
            const std::size_t end = text.find(closer, 2);
            text.remove_prefix(end == text.npos ? text.size() : end + closer.size());
            kept += '\n';
            continue;
        }
        const std::string_view next = text.substr(0, text[0] == '\\' ? 2 : 1);
        if (next[0] == quote || next == "\n")
            quote = 0;
        else if (quote == 0 && (next == "\"" || next == "'"))
            quote = next[0];
        kept += next;
        text.remove_prefix(next.size());
    }
    return kept;
}

// JSON is nearly YAML, but its own reader takes comments and tabs, and gives better errors.
Json parseEither(std::string_view text, std::string_view origin) {
    const bool namedJson = lowerCase(origin).ends_with(".json");
    return namedJson || (looksLikeJson(text) && !hasYamlName(origin)) ? parseChainJson(text, origin)
                                                                      : parseChainYaml(text, origin);
}

bool hasPythonName(const std::filesystem::path& file) {
    return lowerCase(file.extension().string()) == ".py";
}

bool holdsForeignData(std::string_view text, std::string_view origin) {
    const Json document = parseEither(text, origin);
    std::vector<FoundNode> chains;
    findChains({&document}, chains);
    return !document.contains("sonoloom") && (!chains.empty() || hasYamlName(origin));
}

// Where the name does not tell, text is Python if it calls a step outside comments and is no chain as data.
bool isPython(std::string_view text, std::string_view origin) {
    if (hasPythonName(origin) || hasYamlName(origin) || lowerCase(origin).ends_with(".json"))
        return hasPythonName(origin);
    if (!python_source::mentionsSteps(looksLikeJson(text) ? withoutJsonComments(text) : std::string(text)))
        return false;
    try {
        return !holdsForeignData(text, origin);
    } catch (const Error&) {
        return true;
    }
}

} // namespace
} // namespace foreign

Imported importChainText(const Catalogue& catalogue, std::string_view text, std::string_view origin,
                         const std::filesystem::path& folder, int line) {
    if (foreign::isPython(text, origin))
        return foreign::Importer(catalogue, Json(), origin, folder).runOnPython(text, line);
    if (line != 0)
        ChainPlace{origin}.fail("only in Python can a chain be chosen by its line");
    const Json document = foreign::parseEither(text, origin);
    return foreign::Importer(catalogue, document, origin, folder).run();
}

Imported importChain(const Catalogue& catalogue, const std::filesystem::path& file, int line) {
    return importChainText(catalogue, readChainText(file), file.string(), folderOfChainFile(file), line);
}

std::vector<ChainInCode> chainsInCode(std::string_view text, std::string_view origin) {
    std::vector<ChainInCode> chains;
    if (foreign::isPython(text, origin))
        for (const python_source::FoundChain& found : python_source::findChains(text, origin))
            if (found.isOffered)
                chains.push_back({found.line, found.name});
    return chains;
}

bool isForeignChainText(std::string_view text, std::string_view origin) {
    try {
        return foreign::isPython(text, origin) || foreign::holdsForeignData(text, origin);
    } catch (const Error&) {
        return foreign::hasYamlName(origin);
    }
}

bool isForeignChain(const std::filesystem::path& file) {
    try {
        return isForeignChainText(readChainText(file), file.string());
    } catch (const Error&) {
        return foreign::hasYamlName(file);
    }
}

} // namespace sonoloom
