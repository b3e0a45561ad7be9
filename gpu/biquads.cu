// Biquads, as a scan. A filter is linear, so the state after a stretch of frames is what its samples leave from rest,
// plus what silence would make of the state before it.
//
// A thread block filters a grain, and each thread keeps a run of 16 frames in registers. For one section after another,
// a thread finds the state that its run leaves from rest, a scan turns those into the true state before each run, and
// the thread filters its run from that. Rounded poles therefore act for 16 frames only; longer spans use powers that
// were worked out in double. That is why float serves even most slow filters.
//
// The state before each grain is found first, in one of two ways:
// - A filter with a short memory is run over just that much of the grain before, by one thread.
// - Otherwise a first pass finds what each grain leaves from rest, and what a silent grain makes of each unit state.
//   One thread for each row then carries the state along. This reads the input twice.
//
// Where it fails: float loses precision if the sections have large gains that cancel, as in a wide band-stop filter,
// or if a state outlasts many grains. traitsOf() sends those to double, which is slow on most cards. A filter with a
// short memory also forgets a NaN after the next grain.
#include "core/ops/state_space.h"
#include "gpu/block_exchange.cuh"
#include "gpu/chunk_descriptors.cuh"

namespace sonoloom::gpu {
namespace {

constexpr int runFrames = StateSpace<float>::runFrames;
constexpr int laneDoublings = 5;
constexpr int warps = blockThreads / warpThreads;
constexpr int grainFrames = Biquads::grain;
static_assert(runFrames == BlockExchange::runFrames && grainFrames == Fragment::chunkFrames);
static_assert(1 << laneDoublings == warpThreads && laneDoublings < StateSpace<float>::doublings);
static_assert(sizeof(StateSpace<double>) <= cudaLayout::sectionBytes);

struct Filter {
    double* carry;
    int firstSection, sections;
    int memoryFrames; // See FilterTraits.
    // In the first pass, the task has a block for each unit state and then one for each whole grain.
    int firstPassBlock;
};
using FilterDescriptor = ChunkDescriptor<Filter>;

// A kernel in double needs twice the registers, so half as many blocks fit.
template <class Real>
constexpr int residentBlocksIn = residentBlocks * sizeof(float) / sizeof(Real);

template <class Real>
struct CascadeState {
    SectionState<Real> sections[Biquads::maxSections];
};
static_assert(sizeof(CascadeState<double>) == Biquads::maxStates * sizeof(double));

template <class Real>
struct GrainMemory {
    BlockExchange runs;
    alignas(float4) float energies[blockThreads];
    SectionState<Real> warpStates[Biquads::maxSections][warps];
};

template <class Real>
__device__ void loadRun(const FilterDescriptor& desc, const Chunk& chunk, GrainMemory<Real>& memory,
                        Real (&run)[runFrames]) {
    const Fragment fragment(chunk.size, areVectorAligned(desc.inputAt(chunk)));
    Fragment::Samples samples;
    fragment.load(desc.inputAt(chunk), samples);
    desc.prepareInput(chunk, fragment, samples);
    memory.runs.writeFragment(fragment, samples);
    __syncthreads();
    memory.runs.readRun(samples);
    SONOLOOM_UNROLL
    for (int frame = 0; frame < runFrames; ++frame)
        run[frame] = samples[frame];
}

template <class Real>
__device__ void storeRun(const FilterDescriptor& desc, const Chunk& chunk, GrainMemory<Real>& memory,
                         const Real (&run)[runFrames]) {
    Fragment::Samples samples;
    SONOLOOM_UNROLL
    for (int frame = 0; frame < runFrames; ++frame)
        samples[frame] = float(run[frame]);
    // The filter rings on past the end of a short grain.
    if (chunk.size < grainFrames) {
        SONOLOOM_UNROLL
        for (int frame = 0; frame < runFrames; ++frame)
            samples[frame] = frame < chunk.size - int(threadIdx.x) * runFrames ? samples[frame] : 0.0F;
    }
    memory.runs.writeRun(samples);
    // Both branches have the barrier that the samples need.
    if (desc.energies != nullptr) {
        float energy = 0;
        SONOLOOM_UNROLL
        for (const float sample : samples)
            energy = fmaf(sample, sample, energy);
        memory.energies[threadIdx.x] = energy;
        desc.storeEnergy(foldShared<blockThreads>(memory.energies, Add{}));
    } else {
        __syncthreads();
    }
    const Fragment fragment(chunk.size, areVectorAligned(desc.outputAt(chunk)));
    memory.runs.readFragment(fragment, samples);
    fragment.store(desc.outputAt(chunk), samples);
}

template <class Real>
__device__ SectionState<Real> fromRest(const StateSpace<Real>& section, const Real (&run)[runFrames]) {
    SectionState<Real> state{run[0], 0};
    SONOLOOM_UNROLL
    for (int frame = 1; frame < runFrames; ++frame)
        state = section.next(state, run[frame]);
    return state;
}

// Returns the state after the run.
template <class Real>
__device__ SectionState<Real> filterRun(const StateSpace<Real>& section, SectionState<Real> state,
                                        Real (&run)[runFrames]) {
    SONOLOOM_UNROLL
    for (Real& sample : run) {
        const Real filtered = section.output(state, sample);
        state = section.next(state, sample);
        sample = filtered;
    }
    return state;
}

template <class Real>
__device__ SectionState<Real> fromLowerLane(SectionState<Real> state, unsigned distance) {
    return {__shfl_up_sync(wholeWarp, state.first, distance), __shfl_up_sync(wholeWarp, state.second, distance)};
}

// The true state before this thread's run, from what each run leaves from rest and the state before the grain.
template <class Real>
__device__ SectionState<Real> scanRuns(const StateSpace<Real>& section, int memoryFrames, SectionState<Real> own,
                                       SectionState<Real> start, SectionState<Real>* warpStates) {
    const unsigned lane = threadIdx.x % warpThreads;
    const unsigned warp = threadIdx.x / warpThreads;
    SONOLOOM_UNROLL
    for (int doubling = 0; doubling < laneDoublings; ++doubling) {
        if (memoryFrames != 0 && runFrames << doubling >= memoryFrames)
            break;
        const SectionState<Real> earlier = fromLowerLane(own, 1U << doubling);
        if (lane >= 1U << doubling)
            own = section.afterSilence(doubling, earlier, own);
    }
    if (lane == warpThreads - 1)
        warpStates[warp] = own;
    const SectionState<Real> fromWarp = fromLowerLane(own, 1);
    __syncthreads();

    // A short memory ends within one warp's frames.
    static_assert(FilterTraits::longestMemoryFrames <= warpThreads * runFrames);
    if (memoryFrames != 0 && warp > 0) {
        start = warpStates[warp - 1];
    } else {
        SONOLOOM_NO_UNROLL
        for (unsigned earlier = 0; earlier < warp; ++earlier)
            start = section.afterSilence(laneDoublings, start, warpStates[earlier]);
    }
    SONOLOOM_UNROLL
    for (int doubling = 0; doubling < laneDoublings; ++doubling)
        if ((lane >> doubling & 1) != 0)
            start = section.afterSilence(doubling, start);
    return lane == 0 ? start : SectionState<Real>{start.first + fromWarp.first, start.second + fromWarp.second};
}

SONOLOOM_SHARED Frames wholeGrainsInRow(const View& view) {
    return view.range.size() / grainFrames;
}

// Leaves the state after each block's grain in `ends`.
template <class Real>
__global__ void __launch_bounds__(blockThreads, residentBlocksIn<Real>)
    filterFromRest(const FilterDescriptor* descs, BlockIndex index, const StateSpace<Real>* sections,
                   CascadeState<Real>* ends) {
    const FilterDescriptor& desc = descs[index.descriptorOf(int(blockIdx.x))];
    const Filter filter = desc.details;
    GrainMemory<Real>& memory = *shared<GrainMemory<Real>>();
    const int unit = int(blockIdx.x) - filter.firstPassBlock;
    Real run[runFrames] = {};
    if (const int grain = unit - 2 * filter.sections; grain >= 0) {
        const int inRow = int(wholeGrainsInRow(desc.output));
        loadRun(desc, {grain / inRow, desc.output.range.begin + Frames(grain % inRow) * grainFrames, grainFrames},
                memory, run);
    }
    for (int number = 0; number < filter.sections; ++number) {
        const StateSpace<Real> section = sections[filter.firstSection + number];
        const SectionState<Real> start{unit == 2 * number ? Real{1} : Real{0},
                                       unit == 2 * number + 1 ? Real{1} : Real{0}};
        const SectionState<Real> own = fromRest(section, run);
        const SectionState<Real> before = scanRuns(section, 0, own, start, memory.warpStates[number]);
        if (number + 1 < filter.sections)
            filterRun(section, before, run);
        if (threadIdx.x == blockThreads - 1)
            ends[blockIdx.x].sections[number] = section.afterSilence(0, before, own);
    }
}

// The state at `end`, from as many frames before it as the filter remembers.
template <class Real>
__device__ CascadeState<Real> stateFromTail(const FilterDescriptor& desc, const StateSpace<Real>* sections,
                                            const float* end) {
    CascadeState<Real> state;
    for (const float* input = end - desc.details.memoryFrames; input < end; input += runFrames) {
        float samples[runFrames];
        if (areVectorAligned(end)) {
            SONOLOOM_UNROLL
            for (int frame = 0; frame < runFrames; frame += 4)
                Fragment::loadVector(input + frame, samples + frame);
        } else {
            SONOLOOM_UNROLL
            for (int frame = 0; frame < runFrames; ++frame)
                samples[frame] = input[frame];
        }
        Real run[runFrames];
        SONOLOOM_UNROLL
        for (int frame = 0; frame < runFrames; ++frame)
            run[frame] = __fmul_rn(desc.gain, samples[frame]);
        SONOLOOM_UNROLL
        for (int number = 0; number < Biquads::maxSections; ++number)
            if (number < desc.details.sections)
                state.sections[number] = filterRun(sections[number], state.sections[number], run);
    }
    return state;
}

// `units` are what a silent grain makes of each unit state. Later sections never feed earlier ones.
template <class Real>
__device__ CascadeState<Real> stateAfterGrain(int sections, const CascadeState<Real>& before,
                                              const CascadeState<Real>& fromRest, const CascadeState<Real>* units) {
    CascadeState<Real> after;
    SONOLOOM_UNROLL
    for (int to = 0; to < Biquads::maxSections; ++to) {
        if (to >= sections)
            break;
        SectionState<Real> sum = fromRest.sections[to];
        SONOLOOM_UNROLL
        for (int from = 0; from <= to; ++from) {
            const SectionState<Real> ofFirst = units[2 * from].sections[to];
            const SectionState<Real> ofSecond = units[2 * from + 1].sections[to];
            sum.first += ofFirst.first * before.sections[from].first + ofSecond.first * before.sections[from].second;
            sum.second += ofFirst.second * before.sections[from].first + ofSecond.second * before.sections[from].second;
        }
        after.sections[to] = sum;
    }
    return after;
}

template <class Real>
__device__ CascadeState<Real> settledState(const FilterDescriptor& desc, const StateSpace<Real>* sections,
                                           float firstSample) {
    const Real level = __fmul_rn(desc.gain, firstSample);
    CascadeState<Real> state;
    SONOLOOM_UNROLL
    for (int number = 0; number < Biquads::maxSections; ++number)
        if (number < desc.details.sections)
            state.sections[number] = {level * sections[number].settled.first, level * sections[number].settled.second};
    return state;
}

// The carry is aligned only for a double, so it is moved a value at a time.
template <class Real>
__device__ CascadeState<Real> loadCarry(const double* carry) {
    const auto* values = reinterpret_cast<const Real*>(carry);
    CascadeState<Real> state;
    SONOLOOM_UNROLL
    for (int number = 0; number < Biquads::maxSections; ++number)
        state.sections[number] = {values[2 * number], values[2 * number + 1]};
    return state;
}

template <class Real>
__device__ void storeCarry(double* carry, const CascadeState<Real>& state) {
    auto* values = reinterpret_cast<Real*>(carry);
    SONOLOOM_UNROLL
    for (int number = 0; number < Biquads::maxSections; ++number) {
        values[2 * number] = state.sections[number].first;
        values[2 * number + 1] = state.sections[number].second;
    }
}

// A thread for each grain. That of a row's first grain also finds the state for the next tile, just as it would be
// found inside a longer task, so tiling changes no bit. Only a task of whole grains has a next tile.
template <class Real>
__global__ void findStarts(ChunkDescriptors<Filter> descs, const StateSpace<Real>* allSections,
                           const CascadeState<Real>* ends, CascadeState<Real>* starts, int grains) {
    const int number = int(blockIdx.x * warpThreads + threadIdx.x);
    if (number >= grains)
        return;
    const FilterDescriptor desc = descs.ofBlock(number);
    const Filter& filter = desc.details;
    const StateSpace<Real>* sections = allSections + filter.firstSection;
    const Chunk chunk = chunkNumbered(desc.output, grainFrames, number - desc.firstBlock);
    const bool isFirst = chunk.begin == desc.output.range.begin;
    const bool hasNextTile = desc.output.range.size() % grainFrames == 0;
    double* carry = filter.carry + chunk.row * Biquads::maxStates;
    CascadeState<Real> state;
    if (isFirst) {
        state = chunk.begin == 0 ? settledState(desc, sections, *desc.inputAt(chunk)) : loadCarry<Real>(carry);
        starts[number] = state;
    }
    if (filter.memoryFrames != 0 && (!isFirst || hasNextTile)) {
        state = stateFromTail(desc, sections, desc.input.at(chunk.row, isFirst ? desc.output.range.end : chunk.begin));
        if (!isFirst)
            starts[number] = state;
    } else if (filter.memoryFrames == 0 && isFirst) {
        const int inRow = int(wholeGrainsInRow(desc.output));
        const CascadeState<Real>* units = ends + filter.firstPassBlock;
        for (int grain = 0; grain < inRow; ++grain) {
            state =
                stateAfterGrain(filter.sections, state, units[2 * filter.sections + chunk.row * inRow + grain], units);
            if (grain + 1 < inRow || !hasNextTile)
                starts[number + grain + 1] = state;
        }
    }
    if (isFirst && hasNextTile)
        storeCarry(carry, state);
}

template <class Real>
__global__ void __launch_bounds__(blockThreads, residentBlocksIn<Real>)
    filterGrains(ChunkDescriptors<Filter> descs, const StateSpace<Real>* sections, const CascadeState<Real>* starts) {
    const FilterDescriptor& desc = descs.ofBlock();
    const Filter filter = desc.details;
    const Chunk chunk = desc.chunk();
    GrainMemory<Real>& memory = *shared<GrainMemory<Real>>();
    Real run[runFrames];
    loadRun(desc, chunk, memory, run);
    for (int number = 0; number < filter.sections; ++number) {
        const StateSpace<Real> section = sections[filter.firstSection + number];
        const SectionState<Real> before = scanRuns(section, filter.memoryFrames, fromRest(section, run),
                                                   starts[blockIdx.x].sections[number], memory.warpStates[number]);
        filterRun(section, before, run);
    }
    storeRun(desc, chunk, memory, run);
}

// The tasks of a sub-launch that run in one precision.
template <class Real>
class FilterList {
public:
    explicit FilterList(SubLaunch& subLaunch)
        : m_subLaunch(subLaunch), m_descs(subLaunch), m_firstPass(subLaunch.tasks().size()) {}

