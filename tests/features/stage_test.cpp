// A chain's "features" block: its rules, its values, its draws, its memory and its files.
#include "core/base/error.h"
#include "core/batch/apply.h"
#include "core/chain/chain_file.h"
#include "core/engine/device/cuda_loader.h"
#include "core/engine/record_json.h"
#include "core/transforms/catalogue.h"
#include "tests/batch/batch_rig.h"

#include <cstring>
#include <numeric>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

constexpr int rate = 16000;
const std::string specAugment = "'transforms': [{'type': 'SpecTimeWarp', 'window': 20}, "
                                "{'type': 'SpecFrequencyMask'}, {'type': 'SpecTimeMask', 'p': 0.9}]";

// `block` is what goes between the braces of "features".
Chain withFeatures(const std::string& block, const std::string& steps = "") {
    std::string text = "{'sonoloom': 1, 'transforms': [" + steps + "], 'features': {" + block + "}}";
    std::ranges::replace(text, '\'', '"');
    return parseChain(catalogue(), text);
}

Rendered featuresOf(const std::string& block, const Audio& input, const ClipIdentity& identity = {}) {
    return render(cpuEngine(), withFeatures(block), input, identity);
}

std::span<const float> valuesOf(const Audio& audio) {
    return {audio.row(0), std::size_t(audio.shape().rows * audio.shape().frames)};
}

// Checks the header against the format's definition, and reads what follows it.
Audio readArray(const std::filesystem::path& file, const Shape& shape) {
    const std::string bytes = bytesOf(file);
    const std::size_t start = 10 + std::size_t(std::uint8_t(bytes.at(8))) + 256 * std::size_t(bytes.at(9));
    const std::string literal =
        fmt::format("{{'descr': '<f4', 'fortran_order': True, 'shape': ({}, {}), }}", shape.rows, shape.frames);
    Audio array(shape);
    if (!bytes.starts_with("\x93NUMPY\x01") || bytes.find(literal) != 10 || start % 64 != 0 ||
        bytes.at(start - 1) != '\n' || bytes.size() != start + valuesOf(array).size_bytes())
        throw std::runtime_error("Not that array: " + bytes.substr(10, start - 10));
    for (int row = 0; row < shape.rows; ++row)
        for (Frames frame = 0; frame < shape.frames; ++frame)
            std::memcpy(array.row(row) + frame, bytes.data() + start + 4 * (frame * shape.rows + row), 4);
    return array;
}

} // namespace

class StageTest : public QObject {
    Q_OBJECT

    static void listBlocks() {
        QTest::addColumn<QString>("block");
        for (const std::string& block : std::vector<std::string>{
                 "'type': 'KaldiFbank'", "'type': 'KaldiFbank', 'snip_edges': false, 'dither': 0.01, " + specAugment,
                 "'type': 'KaldiFbank', 'frame_length': 3, 'frame_shift': 30, 'num_mel_bins': 5",
                 "'type': 'LibrosaMel', 'n_fft': 400, 'hop_length': 160, 'n_mels': 40, 'pad_mode': 'reflect', " +
                     specAugment})
            QTest::newRow(block.c_str()) << QString::fromStdString(block);
    }

private slots:
    void theBlockSurvivesSaving() {
        const Chain chain = withFeatures("'type': 'LibrosaMel', 'n_mels': 64, " + specAugment, "{'type': 'Gain'}");
        QVERIFY(parseChain(catalogue(), chainToJson(chain, {})) == chain);
        QCOMPARE(findStep(chain, "spectimemask")->p, 0.9);
        QVERIFY(!parseChain(catalogue(), R"({"sonoloom": 1, "transforms": [], "features": null})").features);
    }

