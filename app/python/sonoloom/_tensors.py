"""Calls on CUDA tensors. They are ordered on the caller's stream, and return while the card is still working."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sonoloom import _inputs, _native
from sonoloom._results import PaddedResult, Result, naming_clip

_DEFAULT_STREAM = 1  # As DLPack and CUDA both name it.


@contextlib.contextmanager
def _stream_of(tensor: Any) -> Iterator[int]:
    torch = sys.modules.get("torch")
    if not (torch and torch.is_tensor(tensor)):
        yield _DEFAULT_STREAM
        return
    # PyTorch exports only from its current card.
    with torch.cuda.device_of(tensor):
        yield torch.cuda.current_stream().cuda_stream or _DEFAULT_STREAM


@dataclass(frozen=True)
class Call:
    """One call of a chain on a card. `settings` has the rate, seed, copy and detailed that Engine.run() takes."""

    engine: _native.Engine
    chain: _native.Chain
    card: int
    settings: dict[str, Any]

    def run_list(
        self, clips: list[Any], pairs: list[Any], keys: list[str], speakers: list[str] | None
    ) -> list[Result | Exception]:
        entries = [
            (clips[index], pairs[index], [key], None, speakers and [speakers[index]]) for index, key in enumerate(keys)
        ]
        run = self._start(entries, padded=False)
        return [
            run.failures.get(index) or Result(outputs.pop(""), run.rates[index], outputs, run.info(index, keys[index]))
            for index, outputs in enumerate(run.outputs)
        ]

    def run_padded(
        self, batch: Any, pair: Any, lengths: list[int] | None, keys: list[str], speakers: list[str] | None
    ) -> PaddedResult:
        """One tensor goes in and one comes out, so nothing here is done for each clip."""
        run = self._start([(batch, pair, keys, lengths, speakers)], padded=True)
        if run.failures:
            first = min(run.failures)
            raise naming_clip(run.failures[first], first, keys[first])
        taps, frames = dict(run.outputs[0]), np.array(run.lengths[""], np.int64)
        return PaddedResult._with_lazy_clips(
            samples=taps.pop(""),
            lengths=_inputs.as_tensor(frames) if "torch" in sys.modules else frames,
            taps=taps,
            _rates=set(run.rates),
            _has_features=run.has_features,
            _make_clips=lambda: [_clip_of(run, index, key) for index, key in enumerate(keys)],
        )

    def _start(self, entries: list[Any], *, padded: bool) -> _native.TensorRun:
        """Each entry has a tensor, its pair or None, its clips' keys, their lengths or None, and their speakers or None."""
        like = entries[0][0]

        def export(tensor: Any) -> object:
            _inputs.require_card(tensor, self.card)
            return tensor.detach().__dlpack__(stream=stream)

        def allocate(shape: tuple[int, ...], zeroed: bool) -> tuple[Any, object]:
            tensor = like.new_zeros(shape) if zeroed else like.new_empty(shape)
            return tensor, tensor.__dlpack__(stream=stream)

        with _stream_of(like) as stream:
            exported = [(export(clip), None if pair is None else export(pair), *rest) for clip, pair, *rest in entries]
            return self.engine.run_tensors(self.chain, exported, padded, stream, allocate, **self.settings)


def _clip_of(run: _native.TensorRun, index: int, key: str) -> Result:
    lengths = {name: frames[index] for name, frames in run.lengths.items() if frames[index] is not None}
    outputs = {name: run.outputs[0][name][index, ..., :length] for name, length in lengths.items()}
    return Result(outputs.pop(""), run.rates[index], outputs, run.info(index, key))
