// Journeys through the Judge tab: findings, lost speech, a fit to real recordings, and a sweep against scorers.
#include "core/base/atomic_file.h"
#include "core/base/places.h"
#include "core/batch/batch.h"
#include "core/measure/evaluate/word_errors.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "tests/ui/virtual_speaker.h"
#include "ui/look/plot.h"

#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QStyleOptionComboBox>
#include <QTest>

#include <random>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

// It repeats the reference with "the" turned into markup, keeps each file, and waits at the second clip if told to.
constexpr auto scorerScript = R"sh(cd "$(dirname "$0")" && touch started
while read -r line; do
    case $line in *ferry*) while [ -e wait ]; do touch waiting; sleep 0.05; done ;; esac
    echo >> requests
    cp "$(echo "$line" | sed 's/.*"path":"\([^"]*\)".*/\1/')" last.wav
    echo "$line" | sed 's/"reference"/"text"/; s/ the / <b> /'
done
)sh";

void clickRow(QListWidget* list, int row) {
    list->scrollToItem(list->item(row));
    QTest::mouseClick(list->viewport(), Qt::LeftButton, {},
                      list->visualItemRect(list->item(row)).topLeft() + QPoint(30, 6));
}

void clickPlot(ui::Plot* plot, double x, double y) {
    QTest::mouseClick(plot, Qt::LeftButton, {},
                      QPointF(plot->xAxis->coordToPixel(x), plot->yAxis->coordToPixel(y)).toPoint());
}

double barLength(const ui::Plot& plot, const std::string& name) {
    for (int index = 0; index < plot.plottableCount(); ++index) {
        if (auto* bar = const_cast<ui::Plot&>(plot).plottable(index); bar->name() == ui::text(name))
            return bar->interface1D()->dataMainValue(0);
    }
    return -1;
}

QString textOf(const QListWidget* list) {
    QStringList lines;
    for (int row = 0; row < list->count(); ++row)
        lines << list->item(row)->text();
    return lines.join('\n');
}

bool showsWhole(const QComboBox* box, const QString& entry) {
    QStyleOptionComboBox option;
    option.initFrom(box);
    const QRect room = box->style()->subControlRect(QStyle::CC_ComboBox, &option, QStyle::SC_ComboBoxEditField, box);
    return box->findText(entry) >= 0 && box->fontMetrics().horizontalAdvance(entry) <= room.width();
}

// Two sentences with their transcripts.
Path writeList(const Path& folder) {
    const std::string speech = resourceFolder() / "demo/speech/";
    writeWholeFile(folder / "list.csv", "path,text\n" + speech + "bakery.flac,on the corner\n" + speech +
                                            "ferry.flac,at the quay at noon\n");
    return folder / "list.csv";
}

} // namespace

class JudgeTest : public QObject {
    Q_OBJECT
private slots:
    void initTestCase() { qputenv("SONOLOOM_CACHE", (m_cache / "cache").c_str()); }

    void aSurveyFindsProblemsAndPlaysTheWorst() {
        const VirtualSpeaker speaker;
        Rig rig;
        rig.loadChain(R"([{"type": "Gain", "gain_db": [-60, 20]}, {"type": "PolarityInversion", "p": 0},
                          {"type": "AddBackgroundNoise", "sounds_path": "demo:noise/fan.flac", "snr_db": 30}])");
        rig.press("Ctrl+U");
        rig.settle();
        auto* findings = rig.find<QListWidget>("Findings");
        QCOMPARE(findings->count(), 4);
        for (int index = 0; const char* words : {"clip", "near silent", "never fired", "fan.flac"})
            QVERIFY2(findings->item(index++)->text().contains(words), words);
        QCOMPARE(barLength(*rig.find<ui::Plot>("How often each step fired"), "gain"), 100);

