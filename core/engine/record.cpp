#include "core/engine/record.h"

#include "core/base/warning_counts.h"

#include <algorithm>

namespace sonoloom {

// A step that is applied to each of thousands of sounds may warn each time, with other numbers.
void Record::warn(std::string warning) {
    if (warning.empty() || std::ranges::find(warnings, warning) != warnings.end())
        return;
    if (warnings.size() >= manyWarnings) {
        const std::string kind = kindOfMessage(warning);
        if (std::any_of(warnings.rbegin(), warnings.rend(),
                        [&](const std::string& earlier) { return kindOfMessage(earlier) == kind; }))
            return;
    }
    warnings.push_back(std::move(warning));
}

} // namespace sonoloom
