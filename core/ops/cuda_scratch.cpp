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
    const double bytes = std::visit([&](const auto& op) { return arrayBytes(op, task); }, *task.op);
    return jobBytes + std::size_t(std::ceil(std::min(bytes, 0x1p56)));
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
