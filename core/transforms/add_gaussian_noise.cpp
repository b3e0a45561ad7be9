// White noise of a set strength, independent in each channel.
#include "core/engine/lower/transform.h"

namespace sonoloom::add_gaussian_noise {

constexpr Parameter amplitude{.name = "amplitude",
                              .label = "Amplitude",
                              .help = "The noise's standard deviation, where 1 is full scale.",
                              .limits = {0, 10},
                              .usual = {0, 0.1},
                              .initial = {0.001, 0.015}};

Signal lower(Builder& build, Signal input, Draw& draw) {
    return build.addNoise(input, draw.key("noise"), draw[amplitude]);
}

extern const Schema schema{.type = "AddGaussianNoise",
                           .label = "Gaussian noise",
                           .category = Category::Noise,
                           .summary = "Adds white noise at a level that does not depend on the clip's.",
                           .phrase = "White noise at {amplitude:dBFS}",
                           .keywords = "white noise, hiss, noise floor, AWGN, dither",
                           .parameters = parameterList<amplitude>,
                           .lower = lower};

} // namespace sonoloom::add_gaussian_noise
