// The scratch of the CUDA vocoder.
#include "core/ops/cuda_layout.h"

#include <algorithm>

namespace sonoloom::cudaLayout {

int waveKind(const Stretch& op) {
    return op.window;
}

std::size_t tableBytes(const Stretch&) {
    return fftWorkBytes + fftPaddingBytes;
}

double arrayBytes(const Stretch& op, const Task& task) {
    const double rows = task.output.rows;
    const double samples = double(task.output.range.size()) * Stretch::overlap + 5.0 * op.window; // Of one row.
    const double spectra = slotBytes(2 * rows * samples);
    const double steps = slotBytes(samples);
    const double segmentStarts = slotBytes(samples / slicesPerSegment + op.window) / 2;
    const double centres = samples / smallestFft * sizeof(Stretch::Centre);
    const double cells = samples / Stretch::overlap * std::max(1.0, op.rate) / (smallestFft / 32.0) +
                         2.0 * (op.searchCells() + op.spacingCells() + Stretch::historyCells);
    return spectra + steps + segmentStarts + centres + 2 * cells * sizeof(float);
}

} // namespace sonoloom::cudaLayout
