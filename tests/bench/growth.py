"""Runs each transform at one and ten times its usual size, and fails on more than linear time or on growing memory.

Usage: python tests/bench/growth.py [PATTERN] [--cli PROGRAM] [--folder FOLDER]
PATTERN is a regular expression that picks cases by name. Needs a release build, GNU time and about 3 GB of disk.
"""

import argparse
import json
import math
import os
import random
import re
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
import wave
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RATE = 16000
SCALE = 10

# Caches and a busy machine make a long run slower for each second. A quadratic cost would be 10 times over.
TIME_MARGIN = 1.6
TIME_SLACK_SECONDS = 0.2
# Room for what grows only up to a fixed size, such as the draws that a record lists.
MEMORY_SLACK_MIB = 12.0

Step = dict[str, Any]
Arguments = Sequence[str | Path]


@dataclass(frozen=True)
class Workspace:
    cli: Path
    inputs: Path  # Shared by all cases.
    folder: Path  # Empty before each run.

    def chain(self, steps: Sequence[Step], features: Step | None = None) -> Path:
        path = self.folder / "chain.json"
        path.write_text(json.dumps({"sonoloom": 1, "transforms": steps} | ({"features": features} if features else {})))
        return path

    def noise(self, seconds: float) -> Path:
        """A mono WAV file of white noise."""
        path = self.inputs / f"noise-{seconds:g}.wav"
        if not path.exists():
            draw = random.Random(0)
            second = struct.pack(f"<{RATE}h", *(draw.randint(-3000, 3000) for _ in range(RATE)))
            with wave.open(str(path), "wb") as file:
                file.setparams((1, 2, RATE, 0, "NONE", ""))
                for done in range(math.ceil(seconds)):
                    file.writeframesraw(second[: 2 * round(RATE * min(1, seconds - done))])
        return path


@dataclass(frozen=True)
class Case:
    name: str
    # Makes the inputs at 1 or SCALE times the usual size, and gives the command's arguments.
    prepare: Callable[[Workspace, int], Arguments]
    memory_slack_mib: float = MEMORY_SLACK_MIB


@dataclass(frozen=True)
class Cost:
    seconds: float  # Of CPU time.
    mebibytes: float  # The peak resident size.
    error: str = ""


def measure(case: Case, workspace: Workspace, scale: int, most_seconds: float = 600) -> Cost:
    shutil.rmtree(workspace.folder, ignore_errors=True)
    workspace.folder.mkdir()
    usage = workspace.folder / "usage.txt"
    limit = math.ceil(most_seconds) + 1
    # A child's own peak would start at the size of this Python process, so GNU time is put between the two.
    done = subprocess.run(
        ["time", "-o", usage, "-f", "%U %S %M", workspace.cli, *case.prepare(workspace, scale)],
        check=False,
        capture_output=True,
        text=True,
        env=os.environ | {"SONOLOOM_CACHE": str(workspace.folder / "cache")},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
    )
    user, system, kibibytes = map(float, usage.read_text().split()[-3:])
    error = done.stderr.strip().rpartition("\n")[2] or f"stopped after {user + system:.0f} s"
    return Cost(user + system, kibibytes / 1024, error if done.returncode != 0 else "")


def judge(case: Case, workspace: Workspace) -> tuple[Cost, Cost, list[str]]:
    small = measure(case, workspace, 1)
    if small.error:
        return small, Cost(0, 0), [small.error]
    allowed = TIME_MARGIN * SCALE * small.seconds + TIME_SLACK_SECONDS
    large = measure(case, workspace, SCALE, allowed)
    faults = ["more than linear time"] if large.seconds > allowed else [large.error] if large.error else []
    if large.mebibytes > small.mebibytes + case.memory_slack_mib:
        faults.append("memory grows")
    return small, large, faults


