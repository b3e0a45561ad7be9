"""Identity."""

from typing import ClassVar

from sonoloom._schemas import Step
from sonoloom.torch_audiomentations._transform import EngineTransform


class Identity(EngineTransform):
    """Changes nothing. In a OneOf it is the chance that no other member runs."""

    requires_sample_rate = False
    _arguments: ClassVar = {}

    def _step(self, frames: int, rate: int) -> Step:
        return {"type": "Compose", "transforms": []}
