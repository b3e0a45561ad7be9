// The Profile tab, through previews, batches, soaks and files, on the CPU and the emulated card.
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "core/transforms/catalogue.h"
#include "tests/emulator/emulated_card.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/leaking_step.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "ui/chain/chain_tree.h"
#include "ui/chain/step_card.h"
#include "ui/look/controls.h"
#include "ui/look/theme.h"
#include "ui/profile/cost_table.h"
#include "ui/profile/timeline.h"

#include <QAbstractButton>
#include <QApplication>
#include <QLabel>
#include <QProcess>
#include <QProgressBar>
#include <QTest>
#include <QWheelEvent>

#include <nlohmann/json.hpp>

#include <set>

using namespace sonoloom;
using namespace sonoloom::test;
using ui::CostTable;

namespace {

constexpr auto threeSteps = R"([{"type": "PitchShift", "semitones": [1, 3]},
    {"type": "OneOf", "transforms": [{"type": "LowPassFilter"}]}, {"type": "Gain", "gain_db": -6}])";

// A window on a folder of noises with these lengths, the first of them on show.
struct ProfileRig : Rig {
    ProfileRig(const QString& device, const std::string& chain, std::initializer_list<Frames> lengths = {8000}) {
        press("Ctrl+N");
        settle();
        choose("Device", device);
        settle();
        for (int index = 100; const Frames frames : lengths)
            writeAudio(folder() / "set" / (std::to_string(index++) + ".wav"), whiteNoise({1, frames, 16000}, 5, 0.1));
        drop({folder() / "set"});
        loadChain(chain);
        if (bench().profiler.pinned() != nullptr)
            click("Unpin");
        settle();
    }

    const QTableWidgetItem& cell(const std::string& id, CostTable::Column column) {
        const auto* table = find<CostTable>("Time and memory per step");
        for (int row = 0; row < table->rowCount(); ++row)
            if (table->item(row, 0)->data(CostTable::StepId) == ui::text(id) && !table->isColumnHidden(column))
                return *table->item(row, column);
        throw std::runtime_error("The table shows no such figure for " + id);
    }

    double bar(const std::string& id, CostTable::Column column) {
        return cell(id, column).data(CostTable::Bar).toDouble();
    }
    // Whether the table has caught up with a job that has begun.
    bool showsSteps() {
        const auto* table = find<CostTable>("Time and memory per step");
        return !words("Profile summary").starts_with("Preview") && table->rowCount() > 0 &&
               !table->item(0, 0)->data(CostTable::StepId).toString().isEmpty();
    }

    std::string words(const QString& label) { return find<QLabel>(label)->text().toStdString(); }
    ui::Timeline& timeline() { return *find<ui::Timeline>("Timeline"); }

    // For each column of pixels in a graph, how many have the step's colour.
    std::vector<int> band(Counter counter, const std::string& id) {
        // Looking a control up handles events, which may lay the lanes out anew.
        ui::Timeline& graph = timeline();
        const QImage picture = graph.grab().toImage();
        const auto lane = std::ranges::find(graph.lanes().counters, counter, &ui::CounterLane::counter);
        if (lane == graph.lanes().counters.end())
            return {0};
        const QRect box = lane->box;
        const QColor colour = ui::theme().step(bench().document.colourIndex(id));
        std::vector<int> heights(box.width());
        for (int x = 0; x < box.width(); ++x)
            for (int y = box.top(); y <= box.bottom(); ++y)
                heights[x] += picture.pixelColor(box.left() + x, y) == colour ? 1 : 0;
        return heights;
    }

    void startBatch(const QString& output) {
        press("Ctrl+B");
        bench().batch.dismiss();
        type("Output folder", ui::pathText(folder() / ui::pathFrom(output)));
        settle();
        click("Start the batch");
        showTab("Profile"); // Once it is chosen, it stays when the batch ends.
    }

    void setCeiling(const QString& field, const QString& size) {
        whenAsked([=, this](QWidget&) { type(field, size); });
        press("Ctrl+,");
        settle();
    }

    void openFile(const Path& file) {
        answerWithFile(file);
        trigger("Open a trace or report…");
        settle();
    }

    void runCli(QProcess& program, const QString& arguments) const {
        program.setWorkingDirectory(ui::pathText(folder()));
        program.start(SONOLOOM_BUILD_DIR "/bin/sonoloom-cli", arguments.split(' '));
    }
};

} // namespace

