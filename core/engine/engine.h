// Runs chains on clips within a memory ceiling. The window, the command line and the batch all go through here.
#pragma once

#include "core/base/file_stamp.h"
#include "core/base/text.h"
#include "core/engine/record.h"
#include "core/ops/backend.h"
#include "core/ops/samples.h"
#include "core/time/time_map.h"

#include <exception>
#include <stop_token>

namespace sonoloom {

struct EngineOptions {
    std::string device = "auto"; // "auto", "cpu", "cuda" or "cuda:N".
    int threads = 0;             // How many threads will share the budget; 0 for the usable cores.
    std::size_t memoryBytes = gibibyte;
    std::size_t gpuMemoryBytes = gibibyte;
    std::filesystem::path scratchFolder; // Empty for cacheFolder().
    bool operator==(const EngineOptions&) const = default;
};

struct Source {
    std::shared_ptr<SampleSource> samples;
    SourceRecord::Role role = SourceRecord::Role::Clip;
};

struct Clip {
    ClipIdentity identity;
    std::vector<Source> sources; // The clip comes first.
    SampleSink* sink = nullptr;  // Gets the audio, or the features if the chain makes them. Taps are always audio.
    // Gives the sink for a tap's output, by the tap's name. Taps are not made if this is empty or gives null.
    std::function<SampleSink*(const std::string&)> tapSink;
};

struct RunControl {
    std::stop_token stop;
    bool applyEveryStep = false;          // Treats each p as 1, for previews. Groups still choose.
    bool detailed = false;                // Also gives the memory events and the time map.
    std::function<void(double)> progress; // From 0 to 1, on the running thread, for clips that run in tiles.
    bool audioOnly = false;               // Leaves out the chain's features.
    bool mapsTime = false;                // Gives the time map, without the waits that details cost on a GPU.

    // Adds the tap cleanSignalTap: the input, through only the changes of timing, rate, channels, level and pitch. It
    // has no effect on the other outputs.
    bool tapsCleanSignal = false;

    // Where the caller makes and uses the samples that it keeps on the card. The run is ordered on it.
    std::optional<CallerStream> stream;
};

struct ClipResult {
    Record record;
    TimeMap timeMap;            // Of the clip itself. Those of other sources are in the record.
    std::exception_ptr failure; // Only from runTogether().
};

struct ClipState;
struct ListOptions;
struct SoundBank;

// Clips that a device may still be working on. It may outlive the engine.
class StartedClips {
public:
    StartedClips(std::shared_ptr<std::vector<ClipState>> runs, bool mapsTime)
        : m_runs(std::move(runs)), m_mapsTime(mapsTime) {}

    // These do not wait. A failure or a warning that only the samples show comes with the result.
    std::exception_ptr failureSoFar(std::size_t index) const;
    const std::vector<std::string>& warningsSoFar(std::size_t index) const;
    int outputRate(std::size_t index) const;

    // Whether take() would not wait. The engine finds that out as it starts later runs.
    bool haveFinished() const;

    // Waits for the clip. Once for each.
    ClipResult take(std::size_t index) const;

private:
    std::shared_ptr<std::vector<ClipState>> m_runs;
    bool m_mapsTime;
};

// An upper bound, over all draws, for one clip.
struct Forecast {
    struct StepPeak {
        std::string id;
        std::string type;
        int parent = -1;
        std::size_t peakBytes = 0;
    };
    std::vector<StepPeak> steps; // In the order of Record::steps.
    std::size_t peakBytes = 0;
    std::size_t cacheBytes = 0; // Host memory that noises and responses may take, shared by all clips.
    std::size_t scratchDiskBytes = 0;
    bool tiled = false;    // Whether the clip may have to run in tiles.
    Shape longestOutput;   // Of the audio.
    Shape longestFeatures; // With no rows if the chain makes none.
};

// The longest clip of each sample rate and channel count.
struct LongestClips {
    std::vector<Shape> shapes;
    bool havePairs = false; // Each is taken to have its clip's channels.

