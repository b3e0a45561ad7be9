"""Times Sonoloom beside its peers, in turns, and fails if a target is missed. scripts/benchmark starts it."""

import argparse
import dataclasses
import json
import os
import re
import sys
import tempfile
import warnings
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"

import report
from cases import AM, cases
from in_memory import OURS, Timer
from libraries import MODULES
from material import Material

ROOT = Path(__file__).resolve().parents[3]
PITCH_SHIFT_CEILING = 64 << 20


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    for name in ("speech", "noise", "rooms"):
        parser.add_argument(f"--{name}", type=Path, default=ROOT / "resources/demo" / name, help="a folder of audio")
    parser.add_argument("--rates", type=int, nargs="+", default=[16000, 48000])
    parser.add_argument("--rows", type=re.compile, default="", help="only rows whose name has this pattern")
    peers = [name for name in MODULES if name not in (OURS, "floor")]
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers, help="only these peers")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--cpu-only", action="store_true", help="leave out wall time and memory of the Python calls")
    parser.add_argument("--output", type=Path, default=ROOT / "build/benchmark")
    return parser.parse_args()


def measure(args, root):
    materials = [Material(root, rate).prepare(args.speech, args.noise, args.rooms) for rate in args.rates]
    timer = Timer(args.rounds, args.cpu_only, args.peers)
    for material in materials:
        for name, case in cases(material).items():
            if args.rows.search(name):
                found = timer.measure(root, material.rate, name)
                yield report.Row(name, material.rate, found, case.target, case.may_be_level)
    for material in materials:
        for extension in ("wav", "flac", "opus"):
            if args.rows.search(label := f"Folder of {extension.upper().replace('OPUS', 'Opus')}"):
                import folders

                for chain, found in folders.measure(material, extension, args.rounds // 2 + 2):
                    # The targets for WAV files are for 16 kHz.
                    target = (
                        folders.TARGETS[extension].get(chain) if extension != "wav" or material.rate <= 16000 else None
                    )
                    yield report.Row(f"{label}, {chain}", material.rate, found, target and (AM, target), not target)
        if args.rows.search(label := "Folder of FLAC, large bank"):
            import folders

            yield report.Row(label, material.rate, folders.measure_large_bank(material, args.rounds // 2 + 2), (AM, 4))


def main():
    args = parse_arguments()
    warnings.simplefilter("ignore")
    rows, missed = [], []
    print("Milliseconds for a clip: ours, with AVX2 alone if there is more, and the floor. A * peer does less.")
    with tempfile.TemporaryDirectory() as root:
        for row in measure(args, root):
            print(row.summary(), flush=True)
            rows.append(row)
            missed += [f"{row.name} at {row.rate} Hz: {text}" for text in row.shortfalls()]
        if not args.rows.pattern:
            import folders

            peak = folders.pitch_shift_peak_bytes(Path(root))
            print(f"PitchShift, whole process, worst semitone from -12 to 12: {peak / 2**20:.1f} MiB")
            missed += ["PitchShift takes over 64 MiB"] * (peak > PITCH_SHIFT_CEILING)

    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "rows.json").write_text(json.dumps([dataclasses.asdict(row) for row in rows], indent=1))
    (args.output / "tables.md").write_text(f"{report.overview(rows)}\n{report.details(rows)}")
    if not args.rows.pattern:
        report.draw_chart([row for row in rows if row.rate == args.rates[0]], args.output / "chart.png")
    print(*(f"Short: {text}" for text in missed), f"The tables are in {args.output}.", sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
