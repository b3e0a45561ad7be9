"""Levels, units, fades and listings of files."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sonoloom._chain import AnyPath
from sonoloom._errors import UsageError
from sonoloom._warnings import UsageWarning, warn

SUPPORTED_EXTENSIONS = (".aac", ".aif", ".aiff", ".flac", ".m4a", ".mp3", ".mp4", ".ogg", ".opus", ".wav")


def format_args(args_dict: Mapping[str, Any]) -> str:
    return ", ".join(f"{k}='{v}'" if isinstance(v, str) else f"{k}={v!s}" for k, v in args_dict.items())


def find_audio_files(
    root_path: AnyPath,
    filename_endings: tuple[str, ...] = SUPPORTED_EXTENSIONS,
    traverse_subdirectories: bool = True,
    follow_symlinks: bool = True,
) -> list[Path]:
    """Absolute paths: a folder's own files by name, and then those of its subfolders."""
    found: list[Path] = []
    for folder, subfolders, names in os.walk(os.path.abspath(root_path), followlinks=follow_symlinks):
        subfolders[:] = sorted(subfolders) if traverse_subdirectories else []
        found += (Path(folder, name) for name in sorted(names) if name.lower().endswith(filename_endings))
    return found


def find_audio_files_in_paths(
    paths: Any,
    filename_endings: tuple[str, ...] = SUPPORTED_EXTENSIONS,
    traverse_subdirectories: bool = True,
    follow_symlinks: bool = True,
) -> list[Path]:
    """`paths` is a file or a folder, or a list, tuple or set of them."""
    found: list[Path] = []
    for path in paths if isinstance(paths, (list, tuple, set)) else [paths]:
        is_file = str(path).lower().endswith(SUPPORTED_EXTENSIONS) and not os.path.isdir(path)
        found += (
            [Path(os.path.abspath(path))]
            if is_file
            else find_audio_files(path, filename_endings, traverse_subdirectories, follow_symlinks)
        )
    return found


def calculate_rms(samples: Any) -> Any:
    """The mean of the channels' RMS levels. It is float32 for float32 samples, so that a gain from it keeps them so."""
    rows = np.asarray(samples)
    level = np.sqrt(np.square(rows, dtype=np.float64).mean(axis=-1)).mean()
    return level.astype(np.float32) if rows.dtype == np.float32 else level


def calculate_rms_without_silence(samples: np.ndarray, sample_rate: int) -> Any:
    """Over the windows of 25 ms that are within a factor of 25 of the loudest."""
    window = max(1, int(0.025 * sample_rate))
    count = max(0, samples.shape[-1] - 1) // window
    windows = samples[..., : count * window].reshape(math.prod(samples.shape[:-1]), count, window)
    levels = np.sqrt(np.square(windows, dtype=np.float64).mean(axis=-1)).mean(axis=0)
    heard = levels[levels > levels.max(initial=0) / 25]
    return calculate_rms(heard if heard.size else samples)


def calculate_desired_noise_rms(clean_rms: Any, snr: float) -> Any:
    return clean_rms / convert_decibels_to_amplitude_ratio(float(snr))


def get_max_abs_amplitude(samples: Any) -> Any:
    return np.abs(np.asarray(samples)).max()


def convert_decibels_to_amplitude_ratio(decibels: Any) -> Any:
    return 10 ** (decibels / 20)


def convert_frequency_to_mel(f: float) -> float:
    return 2595 * math.log10(1 + f / 700)


def convert_mel_to_frequency(m: Any) -> Any:
    return 700 * (10 ** (m / 2595) - 1)


def convert_float_samples_to_int16(y: np.ndarray) -> np.ndarray:
    if y.dtype.kind != "f":
        raise UsageError(f"The samples must be floating-point numbers, and these are {y.dtype}.")
    return (y * 32767).astype(np.int16)


def is_waveform_multichannel(samples: Any) -> bool:
    return len(samples.shape) > 1


def a_weighting_frequency_envelope(n_fft: int, sample_rate: int) -> np.ndarray:
    """The gain of IEC 61672's A curve at each bin, plus 2. audiomentations adds the curve's 2 dB to the linear gain."""
    squared = np.fft.rfftfreq(n_fft, 1 / sample_rate) ** 2
    low, lower_mid, upper_mid, high = (squared + hertz**2 for hertz in (20.6, 107.7, 737.9, 12194))
    return 2 + (12194 * squared) ** 2 / (low * high * np.sqrt(lower_mid * upper_mid))


def get_crossfade_mask_pair(length: int, equal_energy: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """A fade in and a fade out whose squares add up to about 1, or with equal_energy=False whose values do."""
    # Signalsmith's polynomial, as in the engine: "A cheap energy-preserving-ish crossfade", 2021.
    position = np.linspace(0, 1, length)
    arch = position * (1 - position)
    rising = ((position + arch * (1 + (1.4186 if equal_energy else -0.70912) * arch)) ** 2).astype(np.float32)
    return rising, rising[::-1].copy()


def get_crossfade_length(sample_rate: int, crossfade_duration: float) -> int:
    """An even number of frames, which is 0 only for a duration of 0."""
    frames = int(crossfade_duration * sample_rate)
    if frames < 2 and crossfade_duration != 0:
        warn(f"crossfade_duration is too small to last 2 frames at {sample_rate} Hz, and was lengthened", UsageWarning)
        return 2
    return frames + frames % 2
