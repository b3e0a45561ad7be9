// The descriptors of ops that give each stripe of their output a thread block, with their scalars and fused work.
#pragma once

#include "gpu/share.cuh"

namespace sonoloom::gpu {

template <class Details>
struct alignas(16) StripeJob {
    View input, output;
    float* energies; // One for each stripe, or null.
    NonFiniteFrames nonFinite;
    float a, b, gain;
    int firstBlock;
    Details details;

    __device__ Stripe stripe() const { return stripeOf(output, Share::stripeFrames, firstBlock); }
    __device__ float* inputAt(const Stripe& stripe) const { return input.at(stripe.row, stripe.begin); }
    __device__ float* outputAt(const Stripe& stripe) const { return output.at(stripe.row, stripe.begin); }

    // Checks the samples that were loaded from the input, and applies the gain.
    __device__ void admit(const Stripe& stripe, const Share& share, Share::Samples& samples) const {
        share.checkFinite(nonFinite, stripe.row, stripe.begin, samples);
        SONOLOOM_UNROLL
        for (float& sample : samples)
            sample = __fmul_rn(gain, sample);
    }

    // All threads call it, last. Places past the stripe's end must hold zero.
    __device__ void deliver(const Stripe& stripe, const Share& share, const Share::Samples& samples) const {
        share.store(outputAt(stripe), samples);
        if (energies == nullptr)
            return;
        StripeFold fold;
        fold.addSquares(samples);
        keepEnergy(fold.finish(share.inVectors(), Add{}));
    }

    __device__ void keepEnergy(float firstThreadsSum) const {
        if (threadIdx.x == 0)
            energies[int(blockIdx.x) - firstBlock] = firstThreadsSum;
    }
};

template <class Details>
struct StripeJobs {
    const StripeJob<Details>* data = nullptr;
    BlockIndex index;

    __device__ const StripeJob<Details>& ofBlock(int block = int(blockIdx.x)) const { return data[index.jobOf(block)]; }
};

template <class Details>
class StripeJobList {
    static_assert(sizeof(StripeJob<Details>) <= cudaLayout::jobBytes);

public:
    explicit StripeJobList(Wave& wave) : m_wave(wave), m_blocks(wave.tasks().size()) {
        m_jobs.reserve(wave.tasks().size());
    }

    void add(const Task& task, const Details& details) {
        const Frames inRow = stripesInRow(task.output, Share::stripeFrames);
        if (!task.formulas[0].empty() || !task.formulas[1].empty() || !task.formulas[2].empty())
            m_withFormulas.emplace_back(&task, m_jobs.size());
        m_jobs.push_back(
            {.input = task.inputs.empty() ? View{} : task.inputs.front(),
             .output = task.output,
             .energies = m_wave.measures().partials(task.energies, Reduce::Measure::Energy, task.output, inRow),
             .nonFinite = m_wave.measures().nonFinite(task.nonFinite, task.output),
             .a = float(task.scalars[0]),
             .b = float(task.scalars[1]),
             .gain = float(task.gain),
             .firstBlock = m_blocks.take(task.output.rows * inRow),
             .details = details});
    }

    int blocks() const { return m_blocks.total(); }

    StripeJobs<Details> upload() {
        const auto* jobs = m_wave.upload<StripeJob<Details>>(m_jobs);
        for (const auto& [task, number] : m_withFormulas) {
            m_wave.formulas().add(*task, Scalar::First, &jobs[number].a);
            m_wave.formulas().add(*task, Scalar::Second, &jobs[number].b);
            m_wave.formulas().add(*task, Scalar::Gain, &jobs[number].gain);
        }
        return {jobs, m_blocks.upload(m_wave)};
    }

    // For an op of one kernel.
    template <class... Tables>
    void run(void (*kernel)(StripeJobs<Details>, Tables...), std::type_identity_t<Tables>... tables) {
        m_wave.launch(kernel, {blocks(), blockThreads, StripeFold::sharedBytes}, upload(), tables...);
        m_wave.measures().finish();
    }

private:
    Wave& m_wave;
    BlockTally m_blocks;
    std::vector<StripeJob<Details>> m_jobs;
    std::vector<std::pair<const Task*, std::size_t>> m_withFormulas;
};

} // namespace sonoloom::gpu