    // False if it knows a clip at least as long.
    bool add(const Shape& clip);
};

// The device in use, right now, for all threads together.
struct MemoryStatus {
    std::size_t usedBytes = 0;     // Promised to running clips.
    std::size_t reservedBytes = 0; // Held by the pool, with the sounds that are kept on a card.
    std::size_t budgetBytes = 0;
    std::size_t cacheBytes = 0;             // Decoded noises and responses, on the host.
    std::optional<std::size_t> driverBytes; // Device::driverBytes().
};

// For Chain::inputClips: the clips of one call. One that has no samples is read from its origin's file.
std::shared_ptr<const SoundBank> clipsOfCall(std::span<const Clip> clips);

// Any thread may call any method; a run works on the calling thread, and is traced if that has a TraceWorker.
class Engine {
public:
    // Opens the device and checks a GPU against the CPU. Throws UsageError, or DeviceError for "cuda".
    explicit Engine(const EngineOptions& options = {});
    ~Engine();

    DeviceInfo device() const;

    // Why "auto" is on the CPU; else empty.
    std::string deviceNote() const;

    int threads() const;
    const EngineOptions& options() const;

    // Throws UsageError if the chain breaks a rule, or a folder of sounds is missing or empty. With an `input`, also
    // BudgetError if no draw would fit. The ceiling that a BudgetError offers does for every draw.
    // `stop` ends this, or a forecast, with Cancelled.
    void check(const Chain& chain, std::optional<Shape> input = std::nullopt, const std::stop_token& stop = {});

    // The same before a job. It asks for the job's clips, which may take time, only if a second of mono would not fit.
    void checkJob(const Chain& chain, const std::function<LongestClips()>& findLongest,
                  const std::stop_token& stop = {});

    // Throws Error or one of its kinds; Rejected if a Require step turns the clip down.
    ClipResult run(const Chain& chain, const Clip& clip, const RunControl& control = {});

    // Each clip gets what run() would give it, and fails alone. On a GPU they share launches. Throws Cancelled,
    // and whatever a sink with its own buffer does.
    std::vector<ClipResult> runTogether(const Chain& chain, std::span<const Clip> clips,
                                        const RunControl& control = {});

    // The same. With a stream, and sinks on the card, it waits for the card only if a length or a rejection depends on
    // the samples, a codec runs, a clip runs in tiles, or many sounds must be uploaded.
    StartedClips start(const Chain& chain, std::span<const Clip> clips, const RunControl& control);

    // How many clips from the host are worth passing to runTogether(): 1 on the CPU.
    std::size_t clipsPerRun() const;

    // Works for a kind of device that this machine lacks. Throws as check() does.
    Forecast plan(const Chain& chain, const Shape& input, DeviceKind kind, const std::stop_token& stop = {});

    // For a job of `clips` clips on the device in use, none longer than `longest`. The steps' peaks are for one clip,
    // and the forecast's own is for all that run at once.
    Forecast planJob(const Chain& chain, const LongestClips& longest, std::int64_t clips,
                     const std::stop_token& stop = {});

    MemoryStatus memory() const;

    // Waits for the work that start() left on the card, so that its tracer has heard of all of it.
    void finishStarted();

    // Gives back the pool's unused memory now. It also goes back by itself after a few idle seconds.
    void releaseIdleMemory();

    // Forgets folder listings and decoded sounds, so that changes on disk are seen.
    void rescanSounds();

    // The listings that the chain's enabled steps draw from, in their order. Throws as check() does.
    std::vector<std::shared_ptr<const SoundBank>> soundBanks(const Chain& chain);

    // The clips of a folder or a list, for Chain::inputClips. They are listed once. Throws UsageError.
    std::shared_ptr<const SoundBank> clipsIn(const std::filesystem::path& input, const ListOptions& options);

    // That of one step; null if it has none.
    std::shared_ptr<const SoundBank> soundBankOf(const Chain& chain, std::string_view stepId);

    // SoundLibrary::stampWhenRead() of one of Record::sounds.
    FileStamp stampOfSound(const std::string& file) const;

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace sonoloom
