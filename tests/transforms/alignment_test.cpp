// For every step and its options, a click in the output, in a tap and in a pair lies where the time map says, and a
// tone has the pitch and the channel that the map says.
#include "core/chain/chain_file.h"
#include "core/chain/step_walk.h"
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"
#include "tests/transforms/codec_rig.h"
#include "tests/transforms/variants.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <random>
#include <set>
#include <utility>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

constexpr int clipRate = 16000;
constexpr double clipSeconds = 1.5;
constexpr double clickPeak = 0.9;

// A raised cosine of half a millisecond. Unlike a single sample, it survives any resampling.
Audio clickAt(Frames centre, int rows) {
    constexpr int halfWidth = 4;
    Audio audio({rows, Frames(clipSeconds * clipRate), clipRate});
    for (int row = 0; row < rows; ++row)
        for (int offset = -halfWidth; offset <= halfWidth; ++offset)
            audio.row(row)[centre + offset] =
                float(clickPeak * (1 + std::cos(std::numbers::pi * offset / halfWidth)) / 2);
    return audio;
}

// The direct sound after 10 ms, which a wrong map cannot hide, and two weaker echoes.
Audio lateResponse() {
    Audio response({1, 1600, clipRate});
    response.row(0)[160] = 0.8F;
    response.row(0)[500] = -0.2F;
    response.row(0)[1300] = 0.1F;
    return response;
}

// What the physics of some steps lets a signal do to a click, which is not a fault of the map.
struct Allowance {
    double seconds = 0.00015; // By how much its peak may miss. Steps round to frames.
    bool erased = false;      // It may be silenced where it stands.
    bool rings = false;       // It starts on time, and peaks later.
    bool masked = false;      // Something else may be louder.
    bool padded = false;      // Copies of it may fill parts of the output that the map leaves blank.
    bool echoed = false;      // Its echoes may remain after it is cut.
    bool split = false;       // A steep band may leave a dip at its centre, between two equal peaks.
};

// `movedOnly` is for a signal that gets the steps' changes of timing and nothing else.
Allowance allowanceFor(const Chain& chain, const Record& record, bool movedOnly) {
    Allowance allowed;
    bool crossfades = false;
    for (const StepRecord& run : record.steps) {
        if (!run.applied)
            continue;
        const Step& step = *findStep(chain, run.id);
        const auto has = [&](std::string_view name, const Literal& value) {
            return step.schema->find(name) != nullptr && step.setting(name) == Setting::fixed(value);
        };
        // The vocoder knows when a sound came only to within its window.
        if (run.type == "TimeStretch" || (run.type == "PitchShift" && !movedOnly))
            allowed.seconds += 0.016;
        for (const std::string_view name : {"mode", "padding_mode"})
            allowed.padded |= has(name, std::string("wrap")) || has(name, std::string("reflect"));
        crossfades |= run.type == "RepeatPart" || run.type == "SpliceOut";
        if (movedOnly)
            continue;
        // A causal filter has a group delay, which depends on the frequency and so has no place in a map.
        const bool isSinc = has("design", std::string("sinc"));
        allowed.rings |= step.schema->category == Category::Filter && !has("zero_phase", true) && !isSinc;
        allowed.split |= isSinc;
        // A noise at a level of its own may be louder than the click.
        allowed.masked |= has("noise_rms", std::string("absolute"));
        // A lossy codec keeps the spectrum of a block, and not its waveform.
        if (step.schema->runsOnHost)
            allowed.seconds += 0.001;
        // These silence a stretch, or cut off the loudest samples, which are the click.
        allowed.erased |= run.type == "TimeMask" || run.type == "PacketLoss" || run.type == "ClippingDistortion";
        allowed.echoed |= step.schema->category == Category::Room;
    }
    // A crossfade lays padding, with its copies of the click, over audio that is in the map.
    allowed.masked |= allowed.padded && crossfades;
    return allowed;
}

struct Place {
    double seconds = 0;
    double stretch = 1;     // By how much the audio is slowed there, which widens every miss.
    double edgeSeconds = 0; // How far inside its segment the click is, in the input; negative outside it.
};

