"""Brings files, their bytes, arrays and tensors into the forms that the engine reads. PyTorch is never imported."""

import io
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sonoloom._errors import UsageError

_DLPACK_CPU = (1, 3)  # The second is pinned memory.
_DLPACK_CUDA = 2
_LEAST_BYTES_FOR_THREAD = 2 << 20


@dataclass(frozen=True)
class Encoded:
    """A whole file in memory, and its name if it has one."""

    contents: Any
    name: str = ""


@dataclass(frozen=True)
class Decoded:
    """Samples that know their rate."""

    samples: np.ndarray
    rate: int
    name: str = ""


def unpack(clip: Any) -> Any:
    """Turns bytes, and what Hugging Face's `datasets` yields, into a path, Encoded or Decoded. All else stays."""
    if isinstance(clip, (bytes, bytearray, memoryview)):
        return Encoded(clip)
    if isinstance(clip, io.BytesIO):
        return Encoded(clip.getvalue())
    if isinstance(clip, Mapping):
        return _from_fields(clip)
    if hasattr(clip, "get_all_samples"):  # A decoder of torchcodec's.
        decoded = clip.get_all_samples()
        return Decoded(decoded.data.squeeze(0).numpy(), int(decoded.sample_rate))
    return clip


def _from_fields(clip: Mapping[str, Any]) -> Any:
    name = os.fspath(clip.get("path") or "")
    if clip.get("array") is not None and clip.get("sampling_rate"):
        samples = np.asarray(clip["array"])
        # Arrow gives lists, in which whole numbers such as a silence's zeros would become integers.
        if isinstance(clip["array"], list):
            samples = samples.astype(np.float32)
        return Decoded(samples, int(clip["sampling_rate"]), name)
    if clip.get("bytes") is not None:
        return Encoded(clip["bytes"], name)
    if name:
        return name
    raise UsageError(
        'A clip that is a dict needs "bytes", "path", or "array" and "sampling_rate", and this has '
        f"{[key for key, value in clip.items() if value is not None]}. For a data set's row, pass its audio column."
    )


def name_of(clip: Any) -> str:
    """That of its file, without folders. Empty if it has none."""
    return os.path.basename(clip if is_path(clip) else clip.name if isinstance(clip, (Encoded, Decoded)) else "")


def is_file(clip: object) -> bool:
    return isinstance(clip, (str, os.PathLike, Encoded))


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
    if isinstance(clip, Encoded):
        return clip.contents, clip.name or "<bytes>"
    if isinstance(clip, Decoded):
        return clip.samples, clip.rate
    if not is_tensor(clip):
        raise TypeError(
            f"A clip is a NumPy array, a PyTorch tensor, a path or a file's bytes, and this is a {type(clip).__name__}."
        )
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


def pad(clips: list[Any], threads: int = 1) -> Any:
    """Stacks arrays or CPU tensors that differ only in length. A clip that is None becomes zeros."""
    present = [clip for clip in clips if clip is not None]
    if len({tuple(clip.shape[:-1]) for clip in present}) != 1:
        raise UsageError("The chain gave these clips different numbers of channels; pass them as a list.")
    padded = np.empty((len(clips), *present[0].shape[:-1], max(clip.shape[-1] for clip in present)), np.float32)

    def fill(rows: Iterable[int]) -> None:
        for row in rows:
            frames = 0 if clips[row] is None else clips[row].shape[-1]
            if frames:
                padded[row, ..., :frames] = for_engine(clips[row])
            padded[row, ..., frames:] = 0

    # After a short chain, this copy is a third of the call.
    parts = min(threads, len(clips), padded.nbytes // _LEAST_BYTES_FOR_THREAD)
    if parts > 1:
        from concurrent.futures import ThreadPoolExecutor  # Its import would slow the package's.

        with ThreadPoolExecutor(parts) as pool:
            list(pool.map(fill, np.array_split(range(len(clips)), parts)))
    else:
        fill(range(len(clips)))
    return as_tensor(padded) if is_tensor(present[0]) else padded
