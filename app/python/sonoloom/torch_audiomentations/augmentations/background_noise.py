"""AddBackgroundNoise."""

import math
from pathlib import Path
from typing import Any, ClassVar

import torch

from sonoloom._errors import UsageError
from sonoloom._schemas import Step
from sonoloom.torch_audiomentations import _engine, _sounds
from sonoloom.torch_audiomentations._transform import REQUIRED, EngineTransform, LastRun, digests_of
from sonoloom.torch_audiomentations.utils.dsp import calculate_rms
from sonoloom.torch_audiomentations.utils.object_dict import ObjectDict


class AddBackgroundNoise(EngineTransform):
    """Mixes in a random span of a recorded noise. More noises follow one that is too short."""

    _arguments: ClassVar = {"background_paths": REQUIRED, "min_snr_in_db": 3.0, "max_snr_in_db": 30.0}
    _ranges: ClassVar = {"snr_in_db": "snr_db"}
    background_paths: list[Path]

    def _check_arguments(self) -> None:
        self.background_paths = _sounds.absolute_paths(self.background_paths)
        _sounds.require_sounds(self._text(0, 0), "addbackgroundnoise")

    def _step(self, frames: int, rate: int) -> Step:
        return {**self._imported(), "join_short": True}

    def _audio_of(self, last: LastRun, keys: list[str]) -> dict[str, Any]:
        silence = torch.zeros(last.shape[2], dtype=torch.float32, device="cpu")
        return {"background": _sounds.replay(last, keys, silence, noise_rms="absolute", absolute_rms_db=0)}

    def apply_transform(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> ObjectDict:
        parameters: Any = self.transform_parameters
        noises, frames = parameters.get("background"), samples.shape[2]
        if noises is None or (parameters.draws and parameters.draws.entries.get("background") == digests_of(noises)):
            return super().apply_transform(samples, sample_rate, targets, target_rate)
        if noises.numel() != len(samples) * frames:
            raise UsageError(f"AddBackgroundNoise: background is {tuple(noises.shape)}, for {tuple(samples.shape)}.")
        # snr_in_db holds for a background whose RMS level is 1.
        noises, mixed = noises.reshape(-1, frames), []
        for own, noise, snr, level in zip(
            samples, noises.to(samples), parameters["snr_in_db"].tolist(), calculate_rms(noises).tolist(), strict=True
        ):
            mixed.append(
                _engine.add_at_snr(own, noise.expand_as(own) / level, snr - 20 * math.log10(level)) if level else own
            )
        return ObjectDict(samples=torch.stack(mixed), sample_rate=sample_rate, targets=targets, target_rate=target_rate)
