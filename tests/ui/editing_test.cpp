// Building a chain in the window, and hearing each edit.
#include "core/base/places.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "tests/ui/virtual_speaker.h"
#include "ui/chain/chain_tree.h"
#include "ui/chain/parameter_editor.h"
#include "ui/chain/range_slider.h"
#include "ui/chain/response_view.h"
#include "ui/chain/step_card.h"

#include <QAbstractItemView>
#include <QApplication>
#include <QLabel>
#include <QLineEdit>
#include <QObject>
#include <QPlainTextEdit>
#include <QPoint>
#include <QStringList>
#include <QTableView>
#include <QTest>
#include <QTreeWidgetItem>
#include <QWidget>
#include <Qt>

#include <random>

using namespace sonoloom;
using namespace sonoloom::test;

class EditingTest : public QObject {
    Q_OBJECT
private slots:
    void firstStartLeadsToAnExportedChainAndAudio() {
        Rig rig;
        QVERIFY(rig.augmented() != readAudio(welcome()));
        QVERIFY(!rig.bench().document.modified());
        rig.selectStep("gain");
        rig.type("Gain: least", "-20,5 dB");
        rig.press("R");
        rig.answerWithFile(rig.folder() / "mine");
        rig.press("Ctrl+S");
        rig.click("Copy 2");
        const Audio heard = rig.augmented();

        const Chain saved = loadChain(catalogue(), rig.folder() / "mine.json");
        QVERIFY(findStep(saved, "gain")->setting("gain_db") == Setting::between(-20.5, 0));
        QVERIFY(!rig.window().isWindowModified());
        QVERIFY(heard == runAlone(saved, welcome(), {1, "welcome.flac", 2}));
        rig.answerWithFile(rig.folder() / "out.wav");
        rig.press("Ctrl+E");
        rig.settle();
        QVERIFY(peak(difference(heard, readAudio(rig.folder() / "out.wav"))) <= 0.5 / 32768);

        rig.showTab("Code");
        rig.settle();
        QVERIFY(parseChain(catalogue(), rig.find<QPlainTextEdit>("Code")->toPlainText().toStdString()).root ==
                saved.root);
    }

