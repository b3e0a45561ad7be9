"""Convolution of tensors, for transforms of your own. It stays in PyTorch, so that it has gradients."""

import torch

from sonoloom._errors import UsageError


def convolve(signal: torch.Tensor, kernel: torch.Tensor, mode: str = "full") -> torch.Tensor:
    """Along the last dimension, with the modes of numpy.convolve. The other dimensions broadcast."""
    shorter, longer = sorted((signal.shape[-1], kernel.shape[-1]))
    full = longer + shorter - 1
    kept = {"full": full, "same": longer, "valid": longer - shorter + 1}
    if mode not in kept:
        raise UsageError(f'mode is {mode!r}; it may be "full", "same" or "valid".')
    size = 1 << (full - 1).bit_length()  # Powers of two keep the cached FFT plans few.
    product = torch.fft.rfft(signal, size) * torch.fft.rfft(kernel, size)
    return torch.fft.irfft(product, size).narrow(-1, (full - kept[mode]) // 2, kept[mode])
