"""What a call of a chain returns."""

import io
import json
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sonoloom import _inputs, _native, _notebook
from sonoloom._errors import Error, UsageError, reworded
from sonoloom._warnings import ClipWarning, warn

Segment = tuple[float, float, float, float]


@dataclass(frozen=True)
class TimeMap:
    """Where each moment of the input ended up, in seconds.

    A segment is (input begin, input end, output begin, output end), and is linear between its ends. Input that is cut
    has no segment, and input that is repeated has several.
    """

    segments: list[Segment]

    def to_output(self, seconds: float) -> float | None:
        """The first place at which that moment of the input is heard, if it survives."""
        return _native.to_output(self.segments, seconds)

    def to_input(self, seconds: float) -> float | None:
        """The moment of the input that is heard there, if any is."""
        return _native.to_input(self.segments, seconds)

    def move(self, start: float, end: float) -> list[tuple[float, float]]:
        """The spans of the output, in order, in which a label from `start` to `end` is heard, as a batch moves it.

        Each repeat has a span of its own. A point, whose `start` is its `end`, stays a point.
        """
        return _native.move_label(self.segments, start, end)


@dataclass(frozen=True)
class _CopiedRunInfo:
    """A run's record and time map as plain data, which pickles."""

    plain: str
    with_costs: str
    segments: list[Segment] | None

    def record(self, costs: bool) -> str:
        return self.with_costs if costs else self.plain

    def time_map(self) -> list[Segment] | None:
        return self.segments

    def has_features(self) -> bool:
        return "features" in json.loads(self.plain)

    def key(self) -> str:
        return str(json.loads(self.plain)["input"])

    def wait(self) -> None:
        """There is nothing to wait for, since the run had finished when it was pickled."""


_CopiedOutcome = _CopiedRunInfo  # Saved pickles may name it so.


class Result:
    """One augmented clip. `samples` and the `taps` are float32, and of the input's kind: arrays or tensors."""

    __slots__ = ("_info", "_record", "sample_rate", "samples", "taps")

    def __init__(
        self, samples: Any, sample_rate: int, taps: dict[str, Any] | None, info: _native.RunInfo | _CopiedRunInfo
    ) -> None:
        self.samples = samples
        self.sample_rate = sample_rate
        self.taps = taps or {}
        self._info = info
        self._record: dict[str, Any] | None = None

    @property
    def features(self) -> Any:
        """`samples` by a better name, for a chain that ends in features: (bands, frames)."""
        _require_features(self._info.has_features())
        return self.samples

    @property
    def record(self) -> dict[str, Any]:
        """The seed, the draws and the warnings, as in a batch's manifest."""
        if self._record is None:
            self._record = json.loads(self._info.record(False))
        return self._record

    @property
    def report(self) -> dict[str, Any]:
        """The record with times and bytes, as `apply --report` writes it."""
        report: dict[str, Any] = json.loads(self._info.record(True))
        return report

    @property
    def time_map(self) -> TimeMap:
        segments = self._info.time_map()
        if segments is None:
            raise UsageError("This result was pickled without its time map.")
        return TimeMap(segments)

    def encode(self, format: str = "wav", encoding: str | None = None) -> bytes:
        """The audio as a whole file: "wav", "flac", "ogg", "opus", "mp3" or "aiff".

        `encoding` is "pcm16", "pcm24" or "float". It starts at "pcm16", and lossy formats ignore it.
        """
        if self._info.has_features():
            raise UsageError("The chain makes features, which are not audio. Write them with save('NAME.npy').")
        contents, clipped = _native.encode_audio(self._on_host(), self.sample_rate, format, encoding)
        _warn_of_clipping(clipped)
        return contents

    def save(self, file: str | os.PathLike[str], encoding: str | None = None) -> None:
        """Writes the audio in the format that the extension names, or features as .npy. The file appears whole."""
        if self._info.has_features() != (os.path.splitext(file)[1] == ".npy"):
            raise UsageError(f"{os.fspath(file)}: a name ends in .npy if the chain makes features, and only then.")
        if self._info.has_features():
            contents = io.BytesIO()
            np.save(contents, self._on_host())
            _native.write_file(os.fsencode(file), contents.getvalue())
        else:
            _warn_of_clipping(_native.save_audio(self._on_host(), self.sample_rate, os.fsencode(file), encoding))

    def _on_host(self) -> np.ndarray:
        self._info.wait()
        samples = self.samples if _inputs.card_of(self.samples) is None else self.samples.cpu()
        return np.asarray(_inputs.for_engine(samples))

    def _repr_html_(self) -> str:
        return _notebook.result_html(self._on_host(), self.sample_rate, self.record)

    def __reduce__(self) -> tuple[Any, ...]:
        info = _CopiedRunInfo(self._info.record(False), self._info.record(True), self._info.time_map())
        return Result, (self.samples, self.sample_rate, self.taps, info)

    def __repr__(self) -> str:
        return f"Result(shape={tuple(self.samples.shape)}, sample_rate={self.sample_rate})"


@dataclass(frozen=True)
class PaddedResult:
    """An augmented batch. `samples` and the `taps` are filled up with zeros, and `clips` has each clip's own result."""

    samples: Any
    lengths: Any
    taps: dict[str, Any]
    clips: list[Result]

    @classmethod
    def _with_lazy_clips(cls, **attributes: Any) -> "PaddedResult":
        """A training loop seldom looks at `clips`, so the attribute `_make_clips` makes them when it first does.

        The other fields, `_rates` and `_has_features` are given, so that reading them needs no clips.
        """
        result = object.__new__(cls)
        vars(result).update(attributes)
        return result

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name != "clips" or "_make_clips" not in vars(self):
                raise AttributeError(f"'PaddedResult' object has no attribute {name!r}")
            return vars(self).setdefault("clips", self._make_clips())

    def __reduce__(self) -> tuple[Any, ...]:
        return PaddedResult, (self.samples, self.lengths, self.taps, self.clips)

    @property
    def sample_rate(self) -> int:
        rates: set[int] = vars(self).get("_rates") or {clip.sample_rate for clip in self.clips}
        if len(rates) != 1:
            raise UsageError("The chain gave these clips different sample rates; each of `clips` has its own.")
        return next(iter(rates))

    @property
    def features(self) -> Any:
        """`samples` by a better name, for a chain that ends in features: (batch, bands, frames)."""
        _require_features(vars(self).get("_has_features") or self.clips[0]._info.has_features())
        return self.samples

    @property
    def records(self) -> list[dict[str, Any]]:
        self._finished_infos()
        return [clip.record for clip in self.clips]

    def _finished_infos(self) -> list[Any]:
        """Waits for a card, and raises the first clip's failure."""
        for index, clip in enumerate(self.clips):
            if isinstance(failure := wait_for(clip), Exception):
                raise naming_clip(failure, index, clip._info.key())
        return [clip._info for clip in self.clips]


def wait_for(result: Result | Exception) -> Result | Exception:
    """Waits for a clip on a GPU, and gives its exception if it has failed after all."""
    try:
        if isinstance(result, Result):
            result._info.wait()
    except Error as error:
        return error
    return result


def naming_clip(error: Exception, index: int, key: str) -> Exception:
    return reworded(error, f"Clip {index} ({key}): {error}")


def _warn_of_clipping(samples: int) -> None:
    # The text has no count, so that Python shows it once for each line of the caller's.
    if samples:
        warn('Samples over full scale were clipped. End the chain in Normalize, or pass encoding="float".', ClipWarning)


def _require_features(has_features: bool) -> None:
    if not has_features:
        raise UsageError("The chain has no features block, so its output is the audio in `samples`.")
