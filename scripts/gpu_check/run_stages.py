"""Runs the stages of the GPU check, each in a process of its own, and keeps the report and the log current."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import part_file
import ratios
from part_file import Json

SCRIPTS = Path(__file__).resolve().parent
KILL_AFTER_SECONDS = 2
TIMED_OUT = 124  # The exit status of timeout(1).
LOG_LINES = 40

# Opening the card runs the self-check, and so every op. This chain adds the kernels that steps share, and in its last
# three steps those that feed cuFFT.
SANITIZED_CHAIN = {
    "sonoloom": 1,
    "transforms": [
        {"type": "Gain"},
        {"type": "LowPassFilter", "cutoff_freq": 5000, "rolloff": 24},
        {"type": "AddGaussianNoise"},
        {"type": "PitchShift"},
        {"type": "Speed", "factor": 0.9},
        {"type": "ApplyImpulseResponse", "ir_path": "demo:rooms", "level": "peak"},
        {"type": "AddBackgroundNoise", "sounds_path": "demo:noise"},
        {"type": "Resample", "sample_rate": 64000},
        {"type": "RoomSimulator", "calculation_mode": "rt60", "target_rt60": 6, "leave_length_unchanged": True},
        {"type": "TimeStretch"},
    ],
}


@dataclass(frozen=True)
class Stage:
    name: str
    key: str  # In the report. The command keeps its findings in the scratch folder, as KEY.json.
    share: float  # Of the time, against the other stages' shares.
    command: list[str | Path]
    skipped: str = ""  # Why the command cannot be run.
    optional: bool = False  # Its failure is not the check's.


def plan_stages(cli: list[str], folder: Path, scratch: Path, emulated: bool) -> list[Stage]:
    """In the order of their worth, since a kill from outside loses the last ones."""

    def script(name: str, key: str, *arguments: str | Path) -> list[str | Path]:
        return [sys.executable, SCRIPTS / f"{name}.py", scratch / f"{key}.json", *arguments]

    def timings(library: str, work: str, share: float) -> Stage:
        key = f"{library}_timings" if library == "sonoloom" else library
        command = script("timings", key, library, work)
        return Stage(f"{library}_{work}", key, share, command, optional=library == "torch_audiomentations")

    def tool(name: str) -> tuple[str, str]:
        """Its path, and why it cannot be used."""
        path = shutil.which(name, path=os.environ.get("PATH", "") + ":/usr/local/cuda/bin") or ""
        return path, "the plug-in is the CUDA emulator" if emulated else "" if path else f"{name} is not installed"

    def sanitize(kind: str) -> Stage:
        path, skipped = tool("compute-sanitizer")
        speech = SCRIPTS.parent / "share/sonoloom/demo/speech/ferry.flac"
        target: list[str | Path] = [*cli, "apply", chain, speech, scratch / f"{kind}.wav", "--device", "cuda"]
        command = [path, "--tool", kind, "--error-exitcode", "9", *target]
        return Stage(kind, "compute_sanitizer", 22, command, skipped)

    chain = scratch / "chain.json"
    chain.write_text(json.dumps(SANITIZED_CHAIN))
    ncu, no_ncu = tool("ncu")
    doctor: list[str | Path] = [*cli, "doctor", "--full", "--device", "cuda", "--report", scratch / "doctor.json"]
    return [
        timings("sonoloom", "chains", 45),
        timings("torchaudio", "chains", 40),
        Stage("kernels", "kernels", 35, script("kernel_times", "kernels")),
        Stage("cuda_tensors", "cuda_tensors", 40, script("cuda_tensors", "cuda_tensors")),
        Stage("doctor", "doctor", 125, doctor),
        Stage("ncu", "ncu", 90, script("ncu_profile", "ncu", ncu, folder / "gpu-check-ncu.txt"), no_ncu),
        *map(sanitize, ["memcheck", "racecheck", "synccheck"]),
        timings("sonoloom", "transforms", 35),
        timings("torchaudio", "transforms", 40),
        timings("torch_audiomentations", "all", 24),
    ]


def allowed_seconds(shares: list[float], seconds_per_share: float, seconds_left: float) -> float:
    """For the first of `shares`: up to twice its own, as long as each later stage keeps half of its own."""
    own, *later = (share * seconds_per_share for share in shares)
    spare = seconds_left - sum(later) / 2
    return max(min(2 * own, spare) if later else spare, 0.1)


def describe_cards() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version,memory.total", "--format=csv"]
    try:
        return subprocess.run(query, capture_output=True, text=True, timeout=10, check=False).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""


class Check:
    def __init__(self, stages: list[Stage], folder: Path, scratch: Path, emulated: bool) -> None:
        self.stages, self.scratch, self.emulated = stages, scratch, emulated
        self.report_file, self.log_file = folder / "gpu-check.json", folder / "gpu-check.log"
        self.outcomes: dict[str, Json] = {stage.name: {"state": "not reached"} for stage in stages}
        self.start = time.monotonic()
        self.cards = describe_cards()
        self.shown_bytes = 0
        self.log_file.write_bytes(b"")

    def run(self, seconds: float) -> bool:
        shares = [stage.share for stage in self.stages]
        for index, stage in enumerate(self.stages):
            seconds_left = seconds - (time.monotonic() - self.start)
            self.run_stage(stage, allowed_seconds(shares[index:], seconds / sum(shares), seconds_left))
        report = self.save()
        verdict = "The GPU check " + ("passed" if report["passed"] else "failed")
        verdict += " on the emulator, which says nothing about a card." if self.emulated else "."
        self.say("\n".join(["", ratios.table(report["ratios"]), *report["problems"], verdict]))
        print("Wrote", self.report_file)
        return bool(report["passed"])

    def run_stage(self, stage: Stage, limit_seconds: float) -> None:
        outcome = self.outcomes[stage.name]
        outcome.update(state="unfinished", limit_seconds=round(limit_seconds, 1), log="")
        self.say(f"== {stage.name}, within {limit_seconds:.0f} s")
        start = time.monotonic()
        status = 0 if stage.skipped else self.follow(stage, limit_seconds)
        seconds = time.monotonic() - start
        skipped = stage.skipped or part_file.load(self.scratch / f"{stage.key}.json").get("skipped")
        if status != 0:
            outcome["state"] = "timed out" if status == TIMED_OUT or seconds >= limit_seconds else "failed"
        elif skipped:
            outcome.update(state="skipped", reason=skipped)
        else:
            outcome["state"] = "passed"
        outcome.update(exit_status=status, seconds=round(seconds, 1))
        self.say(f"== {stage.name}: {self.summary_of(stage)}, after {seconds:.0f} s")

    def follow(self, stage: Stage, limit_seconds: float) -> int:
        """A stage saves a row before it prints it, so new output is the sign to write the report again."""
        # The limit and the log are the stage's own, so both hold even if this process is killed.
        command = ["timeout", "--kill-after", str(KILL_AFTER_SECONDS), f"{limit_seconds:.2f}", *stage.command]
        outcome = self.outcomes[stage.name]
        with self.log_file.open("ab") as log:
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        try:
            while True:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(0.1)
                if text := self.show_new_output():
                    outcome["log"] = "".join((outcome["log"] + text).splitlines(keepends=True)[-LOG_LINES:])
                    self.save()
                if child.returncode is not None:
                    return child.returncode
        finally:
            # Whatever is left of the stage would spoil the next one's timings.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()

    def show_new_output(self) -> str:
        with self.log_file.open("rb") as log:
            log.seek(self.shown_bytes)
            text = log.read().decode("ascii", "backslashreplace")
            self.shown_bytes = log.tell()
        print(text, end="", flush=True)
        return text

    def say(self, line: str) -> None:
        self.save()
        with self.log_file.open("a", errors="backslashreplace") as log:
            print(line, file=log)
        self.show_new_output()

    def summary_of(self, stage: Stage) -> str:
        outcome = self.outcomes[stage.name]
        return str(outcome["state"]) + (f" ({outcome['reason']})" if "reason" in outcome else "")

    def findings_under(self, key: str) -> Json:
        outcomes = {stage.name: self.outcomes[stage.name] for stage in self.stages if stage.key == key}
        first = next(iter(outcomes.values()))
        if first["state"] == "skipped":
            return {"skipped": first["reason"]}
        if key == "compute_sanitizer":
            return outcomes
        return part_file.load(self.scratch / f"{key}.json") or {"passed": False, **first}

    def save(self) -> Json:
        # Beside a card, a skip is a figure that nobody will get.
        fine = {"passed", "skipped"} if self.emulated else {"passed"}
        problems = [
            f"{stage.name}: {self.summary_of(stage)}"
            for stage in self.stages
            if not stage.optional and self.outcomes[stage.name]["state"] not in fine
        ]
        findings = {key: self.findings_under(key) for key in dict.fromkeys(stage.key for stage in self.stages)}
        complete = all("exit_status" in outcome for outcome in self.outcomes.values())
        report = {
            "sonoloom": 1,
            "passed": complete and not problems,
            "complete": complete,
            "problems": problems,
            "seconds": round(time.monotonic() - self.start),
            "nvidia_smi": self.cards,
            "ratios": ratios.compare(findings),
            **findings,
            "stages": self.outcomes,
        }
        part_file.save(self.report_file, report)
        return report


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="run",
        description="Checks Sonoloom on this machine's GPU. The exit status is 0 if every stage passed.",
    )
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="for the report and logs")
    parser.add_argument("--seconds", type=float, default=540, help="for all stages together (default: 540)")
    parser.add_argument("--only", metavar="STAGE,...", help="runs only these stages")
    parser.add_argument("--cli", nargs=argparse.REMAINDER, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not 0 < arguments.seconds < 1e6:
        parser.error("--seconds must be a positive number")
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))

    emulated = "emulated" in Path(os.environ.get("SONOLOOM_CUDA_PLUGIN", "")).name
    # Not in DIR, which after a kill must hold nothing but results.
    with tempfile.TemporaryDirectory(prefix="gpu-check-") as scratch:
        os.environ["SONOLOOM_CACHE"] = scratch
        stages = plan_stages(arguments.cli, arguments.folder, Path(scratch), emulated)
        if arguments.only:
            names, chosen = [stage.name for stage in stages], arguments.only.split(",")
            if not set(chosen) <= set(names):
                parser.error("the stages are " + ", ".join(names))
            stages = [stage for stage in stages if stage.name in chosen]
        try:
            arguments.folder.mkdir(parents=True, exist_ok=True)
            return 0 if Check(stages, arguments.folder, Path(scratch), emulated).run(arguments.seconds) else 1
        except OSError as error:
            print("The GPU check cannot go on:", error, file=sys.stderr)
            return 1


if __name__ == "__main__":
    sys.exit(main())
