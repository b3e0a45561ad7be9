"""Opens the chains and jobs that the first release saved, in tests/fixtures/format-1."""

import json
import shutil
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
import sonoloom
from support import ROOT, contents_of

FIXTURES = ROOT / "tests/fixtures/format-1"
CHAINS = FIXTURES / "chains"
SAVED = ["every-transform", "kaldi-fbank", "librosa-mel"]
MADE_IN = "/mnt/job"
SHARD = "parts.csv shards --seed 18446744073709551615 --segment 0.1 --format wav --encoding pcm24 --shard"
JOBS = {
    "folder/manifest.jsonl": "clips folder --seed 1844674407370955161 --copies 2 --labels --pair clean",
    "shards/manifest.1-of-2.jsonl": f"{SHARD} 1/2",
    "shards/manifest.2-of-2.jsonl": f"{SHARD} 2/2",
}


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
    # Vector targets round differently, which can move a 16-bit sample by one step.
    assert np.abs(samples - expected).max() <= 2**-15, made.name


def draws_of(name):
    """Each step runs alone, so that no draw depends on the sound that another step made."""
    document = json.loads((CHAINS / f"{name}.json").read_text())
    parts = [{"transforms": [step]} for step in document["transforms"]] or [document]
    clip = np.tile(samples_of(FIXTURES / "job/clips/more/stereo.wav")[0].reshape(-1, 2).T, 10)
    chains = [sonoloom.Chain.from_dict(part, CHAINS) for part in parts]
    steps = [
        step
        for chain in chains
        for copy in (0, 1)
        for step in chain(clip, 16000, seed=2026, key="a/b.flac", copy=copy).record["steps"]
    ]
    return json.loads(json.dumps(steps, ensure_ascii=False).replace(f"{ROOT}/", ""))


@pytest.mark.parametrize(
    ("opened", "saved"),
    [(name, name) for name in SAVED] + [(f"terse/{name}", f"terse/{name}.saved") for name in ("kaldi", "librosa")],
)
def test_a_chain_opens_with_every_value(opened, saved, tmp_path):
    file = Path(shutil.copy(CHAINS / f"{opened}.json", tmp_path))
    sonoloom.Chain.load(file).save(tmp_path / "again.json")
    assert_holds(json.loads((tmp_path / "again.json").read_text()), json.loads((CHAINS / f"{saved}.json").read_text()))


@pytest.mark.parametrize("name", SAVED)
def test_a_chain_draws_the_same_values(name):
    stored = [json.loads(line) for line in (CHAINS / f"{name}.draws.jsonl").read_text().splitlines()]
    assert_holds(draws_of(name), stored)


@pytest.fixture
def job(tmp_path):
    """A copy of the saved jobs, which stands in for the folder in which they ran."""
    folder = shutil.copytree(FIXTURES / "job", tmp_path.resolve() / "job")
    for name in JOBS:
        (folder / name).write_text((folder / name).read_text().replace(MADE_IN, str(folder)))
    # An output that is older than its input is made again.
    for file in [*folder.glob("folder/**/*.wav"), *folder.glob("shards/*.wav")]:
        file.touch()
    return folder


def run(folder, arguments):
    command = [ROOT / "build/bin/sonoloom-cli", *arguments.split(), "--device", "cpu"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def rows_of(manifest):
    return [json.loads(line) for line in manifest.read_text().splitlines()]


def without(row, *keys):
    return {key: value for key, value in row.items() if key not in keys}


def audio_of(row):
    return [row["output"], *row["taps"].values()]


@pytest.mark.parametrize("name", JOBS)
def test_a_stopped_job_resumes(name, job):
    manifest, stored = job / name, (FIXTURES / "job" / name).parent
    rows = rows_of(manifest)
    *kept, lost = (row for row in rows if row["status"] == "ok")
    manifest.write_text("".join(manifest.read_text().splitlines(keepends=True)[: rows.index(lost)]))
    for file in audio_of(lost):
        (manifest.parent / file).unlink()
    times = {file: (manifest.parent / file).stat().st_mtime_ns for row in kept for file in audio_of(row)}

    done = run(job, f"batch chain.json {JOBS[name]}")

    assert done.returncode == any(row["status"] == "failed" for row in rows), done.stderr
    assert times and times == {file: (manifest.parent / file).stat().st_mtime_ns for file in times}
    assert_holds(rows_of(manifest), [without(row, "checksum", "error", "warnings") for row in rows])
    for file in audio_of(lost):
        assert_same_audio(manifest.parent / file, stored / file)
    made, expected = contents_of(manifest.parent), contents_of(stored)
    assert made.keys() == expected.keys()
    assert all(made[file] == expected[file] for file in expected if file.endswith((".txt", ".csv")))


@pytest.mark.parametrize("name", JOBS)
def test_a_job_resumes_with_the_same_noises_in_another_place(name, job):
    outputs = [job / Path(name).parent / row["output"] for row in rows_of(job / name) if row["status"] == "ok"]
    times = [output.stat().st_mtime_ns for output in outputs]
    shutil.copytree(job / "noise", job / "moved")
    chain = (job / "chain.json").read_text()
    (job / "chain.json").write_text(chain.replace('"sounds_path": "noise"', '"sounds_path": "moved"'))
    fan = (job / "noise/fan.wav").read_bytes()

    for other in (fan + b"\0\0", fan[:-1] + bytes([fan[-1] ^ 1])):
        (job / "moved/fan.wav").write_bytes(other)
        assert "made with other noises" in run(job, f"batch chain.json {JOBS[name]}").stderr

    (job / "moved/fan.wav").write_bytes(fan)
    shutil.rmtree(job / "noise")
    assert "Done: 0 outputs written" in run(job, f"batch chain.json {JOBS[name]}").stderr
    assert times == [output.stat().st_mtime_ns for output in outputs]
    assert run(job, f"replay {name} again").returncode == 0


@pytest.mark.parametrize("name", JOBS)
def test_a_manifest_replays(name, job):
    rows = [row for row in rows_of(job / name) if row["status"] == "ok"]

    done = run(job, f"replay {name} again")

    assert done.returncode == 0 and "last bits may differ" in done.stderr, done.stderr
    again = rows_of(job / "again" / Path(name).name)
    not_replayed = ("checksum", "warnings", "options", "labels", "label_files", "time_map")
    assert_holds(again, [without(row, *not_replayed) for row in rows])
    for file in (file for row in rows for file in audio_of(row)):
        assert_same_audio(job / "again" / file, (FIXTURES / "job" / name).parent / file)