    void aBadBlockIsRefusedWithItsPlace() {
        const auto refusal = [](const std::string& block, const std::string& steps = "") {
            return errorOf([&] { withFeatures(block, steps); });
        };
        VERIFY_CONTAINS(refusal("'type': 'KaldiFBank'"), "did you mean \"KaldiFbank\"");
        VERIFY_CONTAINS(refusal(""), R"(such as {"type": "KaldiFbank"})");
        VERIFY_CONTAINS(refusal("'type': 'KaldiFbank', 'num_mel_bins': [40, 80]"), "features.num_mel_bins: one value");
        VERIFY_CONTAINS(refusal("'type': 'KaldiFbank', 'p': 0.5"), "features.p: every clip gets features");
        VERIFY_CONTAINS(refusal("'type': 'KaldiFbank', 'high_freq': 10"), "high_freq must be over low_freq");
        VERIFY_CONTAINS(refusal("'type': 'LibrosaMel', 'win_length': 4096"), "win_length must be");
        VERIFY_CONTAINS(refusal("'type': 'LibrosaMel', 'transforms': [{'type': 'Gain'}]"),
                        "features.transforms[0].type: Gain changes audio");
        VERIFY_CONTAINS(refusal("'type': 'LibrosaMel'", "{'type': 'SpecTimeMask'}"), "SpecTimeMask changes features");
        VERIFY_CONTAINS(refusal("'type': 'LibrosaMel', 'id': 'gain'", "{'type': 'Gain', 'id': 'gain'}"),
                        "another step has the id");
        Chain built;
        built.features = makeStep(*catalogue().find("Gain"));
        VERIFY_CONTAINS(errorOf([&] { validateChain(built); }), "features: Gain changes audio");
    }

    // Triangles of height 1 sum to 1 between the first and the last peak, so the bands hold all of a tone's power:
    // by Parseval, the FFT's size times the windowed frame's energy, halved for one side of the spectrum.
    void theBandsHoldATonesPowerAtItsFrequency() {
        const Audio tone = sine({1, rate, rate}, 1000, 0.5);
        const auto check = [&](const std::string& block, int fftSize, int loudestBand) {
            const Audio features = featuresOf(block, tone).audio;
            std::vector<double> powers(std::size_t(features.shape().rows));
            for (int band = 0; band < features.shape().rows; ++band)
                powers[band] = std::exp(features.row(band)[50]);
            VERIFY_NEAR(std::accumulate(powers.begin(), powers.end(), 0.0) / (fftSize * 400 * 0.125 * 0.375 / 2), 1,
                        0.003);
            QCOMPARE(std::ranges::max_element(powers) - powers.begin(), loudestBand);
        };
        // 1 kHz is 1000 mels of the 2840 up to 8 kHz, so of 17 even steps the sixth ends there.
        check("'type': 'KaldiFbank', 'num_mel_bins': 16, 'low_freq': 0, 'window_type': 'hanning', "
              "'preemphasis_coefficient': 0",
              512, 5);
        // On Slaney's scale it is 15 of 45.2.
        check("'type': 'LibrosaMel', 'n_fft': 400, 'hop_length': 160, 'n_mels': 29, 'norm': 'none', 'log': 'natural'",
              400, 9);
    }

    void theRecordDescribesFeaturesAndAudio() {
        const Rendered made = featuresOf("'type': 'LibrosaMel'", whiteNoise({2, 22050, 22050}, 1));
        QVERIFY((made.audio.shape() == Shape{128, 44, 43}));
        QVERIFY((made.record.output == Shape{2, 22050, 22050}));
        nlohmann::ordered_json row;
        writeRecord(made.record, false, row);
        QCOMPARE(row["features"].dump(), R"({"bands":128,"frames":44,"frame_rate":43.06640625,"first_centre":0.0})");
    }

    void tapsAndTheWindowGetAudio() {
        const Audio input = speech(rate, 1);
        const Chain chain = withFeatures("'type': 'KaldiFbank', 'dither': 1", "{'type': 'Tap'}");
        const Rendered made = render(cpuEngine(), chain, input);
        QCOMPARE(made.audio.shape().rows, 80);
        QVERIFY(made.taps.at("clean") == input);
        MemorySink sink;
        const Clip clip{{}, {{std::make_shared<MemorySource>(std::make_shared<Audio>(input))}}, &sink};
        QVERIFY(!cpuEngine().run(chain, clip, {.audioOnly = true}).record.features);
        QVERIFY(sink.audio == input);
        QVERIFY(featuresOf("'type': 'KaldiFbank', 'enabled': false", input).audio == input);
    }

