// Splice: each thread sums the pieces over its own frames, in order, so no two threads write one sample. Most stripes
// lie inside one piece, away from its fades and its loop's end, and are a copy with a gain.
#include "gpu/stripe_jobs.cuh"

namespace sonoloom::gpu {
namespace {

struct PieceJob {
    Piece piece;
    View input;
};
static_assert(sizeof(PieceJob) <= cudaLayout::pieceBytes);

struct SpliceDetails {
    int firstPiece, endPiece;
};

// The part of a piece that lies in a stripe. Within it, 32 bits do for every position.
struct Part {
    const Piece& piece;
    const float* loop; // The input's frame 0, if the part goes back to it.
    const float* from; // What lands on the part's first frame.
    int first;         // In the stripe.
    int size;
    int beforeLoop; // Frames until the input starts again.
    bool fades;

    __device__ bool isPlain(const Stripe& stripe) const {
        return size == stripe.size && beforeLoop == size && !fades && !piece.reversed;
    }
};

__device__ Part partOf(const PieceJob& job, const Stripe& stripe, FrameRange range) {
    const Piece& piece = job.piece;
    const int row = stripe.row < job.input.rows ? stripe.row : stripe.row % job.input.rows;
    const Frames source = piece.sourceOf(range.begin);
    const int beforeLoop = int(piece.period > 0 ? min(piece.period - source, range.size()) : range.size());
    return {.piece = piece,
            .loop = beforeLoop < range.size() ? job.input.at(row, 0) : nullptr,
            .from = job.input.at(row, source),
            .first = int(range.begin - stripe.begin),
            .size = int(range.size()),
            .beforeLoop = beforeLoop,
            .fades = range.begin < piece.place.begin + piece.fadeIn || range.end > piece.place.end - piece.fadeOut};
}

// Piece::fadeAt() for frames that are counted from some way into the fade.
struct Fade {
    float framesBefore, perFrame;

    // nvcc also shows a constructor's initialisers to the host's compiler, which has no intrinsics.
    __device__ Fade(Frames fromEdge, Frames length) : framesBefore(length > 0 ? float(fromEdge) : 1) {
        perFrame = __frcp_rn(float(max(length - 1, Frames{1})));
    }

    __device__ float gainAt(int frames, float bend) const {
        return fadeGain(fminf((framesBefore + float(frames)) * perFrame, 1), bend);
    }
};

// The share is not in vectors.
__device__ void addPart(const Part& part, const Stripe& stripe, Share::Samples& sums) {
    const Piece& piece = part.piece;
    const Frames begin = stripe.begin + part.first;
    const Fade in(begin - piece.place.begin, piece.fadeIn);
    const Fade out(piece.place.end - begin - part.size, piece.fadeOut);
    const float gain = piece.gain;
    const float bend = piece.bend;
    const int direction = piece.reversed ? -1 : 1;
    const auto period = unsigned(min(piece.period, Frames{Share::stripeFrames}));
    SONOLOOM_UNROLL
    for (int place = 0; place < Share::places; ++place) {
        const int along = int(threadIdx.x) + place * blockThreads - part.first;
        if (along < 0 || along >= part.size)
            continue;
        const float sample = along < part.beforeLoop ? part.from[direction * along]
                                                     : part.loop[unsigned(along - part.beforeLoop) % period];
        sums[place] +=
            (part.fades ? gain * in.gainAt(along, bend) * out.gainAt(part.size - 1 - along, bend) : gain) * sample;
    }
}

__global__ void __launch_bounds__(blockThreads, residentBlocks)
    spliceKernel(StripeJobs<SpliceDetails> jobs, const PieceJob* pieces) {
    const StripeJob<SpliceDetails>& job = jobs.ofBlock();
    const Stripe stripe = job.stripe();
    const FrameRange range{stripe.begin, stripe.begin + stripe.size};
    int first = job.details.firstPiece;
    int end = job.details.endPiece;
    while (first < end && range.within(pieces[first].piece.place).empty())
        ++first;
    while (first + 1 < end && range.within(pieces[end - 1].piece.place).empty())
        --end;

    Share share(stripe.size, first == end && holdVectors(job.outputAt(stripe)));
    Share::Samples sums = {};
    for (int number = first; number < end; ++number) {
        const FrameRange overlap = range.within(pieces[number].piece.place);
        if (overlap.empty())
            continue;
        const Part part = partOf(pieces[number], stripe, overlap);
        if (first + 1 == end && part.isPlain(stripe)) {
            share = Share(stripe.size, holdVectors(part.from, job.outputAt(stripe)));
            share.load(part.from, sums);
            SONOLOOM_UNROLL
            for (float& sum : sums)
                sum *= part.piece.gain;
        } else {
            addPart(part, stripe, sums);
        }
    }
    job.deliver(stripe, share, sums);
}

} // namespace

void run(const Splice&, Wave& wave) {
    StripeJobList<SpliceDetails> jobs(wave);
    std::vector<PieceJob> pieces;
    pieces.reserve(wave.tasks().size());
    for (const Task* task : wave.tasks()) {
        const int firstPiece = int(pieces.size());
        const std::vector<Piece>& all = std::get<Splice>(*task->op).pieces;
        for (std::size_t slot = 0; slot < all.size(); ++slot)
            if (!task->output.range.within(all[slot].place).empty())
                pieces.push_back({all[slot], task->inputs[slot]});
        jobs.add(*task, {.firstPiece = firstPiece, .endPiece = int(pieces.size())});
    }
    jobs.run(spliceKernel, wave.upload<PieceJob>(pieces));
}

} // namespace sonoloom::gpu
