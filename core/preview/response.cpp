#include "core/preview/response.h"

#include "core/measure/rendered_clip.h"
#include "core/measure/spectrum.h"
#include "core/preview/chain_edits.h"

#include <cmath>

namespace sonoloom {
namespace {

constexpr int impulseFrames = 16384;
constexpr int points = 200;
constexpr int mostCornerBits = 3;
constexpr int drawsBetween = 16;

// Fixes every range of the step at one of its ends. Bit n % mostCornerBits of `corner` picks the end of range n.
Step atCorner(Step step, int corner) {
    int range = 0;
    for (Setting& setting : step.settings) {
        if (setting.form == Setting::Form::Interval)
            setting = Setting::fixed(setting.values[std::size_t(corner >> (range++ % mostCornerBits) & 1)]);
    }
    return step;
}

} // namespace

FilterResponse measureResponse(Engine& engine, const Step& step, int rate, const ClipIdentity& identity,
                               const std::stop_token& stop) {
    FilterResponse response;
    for (int point = 0; point < points; ++point)
        response.frequenciesHz.push_back(20 * std::pow(rate / 40.0, point / (points - 1.0)));

    auto impulse = std::make_shared<Audio>(Shape{1, impulseFrames, rate});
    impulse->row(0)[impulseFrames / 4] = 1; // A zero-phase filter rings before it too.
    PowerSpectrum spectrum(impulseFrames);
    const auto curveOf = [&](const Step& variant, const ClipIdentity& draws) {
        const SharedAudio output = renderClip(engine, aloneInChain(variant, {}), impulse, draws, {stop}).audio;
        std::ranges::fill(spectrum.input(), 0.0F);
        std::copy_n(output->row(0), std::min<Frames>(impulseFrames, output->shape().frames), spectrum.input().begin());
        std::vector<float> powers(impulseFrames / 2 + 1, 1e-12F);
        spectrum.addTo(powers, 1);
        std::vector<double> curve;
        for (const double frequencyHz : response.frequenciesHz) {
            const double bin = std::min(frequencyHz * impulseFrames / rate, impulseFrames / 2.0 - 1e-6);
            curve.push_back(10 * std::log10(std::lerp(double(powers[std::size_t(bin)]),
                                                      double(powers[std::size_t(bin) + 1]), bin - std::floor(bin))));
        }
        return curve;
    };
    const auto widen = [&](const std::vector<double>& curve) {
        for (std::size_t point = 0; point < curve.size(); ++point) {
            response.least[point] = std::min(response.least[point], curve[point]);
            response.most[point] = std::max(response.most[point], curve[point]);
        }
    };

    response.least = response.most = response.drawn = curveOf(step, identity);
    for (int corner = 0; corner < 1 << mostCornerBits; ++corner)
        widen(curveOf(atCorner(step, corner), {}));
    for (int copy = 0; copy < drawsBetween; ++copy)
        widen(curveOf(step, {.copy = copy}));
    return response;
}

} // namespace sonoloom
