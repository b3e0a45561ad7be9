// Two shelves and five bells in series, each with its own gain, centre and Q.
#include "core/transforms/equaliser.h"

namespace sonoloom::seven_band_parametric_eq {

constexpr Parameter gainDb = equaliser::gain(12);
constexpr std::array<Interval, 7> centresHz{
    {{42, 95}, {91, 204}, {196, 441}, {421, 948}, {909, 2045}, {1957, 4404}, {4216, 9486}}};

Signal lower(Builder& build, Signal input, Draw& draw) {
    using equaliser::Band;
    std::array<Biquad, centresHz.size()> sections;
    for (std::size_t index = 0; index < sections.size(); ++index) {
        const Band band = index == 0 ? Band::LowShelf : index + 1 == sections.size() ? Band::HighShelf : Band::Peak;
        Draw round = draw.round(int(index));
        const equaliser::Tuning tuning{round.byDefault(equaliser::centre(centresHz[index])), round[gainDb],
                                       round.byDefault(band == Band::Peak ? equaliser::peakQ : equaliser::shelfQ)};
        sections[index] = equaliser::design(build, band, tuning, input.shape.rate);
    }
    return build.filter(input, sections);
}

extern const Schema schema{.type = "SevenBandParametricEQ",
                           .label = "Seven-band EQ",
                           .category = Category::Filter,
                           .summary =
                               "Colours the sound as another microphone might, with seven bands from 42 Hz to 9.5 kHz.",
                           .phrase = "Band gains of {gain_db:+}",
                           .keywords = "EQ, equalizer, equaliser, microphone, tone, timbre",
                           .parameters = parameterList<gainDb>,
                           .lower = lower};

} // namespace sonoloom::seven_band_parametric_eq
