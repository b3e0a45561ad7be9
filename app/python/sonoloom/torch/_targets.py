"""Moves a batch's frame targets to where their audio is heard."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from sonoloom import _native
from sonoloom._errors import UsageError
from sonoloom._results import Segment


@dataclass(frozen=True)
class FrameTargets:
    """`values` is (batch, frames), (batch, frames, classes) or (batch, channels, frames, classes).

    Frame t covers the seconds from t / rate to (t + 1) / rate. `extra_frames` is how many more the batch has than that
    gives, such as 1 for centred frames or -1 for a convolution with no padding.
    """

    values: torch.Tensor
    rate: float
    extra_frames: int

    @classmethod
    def checked(cls, values: torch.Tensor, rate: float | None, clips: int, seconds: float) -> "FrameTargets":
        """With no `rate`, the frames span the batch's `seconds` exactly."""
        if not torch.is_tensor(values) or not 2 <= values.ndim <= 4 or len(values) != clips:
            raise UsageError(
                f"targets must be a tensor of ({clips}, frames), ({clips}, frames, classes) or ({clips}, channels, "
                f"frames, classes), and this is {tuple(getattr(values, 'shape', ())) or type(values).__name__}."
            )
        frames = values.shape[2 if values.ndim == 4 else 1]
        if rate is None:
            rate = frames / seconds if seconds else 0
        if not (frames > 0 and 0 < rate < math.inf):
            raise UsageError("targets need at least one frame, and a target_rate over 0.")
        expected = _frames_in(seconds, rate)
        if abs(frames - expected) > max(3, expected / 50):
            raise UsageError(
                f"{seconds:g} s at a target_rate of {rate:g} are {expected} frames, and targets of the shape "
                f"{tuple(values.shape)} have {frames}. Frames come before classes."
            )
        return cls(values, rate, frames - expected)

    def frames_of(self, seconds: float) -> int:
        return max(0, _frames_in(seconds, self.rate) + self.extra_frames) if seconds else 0


def check_fill(values: torch.Tensor, fill: float) -> None:
    if not values.is_floating_point() and torch.tensor(fill).to(values.dtype).item() != fill:
        raise UsageError(f"target_fill is {fill}, which targets of {values.dtype} cannot hold. Pass targets.long().")


def fill_padding(values: torch.Tensor, counts: list[int], fill: float) -> torch.Tensor:
    """The targets with `fill` after each clip's own frames."""
    frames = torch.arange(values.shape[2 if values.ndim == 4 else 1], device=values.device)
    is_padding = frames >= torch.tensor(counts, device=values.device)[:, None]
    shaped = {2: is_padding, 3: is_padding[..., None], 4: is_padding[:, None, :, None]}[values.ndim]
    return values.masked_fill(shaped, fill)


def mix_labels(labels: torch.Tensor, infos: Sequence[_native.RunInfo], keys: Sequence[str], mix: str) -> torch.Tensor:
    """For `labels` of (batch, ...), which describe whole clips. `mix` is as for move_targets()."""
    rows = {key: row for row, key in enumerate(keys)}
    layers: list[_Layer] = []
    for index, info in enumerate(infos):
        heard = info.heard_clips()[: 1 if mix == "original" else None]
        layers += [_Layer(len(infos), 1) for _ in heard[len(layers) :]]
        for layer, (key, weight, _, _) in zip(layers, heard, strict=False):
            layer.rows[index], layer.frames[index], layer.weights[index] = rows[key], 0, 1 if weight is None else weight
    as_one_frame = labels.reshape(len(labels), 1, 1, -1)
    _check_mixing(as_one_frame, layers, mix)
    return _combine(as_one_frame, layers, weighted=mix == "weighted", fill=0).reshape(labels.shape)


def _frames_in(seconds: float, rate: float) -> int:
    return math.ceil(seconds * rate - 1e-6)


def _input_frames(segments: list[Segment], seconds: float, frames: int, rate: float) -> np.ndarray:
    """For each of an output's frames, the input's frame at its centre. NaN where that input is not heard."""
    places = np.full(frames, np.nan)
    reached = 0.0
    for input_begin, input_end, begin, end in segments:
        if end <= begin:
            continue
        # In a crossfade the later part takes over half way. The last frames' centres may lie after the audio.
        start = (begin + min(reached, end)) / 2 if reached > begin else begin
        reached = max(reached, end)
        first = max(0, math.ceil(start * rate - 0.5))
        last = frames if end > seconds - 1e-6 else min(frames, math.ceil(end * rate - 0.5))
        slope = (input_end - input_begin) / (end - begin)
        places[first:last] = input_begin * rate + (np.arange(first, last) + 0.5 - begin * rate) * slope
    return np.floor(places)


class _Layer:
    """For each output, one of the clips that are heard in it."""

    def __init__(self, clips: int, frames: int) -> None:
        self.rows = np.zeros(clips, np.int64)
        self.frames = np.full((clips, frames), -1, np.int64)
        self.weights = np.ones(clips)


