// Imports other libraries' chains, and compares them with the chains that their documented behaviour calls for.
#include "core/chain/chain_file.h"
#include "core/chain/import.h"
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <QTemporaryDir>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

Imported fromYaml(const std::string& text) {
    return importChainText(catalogue(), text, "config.yaml");
}

Imported fromPython(const QString& text, int line = 0) {
    return importChainText(catalogue(), text.toStdString(), "train.py", {}, line);
}

std::string notesOf(const Imported& imported) {
    return fmt::format("{}", fmt::join(imported.notes, "\n"));
}

QString spelled(const Chain& chain) {
    return QString::fromStdString(chainToJson(chain, chain.folder));
}

} // namespace

class ImportTest : public QObject {
    Q_OBJECT
private slots:
    void writesOutTheOtherLibrarysBehaviour_data() {
        QTest::addColumn<QString>("yaml");
        QTest::addColumn<QString>("steps");
        QTest::addColumn<QString>("note"); // Empty if the import is exact.
        const auto row = [](const QString& yaml, const char* steps, const char* note = "") {
            QTest::newRow(qPrintable(yaml.simplified().left(150))) << yaml << steps << note;
        };
        const auto hydra = [&](const QString& call, const char* steps, const char* note = "") {
            row("{_target_: audiomentations." + call + "}", steps, note);
        };
        hydra("Gain", "{'type': 'Gain', 'p': 0.5, 'gain_db': [-12, 12]}");
        hydra("augmentations.gain.Gain, min_gain_in_db: -3, p: 1", "{'type': 'Gain', 'gain_db': [-3, 12]}");
        hydra("AddGaussianNoise, min_amplitude: 1e-3, max_amplitude: .001",
              "{'type': 'AddGaussianNoise', 'p': 0.5, 'amplitude': 0.001}");
        hydra("TimeStretch, method: librosa_phase_vocoder",
              "{'type': 'TimeStretch', 'p': 0.5, 'leave_length_unchanged': true}", "vocoder");
        hydra("ApplyImpulseResponse, _args_: [/], lru_cache_size: 8",
              "{'type': 'ApplyImpulseResponse', 'p': 0.5, 'ir_path': '/', 'align': false, 'level': 'peak'}");
        hydra("AddImpulseResponse, ir_path: [/, nowhere]",
              "{'type': 'ApplyImpulseResponse', 'p': 0.5, 'ir_path': ['/', 'nowhere'], 'align': false, "
              "'level': 'peak', 'leave_length_unchanged': false}",
              "ir_path: \"nowhere\" was not found");
        hydra("Shift, min_fraction: -0.1, rollover: no",
              "{'type': 'Shift', 'p': 0.5, 'shift': [-0.1, 0.5], 'rollover': false, 'fade_duration': 0}");
        hydra("Shift, fade: True", "{'type': 'Shift', 'p': 0.5, 'fade_duration': 0.01}");
        hydra("AddBackgroundNoise, sounds_path: /, max_snr_in_db: 9, noise_transform: {_target_: audiomentations.Gain}",
              "{'type': 'AddBackgroundNoise', 'p': 0.5, 'sounds_path': '/', 'snr_db': [3, 9], "
              "'noise_transform': {'type': 'Gain', 'p': 0.5}}");
        hydra("Gain, min_gain: 3", "{'type': 'Gain', 'p': 0.5}", "min_gain: Gain has no such setting");
        hydra("OneOf, weights: [3, 1], transforms: [{_target_: os.system}, {_target_: audiomentations.Gain}]",
              "{'type': 'OneOf', 'weights': [3, 1], 'transforms': "
              "[{'type': 'Compose', 'transforms': []}, {'type': 'Gain', 'p': 0.5}]}",
              "transforms[0]: \"os.system\" cannot be imported");
        for (const QString count :
             {"[1, null]", "!!python/tuple [1, ~]", "{_target_: builtins.tuple, _args_: [[1, ~]]}"})
            hydra("SomeOf, transforms: [], num_transforms: " + count,
                  "{'type': 'SomeOf', 'num_transforms': [1, null], 'transforms': []}");
        hydra("Resample", "{'type': 'Resample', 'p': 0.5, 'keep_rate': true}");
        hydra("LoudnessNormalization, min_lufs_in_db: -20",
              "{'type': 'LoudnessNormalization', 'p': 0.5, 'lufs': [-20, -13]}");
        hydra("AddGaussianSNR, min_SNR: 0.01", "{'type': 'AddGaussianSNR', 'p': 0.5, 'snr_db': [0, 40]}",
              "became decibels");
        hydra("TimeMask, fade: false", "{'type': 'TimeMask', 'p': 0.5, 'band_part': [0, 0.5], 'fade_duration': 0}");
        hydra("FrequencyMask, max_frequency_band: 0.2", "{'type': 'BandStopFilter', 'p': 0.5}", "max_frequency_band: ");
        hydra("Mp3Compression, backend: pydub, max_bitrate: 32",
              "{'type': 'Mp3Compression', 'p': 0.5, 'bitrate': [8, 32]}", "backend: ");
        hydra("AdjustDuration, duration_samples: 99, padding_mode: constant",
              "{'type': 'AdjustDuration', 'p': 0.5, 'duration_samples': 99}");
        hydra("AddShortNoises, sounds_path: /, signal_gain_in_db_during_noise: -9",
              "{'type': 'AddShortNoises', 'p': 0.5, 'sounds_path': '/', 'signal_gain_db_during_noise': -9}");
        row("{transform: AddColoredNoise, params: {min_f_decay: 0, max_f_decay: 1}}",
            "{'type': 'AddColorNoise', 'p': 0.5, 'snr_db': [3, 30], 'f_decay': [-6.0206, 0]}", "an octave");
        row("{transform: AddColoredNoise}",
            "{'type': 'AddColorNoise', 'p': 0.5, 'snr_db': [3, 30], 'f_decay': [-12, 12]}", "an octave");
        row("{transform: SpliceOut, params: {num_time_intervals: 2, max_width: 50}}",
            "{'type': 'SpliceOut', 'p': 0.5, 'intervals': 2, 'width': [0, 0.05]}", "shorter");
        row("{transform: RandomCrop, params: {max_length: 3, sampling_rate: 8000}}",
            "{'type': 'AdjustDuration', 'duration_seconds': 3}", "padded");
        row("{transform: PitchShift, params: {min_transpose_semitones: 1, sample_rate: 8000}}",
            "{'type': 'PitchShift', 'p': 0.5, 'semitones': [1, 4]}", "ratios");
        row("transform: Padding", "{'type': 'Padding', 'p': 0.5, 'fraction': [0.1, 0.5]}", "per_batch");
        row("[{transform: TimeInversion}, {transform: PeakNormalization}, {transform: ShuffleChannels}, {transform: "
            "Identity}]",
            "{'type': 'Reverse', 'p': 0.5}, {'type': 'Normalize', 'p': 0.5}, {'type': 'ShuffleChannels', 'p': 0.5}, "
            "{'type': 'Compose', 'transforms': []}");

        row("transform: {__class_fullname__: Gain, p: 0.25, min_gain_db: -1.0, max_gain_db: 1.0}",
            "{'type': 'Gain', 'p': 0.25, 'gain_db': [-1, 1]}");
        row("{__class_fullname__: Compose, p: 1.0, transforms: [{__class_fullname__: PolarityInversion, p: 1}]}",
            "{'type': 'PolarityInversion'}", "does not save shuffle");
        row("transform: Gain", "{'type': 'Gain', 'p': 0.5, 'gain_db': [-18, 6]}");
        row("[{_target_: sonoloom.audiomentations.Gain}, {_target_: sonoloom.torch_audiomentations.Gain}]",
            "{'type': 'Gain', 'p': 0.5, 'gain_db': [-12, 12]}, {'type': 'Gain', 'p': 0.5, 'gain_db': [-18, 6]}");
        row("{transform: Gain, params: {min_gain_in_db: -12.0, mode: per_channel}}",
            "{'type': 'Gain', 'p': 0.5, 'gain_db': [-12, 6]}", "params.mode: per_channel is not kept");
        row("{transform: Gain, params: {p: , p_mode: null}}", "{'type': 'Gain', 'p': 0.5, 'gain_db': [-18, 6]}",
            "params.p: this has no value");
        row("{_target_: my.Group, shuffle: true, transforms: [{_target_: audiomentations.Gain}]}",
            "{'type': 'Gain', 'p': 0.5}", "any group around it");
        row("{transform: Gain, p: 1}", "{'type': 'Gain', 'p': 0.5, 'gain_db': [-18, 6]}", "p: this is outside");
        row("{_target_: torch_audiomentations.Shift, sample_rate: '${rate}'}",
            "{'type': 'Shift', 'p': 0.5, 'fade_duration': 0}");
        row("{transform: BandPassFilter, params: {min_center_frequency: 900}}",
            "{'type': 'BandPassFilter', 'p': 0.5, 'center_freq': [900, 4000], 'zero_phase': true, 'rolloff': 96}",
            "sinc");
        row("{transform: ApplyImpulseResponse, params: {ir_paths: /, compensate_for_propagation_delay: on}}",
            "{'type': 'ApplyImpulseResponse', 'p': 0.5, 'ir_path': '/', 'align': true, 'level': 'none'}", "channels");
        row("- &first {_target_: audiomentations.Gain, p: 0.1, min_gain_db: 0}\n- {p: 0.2, <<: *first}",
            "{'type': 'Gain', 'p': 0.1, 'gain_db': [0, 12]}, {'type': 'Gain', 'p': 0.2, 'gain_db': [0, 12]}");
        row("odds: {low: 0.1}\ndata:\n  _target_: my.Data\n  transform: log_mel\n"
            "  augment: {_target_: audiomentations.Gain, p: '${odds.low}'}\nother: {transform: Shift}",
            "{'type': 'Gain', 'p': 0.1}", "other: this is another chain");
        row("gain: {_target_: audiomentations.Gain}\nflip: {_target_: audiomentations.PolarityInversion}",
            "{'type': 'Gain', 'p': 0.5}, {'type': 'PolarityInversion', 'p': 0.5}", "order of the file");
    }
    void writesOutTheOtherLibrarysBehaviour() {
        QFETCH(QString, yaml);
        QFETCH(QString, steps);
        QFETCH(QString, note);
        const Imported imported = fromYaml(yaml.toStdString());
        QCOMPARE(spelled(imported.chain), spelled(chainOf(steps.toStdString())));
        VERIFY_CONTAINS(notesOf(imported), note.toStdString());
        QVERIFY2(imported.notes.empty() == note.isEmpty(), notesOf(imported).c_str());
    }

