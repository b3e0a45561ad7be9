"""Python neither hangs nor aborts when it forks or exits while other threads are in the engine."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sonoloom
from sonoloom._schemas import SCHEMAS
from support import EMULATOR, ROOT, chain_of


def run(scenario, folder, **environment):
    script = Path(__file__).with_name("fork_and_exit.py")
    # With no threads of its own, NumPy's BLAS costs nothing at a fork.
    quiet = {"PYTHONWARNINGS": "ignore::DeprecationWarning", "OPENBLAS_NUM_THREADS": "1"}
    options = {"cwd": folder, "env": {**os.environ, **quiet, **environment}, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, script, scenario], check=False, **options)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout


def test_every_step(tmp_path):
    statuses = dict(line.split() for line in run("every_step", tmp_path).splitlines())
    assert statuses.keys() >= SCHEMAS.keys() - {"Codec"} | {"opus", "gsm", "LibrosaMel", "SpecTimeWarp"}
    assert {name for name, status in statuses.items() if status != "0"} == set()


@pytest.mark.parametrize(
    "scenario",
    [
        "mp3",
        "planning",
        "a_batch_that_waits_for_its_folder",
        "long_calls",
        "python_code_within_a_call",
        "a_warning_is_being_printed",
        "an_exit_handler_that_joins_a_daemon",
    ],
)
def test_during(scenario, tmp_path):
    run(scenario, tmp_path)


def test_during_the_first_load_of_ffmpeg(tmp_path):
    try:
        chain_of()(ROOT / "tests/audio/data/sweep.m4a")
    except sonoloom.Error as error:
        pytest.skip(f"FFmpeg's libraries are missing: {error}")
    run("first_load_of_ffmpeg", tmp_path)


def test_during_the_first_load_of_the_cuda_plugin(tmp_path):
    run("first_load_of_the_cuda_plugin", tmp_path, SONOLOOM_CUDA_PLUGIN=str(EMULATOR))


def test_exit_stops_a_batch_and_ends_its_trace(tmp_path):
    run("a_traced_batch", tmp_path)
    rows = [json.loads(line) for line in (tmp_path / "out/manifest.jsonl").read_text().splitlines()]
    assert {tmp_path / "out" / row["output"] for row in rows} == set(tmp_path.glob("out/**/*.ogg")) != set()
    assert any(event["ph"] == "X" for event in json.loads((tmp_path / "trace.json").read_text()))
