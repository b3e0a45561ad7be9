// Log-mel filterbanks as Kaldi's compute-fbank-feats defines them, under its names for the options.
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/features/filterbank.h"

#include <fmt/core.h>

#include <bit>
#include <limits>

namespace sonoloom::kaldi_fbank {

using namespace filterbank;

constexpr auto windowTypes = optionList("povey", "hanning", "hamming", "blackman", "rectangular");
constexpr auto windowLabels = std::to_array<OptionLabel>(
    {{"povey", "Povey"}, {"hanning", "Hann"}, {"hamming", "Hamming"}, {"blackman", "Blackman"}});

constexpr Parameter bands = bandCount("num_mel_bins", 80);
constexpr Parameter frameLength{.kind = Kind::Number,
                                .name = "frame_length",
                                .label = "Frame length",
                                .help = "How much audio each frame covers.",
                                .unit = Unit::Milliseconds,
                                .limits = {1, 200},
                                .usual = {10, 64},
                                .initial = {25, 25}};
constexpr Parameter frameShift{.kind = Kind::Number,
                               .name = "frame_shift",
                               .label = "Frame shift",
                               .help = "The time from one frame to the next.",
                               .unit = Unit::Milliseconds,
                               .limits = {1, 200},
                               .usual = {5, 32},
                               .initial = {10, 10}};
constexpr Parameter lowFrequency = edgeFrequency("low_freq", "Lowest frequency", "Where the first band begins.", 0, 20);
constexpr Parameter highFrequency =
    edgeFrequency("high_freq", "Highest frequency",
                  "Where the last band ends; 0 or less counts down from half the sample rate.", -192000, 0);
constexpr Parameter windowType =
    optionOf(windowTypes, "window_type", "Window", "The curve that tapers each frame.", windowLabels);
constexpr Parameter preemphasis{.kind = Kind::Number,
                                .name = "preemphasis_coefficient",
                                .label = "Pre-emphasis",
                                .help = "The share of the sample before that each sample loses.",
                                .limits = {0, 1},
                                .initial = {0.97, 0.97}};
constexpr Parameter removeOffset = flagOn("remove_dc_offset", "Remove DC offset", "Subtracts each frame's mean.");
constexpr Parameter snipEdges =
    flagOn("snip_edges", "Snip edges", "Keeps only frames that fit in the clip; otherwise its ends are mirrored.");
constexpr Parameter usePower = flagOn("use_power", "Use power", "Sums the spectrum's power; otherwise its magnitude.");
constexpr Parameter inputScale{.kind = Kind::Number,
                               .name = "input_scale",
                               .label = "Input scale",
                               .help = "Multiplies the samples; 32768 gives what Kaldi makes of a 16-bit file.",
                               .limits = {1, 32768},
                               .initial = {1, 1}};
constexpr Parameter dither{.kind = Kind::Number,
                           .name = "dither",
                           .label = "Dither",
                           .help = "The deviation of white noise that is added to the scaled samples.",
                           .limits = {0, 100},
                           .usual = {0, 1}};

double melOf(double hertz) {
    return 1127 * std::log1p(hertz / 700);
}

Mel::Cut cutFor(const Builder& build, Draw& draw, int rate) {
    const auto samplesIn = [&](const Parameter& time) { return int(rate * draw[time] * 0.001); };
    Mel::Cut cut{.length = std::max(samplesIn(frameLength), 2), .hop = std::max(samplesIn(frameShift), 1)};
    if (cut.length > Mel::largestFft)
        throw Error(build.diagnose(fmt::format("a frame would have {} samples at {} Hz, and the limit is {}.",
                                               cut.length, rate, Mel::largestFft),
                                   frameLength.name));
    if (!draw.flag(snipEdges)) {
        cut.offset = cut.hop / 2 - cut.length / 2;
        cut.edge = Mel::Edge::Mirror;
    }
    return cut;
}

// A frame shorter than the smallest FFT is padded to it. Its own bins are then every `stride`th bin of that FFT.
void spreadBins(Mel& op, int stride) {
    std::vector<float> spread(op.weights.size() * std::size_t(stride));
    for (std::size_t index = 0; index < op.weights.size(); ++index)
        spread[index * std::size_t(stride)] = op.weights[index];
    op.weights = std::move(spread);
    for (Mel::Band& band : op.bands)
        band = {band.firstBin * stride, band.count * stride, band.firstWeight * stride};
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const int rate = input.shape.rate;
    Mel op{.cut = cutFor(build, draw, rate),
           .removesMean = draw.flag(removeOffset),
           .preemphasis = float(draw[preemphasis]),
           .ofMagnitude = !draw.flag(usePower)};
    const Mel::Cut cut = op.cut;
    const std::string& shape = draw.option(windowType);
    const double scale = draw[inputScale];
    op.window.resize(std::size_t(cut.length));
    for (int index = 0; 2 * index < cut.length; ++index) {
        const double value = cosineWindow(shape, index, cut.length - 1);
        op.window[index] = op.window[cut.length - 1 - index] =
            float(scale * (shape == "povey" ? std::pow(value, 0.85) : value));
    }

    const int size = int(std::bit_ceil(unsigned(cut.length)));
    op.fftSize = std::max(size, Mel::smallestFft);
    std::vector<double> places(std::size_t(size / 2));
    for (std::size_t bin = 0; bin < places.size(); ++bin)
        places[bin] = melOf(double(bin) * rate / size);
    const double high = draw[highFrequency];
    const Interval band = usableBand(build, {draw[lowFrequency], high > 0 ? high : rate / 2.0 + high}, rate);
    addTriangles(op, evenlySpaced({melOf(band.low), melOf(band.high)}, int(draw[bands]) + 2), places, false);
    spreadBins(op, op.fftSize / size);

    Signal mono = oneChannel(build, input, draw);
    if (draw[dither] > 0)
        mono = build.addNoise(mono, draw.key("dither"), draw[dither] / scale);
    const Frames frames = draw.flag(snipEdges) ? floorDivide(input.shape.frames - cut.length, cut.hop) + 1
                                               : (input.shape.frames + cut.hop / 2) / cut.hop;
    return finish(build, bandEnergies(build, mono, std::move(op), frames), std::numeric_limits<float>::epsilon(), 1,
                  draw);
}

std::string_view validationError(const Step& step) {
    const Literal& high = step.setting(highFrequency.name).values.front();
    return std::get<double>(high) > 0 && high <= step.setting(lowFrequency.name).values.front()
               ? "high_freq must be over low_freq, or else 0 or less"
               : "";
}

extern const Schema schema{
    .type = "KaldiFbank",
    .label = "Kaldi filterbank",
    .category = Category::Output,
    .summary = "Log-mel filterbanks as Kaldi and torchaudio.compliance.kaldi.fbank make them.",
    .phrase = "{num_mel_bins mel band}, {frame_length} frames every {frame_shift}",
    .keywords = "fbank, features, log-mel, mel, spectrogram, torchaudio",
    .parameters = parameterList<bands, frameLength, frameShift, lowFrequency, highFrequency, windowType, preemphasis,
                                removeOffset, snipEdges, usePower, inputScale, dither, channels>,
    .holds = Schema::Holds::Steps,
    .childrenKey = "transforms",
    .lower = lower,
    .validationError = validationError,
    .role = Schema::Role::Filterbank};

} // namespace sonoloom::kaldi_fbank
