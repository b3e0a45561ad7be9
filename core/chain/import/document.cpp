#include "core/chain/import/document.h"

#include "core/base/text.h"
#include "core/chain/chain_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace sonoloom::foreign {
namespace {

// The keys that name a class: Hydra's, to_dict()'s and torch-audiomentations'.
constexpr std::string_view hydraKey = "_target_";
constexpr std::string_view dictKey = "__class_fullname__";
constexpr std::string_view torchKey = "transform";

constexpr std::size_t mostChains = 100;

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
    if (name.find('.') != std::string::npos)
        return libraryOfModule(name);
    // A class name starts with a capital. In a larger configuration, "transform: log_mel" names no step.
    if (name[0] < 'A' || name[0] > 'Z')
        return Library::Other;
    return key == torchKey ? Library::TorchAudiomentations : Library::Audiomentations;
}

// to_dict() wraps a step as {"transform": {...}}.
template <class Node>
Node& unwrapped(Node& json) {
    const bool isWrapped = json.is_object() && json.contains(torchKey) && classKeyOf(json[torchKey]) == dictKey;
    return isWrapped && classKeyOf(json).empty() ? json[torchKey] : json;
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

} // namespace

std::vector<FoundNode> chainsInDocument(const Json& document) {
    std::vector<FoundNode> chains;
    findChains({&document}, chains);
    return chains;
}

bool isStep(const Json& json) {
    return libraryOf(unwrapped(json)) != Library::Other;
}

const Json& withoutTuple(Json&&) = delete;

const Json& withoutTuple(const Json& value) {
    const bool isTuple = classKeyOf(value) == hydraKey && value[hydraKey] == "builtins.tuple" &&
                         value.contains("_args_") && value["_args_"].size() == 1;
    return isTuple ? value["_args_"].front() : value;
}

std::string placeOfEntry(const Json& parent, std::string_view place, std::string_view key) {
    return parent.is_array() ? fmt::format("{}[{}]", place, key) : pathOfKey(place, printable(key.substr(0, 80)));
}

// What "${a.b}" names in this file. Null for a resolver such as ${oc.env:HOME}, which is never called.
const Json* Document::lookUp(std::string_view path) const {
    const Json* json = &m_root;
    for (std::size_t begin = 0; begin <= path.size();) {
        const std::string_view key = path.substr(begin, path.find('.', begin) - begin);
        if (!json->contains(key))
            return nullptr;
        json = &(*json)[key];
        begin += key.size() + 1;
    }
    return json;
}

// The limits stop references that are circular or grow exponentially.
Json Document::resolved(Json value, const std::string& place) {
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

Call Document::callOf(Json step, const std::string& place) {
    Json json = resolved(std::move(unwrapped(step)), place);
    const std::string_view classKey = classKeyOf(json);
    if (classKey.empty())
        m_report.fail(place, R"(a step is needed, with its class as "transform" or "_target_")");
    const auto name = json[classKey].get<std::string>();
    Call call{m_report, place, libraryOf(json), name};
    call.isFromDict = classKey == dictKey;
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

} // namespace sonoloom::foreign