// Worked out from the segments' ends, so that the map's own look-ups are not trusted.
std::vector<Place> placesOf(const TimeMap& map, double inputSeconds) {
    std::vector<Place> places;
    for (const TimeMap::Segment& segment : map.segments) {
        const double slope = (segment.outputEnd - segment.outputBegin) / (segment.inputEnd - segment.inputBegin);
        const auto [low, high] = std::minmax(segment.inputBegin, segment.inputEnd);
        places.push_back({segment.outputBegin + (inputSeconds - segment.inputBegin) * slope,
                          std::max(1.0, std::abs(slope)), std::min(inputSeconds - low, high - inputSeconds)});
    }
    return places;
}

FrameRange framesWithin(const Audio& audio, double beginSeconds, double endSeconds) {
    const double rate = audio.shape().rate;
    return audio.shape().range().within(
        {Frames(std::floor(beginSeconds * rate)), Frames(std::ceil(endSeconds * rate))});
}

double peakWithin(const Audio& audio, double beginSeconds, double endSeconds) {
    const FrameRange range = framesWithin(audio, beginSeconds, endSeconds);
    return range.empty() ? 0 : peak(slice(audio, range));
}

double loudestSeconds(const Audio& audio) {
    const float* row = audio.row(0);
    const auto* loudest =
        std::ranges::max_element(row, row + audio.shape().frames, {}, [](float x) { return std::abs(x); });
    return (double(loudest - row) + 0.5) / audio.shape().rate;
}

double centreOfEnergySeconds(const Audio& audio, double beginSeconds, double endSeconds) {
    const FrameRange range = framesWithin(audio, beginSeconds, endSeconds);
    double energy = 0;
    double moment = 0;
    for (Frames frame = range.begin; frame < range.end; ++frame) {
        const double square = std::pow(audio.row(0)[frame], 2);
        energy += square;
        moment += square * (double(frame) + 0.5);
    }
    return moment / energy / audio.shape().rate;
}

struct Verdict {
    enum class Kind { Found, Dropped, Erased, OnACut };
    Kind kind = Kind::Found;
    std::string fault; // Empty if the audio agrees with the map.
};

Verdict judge(const Audio& audio, const TimeMap& map, Frames click, const Allowance& allowed) {
    constexpr double silent = 1e-5;
    constexpr double asLoud = 0.8;
    const double inputSeconds = (double(click) + 0.5) / clipRate;
    std::vector<Place> places = placesOf(map, inputSeconds);
    // A cut through the click leaves only a part of it, on either side.
    const double clickSeconds = 0.001 + 3 * allowed.seconds;
    if (std::ranges::any_of(places, [&](const Place& place) { return std::abs(place.edgeSeconds) < clickSeconds; }))
        return {Verdict::Kind::OnACut, {}};
    std::erase_if(places, [](const Place& place) { return place.edgeSeconds < 0; });

    double loudest = allowed.padded ? 0 : peak(audio);
    if (allowed.padded)
        for (const TimeMap::Segment& segment : map.segments)
            loudest = std::max(loudest, peakWithin(audio, segment.outputBegin, segment.outputEnd));
    std::vector<double> expected(places.size());
    std::ranges::transform(places, expected.begin(), &Place::seconds);
    const auto fault = [&](std::string_view what) {
        return fmt::format("{}: the map puts the click of {:.5f} s at [{:.5f}]; the peak is {:.3g}, at {:.5f} s", what,
                           inputSeconds, fmt::join(expected, ", "), peak(audio), loudestSeconds(audio));
    };
    if (places.empty()) {
        const bool isHeard = loudest > clickPeak * (allowed.echoed ? 0.4 : 0.01) && !allowed.masked;
        return {Verdict::Kind::Dropped, isHeard ? fault("it is still heard") : ""};
    }
    if (allowed.erased && loudest < silent)
        return {Verdict::Kind::Erased, {}};

    double loudestPlace = 0;
    for (const Place& place : places) {
        const double miss = std::max(allowed.seconds * place.stretch, 1.0 / audio.shape().rate);
        double there = peakWithin(audio, place.seconds - miss, place.seconds + miss);
        if (allowed.rings) {
            const bool startsThere = there > 0 && peakWithin(audio, 0, place.seconds - 0.0003) < 0.02 * loudest;
            return {Verdict::Kind::Found, startsThere ? "" : fault("it starts elsewhere")};
        }
        const double around = peakWithin(audio, place.seconds - miss - 0.002, place.seconds + miss + 0.002);
        if (allowed.split && std::abs(centreOfEnergySeconds(audio, place.seconds - 0.05, place.seconds + 0.05) -
                                      place.seconds) < miss / 2)
            there = around;
        if (there < asLoud * around || (there < silent && !allowed.erased))
            return {Verdict::Kind::Found, fault(fmt::format("there is no click at {:.5f} s", place.seconds))};
        loudestPlace = std::max(loudestPlace, there);
    }
    return {Verdict::Kind::Found,
            loudestPlace < asLoud * loudest && !allowed.masked ? fault("it is louder elsewhere") : ""};
}

