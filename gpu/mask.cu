// Mask: a thread block goes through the few spans, and overwrites what each covers of its stripe.
#include "gpu/stripe_jobs.cuh"

namespace sonoloom::gpu {
namespace {

struct MaskDetails {
    int firstSpan, endSpan;
    bool ofRows;
};

__global__ void __launch_bounds__(blockThreads, residentBlocks)
    maskKernel(StripeJobs<MaskDetails> jobs, const FrameRange* spans) {
    const StripeJob<MaskDetails>& job = jobs.ofBlock();
    const Stripe stripe = job.stripe();
    const Share share(stripe.size, holdVectors(job.inputAt(stripe), job.outputAt(stripe)));
    Share::Samples samples;
    share.load(job.inputAt(stripe), samples);
    job.admit(stripe, share, samples);
    const float fill = job.a;
    for (int number = job.details.firstSpan; number < job.details.endSpan; ++number) {
        const FrameRange span = spans[number];
        const FrameRange covered =
            job.details.ofRows
                ? FrameRange{0, span.holds(stripe.row) ? stripe.size : 0}
                : FrameRange{span.begin - stripe.begin, span.end - stripe.begin}.within({0, stripe.size});
        if (covered.empty())
            continue;
        // An index before the span wraps round to a large number.
        const int first = int(covered.begin);
        const auto size = unsigned(covered.size());
        SONOLOOM_UNROLL
        for (int place = 0; place < Share::places; ++place)
            samples[place] = unsigned(share.indexOf(place) - first) < size ? fill : samples[place];
    }
    job.deliver(stripe, share, samples);
}

} // namespace

void run(const Mask&, Wave& wave) {
    StripeJobList<MaskDetails> jobs(wave);
    std::vector<FrameRange> spans;
    for (const Task* task : wave.tasks()) {
        const auto& op = std::get<Mask>(*task->op);
        const int firstSpan = int(spans.size());
        spans.insert(spans.end(), op.spans.begin(), op.spans.end());
        jobs.add(*task, {.firstSpan = firstSpan, .endSpan = int(spans.size()), .ofRows = op.ofRows});
    }
    jobs.run(maskKernel, wave.upload<FrameRange>(spans));
}

} // namespace sonoloom::gpu
