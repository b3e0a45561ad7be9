// Remix: each output row is the mean of a run of input rows, which is one row or all of them.
#include "gpu/stripe_jobs.cuh"

namespace sonoloom::gpu {
namespace {

struct RemixDetails {
    int firstSource; // In the table of each output row's first input row.
    int rowsAveraged;
};

__global__ void __launch_bounds__(blockThreads) remixKernel(StripeJobs<RemixDetails> jobs, const int* sources) {
    const StripeJob<RemixDetails> job = jobs.ofBlock();
    const Stripe stripe = job.stripe();
    const int rows = job.details.rowsAveraged;
    const float* input = job.input.at(sources[job.details.firstSource + stripe.row], stripe.begin);
    const Share share(stripe.size,
                      holdVectors(input, job.outputAt(stripe)) && (rows == 1 || holdVectors(input + job.input.stride)));
    Share::Samples sums;
    share.load(input, sums);
    for (int row = 1; row < rows; ++row) {
        Share::Samples samples;
        share.load(input + row * job.input.stride, samples);
        SONOLOOM_UNROLL
        for (int place = 0; place < Share::places; ++place)
            sums[place] += samples[place];
    }
    const float weight = 1.0F / float(rows);
    SONOLOOM_UNROLL
    for (float& sum : sums)
        sum *= weight;
    job.deliver(stripe, share, sums);
}

} // namespace

void run(const Remix&, Wave& wave) {
    StripeJobList<RemixDetails> jobs(wave);
    std::vector<int> sources;
    for (const Task* task : wave.tasks()) {
        const std::vector<int>& order = std::get<Remix>(*task->op).order;
        jobs.add(*task, {.firstSource = int(sources.size()), .rowsAveraged = order.empty() ? task->inputs[0].rows : 1});
        sources.insert(sources.end(), order.begin(), order.end());
        if (order.empty())
            sources.push_back(0);
    }
    jobs.run(remixKernel, wave.upload<int>(sources));
}

} // namespace sonoloom::gpu
