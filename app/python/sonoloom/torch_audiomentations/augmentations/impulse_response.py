"""ApplyImpulseResponse."""

from pathlib import Path
from typing import Any, ClassVar

import torch

from sonoloom._errors import UsageError
from sonoloom._schemas import Step
from sonoloom.torch_audiomentations import _sounds
from sonoloom.torch_audiomentations._transform import REQUIRED, EngineTransform, LastRun, Values


class ApplyImpulseResponse(EngineTransform):
    """Convolves with a recorded response, mixed to mono. The length stays, and the level is not restored."""

    _arguments: ClassVar = {"ir_paths": REQUIRED, "convolve_mode": "full", "compensate_for_propagation_delay": False}
    _moves_targets = True
    ir_paths: list[Path]

    def _check_arguments(self) -> None:
        self.ir_paths = _sounds.absolute_paths(self.ir_paths)
        _sounds.require_sounds(self._text(0, 0), "applyimpulseresponse")

    def _step(self, frames: int, rate: int) -> Step:
        if self.convolve_mode != "full":
            raise UsageError(f'ApplyImpulseResponse: convolve_mode is {self.convolve_mode!r}; there is only "full".')
        return {**self._imported(), "level": "raw"}

    def _parameters_of(self, drawn: list[Values], shape: tuple[int, ...], rate: int) -> dict[str, Any]:
        # A step that drew only silent files has done nothing.
        return {"ir_paths": [Path(values["ir_file_path"]) if "ir_file_path" in values else None for values in drawn]}

    def _audio_of(self, last: LastRun, keys: list[str]) -> dict[str, Any]:
        impulse = torch.ones(1, dtype=torch.float32, device="cpu")
        return {"ir": _sounds.replay(last, keys, impulse, align=False, leave_length_unchanged=False)}

    def _fixed(self, step: Step, entries: dict[str, Any], frames: int, rate: int) -> Step:
        if "ir" in entries and "ir_paths" not in entries:
            raise UsageError('ApplyImpulseResponse takes responses from files alone. Set "ir_paths" in place of "ir".')
        return {**step, "ir_path": entries["ir_paths"]} if entries.get("ir_paths") else step
