"""Draws indexes from NumPy's global generator."""

from collections.abc import Sequence

import numpy as np

from sonoloom._errors import UsageError


class WeightedChoiceSampler:
    """By `weights`, or else evenly among `num_items`."""

    def __init__(self, weights: Sequence[float] | None = None, *, num_items: int | None = None) -> None:
        self.cdf: np.ndarray | None = None
        if weights is not None:
            shares = np.array(weights, np.float64)
            if shares.ndim != 1 or not (shares >= 0).all() or not 0 < shares.sum() < np.inf:
                raise UsageError("weights must be a list of numbers of 0 or more, and not only zeros.")
            sums = shares.cumsum()
            self.cdf, num_items = sums / sums[-1], len(shares)
        if num_items is None or num_items < 1:
            raise UsageError("Without weights, num_items must be 1 or more.")
        self.num_items = int(num_items)

    def sample(self, size: int = 1) -> np.ndarray:
        if size < 1:
            raise UsageError(f"size is {size}; it must be 1 or more.")
        if self.cdf is None:
            return np.random.randint(0, self.num_items, size)
        return self.cdf.searchsorted(np.random.random(size), "right")
