"""Identity."""

from typing import Any

from sonoloom.torch_audiomentations.core.transforms_interface import BaseWaveformTransform
from sonoloom.torch_audiomentations.utils.object_dict import ObjectDict


class Identity(BaseWaveformTransform):
    """Changes nothing. In a OneOf it is the chance that no other member runs."""

    requires_sample_rate = False

    def apply_transform(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> ObjectDict:
        return ObjectDict(samples=samples, sample_rate=sample_rate, targets=targets, target_rate=target_rate)
