"""Brings whatever audiomentations takes as samples into the engine's form, and the output back into the caller's."""

import math
from typing import Any

import numpy as np

from sonoloom import _inputs
from sonoloom._errors import UsageError
from sonoloom._warnings import UsageWarning, warn


class WrongMultichannelAudioShape(UsageError):
    """The samples look like (frames, channels)."""


def check_layout(shape: tuple[int, ...], most_channels: int) -> None:
    if shape[0] > most_channels:
        raise WrongMultichannelAudioShape(
            f"The shape is {tuple(shape)}, and the layout must be (channels, frames). "
            "If it is (frames, channels), pass samples.T."
        )


def floats_as_float32(samples: Any) -> Any:
    """Anything but an array of floating-point numbers stays as it is."""
    if isinstance(samples, np.ndarray) and samples.dtype.kind == "f" and samples.dtype != np.float32:
        warn(f"The samples are {samples.dtype}, and are converted to float32.", UsageWarning)
        return samples.astype(np.float32)
    return samples


def to_clip(samples: Any) -> np.ndarray:
    """float32, of (frames,) or (channels, frames). Integers keep their values, and all axes but the last are channels."""
    if _inputs.is_tensor(samples):
        on_host = samples.detach().cpu()
        samples = (on_host.float() if on_host.is_floating_point() else on_host).numpy()
    if not isinstance(samples, np.ndarray):
        raise TypeError(f"samples must be a NumPy array or a tensor, not a {type(samples).__name__}.")
    if samples.dtype.kind not in "fiu":
        raise TypeError(f"samples must be real numbers, and these are {samples.dtype}.")
    clip = np.asarray(floats_as_float32(samples), np.float32)
    if clip.ndim > 2:
        clip = clip.reshape(math.prod(clip.shape[:-1]), clip.shape[-1])
    if clip.ndim == 2:
        check_layout(clip.shape, max(8, clip.shape[1]))
    return clip


def has_integers(samples: Any) -> bool:
    return not samples.is_floating_point() if _inputs.is_tensor(samples) else samples.dtype.kind in "iu"


def like(samples: Any, output: np.ndarray, as_integers: bool) -> Any:
    """`output` with the leading axes of `samples`, and as a tensor on their device if they are one."""
    is_tensor = _inputs.is_tensor(samples)
    output = output.reshape(*samples.shape[:-1], output.shape[-1])
    if as_integers:
        dtype = samples[..., :0].cpu().numpy().dtype if is_tensor else samples.dtype
        limits = np.iinfo(dtype)
        output = np.rint(output, dtype=np.float64).clip(limits.min, limits.max).astype(dtype)
    if not is_tensor:
        return output
    tensor = _inputs.as_tensor(output).to(samples.device)
    return tensor.to(samples.dtype) if samples.is_floating_point() else tensor
