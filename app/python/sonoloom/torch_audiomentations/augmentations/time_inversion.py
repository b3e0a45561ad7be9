"""TimeInversion."""

from typing import ClassVar

from sonoloom.torch_audiomentations._transform import EngineTransform


class TimeInversion(EngineTransform):
    """Plays the audio backwards."""

    requires_sample_rate = False
    _arguments: ClassVar = {}
    _moves_targets = True
