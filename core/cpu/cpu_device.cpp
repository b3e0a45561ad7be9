#include "core/cpu/cpu_device.h"

#include "core/base/error.h"
#include "core/base/places.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/cpu/kernel_arrays.h"
#include "core/cpu/kernels.h"
#include "core/cpu/vector_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace sonoloom {
namespace {

// A filter that rings out into silence would otherwise crawl through denormal numbers.
class FlushDenormals {
#ifdef __SSE2__
public:
    FlushDenormals() {
        _mm_setcsr(m_saved | flushAndReadAsZero);
    }
    ~FlushDenormals() {
        _mm_setcsr(m_saved);
    }

private:
    static constexpr unsigned flushAndReadAsZero = 0x8040;
    unsigned m_saved = _mm_getcsr();
#elif defined(__aarch64__)
public:
    FlushDenormals() {
        asm volatile("mrs %0, fpcr" : "=r"(m_saved));
        setControl(m_saved | flushToZero);
    }
    ~FlushDenormals() {
        setControl(m_saved);
    }

private:
    static void setControl(std::uint64_t bits) {
        asm volatile("msr fpcr, %0" : : "r"(bits) : "memory");
    }

    // It covers inputs as well as results.
    static constexpr std::uint64_t flushToZero = 1U << 24U;
    std::uint64_t m_saved;
#endif
};

class CpuBackend final : public Backend {
public:
    void run(std::span<const Task> tasks, void* scratch, const WorkTimer& timer, const char* /*label*/) override {
        const Stopwatch watch;
        for (const Task& task : tasks)
            runOnCpu(task, scratch);
        timer.add(watch.start(), watch.elapsedMs());
    }

    void write(const View& target, const HostAccess& fill, const WorkTimer& /*timer*/) override { fill(target); }
    void read(const View& source, HostAccess drain, const WorkTimer& /*timer*/) override { drain(source); }
    void fetch(void* host, const void* source, std::size_t bytes) override { std::memcpy(host, source, bytes); }
    void move(void* target, const void* source, std::size_t bytes) override { std::memmove(target, source, bytes); }
    void zero(void* target, std::size_t bytes) override { std::memset(target, 0, bytes); }
    void afterwards(std::function<void()> action) override { action(); }

    // All work is done by the time its call returns.
    void finish() override {}
    void follow(const Fence& /*fence*/) override {}
    void follow(CallerStream /*stream*/) override {}
    void lead(CallerStream /*stream*/) override {}
    std::shared_ptr<const Fence> submit() override { return nullptr; }
    void collect(const Fence& /*fence*/) override {}
    void poll() override {}
    void wrapWaits(WaitWrapper /*wrapper*/) override {}
};

class CpuDevice final : public Device {
public:
    const DeviceInfo& info() const override { return m_info; }

    // Straight from the system, so that what the pool gives back really leaves the process.
    void* allocate(std::size_t bytes) override {
        void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            throw OutOfDeviceMemory(fmt::format("The system refused {} of memory.", formatSize(bytes)));
        return memory;
    }

    void release(void* memory, std::size_t bytes) noexcept override { munmap(memory, bytes); }

    std::unique_ptr<Backend> makeBackend(std::size_t /*stagingBytes*/) override {
        return std::make_unique<CpuBackend>();
    }

    std::optional<std::size_t> driverBytes() const override { return residentBytes(); }

private:
    DeviceInfo m_info{.kind = DeviceKind::Cpu,
                      .id = "cpu",
                      .name = fmt::format("CPU ({})", cpu::vectorName()),
                      .totalBytes = std::size_t(sysconf(_SC_PHYS_PAGES)) * std::size_t(sysconf(_SC_PAGESIZE))};
};

} // namespace

std::shared_ptr<Device> makeCpuDevice() {
    cpu::limitVectorsIfAsked();
    return std::make_shared<CpuDevice>();
}

void releaseHostPages(void* memory, std::size_t bytes) {
    const auto page = std::size_t(sysconf(_SC_PAGESIZE));
    if (std::align(page, page, memory, bytes) != nullptr)
        madvise(memory, bytes / page * page, MADV_DONTNEED);
}

std::size_t cpuScratchBytes(std::span<const Task> tasks) {
    std::size_t largest = 0;
    for (const Task& task : tasks) {
        cpu::Scratch counter;
        std::visit([&]<class Kind>(const Kind& op) { cpu::KernelArrays<Kind>(op, task, counter); }, *task.op);
        largest = std::max(largest, counter.bytes());
    }
    return largest;
}

void runOnCpu(const Task& task, void* scratch) {
    [[maybe_unused]] const FlushDenormals flush;
    std::visit([&](const auto& op) { cpu::run(op, task, cpu::Scratch(scratch)); }, *task.op);
}

bool checksAsItReads(const Op& op) {
    const auto* reduce = std::get_if<Reduce>(&op);
    return reduce != nullptr ? reduce->measure != Reduce::Measure::Windows && reduce->measure != Reduce::Measure::Digits
                             : std::holds_alternative<Map>(op) || std::holds_alternative<Noise>(op);
}

bool runOnCpuChecking(const Task& task) {
    [[maybe_unused]] const FlushDenormals flush;
    if (const auto* reduce = std::get_if<Reduce>(task.op))
        return cpu::run(*reduce, task, cpu::Scratch());
    if (const auto* noise = std::get_if<Noise>(task.op))
        return cpu::run(*noise, task, cpu::Scratch());
    return cpu::run(std::get<Map>(*task.op), task, cpu::Scratch());
}

} // namespace sonoloom
