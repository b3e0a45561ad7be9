"""Noise files as arrays, for mixes that are made in Python."""

import functools
import math
import os

import numpy as np

from sonoloom.audiomentations._engine import read, resample


@functools.lru_cache(maxsize=4096)
def _length(file: str, _changed: int) -> tuple[int, int]:
    samples, rate = read(file)
    return len(samples), rate


def frames_of(file: str, rate: int) -> int:
    frames, own_rate = _length(os.fspath(file), os.stat(file).st_mtime_ns)
    return -(-frames * rate // own_rate)


def seconds_of(file: str, rate: int) -> float:
    return frames_of(file, rate) / rate


def read_sound(file: str, rate: int) -> np.ndarray:
    samples, own_rate = read(file)
    return samples if own_rate == rate else resample(samples, own_rate, rate)


def read_span(file: str, rate: int, begin: int, frames: int) -> np.ndarray:
    """read_sound()[begin : begin + frames], without decoding all of a long file."""
    own_rate = read(file, duration=1e-3)[1]
    # Reading starts at a moment that has a frame at both rates, and early enough for the resampler's filter to fill.
    margin = 0 if own_rate == rate else math.ceil(256 * max(1, rate / own_rate))
    period = rate // math.gcd(rate, own_rate)
    first = max(0, begin - margin) // period * period
    samples, _ = read(file, first / rate, (begin + frames + margin - first) / rate)
    return (samples if own_rate == rate else resample(samples, own_rate, rate))[begin - first :][:frames]
