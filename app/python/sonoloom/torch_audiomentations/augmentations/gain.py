"""Gain."""

import math
from typing import Any, ClassVar

import torch

from sonoloom._schemas import Step
from sonoloom.torch_audiomentations._transform import EngineTransform, Values


class Gain(EngineTransform):
    """Makes the audio louder or quieter by a number of decibels. Nothing is clipped."""

    requires_sample_rate = False
    _arguments: ClassVar = {"min_gain_in_db": -18.0, "max_gain_in_db": 6.0}

    def _parameters_of(self, drawn: list[Values], shape: tuple[int, ...], rate: int) -> dict[str, Any]:
        return {"gain_factors": torch.tensor([[[10 ** (values["gain_db"] / 20)]] for values in drawn])}

    def _fixed(self, step: Step, entries: dict[str, Any], frames: int, rate: int) -> Step:
        return gain_step(entries["gain_factors"]) if "gain_factors" in entries else step


def gain_step(factor: Any) -> Step:
    """Multiplies by one number, which may stand within lists."""
    number = torch.tensor(factor, dtype=torch.float64).item()
    if number == 0:
        return {"type": "Padding", "fraction": 1}
    gain = {"type": "Gain", "gain_db": 20 * math.log10(abs(number))}
    return gain if number > 0 else {"type": "Compose", "transforms": [gain, {"type": "PolarityInversion"}]}
