// What cards and forms say, how steps are found, and how the chain and the form share their column.
#include "core/audio/audio_file.h"
#include "core/chain/phrase.h"
#include "core/chain/search.h"
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"
#include "tests/transforms/variants.h"
#include "tests/ui/rig.h"
#include "tests/ui/virtual_speaker.h"
#include "ui/chain/chain_tree.h"
#include "ui/chain/step_card.h"
#include "ui/chain/step_form.h"
#include "ui/model/step_colours.h"
#include "ui/model/warning_text.h"

#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMenu>
#include <QPushButton>
#include <QRegularExpression>
#include <QScrollArea>
#include <QScrollBar>
#include <QTest>
#include <nlohmann/json.hpp>

#include <set>

using namespace sonoloom;
using namespace sonoloom::test;

class CardsTest : public QObject {
    Q_OBJECT

    static std::vector<const Schema*> allSchemas() {
        std::vector<const Schema*> all(catalogue().transforms.begin(), catalogue().transforms.end());
        all.insert(all.end(), catalogue().features.begin(), catalogue().features.end());
        return all;
    }

    // As a first look at a step has it, then with each option and flag changed.
    static std::vector<Chain> chainsOf(const Schema& schema) {
        Chain usual;
        if (schema.role == Schema::Role::Transform) {
            usual = usualVariant(schema).chain;
        } else {
            const bool isFilterbank = schema.role == Schema::Role::Filterbank;
            usual.features = makeStep(isFilterbank ? schema : *ui::schemaOfType("KaldiFbank"));
            if (!isFilterbank)
                usual.features->children.push_back(makeStep(schema));
            assignIds(usual);
        }
        std::vector<Chain> chains{usual};
        for (const Parameter* parameter : schema.parameters) {
            const auto addWith = [&](const Literal& value) {
                stepIn(chains.emplace_back(usual)).setting(parameter->name) = Setting::fixed(value);
            };
            if (parameter->kind == Parameter::Kind::Flag)
                addWith(parameter->initial.low == 0);
            if (parameter->kind == Parameter::Kind::Option)
                for (const std::string_view option : parameter->options.subspan(1))
                    addWith(std::string(option));
        }
        return chains;
    }

    static Step& stepIn(Chain& chain) {
        if (!chain.features)
            return chain.root.children.front();
        return chain.features->children.empty() ? *chain.features : chain.features->children.front();
    }

    static QString cardText(Rig& rig, const std::string& id) {
        rig.settle();
        return rig.find<ui::ChainTree>("Steps")->cardOf(id)->data(0, ui::StepCard::Detail).toString();
    }

    static QStringList found(Rig& rig, const QString& search) {
        rig.find<QLineEdit>("Find a step")->setText(search);
        const auto* list = rig.find<QListWidget>("Types of step");
        QStringList names;
        for (int row = 0; row < list->count(); ++row)
            names << list->item(row)->text().trimmed();
        return names;
    }

private slots:
    // Run it with -v1 to read them all.
    void everyStepHasAPhraseForItsDrawAndForItsRanges() {
        const Audio mono = speech(16000, 2);
        const QRegularExpression raw(
            R"([][{}|_?]|  | ,|^[ ,]|[ ,]$|\b(yes|no|true|false|nan|inf|Gsm|Rms)\b|\b0\.00\d+ s)");
        for (const Schema* schema : allSchemas()) {
            QVERIFY2(!schema->keywords.empty(), schema->type.data());
            std::set<QString> seen;
            for (Chain& chain : chainsOf(*schema)) {
                const Step& step = stepIn(chain);
                if (!errorOf([&] { cpuEngine().check(chain); }).empty())
                    continue; // Its codec is not installed, or the change breaks a rule.
                const QString ranges = ui::drawnText(step, {});
                if (!seen.insert(ranges).second)
                    continue;
                const QString drawn = ui::drawnText(step, render(cpuEngine(), chain, mono, {.seed = 3}).record);
                const QString both = ui::text(schema->label) + ": " + drawn + "  <-  " + ranges;
                if (QCoreApplication::arguments().contains("-v1"))
                    qInfo().noquote() << both;
                for (const QString& phrase : {drawn, ranges})
                    QVERIFY2(!phrase.isEmpty() && phrase.size() <= 90 && !phrase.contains(raw), qPrintable(both));
            }
            QVERIFY2(!seen.empty(), schema->type.data());
            for (const Parameter* parameter : schema->parameters)
                for (const OptionLabel& option : parameter->optionLabels)
                    QVERIFY2(std::ranges::count(parameter->options, option.value) == 1, option.value.data());
        }
    }

