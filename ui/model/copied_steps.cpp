#include "ui/model/copied_steps.h"

#include "core/base/json_text.h"
#include "core/chain/chain_file.h"
#include "core/chain/chain_rules.h"
#include "core/chain/chain_text.h"
#include "core/chain/step_walk.h"
#include "core/transforms/catalogue.h"

#include <QObject>
#include <nlohmann/json.hpp>

namespace sonoloom::ui {
namespace {

Chain withAbsolutePaths(Chain chain) {
    forEachStepInChain(chain, [&](Step& step, int) {
        for (const Parameter* parameter : step.schema->parameters) {
            if (parameter->kind != Parameter::Kind::Paths)
                continue;
            for (Literal& value : step.setting(parameter->name).values) {
                auto& path = std::get<std::string>(value);
                if (!path.starts_with("demo:") && !path.starts_with("~/") && path != inputPath)
                    path = resolvePath(chain, path).string();
            }
        }
    });
    return chain;
}

} // namespace

QString copiedText(const Chain& chain, const Step* step) {
    Chain part = chain;
    if (step != nullptr) {
        part = Chain();
        part.folder = chain.folder;
        part.root.children = {*step};
    }
    QString json = text(chainToJson(withAbsolutePaths(part), part.folder));
    if (step == nullptr)
        return json;
    // The step is the only object within the document, and its list comes last.
    const qsizetype begin = json.indexOf('{', 1);
    return json.mid(begin, json.lastIndexOf('}', json.lastIndexOf(']')) + 1 - begin);
}

CopiedSteps readCopiedText(std::string_view bytes, std::string_view origin, const Path& folder) {
    const std::size_t first = bytes.find_first_not_of(" \t\r\n");
    if (first == std::string_view::npos || bytes.find_first_of("{[/") != first)
        ChainPlace{origin}.fail(QObject::tr("this is no step, no chain, and no Compose([...]) of audiomentations or "
                                            "torch-audiomentations")
                                    .toStdString());
    Json steps = parseChainJson(bytes[first] == '[' ? std::string(bytes) : '[' + std::string(bytes) + "\n]", origin);
    if (steps.size() == 1 && steps[0].contains("sonoloom"))
        return {parseChain(catalogue(), bytes, origin, folder), true};

    Json document{{"sonoloom", chainFormatVersion}, {"transforms", Json::array()}};
    for (Json& step : steps) {
        const Schema* schema = schemaOfType(textAt(step, "type"));
        if (schema == nullptr || schema->role == Schema::Role::Transform) {
            document["transforms"].push_back(std::move(step));
        } else if (schema->role == Schema::Role::Filterbank) {
            document["features"] = std::move(step);
        } else {
            if (!document.contains("features"))
                document["features"] = {{"type", catalogue().features.front()->type}};
            if (Json& list = document["features"]["transforms"]; list.is_null() || list.is_array())
                list.push_back(std::move(step));
        }
    }
    return {parseChain(catalogue(), toJsonText(document), origin, folder)};
}

} // namespace sonoloom::ui
