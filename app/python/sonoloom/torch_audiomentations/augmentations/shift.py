"""Shift."""

from typing import Any, ClassVar

import torch

from sonoloom._schemas import Step
from sonoloom.torch_audiomentations._transform import EngineTransform, Values


class Shift(EngineTransform):
    """Moves the audio earlier or later by whole samples, with no fade."""

    _arguments: ClassVar = {"min_shift": -0.5, "max_shift": 0.5, "shift_unit": "fraction", "rollover": True}
    _moves_targets = True

    def is_sample_rate_required(self) -> bool:
        return bool(self.shift_unit == "seconds")

    def _parameters_of(self, drawn: list[Values], shape: tuple[int, ...], rate: int) -> dict[str, Any]:
        scale = {"fraction": shape[2], "samples": 1, "seconds": rate}[self.shift_unit]
        moves = [round(values["shift"] * scale) for values in drawn]
        return {"num_samples_to_shift": torch.tensor(moves, dtype=torch.int32)}

    def _fixed(self, step: Step, entries: dict[str, Any], frames: int, rate: int) -> Step:
        if "num_samples_to_shift" not in entries:
            return step
        return {**step, "shift": entries["num_samples_to_shift"], "shift_unit": "samples"}
