#include "core/transforms/butterworth.h"

#include "core/transforms/windowed_sinc.h"

#include <fmt/core.h>

#include <complex>
#include <numbers>

namespace sonoloom::butterworth {
namespace {

using Complex = std::complex<double>;

// As a share of the sample rate. An edge far under this cannot be told from 0.
constexpr double lowestEdge = 1e-6;

Complex bilinear(Complex analogue) {
    return (1.0 + analogue) / (1.0 - analogue);
}

// Each section has a gain of 1 at `passes`, so that no value between sections is far from the signal's own level.
Biquad section(Complex pole, Complex otherPole, std::array<double, 3> zeros, Complex passes) {
    const double a1 = -(pole + otherPole).real();
    const double a2 = (pole * otherPole).real();
    const Complex delay = 1.0 / passes;
    const double gain = std::abs((1.0 - pole * delay) * (1.0 - otherPole * delay)) /
                        std::abs(zeros[0] + delay * (zeros[1] + delay * zeros[2]));
    return {gain * zeros[0], gain * zeros[1], gain * zeros[2], a1, a2};
}

void addEdgeSection(std::vector<Biquad>& sections, Pass pass, Complex prototype, bool isReal, double edge) {
    const double sign = pass == Pass::Low ? 1 : -1;
    const Complex pole = bilinear(edge * prototype);
    sections.push_back(isReal ? section(pole, 0, {1, sign, 0}, sign)
                              : section(pole, std::conj(pole), {1, 2 * sign, 1}, sign));
}

void addBandSections(std::vector<Biquad>& sections, Pass pass, Complex prototype, bool isReal, double low,
                     double high) {
    const Complex scaled = prototype * (high - low) / 2.0;
    const Complex far = scaled - std::sqrt(scaled * scaled - low * high);
    const Complex near = low * high / far;
    const Complex upper = bilinear(std::abs(far) > std::abs(near) ? far : near);
    const Complex lower = bilinear(std::abs(far) > std::abs(near) ? near : far);
    const Complex middle = bilinear(Complex(0, std::sqrt(low * high)));
    const bool stops = pass == Pass::AllButBand;
    const std::array notch{1.0, -2 * middle.real(), 1.0};
    const Complex passes = stops ? 1 : middle;
    if (isReal) {
        sections.push_back(section(upper, lower, stops ? notch : std::array{1.0, 0.0, -1.0}, passes));
    } else {
        sections.push_back(section(upper, std::conj(upper), stops ? notch : std::array{1.0, 2.0, 1.0}, passes));
        sections.push_back(section(lower, std::conj(lower), stops ? notch : std::array{1.0, -2.0, 1.0}, passes));
    }
}

Signal backwards(Builder& build, const Signal& input, Frames firstSource, Frames frames) {
    return build.splice(input, frames, {{.place = {0, frames}, .source = firstSource, .reversed = true}});
}

// Both ends are first extended by their own point reflection, which keeps the start of each pass from ringing.
Signal filterBothWays(Builder& build, const Signal& input, std::span<const Biquad> sections, int poles) {
    const Frames frames = input.shape.frames;
    if (frames == 0)
        return input;
    const Frames edge = std::min<Frames>(3 * (poles + 1), frames - 1);
    const Frames padded = frames + 2 * edge;
    const Shape paddedShape{input.shape.rows, padded, input.shape.rate};
    const FrameRange head{0, edge};
    const FrameRange tail{edge + frames, padded};
    const PlacedPiece pieces[] = {
        {build.window(input, {0, 1}), {.place = head, .period = 1, .gain = 2, .carriesTime = false}},
        {input, {.place = head, .source = edge, .reversed = true, .gain = -1, .carriesTime = false}},
        {input, {.place = {edge, edge + frames}}},
        {build.window(input, {frames - 1, frames}), {.place = tail, .period = 1, .gain = 2, .carriesTime = false}},
        {input, {.place = tail, .source = frames - 2, .reversed = true, .gain = -1, .carriesTime = false}}};
    const Signal forward = build.filter(build.splice(paddedShape, pieces), sections);
    const Signal backward = build.filter(backwards(build, forward, padded - 1, padded), sections);
    return backwards(build, backward, edge + frames - 1, frames);
}

Signal apply(Builder& build, const Signal& input, Draw& draw, Pass pass, double lowHz, double highHz) {
    const bool bothWays = draw.flag(zeroPhase);
    const double slopePerOrder = bothWays ? 12 : 6;
    const auto order = int(draw.multipleOf(rolloff, slopePerOrder) / slopePerOrder);
    const std::vector<Biquad> sections = design(pass, order, lowHz, highHz, input.shape.rate);
    const int poles = pass == Pass::Low || pass == Pass::High ? order : 2 * order;
    return bothWays ? filterBothWays(build, input, sections, poles) : build.filter(input, sections);
}

// The drawn value, or in a forecast that end of its range.
double drawnOrExtreme(Draw& draw, const Parameter& parameter, double Interval::*end) {
    if (draw.search() == nullptr)
        return draw[parameter];
    const Interval range = draw.bounds(parameter);
    draw.search()->varies |= range.low != range.high;
    return range.*end;
}

} // namespace

std::vector<Biquad> design(Pass pass, int order, double lowHz, double highHz, int sampleRate) {
    const auto warped = [&](double hertz) { return std::tan(std::numbers::pi * hertz / sampleRate); };
    std::vector<Biquad> sections;
    // From the flattest pair of poles to the most resonant.
    for (int offset = 1 - order % 2; offset < order; offset += 2) {
        const Complex prototype = -std::polar(1.0, std::numbers::pi * offset / (2 * order));
        if (pass == Pass::Low || pass == Pass::High)
            addEdgeSection(sections, pass, prototype, offset == 0, warped(lowHz));
        else
            addBandSections(sections, pass, prototype, offset == 0, warped(lowHz), warped(highHz));
    }
    return sections;
}

Signal lowerEdge(Builder& build, const Signal& input, Draw& draw, Pass pass, const Parameter& cutoff) {
    if (draw.option(filterDesign) == "sinc")
        return windowed_sinc::apply(build, input, draw, pass, drawnOrExtreme(draw, cutoff, &Interval::low), 0);
    const double hertz = std::max(draw[cutoff], lowestEdge * input.shape.rate);
    return apply(build, input, draw, pass, belowNyquist(build, hertz, input.shape.rate, "the cutoff"), 0);
}

Signal lowerBand(Builder& build, const Signal& input, Draw& draw, Pass pass) {
    if (draw.option(filterDesign) == "sinc") {
        const double middleHz = drawnOrExtreme(draw, centre, &Interval::low);
        const double half = drawnOrExtreme(draw, width, &Interval::high) / 2;
        return windowed_sinc::apply(build, input, draw, pass, middleHz * (1 - half), middleHz * (1 + half));
    }
    // Two edges that both meet the limit would leave no band.
    constexpr double narrowest = 0.9995;
    const double lowestHz = lowestEdge * input.shape.rate;
    const double centreHz = draw[centre];
    const double halfHz = centreHz * draw[width] / 2;
    const double highHz =
        belowNyquist(build, std::max(centreHz + halfHz, 2 * lowestHz), input.shape.rate, "the band's upper edge");
    const double lowHz = std::max(centreHz - halfHz, lowestHz);
    return apply(build, input, draw, pass, lowHz < highHz ? lowHz : highHz * narrowest, highHz);
}

std::string_view validationError(const Step& step) {
    const bool bothWays = std::get<bool>(step.setting(zeroPhase.name).values.front());
    for (const Literal& slope : step.setting(rolloff.name).values)
        if (bothWays && std::fmod(std::get<double>(slope), 12) != 0)
            return "with zero_phase, rolloff must be a multiple of 12";
    return {};
}

} // namespace sonoloom::butterworth

namespace sonoloom {

double belowNyquist(Builder& build, double hertz, int sampleRate, std::string_view what) {
    const double nyquist = std::max(0.5, std::floor(sampleRate / 2.0));
    const double limit = 0.9999 * nyquist;
    if (hertz >= nyquist)
        build.warn(fmt::format("{} of {:.0f} Hz is not under half the sample rate, and was clamped to {:.0f} Hz", what,
                               hertz, limit));
    return std::min(hertz, limit);
}

} // namespace sonoloom
