// Streams, events and copies.
#include "tests/emulator/streams.h"

#include "tests/emulator/card.h"
#include "tests/emulator/other_library.h"

#include <chrono>
#include <cstring>
#include <limits>
#include <set>
#include <sys/mman.h>
#include <unistd.h>

using emulator::Access;
using emulator::require;
using emulator::Stream;

struct EmulatedStream {
    std::shared_ptr<Stream> queue = std::make_shared<Stream>();
};

struct EmulatedEvent {
    // Streams share it, since its event or its stream may be destroyed, or the event recorded again, while they wait.
    struct Recording {
        std::shared_ptr<Stream> stream;
        std::int64_t position = 0;
        bool queried = false;
        std::chrono::steady_clock::time_point time;

        bool reached() const { return stream->done >= position; }
    };

    bool timing = false;
    std::shared_ptr<Recording> recording;
};

namespace {

template <class Handle>
std::set<Handle>& live() {
    static auto* const handles = new std::set<Handle>;
    return *handles;
}

template <class Object>
cudaError_t create(Object** handle, Object value) {
    const Access card;
    if (card->failed)
        return card->status();
    if (!card->grant(0))
        return cudaErrorMemoryAllocation;
    *handle = *live<Object*>().insert(new Object(std::move(value))).first;
    ++card->counters.liveAllocations;
    return cudaSuccess;
}

template <class Object>
Object& resolve(Object* handle) {
    require(live<Object*>().contains(handle), "a stream or an event is alive, and is not the default stream");
    return *handle;
}

template <class Object>
void destroy(Object* handle) {
    live<Object*>().erase(&resolve(handle));
    delete handle;
}

const std::shared_ptr<Stream>& anyStream(cudaStream_t stream) {
    static const auto* const defaultStream = new EmulatedStream;
    return stream == cudaStreamLegacy ? defaultStream->queue : resolve(stream).queue;
}

std::int64_t endOf(const Stream& stream) {
    return stream.done + std::int64_t(stream.work.size());
}

// Device memory is already open.
void advance(Stream& stream, std::int64_t position) {
    for (; stream.done < position; ++stream.done) {
        if (!Access::card().failed)
            stream.work.front()();
        stream.work.pop_front();
    }
}

void runUntil(Stream& stream, std::int64_t position) {
    if (stream.done >= position)
        return;
    Access::card().device.open();
    advance(stream, position);
    Access::card().device.close();
}

void runAll(Stream& stream) {
    runUntil(stream, endOf(stream));
}

const std::shared_ptr<EmulatedEvent::Recording>& awaitedRecording(cudaEvent_t event) {
    require(resolve(event).recording != nullptr, "an event is recorded before anything waits for it");
    return event->recording;
}

// Whole pages are handed back to the system, which costs the host no instructions.
void zeroPinned(std::byte* memory, std::size_t bytes) {
    static const auto pageBytes = std::size_t(sysconf(_SC_PAGESIZE));
    const std::size_t head = std::min(bytes, -reinterpret_cast<std::uintptr_t>(memory) % pageBytes);
    const std::size_t middle = (bytes - head) / pageBytes * pageBytes;
    std::memset(memory, 0, head);
    if (middle > 0)
        madvise(memory + head, middle, MADV_DONTNEED);
    std::memset(memory + head + middle, 0, bytes - head - middle);
}

// Asked when a copy is queued and again when it runs. Pageable memory would make the copy block the host.
void checkCopy(const void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind) {
    const emulator::Card& card = Access::card();
    require((kind == cudaMemcpyDeviceToHost ? card.pinned : card.device).holds(target, bytes) &&
                (kind == cudaMemcpyHostToDevice ? card.pinned : card.device).holds(source, bytes),
            "a copy stays within live device or pinned memory, as its direction says");
    const auto to = reinterpret_cast<std::uintptr_t>(target);
    const auto from = reinterpret_cast<std::uintptr_t>(source);
    require(to + bytes <= from || from + bytes <= to, "the two sides of a copy do not overlap");
}

void spoilMiddle(std::byte* memory, std::size_t bytes) {
    std::byte* middle = memory + bytes / 2 / sizeof(float) * sizeof(float);
    float value = 0;
    std::memcpy(&value, middle, sizeof value);
    value += 0.25F;
    std::memcpy(middle, &value, sizeof value);
}

void enqueueCopy(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    emulator::Card& card = Access::card();
    checkCopy(target, source, bytes, kind);
    emulator::Counters& counters = card.counters;
    (kind == cudaMemcpyHostToDevice   ? counters.uploadedBytes
     : kind == cudaMemcpyDeviceToHost ? counters.downloadedBytes
                                      : counters.movedBytes) += bytes;
    const bool spoiled =
        card.settings.spoil == emulator::Spoil::Downloads && kind == cudaMemcpyDeviceToHost && bytes >= 1024;
    Stream& queue = emulator::ownStream(stream);
    const bool skipped = card.skipsKernels();
    if (skipped && kind != cudaMemcpyDeviceToHost)
        return;
    queue.work.emplace_back([=] {
        checkCopy(target, source, bytes, kind);
        if (skipped)
            zeroPinned(static_cast<std::byte*>(target), bytes);
        else
            std::memcpy(target, source, bytes);
        if (spoiled)
            spoilMiddle(static_cast<std::byte*>(target), bytes);
    });
}

} // namespace

