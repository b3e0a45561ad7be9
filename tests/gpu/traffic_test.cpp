// Holds what a batch of unequal clips from the host costs on the emulated card: bytes, launches, copies and waits.
// A "pass" is as many bytes as the batch's input has.
#include "core/check/comparison.h"
#include "core/check/resident_clips.h"
#include "core/transforms/catalogue.h"
#include "tests/gpu/rig.h"
#include "tests/support/checks.h"

#include <QTest>

#include <list>
#include <map>

using namespace sonoloom;

namespace {

using Clips = std::vector<std::shared_ptr<const Audio>>;

constexpr int rate = 16000;
constexpr Frames responseFrames = rate / 2;

Clips unequalClips(int count, double shortestSeconds, double stepSeconds) {
    Clips clips;
    for (int index = 0; index < count; ++index)
        clips.push_back(demoSpeech(shortestSeconds + stepSeconds * index));
    return clips;
}

double bytesOf(const Shape& shape) {
    return double(sizeof(float) * shape.rows * shape.frames);
}

double bytesOf(const Clips& clips) {
    double bytes = 0;
    for (const auto& clip : clips)
        bytes += bytesOf(clip->shape());
    return bytes;
}

double bytesOnCard(const emulator::Counters& counted) {
    return double(counted.kernelReadBytes + counted.kernelWrittenBytes + counted.fftBytes + 2 * counted.movedBytes);
}

void print(const emulator::Counters& counted, double passBytes) {
    qInfo("%.1f passes on the card, %.1f of them FFTs and %.2f copies; %.3f up, %.3f down; %d launches, %d FFT calls, "
          "%d copy calls, %d waits",
          bytesOnCard(counted) / passBytes, double(counted.fftBytes) / passBytes,
          double(2 * counted.movedBytes) / passBytes, double(counted.uploadedBytes) / passBytes,
          double(counted.downloadedBytes) / passBytes, int(counted.launches), int(counted.fftCalls),
          int(counted.copies), int(counted.synchronises));
}

struct OpCase {
    Op op;
    Shape second; // The other input; with no rows if there is none.
    Shape output; // With no rows for a Reduce.
};

Mel eightyBands(Frames frames) {
    Mel op{.cut = {.inputFrames = frames, .length = 400, .hop = 160},
           .fftSize = 512,
           .window = std::vector(400, 1.0F),
           .weights = std::vector(80 * 6, 0.5F)};
    for (int band = 0; band < 80; ++band)
        op.bands.push_back({3 * band, 6, 6 * band});
    return op;
}

OpCase caseOf(const QString& name, const Shape& input) {
    const Frames frames = input.frames;
    const Shape longer{1, frames * 10 / 9, rate};
    const std::map<QString, OpCase> cases{
        {"Map", {Map{Map::Formula::Mix}, input, input}},
        {"Noise", {Noise{1, 2}, {}, input}},
        {"Splice", {Splice{{Piece{.place = input.range(), .source = frames - 1, .reversed = true}}}, {}, input}},
        {"Envelope", {Envelope{{{input.range(), -6, 3, Envelope::Curve::Decibels}}}, {}, input}},
        {"Interpolate", {Interpolate{0.9}, {}, longer}},
        {"Remix", {Remix{{0}}, {}, input}},
        {"Mask", {Mask{false, {{20, 90}}}, {}, input}},
        {"Reduce", {Reduce{}, {}, {}}},
        {"Reduce, ranks", {Reduce{.measure = Reduce::Measure::Digits}, {}, {}}},
        {"Biquads", {Biquads{.sections = {{0.2, 0.3, 0.1, -0.5, 0.2}, {1, -1, 0, -0.9, 0}}, .count = 2}, {}, input}},
        {"PeakDecay", {PeakDecay{0.999}, {}, input}},
        {"Convolve", {Convolve{.responseFrames = responseFrames}, {1, responseFrames, rate}, input}},
        {"Resample", {Resample::byStep(0.9), {}, longer}},
        {"Stretch", {Stretch{.rate = 0.9}, {}, longer}},
        {"Mel", {eightyBands(frames), {}, {80, (frames - 400) / 160, rate / 160}}},
    };
    return cases.at(name);
}

} // namespace

class TrafficTest : public QObject {
    Q_OBJECT

    const emulator::Control& m_card = test::useEmulatedCard();
    const Clips m_clips = unequalClips(8, 2, 0.5);
    Engine m_engine{{.device = "cuda", .threads = 1}};
    double m_outputBytes = 0; // Of the last count().

    emulator::Counters count(const Chain& chain, const Clips& clips, bool tracesPages = false) {
        m_card.configure({.tracesPages = tracesPages});
        m_outputBytes = 0;
        for (const Rendering& rendering : renderClips(m_engine, chain, clips))
            m_outputBytes += bytesOf(rendering.audio.shape());
        return m_card.counters();
    }

