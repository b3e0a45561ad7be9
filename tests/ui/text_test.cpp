// Names stay text wherever the window shows or hands them on, and the files that only it reads are not misread.
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "ui/audio/label_strip.h"
#include "ui/model/cost_rows.h"
#include "ui/model/trace_follower.h"

#include <QAbstractItemModelTester>
#include <QAbstractItemView>
#include <QAction>
#include <QClipboard>
#include <QGuiApplication>
#include <QLabel>
#include <QProcess>
#include <QTableWidget>
#include <QTextDocumentFragment>
#include <QWindow>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

QStringList tooltipsIn(const QWidget& window) {
    QStringList tips;
    for (const QWidget* widget : window.findChildren<QWidget*>())
        tips << widget->toolTip();
    for (const QAbstractItemView* view : window.findChildren<QAbstractItemView*>())
        for (int row = 0; !view->inherits("QHeaderView") && row < view->model()->rowCount(); ++row)
            tips << view->model()->index(row, 0).data(Qt::ToolTipRole).toString();
    return tips;
}

void runCopiedCommand(Rig& rig) {
    ui::BatchSettings::Values settings = rig.bench().batchSettings.values();
    settings.outputFolder = rig.folder() / "augmented";
    rig.bench().batchSettings.setValues(settings);
    rig.showTab("Code");
    rig.click("Command");
    rig.settle();
    rig.click("Copy");
    QProcess shell;
    shell.setWorkingDirectory(ui::pathText(rig.folder()));
    shell.start("bash", {"-ec", "PATH='" SONOLOOM_BUILD_DIR "/bin'\n" + QGuiApplication::clipboard()->text()});
    if (!shell.waitForFinished(120'000) || shell.exitCode() != 0)
        qWarning().noquote() << shell.readAllStandardError();
}

constexpr std::string_view report = R"({"device": "cpu", "peak_bytes": 9, "forecast_bytes": 10, "steps": [
    {"id": "a", "type": "OneOf", "applied": true, "time_ms": 1.5, "peak_bytes": 9},
    {"id": "b", "type": "Gain", "applied": true, "time_ms": 0.5, "peak_bytes": 8, "parent": "a"}]})";

} // namespace

class TextTest : public QObject {
    Q_OBJECT
private slots:
    void aLongLabelIsCutBetweenCharacters() {
        // Each takes three bytes, so 133 fit in 400.
        const QChar letter(0x8a9e);
        const ShownLabel label{.text = QString(200, letter).toStdString()};
        const LabelRow row;
        QCOMPARE(ui::LabelStrip::describe({.label = &label, .row = &row}).section('\n', 0, 0), QString(133, letter));
    }

    void markupInNamesIsShownAsItIs() {
        const QString name = "<b>R&D %1 [*] 2e5";
        Rig rig;
        const QAbstractItemModelTester clips(&rig.bench().clips);
        const QAbstractItemModelTester rows(&rig.bench().batch.table());
        rig.settle();
        writeWholeFile(rig.folder() / ui::pathFrom(name + ".json"),
                       R"({"sonoloom": 1, "transforms": [{"type": "Gain", "id": "<b>R&D %1 [*] 2e5"}]})");
        writeAudio(rig.folder() / ui::pathFrom("set/" + name + ".wav"), sine({1, 8000, 8000}, 440));
        writeWholeFile(rig.folder() / ui::pathFrom("set/z" + name + ".wav"), "not audio");
        rig.drop({rig.folder() / "set", rig.folder() / ui::pathFrom(name + ".json")});
        rig.settle();
        rig.press("0");
        rig.press("Ctrl+Z");
        rig.press("Ctrl+B");
        rig.click("Start the batch");
        rig.showTab("Profile");
        rig.bench().preview.setCopy(12);
        rig.drop({rig.folder() / ui::pathFrom(name)});
        // A hidden tab is not refreshed, so the profile stays in view until it has the batch's rows.
        rig.settle();
        rig.showTab("Batch");
        rig.settle();

        QStringList shown;
        for (const QLabel* label : rig.window().findChildren<QLabel*>()) {
            QVERIFY2(label->textFormat() == Qt::PlainText || label->text().isEmpty(), qPrintable(label->text()));
            shown << label->text();
        }
        QVERIFY(shown.contains(name + ".wav, copy 12") && shown.contains("Gain (" + name + ')'));
        QVERIFY(rig.notice().contains(name));
        QCOMPARE(rig.window().windowHandle()->title().section(" – ", 0, 0), name + ".json");
        const QStringList tips = tooltipsIn(rig.window()).filter("2e5");
        QCOMPARE(tips.size(), 6); // Two clips, two rows of the batch, the step's card and its row in the profile.
        QCOMPARE(tips.filter("Time: ").size(), 1);
        for (const QString& tip : tips)
            QVERIFY2(QTextDocumentFragment::fromHtml(tip).toPlainText().contains(name), qPrintable(tip));
        rig.trigger("Redo bypass of Gain (<b>R&&D %1 [*] 2e5)");
        rig.showTab("Profile");
        rig.settle();
        const QTableWidgetItem* step = rig.find<QTableWidget>("Time and memory per step")->item(0, 0);
        QVERIFY(step->text().contains(name));
        QVERIFY(QTextDocumentFragment::fromHtml(step->toolTip()).toPlainText().contains(name));
    }

