// PeakDecay. Each vector is scanned in doubling steps. The level passes from one vector to the next as a double.
#include "core/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/peak_decay.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {

void runPeakDecay(const PeakDecay& op, const Task& task, Scratch /*scratch*/) {
    float decayed[lanes + 1];
    double acrossVector = 1;
    for (int distance = 0; distance <= lanes; ++distance) {
        decayed[distance] = float(acrossVector);
        acrossVector *= distance < lanes ? op.decay : 1;
    }
    const hn::RebindToSigned<Floats> integers;
    const FloatVector fromCarry = load(decayed + 1);
    const auto lastLane = hn::IndicesFromVec(floats, hn::Set(integers, lanes - 1));
    const FrameRange range = task.output.range;
    for (int row = 0; row < task.output.rows; ++row) {
        double& carry = static_cast<double*>(task.carry)[row];
        double level = range.begin == 0 ? 0 : carry;
        transform(
            task.output.row(row), range.size(),
            [&](FloatVector x) HWY_ATTR {
                x = hn::Abs(x);
#pragma GCC unroll 4
                for (int distance = 1; distance < lanes; distance *= 2) {
                    // Lanes with nothing that far back see lane 0 decayed too much, which never wins.
                    const auto earlier =
                        hn::Max(laneNumbers(integers) - hn::Set(integers, distance), hn::Zero(integers));
                    x = hn::Max(x, hn::TableLookupLanes(x, hn::IndicesFromVec(floats, earlier)) *
                                       splat(decayed[distance]));
                }
                const FloatVector result = hn::Max(x, splat(float(level)) * fromCarry);
                level = std::max(level * acrossVector, double(hn::GetLane(hn::TableLookupLanes(x, lastLane))));
                return result;
            },
            task.inputs[0].at(row, range.begin));
        carry = level;
    }
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(void, PeakDecay, runPeakDecay)
#endif
