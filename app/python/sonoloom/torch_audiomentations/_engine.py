"""Calls the engine on a batch of tensors."""

import functools
import json
import random
from collections.abc import Sequence
from typing import Any

import torch

from sonoloom import _inputs
from sonoloom._chain import Chain, to_json
from sonoloom._errors import UsageError
from sonoloom._results import Result
from sonoloom._schemas import Step
from sonoloom._warnings import WarningCount
from sonoloom.torch._seeds import draw_seed
from sonoloom.torch._targets import FrameTargets, move_targets
from sonoloom.torch_audiomentations.utils.object_dict import ObjectDict

# For steps whose sound does not depend on the rate.
ANY_RATE = 16000

# Chains come and go with the groups' choices. They share this one's count of warnings, so each kind is raised once.
_WARNINGS = Chain.from_dict({"transforms": []})


def warning_counts() -> list[WarningCount]:
    """Each kind of warning that this package's transforms have had in this process."""
    return _WARNINGS.warning_counts()


def draw_random() -> random.Random:
    """A generator for coins and choices, which follows torch.manual_seed as the seeds do."""
    return random.Random(draw_seed())


@functools.lru_cache(maxsize=64)
def _chain_of(steps: tuple[tuple[str, str, float], ...], threads: int) -> Chain:
    transforms = [{**json.loads(text), "id": name, "p": p} for text, name, p in steps]
    # Draws depend on ids, so those within a group must not depend on what else the chain holds.
    for step in transforms:
        for place, inner in enumerate(step.get("transforms", [])):
            inner["id"] = f"{step['id']}-{place + 1}"
    chain = Chain.from_dict({"transforms": transforms})
    chain._native.share_warnings(_WARNINGS._native)
    return chain.using(threads=threads)


def chain_of(*steps: tuple[str, str, float]) -> Chain:
    """Each step is its JSON, its id and its probability."""
    return _chain_of(steps, torch.get_num_threads())


def run(chain: Chain, samples: Any, rate: int, seed: int, keys: Sequence[str]) -> tuple[Any, list[Result]]:
    """The output in the input's precision, and each clip's record. Clips with equal keys get equal draws."""
    if not samples.is_floating_point():
        raise TypeError(f"samples must be floating-point numbers, and these are {samples.dtype}. Scale them to ±1.")
    if samples.requires_grad and torch.is_grad_enabled():
        raise UsageError("These samples need a gradient, and Sonoloom's transforms have none. Pass samples.detach().")
    floats = samples.float()
    on_host = _inputs.card_of(floats) is None
    if on_host:
        floats = floats.detach().numpy()  # An array is quicker to cut into clips.
    elif floats.stride(-1) != 1:
        floats = floats.contiguous()
    result: Any = chain(floats, rate, seed=seed, keys=keys, lengths=None)
    # The records outlive the call, and must not keep its audio.
    for clip in result.clips:
        clip.samples = None
    return (torch.from_numpy(result.samples) if on_host else result.samples).to(samples.dtype), result.clips


def moved_targets(batch: ObjectDict, clips: list[Result], keys: list[str], rate: int) -> Any:
    """The targets where their audio is now heard. Their frames count as spanning the clip, so a reversal is a flip."""
    frames, target_frames = batch.samples.shape[2], batch.targets.shape[2]
    if batch.sample_rate and batch.target_rate:
        seconds = frames / batch.sample_rate
        expected = seconds * batch.target_rate
        # A target_rate is often rounded, and a model's frames may leave out the edges.
        if abs(target_frames - expected) > max(3, expected / 50, seconds / 2):
            raise UsageError(
                f"{seconds:g} s at a target_rate of {batch.target_rate:g} are {expected:g} frames, and targets of the "
                f"shape {tuple(batch.targets.shape)} have {target_frames}. Frames come before classes."
            )
    targets = FrameTargets.checked(batch.targets, None, len(keys), frames / rate)
    infos: list[Any] = [clip._info for clip in clips]
    return move_targets(targets, infos, keys, [frames / rate] * len(keys))[0]


def mix_step(snr_db: Any) -> Step:
    return {"type": "Mix", "clips_path": "input:", "level": "snr", "snr_db": snr_db}


def mix(text: str, samples: Any, seed: int) -> tuple[Any, list[Result]]:
    """Runs a Mix step on each channel with the same draws, so that each has its own level."""
    chain, keys = chain_of((text, "mix", 1)), list(map(str, range(len(samples))))
    calls = [run(chain, channel, ANY_RATE, seed, keys) for channel in samples.split(1, dim=1)]
    return calls[0][0] if len(calls) == 1 else torch.cat([mixed for mixed, _ in calls], dim=1), calls[0][1]


def add_at_snr(example: Any, added: Any, snr_db: float) -> Any:
    """Both are (channels, frames). In a call of two clips, each is the other's partner."""
    return mix(to_json(mix_step(snr_db)), torch.stack([example, added]), 0)[0][0]
