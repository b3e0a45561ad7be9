"""Usage: ncu_profile.py FILE NCU SUMMARY. Times each chain's kernels with Nsight Compute, and sums up the slowest.

FILE gets the times, and the text file SUMMARY gets ncu's own account of what limits the slowest kernels.
"""

from __future__ import annotations

import csv
import subprocess
import sys
from pathlib import Path

import part_file
from bench import CHAINS
from kernel_times import by_kernel
from part_file import Json

DURATION = "gpu__time_duration.sum"
SLOWEST_KERNELS = 3
SUMMARISED_LAUNCHES = 6  # ncu replays each of them some twenty times.
SECTIONS = [
    "SpeedOfLight",
    "LaunchStats",
    "Occupancy",
    "MemoryWorkloadAnalysis",
    "ComputeWorkloadAnalysis",
    "WarpStateStats",
    "SourceCounters",
]


def launches_in(output: str) -> list[Json]:
    """Reads ncu's raw page as CSV: a header, a row of units, and a row for each launch, among its other messages."""
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    return [
        {
            "name": row["Kernel Name"],
            "ms": float(row[DURATION].replace(",", "")) / 1e6,
            "grid": row.get("Grid Size"),
            "block": row.get("Block Size"),
            "nvtx": " ".join(text for column, text in row.items() if "Push/Pop" in column).strip(),
        }
        for row in rows
        if row["ID"] and row[DURATION][:1].isdigit()
    ]


def profile_chains(file: Path, ncu: str, summary: Path) -> bool:
    def watch(chain: str, *options: str) -> subprocess.CompletedProcess[str]:
        # By default ncu would set the card's clocks.
        always = ["--clock-control", "none", "--profile-from-start", "off", "--nvtx"]
        target = [sys.executable, str(Path(__file__).with_name("ncu_target.py")), str(file.parent), chain]
        command = [ncu, *always, *options, *target]
        return subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False
        )

    def conclude(row: Json, done: subprocess.CompletedProcess[str], finding: str) -> None:
        if done.returncode != 0 or not finding:
            row["error"] = f"ncu ended with status {done.returncode}: {done.stdout[-2000:]}"
        part_file.save(file, {"complete": False, "profiles": rows})
        print(f"  {row['name']}: " + (f"FAILED: {row['error']}" if "error" in row else finding))

    rows: list[Json] = []
    summary.write_text("")
    for chain in CHAINS:
        page = ["--csv", "--page", "raw", "--print-units", "base", "--print-kernel-base", "mangled"]
        done = watch(chain, "--metrics", DURATION, "--cache-control", "none", *page)
        kernels = by_kernel(launches_in(done.stdout))
        row: Json = {"name": chain, "kernels": kernels}
        rows.append(row)
        conclude(row, done, f"{sum(kernel['ms'] for kernel in kernels):.2f} ms in kernels" if kernels else "")
        if not kernels:
            continue

        # Mangled names tell a template's instances apart, and hold nothing that is special in a pattern.
        slowest = "|".join(kernel["name"] for kernel in kernels[:SLOWEST_KERNELS])
        chosen = ["--kernel-name-base", "mangled", "--kernel-name", f"regex:{slowest}"]
        sections = [option for section in SECTIONS for option in ("--section", section)]
        done = watch(chain, *chosen, "--launch-count", str(SUMMARISED_LAUNCHES), *sections, "--page", "details")
        with summary.open("a", errors="backslashreplace") as text:
            print(f"== {chain}\n{done.stdout}", file=text)
        conclude(row, done, f"the slowest are in {summary.name}" if "Section:" in done.stdout else "")
    part_file.save(file, {"complete": True, "profiles": rows})
    return not any("error" in row for row in rows)


if __name__ == "__main__":
    sys.exit(0 if profile_chains(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])) else 1)
