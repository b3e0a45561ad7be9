"""Fit finds a hidden chain again from other voices, keeps what is locked, and says when it cannot get there."""

import json

import pytest
import sonoloom
from support import RATE, chain_of, demo_speech, run_cli, write_wav

NOISE = {"type": "AddGaussianSNR", "id": "noise"}
LOW_PASS = {"type": "LowPassFilter", "id": "muffle", "rolloff": 24}
LEVEL = {"type": "LoudnessNormalization", "id": "level"}
HIDDEN = [{**NOISE, "snr_db": [4, 17]}, {**LOW_PASS, "cutoff_freq": [2200, 3900]}, {**LEVEL, "lufs": [-33, -25]}]


def write_sets(folder, hidden, count=100):
    """Half of the demo's voices are the source, and the others go through the hidden chain."""
    voices = [samples[: 2 * RATE] for samples in demo_speech().values()]
    chain = chain_of(*hidden)
    for index, samples in enumerate(voices[::2]):
        write_wav(folder / f"source/{index}.wav", samples)
    for index in range(count):
        write_wav(folder / f"real/{index}.wav", chain(voices[1::2][index % 4], RATE, seed=77, copy=index).samples)
    return folder / "source", folder / "real"


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    return write_sets(tmp_path_factory.mktemp("sets"), HIDDEN)


def steps_of(chain):
    return {step["id"]: step for step in chain.to_dict()["transforms"]}


def codes(findings):
    return {(finding["code"], finding.get("measure")) for finding in findings}


def test_the_command_recovers_each_end_and_reports_what_a_survey_gives(sets, tmp_path):
    start = chain_of({**NOISE, "snr_db": [-25, -10]}, LOW_PASS, LEVEL)
    start.save(tmp_path / "chain.json")
    done = run_cli("fit", tmp_path / "chain.json", *sets, tmp_path / "fitted.json", "--json", "--draws", 100)
    assert done.returncode == 0, done.stderr
    report, fitted = json.loads(done.stdout), sonoloom.Chain.load(tmp_path / "fitted.json")
    steps = steps_of(fitted)
    assert steps["noise"]["snr_db"] == pytest.approx([4, 17], abs=3)
    assert steps["muffle"]["cutoff_freq"] == pytest.approx([2200, 3900], rel=0.12)
    assert steps["level"]["lufs"] == pytest.approx([-33, -25], abs=1.5)
    assert [change["parameter"] for change in report["changes"]] == ["snr_db", "cutoff_freq", "lufs"]
    assert report["findings"] == []
    for name, chain in (("before", start), ("augmented", fitted)):
        assert report["distance"][name] == sonoloom.survey(chain, *sets, draws=100)["distance"]["augmented"]


def test_a_step_that_runs_for_some_clips_gets_that_probability(tmp_path):
    sets = write_sets(tmp_path, [{**NOISE, "snr_db": [0, 10], "p": 0.4}])
    step = steps_of(sonoloom.fit(chain_of(NOISE), *sets, draws=60).chain)["noise"]
    assert step["p"] == pytest.approx(0.4, abs=0.12)
    assert step["snr_db"] == pytest.approx([0, 10], abs=3)


def test_locked_and_fixed_values_stay_and_what_they_block_is_said(sets):
    chain = chain_of({**NOISE, "snr_db": [35, 45]}, {**LOW_PASS, "cutoff_freq": 3000}, {"type": "Speed"}, LEVEL)
    found = sonoloom.fit(chain, *sets, lock=["noise", "muffle.p", "level.p"], draws=40)
    assert [(change["step"], change["parameter"]) for change in found.changes] == [("level", "lufs")]
    assert {**steps_of(found.chain), "level": None} == {**steps_of(chain), "level": None}
    assert ("cannot_reach", "noise_floor_db") in codes(found.findings)
    assert ("cannot_reach", "lufs") not in codes(found.findings)
    assert any("Nothing that Fit may tune moves it" in finding["message"] for finding in found.findings)


def test_a_locked_range_is_not_got_round_by_switching_its_step_off(sets):
    found = sonoloom.fit(chain_of({**NOISE, "snr_db": [-20, -15]}, LEVEL), *sets, lock="noise.snr_db", draws=20)
    assert {change["step"] for change in found.changes} == {"level"}
    assert any("a locked value may" in finding["message"] for finding in found.findings)


def test_a_small_reference_and_another_rate_are_named(sets, tmp_path):
    _, few = write_sets(tmp_path, HIDDEN, count=4)
    found = sonoloom.fit(
        chain_of({"type": "Resample", "sample_rate": 8000}, LEVEL), sets[0], few, lock=["resample", "level.p"], draws=20
    )
    assert {("small_reference", None), ("other_sample_rate", None)} <= codes(found.findings)


@pytest.mark.parametrize(
    ("steps", "options", "output", "status", "words"),
    [
        ([NOISE], ["--lock", "noise.snr"], "out.json", 2, "noise.snr"),
        ([NOISE], ["--lock", "noise"], "out.json", 2, "is locked"),
        ([{"type": "Speed"}], [], "out.json", 2, "nothing to fit"),
        ([NOISE], [], "chain.json", 2, "inputs are never overwritten"),
        ([NOISE, {"type": "Require", "duration": [100, 200]}], [], "out.json", 1, "too few outputs"),
    ],
)
def test_what_cannot_be_fitted_is_refused_and_writes_nothing(sets, tmp_path, steps, options, output, status, words):
    chain_of(*steps).save(tmp_path / "chain.json")
    before = (tmp_path / "chain.json").read_text()
    done = run_cli("fit", tmp_path / "chain.json", *sets, tmp_path / output, *options)
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == [before]
