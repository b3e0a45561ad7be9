"""Counts what a padded batch on the card costs in chains A, B and C, on the CUDA emulator. These are not timings.

Usage: PYTHONPATH=build/python build/venv/bin/python tests/bench/gpu_counts.py [--clips N] [--kernels] [CHAIN...]

Passes and instructions on the card need a build with nvcc, and those on the host need valgrind. The exit status is 1 if
a figure misses its target.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
import gpu_workload
import numpy as np
from emulated_tensor import Tensor, counters, runs_ptx
from gpu_workload import RATE

SECONDS = 10
MIB = 1 << 20
LATER_BATCHES = 4
# The label, the format, and the most allowed in A, B and C for 256 clips.
ROWS = {
    "launches": ("Launches and cuFFT calls", "{:.0f}", (60, 150, 150)),
    "waits": ("Host waits", "{:.0f}", (0, 0, 0)),
    "uploaded": ("Uploaded for each later batch, MB", "{:.2f}", (1, 1, 1)),
    "passes": ("Passes", "{:.2f}", (6, 30, 16)),
    "memory": ("Working memory, MiB", "{:.1f}", (31, 128, 56)),
    "host": ("Host instructions for each clip, Python's too", "{:,.0f}", None),
    "doubles": ("Double-precision operations, M", "{:.1f}", (500, None, None)),
    "instructions": ("PTX instructions of all threads, G", "{:.1f}", None),
}


def work(name, folder, clips, batches):
    """In a process of its own. Prints what the batches after the first cost."""
    chain = gpu_workload.chain(name, folder)
    if os.environ["SONOLOOM_EMULATED_KERNELS"] == "ptx":
        chain(Tensor.of(np.zeros(1, np.float32)), RATE, seed=0).samples.to_host()
        batch = Tensor.of(gpu_workload.speech(clips, SECONDS))
        for seed in range(batches):
            chain(batch, RATE, seed=seed).samples.to_host()
        return
    batch = Tensor.new_empty((clips, 1, SECONDS * RATE))
    assert chain(batch, RATE, seed=0).records[0]["device"] == "CUDA emulator"
    before = counters()
    os.getppid()  # callgrind starts a new count at each of these.
    outputs = [chain(batch, RATE, seed=1 + seed) for seed in range(batches)]
    os.getppid()
    after = counters()
    figures = {
        "launches": (after.launches + after.ffts - before.launches - before.ffts) / batches,
        "waits": (after.waits - before.waits) / batches,
        "uploaded": (after.up - before.up) / batches / 1e6,
        "memory": max(clip.report["reserved_bytes"] for output in outputs for clip in output.clips) / MIB,
    }
    print(json.dumps(figures))


def run(kernels, name, folder, clips, batches, tool=()):
    """What the worker printed, and the emulator's counts."""
    counts = Path(folder, "counts.json")
    environment = {**os.environ, "SONOLOOM_EMULATED_KERNELS": kernels, "SONOLOOM_EMULATED_COUNTS": str(counts)}
    command = [*tool, sys.executable, __file__, name, f"--clips={clips}", "--work", folder, str(batches)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout, json.loads(counts.read_text())


def host_instructions(name, folder, clips):
    profile = Path(folder, "callgrind")
    tool = ["valgrind", "--tool=callgrind", "--dump-before=getppid", f"--callgrind-out-file={profile}"]
    run("none", name, folder, clips, LATER_BATCHES, tool)
    total = re.search(r"^totals: (\d+)", profile.with_suffix(".2").read_text(), re.MULTILINE)
    return int(total[1]) / LATER_BATCHES / clips


def kernel_counts(name, folder, clips):
    """Of one batch, without the self-check."""
    start, end = ({row["name"]: row for row in run("ptx", name, folder, clips, n)[1]["kernels"]} for n in (0, 1))
    rows = {
        kernel: {key: value - start.get(kernel, {}).get(key, 0) for key, value in row.items() if isinstance(value, int)}
        for kernel, row in end.items()
    }
    return {kernel: row for kernel, row in rows.items() if row["launches"] > 0}


def passes_of(row, clips):
    return (row["distinct_read_sectors"] + row["distinct_written_sectors"]) * 32 / (clips * SECONDS * RATE * 4)


def show_kernels(name, kernels, clips):
    print(
        f"\n| Kernel in {name} | Launches | Passes | Instructions, G | Sectors for each load | Turns for each shared access |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for kernel, row in sorted(kernels.items(), key=lambda entry: -entry[1]["thread_instructions"]):
        sectors = row["load_sectors"] / max(row["global_loads"], 1)
        turns = 1 + row["bank_conflicts"] / max(row["shared_accesses"], 1)
        figures = f"{passes_of(row, clips):.2f} | {row['thread_instructions'] / 1e9:.2f} | {sectors:.1f} | {turns:.2f}"
        print(f"| {kernel} | {row['launches']} | {figures} |", flush=True)


def measure(name, folder, options):
    figures = json.loads(run("none", name, folder, options.clips, LATER_BATCHES)[0])
    if shutil.which("valgrind") and not options.quick:
        figures["host"] = host_instructions(name, folder, options.clips)
    if runs_ptx() and not options.quick:
        kernels = kernel_counts(name, folder, options.clips)
        figures["passes"] = sum(passes_of(row, options.clips) for row in kernels.values())
        figures["doubles"] = sum(row["double_operations"] for row in kernels.values()) / 1e6
        figures["instructions"] = sum(row["thread_instructions"] for row in kernels.values()) / 1e9
        if options.kernels:
            show_kernels(name, kernels, options.clips)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("chains", nargs="*", default=list("ABC"))
    parser.add_argument("--clips", type=int, default=256, help="the targets are checked only for 256")
    parser.add_argument("--kernels", action="store_true", help="also print the counts of each kernel")
    parser.add_argument("--quick", action="store_true", help="leave out passes and instructions")
    parser.add_argument("--work", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        return work(options.chains[0], options.work[0], options.clips, int(options.work[1]))

    with tempfile.TemporaryDirectory() as folder:
        gpu_workload.write_banks(folder, sounds=max(1, options.clips * 200 // 256), noise_seconds=15)
        results = {name: measure(name, folder, options) for name in options.chains}
    print(
        f"\n| {options.clips} clips of {SECONDS} s | {' | '.join(results)} | Target |\n|---|{'--:|' * len(results)}---|"
    )
    missed = False
    for key, (label, form, targets) in ROWS.items():
        limits = {name: targets["ABC".index(name)] if targets and options.clips == 256 else None for name in results}
        cells = [form.format(figures[key]) if key in figures else "not measured" for figures in results.values()]
        aims = " / ".join("-" if limit is None else str(limit) for limit in limits.values())
        print(f"| {label} | {' | '.join(cells)} | {aims} |")
        missed |= any(limit is not None and results[name].get(key, 0) > limit for name, limit in limits.items())
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
