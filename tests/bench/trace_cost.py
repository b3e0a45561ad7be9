"""Measures what --trace costs: the time of a batch of chain B, the waits on a GPU, and memory over a million clips.

Usage: python3 tests/bench/trace_cost.py [--rounds N]
Needs a release build. The exit status is 1 if a figure misses its target.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CLI = ROOT / "build/bin/sonoloom-cli"
SPEECH = ROOT / "resources/demo/speech"
CHAIN_B = [
    {"type": "AddGaussianNoise", "amplitude": [0.001, 0.015]},
    {"type": "TimeStretch", "rate": [0.8, 1.25], "leave_length_unchanged": True},
    {"type": "PitchShift", "semitones": [-4, 4]},
    {"type": "Shift", "shift": [-0.5, 0.5]},
]
MIB = 1 << 20


def run(folder, *arguments, **environment):
    """Gives the seconds that the command took, and its peak resident size in MiB."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    command = [CLI, *map(str, arguments), "--quiet"]
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env={**os.environ, **environment}, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{arguments} failed.")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def adds_little_time(folder, rounds):
    batch = ["batch", "b.json", SPEECH, "out", "--copies", 40, "--device", "cpu"]
    ratios = []
    for index in range(rounds):
        # Each goes first in turn, so that a drift in the machine's speed favours neither.
        order = [[], ["--trace", "run.json"]][:: 1 if index % 2 else -1]
        seconds = {bool(options): run(folder, *batch, *options)[0] for options in order}
        ratios.append(seconds[True] / seconds[False])
    low, median, high = (100 * (ratio - 1) for ratio in statistics.quantiles(ratios, n=4))
    print(f"A batch of chain B takes {median:+.1f}% with a trace (quartiles {low:+.1f}, {high:+.1f}; target: under 3)")
    return median < 3


def adds_no_wait(folder):
    batch = ["batch", "b.json", SPEECH, "out", "--copies", 2, "--device", "cuda", "--threads", 1]
    plugin = str(ROOT / "build/lib/libsonoloom_cuda_emulated.so")
    waits = []
    for options in ([], ["--trace", "run.json"]):
        run(folder, *batch, *options, SONOLOOM_CUDA_PLUGIN=plugin, SONOLOOM_EMULATED_COUNTS="counts.json")
        waits.append(json.loads((folder / "counts.json").read_text())["waits"])
    print(f"Waits on the emulated GPU: {waits[0]} without a trace, {waits[1]} with one (target: no more)")
    return waits[1] <= waits[0]


def stays_flat(folder):
    with wave.open(str(folder / "short.wav"), "wb") as clip:
        clip.setparams((1, 2, 16000, 0, "NONE", ""))
        clip.writeframes(os.urandom(3200))
    soak = ["soak", "b.json", "short.wav", "--device", "cpu", "--runs"]
    untraced = run(folder, *soak, 100_000)[1]
    peaks = []
    for runs in (100_000, 1_000_000):
        peaks.append(run(folder, *soak, runs, "--trace", "run.json")[1])
        size = (folder / "run.json").stat().st_size / MIB
        print(
            f"{runs:,} clips: the trace adds {peaks[-1] - untraced:.0f} MiB to the peak, and its file has {size:.0f} MiB"
        )
    print(f"Ten times the clips take {peaks[1] - peaks[0]:.0f} MiB more (target: under 8)")
    return peaks[1] - peaks[0] < 8


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    rounds = parser.parse_args().rounds
    # In memory, since the time that a disk takes varies by far more than is measured here.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder = Path(name)
        (folder / "b.json").write_text(json.dumps({"sonoloom": 1, "transforms": CHAIN_B}))
        met = [adds_little_time(folder, rounds), adds_no_wait(folder), stays_flat(folder)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
