"""Padding."""

from typing import Any, ClassVar

import torch

from sonoloom._schemas import Step
from sonoloom.torch_audiomentations._transform import EngineTransform, Values


class Padding(EngineTransform):
    """Replaces one end of the audio with silence."""

    requires_sample_rate = False
    _arguments: ClassVar = {"min_fraction": 0.1, "max_fraction": 0.5, "pad_section": "end"}
    _default_mode = "per_batch"
    _moves_targets = True

    def _parameters_of(self, drawn: list[Values], shape: tuple[int, ...], rate: int) -> dict[str, Any]:
        return {"pad_length": torch.tensor([round(values["fraction"] * shape[2]) for values in drawn])}

    def _fixed(self, step: Step, entries: dict[str, Any], frames: int, rate: int) -> Step:
        return {**step, "fraction": min(entries["pad_length"] / frames, 1)} if "pad_length" in entries else step
