"""BandPassFilter."""

from typing import ClassVar

from sonoloom._schemas import Step
from sonoloom.torch_audiomentations._transform import EngineTransform


class BandPassFilter(EngineTransform):
    """Keeps one band, with a windowed sinc. Its width is a multiple of its centre, which is drawn on the mel scale."""

    _arguments: ClassVar = {
        "min_center_frequency": 200,
        "max_center_frequency": 4000,
        "min_bandwidth_fraction": 0.5,
        "max_bandwidth_fraction": 1.99,
    }
    _ranges: ClassVar = {"center_freq": "center_freq", "bandwidth": "bandwidth_fraction"}

    def _step(self, frames: int, rate: int) -> Step:
        return {**self._imported(), "design": "sinc"}
