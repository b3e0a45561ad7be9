"""BandStopFilter."""

from typing import ClassVar

from sonoloom.torch_audiomentations.augmentations.band_pass_filter import BandPassFilter


class BandStopFilter(BandPassFilter):
    """Removes what a BandPassFilter with that band keeps."""

    _arguments: ClassVar = BandPassFilter._arguments
