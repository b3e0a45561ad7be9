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

CardResults::CardResults(const StartedClips& started, std::span<const Clip> clips, std::shared_ptr<WarningLog> warnings)
    : m_started(started), m_countedAtStart(clips.size()),
      m_results(std::async(std::launch::deferred, takeAll, started, clips.size())), m_warnings(std::move(warnings)),
      m_process(getpid()) {
    for (std::size_t index = 0; index < clips.size(); ++index) {
        if (started.failureSoFar(index))
            continue;
        m_warnings->add(started.warningsSoFar(index), clips[index].identity.key);
        m_countedAtStart[index] = started.warningsSoFar(index).size();
    }
}

bool CardResults::isOfThisProcess() const {
    return getpid() == m_process;
}

const std::vector<ClipResult>& CardResults::get() {
    if (m_warnings) {
        if (!isOfThisProcess())
            throw DeviceError("A forked process cannot wait for its parent's card. Read the record before the fork.");
        const WithoutGil released;
        m_results.wait();
    }
    if (const std::shared_ptr<WarningLog> warnings = std::exchange(m_warnings, nullptr)) {
        for (std::size_t index = 0; index < m_countedAtStart.size(); ++index)
            if (const ClipResult& clip = m_results.get()[index]; !clip.failure)
                warnings->add(std::span(clip.record.warnings).subspan(m_countedAtStart[index]),
                              clip.record.identity.key);
        warnings->raiseNewKinds();
    }
    return m_results.get();
}

void PendingCalls::add(std::shared_ptr<CardResults> call) {
    // The calls on a card that has failed never finish.
    constexpr std::size_t mostCalls = 256;
    if (m_calls.size() == mostCalls)
        m_calls.pop_front();
    m_calls.push_back(std::move(call));
}

// Another thread may change the queue during each get().
void PendingCalls::collect(bool waits) {
    while (!m_calls.empty() && (waits || m_calls.front()->isReady())) {
        const std::shared_ptr<CardResults> call = std::move(m_calls.front());
        m_calls.pop_front();
        if (call->isOfThisProcess())
            call->get();
    }
}

} // namespace sonoloom::python
