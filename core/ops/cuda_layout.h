// How the CUDA kernels divide their scratch. The plug-in carves by these figures and refuses to pass them.
#pragma once

#include "core/ops/op.h"

#include <utility>

namespace sonoloom::cudaLayout {

// Each array in the scratch starts on a multiple of this.
inline constexpr std::size_t alignment = 256;

// Upper bounds on one task's descriptor, and on what a Splice adds for each piece.
inline constexpr std::size_t jobBytes = 384;
inline constexpr std::size_t pieceBytes = 128;
inline constexpr std::size_t segmentBytes = 40; // And an Envelope for each segment.

// A thread block counts the digits of this many frames.
inline constexpr int digitStripeFrames = 32768;

// Upper bounds on what is uploaded for a formula, for each of its terms, and for a measure of a task's rows.
inline constexpr std::size_t formulaBytes = 24;
inline constexpr std::size_t termBytes = 32;
inline constexpr std::size_t measureBytes = 32;

// The kernels that work frame by frame give a thread block this many frames, and sum their energy in one float.
inline constexpr int stripeFrames = 4096;

// An upper bound on one section of Biquads, as the kernels take it.
inline constexpr std::size_t sectionBytes = 208;

// One thread block of Stretch walks through this many slices. Longer segments repeat less work at their ends, and
// shorter ones fill a card from fewer clips.
inline constexpr int slicesPerSegment = 24;

// Stretch does the FFTs of these windows inside its kernels, and leaves the others to cuFFT.
inline constexpr std::array inBlockStretchWindows{512, 1024, 1536, 2048, 3072};

// Convolve's own kernels cut a response into partitions of this many taps, and keep a complex value for each tap.
inline constexpr int partitionTaps = 4096;

// The FFT sizes that Mel has kernels of its own for.
using MelKernelSizes = std::integer_sequence<int, 256, 400, 512, 1024, 2048>;

// Otherwise the op's FFTs run inside its kernels.
bool usesCuFft(const Convolve& op);
bool usesCuFft(const Mel& op);

// A call to cuFFT transforms about this many samples, or a multiple where the work and the scratch allow. A batch holds
// at least eight of the largest FFT.
inline constexpr std::size_t fftBatchSamples = std::size_t{1} << 18;

// One complex value a sample. cuFFT may ask for eight times that; its batches then shrink to an eighth.
inline constexpr std::size_t fftWorkBytes = fftBatchSamples * 2 * sizeof(float);

// FFTs run in place, in slots of two floats more than their size. The last batch runs on into this much padding.
inline constexpr std::size_t smallestFft = 128;
inline constexpr std::size_t fftPaddingBytes = fftBatchSamples / smallestFft * (smallestFft + 2) * sizeof(float);

// A launch runs in waves that reuse the scratch. Tasks share a wave while their taskBytes() sum to no more than this.
inline constexpr std::size_t waveBytes = std::size_t{64} << 20;

// What a wave needs whatever its tasks, and what each task adds.
std::size_t fixedBytes(const Op& op);
std::size_t taskBytes(const Task& task);

// Each op states three things. Tasks share a wave only if their waveKind() is equal. A wave needs tableBytes() once,
// and arrayBytes() for each task. Exact counts jump about as block sizes change; these are bounds that only ever grow.
double arrayBytes(const Map& op, const Task& task);
double arrayBytes(const Noise& op, const Task& task);
double arrayBytes(const Splice& op, const Task& task);
double arrayBytes(const Biquads& op, const Task& task);
double arrayBytes(const Convolve& op, const Task& task);
double arrayBytes(const Resample& op, const Task& task);
double arrayBytes(const Stretch& op, const Task& task);
double arrayBytes(const Reduce& op, const Task& task);
double arrayBytes(const Envelope& op, const Task& task);
double arrayBytes(const PeakDecay& op, const Task& task);
double arrayBytes(const Interpolate& op, const Task& task);
double arrayBytes(const Remix& op, const Task& task);
double arrayBytes(const Mel& op, const Task& task);
double arrayBytes(const Mask& op, const Task& task);

int waveKind(const Reduce& op);
std::size_t tableBytes(const Reduce& op);
int waveKind(const Convolve& op);
std::size_t tableBytes(const Convolve& op);
int waveKind(const Resample& op);
std::size_t tableBytes(const Resample& op);
int waveKind(const Stretch& op);
std::size_t tableBytes(const Stretch& op);
int waveKind(const Mel& op);
std::size_t tableBytes(const Mel& op);

// Ops with no tables, all of whose tasks can share a wave.
template <class Kind>
concept Uniform = OneOf<Kind, Map, Noise, Splice, Biquads, Envelope, PeakDecay, Interpolate, Remix, Mask>;

int waveKind(const Uniform auto&) {
    return 0;
}

std::size_t tableBytes(const Uniform auto&) {
    return 0;
}

// cuFFT slots for that many samples in all.
inline double slotBytes(double samples) {
    return samples * sizeof(float) * (1 + 2.0 / smallestFft);
}

} // namespace sonoloom::cudaLayout
