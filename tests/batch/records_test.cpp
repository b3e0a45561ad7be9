// Records read back as they were written, and one file is run as a batch would run it.
#include "core/batch/apply.h"
#include "core/chain/chain_file.h"
#include "core/engine/record_json.h"
#include "core/transforms/catalogue.h"
#include "tests/batch/batch_rig.h"

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

Record fullRecord() {
    return {.identity = {.seed = 18446744073709551615U, .copy = 3},
            .device = "cuda:1",
            .output = {2, 12345, 8000},
            .features = FeatureFacts{80, 152, 86.1328125, 0.0125},
            .warnings = {"One.", "Two."},
            .steps = {{"group", "OneOf", -1, true, false, {{"chosen", "gain"}}, 1.5, 900},
                      {"gain", "Gain", 0, true, false, {{"gain_db", -4.25}, {"count", 3.0}, {"flag", false}}, 0.5, 800},
                      {"shift", "Shift", -1, false}},
            .stages = {1, 2, 3, 4},
            .peakBytes = 1000,
            .forecastBytes = 2000,
            .reservedBytes = 3000,
            .scratchDiskBytes = 4000,
            .tiled = true,
            .memory = {{0.25, 10, -1}, {0.5, 20, 2}}};
}

Json rowOf(const Record& record, bool costs) {
    Json row;
    writeRecord(record, costs, row);
    return fromJsonText(toJsonText(row));
}

} // namespace

class RecordsTest : public QObject {
    Q_OBJECT

private slots:
    void aRecordReadsBackWithAndWithoutCosts() {
        for (const bool costs : {false, true}) {
            const Json row = rowOf(fullRecord(), costs);
            const Record record = readRecord(row);
            QCOMPARE(toJsonText(rowOf(record, costs)), toJsonText(row));
            QVERIFY(record.steps[1].values == fullRecord().steps[1].values);
            QCOMPARE(record.steps[1].parent, costs ? 0 : -1);
            QCOMPARE(record.memory.size(), costs ? 2 : 0);
        }
    }

    void theRecordsOfFormat1ReadWhole() {
        int count = 0;
        for (const Json& row : rowsOf(SONOLOOM_SOURCE_DIR "/tests/fixtures/format-1/job/folder/manifest.jsonl")) {
            if (row["status"] != "ok")
                continue;
            const Json again = rowOf(readRecord(row), false);
            for (const auto& [key, value] : again.items())
                QCOMPARE(toJsonText(value), toJsonText(row[key]));
            ++count;
        }
        QCOMPARE(count, 4);
    }

    void aWrongValueIsRefusedByItsKey() {
        const auto errorWith = [](const char* pointer, const Json& value) {
            Json row = rowOf(fullRecord(), true);
            row[Json::json_pointer(pointer)] = value;
            return errorOf([&] { readRecord(row); });
        };
        QCOMPARE(errorWith("/steps/1/time_ms", "0.5"), "steps[1].time_ms must be a number.");
        QCOMPARE(errorWith("/steps/1/peak_bytes", -8), "steps[1].peak_bytes is out of range.");
        QCOMPARE(errorWith("/steps/0/applied", 1), "steps[0].applied must be true or false.");
        QCOMPARE(errorWith("/steps/1/parent", "shift"), "steps[1].parent names no earlier step.");
        QCOMPARE(errorWith("/memory/1/step", 3), "memory[1].step is the index of no step.");
        QCOMPARE(errorWith("/steps", 3), "steps must be a list.");
        QCOMPARE(errorWith("/stages", "none"), "stages must be an object.");
        QCOMPARE(errorWith("/a_later_key", "any"), "");
    }

    void applyCanLeaveOutFeatures() {
        const BatchRig rig("{'type': 'AddGaussianNoise'}");
        const Audio input = whiteNoise({1, 4000, 8000}, 1);
        ApplyJob job{
            .settings = {.chain = rig.job.chain, .input = rig.write("in.wav", input, Encoding::Float), .seed = 5},
            .output = rig / "out/a.wav",
            .key = "key",
            .copy = 2};
        job.settings.chain.features = parseChain(catalogue(), R"({"sonoloom": 1, "transforms": [],
            "features": {"type": "KaldiFbank"}})")
                                          .features;
        applyChain(cpuEngine(), job, {.audioOnly = true});
        QCOMPARE(namesIn(rig / "out"), "a.wav");
        QVERIFY(readAudio(job.output) == render(cpuEngine(), rig.job.chain, input, {5, "key", 2}).audio);
    }
};

QTEST_APPLESS_MAIN(RecordsTest)
#include "records_test.moc"
