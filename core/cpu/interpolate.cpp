// Interpolate, a chunk at a time in vectors. Chunks at the knee or at the input's ends go frame by frame.
#include "core/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/interpolate.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {
namespace {

constexpr int chunkFrames = 256;

// Interpolate::sampleAt() for a chunk on one side of the knee, whose input is all there. The bits are the same.
void readChunk(const Interpolate& op, const View& input, const View& output, Frames first) {
    constexpr hn::CappedTag<double, (lanes + 1) / 2> doubles;
    constexpr hn::Rebind<float, decltype(doubles)> narrowed;
    constexpr hn::Rebind<std::int32_t, decltype(doubles)> integers;
    const bool late = first > op.knee;
    const auto step = hn::Set(doubles, late ? op.laterStep : op.step);
    const auto start = hn::Set(doubles, late ? op.placeOf(op.knee) : 0);
    const auto origin = Frames(op.placeOf(first));
    std::int32_t offsets[chunkFrames];
    float shares[chunkFrames];
    const auto frames = laneNumbers(doubles) + hn::Set(doubles, double(late ? first - op.knee : first));
    for (int index = 0; index < chunkFrames; index += int(hn::MaxLanes(doubles))) {
        const auto place = start + (frames + hn::Set(doubles, index)) * step;
        const auto before = hn::Floor(place);
        hn::StoreU(hn::DemoteTo(integers, before - hn::Set(doubles, double(origin))), integers, offsets + index);
        hn::StoreU(hn::DemoteTo(narrowed, place - before), narrowed, shares + index);
    }
    for (int row = 0; row < output.rows; ++row) {
        const float* samples = input.at(row, origin);
        // Gathers are slower than this on many processors.
        float pairs[2 * chunkFrames];
#pragma GCC unroll 4
        for (int index = 0; index < chunkFrames; ++index)
            hwy::CopyBytes<2 * sizeof(float)>(samples + offsets[index], pairs + 2 * index);
        for (int index = 0; index < chunkFrames; index += lanes) {
            FloatVector left;
            FloatVector right;
            hn::LoadInterleaved2(floats, pairs + 2 * index, left, right);
            store(left + load(shares + index) * (right - left), output.at(row, first + index));
        }
    }
}

} // namespace

void runInterpolate(const Interpolate& op, const Task& task, Scratch /*scratch*/) {
    const View input = task.inputs[0];
    const View output = task.output;
    for (Frames first = output.range.begin; first < output.range.end; first += chunkFrames) {
        const FrameRange chunk = output.range.within({first, first + chunkFrames});
        const FrameRange needed = op.inputRange(chunk);
        if (chunk.size() == chunkFrames && !chunk.holds(op.knee) && input.range.holds(needed) &&
            needed.size() < INT32_MAX) {
            readChunk(op, input, output, first);
            continue;
        }
        for (int row = 0; row < output.rows; ++row)
            for (Frames frame = chunk.begin; frame < chunk.end; ++frame)
                *output.at(row, frame) = op.sampleAt(input, row, frame);
    }
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(void, Interpolate, runInterpolate)
#endif
