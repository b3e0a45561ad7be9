// Takes a stripe through shared memory, between the shares that global memory likes and the runs that a scan needs:
// sixteen neighbouring frames for each thread.
#pragma once

#include "gpu/share.cuh"

namespace sonoloom::gpu {

// A barrier must come between writing one layout and reading the other.
class RunMemory {
public:
    static constexpr int runFrames = Share::places;

    __device__ void writeShare(const Share& share, const Share::Samples& samples) {
        if (share.inVectors()) {
            SONOLOOM_UNROLL
            for (int place = 0; place < Share::places; place += 4)
                Share::storeVector(at(4 * threadIdx.x) + place * placeStep, samples + place);
        } else {
            SONOLOOM_UNROLL
            for (int place = 0; place < Share::places; ++place)
                at(threadIdx.x)[place * placeStep] = samples[place];
        }
    }

    __device__ void readShare(const Share& share, Share::Samples& samples) {
        if (share.inVectors()) {
            SONOLOOM_UNROLL
            for (int place = 0; place < Share::places; place += 4)
                Share::loadVector(at(4 * threadIdx.x) + place * placeStep, samples + place);
        } else {
            SONOLOOM_UNROLL
            for (int place = 0; place < Share::places; ++place)
                samples[place] = at(threadIdx.x)[place * placeStep];
        }
    }

    __device__ void writeRun(const Share::Samples& run) {
        SONOLOOM_UNROLL
        for (int frame = 0; frame < runFrames; frame += 4)
            Share::storeVector(at(threadIdx.x * runFrames) + frame, run + frame);
    }

    __device__ void readRun(Share::Samples& run) {
        SONOLOOM_UNROLL
        for (int frame = 0; frame < runFrames; frame += 4)
            Share::loadVector(at(threadIdx.x * runFrames) + frame, run + frame);
    }

private:
    // A spare vector after each pair of runs keeps the threads in different banks, in every layout.
    static constexpr int paddedEvery = 2 * runFrames;
    static constexpr int placeStep = blockThreads + blockThreads / paddedEvery * 4;

    __device__ float* at(unsigned index) { return m_samples + index + index / paddedEvery * 4; }

    alignas(float4) float m_samples[Share::places * placeStep];
};

} // namespace sonoloom::gpu
