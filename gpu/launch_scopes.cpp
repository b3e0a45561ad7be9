#include "gpu/launch_scopes.h"

#include "core/ops/cuda_scratch.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) static_cast<void>(name)
#define nvtxRangePop() static_cast<void>(0)
#endif

namespace sonoloom::gpu {

ProfilerRange::ProfilerRange(const char* name) : m_name(name) {
    if (name != nullptr)
        nvtxRangePushA(name);
}

ProfilerRange::~ProfilerRange() {
    if (m_name != nullptr)
        nvtxRangePop();
}

#ifdef SONOLOOM_EMULATED

WriteConfinement::WriteConfinement(cudaStream_t stream, std::span<const Task> tasks, const void* scratch)
    : m_stream(stream) {
    if (emulator::skipsKernels())
        return;
    std::vector<emulator::ByteRange> ranges;
    const auto allow = [&](const void* memory, std::size_t bytes) {
        if (memory != nullptr && bytes > 0)
            ranges.push_back({memory, bytes});
    };
    allow(scratch, cudaScratchBytes(tasks));
    for (const Task& task : tasks) {
        const View& output = task.output;
        for (int row = 0; row < output.rows && output.data != nullptr; ++row)
            allow(output.row(row), sizeof(float) * std::size_t(output.range.size()));
        allow(task.carry, carryBytes(*task.op, output.rows));
        allow(task.energies, sizeof(double) * output.rows);
        allow(task.nonFinite, sizeof(double) * output.rows);
    }
    emulator::confineWrites(stream, std::move(ranges));
}

WriteConfinement::~WriteConfinement() {
    emulator::confineWrites(m_stream, {});
}

#else

WriteConfinement::WriteConfinement(cudaStream_t stream, std::span<const Task>, const void*) : m_stream(stream) {}

WriteConfinement::~WriteConfinement() = default;

#endif

} // namespace sonoloom::gpu
