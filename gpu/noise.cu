// Noise: a thread makes the four frames of one Philox counter at a time, and moves them as one vector where it can.
#include "gpu/stripe_jobs.cuh"

namespace sonoloom::gpu {
namespace {

__device__ float2 normalPair(std::uint32_t radiusWord, std::uint32_t angleWord) {
    const float radius = sqrtf(-2 * logf(Noise::uniform(radiusWord)));
    float sine = 0;
    float cosine = 0;
    sincospif(Noise::halfTurns(angleWord), &sine, &cosine);
    return {radius * cosine, radius * sine};
}

__device__ float4 normalsAt(Noise key, std::uint64_t counter, int row) {
    std::uint32_t words[4] = {std::uint32_t(counter), std::uint32_t(counter >> 32), std::uint32_t(row), 0};
    for (int round = 0; round < Noise::rounds; ++round) {
        const std::uint64_t first = std::uint64_t(Noise::multiplier0) * words[0];
        const std::uint64_t second = std::uint64_t(Noise::multiplier1) * words[2];
        words[0] = std::uint32_t(second >> 32) ^ words[1] ^ key.keyLow;
        words[1] = std::uint32_t(second);
        words[2] = std::uint32_t(first >> 32) ^ words[3] ^ key.keyHigh;
        words[3] = std::uint32_t(first);
        key.keyLow += Noise::keyStep0;
        key.keyHigh += Noise::keyStep1;
    }
    const float2 early = normalPair(words[0], words[1]);
    const float2 late = normalPair(words[2], words[3]);
    return {early.x, early.y, late.x, late.y};
}

__global__ void __launch_bounds__(blockThreads) noiseKernel(StripeJobs<Noise> jobs) {
    constexpr int width = Noise::framesPerCounter;
    const StripeJob<Noise> job = jobs.ofBlock();
    const Stripe stripe = job.stripe();
    const float* input = job.inputAt(stripe);
    float* output = job.outputAt(stripe);
    assumeGlobal(input);
    assumeGlobal(output);
    const std::uint64_t firstCounter = std::uint64_t(stripe.begin) / width;
    StripeFold energy;
    for (int index = int(threadIdx.x) * width; index < stripe.size; index += Share::turnFrames) {
        const int left = stripe.size - index;
        float x[width] = {};
        if (left >= width && holdVectors(input)) {
            Share::loadVector(input + index, x);
        } else {
            SONOLOOM_UNROLL
            for (int place = 0; place < width; ++place)
                x[place] = place < left ? input[index + place] : 0.0F;
        }
        const float4 normals = normalsAt(job.details, firstCounter + unsigned(index) / width, stripe.row);
        const float noise[width] = {normals.x, normals.y, normals.z, normals.w};
        if (job.nonFinite.rows != nullptr) {
            SONOLOOM_UNROLL
            for (int place = 0; place < width; ++place)
                checkFinite(job.nonFinite, stripe.row, stripe.begin + index + place, x[place]);
        }
        SONOLOOM_UNROLL
        for (int place = 0; place < width; ++place) {
            x[place] = place < left ? fmaf(job.a, noise[place], job.gain * x[place]) : 0.0F;
            energy.running[place] = fmaf(x[place], x[place], energy.running[place]);
        }
        if (left >= width && holdVectors(output)) {
            Share::storeGlobalVector(output + index, x);
        } else {
            SONOLOOM_UNROLL
            for (int place = 0; place < width; ++place)
                if (place < left)
                    output[index + place] = x[place];
        }
    }
    if (job.energies != nullptr)
        job.keepEnergy(energy.finish(true, Add{}));
}

} // namespace

void run(const Noise&, Wave& wave) {
    StripeJobList<Noise> jobs(wave);
    for (const Task* task : wave.tasks())
        jobs.add(*task, std::get<Noise>(*task->op));
    jobs.run(noiseKernel);
}

} // namespace sonoloom::gpu
