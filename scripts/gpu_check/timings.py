"""Usage: timings.py FILE LIBRARY chains|transforms|all. Times one library's work, and adds the rows to FILE.

Every library goes through measure(), so that all are timed, and have their memory counted, in the same way.
"""

from __future__ import annotations

import functools
import importlib
import itertools
import math
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import part_file
from bench import CHAINS, CLIP_FRAMES, RATE, Bench, Workload, require, run_stage
from part_file import Json

SLOW_MS = 100


def tensors_of(output: Any) -> list[Any]:
    return output if isinstance(output, list) else [output.samples]


def time_calls(
    bench: Bench, call: Callable[[], Any], least: int = 1, most: int = 1, seconds: float = 0
) -> tuple[list[float], list[float]]:
    """Milliseconds until each call returned, and until its work was done. After `least` calls, `seconds` ends it."""
    returned: list[float] = []
    done: list[float] = []
    while len(done) < least or (len(done) < most and sum(done) < 1000 * seconds and not bench.emulated):
        bench.wait()
        start = time.perf_counter()
        output = call()
        returned.append(1000 * (time.perf_counter() - start))
        bench.wait()
        done.append(1000 * (time.perf_counter() - start))
        del output
    return returned, done


def count_memory(bench: Bench, call: Callable[[], Any]) -> Json:
    """The most that a call holds beyond its input, its output and the banks: in PyTorch, and in Sonoloom's pool."""
    cuda = bench.torch.cuda
    cuda.reset_peak_memory_stats()
    held_bytes = cuda.memory_allocated()
    output = call()
    bench.wait()
    peak_bytes = cuda.max_memory_allocated() - held_bytes
    output_bytes = sum(tensor.numel() * tensor.element_size() for tensor in tensors_of(output))
    pool_bytes = 0 if isinstance(output, list) else max(clip.report["reserved_bytes"] for clip in output.clips)
    del output
    cuda.empty_cache()
    free_bytes, total_bytes = cuda.mem_get_info()
    return {
        "working_bytes": max(peak_bytes - output_bytes, 0) + pool_bytes,
        "output_bytes": output_bytes,
        "driver_bytes_after": total_bytes - free_bytes,
    }


def measure(bench: Bench, workload: Workload, clips: Any, best_ms: float) -> Json:
    """A slow setting that takes twice `best_ms`, the workload's best time so far, is not repeated."""
    is_chain = workload.name in CHAINS
    seeds = itertools.count()  # Each call draws anew, as in training.

    def on_card() -> Any:
        return workload.call(clips, next(seeds))

    # These make the plans, fill the allocators' caches and bring the banks to the card.
    _, (first_ms,) = time_calls(bench, on_card)
    returned, done = time_calls(bench, on_card, most=7, seconds=0.2)
    in_the_running = min(done) < max(2 * best_ms, SLOW_MS)
    if in_the_running:
        returned, done = time_calls(bench, on_card, least=3, most=21, seconds=0.7 if is_chain else 0.2)
    row = {
        "on_card_ms": statistics.median(done),
        "least_ms": min(done),
        "most_ms": max(done),
        "repeats": len(done),
        "host_ms": statistics.median(returned),
        "first_call_ms": first_ms,
        "times_real_time": len(clips) * CLIP_FRAMES / RATE * 1000 / statistics.median(done),
    }
    if is_chain and in_the_running:
        on_host = clips.cpu()

        def from_host() -> Any:
            return [tensor.cpu() for tensor in tensors_of(workload.call(on_host.to(bench.device), next(seeds)))]

        row["wall_ms"] = statistics.median(time_calls(bench, from_host, most=3, seconds=1)[1])
    return row if bench.emulated else row | count_memory(bench, on_card)


def describe(row: Json) -> str:
    if "error" in row:
        return f"FAILED: {row['error']}"
    memory = f", {row['working_bytes'] / 2**20:.0f} MiB" if "working_bytes" in row else ""
    return f"{row['on_card_ms']:.2f} ms ({row['least_ms']:.2f} to {row['most_ms']:.2f}){memory}"


def time_library(file: Path, library: str, work: str, bench: Bench) -> bool:
    """Passes if each workload has a timing, since a peer may run out of memory at one of its batch sizes."""
    workloads = importlib.import_module(f"{library}_work").workloads(bench)
    rows: list[Json] = part_file.load(file).get("timings", [])
    findings = {
        "version": require(library).__version__,
        "torch": bench.torch.__version__,
        "device": "CPU" if bench.emulated else bench.torch.cuda.get_device_name(),
        "emulated": bench.emulated,
        "complete": False,
        "timings": rows,
    }
    all_clips = bench.clips()
    for workload in workloads:
        if work not in ("all", "chains" if workload.name in CHAINS else "transforms"):
            continue
        clips = all_clips[: workload.most_clips]
        row = {"name": workload.name, "clips": len(clips), **workload.settings}
        times = [other["on_card_ms"] for other in rows if other["name"] == workload.name and "error" not in other]
        try:
            row |= measure(bench, workload, clips, min(times, default=math.inf))
        except Exception as error:  # noqa: BLE001  # One workload's failure must not lose the others.
            row["error"] = part_file.describe(error)
        rows.append(row)
        part_file.save(file, findings)
        settings = "".join(f", {name} {value}" for name, value in workload.settings.items())
        print(f"  {workload.name}{settings}: {describe(row)}")
    timed = {row["name"] for row in rows if "error" not in row}
    part_file.save(file, findings | {"complete": timed == {workload.name for workload in workloads}})
    return timed == {row["name"] for row in rows}


if __name__ == "__main__":
    part = Path(sys.argv[1])
    sys.exit(run_stage(part, functools.partial(time_library, part, sys.argv[2], sys.argv[3])))