// A click may lie in a lost packet, and a CELP codec makes a faint burst of one out of silence. Noise times those.
bool codecMayDropAClick(const Variant& variant) {
    return variant.name.starts_with("Codec") &&
           std::ranges::any_of(std::array{"loss_rate=", "=amr", "=g729", "=speex"},
                               [&](const char* part) { return variant.name.find(part) != std::string::npos; });
}

bool movesAudio(const Schema& schema) {
    return (schema.category == Category::Time && schema.type != "TimeMask") || schema.category == Category::Room ||
           schema.type == "Mp3Compression";
}

// A room at its natural level is left out, since its echoes may be louder than the click that went in.
std::vector<Variant> movingVariants(const Schema& schema) {
    std::vector<Variant> variants = movesAudio(schema) ? combinedVariants(schema) : std::vector<Variant>();
    if (schema.type == "RoomSimulator")
        std::erase_if(variants,
                      [](const Variant& variant) { return variant.name.find("level=none") != std::string::npos; });
    return variants;
}

// Measures a tone in the middle of each segment that is long enough, and returns the faults. Adds those segments'
// factors to `factors`.
std::string pitchFaultsOf(const Chain& chain, const Audio& tone, double toneHz, std::set<double>& factors) {
    constexpr double halfSeconds = 0.05;
    const Rendered result = render(cpuEngine(), chain, tone);
    std::string faults;
    for (const TimeMap::Segment& segment : result.timeMap.segments) {
        // In a crossfade the phase glides from one side's to the other's, which bends the pitch.
        Span alone{segment.outputBegin, segment.outputEnd};
        for (const TimeMap::Segment& other : result.timeMap.segments)
            if (&other < &segment)
                alone.begin = std::max(alone.begin, other.outputEnd);
            else if (&other > &segment)
                alone.end = std::min(alone.end, other.outputBegin);
        if (alone.seconds() < 3 * halfSeconds)
            continue;
        const double middle = (alone.begin + alone.end) / 2;
        const Audio part = slice(result.audio, framesWithin(result.audio, middle - halfSeconds, middle + halfSeconds));
        const double expectedHz = toneHz * segment.pitchFactor;
        const double heardHz = frequencyHz(part, expectedHz);
        if (std::abs(heardHz / expectedHz - 1) > 0.003 || amplitudeAt(part, heardHz) < 0.3 * rms(part))
            faults += fmt::format("at {:.3f} s the map says {:.1f} Hz, and the nearest tone is at {:.1f} Hz\n", middle,
                                  expectedHz, heardHz);
        factors.insert(segment.pitchFactor);
    }
    return faults;
}

Step tapNamed(const std::string& name) {
    Step tap = makeStep(*catalogue().find("Tap"));
    tap.setting("name") = Setting::fixed(name);
    return tap;
}

} // namespace

class AlignmentTest : public QObject {
    Q_OBJECT

    Sandbox m_box;
    std::string m_response;
    std::map<Verdict::Kind, int> m_verdicts;
    std::set<std::string> m_typesHeard; // Of the steps after which a click was found in the output.

