// A low-pass.
#include "core/transforms/butterworth.h"

namespace sonoloom::low_pass_filter {

constexpr Parameter cutoff{.name = "cutoff_freq",
                           .label = "Cutoff",
                           .help = "Frequencies above this are weakened.",
                           .unit = Unit::Hertz,
                           .limits = {0.01, 384000},
                           .usual = {20, 20000},
                           .initial = {150, 7500},
                           .spread = Spread::Mel};

Signal lower(Builder& build, Signal input, Draw& draw) {
    return butterworth::lowerEdge(build, input, draw, butterworth::Pass::Low, cutoff);
}

extern const Schema schema{
    .type = "LowPassFilter",
    .label = "Low-pass filter",
    .category = Category::Filter,
    .summary = "Muffles the sound by removing high frequencies.",
    .phrase =
        "Cuts above {cutoff_freq}, [design=sinc?windowed sinc|design=butterworth?{rolloff}[zero_phase?, zero phase]]",
    .keywords = "LPF, high cut, muffle, band limit, dull",
    .parameters = parameterList<cutoff, butterworth::rolloff, butterworth::zeroPhase, butterworth::filterDesign>,
    .lower = lower,
    .validationError = butterworth::validationError};

} // namespace sonoloom::low_pass_filter
