"""AddColorNoise, and coloured noise for custom transforms."""

import numpy as np

from sonoloom.audiomentations import NOISE_COLOR_DECAYS, AddColorNoise
from sonoloom.audiomentations.core.utils import a_weighting_frequency_envelope

__all__ = ["NOISE_COLOR_DECAYS", "AddColorNoise", "decay_to_beta", "generate_decaying_white_noise"]


def decay_to_beta(decay: float) -> float:
    """From decibels an octave to the exponent of a power that falls as 1 / f ** beta."""
    return decay / NOISE_COLOR_DECAYS["pink"]


def generate_decaying_white_noise(
    size: int | tuple[int, ...],
    beta: float,
    sample_rate: int,
    apply_a_weighting: bool = False,
    n_fft: int = 64,
    in_db_per_octave: bool = True,
) -> np.ndarray:
    """Noise with an RMS level of 1, from NumPy's generator. It has audiomentations' spectrum, not AddColorNoise's.

    That is white noise through a filter of `n_fft` taps with random phases, whose bin at 0 Hz counts as 1 Hz.
    """
    noise = np.random.standard_normal(size)
    if beta != 0 or apply_a_weighting:
        hertz = np.fft.rfftfreq(n_fft, 1 / sample_rate)
        gains = np.where(hertz > 0, hertz, 1) ** ((decay_to_beta(beta) if in_db_per_octave else beta) / -2)
        gains *= a_weighting_frequency_envelope(n_fft, sample_rate) if apply_a_weighting else 1
        taps = np.fft.irfft(gains * np.exp(2j * np.pi * np.random.random(len(gains))))
        delay = (len(taps) - 1) // 2
        noise = np.apply_along_axis(np.convolve, -1, noise, taps)[..., delay : delay + noise.shape[-1]]
        noise /= np.sqrt(np.square(noise).mean())
    return noise.astype(np.float32)
