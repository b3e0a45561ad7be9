"""PitchShift."""

import math
from fractions import Fraction
from typing import Any, ClassVar

from sonoloom._schemas import Step
from sonoloom.torch_audiomentations._transform import EngineTransform, Values


def _ratios_of_divisors(rate: int) -> list[Fraction]:
    """Of the rate's divisors other than 1. torch-audiomentations draws only these, which it resamples quickly."""
    small = [number for number in range(1, math.isqrt(rate) + 1) if rate % number == 0]
    divisors = {*small, *(rate // number for number in small)} - {1}
    return sorted({Fraction(above, below) for above in divisors for below in divisors} - {1})


def _semitones_of(ratio: Any) -> float:
    return 12 * math.log2(ratio)


class PitchShift(EngineTransform):
    """Makes the sound higher or lower without changing its timing."""

    _arguments: ClassVar = {"min_transpose_semitones": -4.0, "max_transpose_semitones": 4.0}

    def _step(self, frames: int, rate: int) -> Step:
        step = self._imported()
        shifts = map(_semitones_of, _ratios_of_divisors(rate))
        offered = [shift for shift in shifts if self.min_transpose_semitones <= shift <= self.max_transpose_semitones]
        return {**step, "semitones": {"choice": offered}} if offered else step

    def _parameters_of(self, drawn: list[Values], shape: tuple[int, ...], rate: int) -> dict[str, Any]:
        ratios = [Fraction(2 ** (values["semitones"] / 12)).limit_denominator(rate) for values in drawn]
        return {"transpositions": [(ratio,) for ratio in ratios] if self.mode == "per_channel" else ratios}

    def _fixed(self, step: Step, entries: dict[str, Any], frames: int, rate: int) -> Step:
        if "transpositions" not in entries:
            return step
        shift = entries["transpositions"]
        shift = shift[0] if isinstance(shift, (tuple, list)) else shift
        return {**step, "semitones": _semitones_of(shift) if isinstance(shift, Fraction) else shift}
