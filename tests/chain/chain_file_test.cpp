// Reading, refusing and writing chain files.
#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/places.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"

#include <QTemporaryDir>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

constexpr std::string_view example = R"({
  "sonoloom": 1,
  "transforms": [
    {"type": "Gain", "p": 0.5, "gain_db": [-15, 5]},
    {"type": "Speed", "factor": {"choice": [0.9, 1.0, 1.1]}},
    {"type": "OneOf", "weights": [3, 1], "transforms": [
      {"type": "Gain", "gain_db": {"each": [1, 2]}, "enabled": false},
      {"type": "ApplyImpulseResponse", "ir_path": "rooms"}
    ]},
    {"type": "AddBackgroundNoise", "id": "street é", "sounds_path": ["noise", "/data/more"], "snr_db": 10,
     "noise_transform": {"type": "Gain"}}
  ]
})";

} // namespace

class ChainFileTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_temporary;
    std::filesystem::path folder() const { return std::filesystem::canonical(m_temporary.path().toStdString()); }

private slots:
    void readsEveryFormOfValue() {
        const Chain chain = parseChain(catalogue(), example);
        QCOMPARE(findStep(chain, "gain")->p, 0.5);
        QVERIFY(findStep(chain, "gain")->setting("gain_db") == Setting::between(-15, 5));
        QCOMPARE(findStep(chain, "speed")->p, 1.0);
        QVERIFY((findStep(chain, "speed")->setting("factor") == Setting{Setting::Form::Choice, {0.9, 1.0, 1.1}}));
        QVERIFY((findStep(chain, "gain-2")->setting("gain_db") == Setting{Setting::Form::Each, {1.0, 2.0}}));
        QVERIFY(!findStep(chain, "gain-2")->enabled);
        QCOMPARE(findStep(chain, "gain-2")->weight, 3.0);
        QVERIFY(findStep(chain, "street é")->children.at(0).id == "gain-3");
    }

    void aMissingIdAvoidsOnesGivenLater() {
        const Chain chain = chainOf("{'type': 'Gain'}, {'type': 'Speed', 'id': 'gain'}");
        QVERIFY(chain.root.children[0].id == "gain-2");
    }

    void savingWritesEveryValueAndId() {
        const Chain chain = parseChain(catalogue(), example);
        const std::string json = chainToJson(chain, {});
        QVERIFY(parseChain(catalogue(), json) == chain);
        for (const char* written :
             {R"("id": "gain-3")", R"("level": "rms")", R"("align": true)", R"("gain_db": [-12, 12])"})
            VERIFY_CONTAINS(json, written);
    }

    void pathsStillPointToTheSamePlaceAfterSavingElsewhere() {
        writeWholeFile(folder() / "a/chain.json", example);
        std::filesystem::create_directories(folder() / "deep/down");
        std::filesystem::create_directory_symlink(folder() / "deep/down", folder() / "link");
        saveChain(loadChain(catalogue(), folder() / "a/chain.json"), folder() / "link/moved.json");
        const Chain moved = loadChain(catalogue(), folder() / "link/moved.json");
        const Setting& paths = findStep(moved, "street é")->setting("sounds_path");
        QVERIFY(resolvePath(moved, std::get<std::string>(paths.values[0])) == folder() / "a/noise");
        QVERIFY(std::get<std::string>(paths.values[1]) == "/data/more");
    }

    void understandsHomeDemoAndBackslashes() {
        Chain chain;
        chain.folder = "/chains";
        qputenv("HOME", "/home/someone");
        QVERIFY(resolvePath(chain, "~/noise") == "/home/someone/noise");
        QVERIFY(resolvePath(chain, "~\\noise") == "/home/someone/noise");
        QVERIFY(resolvePath(chain, ".\\data\\noise") == "/chains/data/noise");
        QVERIFY(resolvePath(chain, "demo:noise") == resourceFolder() / "demo/noise");
    }

    void readsFilesAsPeopleSaveThem_data() {
        QTest::addColumn<QByteArray>("bytes");
        const QString plain = QString::fromUtf8(example.data(), qsizetype(example.size()));
        QTest::newRow("byte-order mark") << "\xEF\xBB\xBF" + plain.toUtf8();
        QTest::newRow("CRLF") << QString(plain).replace("\n", "\r\n").toUtf8();
        QTest::newRow("UTF-16") << "\xFF\xFE" +
                                       QByteArray(reinterpret_cast<const char*>(plain.utf16()), plain.size() * 2);
        QTest::newRow("comments") << "// a \"chain\"\n" + QString(plain).replace("[\n", "[ /* a, ] */ # b\n").toUtf8();
        QTest::newRow("trailing commas") << QString(plain).replace("}\n", "}, // end\n").replace("5]", "5,]").toUtf8();
    }
    void readsFilesAsPeopleSaveThem() {
        QFETCH(QByteArray, bytes);
        writeWholeFile(folder() / "saved.json", bytes.toStdString());
        QVERIFY(loadChain(catalogue(), folder() / "saved.json").root == parseChain(catalogue(), example).root);
    }

    void refusesStepsWithThePlaceAndCause_data() {
        QTest::addColumn<QString>("steps");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* steps, const char* message) { QTest::newRow(steps) << steps << message; };
        row("{'type': 'Gain'}, {'type': 'lowpass'}",
            R"(transforms[1].type: "lowpass" is not a transform; did you mean "LowPassFilter"?)");
        row("{'type': 'Gain', 'gain': 3}", R"(transforms[0]: Gain has no key "gain"; did you mean "gain_db"?)");
        row("{'type': 'Gain', 'min_gain_db': 3}", R"(write "gain_db": [min, max])");
        row("{'type': 'Gain', 'gain_db': [5, -5]}", "transforms[0].gain_db: the minimum 5 is over the maximum -5");
        row("{'type': 'Gain', 'gain_db': [1, 2, 3]}", "gain_db: [min, max] is needed");
        row("{'type': 'Gain', 'gain_db': '3'}", "gain_db: a number is needed");
        row("{'type': 'Gain', 'gain_db': {'choice': []}}", "gain_db: the list is empty");
        row("{'type': 'Gain', 'gain_db': 1e999}", "overflow");
        row("{'type': 'Gain', 'p': 1.5}", "transforms[0].p: 1.5 is out of range");
        row("{'type': 'OneOf', 'transforms': [{'type': 'PitchShift', 'semitones': 25}]}",
            "transforms[0].transforms[0].semitones: 25 is out of range; it may be from -24 to 24");
        row("{'type': 'LowPassFilter', 'rolloff': 10}", "rolloff: 10 is not a multiple of 6");
        row("{'type': 'LowPassFilter', 'rolloff': 18, 'zero_phase': true}", "multiple of 12");
        row("{'type': 'Shift', 'shift_unit': 'second'}", R"(did you mean "seconds"?)");
        row("{'type': 'AddBackgroundNoise'}", "transforms[0].sounds_path: a file or folder of sounds is needed");
        row("{'type': 'Gain', 'id': 'a'}, {'type': 'Speed', 'id': 'a'}",
            R"(transforms[1].id: another step has the id "a")");
        row("{'type': 'OneOf', 'weights': [1], 'transforms': []}", "a weight for each of the 0 steps");
        row("{'type': 'Gain',\n 'p': 1, 'p': 0}", R"(:2: column 10: the key "p" is given twice)");
        row("{'type': 'Gain'}\n{'type': 'Gain'}", ":2: column 1: unexpected '{'");
        row("'Gain'", R"(transforms[0]: a step is an object with a "type")");
    }
    void refusesStepsWithThePlaceAndCause() {
        QFETCH(QString, steps);
        QFETCH(QString, message);
        VERIFY_CONTAINS(errorOf([&] { chainOf(steps.toStdString()); }), message.toStdString());
    }

    void aRefusalNamesItsStepAndParameter() {
        const auto refusal = [](const std::string& step) {
            try {
                parseChain(catalogue(), R"({"sonoloom": 1, "transforms": [{"type": "Gain"},)" + step + "]}", "x.json");
            } catch (const UsageError& error) {
                return error.diagnostic();
            }
            return Diagnostic();
        };
        QVERIFY((refusal(R"({"type": "OneOf", "transforms": [{"type": "Gain", "gain_db": [5, -5]}]})") ==
                 Diagnostic{.code = Diagnostic::Code::BadChain,
                            .file = "x.json",
                            .place = "transforms[1].transforms[0].gain_db",
                            .step = "gain-2",
                            .parameter = "gain_db",
                            .message = "the minimum 5 is over the maximum -5"}));
        const Diagnostic unread = refusal(R"({"type": "Gain", "p": "half", "id": "mine"})");
        QVERIFY(unread.step == "mine" && unread.parameter == "p" && unread.message == "a number is needed");
        const Diagnostic unparsed = refusal("\n\n?");
        QVERIFY(unparsed.code == Diagnostic::Code::BadChain && unparsed.file == "x.json" && unparsed.line == 3);
    }

    void refusesWhatIsNotAChain() {
        const auto refusal = [](std::string_view text) {
            return errorOf([&] { parseChain(catalogue(), text, "x.json"); });
        };
        VERIFY_CONTAINS(refusal(" \n"), "x.json: the file is empty");
        VERIFY_CONTAINS(refusal("[]"), "x.json: a chain is an object");
        VERIFY_CONTAINS(refusal(R"({"transforms": []})"), "sonoloom-cli import");
        VERIFY_CONTAINS(refusal(R"({"sonoloom": 2, "transforms": []})"), "needs a newer Sonoloom");
        VERIFY_CONTAINS(refusal(R"({"sonoloom": 1, "transforms": [], "\u001bc": 1})"), "\\x1bc");
        VERIFY_CONTAINS(errorOf([&] { loadChain(catalogue(), folder() / "absent.json"); }),
                        "absent.json: cannot be read: No such file");
        VERIFY_CONTAINS(errorOf([&] { loadChain(catalogue(), folder()); }), "is a folder");
    }

    void enforcesItsLimits() {
        const auto nested = [](int depth) {
            return repeated("{'type': 'Compose', 'transforms': [", depth) + repeated("]}", depth);
        };
        QVERIFY(findStep(chainOf(nested(32)), "compose-32") != nullptr);
        VERIFY_CONTAINS(errorOf([&] { chainOf(nested(33)); }), "more than 32 deep");
        VERIFY_CONTAINS(errorOf([] { parseChain(catalogue(), std::string(1000000, '[')); }), "nested more than");
        QCOMPARE(chainOf(repeated("{'type': 'Gain'},", 1000)).root.children.size(), std::size_t{1000});
        VERIFY_CONTAINS(errorOf([] { chainOf(repeated("{'type': 'Gain'},", 1001)); }), "at most 1000 steps");
        VERIFY_CONTAINS(errorOf([] { loadChain(catalogue(), "/dev/zero"); }), "at most 16 MiB");
        VERIFY_CONTAINS(errorOf([] {
                            render(repeated("{'type': 'Speed', 'factor': 0.1},", 30), Audio({1, 16000, 16000}));
                        }),
                        "speed-5: the clip would grow");
    }
};

QTEST_GUILESS_MAIN(ChainFileTest)
#include "chain_file_test.moc"
