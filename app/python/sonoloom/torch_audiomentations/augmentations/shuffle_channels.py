"""ShuffleChannels."""

from typing import Any, ClassVar

import torch

from sonoloom._errors import UsageError
from sonoloom.torch_audiomentations._transform import EngineTransform, Values
from sonoloom.torch_audiomentations.utils.object_dict import ObjectDict


class ShuffleChannels(EngineTransform):
    """Puts each example's channels, and their targets, in a random order."""

    supported_modes: ClassVar = {"per_example"}
    requires_sample_rate = False
    _arguments: ClassVar = {}
    _joins_channels = True
    _moves_targets = True

    def _parameters_of(self, drawn: list[Values], shape: tuple[int, ...], rate: int) -> dict[str, Any]:
        orders = [list(map(int, values.get("order", "0").split(", "))) for values in drawn]
        return {"permutations": torch.tensor(orders)}

    def apply_transform(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> ObjectDict:
        # The step has no setting for a given order, and a given order is only an index.
        orders = self.transform_parameters["permutations"].to(samples.device)
        if orders.shape != samples.shape[:2]:
            raise UsageError(f"ShuffleChannels: permutations is {tuple(orders.shape)}, for {tuple(samples.shape[:2])}.")
        places = torch.arange(len(orders), device=samples.device)[:, None], orders
        targets = None if targets is None else targets[places]
        return ObjectDict(samples=samples[places], sample_rate=sample_rate, targets=targets, target_rate=target_rate)
