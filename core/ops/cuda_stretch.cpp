// The scratch of the CUDA vocoder.
#include "core/ops/cuda_layout.h"

#include <algorithm>

namespace sonoloom::cudaLayout {
namespace {

bool usesCufft(const Stretch& op) {
    return std::ranges::count(inBlockStretchWindows, op.window) == 0;
}

} // namespace

int waveKind(const Stretch& op) {
    return op.window;
}

std::size_t tableBytes(const Stretch& op) {
    return usesCufft(op) ? fftWorkBytes + fftPaddingBytes : 0;
}

double arrayBytes(const Stretch& op, const Task& task) {
    constexpr double wordBytes = 4;
    // A part of a hop counts as one. Three more slices overlap the range, and one before them lends its spectrum.
    const double slices = double(task.output.range.size()) / op.hop() + 1 + Stretch::overlap;
    const double segments = slices / slicesPerSegment + 1;
    const double cells = slices * op.hop() / op.cell() * std::max(1.0, op.rate) +
                         2.0 * (op.searchCells() + op.spacingCells() + Stretch::historyCells);
    const double onsets = cells * sizeof(float) + slices * sizeof(Stretch::Centre);
    const double steps = ((segments * (Stretch::overlap - 1) + 1) * op.hop() + slices) * wordBytes;
    const double segmentStarts = segments * op.bins() * wordBytes;
    if (!usesCufft(op))
        return onsets + steps + segmentStarts;
    const double spectra = slotBytes(2 * slices * task.output.rows * op.window);
    const double peakLockers = segments * (op.bins() + 3) * 5 * wordBytes;
    return onsets + steps + segmentStarts + spectra + peakLockers;
}

} // namespace sonoloom::cudaLayout
