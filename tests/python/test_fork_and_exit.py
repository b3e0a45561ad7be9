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

SELF_CHECKING = [
    "mp3",
    "planning",
    "indexing",
    "first_load_of_the_cuda_plugin",
    "a_batch_that_waits_for_its_folder",
    "long_calls",
    "python_code_within_a_call",
    "a_warning_is_being_printed",
    "an_exit_handler_that_joins_a_daemon",
]


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    """Runs all the scenarios. It gives a function that checks how one ended, and returns its folder."""
    root, script = tmp_path_factory.mktemp("forks"), Path(__file__).with_name("fork_and_exit.py")
    scenarios = [*SELF_CHECKING, "every_step", "first_load_of_ffmpeg", "a_traced_batch"]
    # With no threads of its own, NumPy's BLAS costs nothing at a fork.
    environment = {**os.environ, "SONOLOOM_CUDA_PLUGIN": str(EMULATOR), "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, script, *scenarios], cwd=root, env=environment, check=True)

    def checked(scenario):
        errors = (root / scenario / "stderr").read_text()
        assert (root / scenario / "status").read_text() == "0" and "Traceback" not in errors, errors
        return root / scenario

    return checked


def test_every_step(folder_of):
    statuses = dict(line.split() for line in (folder_of("every_step") / "stdout").read_text().splitlines())
    assert statuses.keys() >= SCHEMAS.keys() - {"Codec"} | {"opus", "gsm", "LibrosaMel", "SpecTimeWarp"}
    assert {name for name, status in statuses.items() if status != "0"} == set()


@pytest.mark.parametrize("scenario", SELF_CHECKING)
def test_during(scenario, folder_of):
    folder_of(scenario)


def test_during_the_first_load_of_ffmpeg(folder_of):
    try:
        chain_of()(ROOT / "tests/audio/data/sweep.m4a")
    except sonoloom.Error as error:
        pytest.skip(f"FFmpeg's libraries are missing: {error}")
    folder_of("first_load_of_ffmpeg")


def test_exit_stops_a_batch_and_ends_its_trace(folder_of):
    folder = folder_of("a_traced_batch")
    rows = [json.loads(line) for line in (folder / "out/manifest.jsonl").read_text().splitlines()]
    assert {folder / "out" / row["output"] for row in rows} == set(folder.glob("out/**/*.ogg")) != set()
    assert any(event["ph"] == "X" for event in json.loads((folder / "trace.json").read_text()))
