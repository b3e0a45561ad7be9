"""PeakNormalization."""

from typing import Any, ClassVar

import torch

from sonoloom._errors import UsageError
from sonoloom._schemas import Step
from sonoloom.torch_audiomentations import _engine
from sonoloom.torch_audiomentations._transform import Draws, EngineTransform
from sonoloom.torch_audiomentations.augmentations.gain import gain_step
from sonoloom.torch_audiomentations.utils.object_dict import ObjectDict


class PeakNormalization(EngineTransform):
    """Scales the audio so that its largest sample is at 1, or with "only_too_loud_sounds" at 1 at most."""

    requires_sample_rate = False
    _arguments: ClassVar = {"apply_to": "all"}
    _runs_alone = True  # Its parameters are the peaks of its own input, which a shared call would not keep.

    def randomize_parameters(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> None:
        least, most = samples.flatten(1).aminmax(dim=1)
        peaks = torch.maximum(-least, most)
        selector = peaks > (0 if self.apply_to == "all" else 1)
        self.transform_parameters["selector"] = selector
        self.transform_parameters.pop("divisors", None)
        if selector.any():
            self.transform_parameters["divisors"] = peaks[selector][:, None, None]

    def _draw(self, batch: ObjectDict) -> ObjectDict:
        self.randomize_parameters(**batch)
        # One long row for each example, since under "per_batch" it may have more rows than a clip may.
        rows = batch.samples.reshape(len(batch.samples), 1, -1)
        chain = _engine.chain_of((self._text(0, 0), "peaknormalization", 1))
        samples, _ = _engine.run(chain, rows, _engine.ANY_RATE, 0, list(map(str, range(len(rows)))))
        return ObjectDict(batch, samples=samples.reshape(batch.samples.shape))

    def _changes(self, examples: int, frames: int) -> tuple[Draws, list[dict[str, Any]]]:
        selector = self.transform_parameters["selector"].tolist()
        if len(selector) != examples:
            raise UsageError(f"PeakNormalization: selector has {len(selector)} values, for {examples} examples.")
        divisors = iter(self.transform_parameters["divisors"].flatten().tolist() if any(selector) else [])
        factors = [{"factor": 1 / next(divisors) if selected else 1} for selected in selector]
        return Draws(0, "peaknormalization", [""] * examples, frames, {}), factors

    def _fixed(self, step: Step, entries: dict[str, Any], frames: int, rate: int) -> Step:
        return gain_step(entries["factor"])
