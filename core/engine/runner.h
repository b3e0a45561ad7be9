// Runs lowered clips on one device: gathers them into groups that share launches, borrows the memory, and retreats to
// smaller groups and tiles when other programs have taken it.
#pragma once

#include "core/engine/backend_pool.h"
#include "core/engine/machine.h"
#include "core/engine/resident_sounds.h"

namespace sonoloom {

// Any thread may call any method.
class Runner {
public:
    Runner(std::shared_ptr<Device> device, const Budget& budget, std::size_t stagingBytes,
           std::filesystem::path scratchFolder, SoundLibrary& sounds);
    ~Runner();

    // Fills in each clip's costs, or its failure; a DeviceError there means that another device might succeed.
    // With an `owner` of the clips, which it keeps meanwhile, it may leave the device working on those whose outputs
    // stay there; see ClipRun::completion. Throws Cancelled, and whatever a sink's room() does.
    void run(std::span<ClipRun* const> clips, const RunControl& control, const std::shared_ptr<void>& owner = {});

    const Device& device() const { return *m_device; }
    const Budget& budget() const { return m_budget; }
    const SlabPool& pool() const { return m_pool; }

    // A bound on what `clips` clips have in use at once, if none needs more than `clipBytes` alone.
    std::size_t mostInUse(std::size_t clipBytes, std::int64_t clips, int threads) const;

    void finishStarted() { m_backends.collectAll(); }
    void releaseIdleMemory();
    void forgetSounds() { m_cache.releaseUnused(); }

private:
    struct Call;

    void beginLendingSinks(std::span<ClipRun* const> clips) const;
    std::vector<ClipRun*> runInGroups(std::span<ClipRun* const> clips, const Call& call);
    std::vector<ClipRun*> tryGroups(std::span<ClipRun* const> clips, const Call& call, std::size_t mostBytes,
                                    bool withCache);
    std::size_t groupBytes(std::span<ClipRun* const> clips) const;
    void runAlone(ClipRun& clip, const Call& call);
    void execute(ClipRun& clip, const Schedule& schedule, std::size_t roomyBytes, const Call& call);
    SlabPool::Lease waitForSlab(std::size_t bytes, std::size_t roomyBytes, const std::stop_token& stop);
    void start(Backend& backend, const SlabPool::Lease& slab, const Call& call) const;
    void end(BackendPool::Lease& lease, const SlabPool::Lease& slab, std::span<ClipRun* const> clips, RunTrace& trace,
             const Call& call) const;
    bool staysOnDevice(const ClipRun& clip) const;

    std::shared_ptr<Device> m_device;
    Budget m_budget;
    std::filesystem::path m_scratchFolder;
    SlabPool m_pool;
    DeviceCache m_cache;
    ResidentSounds m_sounds;
    BackendPool m_backends;
};

} // namespace sonoloom
