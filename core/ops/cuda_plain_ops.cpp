// The scratch of the CUDA kernels that use no FFT.
#include "core/ops/cuda_layout.h"

namespace sonoloom::cudaLayout {
namespace {

double stripes(const Task& task, Frames width) {
    return double(task.output.rows) * double(ceilDivide(task.output.range.size(), width));
}

} // namespace

double arrayBytes(const Map&, const Task&) {
    return 0;
}

double arrayBytes(const Noise&, const Task&) {
    return 0;
}

double arrayBytes(const Splice& op, const Task&) {
    return double(op.pieces.size() * pieceBytes);
}

double arrayBytes(const Biquads&, const Task& task) {
    return biquadTransitions * sizeof(StateTransition) +
           stripes(task, Biquads::grain) * Biquads::maxStates * sizeof(double);
}

double arrayBytes(const Reduce& op, const Task& task) {
    return op.measure == Reduce::Measure::Digits
               ? stripes(task, digitStripeFrames) * 2 * Reduce::digitValues * sizeof(unsigned)
               : stripes(task, op.measure == Reduce::Measure::Windows ? op.window : Reduce::grain) * sizeof(double);
}

double arrayBytes(const Envelope& op, const Task& task) {
    return double(op.touching(task.output.range).size() * segmentBytes);
}

double arrayBytes(const PeakDecay&, const Task& task) {
    return stripes(task, PeakDecay::grain) * sizeof(double);
}

double arrayBytes(const Interpolate&, const Task&) {
    return 0;
}

double arrayBytes(const Remix&, const Task& task) {
    return double(task.output.rows * sizeof(int));
}

double arrayBytes(const Mask&, const Task&) {
    return double(Mask::mostSpans * sizeof(FrameRange));
}

} // namespace sonoloom::cudaLayout
