"""GainTransition, and its ramp alone."""

import numpy as np

from sonoloom.audiomentations import GainTransition

__all__ = ["GainTransition", "get_fade_mask"]


def get_fade_mask(start_level_db: float, end_level_db: float, fade_time_samples: int) -> np.ndarray:
    """Gains that are evenly spaced in decibels."""
    return np.logspace(start_level_db / 20, end_level_db / 20, fade_time_samples, dtype=np.float32)
