// The early reflections in a tap, and its rest, in memory and as saved.
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "tests/batch/batch_rig.h"

#include <cmath>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

constexpr int phoneRate = 8000;
constexpr Frames earlyFrames = 400;
const std::string earlyTap = "{'type': 'Tap', 'early_ms': 50, 'rest': 'late'}, ";

// The direct sound is at frame 30 + 7 * row. A faint sample comes before it, and a larger reflection after it.
constexpr Frames largestFrame = 90;
Audio recordedRoom(int rows) {
    Audio response = whiteNoise({rows, 900, phoneRate}, 3, 0.04);
    for (int row = 0; row < rows; ++row) {
        std::fill_n(response.row(row), 40, 0.0F);
        response.row(row)[10] = 0.08F;
        response.row(row)[30 + 7 * row] = -0.1F;
        response.row(row)[largestFrame] = 0.9F;
    }
    return response;
}

// With each row of the response cut off at `end` + `endPerRow` * row.
Audio convolved(const Audio& input, const Audio& response, FrameRange kept, Frames end, Frames endPerRow = 0) {
    Audio output({input.shape().rows, kept.size(), phoneRate});
    for (int row = 0; row < input.shape().rows; ++row) {
        const int own = row % response.shape().rows;
        const float* samples = input.row(row);
        const float* coefficients = response.row(own);
        for (Frames frame = kept.begin; frame < kept.end; ++frame) {
            const Frames lags = std::min({frame + 1, response.shape().frames, end + endPerRow * own});
            double sum = 0;
            for (Frames lag = std::max<Frames>(0, frame - input.shape().frames + 1); lag < lags; ++lag)
                sum += double(coefficients[lag]) * samples[frame - lag];
            output.row(row)[frame - kept.begin] = float(sum);
        }
    }
    return output;
}

Audio scaled(Audio audio, double gain) {
    for (float& sample : std::span(audio.row(0), std::size_t(audio.shape().rows * audio.shape().frames)))
        sample = float(sample * gain);
    return audio;
}

struct Saved {
    Audio noisy;
    Audio clean;
    Audio rest;
    std::string warnings;

    double largestError() const { return peak(difference(difference(noisy, clean), rest)); }
};

Saved saveWithRest(const std::string& steps, Container format, Encoding encoding, const Audio& input,
                   std::size_t memoryBytes = gibibyte) {
    BatchRig rig("{'type': 'Tap', 'rest': 'rest'}, " + steps);
    rig.write("in/a.wav", input, Encoding::Float);
    rig.job.format = format;
    rig.job.encoding = encoding;
    Engine engine({.device = "cpu", .threads = 1, .memoryBytes = memoryBytes});
    runBatch(engine, rig.job);
    const Json row = rig.rows().at(0);
    const auto read = [&](const Json& name) { return readAudio(rig / "out" / name.get<std::string>()); };
    return {read(row.at("output")), read(row.at("taps").at("clean")), read(row.at("taps").at("rest")),
            row.at("warnings").dump()};
}

} // namespace

class TapsTest : public QObject {
    Q_OBJECT

    Sandbox m_folder;
    const Audio m_input = whiteNoise({2, 1200, phoneRate}, 1);

    std::string roomStep(int rows, const std::string& settings = "") const {
        const auto file = m_folder / fmt::format("room{}.wav", rows);
        if (!std::filesystem::exists(file))
            m_folder.write(file.filename(), recordedRoom(rows), Encoding::Float);
        return "{'type': 'ApplyImpulseResponse', 'ir_path': '" + file.string() + "'" + settings + "}";
    }

private slots:
    void initTestCase() { qputenv("SONOLOOM_CUDA_PLUGIN", SONOLOOM_BUILD_DIR "/lib/libsonoloom_cuda_emulated.so"); }

