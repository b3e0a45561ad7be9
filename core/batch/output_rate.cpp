#include "core/batch/output_rate.h"

#include "core/chain/step_walk.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <vector>

namespace sonoloom {
namespace {

constexpr std::size_t mostNamedRates = 6;

std::vector<const Step*> rateChangesOf(const Chain& chain) {
    std::vector<const Step*> steps;
    forEachEnabledStep(chain.root, [&](const Step& step) {
        if (step.schema->type == "Resample" && step.setting("keep_rate") != Setting::fixed(true))
            steps.push_back(&step);
    });
    return steps;
}

} // namespace

const Step* lastRateChange(const Chain& chain) {
    const std::vector<const Step*> steps = rateChangesOf(chain);
    return steps.empty() ? nullptr : steps.back();
}

std::optional<int> fixedOutputRate(const Chain& chain) {
    const std::vector<const Step*> steps = rateChangesOf(chain);
    if (steps.empty() || (steps.size() > 1 && chain.root.setting("shuffle") != Setting::fixed(false)))
        return std::nullopt;
    const Step& last = *steps.back();
    const bool alwaysRuns = chain.root.p == 1 && last.p == 1 &&
                            std::ranges::any_of(chain.root.children, [&](const Step& top) { return &top == &last; });
    const std::vector<Literal>& rates = last.setting("sample_rate").values;
    if (!alwaysRuns || rates.empty() || std::ranges::count(rates, rates.front()) != std::ssize(rates))
        return std::nullopt;
    return int(std::get<double>(rates.front()));
}

void RateCounts::add(int rate) {
    ++m_outputs[rate];
    if (m_outputs.size() > mostNamedRates + 1)
        m_outputs.erase(std::prev(m_outputs.end(), 2));
}

std::string RateCounts::description() const {
    if (m_outputs.size() > mostNamedRates)
        return fmt::format("more than {} sample rates, from {:g} to {:g} kHz", mostNamedRates,
                           m_outputs.begin()->first / 1000.0, m_outputs.rbegin()->first / 1000.0);
    std::string text = fmt::format("{} sample rate{}", m_outputs.size(), areMixed() ? "s" : "");
    for (std::size_t index = 0; const auto& [rate, outputs] : m_outputs) {
        const char* before = index == 0 ? ": " : index + 1 == m_outputs.size() ? " and " : ", ";
        text += fmt::format("{}{} at {:g} kHz", before, outputs, rate / 1000.0);
        ++index;
    }
    return text;
}

} // namespace sonoloom