Stream& emulator::ownStream(cudaStream_t stream) {
    return *resolve(stream).queue;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
    return create(stream, {});
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    const Access card;
    runAll(emulator::ownStream(stream));
    destroy(stream);
    --card->counters.liveAllocations;
    return card->status();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    const Access card;
    emulator::requireNoCapture();
    ++card->counters.synchronises;
    runAll(*anyStream(stream));
    return card->status();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    const Access card;
    ++card->moreCounters.streamWaits;
    anyStream(stream)->work.emplace_back(
        [recording = awaitedRecording(event)] { advance(*recording->stream, recording->position); });
    return card->status();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
    return create(event, {.timing = (flags & cudaEventDisableTiming) == 0});
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    const Access card;
    destroy(event);
    --card->counters.liveAllocations;
    return card->status();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    const Access card;
    const auto recording = resolve(event).recording = std::make_shared<EmulatedEvent::Recording>();
    recording->stream = anyStream(stream);
    recording->stream->work.emplace_back([recording] { recording->time = std::chrono::steady_clock::now(); });
    recording->position = endOf(*recording->stream);
    return card->status();
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    const Access card;
    emulator::requireNoCapture();
    ++card->counters.synchronises;
    const auto& recording = awaitedRecording(event);
    runUntil(*recording->stream, recording->position);
    return card->status();
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    const Access card;
    emulator::requireNoCapture();
    ++card->moreCounters.eventQueries;
    const auto& recording = resolve(event).recording;
    if (recording == nullptr || recording->reached() || card->failed)
        return card->status();
    if (!std::exchange(recording->queried, true))
        return cudaErrorNotReady;
    runUntil(*recording->stream, recording->position);
    return card->status();
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
    const Access card;
    if (card->failed)
        return card->status();
    for (cudaEvent_t event : {start, stop})
        require(resolve(event).timing && event->recording != nullptr && event->recording->reached(),
                "a time is read between timing events that the stream has reached");
    *milliseconds = std::chrono::duration<float, std::milli>(stop->recording->time - start->recording->time).count();
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* target, int value, std::size_t bytes, cudaStream_t stream) {
    const Access card;
    ++card->counters.copies;
    card->counters.fftBytes += bytes;
    emulator::ownStream(stream).work.emplace_back([=, skipped = card->skipsKernels()] {
        require(Access::card().device.holds(target, bytes), "a fill stays within live device memory");
        if (!skipped)
            std::memset(target, value, bytes);
    });
    return card->status();
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    const Access card;
    ++card->counters.copies;
    enqueueCopy(target, source, bytes, kind, stream);
    return card->status();
}

cudaError_t cudaMemcpy2DAsync(void* target, std::size_t targetPitch, const void* source, std::size_t sourcePitch,
                              std::size_t width, std::size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
    for (const std::size_t pitch : {targetPitch, sourcePitch})
        require(pitch >= width && pitch <= std::size_t(std::numeric_limits<int>::max()),
                "a pitch is at least the width and under 2 GiB");
    const Access card;
    ++card->counters.copies;
    for (std::size_t row = 0; row < height; ++row)
        enqueueCopy(static_cast<std::byte*>(target) + row * targetPitch,
                    static_cast<const std::byte*>(source) + row * sourcePitch, width, kind, stream);
    return card->status();
}

extern "C" void* sonoloomEmulatorAllocate(std::size_t bytes) {
    const Access card(false);
    return card->device.allocate(bytes, !card->skipsKernels());
}

extern "C" void sonoloomEmulatorRelease(void* memory) {
    Access(false)->device.release(memory);
}

extern "C" cudaStream_t sonoloomEmulatorMakeStream() {
    const Access card(false);
    return *live<cudaStream_t>().insert(new EmulatedStream).first;
}

extern "C" void sonoloomEmulatorDestroyStream(cudaStream_t stream) {
    const Access card(false);
    runAll(emulator::ownStream(stream));
    destroy(stream);
}

extern "C" void sonoloomEmulatorCopyOn(cudaStream_t stream, void* target, const void* source, std::size_t bytes) {
    const Access card(false);
    anyStream(stream)->work.emplace_back([=] { std::memcpy(target, source, bytes); });
}

extern "C" void sonoloomEmulatorWait(cudaStream_t stream) {
    const Access card(false);
    runAll(*anyStream(stream));
}

extern "C" void sonoloomEmulatorCopy(void* target, const void* source, std::size_t bytes, bool wait) {
    sonoloomEmulatorCopyOn(cudaStreamLegacy, target, source, bytes);
    if (wait)
        sonoloomEmulatorWait(cudaStreamLegacy);
}
