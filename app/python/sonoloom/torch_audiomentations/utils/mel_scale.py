"""HTK's mel scale, on which the filters' frequencies are drawn."""

import torch

_MELS_PER_DECADE, _KNEE_HZ = 2595, 700


def convert_frequencies_to_mels(f: torch.Tensor) -> torch.Tensor:
    return (f / _KNEE_HZ + 1).log10() * _MELS_PER_DECADE


def convert_mels_to_frequencies(m: torch.Tensor) -> torch.Tensor:
    return (10 ** (m / _MELS_PER_DECADE) - 1) * _KNEE_HZ
