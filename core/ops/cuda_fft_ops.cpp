// The scratch of the CUDA kernels for Convolve, Resample and Mel.
#include "core/ops/cuda_layout.h"

#include <algorithm>

namespace sonoloom::cudaLayout {
namespace {

template <int... sizes>
bool isOneOf(std::integer_sequence<int, sizes...>, int size) {
    return ((size == sizes) || ...);
}

} // namespace

// A kernel's work for each output grows with the partitions, and cuFFT's passes over memory hardly do. This is 3.4 s at
// 48 kHz, about where the two should cost the same.
bool usesCuFft(const Convolve& op) {
    return op.taps > Frames{40} * partitionTaps;
}

int waveKind(const Convolve& op) {
    return usesCuFft(op) ? int(op.block()) : 0;
}

std::size_t tableBytes(const Convolve& op) {
    return usesCuFft(op) ? fftWorkBytes + fftPaddingBytes : 0;
}

double arrayBytes(const Convolve& op, const Task& task) {
    const double responseRows = std::max(1, task.inputs[1].rows);
    if (!usesCuFft(op))
        return responseRows * double(roundUp(op.taps, partitionTaps)) * 2 * sizeof(float);
    const double rows = task.output.rows;
    const auto block = double(op.block());
    const double response = responseRows * (double(op.taps) + block);
    const double output = rows * (double(task.output.range.size()) + block);
    const double input = output + rows * double(op.taps);
    // What the slots leave over is a larger work area, which lets cuFFT's batches grow.
    return 1.25 * slotBytes(2 * (response + input + output));
}

int waveKind(const Resample&) {
    return 0;
}

std::size_t tableBytes(const Resample&) {
    return 0;
}

double arrayBytes(const Resample&, const Task&) {
    return 0;
}

bool usesCuFft(const Mel& op) {
    return !isOneOf(MelKernelSizes{}, op.fftSize);
}

int waveKind(const Mel& op) {
    return op.fftSize;
}

std::size_t tableBytes(const Mel& op) {
    return usesCuFft(op) ? fftWorkBytes + fftPaddingBytes : 0;
}

double arrayBytes(const Mel& op, const Task& task) {
    const std::size_t tables =
        (op.window.size() + op.weights.size()) * sizeof(float) + op.bands.size() * sizeof(Mel::Band);
    return double(tables) + (usesCuFft(op) ? slotBytes(double(task.output.range.size()) * op.fftSize) : 0);
}

} // namespace sonoloom::cudaLayout