def move_targets(
    targets: FrameTargets,
    infos: Sequence[_native.RunInfo],
    keys: Sequence[str],
    seconds: Sequence[float],
    *,
    width_seconds: float | None = None,
    mix: str = "union",
    fill: float = 0,
) -> tuple[torch.Tensor, list[int]]:
    """The new targets, on their own device and in their own layout, and how many frames each clip has.

    `infos`, `keys` and the inputs' `seconds` have an entry for each clip. The new targets span `width_seconds`, or else
    the longest output. Where several clips are heard, `mix` takes their "union", their "weighted" sum, or the
    "original" clip's alone. Frames in which none is heard get `fill`.
    """
    values = targets.values
    shapes = [info.output_shape() for info in infos]
    durations = [frames / rate for _, frames, rate in shapes]
    counts = [targets.frames_of(duration) for duration in durations]
    width = max(*counts, targets.frames_of(width_seconds or 0))
    rows = {key: row for row, key in enumerate(keys)}
    layers: list[_Layer] = []
    channel_maps = []
    for index, info in enumerate(infos):
        heard = info.heard_clips()[: 1 if mix == "original" else None]
        channel_maps.append(heard[0][3])
        layers += [_Layer(len(infos), width) for _ in heard[len(layers) :]]
        for layer, (key, weight, segments, _) in zip(layers, heard, strict=False):
            row = layer.rows[index] = rows[key]
            places = _input_frames(segments, durations[index], counts[index], targets.rate)
            last = max(0, targets.frames_of(seconds[row]) - 1)
            layer.frames[index, : counts[index]] = np.nan_to_num(places.clip(0, last), nan=-1)
            layer.weights[index] = 1 if weight is None else weight

    _check_mixing(values, layers, mix)
    # As (batch, frames, channels, classes), so that two indices pick whole frames.
    by_frame = values.transpose(1, 2) if values.ndim == 4 else values.reshape(*values.shape[:2], 1, -1)
    moved = _combine(by_frame, layers, weighted=mix == "weighted", fill=fill)
    if values.ndim < 4:
        return moved.reshape(len(values), width, *values.shape[2:]), counts
    return _follow_channels(moved.transpose(1, 2), channel_maps, shapes[0][0]).contiguous(), counts


def _check_mixing(values: torch.Tensor, layers: list[_Layer], mix: str) -> None:
    if values.is_floating_point():
        return
    if mix == "weighted":
        raise UsageError('mix_targets="weighted" gives shares, so the targets must be floats.')
    overlaps = len(layers) > 1 and (sum(layer.frames >= 0 for layer in layers) > np.int64(1)).any()
    if overlaps and (values.ndim == 2 or values.shape[-1] == 1) and values.max() > 1:
        raise UsageError(
            "Two clips are heard at once, which one class number cannot say. Pass a value for each class, "
            'as one_hot() gives, or mix_targets="original".'
        )


def _combine(by_frame: torch.Tensor, layers: list[_Layer], *, weighted: bool, fill: float) -> torch.Tensor:
    device = by_frame.device
    total = by_frame.new_full((*layers[0].frames.shape, *by_frame.shape[2:]), fill)
    filled = torch.zeros((*layers[0].frames.shape, 1, 1), dtype=torch.bool, device=device)
    for layer in layers:
        frames = torch.from_numpy(layer.frames).to(device)
        heard = (frames >= 0)[..., None, None]
        picked = by_frame[torch.from_numpy(layer.rows).to(device)[:, None], frames.clamp(min=0)]
        if weighted:
            picked = picked * torch.from_numpy(layer.weights).to(picked)[:, None, None, None]
        if layer is not layers[0]:
            picked = torch.where(filled, total + picked if weighted else torch.maximum(total, picked), picked)
        total = torch.where(heard, picked, total)
        filled |= heard
    if weighted and len(layers) > 1:
        # Clips with no shares each weigh 1, and a class that several have must still not count for more than in one.
        total = total.minimum(_combine(by_frame, layers, weighted=False, fill=fill).clamp(min=0))
    return total


def _follow_channels(moved: torch.Tensor, channel_maps: list[list[int]], channels: int) -> torch.Tensor:
    """Targets with one channel describe all of the audio's."""
    had = moved.shape[1]
    if had == 1 or not any(channel_maps):
        return moved
    if channels == 1:
        return moved.amax(1, keepdim=True)
    maps = np.array([places or list(range(had)) for places in channel_maps])
    if maps.shape[1] != had or (maps < 0).any():
        raise UsageError(
            "The chain moves channels in a way that these targets cannot follow. Give them one channel for each of "
            "the audio's, and shuffle channels only for the whole clip."
        )
    order = torch.from_numpy(maps.argsort(axis=1)).to(moved.device)
    return moved[torch.arange(len(moved), device=moved.device)[:, None], order]
