#include "gpu/wave.h"

#include "core/base/error.h"

namespace sonoloom::gpu {
namespace {

int waveKindOf(const Task& task) {
    return std::visit([](const auto& op) { return cudaLayout::waveKind(op); }, *task.op);
}

} // namespace

void Tally::refuse() {
    throw DeviceError("A step is too large for one launch on the GPU. Use a smaller GPU memory ceiling.");
}

BlockIndex BlockTally::upload(Wave& wave) {
    const int jobs = int(m_table.size());
    int shift = 0;
    while (total() >> shift >= 2 * jobs)
        ++shift;
    const int buckets = (total() >> shift) + 2;
    m_table.resize(jobs + buckets);
    for (int bucket = 0, job = 0; bucket < buckets; ++bucket) {
        while (job + 1 < jobs && m_table[job + 1] <= Frames(bucket) << shift)
            ++job;
        m_table[jobs + bucket] = job;
    }
    const int* table = wave.upload<int>(m_table);
    m_table.resize(jobs);
    return {.firstBlocks = table, .bucketJobs = table + jobs, .bucketShift = shift};
}

Wave::Wave(std::span<const Task* const> tasks, void* scratch, Queue& queue, FftPlans& plans)
    : m_scratch(static_cast<std::byte*>(scratch)), m_queue(queue), m_plans(plans) {
    const int kind = waveKindOf(*tasks.front());
    std::size_t bytes = cudaLayout::taskBytes(*tasks.front());
    std::size_t count = 1;
    for (; count < tasks.size() && waveKindOf(*tasks[count]) == kind; ++count) {
        const std::size_t more = cudaLayout::taskBytes(*tasks[count]);
        if (bytes + more > cudaLayout::waveBytes)
            break;
        bytes += more;
    }
    m_tasks = tasks.first(count);
    m_carvedFrom = cudaLayout::fixedBytes(*tasks.front()->op) + bytes;
    m_unsent.reserve(count * cudaLayout::jobBytes + 4 * cudaLayout::alignment);
}

float2* Wave::carveSlots(Frames bins) {
    m_workArea = carveBytes(cudaLayout::fftWorkBytes, cudaLayout::alignment);
    return static_cast<float2*>(
        carveBytes(std::size_t(bins) * sizeof(float2) + cudaLayout::fftPaddingBytes, cudaLayout::alignment));
}

// cuFFT's own, or all that lies between the uploads and the carved arrays if that is more.
std::span<std::byte> Wave::workArea() const {
    const auto offset = std::size_t(roundUp(Frames(m_sentBytes + m_unsent.size()), cudaLayout::alignment));
    if (offset + cudaLayout::fftWorkBytes < m_carvedFrom)
        return {m_scratch + offset, m_carvedFrom - offset};
    return {static_cast<std::byte*>(m_workArea), cudaLayout::fftWorkBytes};
}

void Wave::requireRoom(std::size_t bytes) const {
    if (m_sentBytes + m_unsent.size() + bytes > m_carvedFrom)
        throw DeviceError("The GPU's " + std::string(nameOf(*m_tasks.front()->op)) +
                          " kernels need more scratch than was forecast. This is a fault in Sonoloom.");
}

void* Wave::carveBytes(std::size_t bytes, std::size_t alignment) {
    bytes += (m_carvedFrom - bytes) & (alignment - 1);
    requireRoom(bytes);
    m_carvedFrom -= bytes;
    return m_scratch + m_carvedFrom;
}

void* Wave::uploadBytes(std::span<const std::byte> bytes, std::size_t alignment) {
    const std::size_t padding = -(m_sentBytes + m_unsent.size()) & (alignment - 1);
    requireRoom(padding + bytes.size());
    m_unsent.resize(m_unsent.size() + padding);
    std::byte* target = m_scratch + m_sentBytes + m_unsent.size();
    m_unsent.insert(m_unsent.end(), bytes.begin(), bytes.end());
    return target;
}

void Wave::prepareLaunch() {
    m_measures.upload();
    m_formulas.launch(*this);
    m_queue.upload(m_scratch + m_sentBytes, m_unsent.data(), m_unsent.size());
    m_sentBytes += m_unsent.size();
    m_unsent.clear();
}

} // namespace sonoloom::gpu
