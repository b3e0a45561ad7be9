"""Reads an audio file with Sonoloom's decoders."""

import numpy as np

from sonoloom._chain import AnyPath
from sonoloom._warnings import ClipWarning, warn
from sonoloom.audiomentations._engine import read, resample


def load_sound_file(
    file_path: AnyPath,
    sample_rate: int | None,
    mono: bool = True,
    resample_type: str = "auto",
    offset: float = 0.0,
    duration: float | None = None,
) -> tuple[np.ndarray, int]:
    """The samples and their rate, which with None is the file's own. There is one resampler, whatever the type."""
    samples, own_rate = read(file_path, offset, duration, mono)
    if sample_rate is None or sample_rate == own_rate:
        return samples, own_rate
    warn(f'"{file_path}" is at {own_rate} Hz, and resampling it to {sample_rate} Hz takes time', ClipWarning)
    return resample(samples, own_rate, sample_rate), sample_rate
