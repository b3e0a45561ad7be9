#include "app/python/native/warning_log.h"

#include "app/python/native/binding.h"

namespace sonoloom::python {
namespace {

nb::tuple tupleOf(const WarningCount& counted) {
    return nb::make_tuple(textOf(counted.kind), counted.count, textOf(counted.example), textOf(counted.clip));
}

} // namespace

nb::list tuplesOf(std::span<const WarningCount> counts) {
    nb::list tuples;
    // A copy, since making an object may collect garbage, whose finalisers may let another thread in.
    for (const WarningCount& counted : std::vector(counts.begin(), counts.end()))
        tuples.append(tupleOf(counted));
    return tuples;
}

void WarningLog::raiseNewKinds() {
    while (m_raised < m_counts.size()) {
        // Before any Python code runs, since that may let another thread in.
        const WarningCount counted = m_counts[m_raised++];
        nb::module_::import_("sonoloom._warnings").attr("warn_of_new_kind")(tupleOf(counted));
    }
}

} // namespace sonoloom::python
