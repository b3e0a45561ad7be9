// Interpolation of a twice oversampled signal with a Kaiser-Bessel window, as in the non-uniform FFT.
//
// The window is no low-pass: it droops across the band. But the signal comes out of an FFT, where the droop is divided
// out for nothing, so the window need only reject images, and 8 taps do that to -129 dB. Weights are polynomials, whose
// coefficients every thread reads at once from the kernel's arguments; a table would be read at 32 scattered phases.
#pragma once

#include "core/ops/signal.h"

namespace sonoloom::gpu {

// Coefficients run from the constant term up.
struct KaiserBessel {
    static constexpr int taps = 8;
    static constexpr int weightTerms = 7;
    static constexpr int gainTerms = 15;

    // Of the place between the two middle taps, from -1 to 1. Tap 7 - n has tap n's weight at the opposite place.
    float weights[taps / 2][weightTerms];

    // Of the frequency, from -1 to 1 times Nyquist's before oversampling. Take the FFT of a signal held in both the
    // real and the imaginary part, multiply by this, and transform back: the real parts then lie a quarter of a frame
    // earlier and the imaginary parts a quarter later, and together they are the oversampled signal less the droop.
    float gain[gainTerms];

    // Worked out on first use.
    static const KaiserBessel& design();
};

} // namespace sonoloom::gpu