    void anImportedResampleChangesTheSpeed() {
        const Chain chain = fromYaml("{_target_: audiomentations.Resample, p: 1, max_sample_rate: 8000}").chain;
        const Rendered made = render(cpuEngine(), chain, sine({1, 16000, 16000}, 440));
        QCOMPARE(made.audio.shape(), (Shape{1, 8000, 16000}));
        VERIFY_NEAR(frequencyHz(made.audio, 880), 880, 0.01);
    }

    void theTopGroupBecomesTheChain() {
        const Imported imported =
            importChainText(catalogue(),
                            R"({"transform": "Compose", /* note */ "params": {"shuffle": true, "p": 0.9, "transforms": [
                {"transform": "Mix"}, {"transform": "PolarityInversion"},]}})",
                            "config.json");
        QCOMPARE(imported.chain.root.p, 0.9);
        QVERIFY(imported.chain.root.setting("shuffle") == Setting::fixed(true));
        QCOMPARE(imported.chain.root.children.size(), 1U);
        VERIFY_CONTAINS(notesOf(imported), "params.transforms[0]: \"Mix\" cannot be imported");
        VERIFY_CONTAINS(notesOf(imported), "once for a batch");
    }

    void refusalsNameThePlace_data() {
        QTest::addColumn<QString>("yaml");
        QTest::addColumn<QString>("message");
        const auto row = [](const std::string& yaml, const char* message) {
            QTest::newRow(message) << QString::fromStdString(yaml) << message;
        };
        row("# nothing", "the file is empty");
        row("rate: 3", "no chain was found");
        row("{sonoloom: 1, transforms: []}", "needs no import");
        row("transform: Mix", "\"Mix\" cannot be imported");
        row("transform: Gain\nparams: [1", ":2: column");
        row("transform: Gain\nparams:\n\tp: 1", "not tabs");
        row(",", ":1: column 1");
        row("transform: Gain\ntransform: Shift", ":2: column 1: the key \"transform\" is given twice");
        row("transform: Gain\n---\ntransform: Shift", ":3: column 1: a second document");
        row("a: !!python/object/apply:os.getcwd []", ":1: column 4: the tag");
        row("[{transform: Gain, params: {min_gain_in_db: 7}}]", "[0].params.min_gain_in_db: the minimum 7 is over");
        row("{transform: Gain, params: {max_gain_in_db: loud}}", "params.max_gain_in_db: a number is needed");
        row("{transform: Gain, params: {max_gain_in_db: 010}}", "a number is needed");
        row("{transform: Gain, params: {max_gain_in_db: 1e9}}", "params.max_gain_in_db: 1000000000 is out of range");
        row("{transform: Gain, params: {max_gain_in_db: 1, max_gain_db: 2}}", "also given as \"max_gain_db\"");
        row("{transform: Gain, params: {p: 50}}", "p is 50");
        row("{transform: Gain, params: {min_gain_db: '${oc.env:HOME}'}}", "has no value in this file");
        row("{transform: Compose, params: {transforms: [Gain]}}", "params.transforms[0]: a step is needed");
        row("transform: AddBackgroundNoise", "the folder of sounds is missing");
        row("&loop [*loop]", "an alias stands inside");
        row("a: {_target_: audiomentations.Compose, transforms: ['${a}']}", "nested more than 32 deep");
        row("{a: '${a}${a}" + repeated("x", 100000) + "', b: {transform: Gain, params: {p: '${a}'}}}",
            "references expand");
        row(repeated("[", 20000), "nested more than 128 deep");
        row(repeated("- transform: Gain\n", 1002), "at most 1000 steps");
        row(repeated("# filler\n", 120000), "at most 1");
        std::string bomb = "a0: &a0 [x, x]\n";
        for (int level = 1; level < 60; ++level)
            bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", level, level - 1);
        row(bomb, "with its aliases expanded");
    }
    void refusalsNameThePlace() {
        QFETCH(QString, yaml);
        QFETCH(QString, message);
        const std::string error = errorOf([&] { fromYaml(yaml.toStdString()); });
        QVERIFY2(error.starts_with("config.yaml:"), error.c_str());
        VERIFY_CONTAINS(error, message.toStdString());
    }

    void pythonImportsAsItsHydraForm_data() {
        QTest::addColumn<QString>("python");
        QTest::addColumn<QString>("steps"); // As YAML.
        QTest::addColumn<QString>("note");  // Empty if there must be none.
        const auto row = [](const char* name, const QString& python, const QString& steps, const char* note = "") {
            QTest::newRow(name) << python << steps << note;
        };
        const QString all = "from audiomentations import *\n";
        const QString gain = "[{_target_: Gain, min_gain_db: -6, p: 0.25}]";
        const QString plain = "[{_target_: Gain}]";
        const QString call = "Gain(min_gain_db=-6, p=0.25)";
        const auto same = [&](const char* name, const QString& python, const char* note = "") {
            row(name, QString(python).replace("GAIN", call), gain, note);
        };
        same("module alias", "import audiomentations as A\nx = A.Compose(transforms=[A.GAIN,],)");
        same("class alias", "from audiomentations import (Compose as C,\n Gain)\nD = C\nD([GAIN])");
        same("submodule", "from audiomentations.augmentations.gain import Gain\nx = GAIN");
        same("drop-in", "from sonoloom.audiomentations import Compose, Gain\nCompose([GAIN])");
        same("positional", all + "Compose([Gain(-6, 12, 1 / 4)], 1, False)");
        same("prompts", ">>> " + all + ">>> a = Compose([\n...     GAIN,  # it's (quiet\n... ])\n>>> a\n<Compose>");
        same("notebook", "In [1]: " + all + "!pip install x\nIn [2]: a = Compose([\n   ...:   GAIN])");
        same("web page",
             "It's simple (see below:\n```python\n" + all + "\ta =\u00a0Compose([\r\n\u00a0GAIN]) \\\n\n```");
        same("comments", all + "\"\"\"Compose([Clip()])\"\"\"\n# Compose([Clip()])\nCompose([\n# Clip(),\nGAIN])");
        same("variables", all + "P: float = 2 ** -2\nclass Cfg:\n  low = -(1_0 - 4)\nclass Set:\n  def f(self):\n"
                                "    self.g = Gain(Cfg.low, p=P)\n  def g(self):\n    t = [self.g]\n"
                                "    return Compose([*t] + [])");
        same("dictionary", all + "k = dict(p=.25)\nc = {'low': [-6e0]}\nCompose([Gain(c['low'][0], **k)])");
        same("among images", "import albumentations as B\nimport audiomentations as A\nB.Compose([B.Flip()])\n"
                             "A.Compose([A.GAIN])");
        same("no import", "A.Compose([A.GAIN])", "line 1: no import names the library");
        same("own class", all + "class Clip: pass\nCompose([GAIN,\nClip(p=1)])", "line 4: \"Clip(p=1)\" is no literal");
        same("lambda", all + "Compose([GAIN, Lambda(lambda a, b: a, p=q)])", "\"Lambda\" cannot be imported");
        same("two chains", all + "train = Compose([GAIN])\nvalid = Compose([Clip()])", "line 3: \"valid\" is another");
        same("needed value", all + "Compose([GAIN, AdjustDuration(duration_seconds=c.s)])", "\"c.s\" is not a literal");
        row("after an unknown *", all + "Compose([Gain(*c.range, 0.25)])", plain,
            "\"*c.range, 0.25\" is not a literal");
        row("loose lines", all + "  Gain(),\n  Clip(),", "[{_target_: Gain}, {_target_: Clip}]");
        row("groups", all + "Compose([SomeOf((1, None), (OneOf([Gain(), Clip()], weights=[3, 1]),))])",
            "[{_target_: SomeOf, num_transforms: [1, ~], transforms: [{_target_: OneOf, weights: [3, 1], "
            "transforms: [{_target_: Gain}, {_target_: Clip}]}]}]");
        row("paths", all + R"(R = Path("/a"); ApplyImpulseResponse([r'C:\new', R / "b" '\x41', f"{R}/\u00e9"]))",
            R"([{_target_: ApplyImpulseResponse, ir_path: ['C:\new', /a/bA, /a/é]}])", "was not found");
        row("unknown path", all + "AddBackgroundNoise(args.noise)",
            "[{_target_: AddBackgroundNoise, sounds_path: args.noise}]",
            "line 2, AddBackgroundNoise.sounds_path: \"args.noise\" is not a literal");
        const QString torch = "[{transform: Gain, params: {p: 1}}]";
        row("torch", "import torch_audiomentations as T\nT.Compose([T.Gain(p=1, sample_rate=self.sr)]).to(d)", torch);
        row("torch, by its arguments", "Compose([Gain(p=1, mode='per_example')])", torch, "as torch-audiomentations");
        for (const char* binding : {"p = 0.1\np = 0.2", "p = 0.1\np += 0.1", "p = 0.1\ndef f(p):", "p = 0.1\nq, p = r",
                                    "p = 0.1\nfor p in q:", "p = 0.1\nif q: p = 1", "p = p", "p = f(0.1)",
                                    "p = 0.1 if q else 1", "p = 0.1\ndef f():\n global p\n p = 1\nif 1:"})
            row(binding, all + binding + "\n  Compose([Gain(p=p)])", plain, "Gain.p: \"p\" is not a literal");
        for (const char* change : {"C['g'].update(p=1.0)", "C.get('g').clear()", "g = C['g']\ng['p'] = 1"})
            row(change, all + "C = {'g': {'p': 0.1}}\n" + change + "\nCompose([Gain(p=C['g']['p'])])", plain,
                "is not a literal");
        same("only read", all + "C = {'g': {'p': .25}}\nC['g'].keys()\n[].clear()\nCompose([Gain(-6, p=C['g']['p'])])");
        same("beside an unknown list", all + "train = Compose(steps())\nvalid = Compose([GAIN])",
             "this group is left out");
    }
    void pythonImportsAsItsHydraForm() {
        QFETCH(QString, python);
        QFETCH(QString, steps);
        QFETCH(QString, note);
        const Imported imported = fromPython(python);
        QCOMPARE(spelled(imported.chain), spelled(fromYaml(steps.toStdString()).chain));
        if (note.isEmpty())
            QCOMPARE(notesOf(imported), "");
        VERIFY_CONTAINS(notesOf(imported), note.toStdString());
        QVERIFY(isForeignChainText(python.toStdString(), "pasted"));
    }

    void pythonIsRefusedWithItsLine_data() {
        QTest::addColumn<QString>("python");
        QTest::addColumn<QString>("message");
        const auto row = [](const std::string& python, const char* message) {
            QTest::newRow(message) << QString::fromStdString("from audiomentations import *\n" + python) << message;
        };
        row("print(1)", "no chain was found");
        row("Compose([\nGain(p=1,\n])", ":2: the brackets of \"Compose\" do not close");
        row("Compose([Gain()\nClip()])", ":3: a comma is missing before \"Clip\"");
        row("Compose([Gain(p=1, p=0)])", ":2: \"p\" is given twice");
        row("Compose([Gain(\nmax_gain_db=1e9)])", "line 3, Gain.max_gain_db: 1000000000 is out of range");
        row("t = [Gain()]\nt.append(Clip())\nCompose(t)", "line 4: the list of steps \"t\" is not a literal");
        row("t = [Gain()]; t.append(OneOf([Clip(), Reverse()])); aug = Compose(t)", "line 2: the list of steps \"t\"");
        row("u = []\nu.append(Compose([Clip()]))\nCompose(u)", "the list of steps \"u\"");
        row("v = []\nc = Compose([Clip()])\nv.append(c)\nCompose(v)", "the list of steps \"v\"");
        row("S = {'a': [Gain(), Clip()]}\nS['a'].pop()\nCompose(S['a'])", "the list of steps \"S['a']\"");
        row("Compose([Gain(p=p) for p in (0, 1)])", "line 2: the list of steps \"[Gain(p=p) for");
        row("Compose([PitchShift(-1, 1, 0.5)])", "give them by name");
        row("Gain(p=" + repeated("(", 5000) + repeated(")", 5001), "nested more than 128 deep");
        std::string bomb = "a0 = [1]\n";
        for (int level = 1; level < 60; ++level)
            bomb += fmt::format("a{0} = [a{1}, a{1}]\n", level, level - 1);
        row(bomb + "Gain(p=a59)", "with its variables written out");
    }
    void pythonIsRefusedWithItsLine() {
        QFETCH(QString, python);
        QFETCH(QString, message);
        VERIFY_CONTAINS(errorOf([&] { fromPython(python); }), message.toStdString());
    }

    void aChainInPythonIsChosenByItsLine() {
        const QString python = "from audiomentations import *\npick = OneOf([Gain()])\na = Compose([pick])\n"
                               "def valid():\n    return Compose([Clip()])";
        const std::vector<ChainInCode> chains = chainsInCode(python.toStdString(), "train.py");
        QCOMPARE(chains.size(), 2);
        QCOMPARE(chains[0].name + chains[1].name, "avalid");
        QCOMPARE(fromPython(python, chains[1].line).chain.root.children.at(0).id, "clip");
        VERIFY_CONTAINS(errorOf([&] { fromPython(python, 2); }), "no chain starts in line 2");
        QCOMPARE(fromPython("t = []\nt.append(OneOf([Clip()]))\nCompose(t)", 2).chain.root.children.size(), 1);
    }

    void aStepInACommentDoesNotMakeJsonPython() {
        const std::string chain = R"({"sonoloom": 1, "transforms": [{"type": "Clip"}]})";
        for (const std::string& text : {"// was Gain(-6, 6)\n" + chain, chain + " /* not\nGain(-6, 6) */",
                                        std::string("{ // was Gain(-6, 6)\n\"transforms\": [")})
            QVERIFY2(!isForeignChainText(text, "pasted"), text.c_str());
        QVERIFY(isForeignChainText("{'s3://a': Compose([Gain()])}", "pasted"));
    }

    void filesAreToldApartAndKeepTheirFolder() {
        const QTemporaryDir temporary;
        const std::filesystem::path folder = temporary.path().toStdString();
        const auto written = [&](const char* name, const char* text) {
            std::ofstream(folder / name, std::ios::binary) << text;
            return folder / name;
        };
        QVERIFY(isForeignChain(written("a.json", R"({"transform": "Gain"})")));
        QVERIFY(isForeignChain(written("broken.yml", "a: [")));
        QVERIFY(!isForeignChain(written("b.json", R"({"sonoloom": 1, "transforms": []})")));
        QVERIFY(!isForeignChain(written("c.json", R"({"transforms": [{"type": "Gain"}]})")));
        QVERIFY(!isForeignChain(written("broken.json", "{")));
        QVERIFY(!isForeignChain(folder / "missing.json"));

        std::filesystem::create_directory(folder / "hum");
        const Imported imported = importChain(
            catalogue(), written("windows.yaml",
                                 "\xEF\xBB\xBF_target_: audiomentations.AddBackgroundNoise\r\nsounds_path: hum\r\n"));
        QCOMPARE(notesOf(imported), "");
        VERIFY_CONTAINS(chainToJson(imported.chain, folder / "out"), "\"../hum\"");
    }
};

QTEST_APPLESS_MAIN(ImportTest)
#include "import_test.moc"
