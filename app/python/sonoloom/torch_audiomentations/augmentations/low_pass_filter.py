"""LowPassFilter."""

from typing import ClassVar

from sonoloom._schemas import Step
from sonoloom.torch_audiomentations._transform import EngineTransform


class LowPassFilter(EngineTransform):
    """Removes high frequencies with a windowed sinc, which delays nothing. The cutoff is drawn on the mel scale."""

    _arguments: ClassVar = {"min_cutoff_freq": 150.0, "max_cutoff_freq": 7500.0}
    _ranges: ClassVar = {"cutoff_freq": "cutoff_freq"}

    def _step(self, frames: int, rate: int) -> Step:
        return {**self._imported(), "design": "sinc"}