    void nestedEditsUndoToTheStartAndRedoToTheEnd() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain"}])");
        const Chain start = rig.chain();
        const Audio startSound = rig.augmented();
        const int depth = rig.bench().document.history().index();

        rig.addStep("one of");
        rig.addStep("low-pass");
        rig.addStep("some of");
        rig.addStep("polarity");
        QCOMPARE(outline(rig.chain().root), "gain oneof(lowpassfilter someof(polarityinversion))");
        rig.dragStep("gain", "someof");
        rig.press("Alt+Up");
        rig.press("Alt+Up");
        rig.press("Ctrl+D");
        QCOMPARE(outline(rig.chain().root), "oneof(lowpassfilter gain gain-2 someof(polarityinversion))");
        rig.type("Weight", "3");
        rig.press("0");
        QVERIFY(!findStep(rig.chain(), "gain-2")->enabled);
        QCOMPARE(findStep(rig.chain(), "gain-2")->weight, 3);
        rig.dragStep("oneof", "someof");
        rig.selectStep("lowpassfilter");
        rig.press("Del");
        QCOMPARE(outline(rig.chain().root), "oneof(gain gain-2 someof(polarityinversion))");

        const Chain end = rig.chain();
        const int edits = rig.bench().document.history().index() - depth;
        QCOMPARE(edits, 11);
        for (int edit = 0; edit < edits; ++edit)
            rig.press("Ctrl+Z");
        QVERIFY(rig.chain() == start);
        QVERIFY(rig.augmented() == startSound);
        QVERIFY(!rig.window().isWindowModified());
        for (int edit = 0; edit < edits; ++edit)
            rig.press("Ctrl+Shift+Z");
        QVERIFY(rig.chain() == end);
    }

    void aDragIsOneEditAndSoundsAsAWholeRunDoes() {
        Rig rig;
        rig.settle();
        rig.selectStep("gain");
        const Chain before = rig.chain();
        auto* slider = rig.find<ui::RangeSlider>("Gain: slider");
        const auto at = [slider](double gainDb) { return QPoint(int(slider->xOf(gainDb)), 12); };
        QTest::mousePress(slider, Qt::LeftButton, {}, at(-8));
        for (const double gainDb : {-12, -16, -20})
            QTest::mouseMove(slider, at(gainDb));
        QTest::mouseRelease(slider, Qt::LeftButton, {}, at(-20));
        QVERIFY(std::abs(std::get<double>(findStep(rig.chain(), "gain")->settings[0].values[0]) + 20) < 1);
        QVERIFY(rig.augmented() == runAlone(rig.chain(), welcome(), {0, "welcome.flac"}));
        rig.press("Ctrl+Z");
        QVERIFY(rig.chain() == before);

        rig.type("Gain", "9000");
        QVERIFY(rig.chain() == before);
        QCOMPARE(rig.find<QLineEdit>("Gain")->text(), "0 dB");
        QTest::mouseDClick(slider, Qt::LeftButton);
        QVERIFY(findStep(rig.chain(), "gain")->settings == makeStep(*catalogue().find("Gain")).settings);
        rig.choose("Gain: form", "Each");
        rig.type("Gain: values", "-6, 0, 1.5");
        QVERIFY(findStep(rig.chain(), "gain")->settings[0] == (Setting{Setting::Form::Each, {-6.0, 0.0, 1.5}}));
    }

    void aTypedListMayEndInASeparator() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain", "gain_db": {"choice": [1, 2, 3]}},
                          {"type": "AddBackgroundNoise", "sounds_path": ["demo:noise", "demo:events"]}])");
        rig.selectStep("gain");
        rig.type("Gain: values", "1, 2, ");
        QVERIFY(findStep(rig.chain(), "gain")->setting("gain_db") == (Setting{Setting::Form::Choice, {1.0, 2.0}}));
        rig.selectStep("addbackgroundnoise");
        rig.type("Noises", "demo:noise; ");
        QVERIFY(findStep(rig.chain(), "addbackgroundnoise")->setting("sounds_path") ==
                Setting::fixed(std::string("demo:noise")));
    }

    void everyTransformRunsAsAddedAndHasALabelledForm() {
        Rig rig;
        rig.settle();
        for (const Schema* schema : catalogue().transforms) {
            rig.press("Ctrl+N");
            rig.addStep(ui::text(schema->label));
            QVERIFY2(rig.chain().root.children.at(0).schema == schema, schema->type.data());
            Rig::waitFor("the render", [&] { return rig.bench().preview.upToDate(); });
            QCOMPARE(rig.bench().preview.problem(), "");
            for (const Parameter* parameter : schema->parameters) {
                if (parameter->onlyWhen.empty())
                    QVERIFY2(rig.control(ui::text(parameter->label))
                                 ->toolTip()
                                 .contains(ui::text(parameter->help).toHtmlEscaped()),
                             parameter->name.data());
            }
        }
    }

    void everyPresetPlaysAndExportsAsAudio() {
        Rig rig;
        rig.settle();
        QVERIFY(rig.bench().chainFiles.presets().size() > 6);
        for (const ui::Preset& preset : rig.bench().chainFiles.presets()) {
            rig.trigger(preset.name);
            rig.bench().exporter.start(rig.folder() / "out.wav");
            const Shape heard = rig.augmented().shape();
            QVERIFY2(readAudio(rig.folder() / "out.wav").shape() == heard, qPrintable(preset.name));
        }
    }

    void theOpenFolderIsTheInputThatPartnersComeFrom() {
        Rig rig;
        rig.loadChain(R"([{"type": "Mix", "clips_path": "input:"}])");
        rig.addStep("amr");
        QCOMPARE(outline(rig.chain().root), "mix codec");
        const Audio heard = rig.augmented();
        BatchRow row;
        const auto keepWelcome = [&](const BatchRow& made) { row = made.input == "welcome.flac" ? made : row; };
        runBatch(*rig.bench().engines.engine(),
                 {.chain = rig.chain(),
                  .input = welcome().parent_path(),
                  .outputFolder = rig.folder() / "out",
                  .seed = rig.bench().document.seed(),
                  .format = Container::Wav,
                  .encoding = Encoding::Float},
                 {keepWelcome});
        QVERIFY(readAudio(rig.folder() / "out" / row.output) == heard);
        const auto* card = rig.find<ui::ChainTree>("Steps")->cardOf("mix");
        VERIFY_CONTAINS(card->data(0, ui::StepCard::Detail).toString().toStdString(),
                        row.record.sources.at(1).key + " at ");
    }

    void listensToPartsOfTheChain() {
        Rig rig;
        rig.loadChain(
            R"([{"type": "Gain", "gain_db": [-12, -6], "p": 0}, {"type": "AddGaussianNoise", "amplitude": 0.01},
                          {"type": "LowPassFilter", "cutoff_freq": [1000, 2000], "rolloff": 24}])");
        const Audio input = readAudio(welcome());
        const auto* card = rig.find<ui::ChainTree>("Steps")->cardOf("gain");
        QCOMPARE(card->data(0, ui::StepCard::Detail).toString(), "Did not fire (0% chance) · -12 to -6 dB");
        rig.selectStep("gain");
        rig.press("U");
        QVERIFY(rig.augmented() == input);
        rig.press("E");
        QVERIFY(decibels(rms(rig.augmented()) / rms(input)) < -5.99);
        rig.selectStep("addgaussiannoise");
        rig.press("A");
        QVERIFY(std::abs(rms(rig.augmented()) - 0.01) < 0.0002);
        rig.click("Hear the chain as written");
        rig.selectStep("gain");
        rig.click("Hear the least gain");
        rig.settle();
        QVERIFY(rig.bench().preview.recordOf("gain")->values.at(0).value == Literal(-12.0));
        QVERIFY(!rig.bench().document.modified());

        rig.selectStep("lowpassfilter");
        rig.settle();
        const FilterResponse& response = rig.find<ui::ResponseView>("Frequency response")->response();
        const auto halfPowerHz = [&](const std::vector<double>& curve) {
            return response.frequenciesHz.at(
                std::size_t(std::ranges::count_if(curve, [](double db) { return db > -3.01; })));
        };
        QVERIFY(std::abs(halfPowerHz(response.least) / 1000 - 1) < 0.04);
        QVERIFY(std::abs(halfPowerHz(response.most) / 2000 - 1) < 0.04);
    }

    void aMissingNoiseFolderIsChosenOnItsCard() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain"}, {"type": "AddBackgroundNoise", "sounds_path": "gone"}])");
        auto* tree = rig.find<ui::ChainTree>("Steps");
        QTreeWidgetItem* card = tree->cardOf("addbackgroundnoise");
        QVERIFY(card->data(0, ui::StepCard::Detail).toString().contains("gone"));
        QVERIFY(!tree->cardOf("gain")->data(0, ui::StepCard::NeedsSounds).toBool());
        rig.answerWithFile(resourceFolder() / "demo/noise");
        QTest::mouseClick(tree->viewport(), Qt::LeftButton, {},
                          ui::StepCard::chooserBox(tree->visualItemRect(card)).center());
        QCOMPARE(rig.augmented().shape(), readAudio(welcome()).shape());
    }

    void everyStepWithAFaultIsMarked() {
        Rig rig;
        rig.loadChain(R"([{"type": "AddBackgroundNoise", "id": "first", "sounds_path": "gone"}, {"type": "Gain"},
            {"type": "OneOf", "transforms": [{"type": "AddBackgroundNoise", "id": "second", "sounds_path": "lost"},
                                             {"type": "AddBackgroundNoise", "id": "third", "sounds_path": "moved"}]},
            {"type": "AddBackgroundNoise", "id": "bypassed", "sounds_path": "gone", "enabled": false}])");
        auto* tree = rig.find<ui::ChainTree>("Steps");
        for (const auto& [id, folder] : {std::pair{"first", "gone"}, {"second", "lost"}, {"third", "moved"}}) {
            QCOMPARE(tree->cardOf(id)->data(0, ui::StepCard::State), int(ui::StepCard::Status::Faulty));
            QVERIFY2(tree->cardOf(id)->data(0, ui::StepCard::Detail).toString().contains(folder), id);
            QVERIFY2(tree->cardOf(id)->data(0, ui::StepCard::NeedsSounds).toBool(), id);
        }
        for (const char* id : {"gain", "oneof", "bypassed"})
            QVERIFY2(tree->cardOf(id)->data(0, ui::StepCard::State) != int(ui::StepCard::Status::Faulty), id);
    }

    void aBatchsForecastCountsItsPairs() {
        Rig rig({welcome()});
        rig.loadChain(R"([{"type": "Speed"}])");
        const auto forecast = [&](bool havePairs) {
            const LongestClips clips{.shapes = {readAudio(welcome()).shape()}, .havePairs = havePairs};
            return "at most " + ui::sizeText(rig.bench().engines.engine()->planJob(rig.chain(), clips, 1).peakBytes);
        };
        QVERIFY(forecast(true) != forecast(false));
        rig.showTab("Batch");
        rig.type("Output folder", ui::pathText(rig.folder() / "out"));
        rig.type("Pair", ui::pathText(welcome()));
        rig.settle();
        const QString estimate = rig.find<QLabel>("Batch estimate")->text();
        QVERIFY2(estimate.contains(forecast(true)), qPrintable(estimate));
    }

    void aRefusedSettingMarksItsCardAndItsEditor() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain"}, {"type": "OneOf", "transforms": [{"type": "Tap", "name": "clean"}]}])");
        rig.selectStep("tap");
        const auto markedLabels = [&] {
            QStringList labels;
            for (const auto* editor : rig.window().findChildren<ui::ParameterEditor*>())
                for (const auto* label : editor->findChildren<QLabel*>())
                    if (label->isVisible() && label->property("tone") == "danger")
                        labels << label->text();
            return labels;
        };
        auto* tree = rig.find<ui::ChainTree>("Steps");
        const auto isMarked = [&](const char* id) {
            return tree->cardOf(id)->data(0, ui::StepCard::State) == int(ui::StepCard::Status::Faulty);
        };
        rig.type("Name", "two words");
        rig.settle();
        QVERIFY(isMarked("tap") && !isMarked("oneof") && !isMarked("gain"));
        QCOMPARE(tree->cardOf("tap")->data(0, ui::StepCard::Detail).toString(),
                 "A name of up to 40 letters, digits, - and _ is needed.");
        QCOMPARE(markedLabels(), QStringList{"Name"});

        rig.type("Name", "one_word");
        rig.settle();
        QVERIFY(!isMarked("tap") && markedLabels().empty());
    }

    // $SONOLOOM_WALK_SEED and $SONOLOOM_WALK_STEPS give other and longer walks.
    void aRandomWalkEndsOnTheEnginesResultAndUndoesWhole() {
        const VirtualSpeaker speaker;
        Rig rig;
        rig.settle();
        const Chain start = rig.chain();
        ui::ChainDocument& document = rig.bench().document;
        std::mt19937 random(unsigned(qEnvironmentVariableIntValue("SONOLOOM_WALK_SEED")));
        const auto anyOf = [&](const auto& all) { return all[random() % std::size(all)]; };
        const QStringList keys{"Space", "L",      "B",      "M",        "R",      "Shift+R",     "0",
                               "Del",   "Ctrl+D", "Alt+Up", "Alt+Down", "Ctrl+Z", "Ctrl+Z",      "Ctrl+Shift+Z",
                               "U",     "A",      "E",      "F",        "+",      "Shift+Space", "F5"};
        for (int left = std::max(250, qEnvironmentVariableIntValue("SONOLOOM_WALK_STEPS")); left > 0; --left) {
            std::vector<std::string> ids;
            forEachStep(rig.chain().root, [&](const Step& step, int) { ids.push_back(step.id); });
            const auto move = random() % 12;
            if (ids.empty() || (move == 0 && ids.size() < 8)) {
                rig.addStep(ui::text(anyOf(catalogue().transforms)->label));
            } else if (move == 1) {
                rig.selectStep(anyOf(ids));
            } else if (move == 2) {
                rig.dragStep(anyOf(ids), anyOf(ids));
            } else if (move == 3) {
                rig.find<QTableView>("Clips")->selectRow(int(random() % 10));
            } else if (move == 4) {
                rig.showTab(anyOf(QStringList{"Profile", "Judge", "Batch", "Code"}));
            } else if (move == 5) {
                if (auto* slider = anyOf(rig.window().findChildren<ui::RangeSlider*>()); slider->isVisible())
                    QTest::mouseClick(slider, Qt::LeftButton, {},
                                      QPoint(int(random() % unsigned(slider->width())), 12));
            } else if (move == 6) {
                QWidget* view = rig.control("Waveforms and spectrograms");
                QTest::mousePress(view, Qt::LeftButton, {}, QPoint(int(random() % 800), 60));
                QTest::mouseMove(view, QPoint(int(random() % 800), 60));
                QTest::mouseRelease(view, Qt::LeftButton);
            } else {
                rig.press(anyOf(keys));
            }
            QTest::qWait(random() % 25 == 0 ? 200 : int(random() % 12));
        }
        rig.bench().preview.setEveryStep(false);
        rig.bench().preview.setFocus({});
        rig.settle();
        if (rig.bench().preview.problem().isEmpty())
            QVERIFY(rig.augmented() ==
                    runAlone(rig.chain(), rig.bench().clip.ref().file, rig.bench().preview.identity()));
        for (int left = document.history().index(); left > 0; --left) {
            rig.press("Ctrl+Z");
            QTest::qWait(1);
        }
        QVERIFY(rig.chain() == start);
        QVERIFY(rig.augmented() == runAlone(start, rig.bench().clip.ref().file, {0, rig.bench().clip.ref().key}));
    }
};

QTEST_MAIN(EditingTest)
#include "editing_test.moc"
