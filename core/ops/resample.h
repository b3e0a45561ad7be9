// Band-limited resampling at any ratio, in memory that does not depend on the ratio.
//
// A polyphase filter needs a new table for each ratio, and a drawn ratio is new for every clip. So the work is split.
// Blocks of input are low-passed and oversampled by FFT, where a steep edge costs nothing. Each output is then
// interpolated from a few samples of one block, by a short filter that is the same for all ratios. On the CPU that is a
// Kaiser-windowed sinc from an interpolated table, as in J. O. Smith's "Digital Audio Resampling Home Page"; for CUDA
// see gpu/kaiser_bessel.h. At a ratio of small whole numbers, the CPU's inverse FFT gives the outputs directly.
// Tests hold the error 100 dB under tones in the pass band, and aliases 110 dB under.
//
// Where it fails:
// - The top tenth of the narrower band is the filter's edge. It is flat to 0.9 of that Nyquist frequency, 6 dB down at
//   0.95 and 54 dB down at 0.98: at 16 kHz, 7.2, 7.6 and 7.84 kHz.
// - The filter has linear phase, so it rings before a click as well as after, and peaks can pass full scale.
// - The ratio is fixed for the whole signal, and the shortest clip or tile still costs a whole FFT.
#pragma once

#include "core/ops/signal.h"

#include <cmath>

namespace sonoloom {

// A place between two input frames, with 64 bits of fraction so that hours of audio do not drift.
struct Position {
    Frames whole = 0;
    std::uint64_t fraction = 0;
};

// Output frame n is the band-limited input at n * step.
struct Resample {
    static constexpr double largestStep = 4; // Larger steps take several ops.
    static constexpr int fftSize = 4096;
    static constexpr int sincWidth = 16; // The samples that the CPU interpolates each output from.

    Position step;
    int oversampling = 2; // 1 where the low-pass alone leaves half the band empty.
    int margin = 0;       // Input frames at each end of a block that the low-pass wraps into.
    float bandwidth = 1;  // The fraction of the input's band that the output can hold.

    static Resample byStep(double inputFramesPerOutput);

    // The output length of an op of the largest step that another follows, with room for the low-pass to ring out.
    static constexpr Frames framesBetweenOps(Frames input) { return input / Frames(largestStep) + 256; }

    double ratio() const { return double(step.whole) + double(step.fraction) * 0x1p-64; }

    // Block b serves the outputs whose position lies in [b, b + 1) * hop(). Its FFT starts at blockBegin(b).
    SONOLOOM_SHARED int hop() const { return fftSize - 2 * margin; }
    SONOLOOM_SHARED Frames blockBegin(Frames block) const { return block * hop() - margin; }
    SONOLOOM_SHARED Frames blockOf(Frames outputFrame) const { return positionOf(outputFrame).whole / hop(); }

    SONOLOOM_SHARED Position positionOf(Frames outputFrame) const {
        __extension__ using Wide = unsigned __int128;
        const Wide fractions = Wide(std::uint64_t(outputFrame)) * step.fraction;
        return {outputFrame * step.whole + Frames(fractions >> 64), std::uint64_t(fractions)};
    }

    // The low-pass at a bin of the forward FFT: within 1e-6 of 1 up to 0.9 of the band, under -120 dB from its edge.
    // An erfc edge needs no design step, so a newly drawn ratio costs nothing.
    SONOLOOM_SHARED float gainAt(int bin) const {
        const float place = float(2 * bin) / (float(fftSize) * bandwidth);
        return place <= 0.89F ? 1.0F : place >= 1.0F ? 0.0F : 0.5F * erfcf((place - 0.95F) * 68.0F);
    }

    FrameRange inputRange(FrameRange output) const {
        return {blockBegin(blockOf(output.begin)), blockBegin(blockOf(output.end - 1)) + fftSize};
    }
};

} // namespace sonoloom
