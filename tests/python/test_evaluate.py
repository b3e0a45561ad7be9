"""What a sweep gives its scorers, and the scores and intervals that come of their answers."""

import csv
import json
import threading
from xml.etree import ElementTree

import numpy as np
import pytest
import sonoloom
from support import NOISY, RATE, chain_of, noise, write_wav

SPEECH = sonoloom.demo_path("speakers.csv")
HISS = chain_of({"type": "AddGaussianSNR", "id": "noise"})


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SONOLOOM_CACHE", str(tmp_path / "cache"))


def list_of(folder, entries):
    write_wav(folder / "a.wav", noise(200))
    lines = [json.dumps({"audio_filepath": "a.wav", "duration": 0.01, **entry}) for entry in entries]
    (folder / "list.jsonl").write_text("\n".join(lines))
    return folder / "list.jsonl"


def replying(answers):
    """Gives each clip its answer, in both conditions."""
    twice = iter([answer for answer in answers for _ in range(2)])
    return lambda request: next(twice)


def test_only_the_swept_value_changes_and_the_rest_is_a_calls_draw():
    heard = []

    def listen(samples, sample_rate):
        heard.append((samples, sample_rate, threading.current_thread()))
        return 1.0

    sweep = {"addbackgroundnoise.snr_db": np.array([20, 2.5])}
    done = sonoloom.evaluate(
        chain_of(*NOISY), SPEECH, scorers={"mine": listen}, sweep=sweep, clips=2, seed=3, encoding="float"
    )
    assert [row["condition"] for row in done.summary] == [
        "clean",
        "addbackgroundnoise.snr_db=20.0",
        "addbackgroundnoise.snr_db=2.5",
    ]
    chains = [chain_of(), *(chain_of(*NOISY[:3], {**NOISY[3], "snr_db": snr}) for snr in (20, 2.5))]
    for row, (samples, rate, thread), chain in zip(done.rows, heard, chains * 2, strict=True):
        assert np.array_equal(samples, chain(SPEECH.parent / row["input"], seed=3, key=row["input"]).samples)
        assert (rate, thread) == (RATE, threading.current_thread())


def test_an_optional_second_argument_means_samples_only_if_it_is_the_sample_rate(tmp_path):
    scorers = {
        "required": lambda audio, sr: type(audio).__name__,
        "named": lambda audio, sample_rate=RATE: type(audio).__name__,
        "other": lambda request, dropout_rate=0.1: type(request).__name__,
    }
    done = sonoloom.evaluate(HISS, list_of(tmp_path, [{}]), scorers=scorers)
    assert [row["text"] for row in done.rows[:3]] == ["ndarray", "ndarray", "dict"]


def test_errors_are_counted_after_case_and_punctuation_go(tmp_path):
    pairs = [
        ("The cat, sat.", "the CAT sat"),
        ("one two three four", "one too three"),
        ("Ça va — très bien", "c\u0327a va tres bien merci"),
        ("?!", "anything"),
    ]
    data = list_of(tmp_path, [{"text": reference} for reference, _ in pairs])
    done = sonoloom.evaluate(HISS, data, scorers={"mine": replying([heard for _, heard in pairs])})
    names = ("words", "substitutions", "deletions", "insertions", "characters", "character_errors")
    assert [[row.get(name) for name in names] for row in done.rows[::2]] == [
        [3, 0, 0, 0, 11, 0],
        [4, 1, 1, 0, 18, 6],
        [4, 1, 0, 1, 15, 7],
        [None] * 6,
    ]
    assert (done.summary[0]["wer"], done.summary[0]["cer"]) == (4 / 11, 13 / 44)


def test_labels_give_accuracy_with_wilsons_interval(tmp_path):
    data = list_of(tmp_path, [{"label": "dog"}] * 9 + [{"label": ["cat", "bird"]}])
    done = sonoloom.evaluate(
        HISS, data, scorers={"mine": replying([{"label": name} for name in ["Dog"] * 7 + ["cat", "cow", "bird"]])}
    )
    # Wilson's interval for 8 of 10, as tables have it.
    assert [done.summary[0][f"accuracy{end}"] for end in ("", "_low", "_high")] == pytest.approx(
        [0.8, 0.4902, 0.9433], abs=1e-4
    )


