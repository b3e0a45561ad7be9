"""Times sonoloom.torch_audiomentations beside torch-audiomentations on one thread, and watches both ones' memory.

Usage: python tests/bench/torch_drop_in.py [--speech FOLDER] [--steps N] [--only speed|memory]
Needs a release build, torch-audiomentations and soundfile. torchaudio has removed the functions with which that library
reads files, so it gets stand-ins that read from memory, which is quicker than any real reader.
"""

import argparse
import functools
import importlib
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "build/python"))

import numpy as np
import sonoloom
import soundfile
import torch
import torchaudio

LIBRARIES = ("torch_audiomentations", "sonoloom.torch_audiomentations")
RATE, CLIPS, SECONDS, ROUNDS, CALLS = 16000, 16, 10, 9, 3
TARGET_RATIO, TARGET_GROWTH_MIB = 3, 2


def load(file: Path) -> np.ndarray:
    steps = [{"type": "ToMono"}, {"type": "Resample", "sample_rate": RATE}]
    return sonoloom.Chain.from_dict({"transforms": steps})(file).samples.reshape(-1)


def write_sounds(folder: Path) -> None:
    """Noises of 30 s and responses of 0.5 s, as WAV files at the clips' rate."""
    for name, frames in ("noise", 30 * RATE), ("rooms", RATE // 2):
        (folder / name).mkdir()
        for file in sonoloom.demo_path(name).iterdir():
            samples = load(file)
            samples = np.resize(samples, frames) if name == "noise" else np.pad(samples, (0, frames))[:frames]
            soundfile.write(folder / name / f"{file.stem}.wav", samples, RATE, "FLOAT")


def open_library(name: str) -> Any:
    read = functools.cache(lambda file: torch.from_numpy(soundfile.read(file, dtype="float32")[0])[None])
    torchaudio.info = lambda file: SimpleNamespace(num_frames=read(file).shape[1], sample_rate=RATE)
    torchaudio.load = lambda file, frame_offset, num_frames: (read(file)[:, frame_offset:][:, :num_frames], RATE)
    torch.set_num_threads(1)
    return importlib.import_module(name)


def chains_of(library: Any, folder: Path) -> dict[str, Any]:
    """The library has no change of speed, so chain C is timed without one, and with its PitchShift in that place."""

    def step(name: str, *arguments: Any) -> Any:
        return getattr(library, name)(*arguments, p=1.0, sample_rate=RATE, output_type="dict")

    noise, room = step("AddBackgroundNoise", folder / "noise", 0, 30), step("ApplyImpulseResponse", folder / "rooms")
    chains = {
        "A": [step("Gain", -15, 5), step("LowPassFilter", 4000, 7500), noise],
        "C without Speed": [room, noise],
        "C with PitchShift": [step("PitchShift", -4, -3), room, noise],
        "Filters and reverb": [step("LowPassFilter"), step("HighPassFilter"), step("BandPassFilter"), room],
    }
    return {name: library.Compose(steps, output_type="dict") for name, steps in chains.items()}


def batch_of(speech: Path, clips: int, frames: int) -> torch.Tensor:
    samples = np.concatenate([load(file) for file in sorted(speech.iterdir()) if file.suffix in (".wav", ".flac")])
    return torch.from_numpy(np.resize(samples, (clips, 1, frames)))


def milliseconds(chain: Any, batch: torch.Tensor, calls: int) -> float:
    begin = time.process_time()
    for _ in range(calls):
        chain(batch)
    return (time.process_time() - begin) / calls * 1000


def compare_speed(folder: Path, speech: Path) -> bool:
    batch, passed = batch_of(speech, CLIPS, SECONDS * RATE), True
    theirs, ours = (chains_of(open_library(name), folder) for name in LIBRARIES)
    print(f"CPU time for {CLIPS} clips of {SECONDS} s; the median of {ROUNDS} alternating rounds.")
    for name in "A", "C without Speed", "C with PitchShift":
        # The library takes seconds for a batch's pitch shift.
        calls, rounds = (1, 3) if "Pitch" in name else (CALLS, ROUNDS)
        times = [[milliseconds(chains[name], batch, calls) for chains in (theirs, ours)] for _ in range(rounds + 1)][1:]
        ratios = [first / second for first, second in times]
        first, second = map(statistics.median, zip(*times, strict=True))
        print(
            f"{name}: torch-audiomentations {first:.1f} ms, Sonoloom {second:.1f} ms. Ratio "
            f"{statistics.median(ratios):.1f}, from {min(ratios):.1f} to {max(ratios):.1f} (target: {TARGET_RATIO})"
        )
        passed &= statistics.median(ratios) >= TARGET_RATIO
    return passed


def resident_mib(name: str, folder: Path, speech: Path, steps: int) -> list[float]:
    """After each tenth of the steps. Each batch has its own length, as in training."""
    chain, batch = chains_of(open_library(name), folder)["Filters and reverb"], batch_of(speech, 2, RATE)
    lengths, sizes = np.random.default_rng(0).integers(RATE // 2, RATE, steps), []
    for tenth in np.array_split(lengths, 10):
        for frames in tenth:
            chain(batch[..., :frames])
        sizes.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20)
    return sizes


def compare_memory(folder: Path, speech: Path, steps: int) -> bool:
    print(f"Resident MiB after each tenth of {steps} steps of three filters and reverb, on 2 clips of 0.5 to 1 s.")
    for name in reversed(LIBRARIES):
        with multiprocessing.get_context("spawn").Pool(1) as process:
            sizes = process.apply(resident_mib, (name, folder, speech, steps))
        growth = sizes[-1] - sizes[0]
        print(f"{name}: {' '.join(f'{size:.1f}' for size in sizes)}. Growth {growth:+.1f}", flush=True)
        if name.startswith("sonoloom"):
            passed = growth <= TARGET_GROWTH_MIB
    print(f"Target: Sonoloom grows by at most {TARGET_GROWTH_MIB} MiB.")
    return passed


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speech", type=Path, default=sonoloom.demo_path("speech"))
    parser.add_argument("--steps", type=int, default=10000)
    parser.add_argument("--only", choices=["speed", "memory"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_sounds(Path(name))
        fast = options.only == "memory" or compare_speed(Path(name), options.speech)
        flat = options.only == "speed" or compare_memory(Path(name), options.speech, options.steps)
    return not (fast and flat)


if __name__ == "__main__":
    sys.exit(main())
