"""PolarityInversion."""

from typing import ClassVar

from sonoloom.torch_audiomentations._transform import EngineTransform


class PolarityInversion(EngineTransform):
    """Changes the sign of every sample."""

    requires_sample_rate = False
    _arguments: ClassVar = {}