    // What a first batch uploads beyond the same batch run again, which has the same clips and descriptors.
    std::size_t soundBytesUploaded(const Chain& chain, const Clips& clips) {
        m_engine.rescanSounds();
        const std::size_t firstBytes = count(chain, clips).uploadedBytes;
        return firstBytes - count(chain, clips).uploadedBytes;
    }

    // Minutes of audio would fill the transfer buffers, which costs waits for each megabyte and not for each clip. A
    // speaker's transform is launched for each turn.
    static void makeAsShortAsOtherSteps(Chain& chain, const Clips& partners) {
        std::vector<Clip> clips;
        for (const auto& audio : partners)
            clips.push_back({.identity = {.key = "partner " + std::to_string(clips.size())},
                             .sources = {{std::make_shared<MemorySource>(audio)}}});
        chain.inputClips = clipsOfCall(clips);
        Step& step = chain.root.children[0];
        step.setting("clips_path") = Setting::fixed(std::string(inputPath));
        step.setting("duration") = Setting::fixed(0.6);
        step.children.clear();
    }

private slots:
    void initTestCase() {
        if (!emulator::canTracePages)
            QSKIP("The emulator traces pages only on x86-64.");
    }

    void eachOp_data() {
        QTest::addColumn<double>("mostPasses");
        QTest::addColumn<int>("launches");
        QTest::addColumn<int>("fftCalls");
        QTest::newRow("Map") << 3.2 << 1 << 0;
        for (const char* name : {"Noise", "Splice", "Envelope", "Remix", "Mask"})
            QTest::newRow(name) << 2.1 << 1 << 0;
        QTest::newRow("Interpolate") << 2.2 << 1 << 0;
        QTest::newRow("Reduce") << 1.1 << 2 << 0;
        QTest::newRow("Reduce, ranks") << 1.6 << 2 << 0;
        QTest::newRow("Biquads") << 2.35 << 2 << 0;
        QTest::newRow("PeakDecay") << 3.2 << 3 << 0;
        QTest::newRow("Convolve") << 2.8 << 2 << 0;
        QTest::newRow("Resample") << 2.2 << 1 << 0;
        QTest::newRow("Stretch") << 7.4 << 5 << 0;
        QTest::newRow("Mel") << 1.6 << 1 << 0;
    }

    void eachOp() {
        QFETCH(double, mostPasses);
        QFETCH(int, launches);
        QFETCH(int, fftCalls);
        test::Rig rig;
        std::list<OpCase> cases;
        std::list<std::array<View, 2>> inputs;
        std::vector<Task> tasks;
        double leastBytes = 0;
        for (const auto& clip : m_clips) {
            const auto& [op, second, output] = cases.emplace_back(caseOf(QTest::currentDataTag(), clip->shape()));
            inputs.push_back({rig.upload(*clip), second.rows > 0 ? rig.upload(test::whiteNoise(second, 1)) : View()});
            const View target =
                output.rows > 0 ? rig.signal(output.rows, output.frames) : View{nullptr, 0, 1, clip->shape().range()};
            tasks.push_back({&op, inputs.back(), target, {0.5, 0.25}, rig.allocate(carryBytes(op, 1))});
            leastBytes += bytesOf(clip->shape()) + bytesOf(second) + bytesOf(output);
        }
        void* scratch = rig.allocate(cudaScratchBytes(tasks));
        rig.backend->finish();
        m_card.configure({.tracesPages = true});
        rig.backend->run(tasks, scratch, rig.elapsedMs);
        QCOMPARE(m_card.counters().synchronises, 0);
        rig.backend->finish();

        const emulator::Counters counted = m_card.counters();
        print(counted, bytesOf(m_clips));
        qInfo("%.1f passes at the least", leastBytes / bytesOf(m_clips));
        VERIFY_BETWEEN(bytesOnCard(counted), leastBytes, mostPasses * bytesOf(m_clips));
        QCOMPARE(counted.launches, launches);
        VERIFY_AT_MOST(counted.fftCalls, fftCalls);
        // One upload of descriptors, and a fill after the last slot for each way of the FFT.
        VERIFY_AT_MOST(counted.copies, fftCalls > 0 ? 3 : 1);
        VERIFY_AT_MOST(double(counted.uploadedBytes), 40 * kibibyte);
        QCOMPARE(counted.downloadedBytes + counted.movedBytes, 0);
    }

