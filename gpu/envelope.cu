// Envelope: a thread block finds the first segment in its stripe, and each thread walks on from there.
#include "gpu/stripe_jobs.cuh"

namespace sonoloom::gpu {
namespace {

// The slope comes ready, since a division in double is slow on most cards.
struct SegmentJob {
    Envelope::Segment segment;
    float slope;
};
static_assert(sizeof(SegmentJob) <= cudaLayout::segmentBytes);

struct EnvelopeDetails {
    int firstSegment, endSegment;
};

// Gives the gain at each of a rising series of positions in a stripe. It keeps the current segment in registers.
class SegmentWalk {
public:
    __device__ SegmentWalk(const SegmentJob* segments, EnvelopeDetails range, Frames stripeBegin)
        : m_next(segments + range.firstSegment), m_last(segments + range.endSegment), m_stripeBegin(stripeBegin) {
        for (const SegmentJob* end = m_last; m_next < end;) {
            const SegmentJob* middle = m_next + (end - m_next) / 2;
            if (middle->segment.range.end <= stripeBegin)
                m_next = middle + 1;
            else
                end = middle;
        }
    }

    __device__ float gainAt(int index) {
        while (index >= m_end)
            enterNext();
        if (index < m_begin)
            return 1;
        return m_current.segment.gainOf(
            fmaf(m_current.slope, m_framesBefore + float(index - m_begin), m_current.segment.first));
    }

private:
    __device__ int indexOf(Frames frame) const {
        return int(min(max(frame - m_stripeBegin, Frames{0}), Frames{Share::stripeFrames}));
    }

    __device__ void enterNext() {
        if (m_next == m_last) {
            m_begin = m_end = Share::stripeFrames;
            return;
        }
        m_current = *m_next++;
        m_begin = indexOf(m_current.segment.range.begin);
        m_end = indexOf(m_current.segment.range.end);
        m_framesBefore = float(max(m_stripeBegin - m_current.segment.range.begin, Frames{0}));
    }

    const SegmentJob* m_next;
    const SegmentJob* m_last;
    Frames m_stripeBegin;
    SegmentJob m_current{};
    int m_begin = 0; // The part of the current segment that is in the stripe.
    int m_end = 0;
    float m_framesBefore = 0; // And how much of it came earlier.
};

__global__ void __launch_bounds__(blockThreads)
    envelopeKernel(StripeJobs<EnvelopeDetails> jobs, const SegmentJob* segments) {
    const StripeJob<EnvelopeDetails>& job = jobs.ofBlock();
    const Stripe stripe = job.stripe();
    const Share share(stripe.size, holdVectors(job.inputAt(stripe), job.outputAt(stripe)));
    Share::Samples samples;
    share.load(job.inputAt(stripe), samples);
    SegmentWalk walk(segments, job.details, stripe.begin);
    job.admit(stripe, share, samples);
    share.forEach([&](int place) { samples[place] *= walk.gainAt(share.indexOf(place)); });
    job.deliver(stripe, share, samples);
}

} // namespace

void run(const Envelope&, Wave& wave) {
    StripeJobList<EnvelopeDetails> jobs(wave);
    std::vector<SegmentJob> segments;
    for (const Task* task : wave.tasks()) {
        const int firstSegment = int(segments.size());
        for (const Envelope::Segment& segment : std::get<Envelope>(*task->op).touching(task->output.range))
            segments.push_back({segment, float(segment.slope())});
        jobs.add(*task, {.firstSegment = firstSegment, .endSegment = int(segments.size())});
    }
    jobs.run(envelopeKernel, wave.upload<SegmentJob>(segments));
}

} // namespace sonoloom::gpu