    void anExportedCellIsNeverAFormula() {
        Rig rig;
        rig.loadChain("[{\"type\": \"Gain\", \"id\": \"=1+1,\\\"x\\\"\"}, {\"type\": \"Gain\", \"id\": \"@a\"}]");
        const QByteArrayList lines = ui::costsAsCsv(rig.bench().profiler.shown(), nullptr).split('\n');
        QVERIFY2(lines.at(1).startsWith("\"'=1+1,\"\"x\"\"\",\"Gain\","), lines.at(1));
        QVERIFY2(lines.at(2).startsWith("\"'@a\",\"Gain\","), lines.at(2));
    }

    void theCopiedCommandMakesTheDrawOnShow_data() {
        QTest::addColumn<QByteArray>("name");
        QTest::newRow("the shell's own") << QByteArray("--it's $(echo a) `b` \"c\" \\ %1 *;");
        QTest::newRow("not printable") << QByteArray("-a\n\r\t\u00a0\u2028'\\\xff");
    }

    void theCopiedCommandMakesTheDrawOnShow() {
        QFETCH(QByteArray, name);
        const Sandbox sandbox;
        const std::string stem = name.toStdString();
        const Path clip = sandbox.write(stem + '/' + stem + ".wav", whiteNoise({1, 800, 8000}, 1), Encoding::Float);
        Rig rig({clip.parent_path(),
                 sandbox.write(stem + ".json", R"({"sonoloom": 1, "transforms": [{"type": "Gain"}]})")});
        rig.type("Seed", "18446744073709551615");
        QCOMPARE(rig.bench().document.seed(), UINT64_MAX);
        runCopiedCommand(rig);
        QVERIFY(readAudio(rig.folder() / "augmented.wav") == rig.augmented());
        QVERIFY(readAudio(rig.folder() / "augmented" / (stem + ".aug0.wav")) == rig.augmented());
        std::filesystem::remove_all(rig.folder() / "augmented"); // Qt cannot remove a name that is not UTF-8.
    }

    void theCopiedCommandTakesAListsPartOfAFile() {
        const Sandbox sandbox;
        sandbox.write("a.wav", whiteNoise({2, 8000, 8000}, 1), Encoding::Float);
        Rig rig({sandbox.write(
            "train.json", R"({"audio_filepath": "a.wav", "offset": 0.25, "duration": 0.5, "channel_selector": 1})")});
        rig.loadChain(R"([{"type": "Gain"}])");
        QCOMPARE(rig.augmented().shape(), (Shape{1, 4000, 8000}));
        runCopiedCommand(rig);
        QVERIFY(readAudio(rig.folder() / "augmented.wav") == rig.augmented());
    }

    void theCopiedCommandTakesAMemberOfAShard() {
        const Sandbox sandbox;
        sandbox.write("b.wav", whiteNoise({1, 4000, 8000}, 1), Encoding::Float);
        for (const char* shard : {"0.tar", "1.tar"})
            QCOMPARE(
                QProcess::execute("tar", {"-cf", (sandbox / shard).c_str(), "-C", (sandbox / ".").c_str(), "b.wav"}),
                0);
        Rig rig({sandbox / "{0..1}.tar"});
        rig.loadChain(R"([{"type": "Gain"}])");
        QCOMPARE(rig.bench().clips.clipAt(1).key, "1.tar/b.wav");
        runCopiedCommand(rig);
        QVERIFY(readAudio(rig.folder() / "augmented.wav") == rig.augmented());
        QVERIFY(readAudio(rig.folder() / "augmented/0.tar/b_aug0.wav") == rig.augmented());
    }

    void aListsRepeatedEntriesHaveTheBatchsKeys() {
        const Sandbox sandbox;
        sandbox.write("a.wav", sine({1, 800, 8000}, 440));
        Rig rig({sandbox.write("list.csv", "path\na.wav\na.wav\n")});
        rig.settle();
        QCOMPARE(rig.bench().clips.clipAt(1).key, "a.wav~2");
    }

