"""Brings files, NumPy arrays and PyTorch tensors into the forms that the engine reads. PyTorch is never imported."""

import os
import sys
from typing import Any

import numpy as np

from sonoloom._errors import UsageError

_DLPACK_CPU = (1, 3)  # The second is pinned memory.
_DLPACK_CUDA = 2


def is_path(clip: object) -> bool:
    return isinstance(clip, (str, os.PathLike))


def is_tensor(clip: object) -> bool:
    return hasattr(clip, "new_empty") and hasattr(clip, "__dlpack__")


def card_of(clip: Any) -> int | None:
    """None for anything on the host."""
    if not is_tensor(clip):
        return None
    kind, index = clip.__dlpack_device__()
    if kind != _DLPACK_CUDA and kind not in _DLPACK_CPU:
        raise UsageError(f"A tensor must be on the CPU or on a CUDA card, and this one is on {clip.device}.")
    return int(index) if kind == _DLPACK_CUDA else None


def require_card(clip: Any, card: int | None) -> None:
    if card_of(clip) != card:
        raise UsageError("The clips of one call, and their pairs, must all be on one device.")


def for_engine(clip: Any) -> Any:
    """For a clip on the host. No samples are copied."""
    require_card(clip, None)
    if isinstance(clip, np.ndarray):
        return clip
    if is_path(clip):
        path = os.fsencode(clip)
        if b"\0" in path:
            raise UsageError("A file's name cannot hold a null character.")
        return path
    if not is_tensor(clip):
        raise TypeError(f"A clip is a NumPy array, a PyTorch tensor or a path, and this is a {type(clip).__name__}.")
    return clip.detach().numpy()


def as_tensor(array: np.ndarray) -> Any:
    return sys.modules["torch"].from_numpy(array)


def padded_lengths(batch: Any, lengths: Any) -> list[int]:
    """Checks a padded batch, with no Python work for each clip."""
    if getattr(batch, "ndim", 0) not in (2, 3) or batch.shape[0] == 0:
        raise UsageError("A padded batch is (batch, channels, frames) or (batch, frames), and has at least one clip.")
    count, longest = batch.shape[0], batch.shape[-1]
    if lengths is None:
        return [longest] * count
    frames = lengths.tolist() if hasattr(lengths, "tolist") else list(lengths)
    are_whole = all(issubclass(kind, (int, np.integer)) for kind in set(map(type, frames)))
    if len(frames) != count or not are_whole or min(frames) < 0 or max(frames) > longest:
        raise UsageError(f"lengths must be {count} whole numbers of frames, each from 0 to {longest}.")
    return list(map(int, frames))


def pad(clips: list[Any]) -> Any:
    """Stacks arrays or tensors that differ only in length. A clip that is None becomes zeros."""
    present = [clip for clip in clips if clip is not None]
    if len({tuple(clip.shape[:-1]) for clip in present}) != 1:
        raise UsageError("The chain gave these clips different numbers of channels; pass them as a list.")
    shape = (len(clips), *present[0].shape[:-1], max(clip.shape[-1] for clip in present))
    padded = present[0].new_zeros(shape) if is_tensor(present[0]) else np.zeros(shape, np.float32)
    for index, clip in enumerate(clips):
        if clip is not None:
            padded[index, ..., : clip.shape[-1]] = clip
    return padded
