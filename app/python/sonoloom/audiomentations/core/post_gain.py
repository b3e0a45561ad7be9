"""Sets the level after a transform."""

import math
from collections.abc import Callable

import numpy as np

from sonoloom.audiomentations._checks import BadArgument
from sonoloom.audiomentations._engine import loudness_of
from sonoloom.audiomentations._samples import to_clip
from sonoloom.audiomentations.core.utils import calculate_rms, get_max_abs_amplitude

_METHODS = ("same_rms", "same_lufs", "peak_normalize_always", "peak_normalize_if_too_loud")


class PostGain:
    """Calls `transform`, and then restores the input's RMS level or loudness, or brings the peak to 1."""

    def __init__(self, transform: Callable[..., np.ndarray], method: str) -> None:
        if method not in _METHODS:
            raise BadArgument(f"PostGain: method is {method!r}; it may be {', '.join(_METHODS)}.")
        self.transform = transform
        self.method = method

    def _level(self, samples: np.ndarray, sample_rate: int) -> float:
        if self.method == "same_lufs":
            return math.pow(10, loudness_of(to_clip(samples), sample_rate) / 20)
        return float(calculate_rms(samples) if self.method == "same_rms" else get_max_abs_amplitude(samples))

    def __call__(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        wanted = self._level(samples, sample_rate) if self.method.startswith("same") else 1
        output = self.transform(samples, sample_rate)
        level = self._level(output, sample_rate)
        is_left_alone = level <= (1 if self.method == "peak_normalize_if_too_loud" else 0) or wanted == 0
        return output if is_left_alone else output / (level / wanted)
