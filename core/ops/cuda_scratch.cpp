#include "core/ops/cuda_scratch.h"

#include "core/ops/cuda_layout.h"

#include <algorithm>

namespace sonoloom {
namespace cudaLayout {

std::size_t fixedBytes(const Op& op) {
    constexpr std::size_t mostArrays = 12;
    const std::size_t tables = std::visit([](const auto& it) { return tableBytes(it); }, op);
    return std::size_t(roundUp(Frames(mostArrays * alignment + tables), alignment));
}

std::size_t taskBytes(const Task& task) {
    // Any task may have three formulas, two fused measures and a place in an index of thread blocks.
    constexpr std::size_t indexAndPaddingBytes = 32;
    std::size_t bytes = jobBytes + 3 * formulaBytes + 2 * measureBytes + indexAndPaddingBytes +
                        task.output.rows * sizeof(std::uint64_t);
    for (const std::span<const Term> terms : task.formulas)
        bytes += terms.size() * termBytes;
    const double arrays = std::visit([&](const auto& op) { return arrayBytes(op, task); }, *task.op);
    return bytes + std::size_t(std::int64_t(std::min(arrays, 0x1p56))) + 1;
}

} // namespace cudaLayout

std::size_t cudaFixedScratchBytes(const Op& op) {
    return cudaLayout::fixedBytes(op);
}

std::size_t cudaScratchBytes(std::span<const Task> tasks) {
    std::size_t fixed = 0;
    std::size_t sum = 0;
    std::size_t largest = 0;
    for (const Task& task : tasks) {
        const std::size_t bytes = cudaLayout::taskBytes(task);
        fixed = std::max(fixed, cudaLayout::fixedBytes(*task.op));
        largest = std::max(largest, bytes);
        sum = std::min(sum + bytes, std::max(largest, cudaLayout::waveBytes));
    }
    return std::size_t(roundUp(Frames(fixed + sum), cudaLayout::alignment));
}

} // namespace sonoloom
