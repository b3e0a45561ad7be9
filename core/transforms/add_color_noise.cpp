// Noise whose spectrum slopes evenly from 20 Hz up, and is flat below.
#include "core/cpu/fft.h"
#include "core/transforms/noise_level.h"
#include "core/transforms/zero_delay_fir.h"

#include <bit>
#include <numbers>

namespace sonoloom::add_color_noise {

constexpr auto spectra = optionList("slope", "ramp");

constexpr Parameter snrDb = signalToNoise({5, 40});
constexpr Parameter slope{.name = "f_decay",
                          .label = "Slope",
                          .help = "Pink noise is -3, brown -6, white 0 and blue 3.",
                          .unit = Unit::DecibelPerOctave,
                          .limits = {-12, 12},
                          .initial = {-6, 6},
                          .onlyWhen = "spectrum",
                          .onlyWhenValue = "slope"};
constexpr Parameter spectrum = optionOf(spectra, "spectrum", "Spectrum",
                                        "An even slope, or a power of a straight ramp, as in torch-audiomentations.");
constexpr Parameter rampExponent{
    .name = "ramp_exponent",
    .label = "Exponent",
    .help = "The amplitude is divided by this power of a ramp from 1 at 0 Hz to the root of half the sample rate.",
    .limits = {-8, 8},
    .usual = {-2, 2},
    .initial = {-2, 2},
    .onlyWhen = "spectrum",
    .onlyWhenValue = "ramp"};
constexpr Parameter weightingChance{.kind = Kind::Number,
                                    .name = "p_apply_a_weighting",
                                    .label = "A-weighting chance",
                                    .help = "The probability that the noise also follows the A-weighting curve.",
                                    .limits = {0, 1}};
constexpr Parameter leastLength{.kind = Kind::Number,
                                .name = "n_fft",
                                .label = "Least filter length",
                                .help =
                                    "The shaping filter is at least this long, and longer where the slope needs it.",
                                .limits = {2, 32768},
                                .usual = {2, 8192},
                                .initial = {128, 128},
                                .multipleOf = 1};

constexpr double flatBelowHz = 20;
constexpr int greatestLength = 32768;

// IEC 61672-1, without its constant.
double aWeight(double hertz) {
    const double square = hertz * hertz;
    const auto pole = [&](double poleHz) { return square + poleHz * poleHz; };
    return square * square * 12194.0 * 12194.0 / (pole(20.6) * std::sqrt(pole(107.7) * pole(737.9)) * pole(12194));
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const double ratio = fromDecibels(-draw[snrDb]);
    const bool isRamp = draw.option(spectrum) == "ramp";
    const auto exponent = float(isRamp ? -draw[rampExponent] : draw[slope] / (20 * std::log10(2)));
    const bool weighted = draw.fraction("apply_a_weighting") < draw[weightingChance];
    draw.note("apply_a_weighting", weighted);
    const auto [rows, frames, rate] = input.shape;

    const int size = std::min(
        greatestLength, int(std::bit_ceil(unsigned(std::max({64.0, draw[leastLength], 2 * rate / flatBelowHz})))));
    // The ramp is scaled to 1 at its loudest end, so that no power of it overflows.
    const double top = std::sqrt(rate / 2.0);
    const auto rampAt = [&](int bin) { return std::lerp(1.0, top, 2.0 * bin / size) / (exponent > 0 ? top : 1); };
    const std::vector<float> response = periodicResponse(size, [&, binHz = double(rate) / size](int bin) {
        return std::pow(float(isRamp ? rampAt(bin) : std::max(bin * binHz, flatBelowHz) / 1000), exponent) *
               (weighted ? aWeight(bin * binHz) : 1);
    });
    const cpu::RealFft fft = cpu::RealFft::ofSize(size);
    const float* hann = fft.hann();
    const Signal fir =
        loadSymmetricFir(build, size / 2, rate, [&](int lag) { return response[lag] * hann[size / 2 - lag]; });

    // The white noise is longer than the clip, so that the filter is full from the first frame to the last.
    const Signal white =
        build.addNoise(build.silence({rows, frames + fir.shape.frames - 1, rate}), draw.key("noise"), 1);
    const Signal noise = build.convolve(white, fir, {.advance = fir.shape.frames - 1, .frames = frames});
    const LevelMeasure measure = drawLevelMeasure(draw);
    return build.mix(input, noise,
                     gainTo(signalLevel(build, input, measure) * ratio, levelOf(build, noise, measure), 0));
}

extern const Schema schema{
    .type = "AddColorNoise",
    .label = "Coloured noise",
    .category = Category::Noise,
    .summary = "Adds noise that is anywhere from rumbling brown to hissing violet.",
    .phrase = "[spectrum=slope?[f_decay=0?White noise|f_decay=-3?Pink noise|f_decay=-6?Brown noise|{f_decay:+} "
              "noise]|spectrum=ramp?Noise of exponent {ramp_exponent}] "
              "at {snr_db} [snr_measure=active?active ]SNR[apply_a_weighting?, A-weighted]",
    .keywords = "pink noise, brown noise, colored noise, white noise, rumble, hiss, SNR",
    .parameters = parameterList<snrDb, snrMeasure, slope, weightingChance, leastLength, spectrum, rampExponent>,
    .lower = lower};

} // namespace sonoloom::add_color_noise
