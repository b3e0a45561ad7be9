// A band-stop.
#include "core/transforms/butterworth.h"

namespace sonoloom::band_stop_filter {

Signal lower(Builder& build, Signal input, Draw& draw) {
    return butterworth::lowerBand(build, input, draw, butterworth::Pass::AllButBand);
}

extern const Schema schema{.type = "BandStopFilter",
                           .label = "Band-stop filter",
                           .category = Category::Filter,
                           .summary = "Removes one band of frequencies.",
                           .phrase = "Cuts {bandwidth_fraction:edges}, [design=sinc?windowed "
                                     "sinc|design=butterworth?{rolloff}[zero_phase?, zero phase]]",
                           .keywords = "notch, band reject",
                           .parameters = parameterList<butterworth::centre, butterworth::width, butterworth::rolloff,
                                                       butterworth::zeroPhase, butterworth::filterDesign>,
                           .lower = lower,
                           .validationError = butterworth::validationError};

} // namespace sonoloom::band_stop_filter
