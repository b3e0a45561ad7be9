"""RandomCrop."""

import warnings
from typing import Any

import torch

from sonoloom._chain import to_json
from sonoloom._errors import UsageError
from sonoloom.torch._seeds import draw_seed
from sonoloom.torch_audiomentations import _engine
from sonoloom.torch_audiomentations.core.transforms_interface import has_samples


class RandomCrop(torch.nn.Module):
    """Cuts a random span from each example. As a plain module it has no coin or targets, and also crops in eval mode."""

    supports_multichannel = True

    def __init__(self, max_length: float, sampling_rate: int, max_length_unit: str = "seconds") -> None:
        super().__init__()
        if max_length_unit not in ("seconds", "samples"):
            raise UsageError(f'RandomCrop: max_length_unit is {max_length_unit!r}; it may be "seconds" or "samples".')
        self.sampling_rate = sampling_rate
        self.num_samples = int(max_length * sampling_rate if max_length_unit == "seconds" else max_length)
        if self.num_samples < 1:
            raise UsageError(f"RandomCrop: max_length is {max_length}, which is less than one sample.")

    @torch.compiler.disable
    def forward(self, samples: Any, sampling_rate: int | None = None) -> Any:
        if not has_samples(samples, self):
            return samples
        if samples.shape[2] < self.num_samples:
            warnings.warn("RandomCrop got audio that is shorter than max_length, and left it as it is.", stacklevel=2)
            return samples
        chain = _engine.chain_of((to_json({"type": "AdjustDuration", "duration_samples": self.num_samples}), "crop", 1))
        keys = list(map(str, range(samples.shape[0])))
        return _engine.run(chain, samples, _engine.ANY_RATE, draw_seed(), keys)[0]