class ProfileTest : public QObject {
    Q_OBJECT
private slots:
    void aPreviewsFiguresAreItsRecords_data() {
        QTest::addColumn<QString>("device");
        QTest::newRow("CPU") << "CPU";
        QTest::newRow("emulated GPU") << "CUDA emulator";
    }

    void aPreviewsFiguresAreItsRecords() {
        QFETCH(QString, device);
        const bool onCard = device != "CPU";
        ProfileRig rig(device, benchmarkChain('C'));
        const Record& record = rig.bench().profiler.previewed();
        QCOMPARE(record.device, onCard ? "CUDA emulator" : "cpu");
        VERIFY_CONTAINS(rig.words("Device in use"), device.toStdString());
        QCOMPARE(record.steps.size(), 3);
        for (const StepRecord& step : record.steps) {
            QVERIFY(step.timeMs > 0 && step.peakBytes > 0);
            VERIFY_NEAR(rig.bar(step.id, CostTable::Time), step.timeMs, 1e-5);
            QCOMPARE(rig.bar(step.id, CostTable::Peak), double(step.peakBytes));
            VERIFY_AT_LEAST(rig.cell(step.id, CostTable::Peak).data(CostTable::Forecast).toDouble(), step.peakBytes);
            if (!onCard)
                QVERIFY(rig.cell(step.id, CostTable::GpuForecast).data(CostTable::Forecast).toDouble() > 0);
        }
        auto* table = rig.find<CostTable>("Time and memory per step");
        QCOMPARE(table->isColumnHidden(CostTable::GpuForecast), onCard);
        VERIFY_CONTAINS(rig.words("Profile summary"), "peak memory " + formatSize(record.peakBytes));
        const StepRecord& costliest = *std::ranges::max_element(record.steps, {}, &StepRecord::timeMs);
        VERIFY_CONTAINS(rig.words("Costliest step"), rig.bench().document.title(costliest.id).toStdString());

        // The costliest step is as wide on the timeline as its bar says, and a click on its span selects it.
        const ui::TimelineLanes& lanes = rig.timeline().lanes();
        const QRect row = lanes.spans.back().box;
        std::vector<QPoint> places;
        for (QPoint place(row.left(), row.center().y()); place.x() <= row.right(); ++place.rx())
            if (rig.timeline().hitTest(place).activity == stageCount + (&costliest - record.steps.data()))
                places.push_back(place);
        const TimeColumns columns = rig.timeline().columns();
        VERIFY_NEAR(places.size(), costliest.timeMs * 1e6 / columns.end * columns.count, 6);
        rig.bench().document.select({});
        QTest::mouseClick(&rig.timeline(), Qt::LeftButton, {}, places.at(places.size() / 2));
        QCOMPARE(rig.bench().document.state().selectedId, costliest.id);

        QTest::mouseClick(table->viewport(), Qt::LeftButton, {}, table->visualItemRect(table->item(2, 1)).center());
        QCOMPARE(rig.bench().document.state().selectedId, "addbackgroundnoise");
        rig.answerWithFile(rig.folder() / "costs");
        rig.trigger("Export as CSV…");
        rig.settle();
        QCOMPARE(QByteArray::fromStdString(bytesOf(rig.folder() / "costs.csv"))
                     .split('\n')
                     .at(2)
                     .split(',')
                     .at(9)
                     .toULongLong(),
                 record.steps[1].peakBytes);
        rig.answerWithFile(rig.folder() / "costs");
        rig.trigger("Export as PNG…");
        rig.settle();
        QVERIFY(QImage(ui::pathText(rig.folder() / "costs.png")).width() > 1000);
    }