    void severalChannelsBecomeOne() {
        const Audio stereo = whiteNoise({2, 4000, rate}, 2);
        Audio left({1, 4000, rate});
        std::copy_n(stereo.row(0), 4000, left.row(0));
        const auto of = [](const Audio& input) { return featuresOf("'type': 'KaldiFbank'", input).audio; };
        QVERIFY(of(stereo) == of(render("{'type': 'ToMono'}", stereo).audio));
        QVERIFY(featuresOf("'type': 'KaldiFbank', 'channels': 'first'", stereo).audio == of(left));
    }

    void shortSilentAndEmptyClipsHaveAResult_data() { listBlocks(); }
    void shortSilentAndEmptyClipsHaveAResult() {
        QFETCH(QString, block);
        for (const Frames frames : {0, 1, 2, 47, 399, 400, 401}) {
            for (const double level : {0.0, 0.5, 1e30}) {
                const Audio features = featuresOf(block.toStdString(), whiteNoise({1, frames, rate}, 3, level)).audio;
                QCOMPARE(features.shape().frames > 0, frames > 0);
                QVERIFY(std::ranges::all_of(valuesOf(features), [](float value) { return std::isfinite(value); }));
            }
        }
    }

    void aClipUnderAFrameIsPaddedWithSilence() {
        const Audio input = whiteNoise({1, 150, rate}, 4);
        const Rendered made = featuresOf("'type': 'KaldiFbank'", input);
        QVERIFY(made.warns("too short for a frame"));
        QVERIFY(made.audio == featuresOf("'type': 'KaldiFbank'", slice(input, {0, 400})).audio);
    }

    void bandsThatDoNotFitTheRateAreNamed() {
        const Audio input = whiteNoise({1, 4000, 8000}, 5);
        QVERIFY(featuresOf("'type': 'KaldiFbank', 'high_freq': 7600", input).warns("lowered from 7600 Hz to 4000 Hz"));
        QVERIFY(featuresOf("'type': 'KaldiFbank', 'num_mel_bins': 200", input).warns("cover no FFT bin"));
        VERIFY_CONTAINS(errorOf([&] { featuresOf("'type': 'LibrosaMel', 'fmin': 5000", input); }), "no room");
        QCOMPARE(errorOf([] { cpuEngine().check(withFeatures("'type': 'LibrosaMel', 'fmin': 20000")); }), "");
    }

    void masksLieWhereTheRecordSays() {
        const Audio input = speech(rate, 2);
        const Audio plain = featuresOf("'type': 'KaldiFbank'", input).audio;
        const std::span values = valuesOf(plain);
        const double mean = std::accumulate(values.begin(), values.end(), 0.0) / double(values.size());
        for (const bool ofBands : {true, false}) {
            const std::string step = ofBands ? "'SpecFrequencyMask'" : "'SpecTimeMask', 'fill': 'zero'";
            double widest = 0;
            for (std::uint64_t seed = 0; seed < 60; ++seed) {
                const Rendered made = featuresOf(
                    "'type': 'KaldiFbank', 'transforms': [{'id': 'm', 'type': " + step + "}]", input, {seed});
                Audio expected = plain;
                for (const std::string suffix : {"", "_2"}) {
                    const auto start = Frames(made.number("m", "start" + suffix));
                    const FrameRange span{start, start + Frames(made.number("m", "width" + suffix))};
                    QVERIFY(span.end <= (ofBands ? 80 : plain.shape().frames));
                    widest = std::max(widest, double(span.size()));
                    for (int band = 0; band < 80; ++band)
                        for (Frames frame = 0; frame < plain.shape().frames; ++frame)
                            if (span.holds(ofBands ? band : frame))
                                expected.row(band)[frame] = ofBands ? float(mean) : 0;
                }
                VERIFY_AT_LEAST(agreementDb(expected, made.audio), 120);
            }
            QCOMPARE(widest, ofBands ? 27 : std::floor(0.2 * double(plain.shape().frames)));
        }
    }

