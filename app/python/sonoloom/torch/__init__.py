"""A chain as a PyTorch module."""

from sonoloom.torch._augment import Augment, Augmented

__all__ = ["Augment", "Augmented"]
