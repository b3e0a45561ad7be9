// A thread for each row. It takes the row's partial results in order, so that tiling changes no bit.
#include "gpu/kernel_tools.cuh"

namespace sonoloom::gpu {
namespace {

static_assert(sizeof(RowMeasures::Job) <= cudaLayout::measureBytes);

__global__ void finishRows(Jobs<RowMeasures::Job> jobs, int rows) {
    const int number = int(blockIdx.x * warpThreads + threadIdx.x);
    if (number >= rows)
        return;
    const RowMeasures::Job job = jobAt(jobs, &RowMeasures::Job::firstRow, number);
    const int row = number - job.firstRow;
    double result = job.continues ? job.results[row] : 0;
    if (job.measure == Reduce::Measure::NonFinite) {
        const unsigned long long frame = static_cast<const unsigned long long*>(job.found)[row];
        if (frame != NonFiniteFrames::none && result == 0)
            result = double(frame + 1);
    } else {
        const float* partials = static_cast<const float*>(job.found) + Frames(row) * job.partialsInRow;
        if (job.measure == Reduce::Measure::Peak)
            for (int index = 0; index < job.partialsInRow; ++index)
                result = fmax(result, double(partials[index]));
        else
            for (int index = 0; index < job.partialsInRow; ++index)
                result += partials[index];
    }
    job.results[row] = result;
}

} // namespace

float* RowMeasures::addPartials(double* results, Reduce::Measure measure, const View& view, Frames partialsInRow) {
    auto* partials = m_wave.carvePacked<float>(view.rows * partialsInRow);
    add(results, measure, view, partials, partialsInRow);
    return partials;
}

NonFiniteFrames RowMeasures::addNonFinite(double* results, const View& view) {
    auto* rows = m_wave.uploadPacked(view.rows, NonFiniteFrames::none);
    add(results, Reduce::Measure::NonFinite, view, rows, 0);
    return {rows};
}

void RowMeasures::add(double* results, Reduce::Measure measure, const View& view, const void* found,
                      Frames partialsInRow) {
    m_jobs.reserve(m_wave.tasks().size());
    m_jobs.push_back({.results = results,
                      .found = found,
                      .firstRow = m_rows,
                      .partialsInRow = int(partialsInRow),
                      .measure = measure,
                      .continues = view.range.begin != 0});
    m_rows += view.rows;
    m_uploaded = nullptr;
}

void RowMeasures::upload() {
    if (m_uploaded == nullptr && !m_jobs.empty())
        m_uploaded = m_wave.upload<Job>(m_jobs);
}

void RowMeasures::finish() {
    if (m_jobs.empty())
        return;
    upload();
    m_wave.launch(finishRows, {int(ceilDivide(m_rows, warpThreads)), warpThreads}, {m_uploaded, int(m_jobs.size())},
                  m_rows);
}

} // namespace sonoloom::gpu
