// The vocoder at windows that have no kernels of their own: every slice goes to cuFFT and back through the scratch.
//
// It takes any window, but about nine times the output's size in scratch, and many times the traffic of
// stretch_in_block.cu.
#include "gpu/stretch_peaks.cuh"

namespace sonoloom::gpu::vocoder {
namespace {

// One slot for each slice and row.
struct Spectra {
    FftSlots now;     // X, and then the output.
    FftSlots earlier; // E.
};

__device__ int slotOf(const Job& job, int slice, int row) {
    return job.firstSlot + (slice + 1) * job.output.rows + row;
}

__device__ float hann(int index, int window) {
    return 0.5F - 0.5F * cospif(2 * float(index) / float(window));
}

SONOLOOM_SHARED int lockerSize(StepFormat format) {
    return PeakLocker::lastingSize(format) + PeakLocker::passingSize(format);
}

__global__ void gatherSlices(Jobs<Job> jobs, Arrays arrays, Spectra spectra) {
    const int slot = int(blockIdx.x);
    const Job job = jobAt(jobs, &Job::firstSlot, slot);
    const int window = job.op.window;
    const int row = (slot - job.firstSlot) % job.output.rows;
    const int slice = (slot - job.firstSlot) / job.output.rows - 1;
    const Frames begin = arrays.centres[job.numberOf(slice)].frame - window / 2;
    for (int index = int(threadIdx.x); index < window + 2; index += blockThreads) {
        const bool isPadding = index >= window;
        const float weight = hann(index, window);
        spectra.now.samples(slot)[index] = isPadding ? 0.0F : weight * job.input.sample(row, begin + index);
        spectra.earlier.samples(slot)[index] =
            isPadding ? 0.0F : weight * job.input.sample(row, begin + index - job.op.hop());
    }
}

// The largest windows' arrays would not fit in shared memory, so each segment has its own in `lockers`.
__global__ void lockSpectra(Jobs<Job> jobs, Arrays arrays, Spectra spectra, StepFormat format, float2* lockers) {
    const Job job = jobAt(jobs, &Job::firstSegment, int(blockIdx.x));
    const Segment segment(job);
    float2* memory = lockers + Frames(blockIdx.x) * lockerSize(format);
    const PeakLocker locker(format, blockThreads, memory, memory + PeakLocker::lastingSize(format), shared<unsigned>());
    for (int slice = segment.begin; slice < segment.end; ++slice) {
        float ownPower = 0;
        for (int bin = int(threadIdx.x); bin < format.bins(); bin += blockThreads) {
            float power = 0;
            ProposalSum sum;
            for (int row = 0; row < job.output.rows; ++row) {
                const int slot = slotOf(job, slice, row);
                power += powerOf(spectra.now.spectrum(slot)[bin]);
                sum.add(spectra.now.spectrum(slotOf(job, slice - 1, row))[bin], spectra.earlier.spectrum(slot)[bin]);
            }
            locker.setPower(bin, power);
            locker.setProposal(bin, sum.proposal());
            ownPower += power;
        }
        locker.lock({.words = arrays.wordsOf(job, slice, format.hop),
                     .held = arrays.centres[job.numberOf(slice)].held,
                     .startsSegment = slice == segment.begin},
                    ownPower);
    }
    locker.finish(job, arrays, segment);
}

__global__ void rotateSlices(Jobs<Job> jobs, Arrays arrays, FftSlots now, StepFormat format) {
    const Job job = jobAt(jobs, &Job::firstSlice, int(blockIdx.x));
    const int slice = int(blockIdx.x) - job.numberOf(0);
    const int bins = format.bins();
    for (int bin = int(threadIdx.x); bin < bins; bin += blockThreads) {
        float2 rotation{};
        if (slice >= 0)
            rotation = unitAt(format.follow(arrays.wordsOf(job, slice, format.hop).ofBin(bin, format.hop),
                                            arrays.startFor(job, slice, bins)));
        for (int row = 0; row < job.output.rows; ++row) {
            float2& value = now.spectrum(slotOf(job, slice, row))[bin];
            const float2 rotated = times(value, rotation);
            value = {rotated.x, bin == 0 || bin == bins - 1 ? 0.0F : rotated.y};
        }
    }
}

__global__ void overlapSlices(Jobs<Job> jobs, FftSlots now) {
    const Job job = jobAt(jobs, &Job::firstStripe, int(blockIdx.x));
    const Stripe stripe = stripeOf(job.output, stripeFrames, job.firstStripe);
    const int hop = job.op.hop();
    const Frames offset = stripe.begin - job.output.range.begin;
    const int firstHop = int(offset / hop);
    const int start = int(offset % hop);
    const float gain = 2.0F / (3.0F * float(job.op.window));
    float* output = job.output.at(stripe.row, stripe.begin);
    for (int index = int(threadIdx.x); index < stripe.size; index += blockThreads) {
        const int oldest = firstHop + (start + index) / hop;
        float sum = 0;
        for (int later = 0; later < Stretch::overlap; ++later) {
            const int place = (start + index) % hop + (lagSlices - later) * hop;
            sum += hann(place, job.op.window) * now.samples(slotOf(job, oldest + later, stripe.row))[place];
        }
        output[index] = sum * gain;
    }
}

} // namespace

void runThroughCufft(const Plan& plan, Wave& wave) {
    const StepFormat format = StepFormat::forWindow(plan.window);
    const int slots = plan.counts.slots.total();
    const int segments = plan.counts.segments.total();
    auto* lockers = wave.carve<float2>(Frames(segments) * lockerSize(format));
    const FftSlots all{
        .data = wave.carveSlots(2 * Frames(slots) * format.bins()), .size = plan.window, .count = 2 * slots};
    const Spectra spectra{.now = all.part(0, slots), .earlier = all.part(slots, slots)};

    wave.launch(gatherSlices, {.blocks = slots, .threads = blockThreads}, plan.jobs, plan.arrays, spectra);
    wave.forward(all);
    wave.launch(
        lockSpectra,
        {.blocks = segments, .threads = blockThreads, .sharedBytes = PeakLocker::voteWords(format) * sizeof(unsigned)},
        plan.jobs, plan.arrays, spectra, format, lockers);
    chainSegments(plan, wave);
    wave.launch(rotateSlices, {.blocks = plan.counts.slices.total(), .threads = blockThreads}, plan.jobs, plan.arrays,
                spectra.now, format);
    wave.inverse(spectra.now);
    wave.launch(overlapSlices, {.blocks = plan.counts.stripes.total(), .threads = blockThreads}, plan.jobs,
                spectra.now);
}

} // namespace sonoloom::gpu::vocoder
