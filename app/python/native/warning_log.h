// The warnings of a chain's calls, counted by kind. The GIL guards it.
#pragma once

#include "core/base/warning_counts.h"

#include <nanobind/nanobind.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom::python {

// A tuple of each one's fields.
nanobind::list tuplesOf(std::span<const WarningCount> counts);

class WarningLog {
public:
    void add(std::span<const std::string> warnings, std::string_view key) {
        if (!warnings.empty())
            countWarnings(m_counts, warnings, key);
    }

    // Hands Python's `warnings` the kinds that it has not had yet. Throws if a filter makes one an error.
    void raiseNewKinds();

    std::span<const WarningCount> counts() const { return m_counts; }

private:
    std::vector<WarningCount> m_counts; // In the order in which they first came.
    std::size_t m_raised = 0;
};

} // namespace sonoloom::python