    void aNameThatIsNotUtf8ReachesTheBatchAndTheNextStart() {
        const Sandbox sandbox;
        const Path clip = sandbox.write("caf\xe9/\xe9t\xe9.wav", sine({1, 800, 8000}, 440));
        sandbox.write("caf\xe9/a.wav", sine({1, 800, 8000}, 440));
        {
            Rig rig({clip.parent_path()}, sandbox / "session.json");
            rig.settle();
            rig.bench().clip.open(rig.bench().clips.clipAt(1));
            rig.press("Ctrl+B");
            rig.click("Start the batch");
            rig.settle();
            QVERIFY(std::filesystem::exists(sandbox / "caf\xe9-augmented/\xe9t\xe9.aug0.wav"));
        }
        Rig rig({}, sandbox / "session.json");
        rig.settle();
        QCOMPARE(rig.bench().clip.ref().file, clip);
    }

    // The expected code units are those of Python's bytes.decode("utf-8", "surrogateescape").
    void bytesThatAreNotUtf8BecomeLoneSurrogatesAndComeBack() {
        const std::pair<std::string_view, std::u16string_view> cases[]{
            {"caf\xe9", u"caf\xdce9"},
            {"\xff\xc3\xa9\xf0\x9f\x8e\xb5", u"\xdcff\u00e9\U0001f3b5"},
            {"\xc0\xaf\xed\xa0\x80", u"\xdcc0\xdcaf\xdced\xdca0\xdc80"},
            {"\x80\xef\xbb\xbf\xef\xbf\xbd\xe2\x82", u"\xdc80\ufeff\ufffd\xdce2\xdc82"}};
        for (const auto& [bytes, expected] : cases) {
            QVERIFY(ui::text(bytes).toStdU16String() == expected);
            QCOMPARE(ui::exactBytes(ui::text(bytes)), bytes);
        }
    }

    void aDamagedSessionIsNamedAndKept() {
        const Sandbox sandbox;
        const std::string damaged = "{\n\"theme\": \"light\",\n\"chain\": {oops";
        {
            Rig rig({}, sandbox.write("session.json", damaged));
            VERIFY_CONTAINS(rig.notice().toStdString(), "session.json:3: ");
        }
        QCOMPARE(bytesOf(sandbox / "session.damaged.json"), damaged);
        Rig rig({}, sandbox.write("session.json", R"({"engine": {"memory_bytes": -1}})"));
        rig.settle();
        VERIFY_CONTAINS(rig.notice().toStdString(), "memory_bytes");
        QCOMPARE(rig.bench().engines.options().memoryBytes, gibibyte);
        rig.bench().open({Path()});
        rig.settle();
        VERIFY_CONTAINS(rig.notice().toStdString(), "does not exist");
    }

    void aLastChainThatCannotBeReadIsKept() {
        const Sandbox sandbox;
        Rig({}, sandbox.write("session.json", R"({"chain": {"edited": "from a later release"}})")).settle();
        VERIFY_CONTAINS(bytesOf(sandbox / "session.json"), "from a later release");
    }

    void aReportIsReadOrRefusedWithItsPlace() {
        const Sandbox sandbox;
        std::string utf16 = "\xff\xfe";
        for (const char letter : report)
            utf16 += {letter, '\0'};
        const Record record = ui::readReport(sandbox.write("report.json", utf16));
        QCOMPARE(record.steps.at(1).timeMs, 0.5);
        QCOMPARE(record.steps.at(1).parent, 0);

        const auto errorWith = [&](std::string_view right, std::string_view wrong) {
            const std::string json = std::string(report).replace(report.find(right), right.size(), wrong);
            return errorOf([&] { ui::readReport(sandbox.write("report.json", json)); });
        };
        VERIFY_CONTAINS(errorWith("0.5", "\"0.5\""), "report.json: steps[1].time_ms must be a number");
        VERIFY_CONTAINS(errorWith("0.5", "0,5"), "report.json:3: ");
        VERIFY_CONTAINS(errorWith("8", "-8"), "steps[1].peak_bytes is out of range");
        VERIFY_CONTAINS(errorWith("true", "1"), "steps[0].applied");
        VERIFY_CONTAINS(errorWith("\"a\"}", "\"c\"}"), "steps[1].parent");
        VERIFY_CONTAINS(errorWith("steps", "transforms"), "not a report");
    }

    void aCommaThatMayGroupThousandsIsRefused() {
        constexpr Parameter frequency{.unit = Unit::Hertz};
        QVERIFY(!ui::parseNumber("16,000 Hz", frequency));
        QCOMPARE(ui::parseNumber("0,125", frequency).value(), 0.125);
        QCOMPARE(ui::parseNumber("5%", {.limits = {0, 1}}).value(), 0.05);
        QCOMPARE(ui::parseNumber("1,25k", frequency).value(), 1250);
    }
};

QTEST_MAIN(TextTest)
#include "text_test.moc"
