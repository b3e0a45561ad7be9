"""Notices calls of a chain that work, and spoil a data set without a word."""

import os
from typing import Any

import numpy as np

from sonoloom import _inputs
from sonoloom._warnings import UsageWarning, warn

_USUAL_CHANNELS = 8

Draws = tuple[int, int]  # A call's seed and copy.

# A call may be repeated once, to check that it repeats. A few single clips, such as a song's stems, may share draws.
_BATCH_CALLS = 3
_DIFFERENT_CLIPS = 8
_WATCHED_CLIPS = 2 * _DIFFERENT_CLIPS


def _fingerprint(audio: Any) -> object:
    """Tells most audio apart, by its shape and a few samples. Reading a card's samples would wait for it."""
    if isinstance(audio, (list, tuple)):
        return len(audio), *map(_fingerprint, (*audio[:1], *audio[-1:]))
    if _inputs.is_path(audio):
        return os.fspath(audio)
    if isinstance(audio, _inputs.Encoded):
        return len(audio.contents), bytes(audio.contents[:: len(audio.contents) // 127 + 1])
    if isinstance(audio, _inputs.Decoded):
        return _fingerprint(audio.samples)
    if _inputs.card_of(audio) is not None:
        return tuple(audio.shape)
    samples: np.ndarray = _inputs.for_engine(audio)
    return samples.shape, samples.flat[:: samples.size // 31 + 1].tobytes()


class _Streak:
    """Calls in a row that have the same seed and copy."""

    def __init__(self, draws: Draws | None = None) -> None:
        self.draws = draws
        self.calls = 1
        self.fingerprints: set[object] = set()

    def continued(self, draws: Draws) -> "_Streak":
        if draws != self.draws:
            return _Streak(draws)
        self.calls += 1
        return self


class Mistakes:
    """What one chain's calls with no key have been like. Each mistake is raised once."""

    def __init__(self) -> None:
        self._raised: set[str] = set()
        self._clips = _Streak()
        self._batches = _Streak()

    def check_clip(self, audio: Any, draws: Draws | None) -> None:
        """For a lone clip that has no name. `draws` is None if the call had no seed."""
        if getattr(audio, "ndim", 0) == 2 and audio.shape[0] > _USUAL_CHANNELS:
            rows, frames = audio.shape
            self._warn_once(
                "channels",
                f"The shape ({rows}, {frames}) is taken as one clip of {rows} channels, which share their draws. For "
                f"{rows} clips pass samples[:, None], or lengths=[...]. For one clip, pass key=... to say so.",
            )
        if draws is None:
            return
        streak = self._clips = self._clips.continued(draws)
        # A data loader comes here for every clip, so only a few are compared.
        if 1 < streak.calls <= _WATCHED_CLIPS:
            streak.fingerprints.add(_fingerprint(audio))
            if len(streak.fingerprints) >= _DIFFERENT_CLIPS:
                self._warn_once(
                    "key",
                    "Every clip gets the same draws, because the calls have one seed and no key. Pass key=... with a "
                    "name for each clip, or leave the seed out. To share draws on purpose, pass the same key.",
                )

    def check_batch(self, audio: Any, draws: Draws) -> None:
        """For a list or a padded batch with a seed."""
        if "keys" in self._raised:
            return
        streak = self._batches = self._batches.continued(draws)
        # Audio on a card cannot be compared with that on the host, and may be a copy of it.
        if _inputs.card_of(audio[0] if isinstance(audio, (list, tuple)) else audio) is None:
            streak.fingerprints.add(_fingerprint(audio))
        if streak.calls >= _BATCH_CALLS or len(streak.fingerprints) > 1:
            self._warn_once(
                "keys",
                "Every batch gets the same draws, because the calls have one seed and no keys. Pass keys=[...] with a "
                "name for each clip, or leave the seed out. To share draws on purpose, pass the same keys.",
            )

    def _warn_once(self, mistake: str, message: str) -> None:
        if mistake not in self._raised:
            self._raised.add(mistake)
            warn(message, UsageWarning)
