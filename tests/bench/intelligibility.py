"""Times STOI, ESTOI and SI-SDR together against one call of pystoi, on one core, and compares their values.

Usage: python3 tests/bench/intelligibility.py SPEECH
SPEECH is a folder of recordings. Needs a release build, pystoi, soundfile and scipy.
"""

import os
import sys
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "build/python"))

import numpy as np
import sonoloom
import soundfile
from pystoi import stoi
from scipy.signal import resample_poly

Pairs = list[tuple[Any, Any]]


def noisy_pairs(folder: Path, rate: int) -> Pairs:
    chance = np.random.default_rng(0)
    pairs = []
    for file in sorted(folder.iterdir()):
        samples, stored_rate = soundfile.read(file, always_2d=True)
        clean = resample_poly(samples.mean(axis=1), rate, stored_rate).astype("float32")
        noise = chance.standard_normal(len(clean)) * clean.std() * 10 ** (-chance.uniform(-10, 20) / 20)
        pairs.append((clean, (clean + noise).astype("float32")))
    return [pair for pair in pairs if sonoloom.intelligibility(*pair, rate).stoi is not None]


def timed(measure: Callable[..., Any], pairs: Pairs, rate: int) -> tuple[float, list[Any]]:
    def run() -> list[Any]:
        return [measure(*pair, rate) for pair in pairs]

    return min(timeit.repeat(run, number=1, repeat=5)), run()


def main() -> None:
    warnings.simplefilter("ignore")
    print("| Rate | Ours, ms per s of audio | Times as fast as STOI | as ESTOI | Largest difference |")
    print("|--:|--:|--:|--:|--:|")
    for rate in (8000, 10000, 16000, 48000):
        pairs = noisy_pairs(Path(sys.argv[1]), rate)
        seconds = sum(len(clean) for clean, _ in pairs) / rate
        our_time, ours = timed(sonoloom.intelligibility, pairs, rate)
        plain_time, plain = timed(stoi, pairs, rate)
        extended_time, extended = timed(partial(stoi, extended=True), pairs, rate)
        difference = np.abs(np.array([each[:2] for each in ours]) - np.transpose([plain, extended])).max()
        print(
            f"| {rate // 1000} kHz | {1000 * our_time / seconds:.2f} | {plain_time / our_time:.1f} | "
            f"{extended_time / our_time:.1f} | {difference:.1e} |"
        )


if __name__ == "__main__":
    main()
