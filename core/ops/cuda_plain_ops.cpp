// The scratch of the CUDA kernels that use no FFT.
#include "core/ops/cuda_layout.h"

namespace sonoloom::cudaLayout {
namespace {

double stripes(const Task& task, Frames width) {
    const Frames inRow = (task.output.range.size() + width - 1) / width;
    return double(task.output.rows) * double(inRow);
}

double energyBytes(const Task& task) {
    return stripes(task, stripeFrames) * sizeof(float);
}

} // namespace

double arrayBytes(const Map&, const Task& task) {
    return energyBytes(task);
}

double arrayBytes(const Noise&, const Task& task) {
    return energyBytes(task);
}

double arrayBytes(const Splice& op, const Task& task) {
    return double(op.pieces.size() * pieceBytes) + energyBytes(task);
}

// The state before each grain, the state that each leaves from rest, and what silence makes of each unit state.
double arrayBytes(const Biquads&, const Task& task) {
    constexpr double stateBytes = Biquads::maxStates * sizeof(double);
    return Biquads::maxSections * sectionBytes + (2 * stripes(task, Biquads::grain) + Biquads::maxStates) * stateBytes +
           energyBytes(task);
}

int waveKind(const Reduce& op) {
    return op.measure == Reduce::Measure::Digits ? 1 : 0;
}

std::size_t tableBytes(const Reduce&) {
    return 0;
}

double arrayBytes(const Reduce& op, const Task& task) {
    return op.measure == Reduce::Measure::Digits
               ? stripes(task, digitStripeFrames) * 2 * Reduce::digitValues * sizeof(unsigned)
               : energyBytes(task);
}

double arrayBytes(const Envelope& op, const Task& task) {
    return double(op.touching(task.output.range).size() * segmentBytes) + energyBytes(task);
}

double arrayBytes(const PeakDecay&, const Task& task) {
    return stripes(task, PeakDecay::grain) * sizeof(float);
}

double arrayBytes(const Interpolate&, const Task&) {
    return 0;
}

double arrayBytes(const Remix&, const Task& task) {
    return double(task.output.rows * sizeof(int)) + energyBytes(task);
}

double arrayBytes(const Mask&, const Task& task) {
    return double(Mask::mostSpans * sizeof(FrameRange)) + energyBytes(task);
}

} // namespace sonoloom::cudaLayout