    void eachChain_data() {
        QTest::addColumn<int>("index");
        QTest::addColumn<double>("mostPasses");
        QTest::addColumn<int>("launches");
        QTest::newRow("A") << 0 << 6.0 << 8;
        QTest::newRow("B") << 1 << 21.0 << 15;
        QTest::newRow("C") << 2 << 16.0 << 15;
    }

    // The first batch brings the sounds to the card.
    void eachChain() {
        QFETCH(int, index);
        QFETCH(double, mostPasses);
        QFETCH(int, launches);
        const Chain chain = timedChains()[index].parse();
        const double passBytes = bytesOf(m_clips);
        count(chain, m_clips);
        const emulator::Counters counted = count(chain, m_clips, true);
        print(counted, passBytes);
        VERIFY_BETWEEN(bytesOnCard(counted) / passBytes, 2, mostPasses);
        VERIFY_BETWEEN(double(counted.uploadedBytes) / passBytes, 1, 1.02);
        QCOMPARE(double(counted.downloadedBytes), m_outputBytes);
        VERIFY_AT_MOST(counted.launches, launches);
        QCOMPARE(counted.fftCalls, 0);
        QCOMPARE(counted.synchronises, 1);

        // Only a clip's way in and out costs calls for each clip. More draws may bring one more sub-launch.
        const emulator::Counters many = count(chain, unequalClips(32, 0.2, 0.005));
        VERIFY_AT_MOST(many.launches, launches + 3);
        QCOMPARE(many.synchronises, 1);
        VERIFY_AT_MOST(many.copies, 2 * 32 + launches);
    }

    // The codecs deal with each clip on its own. More clips may draw a few more FFT sizes or ops.
    void noOtherTransformLaunchesOrWaitsForEachClip() {
        const Clips few = unequalClips(2, 0.1, 0.001);
        const Clips many = unequalClips(32, 0.1, 0.001);
        for (const Schema* schema : catalogue().transforms) {
            if (schema->runsOnHost)
                continue;
            Chain chain = probeChain(*schema);
            if (schema->appendsClips)
                makeAsShortAsOtherSteps(chain, many);
            const emulator::Counters less = count(chain, few);
            const emulator::Counters more = count(chain, many);
            QVERIFY2(more.launches <= less.launches + 7 && more.synchronises == less.synchronises,
                     std::string(schema->type).c_str());
        }
    }

    // Each clip is longer than the noise, which is kept looped to the longest clip's 32,000 frames, rounded up.
    void aSoundIsUploadedOnceInABatch() {
        const Chain chain = NamedChain{"", R"({"type": "ApplyImpulseResponse", "ir_path": "demo:rooms/office.flac"},
            {"type": "AddBackgroundNoise", "sounds_path": "demo:rooms/classroom.flac"})"}
                                .parse();
        QCOMPARE(soundBytesUploaded(chain, unequalClips(6, 1, 0.2)), sizeof(float) * (6432 + 32768));
    }

    void spansThatOverlapAreSharedAndUnchanged() {
        const Chain chain =
            NamedChain{"", R"({"type": "AddBackgroundNoise", "sounds_path": "demo:noise/fan.flac"})"}.parse();
        const Clips clips = unequalClips(20, 0.3, 0.1);
        QCOMPARE(soundBytesUploaded(chain, clips), sizeof(float) * 80000);
        const std::vector<Rendering> together = renderClips(m_engine, chain, clips);
        for (std::size_t key = 0; key < clips.size(); ++key) {
            // With nothing on the card, a clip alone uploads its own span.
            m_engine.rescanSounds();
            QVERIFY(renderClips(m_engine, chain, {&clips[key], 1}, key)[0].audio == together[key].audio);
        }
    }

    void clipsOnTheCardAreNotCopied() {
        const Chain chain = NamedChain{"", R"({"type": "Gain"})"}.parse();
        ResidentClips resident(m_engine.device(), *m_clips[0], 32);
        m_card.configure({});
        resident.render(m_engine, chain, 0);
        // The gain, which also looks for NaN; what ends that search; and its way to the host.
        QCOMPARE(m_card.counters().launches, 3);
        QCOMPARE(m_card.counters().copies, 1);
        QCOMPARE(m_card.counters().synchronises, 1);
        QCOMPARE(m_card.counters().downloadedBytes, 0);
    }

    // One for each clip's way to the host, and the last.
    void aCodecWaitsOnceForEachClip() {
        const Chain chain = NamedChain{"", R"({"type": "Codec", "codec": "mulaw"})"}.parse();
        const emulator::Counters counted = count(chain, m_clips);
        QCOMPARE(counted.synchronises, std::ssize(m_clips) + 1);
        QCOMPARE(double(counted.downloadedBytes), 2 * bytesOf(m_clips));
    }
};

QTEST_GUILESS_MAIN(TrafficTest)
#include "traffic_test.moc"
