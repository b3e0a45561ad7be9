"""Measures a batch at scale: Opus cuts beside ffmpeg, 100,000 files, two threads, and the time that a stop takes.

Usage: python3 tests/bench/batch_scale.py [--files N]
Needs a release build and the ffmpeg program.
"""

import argparse
import json
import os
import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CLI = ROOT / "build/bin/sonoloom-cli"
SPEECH = ROOT / "resources/demo/speech/welcome.flac"
FFMPEG = ["ffmpeg", "-v", "error", "-nostdin"]


def start(folder, steps, source, *options):
    """Starts a batch into a new output folder, and returns the process and that folder."""
    output = Path(tempfile.mkdtemp(dir=folder))
    (folder / "chain.json").write_text(json.dumps({"sonoloom": 1, "transforms": steps}))
    command = [
        CLI,
        "batch",
        folder / "chain.json",
        source,
        output,
        "--device",
        "cpu",
        "--quiet",
        *options,
    ]
    return subprocess.Popen(command), output


def finish(process):
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit("The batch failed.")
    return usage


def wait_for_a_row(output):
    manifest = output / "manifest.jsonl"
    while not manifest.exists() or manifest.stat().st_size == 0:
        time.sleep(0.002)


def opus_cuts(folder):
    talk, starts = (
        folder / "talk.opus",
        [index * 97 % 200 * 2.9 for index in range(200)],
    )
    subprocess.run(
        [*FFMPEG, "-stream_loop", "70", "-i", SPEECH, "-b:a", "32k", talk],
        check=True,
    )
    (folder / "cuts.csv").write_text("path,start,duration\n" + "".join(f"talk.opus,{at},5\n" for at in starts))
    usage = finish(start(folder, [], folder / "cuts.csv", "--threads", "1")[0])
    ours = (usage.ru_utime + usage.ru_stime) / len(starts)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for at in starts[:40]:
        cut = [
            "-ss",
            str(at),
            "-t",
            "5",
            "-i",
            talk,
            "-ar",
            "16000",
            "-f",
            "f32le",
            "-",
        ]
        subprocess.run([*FFMPEG, *cut], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    theirs = (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / 40
    print(
        f"5 s Opus cut, CPU time: {ours * 1e3:.1f} ms with its output, ffmpeg {theirs * 1e3:.1f} ms",
        end="",
    )
    print(f", {theirs / ours:.1f}x (target: 8x)")


def many_files(folder, most):
    short, clips = folder / "short.wav", folder / "many"
    subprocess.run([*FFMPEG, "-i", SPEECH, "-t", "0.1", short], check=True)
    clips.mkdir()
    sound, steps, peaks = short.read_bytes(), [{"type": "Gain"}], []
    for first, count in ((0, most // 10), (most // 10, most)):
        for index in range(first, count):
            (clips / f"speaker{index % 997:03}-utterance{index:07}.wav").write_bytes(sound)
        began = time.monotonic()
        process, output = start(folder, steps, clips)
        wait_for_a_row(output)
        first_seconds = time.monotonic() - began
        usage = finish(process)
        peaks.append(usage.ru_maxrss / 1024)
        print(
            f"{count} files: first output after {first_seconds:.2f} s, all after",
            end="",
        )
        print(f" {time.monotonic() - began:.1f} s, peak {peaks[-1]:.0f} MiB")
    again = finish(subprocess.Popen(process.args))
    seconds, made = again.ru_utime + again.ru_stime, usage.ru_utime + usage.ru_stime
    print(f"Checking them again, CPU time: {seconds:.1f} s against {made:.1f} s, {made / seconds:.1f}x (target: 3x)")
    print(f"Ten times the files take {peaks[1] - peaks[0]:.0f} MiB more (target: under 64)")


def threads_and_stop(folder):
    steps = [
        {"type": "PitchShift"},
        {"type": "AddBackgroundNoise", "sounds_path": "demo:noise"},
    ]
    seconds = {"1": [], "2": []}
    for threads in ("1", "2") * 3:
        began = time.monotonic()
        finish(start(folder, steps, SPEECH.parent, "--copies", "60", "--threads", threads)[0])
        seconds[threads].append(time.monotonic() - began)
    print(f"Two threads: {min(seconds['1']) / min(seconds['2']):.2f}x one (target: 1.7x; needs two idle cores)")

    process, _ = start(folder, steps, folder / "talk.opus", "--copies", "20", "--format", "opus")
    time.sleep(2)
    began = time.monotonic()
    process.send_signal(signal.SIGINT)
    process.wait()
    print(f"Ctrl+C during 10-minute clips: {time.monotonic() - began:.2f} s (target: under 1)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    most = parser.parse_args().files
    with tempfile.TemporaryDirectory() as name:
        opus_cuts(Path(name))
        threads_and_stop(Path(name))
        many_files(Path(name), most)


if __name__ == "__main__":
    main()