    void theTimelineZoomsAboutThePointerAndScrolls() {
        ProfileRig rig("CPU", threeSteps);
        ui::Timeline& timeline = rig.timeline();
        const TimeColumns whole = timeline.columns();
        const QPoint place = timeline.lanes().ruler.topLeft() + QPoint(100, 2);
        QWheelEvent wheel(place, place, {}, {0, 240}, {}, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(&timeline, &wheel);
        const TimeColumns zoomed = timeline.columns();
        QCOMPARE((whole.end - whole.begin) / (zoomed.end - zoomed.begin), 2.25);
        QCOMPARE(zoomed.timeAt(100), whole.timeAt(100));
        QTest::mousePress(&timeline, Qt::LeftButton, {}, place);
        QTest::mouseMove(&timeline, place - QPoint(30, 0));
        QTest::mouseRelease(&timeline, Qt::LeftButton, {}, place - QPoint(30, 0));
        QCOMPARE(timeline.columns().timeAt(70), whole.timeAt(100));
        rig.click("Show the whole timeline");
        QCOMPARE(timeline.columns().begin, 0);
    }

    void aGpuBatchIsLiveAndEndsAtTheAllocatorsPeakAndTheRecordsSums() {
        ProfileRig rig("CUDA emulator", threeSteps, {2000, 300, 160'000, 900, 16'000, 50, 64'000, 4000});
        // A ceiling that holds a few clips at a time gives the job many launches.
        rig.setCeiling("GPU memory", "8 MiB");
        rig.press("Ctrl+B");
        rig.type("Copies", "6");
        rig.bench().engines.engine()->releaseIdleMemory();
        m_card.configure({});
        rig.startBatch("out");
        std::set<double> times;
        bool sawBandAndProgress = false;
        Rig::waitFor(
            "the batch",
            [&] {
                if (rig.showsSteps() && rig.bench().batch.active()) {
                    times.insert(rig.bar("pitchshift", CostTable::Time));
                    sawBandAndProgress =
                        sawBandAndProgress || (std::ranges::max(rig.band(Counter::CardInUse, "pitchshift")) > 0 &&
                                               rig.window().findChild<QProgressBar*>("batchProgress")->isVisible());
                }
                return !rig.bench().batch.active();
            },
            500'000);
        rig.settle();
        VERIFY_AT_LEAST(times.size(), 4);
        QVERIFY(sawBandAndProgress);

        const ui::BatchTable& rows = rig.bench().batch.table();
        QCOMPARE(rows.rowCount(), 48);
        double recordsMs = 0;
        for (int row = 0; row < rows.rowCount(); ++row)
            recordsMs += rows.at(row).timeMs;
        double barsMs = 0;
        for (const char* id : {"pitchshift", "oneof", "lowpassfilter", "gain"})
            barsMs += rig.bar(id, CostTable::Time);
        VERIFY_NEAR(barsMs / recordsMs, 1, 1e-5);
        QCOMPARE(rig.cell("oneof", CostTable::Time).text(), "");

        const ui::Profile& profile = rig.bench().profiler.shown();
        const std::size_t highWater = m_card.counters().peakDeviceBytes;
        QCOMPARE(profile.totals().peak(Counter::CardReserved), highWater);
        const QRect graph = rig.timeline().lanes().counters.at(0).box;
        QString tips;
        for (int x = graph.left(); x <= graph.right(); ++x)
            tips += rig.timeline().hitTest({x, graph.bottom()}).toolTip;
        const std::size_t inUse = profile.totals().peak(Counter::CardInUse);
        VERIFY_CONTAINS(tips.toStdString(), "Reserved: " + formatSize(highWater));
        VERIFY_CONTAINS(tips.toStdString(), "In use: " + formatSize(inUse));
        VERIFY_CONTAINS(rig.words("Profile summary"), "48 clips");
        VERIFY_CONTAINS(rig.words("Profile summary"), "peak memory " + formatSize(inUse));
        VERIFY_BETWEEN(rig.bar("pitchshift", CostTable::Peak), rig.bar("pitchshift", CostTable::OneClip), inUse);
        VERIFY_AT_LEAST(rig.bar("pitchshift", CostTable::OneClip), 160'000 * sizeof(float));
        VERIFY_BETWEEN(profile.forecasts.device.peakBytes, inUse, 8 * mebibyte);
    }

    void aGpuSoakIsLiveAndALeakIsARisingBandInItsColour() {
        ProfileRig rig("CUDA emulator", R"([{"type": "PitchShift", "semitones": 2}])", {6000});
        rig.bench().document.add(leakSchema);
        rig.settle();
        rig.choose("Soak length", "200 runs");
        rig.bench().engines.engine()->releaseIdleMemory();
        m_card.configure({});
        rig.click("Soak");
        std::set<double> times;
        Rig::waitFor(
            "the soak",
            [&] {
                if (rig.showsSteps() && rig.bench().profiler.soaking())
                    times.insert(rig.bar("pitchshift", CostTable::Time));
                return !rig.bench().profiler.soaking();
            },
            500'000);
        rig.settle();
        VERIFY_AT_LEAST(times.size(), 4);
        const SoakReport report = rig.bench().profiler.soakReport().value();
        QCOMPARE(report.runs, 200);
        QCOMPARE(rig.words("Profile status"), report.verdict);
        VERIFY_CONTAINS(report.verdict, "Step \"leak\"");
        QCOMPARE(rig.bar("pitchshift", CostTable::Peak),
                 double(std::ranges::max(report.samples, {}, &SoakSample::peakBytes).peakBytes));
        QCOMPARE(rig.bench().profiler.shown().totals().peak(Counter::CardReserved), m_card.counters().peakDeviceBytes);
        VERIFY_NEAR(rig.bar("leak", CostTable::Growth), leakedBytesPerRun * 180.0, 4e5);

        const QRect graph = rig.timeline().lanes().counters.at(0).box;
        VERIFY_CONTAINS(rig.timeline().hitTest(graph.bottomRight()).toolTip.toStdString(),
                        "Growth: " + formatSize(std::size_t(report.processGrowthBytes)));
        const std::vector<int> band = rig.band(Counter::HostGrowth, "leak");
        QCOMPARE(band.front(), 0);
        VERIFY_AT_LEAST(band.back(), graph.height() / 2.0);
        VERIFY_AT_LEAST(std::set(band.begin(), band.end()).size(), 8);
        for (std::size_t x = 1; x < band.size(); ++x)
            VERIFY_AT_LEAST(band[x], band[x - 1] - 1);
    }

    void theMemorySettingReachesTheEngineAndAFlatSoakSaysSo() {
        ProfileRig rig("CPU", benchmarkChain('A'));
        rig.setCeiling("Memory", "96 MiB");
        QCOMPARE(rig.bench().engines.engine()->options().memoryBytes, 96 * mebibyte);
        rig.choose("Soak length", "200 runs");
        rig.click("Soak");
        rig.settle();
        QCOMPARE(rig.words("Profile status"), rig.bench().profiler.soakReport().value().verdict);
        VERIFY_CONTAINS(rig.words("Profile summary"), "200 runs");
        QCOMPARE(rig.bench().profiler.shown().totals().hostCeilingBytes, 96 * mebibyte);
    }

    void twoDevicesAndAnEditAreCompared() {
        ProfileRig rig("CUDA emulator", R"([{"type": "Gain", "gain_db": 0.5}])");
        const double onCardMs = rig.bar("gain", CostTable::Time);
        rig.choose("Device", "CPU");
        rig.settle();
        QCOMPARE(rig.bar("gain", CostTable::PinnedTime), onCardMs);
        const double speedUp = onCardMs / rig.bar("gain", CostTable::Time);
        const QString said = rig.cell("gain", CostTable::SpeedUp).text();
        VERIFY_NEAR(said == "same" ? 1 : said.section(u'×', 0, 0).toDouble() / std::max(speedUp, 1 / speedUp), 1, 0.06);
        QCOMPARE(said.contains("faster"), speedUp >= 1.05);
        VERIFY_CONTAINS(rig.words("Comparison"), "Preview on CUDA emulator");
        QVERIFY(rig.control("Pinned timeline"));

        // Twice the amplitude differs by the signal itself, and 1.1 times by a tenth of it.
        const auto setGain = [&](double factor) {
            rig.bench().document.editStep("gain", "gain", [&](Step& step) {
                step.setting("gain_db") = Setting::fixed(0.5 + 20 * std::log10(factor));
            });
            rig.settle();
        };
        setGain(1.1);
        VERIFY_CONTAINS(rig.words("Comparison"), "difference -20 dB");
        setGain(1);
        rig.click("Unpin");
        rig.startBatch("first");
        rig.settle();
        rig.click("Pin");
        rig.startBatch("second");
        rig.settle();
        VERIFY_CONTAINS(rig.words("Comparison"), "identical");
        setGain(2);
        rig.startBatch("third");
        rig.settle();
        VERIFY_CONTAINS(rig.words("Comparison"), "difference 0 dB");
    }

    void aSpeedUpCountsOnlyTheAudioThatTheStepHasHad() {
        const auto profileOf = [&](double allSeconds, double stepSeconds, double stepMs, double runningMs = 0) {
            Trace trace{
                .job = "batch", .steps = {{"gain", "Gain"}}, .totals = {.clips = 1, .audioSeconds = allSeconds}};
            trace.totals.activities.push_back(
                {.totalMs = stepMs + runningMs, .finishedMs = stepMs, .audioSeconds = stepSeconds});
            ui::Profile profile{.trace = std::make_shared<ui::SharedTrace>(trace)};
            profile.update(ui::ChainDocument());
            return profile;
        };
        const ui::Profile pinned = profileOf(10, 10, 4);
        const ui::CostRow row = ui::costRows(profileOf(1000, 250, 50), &pinned).at(0);
        QCOMPARE(row.pinnedMs.value(), 100.0);
        QCOMPARE(row.speedUp.value(), 2.0);

        // As much time again has gone to clips that are still running.
        const ui::Profile midJob = profileOf(1000, 250, 50, 50);
        QCOMPARE(ui::costRows(midJob, &pinned).at(0).speedUp.value(), 2.0);
        QCOMPARE(ui::costRows(midJob, &pinned).at(0).pinnedMs.value(), 200.0);
        QCOMPARE(ui::costRows(pinned, &midJob).at(0).speedUp.value(), 0.5);
        QCOMPARE(ui::sizeRatioOf(midJob, pinned).value(), 200.0);
    }

    void aLowCeilingMakesTilesThenMarksTheCardAndAButtonRaisesIt() {
        ProfileRig rig("CUDA emulator", R"([{"type": "Gain"}, {"type": "LowPassFilter"}])", {300'000});
        rig.setCeiling("GPU memory", "1 MiB");
        VERIFY_CONTAINS(rig.words("Profile summary"), "ran in tiles");
        rig.startBatch("tiled");
        rig.settle();
        QCOMPARE(rig.bench().batch.table().index(0, ui::BatchTable::Status).data(), "Written, in tiles");

        writeAudio(rig.folder() / "stereo.wav", whiteNoise({2, 10'000, 48000}, 1, 0.1));
        rig.drop({rig.folder() / "stereo.wav"});
        rig.loadChain(
            R"([{"type": "Gain"}, {"type": "ApplyImpulseResponse", "id": "room", "ir_path": "demo:rooms/church.flac"}])");
        const QTreeWidgetItem* card = rig.find<ui::ChainTree>("Steps")->cardOf("room");
        QCOMPARE(card->data(0, ui::StepCard::State), int(ui::StepCard::Status::Faulty));
        QVERIFY(!card->data(0, ui::StepCard::NeedsSounds).toBool());
        const std::string notice = rig.find<ui::Notice>("Ceiling notice")->message().toStdString();
        VERIFY_CONTAINS(notice, "Impulse response (room) needs a GPU memory ceiling of at least");
        QVERIFY(notice.find("--") == std::string::npos);
        rig.click("Raise the ceiling");
        QVERIFY(rig.augmented().shape().frames > 0);
        QVERIFY(!rig.bench().ceiling.diagnostic().shortfall);
        QVERIFY(card->data(0, ui::StepCard::State) != int(ui::StepCard::Status::Faulty));
    }

    void aBatchsProfileOutlivesAnEditAndANewCeiling() {
        ProfileRig rig("CPU", threeSteps, {8000, 3000, 500});
        rig.startBatch("out");
        rig.settle();
        const double batchMs = rig.bar("pitchshift", CostTable::Time);
        rig.setCeiling("Memory", "96 MiB");
        rig.loadChain(R"([{"type": "Gain"}])");
        QVERIFY(rig.words("Profile summary").starts_with("Preview"));
        rig.click("Last batch");
        rig.settle();
        QVERIFY(rig.words("Profile summary").starts_with("Batch on CPU"));
        VERIFY_CONTAINS(rig.words("Profile summary"), "3 clips");
        QCOMPARE(rig.bar("pitchshift", CostTable::Time), batchMs);
    }

    void aHigherCeilingRestoresTheWholeClip() {
        ProfileRig rig("CPU", R"([{"type": "Gain"}])");
        rig.setCeiling("Memory", "2 MiB");
        writeAudio(rig.folder() / "long.wav", whiteNoise({1, 160'000, 16000}, 1, 0.1));
        rig.drop({rig.folder() / "long.wav"});
        rig.settle();
        VERIFY_BETWEEN(rig.augmented().shape().frames, 1, 159'999);
        rig.setCeiling("Memory", "96 MiB");
        QCOMPARE(rig.augmented().shape().frames, 160'000);
    }

    void aVariationThatFailsSaysSo() {
        ProfileRig rig("CPU", R"([{"type": "Gain"}])");
        const auto* variation = rig.find<QAbstractButton>("Copy 1");
        QVERIFY(!variation->accessibleDescription().contains("failed"));
        rig.setCeiling("Memory", "1 MiB");
        rig.loadChain(R"([{"type": "Resample", "sample_rate": 48000},
                          {"type": "ApplyImpulseResponse", "ir_path": "demo:rooms/church.flac"}])");
        QVERIFY(rig.bench().ceiling.diagnostic().shortfall);
        QVERIFY(variation->accessibleDescription().contains("failed"));
    }

    void aTraceIsFollowedWhileAnotherProgramWritesIt() {
        ProfileRig rig("CPU", threeSteps);
        QProcess program;
        rig.runCli(program, "soak chain.json set --runs 1000000000 --device cpu --trace run.json");
        Rig::waitFor("the file", [&] { return std::filesystem::exists(rig.folder() / "run.json"); });
        rig.drop({rig.folder() / "run.json"});
        const auto clipsOnShow = [&] {
            const ui::Profile& profile = rig.bench().profiler.shown();
            return profile.origin == ui::Profile::Origin::File ? profile.totals().clips : 0;
        };
        Rig::waitFor("the first runs", [&] { return clipsOnShow() > 0; });
        Rig::waitFor("more runs", [&, first = clipsOnShow()] { return clipsOnShow() > first; });
        Rig::waitFor("a word on it", [&] { return rig.words("Profile status").starts_with("Following run.json"); });
        program.kill();
        Rig::waitFor("a word on the end",
                     [&] { return rig.words("Profile status").find("cut off") != std::string::npos; });

        program.waitForFinished();
        rig.runCli(program, "apply chain.json set/100.wav out.wav --device cpu --trace run.json --report report.json");
        QVERIFY(program.waitForFinished(300'000));
        Rig::waitFor("the new trace", [&] { return rig.bench().profiler.shown().totals().finished; });
        rig.settle();
        const double reportedMs = nlohmann::json::parse(bytesOf(rig.folder() / "report.json"))["steps"][0]["time_ms"];
        VERIFY_NEAR(rig.bar("pitchshift", CostTable::Time), reportedMs, 1e-5);
        {
            Rig started({rig.folder() / "run.json"});
            started.settle();
            VERIFY_CONTAINS(started.find<QLabel>("Profile summary")->text().toStdString(), "run.json on CPU");
        }
        rig.drop({rig.folder() / "report.json"});
        rig.settle();
        QCOMPARE(rig.bar("pitchshift", CostTable::Time), reportedMs);
        QVERIFY(std::ranges::max(rig.band(Counter::HostInUse, "pitchshift")) > 0);

        writeWholeFile(rig.folder() / "torch.json", "{\n\"schemaVersion\": 1,\n\"traceEvents\": [{\"ph\": \"X\"}]\n}");
        rig.openFile(rig.folder() / "torch.json");
        VERIFY_CONTAINS(rig.notice().toStdString(), "torch.json: it is not a trace as Sonoloom writes it");
        VERIFY_CONTAINS(rig.words("Profile summary"), "report.json");
    }

    void aListWithFieldsLikeATracesIsStillAList() {
        ProfileRig rig("CPU", threeSteps);
        writeWholeFile(rig.folder() / "train.json",
                       R"({"audio_filepath": "set/100.wav", "duration": 0.5, "ph": "a b", "pid": 7})");
        rig.drop({rig.folder() / "train.json"});
        rig.settle();
        QCOMPARE(rig.notice(), "");
        QCOMPARE(rig.bench().clips.roots().at(0), rig.folder() / "train.json");
    }

private:
    const emulator::Control& m_card = useEmulatedCard();
};

QTEST_MAIN(ProfileTest)
#include "profile_test.moc"
