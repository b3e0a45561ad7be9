// The working arrays of each op's kernel. One constructor both sizes and places them, so the two cannot differ.
#pragma once

#include "core/cpu/fft.h"
#include "core/cpu/run_weights.h"
#include "core/ops/op.h"

namespace sonoloom::cpu {

template <class Kind>
struct KernelArrays;

template <OneOf<Map, Noise, Splice, Reduce, Envelope, PeakDecay, Interpolate, Remix, Mask> Kind>
struct KernelArrays<Kind> {
    KernelArrays(const Kind&, const Task&, Scratch&) {}
};

template <>
struct KernelArrays<Biquads> {
    KernelArrays(const Biquads& cascade, const Task&, Scratch& scratch)
        : lastBlock(scratch.take<float>(Biquads::grain)),
          shares(scratch.take<std::byte>(Frames{sizeof(double)} * laneFrames * 2 * cascade.count)) {}

    float* lastBlock;
    std::byte* shares; // For RunWeights, in float or double.
};

template <>
struct KernelArrays<Convolve> {
    KernelArrays(const Convolve& op, const Task&, Scratch& scratch)
        : fftSize(2 * op.block()), samples(scratch.take<float>(fftSize)),
          work(scratch.take<float>(Spectrum::floatsFor(fftSize))),
          sums(scratch.take<float>(2 * Spectrum::floatsFor(fftSize))),
          response(scratch.take<float>(op.partitions() * Spectrum::floatsFor(fftSize))),
          recent(scratch.take<float>((op.partitions() + 1) * Spectrum::floatsFor(fftSize))) {}

    Frames fftSize;
    float* samples;
    float* work;
    float* sums;     // Two spectra.
    float* response; // A spectrum for each partition.
    float* recent;   // A ring of spectra of the input, one longer than the response's.
};

template <>
struct KernelArrays<Resample> {
    static constexpr int largestSize = 2 * Resample::fftSize;
    static constexpr int largestForwardSize = 11 * Resample::fftSize / 8;

    KernelArrays(const Resample&, const Task&, Scratch& scratch)
        : gains(scratch.take<float>(Spectrum::paddedBins(largestForwardSize))),
          samples(scratch.take<float>(largestSize)), work(scratch.take<float>(Spectrum::floatsFor(largestSize))),
          spectrum(scratch.take<float>(Spectrum::floatsFor(largestSize))) {}

    float* gains;
    float* samples;
    float* work;
    float* spectrum;
};

template <>
struct KernelArrays<Stretch> {
    KernelArrays(const Stretch& op, const Task& task, Scratch& scratch) {
        const View& output = task.output;
        const Frames spectrumFloats = Spectrum::floatsFor(op.window);
        const Frames bins = Spectrum::paddedBins(op.window);
        energies = scratch.take<float>(op.energyCells(output.range).size());
        attacks = scratch.take<float>(op.attackCells(output.range).size());
        samples = scratch.take<float>(op.window);
        work = scratch.take<float>(spectrumFloats);
        current = scratch.take<float>(output.rows * spectrumFloats);
        previous = scratch.take<float>(output.rows * spectrumFloats);
        spare = scratch.take<float>(spectrumFloats);
        advance = scratch.take<float>(spectrumFloats);
        rotation = scratch.take<float>(spectrumFloats);
        guardedPower = scratch.take<float>(bins + 2 * widestVector);
        earlierPower = scratch.take<float>(bins);
        exits = scratch.take<float>(bins);
        overlaps = scratch.take<float>(Frames{output.rows} * op.window);
    }

    float* energies;
    float* attacks;
    float* samples;
    float* work;
    float* current; // A spectrum for each row.
    float* previous;
    float* spare;
    float* advance;
    float* rotation;
    float* guardedPower; // With a vector's room on each side.
    float* earlierPower;
    float* exits;
    float* overlaps; // For each row, four hops of unfinished output, as a ring.
};

template <>
struct KernelArrays<Mel> {
    KernelArrays(const Mel& op, const Task&, Scratch& scratch) : bins(int(roundUp(op.fftSize / 2 + 1, widestVector))) {
        window = scratch.take<float>(op.fftSize + widestVector);
        spare = scratch.take<float>(op.fftSize + 2 * widestVector);
        shaped = scratch.take<float>(op.fftSize + widestVector);
        work = scratch.take<float>(Spectrum::floatsFor(op.fftSize));
        real = scratch.take<float>(Spectrum::paddedBins(op.fftSize));
        imaginary = scratch.take<float>(Spectrum::paddedBins(op.fftSize));
        byFrame = scratch.take<float>(Frames{bins} * widestVector);
        byBin = scratch.take<float>(Frames{bins} * widestVector);
    }

    int bins; // Padded to whole vectors.
    float* window;
    float* spare;
    float* shaped;
    float* work;
    float* real;
    float* imaginary;
    float* byFrame;
    float* byBin; // The last, and the only one that need not start as zeros.
};

} // namespace sonoloom::cpu