    // Runs the chain after a tap and with a pair, whose click is at another time. Returns the faults.
    std::string faultsOf(Chain chain, int copies) {
        Step steps = std::exchange(chain.root, Chain().root);
        chain.root.children = {tapNamed("first"), std::move(steps)};
        bool takesPair = true;
        forEachStep(chain.root, [&](Step& step, int) {
            takesPair = takesPair && !step.schema->appendsClips;
            if (step.schema->clipsParameter() != nullptr)
                step.setting("clips_path") = Setting::fixed((m_box / "partners").string());
            if (step.schema->type == "ApplyImpulseResponse")
                step.setting("ir_path") = Setting::fixed(m_response);
        });
        assignIds(chain);
        std::string faults;
        for (int copy = 0; copy < copies; ++copy) {
            // Golden-ratio steps spread the clicks over the clip.
            const auto frameFor = [&](double start) {
                return Frames((0.05 + 0.9 * std::fmod(start + 0.618034 * copy, 1)) * clipSeconds * clipRate);
            };
            const Frames click = frameFor(0.5);
            const Frames pairClick = frameFor(0.2);
            const auto sourceWith = [&](Frames centre) {
                return std::make_shared<MemorySource>(std::make_shared<Audio>(clickAt(centre, 1 + copy % 2)));
            };
            std::map<std::string, MemorySink> sinks;
            Clip clip{.identity = {.key = QTest::currentDataTag(), .copy = copy},
                      .sources = {{sourceWith(click)}},
                      .sink = &sinks["output"],
                      .tapSink = [&](const std::string& name) {
                          const bool isAnothersVoice = name.starts_with("speaker") && name != "speaker1";
                          // The click cancels in a rest.
                          return isAnothersVoice || name == "rest" ? nullptr : &sinks[name];
                      }};
            if (takesPair)
                clip.sources.push_back({sourceWith(pairClick), SourceRecord::Role::Pair});
            const ClipResult result = cpuEngine().run(chain, clip, {.mapsTime = true});
            for (const auto& [name, sink] : sinks) {
                const Allowance allowed = allowanceFor(chain, result.record, name == "first" || name == "pair");
                Verdict verdict = judge(sink.audio, result.timeMap, name == "pair" ? pairClick : click, allowed);
                if (sink.audio.shape() != sinks["output"].audio.shape())
                    verdict.fault = "its shape is not the output's";
                if (!verdict.fault.empty())
                    faults += fmt::format("copy {}, {}: {}\n", copy, name, verdict.fault);
                ++m_verdicts[verdict.kind];
                for (const StepRecord& step : result.record.steps)
                    if (name == "output" && verdict.kind == Verdict::Kind::Found && step.applied)
                        m_typesHeard.insert(step.type);
            }
        }
        if (!faults.empty())
            qWarning().noquote() << chainToJson(chain, {}).c_str();
        return faults;
    }

    void verifyAligned(int copies) {
        QFETCH(Chain, chain);
        const std::string faults = faultsOf(chain, copies);
        QVERIFY2(faults.empty(), faults.c_str());
    }

private slots:
    void initTestCase() {
        m_response = m_box.write("response.wav", lateResponse(), Encoding::Float).string();
        // Other clips that cannot hide the click.
        for (unsigned speaker = 0; speaker < 4; ++speaker)
            m_box.write(fmt::format("partners/{}/a.wav", speaker), whiteNoise({1, 30000, clipRate}, speaker, 0.001));
    }

    void aWrongMapIsNoticed() {
        const Audio audio = clickAt(8000, 1);
        const auto faultWith = [&](const TimeMap& map) { return judge(audio, map, 8000, {}).fault; };
        QCOMPARE(faultWith({{{0, 1.5, 0, 1.5}}}), "");
        VERIFY_CONTAINS(faultWith({{{0, 1.5, 0.0004, 1.5004}}}), "there is no click");
        VERIFY_CONTAINS(faultWith({{{0, 1, 0, 1}, {0.25, 0.75, 1, 1.5}}}), "there is no click at 1.25");
        VERIFY_CONTAINS(faultWith({{{1, 1.5, 1, 1.5}}}), "still heard");
    }

