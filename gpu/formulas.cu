// A thread for each formula. They read a few results each, so one small launch serves a whole wave.
#include "gpu/kernel_tools.cuh"

#include <utility>

namespace sonoloom::gpu {
namespace {

static_assert(sizeof(Formulas::ResolvedTerm) <= cudaLayout::termBytes);
static_assert(sizeof(Formulas::Job) <= cudaLayout::formulaBytes);

__global__ void evaluateFormulas(Jobs<Formulas::Job> jobs, const Formulas::ResolvedTerm* terms) {
    const int number = int(blockIdx.x * warpThreads + threadIdx.x);
    if (number >= jobs.count)
        return;
    const Formulas::Job job = jobs.data[number];
    formula::Stack stack;
    for (int index = job.firstTerm; index < job.endTerm; ++index)
        formula::apply(terms[index].term, terms[index].results, stack);
    if (job.isWord)
        *static_cast<std::uint32_t*>(job.target) = std::uint32_t(stack.b);
    else
        *static_cast<float*>(job.target) = float(stack.b);
}

} // namespace

void Formulas::append(std::span<const Term> terms, std::span<const double* const> measurements, void* target,
                      bool isWord) {
    const int firstTerm = int(m_terms.size());
    for (const Term& term : terms)
        m_terms.push_back({term, term.measurement >= 0 ? measurements[term.measurement] : nullptr});
    m_jobs.push_back({.target = target, .firstTerm = firstTerm, .endTerm = int(m_terms.size()), .isWord = isWord});
}

void Formulas::launch(Wave& wave) {
    if (m_jobs.empty())
        return;
    const auto jobs = wave.uploadJobs(std::exchange(m_jobs, {}));
    const auto* terms = wave.upload<ResolvedTerm>(std::exchange(m_terms, {}));
    wave.launch(evaluateFormulas, {int(ceilDivide(jobs.count, warpThreads)), warpThreads}, jobs, terms);
}

} // namespace sonoloom::gpu
