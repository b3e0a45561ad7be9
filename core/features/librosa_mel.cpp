// The logarithm of a mel spectrogram as librosa defines it, under its names and defaults.
#include "core/features/filterbank.h"

#include <numbers>

namespace sonoloom::librosa_mel {

using namespace filterbank;

constexpr auto windows = optionList("hann", "hamming", "blackman", "boxcar");
constexpr auto windowLabels = std::to_array<OptionLabel>(
    {{"hann", "Hann"}, {"hamming", "Hamming"}, {"blackman", "Blackman"}, {"boxcar", "rectangular"}});
constexpr auto padModes = optionList("constant", "reflect");
constexpr auto padLabels = std::to_array<OptionLabel>({{"constant", "silence"}, {"reflect", "a mirror image"}});
constexpr auto norms = optionList("slaney", "none");
constexpr auto logarithms = optionList("db", "natural", "log10", "whisper");
constexpr auto logarithmLabels =
    std::to_array<OptionLabel>({{"db", "decibels"}, {"log10", "base 10"}, {"whisper", "Whisper's"}});

constexpr Parameter bands = bandCount("n_mels", 128);
constexpr Parameter fftSize{.kind = Kind::Number,
                            .name = "n_fft",
                            .label = "FFT size",
                            .help = "The samples in each FFT.",
                            .limits = {Mel::smallestFft, Mel::largestFft},
                            .usual = {256, 4096},
                            .initial = {2048, 2048},
                            .multipleOf = 4};
constexpr Parameter hopLength{.kind = Kind::Number,
                              .name = "hop_length",
                              .label = "Hop",
                              .help = "The samples from one frame to the next.",
                              .limits = {16, Mel::largestFft},
                              .usual = {64, 1024},
                              .initial = {512, 512},
                              .multipleOf = 1};
constexpr Parameter windowLength{.kind = Kind::Number,
                                 .name = "win_length",
                                 .label = "Window length",
                                 .help = "The samples under the window; 0 takes the FFT's size.",
                                 .limits = {0, Mel::largestFft},
                                 .usual = {0, 4096},
                                 .multipleOf = 1};
constexpr Parameter window = optionOf(windows, "window", "Window", "The curve that tapers each frame.", windowLabels);
constexpr Parameter centre =
    flagOn("center", "Centre frames", "Pads the clip, so that frame t is centred on sample t times the hop.");
constexpr Parameter padMode =
    optionOf(padModes, "pad_mode", "Pad with", "For centred frames: silence, or the clip's reflection.", padLabels);
constexpr Parameter dropLast =
    flagOff("drop_last_frame", "Drop the last frame", "Leaves out the last frame, as Whisper does.");
constexpr Parameter power{.kind = Kind::Number,
                          .name = "power",
                          .label = "Exponent",
                          .help = "2 sums the spectrum's power, and 1 its magnitude.",
                          .limits = {1, 2},
                          .initial = {2, 2},
                          .multipleOf = 1};
constexpr Parameter lowFrequency = edgeFrequency("fmin", "Lowest frequency", "Where the first band begins.", 0, 0);
constexpr Parameter highFrequency =
    edgeFrequency("fmax", "Highest frequency", "Where the last band ends; 0 takes half the sample rate.", 0, 0);
constexpr Parameter htk = flagOff("htk", "HTK scale", "Spaces the bands by HTK's mel formula; otherwise by Slaney's.");
constexpr Parameter norm =
    optionOf(norms, "norm", "Band weights", "Slaney's give each band the same area; with none, each peaks at 1.");
constexpr Parameter logarithm =
    optionOf(logarithms, "log", "Logarithm",
             "Decibels, as power_to_db and amplitude_to_db give; a plain logarithm; or Whisper's, (log10 + 4) / 4.",
             logarithmLabels);
constexpr Parameter least{.kind = Kind::Number,
                          .name = "amin",
                          .label = "Floor",
                          .help = "What a band counts as at least, before the logarithm.",
                          .limits = {1e-30, 1},
                          .initial = {1e-10, 1e-10}};
constexpr Parameter topDb{.kind = Kind::Number,
                          .name = "top_db",
                          .label = "Range",
                          .help = "Nothing is further than this under the clip's largest value; 0 sets no limit.",
                          .unit = Unit::Decibel,
                          .limits = {0, 200},
                          .usual = {0, 120},
                          .initial = {80, 80}};

// Slaney's scale is linear up to 1 kHz, which is 15 mels, and then takes 27 mels for each factor of 6.4.
double melOf(double hertz, bool byHtk) {
    if (byHtk)
        return 2595 * std::log10(1 + hertz / 700);
    return hertz < 1000 ? hertz * 0.015 : 15 + 27 * std::log(hertz / 1000) / std::log(6.4);
}

double hertzOf(double mel, bool byHtk) {
    if (byHtk)
        return 700 * (std::pow(10, mel / 2595) - 1);
    return mel < 15 ? mel / 0.015 : 1000 * std::pow(6.4, (mel - 15) / 27);
}

void addBands(Mel& op, Builder& build, Draw& draw, int rate) {
    const bool byHtk = draw.flag(htk);
    const double high = draw[highFrequency];
    const Interval band = usableBand(build, {draw[lowFrequency], high > 0 ? high : rate / 2.0}, rate);
    std::vector<double> corners = evenlySpaced({melOf(band.low, byHtk), melOf(band.high, byHtk)}, int(draw[bands]) + 2);
    for (double& corner : corners)
        corner = hertzOf(corner, byHtk);
    addTriangles(op, corners, evenlySpaced({0, rate / 2.0}, op.fftSize / 2 + 1), draw.option(norm) == "slaney");
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const int size = int(draw[fftSize]);
    const int length = draw[windowLength] > 0 ? int(draw[windowLength]) : size;
    const int hop = int(draw[hopLength]);
    const int padding = draw.flag(centre) ? size / 2 : 0;
    const bool reflects = draw.option(padMode) == "reflect" && padding > 0;
    // The window sits in the middle of the FFT. Moving it to the start changes only phases.
    Mel op{.cut = {.length = length,
                   .hop = hop,
                   .offset = (size - length) / 2 - padding,
                   .edge = reflects ? Mel::Edge::Reflect : Mel::Edge::Silence},
           .fftSize = size,
           .ofMagnitude = draw[power] == 1};
    const std::string& shape = draw.option(window);
    op.window.resize(std::size_t(length));
    for (int index = 0; 2 * index <= length; ++index)
        op.window[index] = op.window[(length - index) % length] = float(cosineWindow(shape, index, length));
    addBands(op, build, draw, input.shape.rate);

    // Adding 4 to a base 10 logarithm is a factor of 10,000 before it, which saves a pass over the features.
    const std::string& base = draw.option(logarithm);
    const float gain = base == "whisper" ? 1e4F : 1;
    for (float& weight : op.weights)
        weight *= gain;

    const Frames frames = floorDivide(input.shape.frames + 2 * padding - size, hop) + (draw.flag(dropLast) ? 0 : 1);
    const Signal energies = bandEnergies(build, oneChannel(build, input, draw), std::move(op), frames);
    const double decibelsPerDecade = 20 / draw[power];
    Scalar floor = draw[least] * gain;
    if (draw[topDb] > 0) {
        const double share = std::pow(10, -draw[topDb] / decibelsPerDecade);
        floor = atLeast(floor, share * build.peak(energies));
    }
    const double perDecade = base == "db" ? decibelsPerDecade : base == "whisper" ? 0.25 : 1;
    const double factor = base == "natural" ? 1 : perDecade / std::numbers::ln10;
    return finish(build, energies, std::move(floor), factor, draw);
}

std::string_view validationError(const Step& step) {
    const auto valueOf = [&](const Parameter& parameter) {
        return std::get<double>(step.setting(parameter.name).values.front());
    };
    if (valueOf(windowLength) > valueOf(fftSize) || valueOf(windowLength) == 1)
        return "win_length must be from 2 to n_fft, or else 0";
    return valueOf(highFrequency) > 0 && valueOf(highFrequency) <= valueOf(lowFrequency)
               ? "fmax must be over fmin, or else 0"
               : "";
}

extern const Schema schema{
    .type = "LibrosaMel",
    .label = "librosa mel spectrogram",
    .category = Category::Output,
    .summary = "A log-mel spectrogram as librosa.feature.melspectrogram and power_to_db make it.",
    .phrase = "{n_mels mel band}, FFT of {n_fft}, hop of {hop_length}",
    .keywords = "mel, spectrogram, features, log-mel, STFT",
    .parameters = parameterList<bands, fftSize, hopLength, windowLength, window, centre, padMode, power, lowFrequency,
                                highFrequency, htk, norm, logarithm, least, topDb, channels, dropLast>,
    .holds = Schema::Holds::Steps,
    .childrenKey = "transforms",
    .lower = lower,
    .validationError = validationError,
    .role = Schema::Role::Filterbank};

} // namespace sonoloom::librosa_mel
