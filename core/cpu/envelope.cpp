// Envelope. A ramp's gains are worked out a chunk at a time, once for all rows.
#include "core/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/envelope.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {
namespace {

constexpr Frames chunkFrames = 512;

// Envelope::Segment::gainOf(), across lanes.
HWY_INLINE FloatVector gainOf(Envelope::Curve curve, FloatVector value) {
    if (curve == Envelope::Curve::Decibels)
        return hn::Exp(floats, value * splat(Envelope::nepersPerDecibel));
    if (curve == Envelope::Curve::Linear)
        return value;
    const FloatVector arch = value * (splat(1) - value);
    const FloatVector root = value + arch * (splat(1) + splat(Piece::equalGain) * arch);
    return root * root;
}

void applySteady(const Task& task, FrameRange range, float gain) {
    if (range.empty() || (gain == 1 && task.output.at(0, range.begin) == task.inputs[0].at(0, range.begin)))
        return;
    for (int row = 0; row < task.output.rows; ++row)
        transform(
            task.output.at(row, range.begin), range.size(),
            [gains = splat(gain)](FloatVector x) HWY_ATTR { return x * gains; }, task.inputs[0].at(row, range.begin));
}

// Chunks count from the segment's start, so that they round alike in any tile.
void applyRamp(const Task& task, const Envelope::Segment& segment, FrameRange range) {
    const FloatVector slope = splat(float(segment.slope()));
    float gains[chunkFrames];
    for (Frames begin = range.begin - (range.begin - segment.range.begin) % chunkFrames; begin < range.end;
         begin += chunkFrames) {
        const FrameRange part = range.within({begin, begin + chunkFrames});
        const FloatVector start = splat(float(segment.valueAt(begin)));
        for (int index = 0; index < part.end - begin; index += lanes)
            store(gainOf(segment.curve, hn::MulAdd(laneNumbers(floats) + splat(float(index)), slope, start)),
                  gains + index);
        for (int row = 0; row < task.output.rows; ++row)
            transform(
                task.output.at(row, part.begin), part.size(),
                [](FloatVector x, FloatVector gain) HWY_ATTR { return x * gain; }, task.inputs[0].at(row, part.begin),
                gains + (part.begin - begin));
    }
}

} // namespace

void runEnvelope(const Envelope& op, const Task& task, Scratch /*scratch*/) {
    Frames done = task.output.range.begin;
    for (const Envelope::Segment& segment : op.touching(task.output.range)) {
        const FrameRange range = segment.range.within(task.output.range);
        applySteady(task, {done, range.begin}, 1);
        if (segment.first == segment.last)
            applySteady(task, range, segment.gainOf(segment.first));
        else
            applyRamp(task, segment, range);
        done = range.end;
    }
    applySteady(task, {done, task.output.range.end}, 1);
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(void, Envelope, runEnvelope)
#endif
