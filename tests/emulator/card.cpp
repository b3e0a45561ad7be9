// The device and memory calls, and the tests' control.
#include "tests/emulator/card.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "tests/emulator/ptx/ptx.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace emulator {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::byte poison{0xFF};

thread_local bool cardIsCurrent = false;
thread_local cudaStreamCaptureMode captureMode = cudaStreamCaptureModeGlobal;

// A forked child inherits the counts, and must not write them over its parent's.
const struct CountsAtExit {
    pid_t loadedIn = getpid();

    ~CountsAtExit() {
        if (getpid() == loadedIn)
            writeCountsFile();
    }
} countsAtExit;

std::size_t pageSize() {
    return std::size_t(sysconf(_SC_PAGESIZE));
}

std::size_t roundedUp(std::size_t bytes, std::size_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
}

bool untouched(const std::byte* begin, const std::byte* end) {
    return begin == end || (*begin == poison && std::memcmp(begin, begin + 1, end - begin - 1) == 0);
}

std::mutex& cardMutex() {
    static std::mutex mutex;
    return mutex;
}

// Returns what is wrong with the choice, for the call that describes the card to throw.
std::string chooseKernels(Card& card) {
    static const auto* const names = new std::map<std::string_view, Kernels>{
        {"", Kernels::Host}, {"host", Kernels::Host}, {"ptx", Kernels::Ptx}, {"none", Kernels::None}};
    const char* variable = std::getenv("SONOLOOM_EMULATED_KERNELS");
    const auto named = names->find(variable != nullptr ? variable : "");
    if (card.settings.kernels != Kernels::FromEnvironment)
        card.kernels = card.settings.kernels;
    else if (named != names->end())
        card.kernels = named->second;
    else
        return std::string("SONOLOOM_EMULATED_KERNELS: \"") + variable + "\" is not host, ptx or none.";
    if (card.kernels == Kernels::Ptx && !ptx::problem().empty())
        return "SONOLOOM_EMULATED_KERNELS: " + std::string(ptx::problem()) + ".";
    return {};
}

void configure(const Settings& settings) {
    const Access card(false);
    const Counters& old = card->counters;
    card->counters = {.deviceBytes = old.deviceBytes,
                      .pinnedBytes = old.pinnedBytes,
                      .liveAllocations = old.liveAllocations,
                      .livePlans = old.livePlans,
                      .peakDeviceBytes = old.deviceBytes,
                      .peakPlans = old.livePlans};
    card->settings = settings;
    card->moreCounters = {};
    card->rangeNames.clear();
    card->kernelCounts.clear();
    card->failed = false;
    chooseKernels(Access::card());
}

} // namespace

void require(bool holds, std::string_view rule) {
    if (holds)
        return;
    std::fprintf(stderr, "CUDA emulator: broken rule: %.*s\n", int(rule.size()), rule.data());
    std::abort();
}

void requireNoCapture() {
    require(!Access::card().settings.capturesGraph || captureMode == cudaStreamCaptureModeRelaxed,
            "while a graph is captured, only a thread in relaxed mode allocates, frees, queries or waits");
}

bool skipsKernels() {
    const Access card(false);
    chooseKernels(Access::card());
    return card->skipsKernels();
}

void* MemorySpace::allocate(std::size_t bytes, bool guarded) {
    const std::size_t pageBytes = roundedUp(bytes, pageSize());
    void* mapping = mmap(nullptr, pageBytes + 2 * pageSize(), guarded ? PROT_NONE : PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | (guarded ? 0 : MAP_NORESERVE), -1, 0);
    require(mapping != MAP_FAILED, "the host has as much memory as the emulated card uses");
    std::byte* pages = static_cast<std::byte*>(mapping) + pageSize();
    if (guarded) {
        mprotect(pages, pageBytes, PROT_READ | PROT_WRITE);
        std::memset(pages, int(poison), pageBytes);
        if (m_hidden)
            mprotect(pages, pageBytes, PROT_NONE);
    }
    std::byte* memory = pages + pageBytes - roundedUp(bytes, alignment);
    m_blocks[memory] = {.pages = pages, .pageBytes = pageBytes, .bytes = bytes, .guarded = guarded};
    return memory;
}

std::size_t MemorySpace::release(void* memory) {
    const auto node = m_blocks.extract(static_cast<std::byte*>(memory));
    require(!node.empty(), "memory is freed once, by the call that matches its kind");
    munmap(node.mapped().pages - pageSize(), node.mapped().pageBytes + 2 * pageSize());
    return node.mapped().bytes;
}

bool MemorySpace::holds(const void* memory, std::size_t bytes) const {
    const auto* begin = static_cast<const std::byte*>(memory);
    auto block = m_blocks.upper_bound(begin);
    if (block == m_blocks.begin())
        return false;
    --block;
    return std::size_t(begin - block->first) + bytes <= block->second.bytes;
}

std::span<const std::byte> MemorySpace::allocationAt(const void* address) const {
    if (!holds(address, 1))
        return {};
    const auto block = std::prev(m_blocks.upper_bound(static_cast<const std::byte*>(address)));
    return {block->first, block->second.bytes};
}

void MemorySpace::open() {
    for (const auto& [memory, block] : m_blocks)
        if (block.guarded)
            mprotect(block.pages, block.pageBytes, PROT_READ | PROT_WRITE);
}

void MemorySpace::close() {
    for (const auto& [memory, block] : m_blocks)
        if (block.guarded)
            require(untouched(block.pages, memory) && untouched(memory + block.bytes, block.pages + block.pageBytes),
                    "a kernel writes only within an allocation");
    hide();
}

