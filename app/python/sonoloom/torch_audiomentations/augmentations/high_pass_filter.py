"""HighPassFilter."""

from typing import ClassVar

from sonoloom.torch_audiomentations.augmentations.low_pass_filter import LowPassFilter


class HighPassFilter(LowPassFilter):
    """Keeps what a LowPassFilter with that cutoff removes."""

    _arguments: ClassVar = {"min_cutoff_freq": 20.0, "max_cutoff_freq": 2400.0}
