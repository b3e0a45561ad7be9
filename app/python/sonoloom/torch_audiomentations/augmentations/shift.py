"""Shift."""

from typing import Any, ClassVar

import torch

from sonoloom._errors import UsageError
from sonoloom._schemas import Step
from sonoloom.torch_audiomentations._transform import EngineTransform, Values


class Shift(EngineTransform):
    """Moves the audio earlier or later by whole samples, with no fade."""

    _arguments: ClassVar = {"min_shift": -0.5, "max_shift": 0.5, "shift_unit": "fraction", "rollover": True}
    _moves_targets = True

    def is_sample_rate_required(self) -> bool:
        return bool(self.shift_unit == "seconds")

    def _step(self, frames: int, rate: int) -> Step:
        scales = {"fraction": frames, "samples": 1, "seconds": rate}
        if self.shift_unit not in scales:
            raise UsageError(f"Shift: shift_unit is {self.shift_unit!r}; it may be {', '.join(scales)}.")
        if self.min_shift > self.max_shift:
            raise UsageError("Shift: min_shift is over max_shift.")
        least, most = (round(end * scales[self.shift_unit]) for end in (self.min_shift, self.max_shift))
        return self._imported(min_shift=least, max_shift=most, shift_unit="samples", rollover=bool(self.rollover))

    def _parameters_of(self, drawn: list[Values], shape: tuple[int, ...], rate: int) -> dict[str, Any]:
        return {"num_samples_to_shift": torch.tensor([round(values["shift"]) for values in drawn], dtype=torch.int32)}

    def _fixed(self, step: Step, entries: dict[str, Any], frames: int, rate: int) -> Step:
        return {**step, "shift": entries.get("num_samples_to_shift", step["shift"])}
