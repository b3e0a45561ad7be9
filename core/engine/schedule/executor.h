// Carries out a schedule on a back end: it allocates buffers in arenas, transfers samples and launches tasks. With no
// back end it only counts memory, so the schedule that is counted is the very one that runs.
#pragma once

#include "core/engine/device/device_description.h"
#include "core/engine/engine.h"
#include "core/engine/schedule/clip_state.h"
#include "core/engine/schedule/run_trace.h"

namespace sonoloom {

// A task before its buffers have addresses, which may change until it is launched.
struct NodeTask {
    ClipState* clip = nullptr;
    int node = 0;
    std::span<const Buffer> inputs;
    Buffer output;
    FrameRange range;
    Arena::Block carry = Arena::none;
    const Op* op = nullptr;         // In place of the node's own.
    const NodePlan* plan = nullptr; // Null for a tile, whose measurements the host has.
    void* carryOnHeap = nullptr;    // In place of `carry`, which then only counts it.
};

// A host op's state between tiles.
struct HostCarry {
    std::unique_ptr<HostStream> stream;
    Frames pushed = 0;
};

class Executor {
public:
    enum class Sharing {
        Alone,    // The scratch lies in the clip's arena, which is packed.
        Together, // Each clip's arena is as large as its footprint says, and the scratch lies apart.
    };

    // Counts one clip at a time. Sharing::Together finds its footprint too.
    explicit Executor(const DeviceDescription& device, Sharing sharing = Sharing::Alone)
        : m_device(device), m_sharing(sharing) {}

    // The caller gives each clip's arena its memory.
    Executor(const DeviceDescription& device, Sharing sharing, Backend& backend, const RunControl& control,
             RunTrace& trace);

    // Before each group of clips that run together.
    void beginGroup(std::span<std::byte> sharedScratch);

    bool onlyCounts() const { return m_backend == nullptr; }
    const DeviceDescription& device() const { return m_device; }

    // Clears what an earlier run or count of the clip left.
    void admit(ClipState& clip) const;
    void expectMeasurement(ClipState& clip, int node) const;

    // What is in use from now on counts towards this step.
    void enter(ClipState& clip, int step) const {
        if (m_recordsMemory)
            clip.memory.enter(step);
    }

    Buffer allocate(ClipState& clip, int rows, FrameRange range) const;
    Arena::Block allocateCarry(ClipState& clip, int node) const;

    // Counts memory that is taken from the host's heap, if the device's memory is the host's.
    Arena::Block countHeap(ClipState& clip, std::size_t bytes) const;

    void release(ClipState& clip, Arena::Block& block) const;

    // The host's part of the time counts towards `stage`. What the host throws becomes the clip's failure.
    void load(ClipState& clip, SampleSource& source, const Buffer& target, FrameRange range, Stage stage);
    void store(ClipState& clip, const Buffer& source, FrameRange range, SampleSink& sink, Stage stage);

    // Begins the sink. One with its own buffer has begun already, and has its padding cleared.
    void open(ClipState& clip, SampleSink& sink, const Shape& shape) const;

    void copy(const ClipState& clip, const Buffer& source, const Buffer& target, FrameRange range);

    // Fails the clip if the array of the source holds NaN or infinity.
    void checkOnHost(ClipState& clip, SampleSource& source, const Buffer& input);

    // All of one kind of op.
    void launch(std::span<const NodeTask> works);

    // A schedule gathers each launch in these. They are kept here, so that counting the next clip reuses their memory.
    struct LaunchLists {
        std::vector<NodeTask> works;
        std::vector<Buffer> inputs;
    };
    LaunchLists& launchLists() { return m_lists; }

    // Gives a node's host op the next `range` of its input.
    void feedHost(const NodeTask& work, FrameRange range, HostCarry& carry);

    // A node's host op. Its input covers what it has not been fed, up to the range's end and the lookahead.
    void runOnHost(const NodeTask& work, HostCarry& carry);

    // A finished Reduce's result arrives in the clip's measurements by the next finish().
    void collect(ClipState& clip, int node, Arena::Block carry);

    // Each turns what it finds into the clip's failure. The measurements must have arrived.
    void requireFinite(ClipState& clip) const;
    void enforceChecks(ClipState& clip) const;

    void finish();

    // Throws Cancelled if that was asked for.
    void reportProgress(double fraction) const;
    void checkStop() const;

private:
    Arena::Block allocateBytes(ClipState& clip, std::size_t bytes) const;
    void describe(std::span<const NodeTask> works);
    void setScalars(const NodeTask& work, Task& task) const;
    std::size_t recordScratch(const NodeTask& work, const Task& task) const;
    void run(std::span<const NodeTask> works, void* scratch, std::size_t scratchBytes);
    template <class Access>
    void accessHost(ClipState& clip, const View& view, Activity activity, double& hostMs, const Access& access) const;
    WorkTimer transferTimer(ClipState& clip, Stage stage) const;

    const DeviceDescription& m_device;
    Sharing m_sharing;
    Backend* m_backend = nullptr;
    const RunControl* m_control = nullptr;
    RunTrace* m_trace = nullptr;
    bool m_recordsMemory = true;
    std::span<std::byte> m_sharedScratch;
    LaunchLists m_lists;
    std::vector<Task> m_tasks;
    std::vector<View> m_views;
};

// Op by op, each on the whole of its signal, as the clips' plans say. Clips that are at the same op share a launch.
// The device may still be at work when it returns.
void runWhole(Executor& executor, std::span<ClipState* const> clips);

// A tile at a time, in sweeps; a signal that is read twice or out of order waits in a file in `scratchFolder`.
void runTiled(Executor& executor, ClipState& clip, Frames tileFrames, const std::filesystem::path& scratchFolder);

} // namespace sonoloom
