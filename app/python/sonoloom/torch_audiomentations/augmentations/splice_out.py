"""SpliceOut."""

from typing import Any, ClassVar

import torch

from sonoloom._schemas import Step
from sonoloom.torch_audiomentations._transform import EngineTransform, Values


class SpliceOut(EngineTransform):
    """Crossfades the two halves of random intervals into one, and fills the end with silence. `max_width` is in ms."""

    supported_modes: ClassVar = {"per_batch", "per_example"}
    _arguments: ClassVar = {"num_time_intervals": 8, "max_width": 400}
    _moves_targets = True
    _depends_on_length = True

    def _step(self, frames: int, rate: int) -> Step:
        refill = {"type": "AdjustDuration", "duration_samples": frames}
        return {"type": "Compose", "transforms": [self._imported(), refill]}

    def _parameters_of(self, drawn: list[Values], shape: tuple[int, ...], rate: int) -> dict[str, Any]:
        names = ["width", *(f"width_{number + 1}" for number in range(1, self.num_time_intervals))]
        lengths = [[round(values[name] * rate) // 2 * 2 for name in names] for values in drawn]
        return {"splice_lengths": torch.tensor(lengths)}

    def _fixed(self, step: Step, entries: dict[str, Any], frames: int, rate: int) -> Step:
        if "splice_lengths" not in entries:
            return step
        even = [length + length % 2 for length in entries["splice_lengths"]]
        splices = [{"type": "SpliceOut", "intervals": 1, "width": length / rate} for length in even]
        return {**step, "transforms": [*splices, step["transforms"][-1]]}
