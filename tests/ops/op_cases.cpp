#include "tests/ops/op_cases.h"

#include "core/transforms/butterworth.h"
#include "tests/ops/reference.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <numbers>

namespace sonoloom::test {
namespace {

constexpr int rate = 16000;

OpCase onNoise(std::string name, Op op, int rows, Frames frames, std::array<double, 2> scalars = {}) {
    const Shape shape{rows, frames, rate};
    return {std::move(name), std::move(op), {whiteNoise(shape, unsigned(frames))}, shape, scalars};
}

void addPointwise(std::vector<OpCase>& cases) {
    cases.push_back(onNoise("scale", Map{Map::Formula::Scale}, 2, 4099, {-0.3}));
    cases.push_back(onNoise("scale one frame", Map{Map::Formula::Scale}, 1, 1, {2}));
    cases.push_back(onNoise("mix mono into three", Map{Map::Formula::Mix}, 3, 5003, {0.5, 1.7}));
    cases.back().inputs.push_back(whiteNoise({1, 5003, rate}, 9));

    cases.push_back(onNoise("multiply", Map{Map::Formula::Multiply}, 2, 999));
    cases.back().inputs.push_back(whiteNoise({2, 999, rate}, 8));
    cases.push_back(onNoise("clamp", Map{Map::Formula::Clamp}, 1, 1001, {-0.1, 0.3}));
    cases.push_back(onNoise("tanh", Map{Map::Formula::Tanh}, 1, 1002, {9}));
    cases.push_back(onNoise("tanh far into saturation", Map{Map::Formula::Tanh}, 1, 100, {5e5}));
    cases.push_back(onNoise("quantize", Map{Map::Formula::Quantize}, 1, 1003, {17}));
    cases.push_back(onNoise("limit", Map{Map::Formula::Compress}, 1, 1004, {0.1, -1}));
    cases.push_back(onNoise("compress", Map{Map::Formula::Compress}, 1, 1005, {0.01, -0.75}));

    using Curve = Envelope::Curve;
    const Envelope curve{{{{-700, 2100}, -24, 6, Curve::Decibels},
                          {{2100, 2101}, 0.5, 0.5},
                          {{2500, 2580}, 1, 0, Curve::Fade},
                          {{2580, 3000}, -3, -3, Curve::Decibels},
                          {{4000, 5500}, 0, 1}}};
    cases.push_back(onNoise("envelope", curve, 2, 5000));
    cases.push_back(onNoise("envelope across chunks", Envelope{{{{3000, 9100}, 2, -1}}}, 1, 13000));
    cases.push_back(onNoise("envelope of nothing", Envelope{}, 1, 50));
    cases.push_back(onNoise("reorder rows", Remix{{2, 0, 1}}, 3, 2500));
    cases.push_back(onNoise("mean of rows", Remix{}, 3, 4501));
    cases.back().shape.rows = 1;
    for (const double step : {0.37, 2.9}) {
        cases.push_back(onNoise("interpolate by " + std::to_string(step), Interpolate{step}, 2, 3000));
        cases.back().shape.frames = Frames(3000 / step) + 1;
    }

    cases.push_back(onNoise("noise", Noise{0x12345678, 0x9abcdef0}, 2, 5001, {0.7}));
    cases.push_back(onNoise("noise across 2^34 frames", Noise{1, 2}, 1, 3000, {1}));
    cases.back().firstFrame = (Frames{1} << 34) - 1004;

    const Splice pieces{{{.place = {-50, 3000}, .source = 10, .gain = 0.5, .fadeIn = 200, .fadeOut = 80},
                         {.place = {2500, 4100}, .source = 2900, .reversed = true, .fadeIn = 1, .fadeOut = 2000},
                         {.place = {4500, 7100}, .source = 20, .period = 333, .fadeIn = 30, .bend = Piece::equalGain},
                         {.place = {100, 1900}, .source = 2000, .reversed = true, .gain = -1},
                         {.place = {6000, 6100}, .period = 1}}};
    cases.push_back({"splice", pieces, {}, {2, 7000, rate}});
    for (unsigned inputIndex = 0; inputIndex < pieces.pieces.size(); ++inputIndex)
        cases.back().inputs.push_back(whiteNoise({inputIndex == 2 ? 1 : 2, 3100, rate}, inputIndex));
    // Whole chunks that are silent, plain, cut by the end of a long loop, faded and reversed.
    const Splice longPieces{{{.place = {4096, 21000}, .source = 8, .period = 9000, .gain = 0.7F, .fadeOut = 1000},
                             {.place = {24000, 29000}, .source = 8000, .reversed = true},
                             {.place = {32768, 37000}, .source = 1}}};
    cases.push_back(
        {"splice of long pieces", longPieces, std::vector(3, whiteNoise({1, 9000, rate}, 6)), {1, 37000, rate}});
    cases.push_back({"splice of nothing", Splice{}, {}, {1, 100, rate}});
}

void addScans(std::vector<OpCase>& cases) {
    using butterworth::Pass;
    const auto add = [&](std::string name, const std::vector<Biquad>& sections, int rows, Frames frames) {
        Biquads cascade{.count = int(sections.size())};
        std::ranges::copy(sections, cascade.sections);
        cases.push_back(onNoise(std::move(name), cascade, rows, frames));
    };
    add("low-pass", butterworth::design(Pass::Low, 4, 5000, 0, 16000), 2, 13001);
    add("20 Hz high-pass at 48 kHz", butterworth::design(Pass::High, 6, 20, 0, 48000), 1, 30000);
    add("narrow band that rings", butterworth::design(Pass::Band, 4, 100, 110, 16000), 1, 20000);
    add("low-pass near half the rate", butterworth::design(Pass::Low, 4, 7500, 0, 16000), 1, 12288);
    add("wide band-stop, whose gains cancel", butterworth::design(Pass::AllButBand, 4, 30, 7000, 16000), 2, 13001);
    add("two real poles far apart", butterworth::design(Pass::Band, 1, 5, 7900, 16000), 1, 9000);
    add("first order on ten frames", butterworth::design(Pass::Low, 1, 500, 0, 16000), 3, 10);

    cases.push_back(onNoise("quick decay", PeakDecay{0.9}, 2, 9001));
    cases.push_back(onNoise("slow decay into silence", PeakDecay{0.9999}, 1, 30000));
    cases.back().inputs[0] = slice(whiteNoise({1, 5000, rate}, 5), {0, 30000});

    cases.push_back(onNoise("energy in windows", Reduce{Reduce::Measure::Windows, 300, 44}, 2, 13001));
    for (int pass = 0; pass < Reduce::digitPasses; ++pass) {
        const Reduce digits{.measure = Reduce::Measure::Digits, .pass = pass, .ofMagnitude = pass == 1};
        cases.push_back(onNoise("digits of pass " + std::to_string(pass), digits, 2, 40003));
        const float* samples = cases.back().inputs[0].row(0);
        cases.back().scalars = {double(digits.prefixOf(digits.keyOf(samples[0]))),
                                double(digits.prefixOf(digits.keyOf(samples[40002])))};
        cases.back().leastDb = std::numeric_limits<double>::infinity();
    }
    cases.push_back(onNoise("energy", Reduce{Reduce::Measure::Energy}, 3, 13001));
    cases.push_back(onNoise("peak", Reduce{Reduce::Measure::Peak}, 2, 9000));
    cases.push_back(onNoise("peak of three frames", Reduce{Reduce::Measure::Peak}, 1, 3));
    cases.push_back(onNoise("energy in long windows", Reduce{Reduce::Measure::Windows, 8192, 3}, 1, 21000));

    // The rows have faults in both tiles, in the second alone, nowhere, and on the first and the last frame.
    cases.push_back(onNoise("first frame that is not finite", Reduce{Reduce::Measure::NonFinite}, 5, 13001));
    constexpr float infinity = std::numeric_limits<float>::infinity();
    Audio& faulty = cases.back().inputs[0];
    for (const int frame : {4200, 4201, 4456, 5224, 12000})
        faulty.row(0)[frame] = std::numeric_limits<float>::quiet_NaN();
    faulty.row(1)[9999] = faulty.row(3)[0] = -infinity;
    faulty.row(2)[77] = std::numeric_limits<float>::max();
    faulty.row(4)[13000] = infinity;
    cases.back().leastDb = infinity;
}

void addConvolutions(std::vector<OpCase>& cases) {
    const auto add = [&](std::string name, const Shape& input, const Shape& response, Frames advance, Frames frames) {
        cases.push_back({std::move(name),
                         Convolve{response.frames, advance},
                         {whiteNoise(input, 1), whiteNoise(response, 2)},
                         {input.rows, frames, rate}});
    };
    add("a response of one frame", {1, 1000, rate}, {1, 1, rate}, 0, 1000);
    add("short response, advanced", {2, 3000, rate}, {1, 200, rate}, 77, 3000);
    add("two responses on three rows", {3, 5000, rate}, {2, 3000, rate}, 0, 7999);
    add("response far longer than the clip", {1, 300, rate}, {1, 40000, rate}, 123, 45000);
    // CUDA's partitions have 4096 frames, and its method changes after one, two and forty of them.
    add("a short filter over several runs", {1, 34000, rate}, {1, 33, rate}, 16, 34000);
    add("one whole partition", {1, 9000, rate}, {1, 4096, rate}, 0, 13095);
    add("a frame more than a partition", {1, 2000, rate}, {1, 4097, rate}, 0, 6096);
    add("two whole partitions over two runs", {1, 10000, rate}, {1, 8192, rate}, 5, 18000);
    add("a frame more than two partitions", {2, 2000, rate}, {1, 8193, rate}, 0, 10192);
    add("six partitions over two runs", {1, 9000, rate}, {1, 21000, rate}, 9000, 20999);
    add("forty partitions", {1, 200, rate}, {1, 163840, rate}, 155000, 9039);
    add("a frame more than forty partitions", {2, 100, rate}, {2, 163841, rate}, 130000, 33940);
}

double envelopeAt(double frame, double length) {
    return std::exp(-std::pow((frame / length - 0.5) * 8.5, 2));
}

// Tones under a smooth envelope, known at any instant.
double tones(double frame, double length, int row, double highest) {
    return envelopeAt(frame, length) *
           (std::sin(std::numbers::pi * highest * frame + row) + std::sin(0.3 * highest * frame));
}

void addResamplings(std::vector<OpCase>& cases) {
    // The CPU interpolates at 0.1, 1.059 and 2.9, and has FFTs in the ratio of each other step.
    for (const double step : {0.1, 0.5, 0.9, 0.91875, 1.0594630943592953, 1.1, 2.0, 2.75625, 2.9, 3.0, 4.0}) {
        const Shape input{step == 0.9 ? 2 : 1, step < 0.5 ? 4500 : 12000, rate};
        const Shape output{input.rows, Frames(double(input.frames) / step), rate};
        OpCase opCase{"resample by " + std::to_string(step),
                      Resample::byStep(step),
                      {Audio(input)},
                      output,
                      {},
                      0,
                      100,
                      Audio(output)};
        const double highest = 0.895 / std::max(step, 1.0);
        const auto length = double(input.frames);
        for (int row = 0; row < input.rows; ++row) {
            for (Frames frame = 0; frame < input.frames; ++frame)
                opCase.inputs[0].row(row)[frame] = float(tones(double(frame), length, row, highest));
            for (Frames frame = 0; frame < output.frames; ++frame)
                opCase.expected.row(row)[frame] = float(tones(double(frame) * step, length, row, highest));
        }
        cases.push_back(std::move(opCase));
    }
    // Tones just above the new Nyquist frequency must leave no alias.
    for (const std::string name : {"resample by 1.059463", "resample by 1.100000"}) {
        OpCase aliased = *std::ranges::find(cases, name, &OpCase::name);
        aliased.name = name + " without aliases";
        aliased.leastDb = 110;
        const double step = std::get<Resample>(aliased.op).ratio();
        const Frames length = aliased.inputs[0].shape().frames;
        for (Frames frame = 0; frame < length; ++frame)
            aliased.inputs[0].row(0)[frame] += float(envelopeAt(double(frame), double(length)) *
                                                     std::sin(std::numbers::pi * 1.005 / step * double(frame)));
        cases.push_back(std::move(aliased));
    }
}

void addStretches(std::vector<OpCase>& cases) {
    const auto add = [&](std::string name, const Audio& input, double tempo, int window) {
        const Shape shape{input.shape().rows, Frames(double(input.shape().frames) / tempo) + 1, rate};
        cases.push_back({std::move(name), Stretch{tempo, window}, {input}, shape, {}, 0, 60});
    };
    add("slower speech", speech(rate, 1.5), 0.8, 1024);
    add("faster speech, window of 3 x 256", speech(rate, 1.5), 1.25, 768);
    add("much faster noise in stereo", whiteNoise({2, 9000, rate}, 3), 3.1, 192);
    add("a tone that starts late", slice(sine({1, 6000, rate}, 440), {-5000, 6000}), 0.9, 1024);
    add("ten frames", whiteNoise({1, 10, rate}, 4), 0.5, 1024);
    // CUDA has kernels for each usual window, cuts a task into segments, and chains those a few dozen at a time.
    add("a steady tone over many segments", sine({1, 140000, rate}, 1234), 0.9, 512);
    add("five rows of noise", whiteNoise({5, 4000, rate}, 5), 1.1, 512);
    add("noise, window of 1536", whiteNoise({1, 9000, rate}, 6), 0.8, 1536);
    add("speech, window of 2048", speech(rate, 1), 1.1, 2048);
    add("stereo noise, window of 3072", whiteNoise({2, 14000, rate}, 7), 0.7, 3072);
    add("a tone, window of 16384", sine({1, 30000, rate}, 700), 0.25, 16384);
    for (const int window : {256, 512}) {
        // Digital silence before, between and after, and in one row throughout.
        Audio bursts({2, 9000, rate});
        const Audio burst = whiteNoise({1, 1500, rate}, 8);
        for (const Frames begin : {1000, 5100})
            std::copy_n(burst.row(0), burst.shape().frames, bursts.row(1) + begin);
        add("bursts in silence, window of " + std::to_string(window), bursts, 1.2, window);
    }
}

// Bands of six bins, the last of which ends on the highest bin, and one band of none.
OpCase melCase(std::string name, Mel op, Frames frames) {
    const Audio values = whiteNoise({1, op.fftSize, rate}, 6);
    for (int index = 0; index < op.fftSize; ++index)
        op.weights.push_back(std::abs(values.row(0)[index]));
    op.window.assign(op.weights.end() - op.cut.length, op.weights.end());
    for (int bin = op.fftSize / 2 - 5; bin >= 0; bin -= 5)
        op.bands.push_back({bin, 6, bin + 3});
    op.bands.emplace_back();
    const Shape shape{int(op.bands.size()), frames, 100};
    Audio input = whiteNoise({1, op.cut.inputFrames, rate}, 7);
    std::for_each_n(input.row(0), op.cut.inputFrames, [](float& sample) { sample += 0.1F; });
    return {std::move(name), std::move(op), {std::move(input)}, shape};
}

void addFeatures(std::vector<OpCase>& cases) {
    using Edge = Mel::Edge;
    cases.push_back(melCase("mel with emphasis", {{6200, 400, 160, 0}, true, 0.97F, 512}, 37));
    cases.push_back(melCase("mel with mirrored ends", {{3001, 203, 80, -61, Edge::Mirror}, true, 0.5F, 256}, 38));
    cases.push_back(
        melCase("mel of magnitudes, size 400", {{5000, 400, 160, -200, Edge::Reflect}, false, 0, 400, true}, 32));
    cases.push_back(melCase("mel of size 1024", {{3000, 1024, 256, -512, Edge::Reflect}, true, 0, 1024}, 11));
    cases.push_back(melCase("mel of size 2048 in silence", {{2500, 1201, 480, -600}, false, 0.9F, 2048, true}, 7));
    cases.push_back(melCase("mel of size 4096", {{5000, 4000, 500, 0}, true, 0.97F, 4096, true}, 3));
    cases.push_back(melCase("mel with gaps, size 132", {{4000, 100, 230, -50}, false, 0, 132}, 18));
    cases.push_back(melCase("mel of a clip under a frame", {{30, 128, 16, -64, Edge::Reflect}, false, 0, 128}, 2));

    cases.push_back(onNoise("logarithm", Map{Map::Formula::Log}, 2, 1006, {1e-3, 4.3}));
    cases.push_back(onNoise("sum", Reduce{Reduce::Measure::Sum}, 3, 9001));
    std::for_each_n(cases.back().inputs[0].row(0), 3 * 9001, [](float& sample) { sample -= 0.3F; });
    cases.push_back(onNoise("mask frames", Mask{false, {{900, 1400}, {0, 3}, {1300, 1500}, {7, 7}}}, 3, 2500, {-2}));
    cases.push_back(onNoise("mask rows", Mask{true, {{1, 3}, {4, 5}}}, 5, 1100, {0.5}));
    cases.push_back(onNoise("mask across chunks", Mask{false, {{4001, 8300}, {5, 6}}}, 1, 9000, {3}));
    cases.push_back(onNoise("mask nothing", Mask{}, 1, 10));
    cases.push_back(onNoise("interpolate with a knee", Interpolate{1.25, 800, 999.0 / 1199}, 2, 2000));
}

} // namespace

const std::vector<OpCase>& opCases() {
    static const std::vector<OpCase> all = [] {
        std::vector<OpCase> cases;
        for (const auto add : {addPointwise, addScans, addConvolutions, addResamplings, addStretches, addFeatures})
            add(cases);
        for (OpCase& opCase : cases)
            opCase.expected = referenceFor(opCase);
        return cases;
    }();
    return all;
}

} // namespace sonoloom::test