    void aRecordedRoomIsCutAfterItsDirectSound() {
        for (const int rows : {1, 2})
            for (const bool aligns : {true, false}) {
                const Audio response = recordedRoom(rows);
                const FrameRange kept = aligns ? FrameRange{largestFrame, largestFrame + 1200} : FrameRange{0, 2099};
                const Audio whole = convolved(m_input, response, kept, 900);
                const Audio early = convolved(m_input, response, kept, 30 + earlyFrames, 7);
                for (const char* level : {"rms", "peak", "none"})
                    for (const double wet : {1.0, 0.25}) {
                        const std::string room = roomStep(
                            rows, fmt::format(", 'level': '{}', 'wet': {}, 'align': {}, 'leave_length_unchanged': {}",
                                              level, wet, aligns, aligns));
                        const Rendered result = render(earlyTap + room, m_input);
                        QVERIFY(result.audio == render(room, m_input).audio);
                        const Audio dry = scaled(slice(m_input, {0, kept.size()}), 1 - wet);
                        const double gain = rms(difference(result.audio, dry)) / rms(whole);
                        VERIFY_AT_LEAST(agreementDb(scaled(early, gain), difference(result.taps.at("clean"), dry)),
                                        110);
                        VERIFY_AT_LEAST(agreementDb(scaled(difference(whole, early), gain), result.taps.at("late")),
                                        110);
                    }
            }
    }

    void aSimulatedRoomIsCutAfterItsDirectSound() {
        Audio click({1, 100, phoneRate});
        click.row(0)[0] = 1;
        for (const char* settings : {"'level': 'none'", "'align': true", "'mic_distance': 2"}) {
            const Rendered result = render(
                earlyTap + fmt::format("{{'type': 'Tap', 'name': 'dry'}}, {{'type': 'RoomSimulator', {}}}", settings),
                click);
            const Shape shape = result.audio.shape();
            const Frames direct = std::llround(result.timeMap.toOutput(0).value_or(-1) * phoneRate);
            const Audio early = slice(slice(result.audio, {0, direct + earlyFrames}), shape.range());
            VERIFY_AT_LEAST(agreementDb(early, result.taps.at("clean")), 110);
            VERIFY_AT_MOST(agreementDb(result.audio, early), 30);
            QVERIFY(result.taps.at("dry") == slice(click, {-direct, shape.frames - direct}));
        }
    }

    void tilesCudaAndTheForecastAgree() {
        const std::string steps = earlyTap + "{'type': 'Tap', 'name': 'dry', 'rest': 'wet', 'p': 0.7}, " +
                                  roomStep(2, ", 'wet': [0.5, 1]") +
                                  ", {'type': 'RoomSimulator', 'target_rt60': 0.2, 'calculation_mode': 'rt60'}";
        const Chain chain = chainOf(steps + ", {'type': 'Speed'}");
        const Audio input = whiteNoise({2, 200000, phoneRate}, 1);
        Engine small({.device = "cpu", .threads = 1, .memoryBytes = 6 * mebibyte});
        const Rendered whole = render(cpuEngine(), chain, input);
        const Rendered tiled = render(small, chain, input);
        QVERIFY(tiled.record.tiled && tiled.taps == whole.taps);
        VERIFY_AT_MOST(whole.record.peakBytes, cpuEngine().plan(chain, input.shape(), DeviceKind::Cpu).peakBytes);
        const Forecast plan = small.plan(chain, input.shape(), DeviceKind::Cpu);
        VERIFY_AT_MOST(tiled.record.peakBytes, plan.peakBytes);
        VERIFY_AT_MOST(tiled.record.scratchDiskBytes, plan.scratchDiskBytes);

        Engine cuda({.device = "cuda", .threads = 1});
        const Rendered onCard = render(cuda, chainOf(steps), m_input);
        for (const auto& [name, tap] : render(steps, m_input).taps)
            VERIFY_AT_LEAST(agreementDb(tap, onCard.taps.at(name)), 90);
        VERIFY_AT_MOST(onCard.record.peakBytes, cuda.plan(chainOf(steps), m_input.shape(), DeviceKind::Cuda).peakBytes);
    }

    void aBatchStaysWithinTheForecast() {
        for (const std::string& steps :
             {earlyTap + "{'type': 'AddGaussianNoise'}", earlyTap + roomStep(2), earlyTap + "{'type': 'RoomSimulator'}",
              earlyTap + "{'type': 'RepeatPart', 'part_transform': " + roomStep(1) + "}",
              earlyTap + "{'type': 'Speed'}, {'type': 'Tap', 'name': 'b', 'rest': 'c'}, {'type': 'AddGaussianSNR'}"})
            for (const bool makesFeatures : {false, true}) {
                BatchRig rig(steps);
                if (makesFeatures)
                    rig.job.chain.features = makeStep(*catalogue().features.front());
                assignIds(rig.job.chain);
                const Audio input = whiteNoise({makesFeatures ? 1 : 2, 30000, phoneRate}, 1, 0.1);
                rig.write("in/a.wav", input);
                std::size_t peakBytes = 0;
                QCOMPARE(rig.run({.finished = [&](const BatchRow& row) { peakBytes = row.record.peakBytes; }}).written,
                         1);
                VERIFY_BETWEEN(peakBytes, 1, cpuEngine().plan(rig.job.chain, input.shape(), DeviceKind::Cpu).peakBytes);
            }
    }

