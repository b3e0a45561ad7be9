"""Opens the chains, jobs and evaluations that are stored in tests/fixtures."""

import csv
import json
import shlex
import shutil
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
import sonoloom
from support import ROOT, contents_of

FIRST = ROOT / "tests/fixtures/format-1"
ADDITIONS = ROOT / "tests/fixtures/format-1-additions"
SAVED = [
    *(FIRST / "chains" / name for name in ("every-transform", "kaldi-fbank", "librosa-mel")),
    *(ADDITIONS / "chains" / name for name in ("added-steps", "conversation", "whisper")),
]
TERSE = [FIRST / "chains/terse/kaldi", FIRST / "chains/terse/librosa", ADDITIONS / "chains/terse/added"]
MADE_IN = "/mnt/job"
SHARD = "chain.json parts.csv shards --seed 18446744073709551615 --segment 0.1 --format wav --encoding pcm24 --shard"
FIRST_JOBS = {
    "folder/manifest.jsonl": "chain.json clips folder --seed 1844674407370955161 --copies 2 --labels --pair clean",
    "shards/manifest.1-of-2.jsonl": f"{SHARD} 1/2",
    "shards/manifest.2-of-2.jsonl": f"{SHARD} 2/2",
}
SEGMENTS = "--segment 0.15 --segment-hop 0.1 --segment-min 0.12"
ADDED_JOBS = {
    "mixes/manifest.jsonl": "mix.json talks.csv mixes --seed 7 --labels",
    "meetings/manifest.jsonl": "meeting.json talks.csv meetings --seed 7 --labels",
    "joined/manifest.jsonl": f"join.json clips/ferry.wav joined --seed 7 {SEGMENTS}",
}
TAR_JOB = {"tars-out/manifest.jsonl": "noise.json tars tars-out --seed 7 --copies 2"}
JOBS = FIRST_JOBS | ADDED_JOBS | TAR_JOB
SCORERS = "--scorer 'small=python3 score.py 2' --scorer 'large=python3 score.py 5'"
# These depend on the processor, the release, or the copy of the files.
NOT_KEPT = ("checksum", "warnings", "version", "vector_target", "inputs_stamp")


