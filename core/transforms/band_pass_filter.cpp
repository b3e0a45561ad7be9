// A band-pass.
#include "core/transforms/butterworth.h"

namespace sonoloom::band_pass_filter {

Signal lower(Builder& build, Signal input, Draw& draw) {
    return butterworth::lowerBand(build, input, draw, butterworth::Pass::Band);
}

extern const Schema schema{.type = "BandPassFilter",
                           .label = "Band-pass filter",
                           .category = Category::Filter,
                           .summary = "Keeps one band of frequencies, as a telephone or a small speaker does.",
                           .phrase = "Keeps {bandwidth_fraction:edges}, [design=sinc?windowed "
                                     "sinc|design=butterworth?{rolloff}[zero_phase?, zero phase]]",
                           .keywords = "telephone, BPF, narrowband, band limit, phone, radio",
                           .parameters = parameterList<butterworth::centre, butterworth::width, butterworth::rolloff,
                                                       butterworth::zeroPhase, butterworth::filterDesign>,
                           .lower = lower,
                           .validationError = butterworth::validationError};

} // namespace sonoloom::band_pass_filter