    void phrasesSayWhatIsSet_data() {
        QTest::addColumn<QString>("step");
        QTest::addColumn<QString>("phrase");
        const auto row = [](const char* step, const char* phrase) { QTest::newRow(step) << step << phrase; };
        row("'Compressor', 'threshold_db': -16.7, 'ratio': 4.59, 'attack': 0.00451, 'release': 1.5",
            "4.59:1 above -16.7 dBFS, attack 4.51 ms, release 1.5 s");
        row("'Codec', 'codec': 'gsm'", "GSM");
        row("'Codec', 'codec': {'choice': ['amr-wb', 'mulaw']}, 'loss_rate': [0, 0.148]",
            "AMR-WB or G.711 µ-law sometimes at 8–32 kbit/s, 0–14.8% packet loss");
        row("'BandPassFilter', 'center_freq': 2000, 'bandwidth_fraction': 1.5, 'rolloff': 24",
            "Keeps 500–3500 Hz, 24 dB/oct");
        row("'Gain', 'gain_db': [-6, 3]", "-6 to +3 dB");
        row("'Speed', 'factor': {'each': [0.9, 1, 1.1]}", "0.9, 1 or 1.1× speed and pitch");
        row("'Resample', 'sample_rate': 22050", "To 22.05 kHz");
        row("'AddGaussianNoise', 'amplitude': 0.01", "White noise at -40 dBFS");
        row("'AddColorNoise', 'f_decay': -3, 'snr_db': 20", "Pink noise at 20 dB SNR");
        row("'AddColorNoise', 'snr_db': 20", "-6 to +6 dB/oct noise at 20 dB SNR");
        row("'Require', 'duration': [1, 20], 'peak_db': [-200, -1]", "Keeps all clips of 1–20 s, peak at most -1 dBFS");
        row("'Shift', 'shift': 0.25, 'shift_unit': 'seconds'", "By +250 ms, rolling over");
        row("'TimeMask', 'band_part': 0.1, 'mask_location': {'choice': ['start', 'random']}",
            "Mutes 10% of the clip, sometimes at its start");
        row("'TimeMask', 'band_part': 0.1, 'mask_location': {'choice': ['start', 'end']}",
            "Mutes 10% of the clip, at its start or at its end");
    }

    void phrasesSayWhatIsSet() {
        QFETCH(QString, step);
        QFETCH(QString, phrase);
        const Chain chain = chainOf("{'type': " + step.toStdString() + '}');
        QCOMPARE(ui::drawnText(chain.root.children.front(), {}), phrase);
    }

