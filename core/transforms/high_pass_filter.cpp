// A high-pass.
#include "core/transforms/butterworth.h"

namespace sonoloom::high_pass_filter {

constexpr Parameter cutoff{.name = "cutoff_freq",
                           .label = "Cutoff",
                           .help = "Frequencies below this are weakened.",
                           .unit = Unit::Hertz,
                           .limits = {0.01, 384000},
                           .usual = {10, 10000},
                           .initial = {20, 2400},
                           .spread = Spread::Mel};

Signal lower(Builder& build, Signal input, Draw& draw) {
    return butterworth::lowerEdge(build, input, draw, butterworth::Pass::High, cutoff);
}

extern const Schema schema{
    .type = "HighPassFilter",
    .label = "High-pass filter",
    .category = Category::Filter,
    .summary = "Thins the sound by removing low frequencies.",
    .phrase =
        "Cuts below {cutoff_freq}, [design=sinc?windowed sinc|design=butterworth?{rolloff}[zero_phase?, zero phase]]",
    .keywords = "HPF, low cut, rumble, DC offset, thin",
    .parameters = parameterList<cutoff, butterworth::rolloff, butterworth::zeroPhase, butterworth::filterDesign>,
    .lower = lower,
    .validationError = butterworth::validationError};

} // namespace sonoloom::high_pass_filter
