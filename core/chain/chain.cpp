#include "core/chain/chain.h"

#include "core/base/places.h"
#include "core/base/text.h"
#include "core/chain/groups.h"
#include "core/chain/step_walk.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

namespace sonoloom {
namespace {

Setting defaultOf(const Parameter& parameter) {
    switch (parameter.kind) {
    case Parameter::Kind::Range:
        if (parameter.initial.low < parameter.initial.high)
            return Setting::between(parameter.initial.low, parameter.initial.high);
        [[fallthrough]];
    case Parameter::Kind::Number:
        return Setting::fixed(parameter.initial.low);
    case Parameter::Kind::Bounds:
        return Setting::between(parameter.limits.low, parameter.limits.high);
    case Parameter::Kind::Flag:
        return Setting::fixed(parameter.initial.low != 0);
    case Parameter::Kind::Text:
    case Parameter::Kind::Option:
        return Setting::fixed(std::string(parameter.options.front()));
    case Parameter::Kind::Paths:
        break;
    }
    return {};
}

} // namespace

const Setting& Step::setting(std::string_view name) const {
    const auto found = std::ranges::find(schema->parameters, name, &Parameter::name);
    return settings.at(std::size_t(found - schema->parameters.begin()));
}

Setting& Step::setting(std::string_view name) {
    return const_cast<Setting&>(std::as_const(*this).setting(name));
}

Step makeStep(const Schema& schema) {
    Step step{.schema = &schema};
    for (const Parameter* parameter : schema.parameters)
        step.settings.push_back(defaultOf(*parameter));
    return step;
}

Chain::Chain() : root(makeStep(groups::compose)) {}

void assignIds(Chain& chain) {
    std::set<std::string> taken;
    forEachStepInChain(chain, [&](const Step& step, int) { taken.insert(step.id); });
    forEachStepInChain(chain, [&](Step& step, int) {
        if (!step.id.empty())
            return;
        const std::string stem = lowerCase(step.schema->type);
        step.id = stem;
        for (int serial = 2; !taken.insert(step.id).second; ++serial)
            step.id = stem + "-" + std::to_string(serial);
    });
}

const Step* findStep(const Chain& chain, std::string_view id) {
    const Step* found = nullptr;
    forEachStepInChain(chain,
                       [&](const Step& step, int) { found = found == nullptr && step.id == id ? &step : found; });
    return found;
}

Step* findStep(Chain& chain, std::string_view id) {
    return const_cast<Step*>(findStep(std::as_const(chain), id));
}

bool takesPartners(const Chain& chain) {
    bool found = false;
    forEachSoundParameter(chain.root, [&](const Step&, const Parameter& paths) { found = found || paths.namesClips; });
    return found;
}

bool takesPartnersFromInput(const Chain& chain) {
    bool found = false;
    forEachEnabledStep(chain.root, [&](const Step& step) { found = found || takesPartnersFromInput(step); });
    return found;
}

bool takesPartnersFromInput(const Step& step) {
    const Parameter* paths = step.schema->clipsParameter();
    return paths != nullptr &&
           std::ranges::count(step.setting(paths->name).values, Literal(std::string(inputPath))) > 0;
}

std::filesystem::path resolvePath(const Chain& chain, std::string_view written) {
    constexpr std::string_view demoPrefix = "demo:";
    const auto locate = [&](std::string_view text) -> std::filesystem::path {
        if (text.starts_with(demoPrefix))
            return resourceFolder() / "demo" / text.substr(demoPrefix.size());
        const char* home = std::getenv("HOME");
        if (home != nullptr && (text == "~" || text.starts_with("~/")))
            return std::string(home).append(text.substr(1));
        return std::filesystem::absolute(chain.folder / text);
    };
    std::filesystem::path path = locate(written);
    // A backslash is a separator in a chain saved on Windows, unless a file here really has one in its name.
    std::error_code unreadable;
    if (written.find('\\') != std::string_view::npos && !std::filesystem::exists(path, unreadable)) {
        std::string forward(written);
        std::ranges::replace(forward, '\\', '/');
        path = locate(forward);
    }
    // Removing ".." from the text alone gives the wrong folder if the chain's folder is reached through a link.
    if (path.native().find("..") != std::string::npos) {
        std::filesystem::path real = std::filesystem::weakly_canonical(path, unreadable);
        if (!unreadable)
            return real;
    }
    return path.lexically_normal();
}

} // namespace sonoloom