@pytest.mark.parametrize("classes", [["Violin, fiddle", "Music"], "Violin, fiddle,Music", "Music, Violin, fiddle"])
@pytest.mark.parametrize(("answer", "accuracy"), [("Violin, fiddle", 1), ("music", 1), ("Violin", 0), ("fiddle", 0)])
def test_a_class_may_have_a_comma_in_its_name(classes, answer, accuracy, tmp_path):
    data = list_of(tmp_path, [{"labels": classes}])
    done = sonoloom.evaluate(HISS, data, scorers={"mine": replying([{"label": answer}])})
    assert done.summary[0]["accuracy"] == accuracy


def test_without_references_a_clip_is_compared_with_its_clean_version(tmp_path):
    answers = iter(["a b c d", "a b c d", "a b c d", "a x c"])
    done = sonoloom.evaluate(HISS, list_of(tmp_path, [{}, {}]), scorers={"mine": lambda request: next(answers)})
    assert "wer" not in done.summary[1]
    assert (done.summary[1]["agreement"], done.summary[1]["wer_to_clean"]) == (0.5, 2 / 8)


def test_intervals_hold_the_true_rate_although_the_words_of_a_clip_fail_together(tmp_path):
    chance = np.random.default_rng(0)
    data = list_of(tmp_path, [{"text": " ".join(["word"] * count)} for count in chance.integers(5, 30, 30)])

    def guess(request):
        rate = chance.beta(1, 3)
        return " ".join("wrong" if chance.random() < rate else word for word in request["reference"].split())

    done = sonoloom.evaluate(
        HISS, data, scorers={name: guess for name in "abcdefghij"}, sweep={"noise.snr_db": range(19)}
    )
    assert 0.89 <= np.mean([row["wer_low"] <= 0.25 <= row["wer_high"] for row in done.summary]) <= 0.99
    assert 0.92 <= np.mean([row["difference_low"] <= 0 <= row["difference_high"] for row in done.comparisons]) <= 0.98


def test_a_paired_comparison_sees_a_difference_that_the_clips_spread_hides(tmp_path):
    first = np.arange(10.0)
    second = first + np.array([1, 2] * 5) / 10
    done = sonoloom.evaluate(HISS, list_of(tmp_path, [{}] * 10), scorers={"a": replying(first), "b": replying(second)})
    reach = 2.2622 * np.std(first - second, ddof=1) / np.sqrt(10)
    pair = done.comparisons[0]
    assert (pair["scorer"], pair["other"], pair["clips"]) == ("a", "b", 10)
    assert [pair["difference_low"], pair["difference_high"]] == pytest.approx([-0.15 - reach, -0.15 + reach], abs=1e-4)
    assert done.summary[0]["score_high"] > done.summary[1]["score"]


@pytest.mark.parametrize("clips", [2, 40])
def test_clips_that_all_differ_alike_do_not_make_a_difference_certain(clips, tmp_path):
    scorers = {"wrong": lambda request: "no", "right": lambda request: "yes"}
    pair = sonoloom.evaluate(HISS, list_of(tmp_path, [{"text": "yes"}] * clips), scorers=scorers).comparisons[0]
    unseen = 1.96**2 / (clips + 1.96**2)  # Wilson's bound on what happened in none of the clips.
    assert [pair["difference_low"], pair["difference_high"]] == pytest.approx([1 - 2 * unseen, 1], abs=1e-4)


def test_an_exception_or_a_bad_file_fails_one_row_and_ctrl_c_ends_the_run(tmp_path):
    data = list_of(tmp_path, [{"text": "good"}, {"text": "raises"}, {"audio_filepath": "gone.wav"}])

    def score(request):
        return {"good": "good"}[request["reference"]]

    with pytest.warns(sonoloom.ClipWarning, match="4 rows failed"):
        done = sonoloom.evaluate(HISS, data, scorers={"mine": score})
    assert [row["status"] for row in done.rows] == ["ok"] * 2 + ["failed"] * 4
    assert "KeyError" in done.rows[2]["last_output"]
    assert "gone.wav" in done.rows[4]["error"]
    assert (done.summary[0]["clips"], done.summary[0]["failed"], done.summary[0]["wer"]) == (1, 2, 0)

    def interrupted(request):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sonoloom.evaluate(HISS, data, scorers={"mine": interrupted})
    assert list((tmp_path / "cache").rglob("*.wav")) == []