def assert_holds(actual, stored, place=""):
    """A later release may add keys, and nothing else."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert key in actual, f"{place}.{key}"
            assert_holds(actual[key], value, f"{place}.{key}")
    elif isinstance(stored, list):
        assert len(actual) == len(stored), place
        for index, value in enumerate(stored):
            assert_holds(actual[index], value, f"{place}[{index}]")
    else:
        assert actual == stored, place


def samples_of(file):
    with wave.open(str(file)) as audio:
        width, data = audio.getsampwidth(), audio.readframes(audio.getnframes())
        whole = [int.from_bytes(data[at : at + width], "little", signed=True) for at in range(0, len(data), width)]
        return np.array(whole) / 2 ** (8 * width - 1), audio.getparams()


def assert_same_audio(made, stored):
    (samples, shape), (expected, expected_shape) = samples_of(made), samples_of(stored)
    assert shape == expected_shape
    # Vector targets round differently, which can move a 16-bit sample by one step. A rest takes up two such steps.
    assert np.abs(samples - expected).max() <= (2**-14 if ".rest." in made.name else 2**-15), made.name


def draws_of(stem):
    """Each step runs alone, so that no draw depends on the sound that another step made."""
    document = json.loads(Path(f"{stem}.json").read_text())
    parts = [{"transforms": [step]} for step in document["transforms"]] or [document]
    clip = np.tile(samples_of(FIRST / "job/clips/more/stereo.wav")[0].reshape(-1, 2).T, 10)
    chains = [sonoloom.Chain.from_dict(part, stem.parent) for part in parts]
    steps = [
        step
        for chain in chains
        for copy in (0, 1)
        for step in chain(clip, 16000, seed=2026, key="a/b.flac", copy=copy).record["steps"]
    ]
    return json.loads(json.dumps(steps, ensure_ascii=False).replace(f"{ROOT}/", ""))


@pytest.mark.parametrize(
    ("opened", "saved"),
    [(stem, stem) for stem in SAVED] + [(stem, stem.with_suffix(".saved")) for stem in TERSE],
    ids=lambda stem: stem.name,
)
def test_a_chain_opens_with_every_value(opened, saved, tmp_path):
    file = Path(shutil.copy(f"{opened}.json", tmp_path))
    sonoloom.Chain.load(file).save(tmp_path / "again.json")
    assert_holds(json.loads((tmp_path / "again.json").read_text()), json.loads(Path(f"{saved}.json").read_text()))


@pytest.mark.parametrize("stem", SAVED, ids=lambda stem: stem.name)
def test_a_chain_draws_the_same_values(stem):
    stored = [json.loads(line) for line in Path(f"{stem}.draws.jsonl").read_text().splitlines()]
    assert_holds(draws_of(stem), stored)


def stored_folder_of(name):
    return ((FIRST if name in FIRST_JOBS else ADDITIONS) / "job" / name).parent


@pytest.fixture
def job(name, tmp_path):
    """A copy of the saved jobs beside manifest `name`, which stands in for the folder in which they ran."""
    folder = shutil.copytree(stored_folder_of(name).parent, tmp_path.resolve() / "job")
    for manifest in folder.glob("*/manifest*.jsonl"):
        manifest.write_text(manifest.read_text().replace(MADE_IN, str(folder)))
    # An output that is older than its input is made again.
    for file in [*folder.glob("folder/**/*.wav"), *folder.glob("shards/*.wav")]:
        file.touch()
    return folder


def run(folder, arguments):
    command = [ROOT / "build/bin/sonoloom-cli", *shlex.split(arguments), "--device", "cpu"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def rows_of(manifest):
    return [json.loads(line) for line in manifest.read_text().splitlines()]


def table_of(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def without(row, *keys):
    return {key: value for key, value in row.items() if key not in keys}


def audio_of(row):
    return [row["output"], *row.get("taps", {}).values()]


@pytest.mark.parametrize("name", FIRST_JOBS | ADDED_JOBS)
def test_a_stopped_job_resumes(name, job):
    manifest, stored = job / name, stored_folder_of(name)
    rows = rows_of(manifest)
    *kept, lost = (row for row in rows if row["status"] == "ok")
    manifest.write_text("".join(manifest.read_text().splitlines(keepends=True)[: rows.index(lost)]))
    for file in audio_of(lost):
        (manifest.parent / file).unlink()
    times = {file: (manifest.parent / file).stat().st_mtime_ns for row in kept for file in audio_of(row)}

    done = run(job, f"batch {JOBS[name]}")

    assert done.returncode == any(row["status"] == "failed" for row in rows), done.stderr
    assert times and times == {file: (manifest.parent / file).stat().st_mtime_ns for file in times}
    assert_holds(rows_of(manifest), [without(row, *NOT_KEPT, "error") for row in rows])
    for file in audio_of(lost):
        assert_same_audio(manifest.parent / file, stored / file)
    made, expected = contents_of(manifest.parent), contents_of(stored)
    assert made.keys() == expected.keys()
    assert all(made[file] == expected[file] for file in expected if file.endswith((".txt", ".csv", ".rttm")))


@pytest.mark.parametrize("name", ADDED_JOBS | TAR_JOB)
def test_a_finished_job_is_not_made_again(name, job):
    done = run(job, f"batch {JOBS[name]}")

    assert done.returncode == 0 and "Done: 0 outputs written" in done.stderr, done.stderr
    made, stored = contents_of((job / name).parent), contents_of(stored_folder_of(name))
    assert made.keys() == stored.keys()
    assert all(made[file] == stored[file] for file in stored if file.endswith((".wav", ".tar")))


@pytest.mark.parametrize("name", FIRST_JOBS)
def test_a_job_resumes_with_the_same_noises_in_another_place(name, job):
    outputs = [job / Path(name).parent / row["output"] for row in rows_of(job / name) if row["status"] == "ok"]
    times = [output.stat().st_mtime_ns for output in outputs]
    shutil.copytree(job / "noise", job / "moved")
    chain = (job / "chain.json").read_text()
    (job / "chain.json").write_text(chain.replace('"sounds_path": "noise"', '"sounds_path": "moved"'))
    fan = (job / "noise/fan.wav").read_bytes()

    for other in (fan + b"\0\0", fan[:-1] + bytes([fan[-1] ^ 1])):
        (job / "moved/fan.wav").write_bytes(other)
        assert "made with other noises" in run(job, f"batch {JOBS[name]}").stderr

    (job / "moved/fan.wav").write_bytes(fan)
    shutil.rmtree(job / "noise")
    assert "Done: 0 outputs written" in run(job, f"batch {JOBS[name]}").stderr
    assert times == [output.stat().st_mtime_ns for output in outputs]
    assert run(job, f"replay {name} again").returncode == 0


@pytest.mark.parametrize("name", FIRST_JOBS | ADDED_JOBS)
def test_a_manifest_replays(name, job):
    rows = [row for row in rows_of(job / name) if row["status"] == "ok"]

    done = run(job, f"replay {name} again")

    assert done.returncode == 0 and "last bits may differ" in done.stderr, done.stderr
    again = rows_of(job / "again" / Path(name).name)
    # The hash of the inputs covers the labels and a segment's place, which a replay does not read.
    not_replayed = (*NOT_KEPT, "inputs_hash", "options", "source_shape", "changed", "time_map")
    not_replayed += ("labels", "labels_hash", "label_files")
    assert_holds(again, [without(row, *not_replayed) for row in rows])
    for file in (file for row in rows for file in audio_of(row)):
        assert_same_audio(job / "again" / file, stored_folder_of(name) / file)


def test_an_evaluation_resumes_from_its_rows(tmp_path):
    job = shutil.copytree(ADDITIONS / "job", tmp_path / "job")
    stored = ADDITIONS / "job/scores"

    def evaluate(folder, options):
        done = run(job, f"evaluate suite:suite talks.csv {folder} {options} {SCORERS}")
        assert done.returncode == 0, done.stderr
        return rows_of(job / folder / "results.jsonl")

    # A row's digest covers its clip's inode and times, which no copy keeps. So the rows get those of a fresh run.
    runs = {"results.jsonl": "--seed 7", "superseded.jsonl": "--seed 6 --clips 1"}
    rows = {}
    for file, options in runs.items():
        pairs = zip(rows_of(stored / file), evaluate("fresh", options), strict=True)
        rows[file] = [row | {"digest": fresh["digest"]} for row, fresh in pairs]
        (job / "scores" / file).write_text("".join(json.dumps(row) + "\n" for row in rows[file]))
    (job / "started.txt").unlink()

    for file in reversed(runs):
        assert_holds(evaluate("scores", runs[file]), rows[file])
    assert not (job / "started.txt").exists()
    for table in ("summary.csv", "comparison.csv"):
        assert_holds(table_of(job / "scores" / table), table_of(stored / table))
