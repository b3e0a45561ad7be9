// The CPU's kernel for each op. Each picks the widest vector target that the processor has.
#pragma once

#include "core/cpu/scratch.h"
#include "core/ops/op.h"

namespace sonoloom::cpu {

void run(const Map& op, const Task& task, Scratch scratch);
void run(const Noise& op, const Task& task, Scratch scratch);
void run(const Splice& op, const Task& task, Scratch scratch);
void run(const Biquads& op, const Task& task, Scratch scratch);
void run(const Convolve& op, const Task& task, Scratch scratch);
void run(const Resample& op, const Task& task, Scratch scratch);
void run(const Stretch& op, const Task& task, Scratch scratch);
void run(const Reduce& op, const Task& task, Scratch scratch);
void run(const Envelope& op, const Task& task, Scratch scratch);
void run(const PeakDecay& op, const Task& task, Scratch scratch);
void run(const Interpolate& op, const Task& task, Scratch scratch);
void run(const Remix& op, const Task& task, Scratch scratch);
void run(const Mel& op, const Task& task, Scratch scratch);
void run(const Mask& op, const Task& task, Scratch scratch);

// Each gives false if a sample of its first input is NaN or infinite.
bool copyIfFinite(const float* source, float* target, Frames count);
bool allFinite(const View& samples);
bool runChecking(const Map& op, const Task& task);
bool runChecking(const Noise& op, const Task& task);
bool runChecking(const Reduce& op, const Task& task); // Also if an energy overflows.

std::size_t scratchBytes(const Biquads& op, const Task& task);
std::size_t scratchBytes(const Convolve& op, const Task& task);
std::size_t scratchBytes(const Resample& op, const Task& task);
std::size_t scratchBytes(const Stretch& op, const Task& task);
std::size_t scratchBytes(const Mel& op, const Task& task);

std::size_t scratchBytes(const OneOf<Map, Noise, Splice, Reduce, Envelope, PeakDecay, Interpolate, Remix, Mask> auto&,
                         const Task&) {
    return 0;
}

} // namespace sonoloom::cpu
