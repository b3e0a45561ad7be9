"""Usage: kernel_times.py FILE. Writes each kernel's time, and the copies, for one call of each chain and transform.

PyTorch's profiler gets them from CUPTI, which sees all the work of the process on the card, and so Sonoloom's too.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import part_file
import sonoloom_work
from bench import CHAINS, Bench, run_stage
from part_file import Json

WARM_UP_CALLS = 8  # By then every sound of a bank has been drawn, in all likelihood.


def by_kernel(launches: Iterable[Json]) -> list[Json]:
    """Sums launches that have a `name` and `ms`, slowest kernel first. Other facts are those of its longest launch."""
    kernels: dict[str, Json] = {}
    for launch in sorted(launches, key=lambda launch: -launch["ms"]):
        kernel = kernels.setdefault(launch["name"], launch | {"ms": 0, "launches": 0, "longest_ms": launch["ms"]})
        kernel["ms"] += launch["ms"]
        kernel["launches"] += 1
    return sorted(kernels.values(), key=lambda kernel: -kernel["ms"])


def summarise(trace: Json) -> Json:
    """Takes a trace in Chrome's format, whose times are microseconds."""

    def events(*categories: str) -> list[Json]:
        return [event for event in trace["traceEvents"] if event.get("cat") in categories and "dur" in event]

    def copied_bytes(direction: str) -> int:
        return sum(copy["args"]["bytes"] for copy in events("gpu_memcpy") if direction in copy["name"])

    def launch(event: Json) -> Json:
        facts = ("grid", "block", "registers per thread", "shared memory")
        known = {fact.replace(" ", "_"): event["args"][fact] for fact in facts if fact in event.get("args", {})}
        return {"name": event["name"], "ms": event["dur"] / 1000, **known}

    work = events("kernel", "gpu_memcpy", "gpu_memset")
    ends = [moment for event in work for moment in (event["ts"], event["ts"] + event["dur"])] or [0]
    return {
        "launches": len(events("kernel")),
        "busy_ms": sum(event["dur"] for event in work) / 1000,
        "span_ms": (max(ends) - min(ends)) / 1000,
        "uploaded_bytes": copied_bytes("HtoD"),
        "downloaded_bytes": copied_bytes("DtoH"),
        "kernels": by_kernel(map(launch, work)),
        "host_calls": by_kernel(map(launch, events("cuda_runtime", "cuda_driver"))),
    }


def profile(bench: Bench, call: Callable[[int], Any], warm_up_calls: int = WARM_UP_CALLS) -> Json:
    """`call` takes a seed."""
    for seed in range(warm_up_calls):
        call(seed)
    bench.wait()
    profiler, file = bench.torch.profiler, bench.scratch / "trace.json"
    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as recording:
        output = call(warm_up_calls)
        bench.wait()
    recording.export_chrome_trace(str(file))
    step_ms: dict[str, float] = {}
    for clip in output.clips:
        for step in clip.report["steps"]:
            step_ms[step["id"]] = step_ms.get(step["id"], 0) + step.get("time_ms", 0)
    return summarise(part_file.load(file)) | {"step_ms": step_ms}


def profile_all(file: Path, bench: Bench) -> bool:
    bench.require_card()
    clips = bench.clips()
    rows: list[Json] = []
    for workload in sonoloom_work.workloads(bench):
        row: Json = {"name": workload.name}
        is_chain = workload.name in CHAINS
        try:
            call = functools.partial(workload.call, clips[: workload.most_clips])
            row |= profile(bench, call, WARM_UP_CALLS if is_chain else 1)
            if is_chain and not row["launches"]:
                row["error"] = "The profiler saw no kernel."
        except Exception as error:  # noqa: BLE001  # One workload's failure must not lose the others.
            row["error"] = part_file.describe(error)
        rows.append(row)
        part_file.save(file, {"complete": False, "profiles": rows})
        if "error" in row:
            print(f"  {workload.name}: FAILED: {row['error']}")
            continue
        print(
            f"  {workload.name}: {row['launches']} launches, busy for {row['busy_ms']:.2f} of {row['span_ms']:.2f} ms"
        )
        for kernel in row["kernels"][: 6 if is_chain else 0]:
            print(f"    {kernel['ms']:8.3f} ms in {kernel['launches']:3}  {kernel['name'][:100]}")
    part_file.save(file, {"complete": True, "profiles": rows})
    return not any("error" in row for row in rows)


if __name__ == "__main__":
    part = Path(sys.argv[1])
    sys.exit(run_stage(part, functools.partial(profile_all, part)))