    void theSavedFilesAddUp() {
        const std::string noise = "{'type': 'AddGaussianSNR', 'snr_db': 15}, {'type': 'Speed'}, ";
        // With the second gain, the output and the tap are both clipped.
        for (const char* gain : {"{'type': 'Gain', 'gain_db': -1}", "{'type': 'Gain', 'gain_db': 7}"}) {
            for (const Container format : {Container::Wav, Container::Flac, Container::Aiff})
                for (const Encoding encoding : {Encoding::Pcm16, Encoding::Pcm24}) {
                    const Saved saved = saveWithRest(noise + gain, format, encoding, m_input);
                    QCOMPARE(saved.largestError(), 0.0);
                    VERIFY_AT_LEAST(rms(saved.rest), 0.02);
                    QVERIFY(saved.warnings.find("add up") == std::string::npos);
                }
            VERIFY_AT_MOST(saveWithRest(noise + gain, Container::Wav, Encoding::Float, m_input).largestError(), 1e-7);
        }
        const Audio tooLong = whiteNoise({2, 600000, phoneRate}, 1);
        QCOMPARE(saveWithRest("{'type': 'AddGaussianSNR', 'snr_db': 15}", Container::Wav, Encoding::Pcm24, tooLong,
                              4 * mebibyte)
                     .largestError(),
                 0.0);
    }

    void aSumThatCannotHoldIsWarnedOf() {
        const Saved lossy = saveWithRest("{'type': 'AddGaussianSNR'}", Container::Ogg, Encoding::Pcm16, m_input);
        VERIFY_CONTAINS(lossy.warnings, "the format is lossy");

        // The rest is twice the output. It needs a sample that 16 bits lack only when it is 1.
        const std::string inverts = "{'type': 'PolarityInversion'}";
        for (const float sample : {-0.5F + 0x1p-15F, -0.5F, -0.9F}) {
            BatchRig rig("{'type': 'Tap', 'rest': 'rest', 'follow_level': false}, " + inverts);
            Audio input({1, 100, phoneRate});
            input.row(0)[50] = sample;
            rig.write("in/a.wav", input);
            rig.run();
            const bool addsUp = readAudio(rig / "out/a.aug0.rest.wav") ==
                                difference(readAudio(rig / "out/a.aug0.wav"), readAudio(rig / "out/a.aug0.clean.wav"));
            QCOMPARE(addsUp, sample > -0.5F);
            QCOMPARE(rig.rows()[0]["warnings"].dump().find("do not add up") == std::string::npos, addsUp);
        }
    }

    void aRestNeedsANameOfItsOwn() {
        for (const char* none : {"{'type': 'Tap'}", "{'type': 'Tap', 'rest': ''}", "{'type': 'Tap', 'rest': null}"}) {
            const Rendered result = render(none, m_input);
            QVERIFY(result.taps.size() == 1 && result.record.steps[0].values.empty());
        }
        VERIFY_CONTAINS(errorOf([] { chainOf("{'type': 'Tap', 'name': ''}"); }), "a name of up to 40");
        VERIFY_CONTAINS(errorOf([] { chainOf("{'type': 'Tap', 'rest': '../a'}"); }), "a name of up to 40");
        VERIFY_CONTAINS(errorOf([] { chainOf("{'type': 'Tap', 'rest': 'clean'}"); }), "different names");
        for (const char* other : {"'name': 'noise'", "'name': 'b', 'rest': 'noise'"}) {
            const Rendered result = render(
                fmt::format("{{'type': 'Tap', 'rest': 'noise'}}, {{'type': 'AddGaussianSNR'}}, {{'type': 'Tap', {}}}",
                            other),
                m_input);
            QVERIFY(result.warns("another output is named \"noise\""));
            QVERIFY(result.taps.at("noise") ==
                    (result.taps.contains("b") ? difference(result.audio, m_input) : result.audio));
        }
    }
};

QTEST_GUILESS_MAIN(TapsTest)
#include "taps_test.moc"
