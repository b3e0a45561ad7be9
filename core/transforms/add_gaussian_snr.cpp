// White noise at a signal-to-noise ratio. Silence stays silent.
#include "core/transforms/noise_level.h"

namespace sonoloom::add_gaussian_snr {

constexpr Parameter snrDb = signalToNoise({5, 40});

Signal lower(Builder& build, Signal input, Draw& draw) {
    // White noise has no pauses, so its level is the same by either measure.
    const Scalar level = signalLevel(build, input, drawLevelMeasure(draw));
    return build.addNoise(input, draw.key("noise"), level * fromDecibels(-draw[snrDb]));
}

extern const Schema schema{.type = "AddGaussianSNR",
                           .label = "Gaussian noise by SNR",
                           .category = Category::Noise,
                           .summary = "Adds white noise at a level that follows the clip's.",
                           .phrase = "White noise at {snr_db} [snr_measure=active?active ]SNR",
                           .keywords = "white noise, hiss, AWGN, SNR",
                           .parameters = parameterList<snrDb, snrMeasure>,
                           .lower = lower};

} // namespace sonoloom::add_gaussian_snr
