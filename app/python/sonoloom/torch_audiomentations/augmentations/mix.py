"""Mix."""

from typing import Any, ClassVar

import torch

from sonoloom._errors import UsageError
from sonoloom._schemas import Step
from sonoloom.torch._seeds import draw_seed
from sonoloom.torch_audiomentations import _engine
from sonoloom.torch_audiomentations._transform import Draws, EngineTransform
from sonoloom.torch_audiomentations.utils.object_dict import ObjectDict


class Mix(EngineTransform):
    """Adds another of the chosen examples, channel by channel. With "union" a target is the larger of the two."""

    supported_modes: ClassVar = {"per_example", "per_channel"}
    requires_sample_rate = False
    _arguments: ClassVar = {"min_snr_in_db": 0.0, "max_snr_in_db": 5.0, "mix_target": "union"}
    _runs_alone = True  # A partner has been through the earlier transforms too.

    def _step(self, frames: int, rate: int) -> Step:
        if self.mix_target not in ("union", "original"):
            raise UsageError(f'Mix: mix_target is {self.mix_target!r}; it may be "union" or "original".')
        if self.min_snr_in_db > self.max_snr_in_db:
            raise UsageError("Mix: min_snr_in_db is over max_snr_in_db.")
        given = self._own_arguments()
        return _engine.mix_step([given["min_snr_in_db"], given["max_snr_in_db"]])

    def _draw(self, batch: ObjectDict) -> ObjectDict:
        samples, text, seed = batch.samples, self._text(0, 0), draw_seed()
        # An example that is alone is its own partner.
        mixed, clips = _engine.mix(text, samples if len(samples) > 1 else samples.expand(2, -1, -1), seed)
        records = [clip.record for clip in clips[: len(samples)]]
        partners = [int(record["sources"][1]["key"]) % len(samples) for record in records]
        ratios = [record["steps"][0]["values"]["snr_db"] for record in records]
        parameters: Any = self.transform_parameters
        parameters["snr_in_db"] = torch.tensor(ratios, device=samples.device)
        parameters["sample_idx"] = torch.tensor(partners, device=samples.device)
        entries = {name: parameters[name].tolist() for name in ("snr_in_db", "sample_idx")}
        parameters.draws = Draws(seed, "mix", [], 0, entries)
        return self._with_targets(batch, mixed[: len(samples)])

    def apply_transform(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> ObjectDict:
        parameters: Any = self.transform_parameters
        entries = {name: parameters[name].tolist() for name in ("snr_in_db", "sample_idx")}
        if any(len(values) != len(samples) for values in entries.values()):
            raise UsageError(f"Mix: snr_in_db and sample_idx each need a value for each of {len(samples)} examples.")
        if parameters.draws is not None and parameters.draws.entries == entries and len(samples) > 1:
            mixed = _engine.mix(self._text(0, 0), samples, parameters.draws.seed)[0]
        else:
            pairs = zip(samples, entries["sample_idx"], entries["snr_in_db"], strict=True)
            mixed = torch.stack([_engine.add_at_snr(own, samples[other], snr) for own, other, snr in pairs])
        batch = ObjectDict(samples=samples, sample_rate=sample_rate, targets=targets, target_rate=target_rate)
        return self._with_targets(batch, mixed)

    def _with_targets(self, batch: ObjectDict, samples: Any) -> ObjectDict:
        targets = batch.targets
        if targets is not None and self.mix_target == "union":
            targets = targets.maximum(targets[self.transform_parameters["sample_idx"].to(targets.device)])
        return ObjectDict(batch, samples=samples, targets=targets)
