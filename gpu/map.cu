// Map: each thread loads all its samples before it stores any, so that the loads overlap even in place.
#include "gpu/stripe_jobs.cuh"

namespace sonoloom::gpu {
namespace {

struct MapDetails {
    View y; // With no rows if the formula has no y.
    Map::Formula formula;
};

__device__ void apply(Map::Formula formula, float a, float b, const Share& share, Share::Samples& x,
                      const Share::Samples& y) {
    switch (formula) {
    case Map::Formula::Scale:
        return share.forEach([&](int place) { x[place] *= a; });
    case Map::Formula::Mix:
        return share.forEach([&](int place) { x[place] = a * x[place] + b * y[place]; });
    case Map::Formula::Multiply:
        return share.forEach([&](int place) { x[place] *= y[place]; });
    case Map::Formula::Clamp:
        return share.forEach([&](int place) { x[place] = fminf(fmaxf(x[place], a), b); });
    case Map::Formula::Tanh:
        return share.forEach([&](int place) { x[place] = tanhf(a * x[place]); });
    case Map::Formula::Quantize:
        return share.forEach([&](int place) { x[place] = rintf(a * x[place]) / a; });
    case Map::Formula::Compress:
        return share.forEach([&](int place) { x[place] = x[place] > a ? exp2f(b * log2f(x[place] / a)) : 1.0F; });
    case Map::Formula::Log:
        return share.forEach([&](int place) { x[place] = b * logf(fmaxf(fminf(x[place], Map::largestLogged), a)); });
    }
}

__global__ void __launch_bounds__(blockThreads) mapKernel(StripeJobs<MapDetails> jobs) {
    const StripeJob<MapDetails> job = jobs.ofBlock();
    const Stripe stripe = job.stripe();
    const View& second = job.details.y;
    const float* yStripe = nullptr;
    if (second.rows > 0)
        yStripe = second.at(stripe.row < second.rows ? stripe.row : stripe.row % second.rows, stripe.begin);
    const Share share(stripe.size, holdVectors(job.inputAt(stripe), yStripe, job.outputAt(stripe)));
    Share::Samples x;
    Share::Samples y = {};
    share.load(job.inputAt(stripe), x);
    if (yStripe != nullptr)
        share.load(yStripe, y);
    job.admit(stripe, share, x);
    apply(job.details.formula, job.a, job.b, share, x, y);
    job.deliver(stripe, share, x);
}

} // namespace

void run(const Map&, Wave& wave) {
    StripeJobList<MapDetails> jobs(wave);
    for (const Task* task : wave.tasks()) {
        const Map::Formula formula = std::get<Map>(*task->op).formula;
        const bool takesTwo = formula == Map::Formula::Mix || formula == Map::Formula::Multiply;
        jobs.add(*task, {.y = takesTwo ? task->inputs.back() : View{}, .formula = formula});
    }
    jobs.run(mapKernel);
}

cudaError_t probeKernels() {
    cudaFuncAttributes attributes{};
    return cudaFuncGetAttributes(&attributes, mapKernel);
}

} // namespace sonoloom::gpu
