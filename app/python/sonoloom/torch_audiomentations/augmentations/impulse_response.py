"""ApplyImpulseResponse."""

from pathlib import Path
from typing import Any, ClassVar

from sonoloom._errors import UsageError
from sonoloom._schemas import Step
from sonoloom.torch_audiomentations import _sounds
from sonoloom.torch_audiomentations._transform import REQUIRED, Draws, EngineTransform, Values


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

    def _fixed(self, step: Step, entries: dict[str, Any], frames: int, rate: int) -> Step:
        return {**step, "ir_path": entries["ir_paths"]} if entries.get("ir_paths") else step

    def _changes(self, examples: int, frames: int) -> tuple[Draws, list[dict[str, Any]]]:
        _sounds.refuse_audio(self.transform_parameters, "ir")
        return super()._changes(examples, frames)
