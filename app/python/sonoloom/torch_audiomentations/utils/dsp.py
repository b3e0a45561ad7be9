"""Levels and decibels."""

from typing import Any

import torch


def calculate_rms(samples: torch.Tensor) -> torch.Tensor:
    """Over the last dimension."""
    return samples.square().mean(-1).sqrt()


def calculate_desired_noise_rms(clean_rms: Any, snr: Any) -> Any:
    return clean_rms * convert_decibels_to_amplitude_ratio(-snr)


def convert_decibels_to_amplitude_ratio(decibels: Any) -> Any:
    return 10 ** (decibels / 20)


def convert_amplitude_ratio_to_decibels(amplitude_ratio: torch.Tensor) -> torch.Tensor:
    return amplitude_ratio.log10() * 20
