"""Measures how much faster one call is with chain.using(threads=N): 32 clips of 10 s, through chains A, B and C.

Usage: PYTHONPATH=build/python build/venv/bin/python tests/bench/call_threads.py [--threads N] [--rounds N]
Needs an idle machine. The exit status is 1 if two threads are under 1.7 times as fast as one.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import sonoloom

sys.path.insert(0, str(Path(__file__).parent / "peers"))
from cases import cases

RATE = 16000
CLIPS = 32
TARGET = 1.7


def seconds_of(chain, audio, seed):
    began = time.perf_counter()
    chain(audio, RATE, seed=seed, keys=range(CLIPS))
    return time.perf_counter() - began


def busy_share(chain, audio):
    """Of the threads' time. Under 1 they wait for each other; a low speed-up at 1 means that the cores slow each other."""
    began = time.process_time()
    seconds = sum(seconds_of(chain, audio, seed) for seed in range(5))
    return (time.process_time() - began) / seconds / chain._options.threads


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=41)
    options = parser.parse_args()
    plain = sonoloom.Chain.from_dict({"transforms": []})
    speech = np.concatenate([plain(file).samples for file in sorted(sonoloom.demo_path("speech").iterdir())])
    batch = np.resize(speech, (CLIPS, 1, 10 * RATE))
    rows = cases(SimpleNamespace(noise="demo:noise", rooms="demo:rooms", rate=RATE))
    ratios = []
    for name in "Chain A", "Chain B", "Chain C":
        one = sonoloom.Chain.from_dict(rows[name].document())
        several = one.using(threads=options.threads)
        for form, audio in ("a list", list(batch)), ("a padded batch", batch):
            times = [[seconds_of(chain, audio, seed) for chain in (one, several)] for seed in range(options.rounds)]
            alone, together = (1000 * statistics.median(each) for each in zip(*times, strict=True))
            ratios.append(statistics.median(first / second for first, second in times))
            print(
                f"{name}, {form}: {alone:.1f} ms on one thread, {together:.1f} on several: {ratios[-1]:.2f} times,",
                end=" ",
            )
            print(f"with the threads busy for {busy_share(several, audio):.0%} of the call")
    return 0 if options.threads != 2 or min(ratios) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
