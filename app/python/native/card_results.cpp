#include "app/python/native/card_results.h"

#include "app/python/native/gil.h"
#include "core/base/error.h"
#include "core/engine/device/current_card.h"

#include <unistd.h>
#include <utility>

namespace sonoloom::python {
namespace {

std::vector<ClipResult> takeAll(const StartedClips& started, std::size_t clips) {
    const CurrentCardKeeper keeper;
    std::vector<ClipResult> results;
    results.reserve(clips);
    for (std::size_t index = 0; index < clips; ++index)
        results.push_back(started.take(index));
    return results;
}

} // namespace

CardResults::CardResults(const StartedClips& started, std::size_t clips, std::shared_ptr<WarningLog> warnings)
    : m_results(std::async(std::launch::deferred, takeAll, started, clips)), m_warnings(std::move(warnings)),
      m_process(getpid()) {}

const std::vector<ClipResult>& CardResults::get() {
    if (m_warnings) {
        if (getpid() != m_process)
            throw DeviceError("A forked process cannot wait for its parent's card. Read the record before the fork.");
        const WithoutGil released;
        m_results.wait();
    }
    if (const std::shared_ptr<WarningLog> warnings = std::exchange(m_warnings, nullptr)) {
        for (const ClipResult& result : m_results.get())
            if (!result.failure)
                warnings->add(result.record.warnings, result.record.identity.key);
        warnings->raiseNewKinds();
    }
    return m_results.get();
}

} // namespace sonoloom::python