    void everyStep_data() {
        QTest::addColumn<Chain>("chain");
        for (const Schema* schema : catalogue().transforms)
            for (const Variant& variant : combinedVariants(*schema, {.allUpTo = 72, .rangeEnds = true}))
                if (!codecMayDropAClick(variant))
                    QTest::newRow(variant.name.c_str()) << variant.chain;
    }
    void everyStep() { verifyAligned(3); }

    void noiseThroughEveryCodec_data() {
        QTest::addColumn<Chain>("chain");
        for (const Variant& variant : combinedVariants(*catalogue().find("Codec"), {.allUpTo = 72, .rangeEnds = true}))
            if (stepOf(variant).setting("loss_rate") != Setting::fixed(1.0))
                QTest::newRow(variant.name.c_str()) << variant.chain;
    }
    void noiseThroughEveryCodec() {
        QFETCH(Chain, chain);
        const Audio noise = whiteNoise({1, clipRate / 2, clipRate}, 1, 0.3);
        const Rendered result = render(cpuEngine(), chain, noise);
        QCOMPARE(result.audio.shape(), noise.shape());
        VERIFY_NEAR(result.timeMap.toOutput(0.25).value_or(0), 0.25 + double(lagOf(noise, result.audio, 30)) / clipRate,
                    1e-9);
    }

    // Those that would pad the clip to minutes are left to the forecast's tests.
    void everyTimingStepAtItsLimits_data() {
        QTest::addColumn<Chain>("chain");
        for (const Schema* schema : catalogue().transforms)
            for (const Variant& variant : limitVariants(*schema))
                if (schema->category == Category::Time && variant.name.find("duration_s") == std::string::npos)
                    QTest::newRow(variant.name.c_str()) << variant.chain;
    }
    void everyTimingStepAtItsLimits() { verifyAligned(3); }

    void everyMovingStepOnARepeatedPart_data() {
        QTest::addColumn<Chain>("chain");
        std::size_t turn = 0;
        for (const Schema* schema : catalogue().transforms) {
            for (const Variant& nested : movingVariants(*schema)) {
                for (const char* mode : {"insert", "replace"}) {
                    // So long a part holds most of the clicks.
                    Chain chain = chainOf(fmt::format(
                        "{{'type': 'RepeatPart', 'part_duration': [0.9, 1.2], 'mode': '{}', 'crossfade_duration': {}}}",
                        mode, ++turn % 3 == 0 ? 0 : 0.005));
                    chain.root.children[0].children = {stepOf(nested)};
                    QTest::addRow("%s %s", mode, nested.name.c_str()) << chain;
                }
            }
        }
    }
    void everyMovingStepOnARepeatedPart() { verifyAligned(3); }

    // SONOLOOM_RANDOM_CHAINS asks for a longer search.
    void randomChains_data() {
        QTest::addColumn<Chain>("chain");
        std::vector<std::vector<Variant>> moving;
        for (const Schema* schema : catalogue().transforms)
            if (movesAudio(*schema))
                moving.push_back(movingVariants(*schema));
        for (int seed = 0; seed < std::max(100, qEnvironmentVariableIntValue("SONOLOOM_RANDOM_CHAINS")); ++seed) {
            std::mt19937 random(static_cast<unsigned>(seed));
            Chain chain;
            chain.root.setting("shuffle") = Setting::fixed(seed % 4 == 0);
            for (auto count = 2 + random() % 3; count > 0; --count) {
                const std::vector<Variant>& variants = moving[random() % moving.size()];
                chain.root.children.push_back(stepOf(variants[random() % variants.size()]));
            }
            chain.root.children.insert(chain.root.children.begin() + 1, tapNamed("second"));
            QTest::addRow("%d", seed) << chain;
        }
    }
    void randomChains() { verifyAligned(2); }

