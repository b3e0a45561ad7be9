"""AddBackgroundNoise."""

from pathlib import Path
from typing import Any, ClassVar

from sonoloom._schemas import Step
from sonoloom.torch_audiomentations import _sounds
from sonoloom.torch_audiomentations._transform import REQUIRED, Draws, EngineTransform


class AddBackgroundNoise(EngineTransform):
    """Mixes in a random span of a recorded noise. More noises follow one that is too short."""

    _arguments: ClassVar = {"background_paths": REQUIRED, "min_snr_in_db": 3.0, "max_snr_in_db": 30.0}
    _ranges: ClassVar = {"snr_in_db": "snr_db"}
    background_paths: list[Path]

    def _check_arguments(self) -> None:
        self.background_paths = _sounds.absolute_paths(self.background_paths)
        _sounds.require_sounds(self._text(0, 0), "addbackgroundnoise")

    def _step(self, frames: int, rate: int) -> Step:
        return {**self._imported(), "join_short": True}

    def _changes(self, examples: int, frames: int) -> tuple[Draws, list[dict[str, Any]]]:
        _sounds.refuse_audio(self.transform_parameters, "background")
        return super()._changes(examples, frames)