def test_transcripts_are_found_beside_the_files(tmp_path):
    for name in ("19-198-0000", "19-198-0001", "labelled", "plain", "upper", "whole"):
        write_wav(tmp_path / f"in/{name}.wav", noise(RATE))
    (tmp_path / "in/19-198.trans.txt").write_text("19-198-0001 SECOND ONE\r\n19-198-0000 FIRST\r\n")
    (tmp_path / "in/labelled.txt").write_text("0.1\t0.5\tdog\n")
    (tmp_path / "in/plain.lab").write_text("two\nlines\n", encoding="utf-16")
    (tmp_path / "in/upper.LAB").write_text("up")
    (tmp_path / "in/whole.wav.txt").write_text("all")
    done = sonoloom.evaluate(HISS, tmp_path / "in", scorers={"mine": lambda request: ""})
    assert [row.get("reference") for row in done.rows[::2]] == ["FIRST", "SECOND ONE", None, "two lines", "up", "all"]


def test_a_transcript_that_is_not_utf_8_is_left_out_and_named(tmp_path):
    write_wav(tmp_path / "a.wav", noise(200))
    (tmp_path / "list.csv").write_bytes("path,text\na.wav,Café I’m here\n".encode("cp1252"))
    done = sonoloom.evaluate(HISS, tmp_path / "list.csv", scorers={"mine": lambda request: "café I'm here"})
    assert "wer" not in done.summary[0]
    assert "not in UTF-8" in done.notes[0]


def test_a_chain_that_cuts_words_is_noted():
    done = sonoloom.evaluate(
        chain_of({"type": "AdjustDuration", "duration_seconds": 1}),
        SPEECH,
        scorers={"mine": lambda request: ""},
        clips=2,
    )
    assert any("In 2 of the files" in note for note in done.notes)


def test_names_stay_text_in_the_table_and_the_chart(tmp_path):
    name = '=SUM(1,2) "<b>&'
    sonoloom.evaluate(
        HISS, SPEECH, tmp_path / "out", scorers={name: lambda request: {"text": "a", "wer": 7, "@x": 1}}, clips=2
    )
    [row, _] = csv.DictReader((tmp_path / "out/summary.csv").read_text().splitlines())
    assert (row["scorer"], row["wer_of_scorer"], row["'@x"]) == ("'" + name, "7.0", "1.0")
    assert float(row["wer"]) <= 1
    assert name in ElementTree.parse(tmp_path / "out/chart.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("sweep", "words"),
    [
        ({"nois.snr_db": [1]}, 'nearest is "noise"'),
        ({"noise.snr": [1]}, "it has p, snr_db"),
        ({"noise": [1]}, "ID.PARAMETER"),
        ({"noise.snr_db": ["loud"]}, "will not do"),
        ({"noise.snr_db": [1e9]}, "will not do"),
        ({"noise.snr_db": [1, 1]}, "twice"),
        ({"noise.snr_db": []}, "missing"),
        ({"noise.p": [2]}, "probability"),
        ({"off.gain_db": [1]}, "never runs"),
    ],
)
def test_a_bad_sweep_is_refused(sweep, words):
    chain = chain_of({"type": "AddGaussianSNR", "id": "noise"}, {"type": "Gain", "id": "off", "enabled": False})
    with pytest.raises(sonoloom.UsageError, match=words):
        sonoloom.evaluate(chain, SPEECH, sweep=sweep)


def test_the_robustness_suite_runs_and_each_sweep_does_more_harm_as_it_goes():
    done = sonoloom.evaluate("suite:robustness", SPEECH, clips=3)
    assert (done.failed, len(done.summary)) == (0, 48)
    sweeps = {}
    for row in done.summary[1:]:
        sweeps.setdefault(row["condition"].split(".")[0], []).append(row["estoi"])
    for name in ("white-noise", "background", "room", "low-pass", "high-pass", "clipping", "mp3", "loss"):
        assert sweeps[name] == sorted(set(sweeps[name]), reverse=True), name
    assert max(sweeps["codec"]) < 0.999 < min(sweeps["speed"] + sweeps["tempo"] + sweeps["pitch"])
    assert len(ElementTree.fromstring(done.chart).findall("{*}g")) == len(sweeps) == 12
