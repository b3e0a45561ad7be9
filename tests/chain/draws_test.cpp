// Draws: pinned for ever, independent of each other, and spread as documented.
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <set>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

const Audio clip({1, 16, 16000});

struct Pinned {
    ClipIdentity identity;
    double gainDb;
    double cutoffHz;
    double rolloff;
    double speed;
    bool flipped;
    std::string chosen;
    std::string order;
    double firstNoiseSample;
};

// Worked out by a separate program from the definition in docs/internals/draws.md. Stored manifests replay only while
// these hold, so they are never edited.
const Pinned pinned[] = {
    {{0U, "a/b.flac", 0}, -4.31548923495734, 1146.0402464973, 12, 1.1, false, "b", "z, y, x", 0.2036777},
    {{0U, "a/b.flac", 1}, 11.142023962692, 2260.53439833611, 18, 1.0, true, "b", "z, y, x", -0.3291173},
    {{7U, "a/b.flac", 0}, -4.58144014955627, 2654.57086868078, 18, 1.0, true, "a", "x, y, z", 1.949058},
    {{18446744073709551615U, "話者 1/発話.wav", 123456},
     -2.80927115425575,
     358.565332207046,
     12,
     1.0,
     false,
     "b",
     "z, x, y",
     1.895603},
    {{0U, "", 0}, 11.0680755814252, 1043.28166840836, 12, 1.0, true, "a", "y, z, x", 1.773949},
};

// The share of copies for which `holds` is true.
double shareOf(const std::string& steps, const std::function<bool(const Rendered&)>& holds) {
    constexpr int copies = 3000;
    const Chain chain = chainOf(steps);
    int count = 0;
    for (int copy = 0; copy < copies; ++copy)
        count += holds(render(cpuEngine(), chain, clip, {.copy = copy})) ? 1 : 0;
    return double(count) / copies;
}

// Four standard deviations of such a share, at most.
constexpr double chanceError = 0.037;

} // namespace

class DrawsTest : public QObject {
    Q_OBJECT

private slots:
    void pinnedDrawsNeverChange() {
        const std::string steps =
            "{'type': 'Gain'}, {'type': 'LowPassFilter', 'id': 'lp'}, {'type': 'Speed', 'factor': {'choice': [0.9, 1, "
            "1.1]}},"
            "{'type': 'PolarityInversion', 'id': 'flip', 'p': 0.5},"
            "{'type': 'OneOf', 'id': 'pick', 'weights': [1, 2], 'transforms': [{'type': 'Gain', 'id': 'a'}, {'type': "
            "'Gain', 'id': 'b'}]},"
            "{'type': 'Compose', 'id': 'mixed', 'shuffle': true, 'transforms': ["
            "  {'type': 'Gain', 'id': 'x'}, {'type': 'Gain', 'id': 'y'}, {'type': 'Gain', 'id': 'z'}]},"
            "{'type': 'AddGaussianNoise', 'id': 'hiss', 'amplitude': 1}";
        for (const Pinned& expected : pinned) {
            const Rendered got = render(steps, clip, expected.identity);
            VERIFY_NEAR(got.number("gain", "gain_db"), expected.gainDb, 1e-12);
            VERIFY_NEAR(got.number("lp", "cutoff_freq"), expected.cutoffHz, 1e-9);
            QCOMPARE(got.number("lp", "rolloff"), expected.rolloff);
            QCOMPARE(got.number("speed", "factor"), expected.speed);
            QCOMPARE(got.applied("flip"), expected.flipped);
            QVERIFY(got.drawn("pick", "chosen") == Literal(expected.chosen));
            QVERIFY(got.drawn("mixed", "order") == Literal(expected.order));
            VERIFY_NEAR(got.audio.row(0)[0], expected.firstNoiseSample, 2e-6);
        }
    }

    void editingOneStepLeavesTheOthersDrawsAlone() {
        const Rendered before = render("{'type': 'Gain'}, {'type': 'LowPassFilter'}", clip);
        const Rendered after = render("{'type': 'Shift'}, {'type': 'Compose', 'transforms': [{'type': 'LowPassFilter', "
                                      "'rolloff': 6}]}, {'type': 'Gain'}",
                                      clip);
        QCOMPARE(after.number("gain", "gain_db"), before.number("gain", "gain_db"));
        QCOMPARE(after.number("lowpassfilter", "cutoff_freq"), before.number("lowpassfilter", "cutoff_freq"));
    }

    void probabilitiesAndWeightsAreHonoured() {
        VERIFY_NEAR(shareOf("{'type': 'Gain', 'p': 0.3}", [](const Rendered& r) { return r.applied("gain"); }), 0.3,
                    chanceError);
        const std::string oneOf =
            "{'type': 'OneOf', 'weights': [3, 0, 1, 9], 'transforms': [{'type': 'Gain', 'p': 0.5}, {'type': 'Speed'},"
            "{'type': 'Shift'}, {'type': 'PitchShift', 'enabled': false}]}";
        VERIFY_NEAR(shareOf(oneOf, [](const Rendered& r) { return r.applied("gain"); }), 0.375, chanceError);
        VERIFY_NEAR(shareOf(oneOf, [](const Rendered& r) { return r.applied("shift"); }), 0.25, chanceError);
        QCOMPARE(shareOf(oneOf, [](const Rendered& r) { return r.applied("speed") || r.applied("pitchshift"); }), 0.0);
    }

    void someOfPicksItsCountEvenly() {
        const std::string someOf = "{'type': 'SomeOf', 'num_transforms': [1, null], 'transforms': [{'type': 'Gain'}, "
                                   "{'type': 'Gain'}, {'type': 'Gain'}]}";
        const auto fired = [](const Rendered& r) {
            return std::ranges::count_if(r.record.steps, &StepRecord::applied) - 1;
        };
        QCOMPARE(shareOf(someOf,
                         [&](const Rendered& r) { return double(fired(r)) == r.number("someof", "num_transforms"); }),
                 1.0);
        VERIFY_NEAR(shareOf(someOf, [&](const Rendered& r) { return fired(r) == 3; }), 1.0 / 3, chanceError);
        VERIFY_NEAR(shareOf(someOf, [](const Rendered& r) { return r.applied("gain-3"); }), 2.0 / 3, chanceError);
    }

    void shuffleReallyReordersAndRepeats() {
        const std::string steps = "{'type': 'Compose', 'shuffle': true, 'p': 0.5, 'transforms': ["
                                  "{'type': 'AddGaussianNoise', 'amplitude': 1}, {'type': 'Gain', 'gain_db': -60}]}";
        VERIFY_NEAR(shareOf(steps, [](const Rendered& r) { return peak(r.audio) > 0.1; }), 0.25, chanceError);
        for (int copy = 0; copy < 8; ++copy)
            QVERIFY(render(steps, clip, {.copy = copy}).audio == render(steps, clip, {.copy = copy}).audio);
    }

    void eachGivesCopyKEntryK() {
        const std::string steps =
            "{'type': 'Speed', 'factor': {'each': [0.9, 1, 1.1]}},"
            "{'type': 'OneOf', 'each': true, 'transforms': [{'type': 'Gain'}, {'type': 'Shift'}]}";
        for (int copy = 0; copy < 7; ++copy) {
            const Rendered got = render(steps, clip, {.seed = 5, .copy = copy});
            QCOMPARE(got.number("speed", "factor"), (std::array{0.9, 1.0, 1.1}[copy % 3]));
            QCOMPARE(got.applied("shift"), copy % 2 == 1);
        }
    }
};

QTEST_GUILESS_MAIN(DrawsTest)
#include "draws_test.moc"
