"""Checks that a clip pays only for its span of a long compressed file, and that indexing can be stopped.

Usage: python3 tests/bench/compressed_spans.py [--noises N] [FOLDER]
Needs a release build, the ffmpeg program and 2.5 GB free in FOLDER. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CLI = Path(__file__).resolve().parents[2] / "build/bin/sonoloom-cli"
MINUTES = 30
TIMED_CLIPS = 300
MOST_AGAINST_OPUS = 2.0
MOST_AGAINST_SORTED = 1.25
LONGEST_STOP_SECONDS = 0.5


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)


def long_copies(folder: Path, extension: str, count: int) -> list[Path]:
    """Fills a new folder with stereo noise at 48 kHz. Links would share one index, so these are copies."""
    bank = folder / extension
    bank.mkdir()
    piece = folder / f"piece.{extension}"
    ffmpeg("-filter_complex", "anoisesrc=d=20:c=pink:seed=1[l];anoisesrc=d=20:c=pink:seed=2[r];[l][r]amerge", piece)
    files = [bank / f"{number:03}.{extension}" for number in range(count)]
    ffmpeg("-stream_loop", MINUTES * 3 - 1, "-i", piece, "-c", "copy", files[0])
    for file in files[1:]:
        shutil.copyfile(files[0], file)
    return files


class Batch:
    """A running job on one thread."""

    def __init__(self, folder: Path, step: dict[str, object], source: Path, *options: str) -> None:
        chain = folder / "chain.json"
        chain.write_text(json.dumps({"sonoloom": 1, "transforms": [step]}))
        self.output = Path(tempfile.mkdtemp(dir=folder))
        common = ["--device", "cpu", "--threads", "1", "--format", "wav", "--quiet"]
        self.process = subprocess.Popen([CLI, "batch", chain, source, self.output, *common, *options])

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def wait_for_outputs(self, count: int) -> int:
        """Returns how many there are by then."""
        while (
            done := sum(not name.startswith(".") and name.endswith(".wav") for name in os.listdir(self.output))
        ) < count:
            if self.process.poll() is not None:
                sys.exit("The batch ended early.")
            time.sleep(0.05)
        return done

    def finish(self) -> float:
        """Returns the CPU seconds of the whole job."""
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if self.process.returncode != 0:
            sys.exit("The batch failed.")
        shutil.rmtree(self.output)
        return usage.ru_utime + usage.ru_stime


def noise_costs(folder: Path, noises: list[Path]) -> tuple[float, float]:
    """Returns the CPU milliseconds of a clip once the noises have been drawn, and of a noise's first use."""
    # After five draws for each, 99% of them have been drawn. One that is left counts against its format.
    early = 5 * len(noises)
    step: dict[str, object] = {"type": "AddBackgroundNoise", "sounds_path": str(noises[0].parent)}
    job = Batch(folder, step, folder / "clips", "--copies", str(early + TIMED_CLIPS))
    done = job.wait_for_outputs(early)
    early_seconds = job.cpu_seconds()
    clip_seconds = (job.finish() - early_seconds) / (early + TIMED_CLIPS - done)
    return 1000 * clip_seconds, 1000 * (early_seconds - done * clip_seconds) / len(noises)


def cut_costs(folder: Path, files: list[Path]) -> tuple[float, float]:
    """Returns the CPU milliseconds of a 3 s cut in a sorted list and in the same list shuffled."""
    rows = [f"{file},{start},3" for file in files for start in range(7, MINUTES * 60 - 3, 20)]
    costs = []
    for order in (rows, random.Random(0).sample(rows, len(rows))):
        (folder / "cuts.csv").write_text("\n".join(["path,start,duration", *order]))
        costs.append(1000 * Batch(folder, {"type": "Gain"}, folder / "cuts.csv").finish() / len(rows))
    return costs[0], costs[1]


def stop_seconds(folder: Path) -> float:
    """Interrupts the indexing of raw AAC, which has to be decoded whole. This is the time on the clock."""
    job = Batch(folder, {"type": "Gain"}, long_copies(folder, "aac", 1)[0].parent)
    while job.cpu_seconds() < 0.3:
        if job.process.poll() is not None:
            sys.exit("The batch ended early.")
        time.sleep(0.005)
    start = time.monotonic()
    job.process.send_signal(signal.SIGINT)
    if job.process.wait() == 0:
        sys.exit("The batch ended before it could be stopped.")
    return time.monotonic() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--noises", type=int, default=80)
    options = parser.parse_args()
    met = True
    with tempfile.TemporaryDirectory(dir=options.folder) as temporary:
        folder = Path(temporary)
        (folder / "clips").mkdir()
        ffmpeg("-f", "lavfi", "-i", "sine=d=3:r=16000", folder / "clips/clip.wav")
        print(f"3 s clips at 16 kHz with {options.noises} noises of {MINUTES} min, in CPU time")
        print("format  ms a clip  against Opus  ms for a first use")
        clip_ms = {}
        for extension in ("opus", "mp3", "m4a", "webm"):
            noises = long_copies(folder, extension, options.noises)
            clip_ms[extension], first_ms = noise_costs(folder, noises)
            ratio = clip_ms[extension] / clip_ms["opus"]
            print(f"{extension:6}  {clip_ms[extension]:9.1f}  {ratio:12.2f}  {first_ms:18.0f}", flush=True)
            met &= ratio <= MOST_AGAINST_OPUS
            shutil.rmtree(noises[0].parent)
        in_order, shuffled = cut_costs(folder, long_copies(folder, "mp3", 8))
        print(f"Cuts of 8 MP3s: {in_order:.1f} ms sorted, {shuffled:.1f} ms shuffled, {shuffled / in_order:.2f} times")
        stop = stop_seconds(folder)
        print(f"A stop while indexing: {stop:.3f} s")
        met &= shuffled <= MOST_AGAINST_SORTED * in_order and stop <= LONGEST_STOP_SECONDS
    print("All targets are met." if met else "A target is missed.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