        double worstDb = 0;
        for (const SurveyDraw& draw : rig.bench().survey.survey().draws)
            worstDb = std::max(worstDb, draw.after.levels.peakDb);
        QTest::mouseClick(findings->viewport(), Qt::LeftButton, {},
                          findings->visualItemRect(findings->item(0)).center());
        QCOMPARE(decibels(peak(rig.augmented())), worstDb);
        Rig::waitFor("sound", [&] { return speaker.heardFrames() > 48000; });
        QVERIFY(peak(speaker.heard()) > 0.01 && peak(speaker.heard()) <= 1);
    }

    void lostSpeechIsNamedAndItsDrawsPlay() {
        Rig rig;
        rig.drop({writeList(rig.folder())});
        rig.loadChain(R"([{"type": "Gain", "gain_db": -24}, {"type": "AddGaussianSNR", "snr_db": [-20, 20]}])");
        rig.showTab("Judge");
        rig.choose("Survey size", "50 draws");
        rig.click("Survey the clips");
        rig.settle();
        auto* findings = rig.find<QListWidget>("Findings");
        VERIFY_CONTAINS(findings->item(0)->text().toStdString(),
                        "Gaussian noise by SNR, where signal to noise is under");

        const std::vector<SurveyDraw> draws = rig.bench().survey.survey().draws;
        const auto estoiOf = [](const SurveyDraw& draw) { return draw.intelligibility.estoi.value(); };
        const auto estoiHeard = [&] {
            return measureIntelligibility(readAudio(rig.bench().clip.ref().file), rig.augmented()).estoi.value();
        };
        clickRow(findings, 0);
        VERIFY_NEAR(estoiHeard(), estoiOf(std::ranges::min(draws, {}, estoiOf)), 1e-5);
        QCOMPARE(rig.bench().document.state().selectedId, "addgaussiansnr");
        QCOMPARE(rig.find<QComboBox>("Measure")->currentText(), "ESTOI against Gaussian noise by SNR: signal to noise");
        QVERIFY(showsWhole(rig.find<QComboBox>("Measure"), "ESTOI against Gaussian noise by SNR: signal to noise"));

        const SurveyDraw best = std::ranges::max(draws, {}, estoiOf);
        clickPlot(rig.find<ui::Plot>("Distribution"), std::get<double>(best.record.steps[1].values[0].value),
                  estoiOf(best));
        VERIFY_NEAR(estoiHeard(), estoiOf(best), 0.02);
    }

    void aFitKeepsItsLocksAndUndoesAsOneEdit() {
        const Sandbox sandbox;
        const Audio sentence = speech(8000, 0.6);
        sandbox.write("source/a.wav", sentence);
        runBatch(cpuEngine(), {.chain = chainOf("{'type': 'Gain', 'gain_db': [-20, -12]}"),
                               .input = sandbox / "source",
                               .outputFolder = sandbox / "real",
                               .seed = 9,
                               .copies = 60});
        Rig rig({sandbox / "source"});
        rig.loadChain(
            R"([{"type": "Gain", "gain_db": [-6, 0]}, {"type": "HighPassFilter", "cutoff_freq": [20, 30], "rolloff": 6}])");
        const Chain before = rig.chain();
        rig.showTab("Judge");
        rig.click("Real data");
        rig.answerWithFile(sandbox / "real");
        rig.click("Choose a folder…");
        rig.settle();
        VERIFY_CONTAINS(textOf(rig.find<QListWidget>("Distance and findings")).toStdString(),
                        "largest difference is in loudness");

        rig.whenAsked([&](QWidget&) {
            auto* values = rig.find<QListWidget>("Values to tune");
            for (int row = 1; row < values->count(); ++row)
                values->item(row)->setCheckState(Qt::Unchecked);
            rig.click("Fit");
        });
        rig.click("Fit…");
        rig.settle();
        const std::vector<Literal> ends = rig.chain().root.children[0].setting("gain_db").values;
        VERIFY_NEAR(std::get<double>(ends[0]), -20, 1.5);
        VERIFY_NEAR(std::get<double>(ends[1]), -12, 1.5);
        QVERIFY(rig.chain().root.children[1] == before.root.children[1]);
        VERIFY_CONTAINS(textOf(rig.find<QListWidget>("Distance and findings")).toStdString(), "on fresh draws");

        QVERIFY(showsWhole(rig.find<QComboBox>("Histogram"), "Decay after sounds"));

        // A bar of the reference plays that recording as it is.
        rig.choose("Histogram", "Loudness");
        auto* histograms = rig.find<ui::Plot>("Histograms");
        const QCPBarsData bar = *qobject_cast<QCPBars*>(histograms->plottable(2))->data()->constBegin();
        clickPlot(histograms, bar.key, bar.value / 2);
        rig.settle();
        QCOMPARE(rig.bench().clip.ref().root, sandbox / "real");
        QVERIFY(rig.augmented() == readAudio(rig.bench().clip.ref().file));

        rig.press("Ctrl+Z");
        QVERIFY(rig.chain() == before);
    }

    void aSweepStopsResumesAndPlaysWhatWasScored() {
        const Sandbox sandbox;
        const Path script = sandbox.write("scorer.sh", scorerScript);
        sandbox.write("wait", "");
        {
            Rig rig({writeList(sandbox / "")}, sandbox / "session.json");
            rig.loadChain(R"([{"type": "Gain", "gain_db": [-12, -6]}, {"type": "AddGaussianSNR", "p": 1}])");
            const Chain before = rig.chain();
            rig.showTab("Judge");
            rig.click("Model");
            rig.whenAsked([&](QWidget&) { rig.type("Command 1", "sh " + ui::pathText(script)); });
            rig.click("Scorers…");
            rig.settle();
            rig.choose("Sweep", "Signal to noise · Gaussian noise by SNR");
            rig.type("Values", "20 dB, 5");
            Rig::waitFor("the second clip",
                         [&] { return exists(sandbox / "waiting") && rig.bench().evaluation.rowsDone() == 3; });
            rig.click("Stop");
            rig.settle();
            remove(sandbox / "wait");
            rig.click("Resume");
            rig.settle();
            QCOMPARE(bytesOf(sandbox / "requests").size(), 6);
            QCOMPARE(namesIn(m_cache / "cache"), "");

            // Two of the eight words are wrong.
            clickPlot(rig.find<ui::Plot>("Scores"), 2, 25);
            VERIFY_CONTAINS(rig.find<QLabel>("Chosen score")->text().toStdString(), "scorer 1 at 5 dB: 25.0%");
            auto* answers = rig.find<QListWidget>("Answers");
            VERIFY_CONTAINS(answers->item(0)->text().toStdString(), "bakery.flac · 33.3%");
            VERIFY_CONTAINS(answers->item(0)->data(Qt::UserRole + 1).toString().toStdString(), "&lt;b&gt;");
            clickRow(answers, 1);
            VERIFY_AT_MOST(peak(difference(rig.augmented(), readAudio(sandbox / "last.wav"))), 0x1p-16);
            QVERIFY(rig.chain() == before);

            std::filesystem::create_directory(sandbox / "out");
            rig.answerWithFile(sandbox / "out");
            rig.click("Export the results");
            rig.settle();
            QCOMPARE(namesIn(sandbox / "out"), "chart.svg results.jsonl summary.csv");
            remove(sandbox / "started");
        }
        Rig restored({}, sandbox / "session.json");
        restored.showTab("Judge");
        restored.click("Model");
        restored.settle();
        QCOMPARE(restored.bench().evaluation.scorers().size(), 1);
        QVERIFY(!exists(sandbox / "started"));
    }

    void onlyParametersWithAnEffectAreOfferedToSweep() {
        Rig rig;
        rig.loadChain(R"([{"type": "AddBackgroundNoise", "sounds_path": "demo:noise", "noise_rms": "absolute"}])");
        rig.showTab("Judge");
        rig.click("Model");
        rig.settle();
        const auto* offered = rig.find<QComboBox>("Sweep");
        QVERIFY(offered->findText("Noise level · Background noise") >= 0);
        QCOMPARE(offered->findText("Signal to noise · Background noise"), -1);
    }

    void aSweepsParameterAndValuesAreNotCutOff() {
        Rig rig;
        rig.loadChain(R"([{"type": "AddGaussianSNR", "snr_db": [-12.5, 37]}, {"type": "LowPassFilter"},
            {"type": "ApplyImpulseResponse", "ir_path": "demo:rooms"}])");
        rig.showTab("Judge");
        rig.click("Model");
        rig.settle();
        const auto* sweep = rig.find<QComboBox>("Sweep");
        QVERIFY(sweep->count() > 5);
        for (int index = 2; index < sweep->count(); ++index) {
            rig.choose("Sweep", sweep->itemText(index));
            rig.settle();
            auto* values = rig.find<QLineEdit>("Values");
            QVERIFY2(showsWhole(sweep, sweep->currentText()), qPrintable(sweep->currentText()));
            QVERIFY2(values->cursorPositionAt({values->width() - 6, values->height() / 2}) == values->text().size(),
                     qPrintable(values->text()));
        }
    }

    void aSweepSaysWhenTheChainHasChangedAndScoresNoEmptyAnswerAsPerfect() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain"}])");
        rig.bench().evaluation.setScorers(
            {{"mute", R"(while read -r line; do echo "$line" | sed 's/}$/, "text": ""}/'; done)"}});
        rig.showTab("Judge");
        rig.click("Model");
        rig.settle();
        rig.type("Values", "-6");
        rig.settle();
        QCOMPARE(rig.bench().evaluation.rowsFailed(), 0);
        const auto* answers = rig.find<QListWidget>("Answers");
        QVERIFY(answers->count() > 0 && !answers->item(0)->text().contains('%'));

        const auto saysChanged = [&] {
            return std::ranges::any_of(rig.window().findChildren<QLabel*>(), [](const QLabel* label) {
                return label->isVisible() && (label->text() + label->toolTip()).contains("The chain has changed.");
            });
        };
        QVERIFY(!saysChanged());
        rig.loadChain(R"([{"type": "Gain"}, {"type": "Reverse"}])");
        Rig::waitFor("the note", saysChanged);
    }

    void aScorersFailuresAreMarkedWithItsLastOutput() {
        Rig rig;
        rig.drop({writeList(rig.folder())});
        rig.loadChain(R"([{"type": "Gain"}])");
        rig.bench().evaluation.setScorers(
            {{"mine", "while read -r line; do case $line in *=-6*) echo no memory >&2; exit 1;; esac; "
                      "echo \"$line\" | sed s/reference/text/; done"}});
        rig.showTab("Judge");
        rig.click("Model");
        rig.settle();
        rig.type("Values", "0, -6, -12");
        rig.settle();
        VERIFY_CONTAINS(rig.find<QLabel>("Chosen score")->text().toStdString(), "mine at -6 dB; 2 clips failed");
        VERIFY_CONTAINS(rig.find<QListWidget>("Answers")->item(0)->data(Qt::UserRole + 1).toString().toStdString(),
                        "no memory");
        auto* scores = rig.find<ui::Plot>("Scores");
        const auto crosses = scores->graph(scores->graphCount() - 1)->data();
        QCOMPARE(crosses->size(), 1);
        QCOMPARE(crosses->constBegin()->key, 2);
    }

    void aBrokenScorerIsGivenUpThoughAnotherHasEarlierAnswers() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain"}])");
        ui::EvaluationController& evaluation = rig.bench().evaluation;
        const Scorer good{"good", R"(sed -u 's/"reference":[^}]*/"text":"a"/')"};
        evaluation.setScorers({good});
        evaluation.start({.mostClips = 8});
        rig.settle();
        QCOMPARE(evaluation.rowsDone(), 16);
        QCOMPARE(evaluation.rowsFailed(), 0);
        evaluation.setScorers({good, {"broken", "read -r line; exit 1"}});
        evaluation.resume();
        rig.settle();
        VERIFY_CONTAINS(evaluation.problem().toStdString(), "the run stops");
        QCOMPARE(evaluation.rowsFailed(), 10);
    }

    void theMarkedWordsAreThoseThatWereCounted() {
        std::mt19937 chance(1);
        const auto sentence = [&] {
            std::string words;
            for (auto count = chance() % 8; count > 0; --count)
                words += {char('a' + chance() % 3), ' '};
            return words;
        };
        for (int round = 0; round < 500; ++round) {
            const std::string reference = sentence();
            const std::string hypothesis = sentence();
            std::string expected;
            std::string heard;
            std::int64_t errors = 0;
            for (const AlignedWord& word : alignWords(reference, hypothesis)) {
                expected += word.expected.empty() ? "" : word.expected + ' ';
                heard += word.heard.empty() ? "" : word.heard + ' ';
                errors += word.expected != word.heard ? 1 : 0;
            }
            QCOMPARE(expected, reference);
            QCOMPARE(heard, hypothesis);
            QCOMPARE(errors, countErrors(reference, hypothesis).wordErrors());
        }
    }

private:
    Sandbox m_cache;
};

QTEST_MAIN(JudgeTest)
#include "judge_test.moc"
