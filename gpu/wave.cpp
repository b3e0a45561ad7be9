#include "gpu/wave.h"

#include "core/base/error.h"

#include <limits>
#include <utility>

namespace sonoloom::gpu {

int Tally::take(Frames count) {
    if (count > std::numeric_limits<int>::max() / 2 - m_total)
        throw DeviceError("A step is too large for one launch on the GPU. Use a smaller GPU memory ceiling.");
    return std::exchange(m_total, m_total + int(count));
}

Wave::Wave(std::span<const Task* const> tasks, void* scratch, Queue& queue, FftPlans& plans)
    : m_tasks(tasks), m_scratch(static_cast<std::byte*>(scratch)),
      m_scratchBytes(cudaLayout::fixedBytes(*tasks.front()->op)), m_queue(queue), m_plans(plans) {
    for (const Task* task : tasks)
        m_scratchBytes += cudaLayout::taskBytes(*task);
}

float2* Wave::carveSlots(Frames bins) {
    m_workArea = carveBytes(cudaLayout::fftWorkBytes);
    return static_cast<float2*>(carveBytes(std::size_t(bins) * sizeof(float2) + cudaLayout::fftPaddingBytes));
}

// cuFFT's own, or all that has not been carved if that is more.
std::span<std::byte> Wave::workArea() const {
    const auto offset = std::size_t(roundUp(Frames(m_usedBytes), cudaLayout::alignment));
    if (offset + cudaLayout::fftWorkBytes < m_scratchBytes)
        return {m_scratch + offset, m_scratchBytes - offset};
    return {static_cast<std::byte*>(m_workArea), cudaLayout::fftWorkBytes};
}

void* Wave::carveBytes(std::size_t bytes) {
    const auto offset = std::size_t(roundUp(Frames(m_usedBytes), cudaLayout::alignment));
    m_usedBytes = offset + bytes;
    if (m_usedBytes > m_scratchBytes)
        throw DeviceError("The GPU's " + std::string(nameOf(*m_tasks.front()->op)) +
                          " kernels need more scratch than was forecast. This is a fault in Sonoloom.");
    return m_scratch + offset;
}

const void* Wave::uploadBytes(std::span<const std::byte> bytes) {
    if (m_unsentOffset + m_unsent.size() != m_usedBytes)
        sendUploads();
    const auto* target = static_cast<const std::byte*>(carveBytes(bytes.size()));
    const auto offset = std::size_t(target - m_scratch);
    if (m_unsent.empty())
        m_unsentOffset = offset;
    m_unsent.resize(offset - m_unsentOffset);
    m_unsent.insert(m_unsent.end(), bytes.begin(), bytes.end());
    return target;
}

void Wave::sendUploads() {
    m_queue.upload(m_scratch + m_unsentOffset, m_unsent.data(), m_unsent.size());
    m_unsent.clear();
}

} // namespace sonoloom::gpu
