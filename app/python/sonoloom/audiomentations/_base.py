"""Transforms that are written in Python, and take any number of channels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sonoloom.audiomentations.core import transforms_interface


class BaseWaveformTransform(transforms_interface.BaseWaveformTransform):
    """A subclass gives apply(), and may draw into `parameters` in randomize_parameters()."""

    supports_multichannel = True


class Lambda(BaseWaveformTransform):
    """Calls `transform` with the samples, their rate and `kwargs`."""

    def __init__(self, transform: Callable[..., np.ndarray], p: float = 0.5, **kwargs: Any) -> None:
        super().__init__(p)
        self.transform = transform
        self.kwargs = kwargs

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        return self.transform(samples, sample_rate, **self.kwargs)