    void aCardSaysWhatIsHeardOrElseItsRanges() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain", "gain_db": [3, 9]}, {"type": "PacketLoss", "loss_rate": 0.148, "p": 0}])");
        const double heardDb = decibels(rms(rig.augmented()) / rms(readAudio(welcome())));
        QCOMPARE(cardText(rig, "gain"), QString("+%1 dB").arg(heardDb, 0, 'g', 3));
        QCOMPARE(cardText(rig, "packetloss"),
                 "Did not fire (0% chance) · 14.8% loss of 20 ms packets, in bursts of 1–3");

        // A bare number is in the unit that its field shows.
        rig.selectStep("packetloss");
        QCOMPARE(rig.find<QLineEdit>("Loss rate")->text(), "14.8%");
        rig.type("Loss rate", "5");
        rig.type("Packet", "30");
        const Step& step = rig.chain().root.children.back();
        QVERIFY(step.setting("loss_rate").values.back() == Literal(0.05));
        QVERIFY(step.setting("packet_duration").values.back() == Literal(0.03));
    }

    void theSearchKnowsTheWordsOfTheField() {
        Rig rig;
        rig.settle();
        const QStringList rooms{"Impulse response", "Simulated room"};
        for (const auto& [search, best] : std::initializer_list<std::pair<const char*, QStringList>>{
                 {"reverb", rooms},
                 {"RIR", rooms},
                 {"echo", rooms},
                 {"g711", {"Codec", "Presets", "Landline"}},
                 {"G.711", {"Codec"}},
                 {"specaug", {"Frequency masks", "Time masks", "Time warp", "Presets", "Speech features"}},
                 {"babble", {"Background noise", "Mix clips", "Presets", "Speaker recognition"}},
                 {"clean", {"Tap"}},
                 {"telephone", {"Band-pass filter", "Codec"}},
                 {"low pass", {"Low-pass filter"}},
                 {"noise", {"Background noise"}},
                 {"labelled", {"Short noises"}},
                 {"crop", {"Adjust duration"}}})
            QCOMPARE(found(rig, search).mid(0, best.size()), best);
        QVERIFY(!found(rig, "crop").contains("Seven-band EQ"));
        QVERIFY(found(rig, "label").contains("Short noises"));
        QCOMPARE(found(rig, "packet loss").mid(0, 2), (QStringList{"Packet loss", "Codec"}));
        for (const Schema* schema : allSchemas())
            QCOMPARE(found(rig, ui::text(schema->label)).front(), ui::text(schema->label));
        rig.addStep("landline");
        QCOMPARE(rig.chain().name, "Landline");
    }

    void aSearchThatNamesAValueSetsIt() {
        Rig rig;
        rig.loadChain("[]");
        const auto added = [&](const char* search, const char* parameter) {
            rig.addStep(search);
            return rig.chain().root.children.back().setting(parameter);
        };
        QVERIFY(added("mu-law", "codec") == Setting::fixed("mulaw"));
        QVERIFY(added("g711", "codec") == (Setting{Setting::Form::Choice, {"mulaw", "alaw"}}));
        QVERIFY(added("codec", "codec") == Setting::fixed("opus"));
        QVERIFY(added("8 khz", "sample_rate") == Setting::fixed(8000.0));
        QVERIFY(added("resample", "sample_rate") == Setting::between(8000, 44100));
    }

    void suggestionsKnowThemToo() {
        const auto refusal = [](const std::string& step) { return errorOf([&] { chainOf(step); }); };
        VERIFY_CONTAINS(refusal("{'type': 'Codec', 'codec': 'g711'}"), R"(did you mean "mulaw" or "alaw"?)");
        VERIFY_CONTAINS(refusal("{'type': 'Codec', 'codec': 'opsu'}"), R"(did you mean "opus"?)");
        VERIFY_CONTAINS(refusal("{'type': 'Reverb'}"), R"(did you mean "ApplyImpulseResponse" or "RoomSimulator"?)");
        VERIFY_CONTAINS(refusal("{'type': 'AddBabble'}"), R"(did you mean "AddBackgroundNoise"?)");
        for (const Schema* schema : catalogue().transforms) {
            const std::string misspelt = std::string(schema->type).insert(schema->type.size() / 2, "x");
            QCOMPARE(ui::text(suggestTypes(catalogue().transforms, misspelt).front()), ui::text(schema->type));
        }
    }

    void warningsUseTheWindowsOwnNames() {
        const Chain chain = chainOf("{'type': 'Mix', 'id': 'mix-2', 'clips_path': 'demo:speech'}");
        QCOMPARE(ui::warningText(R"(mix-2: "/a/b/clips_path.wav" is silent)", chain),
                 R"(Mix clips 2: "clips_path.wav" is silent)");
        QCOMPARE(ui::warningText(R"(step "mix-2": set clips_path to "input:".)", chain),
                 R"(Mix clips 2: set "Other clips" to "input:".)");
        QCOMPARE(ui::warningText(R"(a.txt: the label "dog/cat" was cut)", chain),
                 R"(a.txt: the label "dog/cat" was cut)");
    }

    void aBandIsTypedByItsEdges() {
        Rig rig;
        rig.loadChain(
            R"([{"type": "BandPassFilter", "rolloff": 24}, {"type": "BandStopFilter", "rolloff": 24, "p": 0}])");
        for (const std::string id : {"bandstopfilter", "bandpassfilter"}) {
            rig.selectStep(id);
            rig.type("Lower edge", "300");
            rig.type("Upper edge", "3.4k");
            VERIFY_CONTAINS(cardText(rig, id).toStdString(), " 300–3400 Hz, 24 dB/oct");
        }
        const Chain typed = rig.chain();
        for (const double hertz : {300.0, 3400.0}) {
            const Audio tone = sine({1, 32000, 16000}, hertz, 1);
            const Audio passed = slice(render(cpuEngine(), typed, tone).audio, {16000, 32000});
            QVERIFY(std::abs(decibels(amplitudeAt(passed, hertz)) + 3.01) < 0.02);
        }
        for (const char* wrong : {"0", "-5", "low", "1e9"})
            rig.type("Lower edge", wrong);
        QVERIFY(rig.chain() == typed);
        QCOMPARE(rig.find<QLineEdit>("Lower edge")->text(), "300 Hz");
    }

    void theChecklistStaysOpen() {
        Rig rig;
        rig.loadChain(R"([{"type": "Codec", "codec": {"choice": ["opus"]}}])");
        rig.selectStep("codec");
        QMenu* menu = rig.find<QPushButton>("Codec: values")->menu();
        menu->popup(rig.window().geometry().center());
        for (QAction* entry : menu->actions()) {
            if (entry->text() == "GSM" || entry->text() == "G.711 A-law")
                QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(entry).center());
            QVERIFY(menu->isVisible());
        }
        QTest::keyClick(menu, Qt::Key_Escape);
        QVERIFY(!menu->isVisible());
        const Setting ticked{Setting::Form::Choice, {"opus", "gsm", "alaw"}};
        QVERIFY(rig.chain().root.children.front().setting("codec") == ticked);
    }

    void coloursDoNotDependOnWhatWasOpenBefore() {
        Rig rig;
        const std::string chain = R"([{"type": "Reverse"}, {"type": "Gain"}, {"type": "Speed"}, {"type": "Gain"}])";
        const auto coloursAfter = [&](const std::string& earlier) {
            rig.loadChain(earlier);
            rig.loadChain(chain);
            std::vector<int> colours;
            for (const Step& step : rig.chain().root.children)
                colours.push_back(rig.bench().document.colourIndex(step.id) % ui::stepColourCount);
            return colours;
        };
        const std::vector<int> colours = coloursAfter(R"([{"type": "Speed"}])");
        QCOMPARE(coloursAfter(R"([{"type": "ToMono"}])"), colours);
        QCOMPARE(std::set(colours.begin(), colours.end()).size(), colours.size());
    }

    void aBankIsCountedAndHeard() {
        const VirtualSpeaker speaker;
        Rig rig;
        const Sandbox box;
        const Path bank = box / "bank";
        const Audio second = whiteNoise({2, 12000, VirtualSpeaker::rate}, 1);
        box.write("bank/a.wav", sine({1, 32000, 16000}, 440));
        box.write("bank/b.wav", second, Encoding::Float);
        box.write("bank/c.wav", "not audio");
        const Json step{{"type", "AddBackgroundNoise"}, {"enabled", false}, {"sounds_path", bank.string()}};
        rig.loadChain(Json::array({step}).dump());
        rig.selectStep("addbackgroundnoise");
        rig.settle();
        QCOMPARE(rig.find<QLabel>("Size of the bank")->text(), "3 files · 2.25 s · 1 unreadable");
        const auto* sounds = rig.find<QComboBox>("Sounds of the bank");
        QCOMPARE(sounds->currentIndex(), -1);

        rig.choose("Sounds of the bank", "b.wav");
        Rig::waitFor("the sound", [&] { return !rig.bench().player.playingSound() && speaker.heardFrames() >= 12000; });
        QVERIFY(slice(speaker.heard(), second.shape().range()) == second);
        rig.choose("Sounds of the bank", "c.wav");
        VERIFY_CONTAINS(rig.find<QLabel>("Problem with the sound")->text().toStdString(), "c.wav");

        // The clip takes over from a sound that is still playing.
        rig.choose("Sounds of the bank", "a.wav");
        Rig::waitFor("the tone", [&] { return rig.bench().player.playingSound(); });
        QCOMPARE(sounds->currentText(), "a.wav");
        rig.press("Space");
        QCOMPARE(sounds->currentIndex(), -1);
        QVERIFY(rig.bench().player.playing() && !rig.bench().player.playingSound());
    }

    void theWaveformHasTheKeysAfterAValueIsTypedAndADialogCloses() {
        Rig rig;
        rig.loadChain(R"({"sonoloom": 1, "transforms": [{"type": "Gain", "id": "gain", "gain_db": 0}]})");
        rig.selectStep("gain");
        rig.type("Gain", "-3");
        rig.settle();
        rig.press("F1");
        QWidget* manual = rig.control("Page")->window();
        QVERIFY(QTest::qWaitForWindowActive(manual));
        manual->close();
        rig.window().activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(&rig.window()));
        QVERIFY(rig.window().centralWidget()->hasFocus());
    }

    void anotherClipDropsACopyThatHasNoButton() {
        Rig rig;
        rig.settle();
        rig.bench().preview.setCopy(12);
        rig.drop({welcome().parent_path() / "ferry.flac"});
        rig.settle();
        QCOMPARE(rig.bench().preview.copy(), 0);
    }

    void theCardsTakeTheHeightThatTheFormDoesNotNeed() {
        Rig rig;
        std::string steps = R"([{"type": "RoomSimulator", "enabled": false})";
        for (int count = 0; count < 8; ++count)
            steps += R"(, {"type": "PolarityInversion"})";
        rig.loadChain(steps + ']');
        const auto* cards = rig.find<ui::ChainTree>("Steps");
        const auto* form = rig.window().findChild<ui::StepForm*>()->findChild<QScrollArea*>();
        const auto nothingScrolls = [&] {
            return cards->verticalScrollBar()->maximum() == 0 && form->verticalScrollBar()->maximum() == 0;
        };
        rig.selectStep("polarityinversion");
        Rig::waitFor("room for nine cards", nothingScrolls, 10000);
        rig.selectStep("roomsimulator");
        Rig::waitFor(
            "room for a long form", [&] { return form->height() > 280; }, 10000);
        rig.selectStep("polarityinversion-8");
        Rig::waitFor("room for the cards again", nothingScrolls, 10000);
    }
};

QTEST_MAIN(CardsTest)
#include "cards_test.moc"