    void aWarpMovesOneFrameAndKeepsTheEnds() {
        const Audio input = speech(rate, 2);
        const std::string block = "'type': 'KaldiFbank', 'transforms': [{'id': 'w', 'type': 'SpecTimeWarp'}]";
        const Audio plain = featuresOf("'type': 'KaldiFbank'", input).audio;
        const auto frameOf = [](const Audio& features, Frames frame) { return slice(features, {frame, frame + 1}); };
        const Frames last = plain.shape().frames - 1;
        Frames furthest = 0;
        for (std::uint64_t seed = 0; seed < 40; ++seed) {
            const Rendered made = featuresOf(block, input, {seed});
            const auto from = Frames(made.number("w", "from"));
            const auto to = Frames(made.number("w", "to"));
            furthest = std::max(furthest, std::abs(to - from));
            for (const auto& [before, after] : {std::pair{from, to}, {0, 0}, {last, last}})
                VERIFY_AT_LEAST(agreementDb(frameOf(plain, before), frameOf(made.audio, after)), 120);
        }
        VERIFY_BETWEEN(double(furthest), 70, 80);
        QVERIFY(featuresOf(block, speech(rate, 1)).warns("not warped"));
    }

    void tilesGiveTheSameBitsWithinTheForecast_data() { listBlocks(); }
    void tilesGiveTheSameBitsWithinTheForecast() {
        QFETCH(QString, block);
        const Chain chain = withFeatures(block.toStdString(), "{'type': 'HighPassFilter'}, {'type': 'Speed'}");
        const Audio input = whiteNoise({2, 70 * rate + 7, rate}, 6);
        Engine small({.device = "cpu", .threads = 1, .memoryBytes = 4 * mebibyte});
        for (Engine* engine : {&cpuEngine(), &small}) {
            const Forecast forecast = engine->plan(chain, input.shape(), DeviceKind::Cpu);
            QCOMPARE(forecast.tiled, engine == &small);
            for (std::uint64_t seed = 0; seed < 3; ++seed) {
                const Rendered made = render(*engine, chain, input, {seed});
                VERIFY_AT_MOST(double(made.record.peakBytes), forecast.peakBytes);
                VERIFY_AT_MOST(double(made.audio.shape().frames), forecast.longestFeatures.frames);
                QVERIFY(engine != &small || made.audio == render(cpuEngine(), chain, input, {seed}).audio);
            }
        }
    }

    void cudaAgreesWithTheCpu_data() { listBlocks(); }
    void cudaAgreesWithTheCpu() {
        QFETCH(QString, block);
        if (surveyCuda().devices.empty())
            qputenv("SONOLOOM_CUDA_PLUGIN", SONOLOOM_BUILD_DIR "/lib/libsonoloom_cuda_emulated.so");
        const Chain chain = withFeatures(block.toStdString());
        for (const auto& [budget, seconds] : {std::pair{gibibyte, 2}, {4 * mebibyte, 70}}) {
            const Audio input = whiteNoise({1, Frames{seconds} * rate, rate}, 7);
            Engine cuda({.device = "cuda", .threads = 1, .gpuMemoryBytes = budget});
            const Forecast forecast = cuda.plan(chain, input.shape(), DeviceKind::Cuda);
            QCOMPARE(forecast.tiled, budget < gibibyte);
            const Rendered made = render(cuda, chain, input);
            VERIFY_AT_MOST(double(made.record.peakBytes), forecast.peakBytes);
            VERIFY_AT_LEAST(agreementDb(render(cpuEngine(), chain, input).audio, made.audio), 90);
        }
    }

