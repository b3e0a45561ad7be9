// What a schedule is run on: buffers in arenas, transfers and launches. With no back end it only counts memory, so a
// forecast is the very schedule that will run.
#pragma once

#include "core/engine/clip_run.h"
#include "core/engine/device_description.h"
#include "core/engine/engine.h"
#include "core/engine/run_trace.h"

namespace sonoloom {

// A node's op over one range.
struct Work {
    ClipRun* clip = nullptr;
    int node = 0;
    std::span<const Buffer> inputs;
    Buffer output;
    FrameRange range;
    Arena::Block carry = Arena::none;
    const Op* op = nullptr;         // In place of the node's own.
    const NodePlan* plan = nullptr; // Null for a tile, whose measurements the host has.
};

// A host op's state between tiles.
struct HostCarry {
    std::unique_ptr<HostStream> stream;
    Frames pushed = 0;
};

class Machine {
public:
    enum class Sharing {
        Alone,    // The scratch lies in the clip's arena, which is packed.
        Together, // Each clip's arena is as large as its footprint says, and the scratch lies apart.
    };

    // Counts one clip at a time. Sharing::Together finds its footprint too.
    explicit Machine(const DeviceDescription& device, Sharing sharing = Sharing::Alone)
        : m_device(device), m_sharing(sharing) {}

    // The caller gives each clip's arena its memory.
    Machine(const DeviceDescription& device, Sharing sharing, Backend& backend, const RunControl& control,
            RunTrace& trace);

    // Before each group of clips that run together.
    void beginGroup(std::span<std::byte> sharedScratch);

    bool onlyCounts() const { return m_backend == nullptr; }
    const DeviceDescription& device() const { return m_device; }

    // Clears what an earlier run or count of the clip left.
    void admit(ClipRun& clip) const;
    void expectMeasurement(ClipRun& clip, int node) const;

    // What is in use from now on counts towards this step.
    void enter(ClipRun& clip, int step) const {
        if (m_recordsMemory)
            clip.memory.enter(step);
    }

    Buffer allocate(ClipRun& clip, int rows, FrameRange range) const;
    Arena::Block allocateCarry(ClipRun& clip, int node) const;
    void release(ClipRun& clip, Arena::Block& block) const;

    // The host's part of the time counts towards `stage`. What the host throws becomes the clip's failure.
    void load(ClipRun& clip, SampleSource& source, const Buffer& target, FrameRange range, Stage stage);
    void store(ClipRun& clip, const Buffer& source, FrameRange range, SampleSink& sink, Stage stage);

    // Begins the sink. One that lends its memory has begun already, and has its padding cleared.
    void open(ClipRun& clip, SampleSink& sink, const Shape& shape) const;

    void copy(const ClipRun& clip, const Buffer& source, const Buffer& target, FrameRange range);

    // Fails the clip if the array that the source has lent holds NaN or infinity.
    void checkOnHost(ClipRun& clip, SampleSource& source, const Buffer& lent);

    // All of one kind of op.
    void launch(std::span<const Work> works);

    // A schedule gathers each launch in these. They are kept here, so that counting the next clip reuses their memory.
    struct LaunchLists {
        std::vector<Work> works;
        std::vector<Buffer> inputs;
    };
    LaunchLists& launchLists() { return m_lists; }

    // Gives a node's host op the next `range` of its input.
    void feedHost(const Work& work, FrameRange range, HostCarry& carry);

    // A node's host op. Its input covers what it has not been fed, up to the range's end and the lookahead.
    void runOnHost(const Work& work, HostCarry& carry);

    // A finished Reduce's result lands in the clip's measurements by the next finish().
    void collect(ClipRun& clip, int node, Arena::Block carry);

    // Each turns what it finds into the clip's failure. The measurements must have landed.
    void requireFinite(ClipRun& clip) const;
    void enforceChecks(ClipRun& clip) const;

    void finish();

    // Throws Cancelled if that was asked for.
    void reportProgress(double fraction) const;
    void checkStop() const;

private:
    Arena::Block allocateBytes(ClipRun& clip, std::size_t bytes) const;
    void describe(std::span<const Work> works);
    void setScalars(const Work& work, Task& task) const;
    std::size_t recordScratch(const Work& work, const Task& task) const;
    void run(std::span<const Work> works, void* scratch, std::size_t scratchBytes);
    template <class Access>
    void accessHost(ClipRun& clip, const View& view, Activity activity, double& hostMs, const Access& access) const;
    WorkTimer transferTimer(ClipRun& clip, Stage stage) const;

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
void runWhole(Machine& machine, std::span<ClipRun* const> clips);

// A tile at a time, in sweeps; a signal that is read twice or out of order waits in a file in `scratchFolder`.
void runTiled(Machine& machine, ClipRun& clip, Frames tileFrames, const std::filesystem::path& scratchFolder);

} // namespace sonoloom
