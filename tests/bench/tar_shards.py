"""Measures a batch on a 500 MB WebDataset shard: its peak memory, and its time beside that for loose files.

Usage: python3 tests/bench/tar_shards.py
Needs a release build, and 2 GB in the folder for temporary files.
"""

import io
import json
import os
import random
import shutil
import subprocess
import tarfile
import tempfile
import wave
from pathlib import Path

CLI = Path(__file__).resolve().parents[2] / "build/bin/sonoloom-cli"
RATE, SHARD_BYTES = 16000, 500_000_000


def write_examples(shard, seconds, total_bytes):
    """Gives their number. A child's peak memory counts its parent's, so nothing large is held here."""
    clip = shard.with_name("clip.wav")
    with wave.open(str(clip), "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        for _ in range(round(seconds * 10)):
            writer.writeframes(random.randbytes(RATE // 5))
    fields = {"json": json.dumps({"speaker": "ann", "duration": seconds}).encode(), "txt": b"some words"}
    count = total_bytes // clip.stat().st_size
    with tarfile.open(shard, "w", format=tarfile.USTAR_FORMAT) as tar:
        for number in range(count):
            tar.add(clip, f"speaker{number % 97:03}-utterance{number:07}.wav")
            for field, content in fields.items():
                member = tarfile.TarInfo(f"speaker{number % 97:03}-utterance{number:07}.{field}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
            tar.members.clear()
    return count


def run(folder, source, *options):
    """The CPU time in seconds, and the peak memory in MiB."""
    options += ("--device", "cpu", "--threads", "2", "--quiet")
    process = subprocess.Popen([CLI, "batch", folder / "chain.json", source, folder / "out", *options])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit("The batch failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(folder, seconds, total_bytes, *options):
    """Gives the CPU time for an example."""
    count = write_examples(folder / "in.tar", seconds, total_bytes)
    (made, peak), (checked, peak_again) = (run(folder, folder / "in.tar", *options) for _ in range(2))
    print(
        f"{count} examples of {seconds} s: peak {peak:.0f} MiB, in a rerun {peak_again:.0f} (target: under 100);",
        end="",
    )
    print(f" CPU time {made:.1f} s, in a rerun {checked:.1f} s")
    shutil.rmtree(folder / "out")
    return made / count


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "chain.json").write_text(json.dumps({"sonoloom": 1, "transforms": [{"type": "Gain"}]}))
        # The engine holds a clip whole if its ceiling lets it, wherever the clip lies.
        measure(folder, 3120, SHARD_BYTES, "--memory", "64MiB")
        measure(folder, 300, SHARD_BYTES)
        many, few = measure(folder, 0.5, SHARD_BYTES), measure(folder, 0.5, SHARD_BYTES // 10)
        print(f"An example of a shard ten times as large takes {many / few:.2f} times as long (target: under 1.3)")
        (folder / "loose").mkdir()
        subprocess.run(["tar", "-xf", folder / "in.tar", "-C", folder / "loose"], check=True)
        loose = run(folder, folder / "loose")[0] / len(list((folder / "loose").glob("*.wav")))
        print(f"With its two other fields it takes {few / loose:.1f} times as long as its audio alone in a loose file")


if __name__ == "__main__":
    main()
