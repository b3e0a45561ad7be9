// What the Butterworth filters share: their slope, their design and their optional second pass.
#pragma once

#include "core/engine/lower/transform.h"

namespace sonoloom::butterworth {

inline constexpr auto designs = optionList("butterworth", "sinc");
inline constexpr auto designLabels =
    std::to_array<OptionLabel>({{"butterworth", "Butterworth"}, {"sinc", "windowed sinc"}});
inline constexpr Parameter filterDesign =
    optionOf(designs, "design", "Design",
             "A Butterworth filter, or a windowed sinc, which delays nothing and has its edge at -6 dB.", designLabels);
inline constexpr Parameter rolloff{.name = "rolloff",
                                   .label = "Slope",
                                   .help = "How steeply the level falls beyond the edge.",
                                   .unit = Unit::DecibelPerOctave,
                                   .limits = {6, 192},
                                   .usual = {6, 48},
                                   .initial = {12, 24},
                                   .multipleOf = 6,
                                   .affectsMemory = true,
                                   .onlyWhen = "design",
                                   .onlyWhenValue = "butterworth"};
inline constexpr Parameter zeroPhase{
    .kind = Kind::Flag,
    .name = "zero_phase",
    .label = "Zero phase",
    .help = "Filters forwards and then backwards, so nothing is delayed and the edge is at -6 dB.",
    .onlyWhen = "design",
    .onlyWhenValue = "butterworth"};
inline constexpr Parameter centre{.name = "center_freq",
                                  .label = "Centre",
                                  .help = "The middle of the band.",
                                  .unit = Unit::Hertz,
                                  .limits = {0.01, 384000},
                                  .usual = {20, 20000},
                                  .initial = {200, 4000},
                                  .spread = Spread::Mel};
inline constexpr Parameter width{.name = "bandwidth_fraction",
                                 .label = "Width",
                                 .help = "The band's width, as a multiple of its centre.",
                                 .unit = Unit::Factor,
                                 .limits = {0.001, 1.999},
                                 .initial = {0.5, 1.99},
                                 .bandCentre = centre.name};

enum class Pass { Low, High, Band, AllButBand };

// Low and High use `lowHz` alone.
std::vector<Biquad> design(Pass pass, int order, double lowHz, double highHz, int sampleRate);

Signal lowerEdge(Builder& build, const Signal& input, Draw& draw, Pass pass, const Parameter& cutoff);
Signal lowerBand(Builder& build, const Signal& input, Draw& draw, Pass pass);

std::string_view validationError(const Step& step);

} // namespace sonoloom::butterworth

namespace sonoloom {

// Just under half the sample rate at most, with a warning if that changed it.
double belowNyquist(Builder& build, double hertz, int sampleRate, std::string_view what);

} // namespace sonoloom