void MemorySpace::hide() {
    for (const auto& [memory, block] : m_blocks)
        if (block.guarded)
            mprotect(block.pages, block.pageBytes, PROT_NONE);
}

std::vector<KernelCounts> Card::listKernelCounts() const {
    std::vector<KernelCounts> list;
    list.reserve(kernelCounts.size());
    for (const auto& [key, counts] : kernelCounts)
        list.push_back(counts);
    return list;
}

std::size_t Card::totalBytes() const {
    if (settings.totalBytes > 0)
        return settings.totalBytes;
    const char* chosen = std::getenv("SONOLOOM_EMULATED_MEMORY");
    try {
        return chosen != nullptr && *chosen != '\0' ? sonoloom::parseSize(chosen) : 8 * sonoloom::gibibyte;
    } catch (const sonoloom::UsageError& failure) {
        throw sonoloom::DeviceError(std::string("SONOLOOM_EMULATED_MEMORY: ") + failure.what());
    }
}

std::size_t Card::freeBytes() const {
    return totalBytes() - std::min(totalBytes(), settings.takenBytes + counters.deviceBytes + planBytes);
}

bool Card::grant(std::size_t deviceBytes) {
    return ++counters.allocations != settings.failingAllocation && deviceBytes <= freeBytes();
}

Access::Access(bool needsCurrentCard) : m_lock(cardMutex()) {
    require(cardIsCurrent || !needsCurrentCard, "each thread calls cudaSetDevice() before it uses the card");
}

Card& Access::card() {
    // Never destroyed, so that a device may be closed while the process exits.
    static Card* const card = [] {
        auto* made = new Card;
        chooseKernels(*made);
        return made;
    }();
    return *card;
}

cudaError_t loadKernels() {
    const Access card;
    return card->settings.driverKnowsPtx ? card->status() : cudaErrorUnsupportedPtxVersion;
}

void checkKernelPointer(const void* pointer) {
    require(pointer == nullptr || Access()->device.holds(pointer, 0), "a kernel is given device memory");
}

} // namespace emulator

using emulator::Access;
using emulator::require;

const char* cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorMemoryAllocation ? "out of memory"
           : error == cudaErrorLaunchFailure  ? "unspecified launch failure"
                                              : "the CUDA emulator refused a call";
}

cudaError_t cudaGetLastError() {
    return Access(false)->status();
}

cudaError_t cudaDriverGetVersion(int* version) {
    *version = Access(false)->settings.driverVersion;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
    const Access card(false);
    if (card->settings.driverVersion / 1000 < CUDART_VERSION / 1000)
        return cudaErrorInsufficientDriver;
    if (card->settings.cards == 0)
        return cudaErrorNoDevice;
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    const Access card(false);
    if (const std::string problem = emulator::chooseKernels(Access::card()); !problem.empty())
        throw sonoloom::DeviceError(problem);
    *properties = {"CUDA emulator", card->totalBytes(), card->settings.capability / 10, card->settings.capability % 10};
    return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaSetDevice(int device) {
    emulator::cardIsCurrent = device == 0;
    return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
    std::swap(*mode, emulator::captureMode);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
    const Access card;
    emulator::requireNoCapture();
    if (card->failed)
        return card->status();
    if (!card->grant(bytes))
        return cudaErrorMemoryAllocation;
    *memory = bytes > 0 ? card->device.allocate(bytes, !card->skipsKernels()) : nullptr;
    card->counters.liveAllocations += bytes > 0 ? 1 : 0;
    card->counters.deviceBytes += bytes;
    card->counters.peakDeviceBytes = std::max(card->counters.peakDeviceBytes, card->counters.deviceBytes);
    return cudaSuccess;
}

// The manual only says that freeing may wait for queued work, so here it does not.
cudaError_t cudaFree(void* memory) {
    const Access card;
    emulator::requireNoCapture();
    if (memory != nullptr) {
        card->counters.deviceBytes -= card->device.release(memory);
        --card->counters.liveAllocations;
        ++card->moreCounters.frees;
    }
    return card->settings.failsFrees ? cudaErrorInvalidValue : card->status();
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
    emulator::requireNoCapture();
    const Access card;
    if (card->failed)
        return card->status();
    if (!card->grant(0))
        return cudaErrorMemoryAllocation;
    *memory = card->pinned.allocate(bytes, !card->skipsKernels());
    ++card->counters.liveAllocations;
    card->counters.pinnedBytes += bytes;
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
    emulator::requireNoCapture();
    const Access card;
    card->counters.pinnedBytes -= card->pinned.release(memory);
    --card->counters.liveAllocations;
    return card->status();
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
    const Access card;
    *free = card->freeBytes();
    *total = card->totalBytes();
    return card->status();
}

extern "C" const emulator::Control* sonoloomEmulatorControl() {
    static constexpr emulator::Control control{
        .configure = emulator::configure,
        .counters = [] { return Access(false)->counters; },
        .moreCounters = [] { return Access(false)->moreCounters; },
        .rangeNames = [] { return Access(false)->rangeNames; },
        .kernelCounts = [] { return Access(false)->listKernelCounts(); },
        .runsPtx = [] { return emulator::ptx::problem().empty(); },
    };
    return &control;
}

// For programs in other languages, which cannot make Settings. Counting starts again.
extern "C" void sonoloomEmulatorReset() {
    emulator::configure({});
}