    void aBatchWritesResumesAndReplaysArrays() {
        BatchRig rig;
        rig.job.chain = withFeatures("'type': 'KaldiFbank', 'num_mel_bins': 23, " + specAugment,
                                     "{'type': 'Tap'}, {'type': 'AddGaussianNoise'}");
        rig.addClips(2, "flac");
        QCOMPARE(estimateBatch(rig.job).firstOutput, "000.aug0.npy");
        QCOMPARE(rig.run().written, 2);
        QCOMPARE(namesIn(rig / "out"),
                 "000.aug0.clean.flac 000.aug0.npy 001.aug0.clean.flac 001.aug0.npy chain.json manifest.jsonl");
        const Audio expected =
            render(cpuEngine(), rig.job.chain, readAudio(rig / "in/001.flac"), {0, "001.flac"}).audio;
        QVERIFY(readArray(rig / "out/001.aug0.npy", expected.shape()) == expected);
        QVERIFY(rig.rows()[1]["features"]["frames"] == expected.shape().frames && rig.rows()[1]["frames"] == 2037);

        const auto before = contentsOf(rig / "out");
        std::filesystem::remove(rig / "out/000.aug0.npy");
        const BatchProgress resumed = rig.run();
        QVERIFY(resumed.kept == 1 && resumed.written == 1 && contentsOf(rig / "out") == before);
        QCOMPARE(replayBatch(cpuEngine(), {rig / "out", rig / "again"}).differing, 0);
        QCOMPARE(bytesOf(rig / "again/000.aug0.npy"), before.at("000.aug0.npy"));
    }

    void noListPassesArraysOffAsAudio() {
        BatchRig rig;
        rig.job.chain = withFeatures("'type': 'KaldiFbank'");
        rig.addClips(1);
        rig.job.input = rig.write("data/wav.scp", "one " + (rig / "in/000.wav").string() + "\n").parent_path();
        QCOMPARE(bytesOf(rig.run().list), "aug0-one " + (rig / "out/one.aug0.npy").string() + "\n");
        QCOMPARE(namesIn(rig / "out"),
                 "chain.json feats.scp manifest.jsonl one.aug0.npy spk2utt utt2dur utt2num_frames utt2spk utt2uniq");
        rig.job.input = rig.write("nemo.json", R"({"audio_filepath": "in/000.wav"})");
        const Json entry = rowsOf(rig.run().list).at(0);
        QVERIFY(!entry.contains("audio_filepath") && textAt(entry, "feature_file") == rig / "out/000.aug0.npy");
    }

    void applyWritesALongArrayWholeOrNotAtAll() {
        const Sandbox box;
        const Audio input = whiteNoise({1, 100 * rate, rate}, 8);
        ApplyJob job{
            {.chain = withFeatures("'type': 'KaldiFbank'"), .input = box.write("in.wav", input, Encoding::Float)},
            box / "out.wav"};
        Engine small({.device = "cpu", .threads = 1, .memoryBytes = 2 * mebibyte});
        VERIFY_CONTAINS(errorOf([&] { applyChain(small, job); }), "must end in .npy");
        job.output = box / "out.npy";
        std::stop_source stop;
        const auto stopHalfway = [&](double share) { return share > 0.5 && stop.request_stop(); };
        QVERIFY_THROWS_EXCEPTION(Cancelled,
                                 applyChain(small, job, {.stop = stop.get_token(), .progress = stopHalfway}));
        QCOMPARE(namesIn(box / ""), "in.wav");
        applyChain(small, job);
        const Audio expected = render(cpuEngine(), job.settings.chain, input).audio;
        QVERIFY(readArray(job.output, expected.shape()) == expected);
        job.settings.chain.features.reset();
        VERIFY_CONTAINS(errorOf([&] { applyChain(small, job); }), "no \"features\" block");
    }
};

QTEST_GUILESS_MAIN(StageTest)
#include "stage_test.moc"
