// The filters' other design: a Hann-windowed sinc, which delays nothing. torch-audiomentations' filters are these.
#pragma once

#include "core/transforms/butterworth.h"

namespace sonoloom::windowed_sinc {

// Low and High use `lowHz` alone. The lower it is, the longer the filter, so a forecast passes the lowest of any draw.
Signal apply(Builder& build, const Signal& input, const Draw& draw, butterworth::Pass pass, double lowHz,
             double highHz);

} // namespace sonoloom::windowed_sinc
