// Measures the recipes of the landline, mobile and Internet-call presets in their output.
#include "core/base/places.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <set>
#include <string>
#include <vector>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

struct Recipe {
    std::string preset;
    int rate = 0;
    Interval bandHz;
    std::set<std::string> codecs;
    double mostLoss = 0;
};

// The mean power in Hann windows of 64 ms, for each bin of 15.625 Hz.
std::vector<double> powerSpectrum(const Audio& audio) {
    const Frames size = Frames{audio.shape().rate} * 64 / 1000;
    std::vector<double> powers(std::size_t(size / 2));
    std::vector<std::complex<double>> window(2 * powers.size());
    for (Frames begin = 0; begin + size <= audio.shape().frames; begin += size / 2) {
        for (Frames frame = 0; frame < size; ++frame)
            window[frame] =
                audio.row(0)[begin + frame] * std::pow(std::sin(std::numbers::pi * double(frame) / double(size)), 2);
        const std::vector<std::complex<double>> bins = fourier(window);
        for (std::size_t bin = 0; bin < powers.size(); ++bin)
            powers[bin] += std::norm(bins[bin]);
    }
    return powers;
}

double meanPowerDb(const std::vector<double>& powers, double lowHz, double highHz) {
    const auto first = std::size_t(std::lround(lowHz / 15.625));
    const auto last = std::min(std::size_t(std::lround(highHz / 15.625)), powers.size() - 1);
    double sum = 0;
    for (std::size_t bin = first; bin <= last; ++bin)
        sum += powers[bin];
    return 10 * std::log10(sum / double(last - first + 1));
}

Chain presetOf(const Recipe& recipe) {
    return loadChain(catalogue(), resourceFolder() / "presets" / (recipe.preset + ".json"));
}

// The preset up to its codec.
Chain senderOf(const Recipe& recipe) {
    Chain chain = presetOf(recipe);
    chain.root.children.erase(std::ranges::find(chain.root.children, "codec", &Step::id), chain.root.children.end());
    return chain;
}

void addRecipes() {
    QTest::addColumn<Recipe>("recipe");
    for (const Recipe& recipe : {Recipe{"landline", 8000, {300, 3400}, {"mulaw", "alaw", "g726"}, 0.01},
                                 Recipe{"mobile-call", 8000, {120, 3300}, {"amr-nb"}, 0.01},
                                 Recipe{"internet-call", 16000, {70, 7000}, {"opus"}, 0.05}})
        QTest::newRow(recipe.preset.c_str()) << recipe;
}

} // namespace

class CallPresetsTest : public QObject {
    Q_OBJECT
private slots:
    void whiteNoiseComesOutInTheBand_data() { addRecipes(); }
    void whiteNoiseComesOutInTheBand() {
        QFETCH(Recipe, recipe);
        const auto [low, high] = recipe.bandHz;
        for (int copy = 0; copy < 3; ++copy) {
            const Audio output =
                render(cpuEngine(), presetOf(recipe), whiteNoise({2, 144000, 48000}, copy), {.copy = copy}).audio;
            QVERIFY((output.shape() == Shape{1, Frames{3} * recipe.rate, recipe.rate}));
            const std::vector<double> powers = powerSpectrum(output);
            const auto levelDb = [&](double from, double to) {
                return meanPowerDb(powers, from, to) - meanPowerDb(powers, 500, 2000);
            };
            // The codecs' own noise fills the stop bands, most of all Opus's under 30 Hz. They also thin the treble.
            VERIFY_AT_MOST(levelDb(0.2 * low, 0.4 * low), -8);
            VERIFY_BETWEEN(levelDb(0.9 * low, 1.1 * low), -8, -0.5);
            VERIFY_NEAR(levelDb(1.5 * low, 2.5 * low), 0, 2);
            VERIFY_BETWEEN(levelDb(0.8 * high, 0.9 * high), -6, 1);
            VERIFY_BETWEEN(levelDb(0.99 * high, 1.01 * high), -10, -1);
            VERIFY_AT_MOST(levelDb(1.1 * high, 1.15 * high), -15);
        }
    }

    // The output is the named codec's, at the recorded bitrate and loss, of speech at -32 to -22 dBov.
    void speechGoesThroughTheCodec_data() { addRecipes(); }
    void speechGoesThroughTheCodec() {
        QFETCH(Recipe, recipe);
        const Audio input = slice(speech(16000, 1), {6000, 14000});
        std::set<std::string> heard;
        for (int copy = 0; copy < 12; ++copy) {
            const Rendered call = render(cpuEngine(), presetOf(recipe), input, {.copy = copy});
            const Audio sent = render(cpuEngine(), senderOf(recipe), input, {.copy = copy}).audio;
            VERIFY_BETWEEN(decibels(rms(sent)), -32, -22);
            VERIFY_NEAR(decibels(rms(call.audio) / rms(sent)), 0, 3);
            const double kilobits = recipe.preset == "landline" ? 32 : call.number("codec", "bitrate");
            int matches = 0;
            for (const std::string& codec : recipe.codecs) {
                const std::string step = fmt::format("{{'type': 'Codec', 'codec': '{}', 'bitrate': {}, 'fec': true, "
                                                     "'loss_rate': {}, 'burst_packets': 1.43}}",
                                                     codec, kilobits, call.number("codec", "loss_rate"));
                if (render(step, sent, {.copy = copy}).audio == call.audio) {
                    heard.insert(codec);
                    ++matches;
                }
            }
            QCOMPARE(matches, 1);
        }
        QCOMPARE(heard, recipe.codecs);
    }

    // The rates are uniform from 0, and a lost packet is followed by another with a probability of 0.3.
    void packetsAreLostAtTheRecipesRate_data() { addRecipes(); }
    void packetsAreLostAtTheRecipesRate() {
        QFETCH(Recipe, recipe);
        // Losses do not depend on the codec. G.711 has no state, so each of them shows in the output on its own.
        Chain lossy = presetOf(recipe);
        std::erase_if(lossy.root.children, [](const Step& step) { return step.id != "codec"; });
        findStep(lossy, "codec")->setting("codec") = Setting::fixed(std::string("alaw"));
        constexpr Frames packets = 1000;
        constexpr int copies = 60;
        const Audio input = whiteNoise({1, 160 * packets, 8000}, 1);
        const Audio whole = render("{'type': 'Codec', 'codec': 'alaw'}", input).audio;
        double lost = 0;
        double lostAgain = 0;
        for (int copy = 0; copy < copies; ++copy) {
            const Audio output = render(cpuEngine(), lossy, input, {.copy = copy}).audio;
            bool lostLast = false;
            for (Frames frame = 100; frame < 160 * packets; frame += 160) {
                const bool isLost = !std::equal(whole.row(0) + frame, whole.row(0) + frame + 20, output.row(0) + frame);
                lost += isLost ? 1 : 0;
                lostAgain += isLost && lostLast ? 1 : 0;
                lostLast = isLost;
            }
        }
        VERIFY_NEAR(lost / (copies * packets), recipe.mostLoss / 2, recipe.mostLoss / 8);
        VERIFY_NEAR(lostAgain / lost, 0.3, 0.07);
    }
};

QTEST_GUILESS_MAIN(CallPresetsTest)
#include "call_presets_test.moc"
