"""Single calls of the engine, for the work that the drop-in does in Python."""

import functools
import json
import math
from typing import Any

import numpy as np

from sonoloom import _warnings
from sonoloom._chain import AnyPath, Chain, to_json, whole_number
from sonoloom._results import Result
from sonoloom._schemas import Step

LOWEST_RESAMPLED_RATE = 1000
_HIGHEST_RATE = 768000


def chain_of(*steps: Step) -> Chain:
    chain = Chain.from_dict({"transforms": steps})
    chain._native.allow_low_rates()
    return chain


def call(chain: Chain, clip: np.ndarray, rate: int, seed: int) -> Result:
    # The key is the default one. Giving it says that this is one clip, and that a repeated seed is meant.
    return chain(clip, rate, seed=seed, key="")


@functools.lru_cache(maxsize=32)
def _chain_from(steps: str) -> Chain:
    return chain_of(*json.loads(steps))


def run_quietly(step: Step, clip: np.ndarray, rate: int, seed: int = 0) -> np.ndarray:
    """Raises no warnings, since they would be about a call that the user did not make."""
    with _warnings.muted():
        output: np.ndarray = call(_chain_from(to_json([step])), clip, rate, seed).samples
    return output


def resample(clip: np.ndarray, rate: int, new_rate: Any) -> np.ndarray:
    # Only the ratio matters, so rates under the step's limit are both multiplied.
    new_rate = whole_number("sample_rate", new_rate, 1, 31)
    factor = math.ceil(LOWEST_RESAMPLED_RATE / new_rate)
    if factor > 1 and rate * factor > _HIGHEST_RATE:
        return resample(resample(clip, rate, 32 * new_rate), 32 * new_rate, new_rate)
    return run_quietly({"type": "Resample", "sample_rate": new_rate * factor}, clip, rate * factor)


def loudness_of(clip: np.ndarray, rate: int) -> float:
    """In LUFS, from the gain that normalising applies. Minus infinity for what is too faint to have a loudness."""
    # A clip that was left alone cannot be told from one that has the target's loudness, unless there are two targets.
    for target in (10, -70):
        output = run_quietly({"type": "LoudnessNormalization", "lufs": target}, clip, rate)
        if not np.array_equal(output, clip):
            return target - 20 * math.log10(float(np.abs(output).max()) / float(np.abs(clip).max()))
    return -math.inf


def read(file: AnyPath, offset: float = 0, duration: float | None = None, mono: bool = True) -> tuple[np.ndarray, int]:
    result = _chain_from("[]")(file, offset=offset, duration=duration)
    return result.samples.mean(axis=0) if mono and result.samples.ndim > 1 else result.samples, result.sample_rate
