#include "core/measure/evaluate/conditions.h"

#include "core/base/error.h"
#include "core/base/places.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/chain/chain_file.h"
#include "core/chain/chain_rules.h"
#include "core/chain/step_walk.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/file_names.h"
#include "core/transforms/catalogue.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sonoloom {
namespace {

[[noreturn]] void refuseSweep(std::string_view sweep, std::string cause) {
    throw UsageError(Diagnostic{.place = "the sweep " + inQuotes(sweep), .message = std::move(cause)});
}

// Whether a step runs for every clip, and whether for any.
struct Firing {
    bool always = true;
    bool ever = true;
};

// Nothing if there is no such step under `holder`.
std::optional<Firing> firingOf(const Step& holder, std::string_view id, bool ignoresOwnChance) {
    for (const Step& step : holder.children) {
        const std::optional<Firing> inner = step.id == id ? Firing() : firingOf(step, id, ignoresOwnChance);
        if (!inner)
            continue;
        const double chance = step.id == id && ignoresOwnChance ? 1 : step.p;
        const bool isChosen =
            holder.schema->combines == nullptr || holder.schema->combines(holder) <= Schema::Combination::AllInAnyOrder;
        return Firing{inner->always && chance >= 1 && isChosen, inner->ever && step.enabled && chance > 0};
    }
    return std::nullopt;
}

void setValue(Step& step, std::string_view name, std::string_view value, std::string_view sweep) {
    const std::optional<double> number = parseNumber(value.substr(value.starts_with('+') ? 1 : 0));
    if (name == "p") {
        if (!(number >= 0 && number <= 1))
            refuseSweep(sweep, inQuotes(value) + " is not a probability from 0 to 1");
        step.p = number.value_or(1);
        return;
    }
    const Parameter& parameter = *step.schema->find(name);
    Literal literal = std::string(value);
    if (parameter.kind == Parameter::Kind::Flag && (value == "true" || value == "false"))
        literal = value == "true";
    else if (number && (parameter.kind == Parameter::Kind::Range || parameter.kind == Parameter::Kind::Number))
        literal = *number;
    else if (parameter.kind == Parameter::Kind::Paths && !value.starts_with("demo:") && value != inputPath &&
             !value.starts_with('~'))
        literal = std::filesystem::absolute(value).string();
    step.setting(name) = Setting::fixed(literal);
    if (const std::string error = settingError(parameter, step.setting(name)); !error.empty())
        refuseSweep(sweep, fmt::format("{} will not do: {}", inQuotes(value), error));
}

const Step& sweptStep(const Chain& chain, std::string_view id, std::string_view name, std::string_view sweep) {
    std::vector<std::string_view> names;
    forEachStep(chain.root, [&](const Step& step, int) { names.emplace_back(step.id); });
    if (std::ranges::count(names, id) == 0)
        refuseSweep(sweep, fmt::format("the chain has no step on audio with the id {}{}", inQuotes(id),
                                       names.empty() ? "" : "; the nearest is " + inQuotes(nearestName(id, names))));
    const Step& step = *findStep(chain, id);
    names = {"p"};
    for (const Parameter* parameter : step.schema->parameters)
        names.push_back(parameter->name);
    if (std::ranges::count(names, name) == 0)
        refuseSweep(sweep, fmt::format("{} has no parameter {}; it has {}", step.schema->type, inQuotes(name),
                                       fmt::join(names, ", ")));
    if (const Parameter* parameter = step.schema->find(name); parameter != nullptr && !hasEffect(step, *parameter))
        refuseSweep(
            sweep, fmt::format(R"(it has no effect unless {} is "{}")", parameter->onlyWhen, parameter->onlyWhenValue));
    return step;
}

void addSweep(const Chain& chain, std::string_view sweep, std::vector<Condition>& conditions) {
    const std::size_t equals = sweep.find('=');
    const std::string_view target = trimmed(sweep.substr(0, equals));
    const std::size_t dot = target.rfind('.');
    if (equals == std::string_view::npos || dot == std::string_view::npos)
        refuseSweep(sweep, "write ID.PARAMETER=V1,V2,..., such as noise.snr_db=20,10,0");
    const std::string_view name = target.substr(dot + 1);
    const std::string& id = sweptStep(chain, target.substr(0, dot), name, sweep).id;
    const Firing firing = firingOf(chain.root, id, name == "p").value();
    if (!firing.ever)
        refuseSweep(sweep, inQuotes(id) + " never runs, since it or its group is bypassed or has p 0");

    const std::string_view values = sweep.substr(equals + 1);
    for (std::size_t start = 0; start <= values.size();) {
        const std::size_t end = std::min(values.find(',', start), values.size());
        const std::string value(trimmed(values.substr(start, end - start)));
        start = end + 1;
        if (value.empty())
            refuseSweep(sweep, "a value is missing");
        Condition condition{fmt::format("{}={}", target, value), std::string(target), value, chain};
        if (std::ranges::count(conditions, condition.name, &Condition::name) > 0)
            refuseSweep(sweep, inQuotes(value) + " is there twice; a decimal point is a full stop");
        setValue(*findStep(condition.chain, id), name, value, sweep);
        try {
            validateChain(condition.chain);
        } catch (const UsageError& error) {
            refuseSweep(sweep, fmt::format("{} will not do: {}", inQuotes(value), error.diagnostic().message));
        }
        if (!firing.always)
            condition.note = inQuotes(id) + " does not run for every clip, so its sweep changes only some of them";
        conditions.push_back(std::move(condition));
    }
}

} // namespace

std::vector<Condition> conditionsOf(const Chain& chain, std::span<const std::string> sweeps) {
    std::vector<Condition> conditions{{.name = "clean"}};
    if (sweeps.empty())
        conditions.push_back({.name = "chain", .chain = chain});
    for (const std::string& sweep : sweeps)
        addSweep(chain, sweep, conditions);
    return conditions;
}

std::vector<Condition> conditionsOfSuite(std::string_view name) {
    const std::filesystem::path folder = name == robustnessSuite
                                             ? resourceFolder() / "suites/robustness"
                                             : std::filesystem::path(name.substr(suitePrefix.size()));
    const std::filesystem::path file = folder / "suite.json";
    if (!isFile(file))
        throw UsageError(fmt::format("{} is no suite: give {}, or suite:FOLDER for a folder with a suite.json.",
                                     inQuotes(name), robustnessSuite));
    const Json suite = readJsonFile(file);
    const Json& entries = memberOf(suite, "sweeps");
    const auto isEntry = [](const Json& entry) {
        return !textAt(entry, "chain").empty() && !textAt(entry, "sweep").empty();
    };
    if (!entries.is_array() || entries.empty() || !std::all_of(entries.begin(), entries.end(), isEntry))
        throw UsageError(Diagnostic{
            .file = file, .message = R"(it needs "sweeps", a list of objects that each have a "chain" and a "sweep")"});
    std::vector<Condition> conditions{{.name = "clean"}};
    for (const Json& entry : entries)
        addSweep(loadChain(catalogue(), folder / textAt(entry, "chain")), textAt(entry, "sweep"), conditions);
    return conditions;
}

} // namespace sonoloom
