// The scratch of the CUDA kernels for Convolve, Resample and Mel.
#include "core/ops/cuda_layout.h"

#include <algorithm>

namespace sonoloom::cudaLayout {

int waveKind(const Convolve& op) {
    return int(op.block());
}

std::size_t tableBytes(const Convolve&) {
    return fftWorkBytes + fftPaddingBytes;
}

double arrayBytes(const Convolve& op, const Task& task) {
    const double rows = task.output.rows;
    const auto block = double(op.block());
    const double response = std::max(1, task.inputs[1].rows) * (double(op.taps) + block);
    const double output = rows * (double(task.output.range.size()) + block);
    const double input = output + rows * double(op.taps);
    return slotBytes(2 * (response + input + output));
}

int waveKind(const Resample& op) {
    return op.oversampling;
}

std::size_t tableBytes(const Resample&) {
    return fftWorkBytes + fftPaddingBytes + interpolationTable().size_bytes();
}

double arrayBytes(const Resample& op, const Task& task) {
    const double blocks = double(task.output.range.size()) * std::max(1.0, op.ratio()) / op.hop() + 2;
    return slotBytes(task.output.rows * blocks * 3 * Resample::fftSize);
}

int waveKind(const Mel& op) {
    return op.fftSize;
}

std::size_t tableBytes(const Mel&) {
    return fftWorkBytes + fftPaddingBytes;
}

double arrayBytes(const Mel& op, const Task& task) {
    const std::size_t tables =
        (op.window.size() + op.weights.size()) * sizeof(float) + op.bands.size() * sizeof(Mel::Band);
    return double(tables) + slotBytes(double(task.output.range.size()) * op.fftSize);
}

} // namespace sonoloom::cudaLayout