    void add(const Task& task, const Biquads& cascade, int memoryFrames) {
        const std::size_t firstSection = m_sections.size();
        m_sections.reserve(m_subLaunch.tasks().size() * Biquads::maxSections);
        m_sections.resize(firstSection + cascade.count);
        toStateSpace(cascade, m_sections.data() + firstSection);
        const Frames grains = memoryFrames == 0 ? task.output.rows * wholeGrainsInRow(task.output) : 0;
        m_descs.add(task, {.carry = static_cast<double*>(task.carry),
                           .firstSection = int(firstSection),
                           .sections = cascade.count,
                           .memoryFrames = memoryFrames,
                           .firstPassBlock = m_firstPass.take(grains > 0 ? 2 * cascade.count + grains : 0)});
    }

    void upload() {
        if (m_descs.blocks() == 0)
            return;
        m_uploadedDescs = m_descs.upload();
        m_uploadedSections = m_subLaunch.upload<StateSpace<Real>>(m_sections);
        if (m_firstPass.total() > 0)
            m_firstPassIndex = m_firstPass.upload(m_subLaunch);
    }

    void launch() {
        const int grains = m_descs.blocks();
        if (grains == 0)
            return;
        constexpr std::size_t sharedBytes = sizeof(GrainMemory<Real>);
        auto* starts = m_subLaunch.allocate<CascadeState<Real>>(grains + m_firstPass.total());
        CascadeState<Real>* ends = m_firstPass.total() > 0 ? starts + grains : nullptr;
        if (ends != nullptr)
            m_subLaunch.launch(filterFromRest<Real>, {m_firstPass.total(), blockThreads, sharedBytes},
                               m_uploadedDescs.data, m_firstPassIndex, m_uploadedSections, ends);
        m_subLaunch.launch(findStarts<Real>, {int(ceilDivide(grains, warpThreads)), warpThreads}, m_uploadedDescs,
                           m_uploadedSections, ends, starts, grains);
        m_subLaunch.launch(filterGrains<Real>, {grains, blockThreads, sharedBytes}, m_uploadedDescs, m_uploadedSections,
                           starts);
    }

private:
    SubLaunch& m_subLaunch;
    ChunkDescriptorList<Filter> m_descs;
    BlockIndexBuilder m_firstPass;
    std::vector<StateSpace<Real>> m_sections;
    ChunkDescriptors<Filter> m_uploadedDescs;
    BlockIndex m_firstPassIndex;
    const StateSpace<Real>* m_uploadedSections = nullptr;
};

} // namespace

void run(const Biquads&, SubLaunch& subLaunch) {
    FilterList<float> inFloat(subLaunch);
    FilterList<double> inDouble(subLaunch);
    for (const Task* task : subLaunch.tasks()) {
        const auto& cascade = std::get<Biquads>(*task->op);
        const FilterTraits traits = traitsOf(cascade);
        if (traits.fitsFloat)
            inFloat.add(*task, cascade, traits.memoryFrames);
        else
            inDouble.add(*task, cascade, traits.memoryFrames);
    }
    inFloat.upload();
    inDouble.upload();
    inFloat.launch();
    inDouble.launch();
    subLaunch.measures().finish();
}

} // namespace sonoloom::gpu