def main(cases_for: Callable[[Path], Sequence[Case]], description: str | None = __doc__) -> int:
    """Runs the cases that the command line picks. `cases_for` is given the program."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--cli", type=Path, default=ROOT / "build/bin/sonoloom-cli")
    parser.add_argument("--folder", type=Path, help="where the temporary files go")
    options = parser.parse_args()
    cases = [case for case in cases_for(options.cli) if re.search(options.pattern, case.name)]
    if not cases:
        parser.error(f"no case matches {options.pattern!r}")
    width = max(len(case.name) for case in cases)
    print(f"{'':{width}}  {'CPU s':>6}  {f'at {SCALE}x':>6}  {'MiB':>6}  {f'at {SCALE}x':>6}")
    failed = 0
    with tempfile.TemporaryDirectory(dir=options.folder) as temporary:
        workspace = Workspace(options.cli, Path(temporary), Path(temporary) / "run")
        for case in cases:
            small, large, faults = judge(case, workspace)
            if faults:  # Other work on the machine can spoil one timing.
                small, large, faults = judge(case, workspace)
            failed += bool(faults)
            figures = f"{small.seconds:6.2f}  {large.seconds:6.2f}  {small.mebibytes:6.1f}  {large.mebibytes:6.1f}"
            print(f"{case.name:{width}}  {figures}  {'; '.join(faults)}".rstrip(), flush=True)
    print(f"{failed} of {len(cases)} cases failed")
    return 1 if failed else 0


# The ceiling is low enough that both sizes run in tiles, so any growth lies outside it.
OPTIONS = ["--device", "cpu", "--threads", "1", "--memory", "16MiB"]
USUAL_SECONDS = 360
SLOW_STEPS_SECONDS = {"Codec": 120}
SOUNDS = {
    "AddBackgroundNoise": "demo:noise",
    "AddShortNoises": "demo:events",
    "ApplyImpulseResponse": "demo:rooms",
}

SHORT_NOISES = {"type": "AddShortNoises", "sounds_path": "demo:events"}
DENSE_NOISES = SHORT_NOISES | {"time_between_sounds": 0, "burst_probability": 0.8, "pause_factor_during_burst": 0.2}
DENSE_LOSS = {"type": "PacketLoss", "loss_rate": 0.5, "packet_duration": 0.0025, "burst_packets": 1}
BABBLE = {"type": "AddBackgroundNoise", "sounds_path": "demo:speech", "count": 3}

# Settings under which a step has most to do for each second of the clip.
DENSE: dict[str, Step] = {
    "AddShortNoises, dense": DENSE_NOISES,
    "AddShortNoises, dense, relative, ducking": DENSE_NOISES
    | {"noise_rms": "relative", "signal_gain_db_during_noise": -6, "include_silence_in_noise_rms_estimation": False},
    "AddShortNoises, labelled": SHORT_NOISES | {"label_events": True},
    "AddShortNoises of Trim": SHORT_NOISES | {"time_between_sounds": 0, "noise_transform": {"type": "Trim"}},
    "AddShortNoises of RepeatPart of Gain": SHORT_NOISES
    | {"noise_transform": {"type": "RepeatPart", "part_duration": 0.1, "part_transform": {"type": "Gain"}}},
    "AddShortNoises of warnings": DENSE_NOISES
    | {"noise_transform": {"type": "LowPassFilter", "cutoff_freq": [9000, 20000]}},
    "AddBackgroundNoise, babble of babble": BABBLE | {"noise_transform": BABBLE},
    "PacketLoss, dense": DENSE_LOSS,
    "PacketLoss, dense, repeat": DENSE_LOSS | {"concealment": "repeat"},
    "Padding, wrap": {"type": "Padding", "mode": "wrap", "fraction": 0.99999},
    "Padding, reflect": {"type": "Padding", "mode": "reflect", "fraction": 0.99999},
    "SpliceOut, dense": {"type": "SpliceOut", "intervals": 1000, "width": 0.1},
    "RepeatPart, dense": {"type": "RepeatPart", "repeats": 100, "part_transform": {"type": "Trim"}},
    "Tremolo, fast": {"type": "Tremolo", "rate": 100},
}
FEATURE_STEPS = [{"type": "SpecTimeWarp"}, {"type": "SpecFrequencyMask"}, {"type": "SpecTimeMask"}]


def usual_step(entry: dict[str, Any]) -> Step:
    """One entry of `transforms --json` with its defaults. A group gets steps to hold."""
    step: Step = {"type": entry["type"]}
    for parameter in entry["parameters"]:
        if parameter["kind"] == "paths":
            step[parameter["name"]] = SOUNDS.get(entry["type"], "demo:speech")
    if entry.get("holds", {}).get("several"):
        step[entry["holds"]["key"]] = [{"type": "Gain"}, {"type": "Reverse"}]
    return step


def applying(name: str, steps: Sequence[Step], features: Step | None = None) -> Case:
    def prepare(workspace: Workspace, scale: int) -> Arguments:
        clip = workspace.noise(SLOW_STEPS_SECONDS.get(name, USUAL_SECONDS) * scale)
        output = workspace.folder / ("out.npy" if features else "out.wav")
        report = workspace.folder / "report.json"
        return ["apply", workspace.chain(steps, features), clip, output, "--report", report, *OPTIONS]

    return Case(name, prepare)


def planning(name: str, step: Step) -> Case:
    def prepare(workspace: Workspace, scale: int) -> Arguments:
        return ["plan", workspace.chain([step]), "--seconds", str(3600 * scale), "--rate", str(RATE), *OPTIONS]

    return Case(f"plan: {name}", prepare)


def transform_cases(cli: Path) -> list[Case]:
    catalogue = json.loads(subprocess.run([cli, "transforms", "--json"], check=True, capture_output=True).stdout)
    steps = {entry["type"]: usual_step(entry) for entry in catalogue} | DENSE
    # It takes no clip longer than its duration, so its work cannot grow with the clip.
    del steps["Conversation"]
    return [
        *(applying(name, [step]) for name, step in steps.items()),
        *(applying(name, [], {"type": name, "transforms": FEATURE_STEPS}) for name in ("KaldiFbank", "LibrosaMel")),
        *(planning(name, step) for name, step in steps.items()),
    ]


if __name__ == "__main__":
    sys.exit(main(transform_cases))
