#include "core/engine/schedule/schedulers.h"

#include "core/base/error.h"
#include "core/cpu/cpu_device.h"
#include "core/engine/device/cuda_loader.h"
#include "core/engine/device/self_check.h"

#include <fmt/core.h>

#include <charconv>

namespace sonoloom {
namespace {

constexpr std::size_t leastStagingBytes = mebibyte;
constexpr std::size_t mostStagingBytes = 16 * mebibyte;

// -1 for the CPU.
int cardNamedBy(std::string_view device) {
    constexpr std::string_view prefix = "cuda:";
    if (device == "cpu")
        return -1;
    int card = 0;
    const char* end = device.data() + device.size();
    const bool isNumbered = device.starts_with(prefix) && device.size() > prefix.size() && device.size() < 12 &&
                            std::from_chars(device.data() + prefix.size(), end, card).ptr == end && card >= 0;
    if (device != "auto" && device != "cuda" && !isNumbered)
        throw UsageError(
            fmt::format("\"{}\" is not a device; it may be auto, cpu, cuda or cuda:N.", printable(device)));
    return card;
}

} // namespace

Schedulers::Schedulers(const EngineOptions& options, SoundLibrary& sounds) : m_fallsBack(options.device == "auto") {
    Budget host = Budget::of(DeviceKind::Cpu, options.memoryBytes, options.threads);
    if (const int card = cardNamedBy(options.device); card >= 0) {
        try {
            openGpu(card, options, sounds, host);
        } catch (const Error& error) {
            if (!m_fallsBack)
                throw;
            m_gpu.reset();
            m_note = error.what();
        }
    }
    m_cpu.emplace(makeCpuDevice(), host, 0, options.scratchFolder, sounds);
}

// Each thread's transfer buffers come out of the host's budget.
void Schedulers::openGpu(int card, const EngineOptions& options, SoundLibrary& sounds, Budget& host) {
    const int threads = options.threads;
    std::shared_ptr<Device> device = openCudaDevice(card);
    const std::size_t staging = std::clamp(host.shareBytes / 2, leastStagingBytes, mostStagingBytes);
    if (staging > host.shareBytes)
        throw BudgetError(
            Diagnostic{.message = fmt::format("{} of memory is too little for {} threads to feed a GPU",
                                              formatSize(options.memoryBytes), threads),
                       .shortfall = Shortfall{.ceilingBytes = options.memoryBytes,
                                              .neededBytes = std::size_t(threads * 4 + 2) / 3 * mebibyte}});
    m_gpu.emplace(std::move(device), Budget::of(DeviceKind::Cuda, options.gpuMemoryBytes, threads), staging,
                  options.scratchFolder, sounds);
    if (m_gpu->device().info().runsKernels)
        selfCheck(*m_gpu, sounds);
    host.shareBytes -= staging;
    host.clipBytes -= staging * std::size_t(threads);
}

std::string Schedulers::note() const {
    const std::lock_guard lock(m_noteMutex);
    return m_note;
}

void Schedulers::fallBackToCpu(const Scheduler& first, std::span<ClipState* const> runs, const RunControl& control) {
    if (!m_gpu || !m_fallsBack)
        return;
    for (ClipState* run : runs) {
        if (&first == &*m_cpu)
            run->record.warn("made on the CPU: " + note());
        else if (run->failure)
            handToCpu(*run, control);
    }
}

// A card that only lacks memory or cuFFT gets the next clip again; after any other failure it is left alone.
void Schedulers::handToCpu(ClipState& run, const RunControl& control) {
    std::string cause;
    try {
        std::rethrow_exception(run.failure);
    } catch (const OutOfDeviceMemory& error) {
        cause = error.what();
    } catch (const MissingCufft& error) {
        cause = error.what();
    } catch (const DeviceError& error) {
        cause = error.what();
        const std::lock_guard lock(m_noteMutex);
        m_note = cause;
        m_gpuFailed = true;
    } catch (...) {
        return;
    }
    run.record.warn("made on the CPU: " + cause);
    run.record.peakBytes = run.record.forecastBytes = run.record.reservedBytes = 0;
    for (StepRecord& step : run.record.steps)
        step.peakBytes = 0;
    run.failure = nullptr;
    ClipState* const only = &run;
    m_cpu->run({&only, 1}, control);
}

} // namespace sonoloom