    void aToneHasThePitchThatTheMapSays() {
        const Audio tone = sine({1, Frames{4} * clipRate, clipRate}, 700);
        std::set<std::string> changePitch;
        for (const Schema* schema : catalogue().transforms) {
            const bool resamples = schema->category == Category::Time || schema->type == "Aliasing";
            for (const Variant& variant : resamples ? combinedVariants(*schema) : std::vector{usualVariant(*schema)}) {
                // A mask may silence the very part that is measured.
                if (schema->type == "TimeMask")
                    continue;
                Chain nested = chainOf("{'type': 'Speed', 'factor': 0.9}, "
                                       "{'type': 'RepeatPart', 'part_duration': 1.1, 'repeats': 2}");
                nested.root.children[1].children = {stepOf(variant)};
                assignIds(nested);
                std::set<double> alone;
                std::set<double> unused;
                const std::string faults = pitchFaultsOf(variant.chain, tone, 700, alone) +
                                           (resamples ? pitchFaultsOf(nested, tone, 700, unused) : "");
                QVERIFY2(faults.empty(), (variant.name + ": " + faults).c_str());
                QVERIFY2(!alone.empty() || variant.name != schema->type, variant.name.c_str());
                if (!alone.empty() && alone != std::set{1.0} && variant.chain.root.children[0].children.empty())
                    changePitch.insert(variant.name);
            }
        }
        QCOMPARE(fmt::format("{}", fmt::join(changePitch, "; ")), "PitchShift; Resample keep_rate=true; Speed");
    }

    void pitchIsKeptThroughSectionsAndUndone() {
        std::set<double> factors;
        const Chain lossy = chainOf("{'type': 'Speed', 'factor': 1.25}, {'type': 'PacketLoss', 'loss_rate': 0.3, "
                                    "'packet_duration': 0.0025, 'burst_packets': 1, 'concealment': 'silence'}");
        const Audio tone = sine({1, Frames{200} * 4000, 4000}, 700);
        VERIFY_AT_LEAST(render(cpuEngine(), lossy, tone).record.scratchDiskBytes, 1);
        QCOMPARE(pitchFaultsOf(lossy, tone, 700, factors), "");
        QVERIFY(factors == std::set{1.25});
        factors.clear();
        QCOMPARE(pitchFaultsOf(chainOf("{'type': 'Speed', 'factor': 0.5}, {'type': 'PitchShift', 'semitones': 12}"),
                               sine({1, clipRate, clipRate}, 700), 700, factors),
                 "");
        QVERIFY(factors == std::set{1.0});
    }

    void aChannelIsHeardWhereTheMapSays() {
        const Audio noise = whiteNoise({4, 2000, clipRate}, 1);
        const Rendered shuffled = render("{'type': 'ShuffleChannels'}, {'type': 'Reverse'}, "
                                         "{'type': 'ShuffleChannels'}, {'type': 'Reverse'}",
                                         noise);
        QCOMPARE(shuffled.timeMap.channels.size(), 4);
        for (int row = 0; row < 4; ++row)
            QVERIFY(std::equal(noise.row(row), noise.row(row) + 2000,
                               shuffled.audio.row(shuffled.timeMap.channels[std::size_t(row)])));
        QCOMPARE(render("{'type': 'ShuffleChannels'}, {'type': 'ToMono'}", noise).timeMap.channels, std::vector(4, 0));
        QVERIFY(render("{'type': 'Speed'}", noise).timeMap.channels.empty());
        QCOMPARE(render("{'type': 'RepeatPart', 'part_duration': 0.05, 'repeats': 3, "
                        "'part_transform': {'type': 'ShuffleChannels'}}",
                        noise)
                     .timeMap.channels,
                 std::vector(4, -1));
    }

    // The checks above say nothing of a click that lies on a cut or is erased, so such clicks must be few.
    void mostClicksWereJudged() {
        using enum Verdict::Kind;
        VERIFY_AT_MOST(m_verdicts[OnACut] + m_verdicts[Erased], 0.02 * m_verdicts[Found]);
        VERIFY_AT_LEAST(m_verdicts[Dropped], 0.05 * m_verdicts[Found]);
        for (const Schema* schema : catalogue().transforms)
            QVERIFY2(m_typesHeard.contains(std::string(schema->type)), schema->type.data());
    }
};

QTEST_GUILESS_MAIN(AlignmentTest)
#include "alignment_test.moc"
