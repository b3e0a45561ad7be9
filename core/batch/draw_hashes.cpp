#include "core/batch/draw_hashes.h"

#include "core/base/hash.h"
#include "core/engine/record_json.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

namespace sonoloom {
namespace {

std::uint64_t hashOfLiteral(const Literal& value, std::uint64_t seed) {
    if (const auto* text = std::get_if<std::string>(&value))
        return stableHash(std::string_view(*text).substr(text->rfind('/') + 1), seed);
    if (const auto* flag = std::get_if<bool>(&value))
        return hashOfValues({*flag}, seed);
    // JSON keeps neither an infinity nor the sign of a zero.
    const double number = std::get<double>(value);
    return std::isfinite(number) ? hashOfValues({float(number) + 0.0F}, seed) : seed;
}

} // namespace

DrawHashes::DrawHashes(const Record& record) {
    const std::vector<StepRecord>& steps = record.steps;
    for (std::uint32_t index = 0; index < steps.size(); ++index) {
        const StepRecord& step = steps[index];
        m_entries.push_back({index, std::uint32_t(hashOfLiteral(step.applied, stableHash(step.id)))});
        for (const DrawnValue& drawn : step.values)
            m_entries.push_back({index, std::uint32_t(hashOfLiteral(drawn.value, stableHash(drawn.name)))});
    }
    // Partners and events, and where they are heard.
    for (const SourceRecord& source : record.sources)
        if (const auto step = std::ranges::find(steps, source.step, &StepRecord::id); step != steps.end())
            m_entries.push_back({std::uint32_t(step - steps.begin()),
                                 std::uint32_t(hashOfLiteral(roundedSeconds(source.map.heard().begin), source.entry))});
    std::ranges::sort(m_entries);
    m_entries.shrink_to_fit();
}

std::optional<std::size_t> DrawHashes::firstChangedStep(const Record& record) const {
    const DrawHashes now(record);
    for (const Entry& entry : m_entries)
        if (!std::ranges::binary_search(now.m_entries, entry))
            return entry.step;
    return std::nullopt;
}

} // namespace sonoloom
