"""A chain of random transforms, and the ways to call it."""

from __future__ import annotations

import json
import math
import operator
import os
import random
from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

import numpy as np

from sonoloom import _inputs, _native, _notebook, _tensors
from sonoloom._engines import Options, SharedEngine, Size, engine_for
from sonoloom._errors import UsageError
from sonoloom._mistakes import Mistakes
from sonoloom._resources import presets
from sonoloom._results import PaddedResult, Result, naming_clip, wait_for
from sonoloom._schemas import SCHEMAS, steps_within
from sonoloom._warnings import WarningCount

AnyPath = str | os.PathLike[str]

# Seeds for calls that give none. random.seed() does not touch them, and each forked worker gets its own.
_seeds = random.Random()
os.register_at_fork(after_in_child=_seeds.seed)


def to_json(value: object) -> str:
    """Also takes paths, NumPy's numbers, and other kinds of mapping and sequence, such as OmegaConf's."""

    def as_json_value(other: Any) -> Any:
        if isinstance(other, (np.generic, np.ndarray)):
            return other.tolist()
        if isinstance(other, os.PathLike):
            return os.fsdecode(other)
        if isinstance(other, Mapping):
            return dict(other)
        if isinstance(other, Sequence) and not isinstance(other, (bytes, bytearray, memoryview)):
            return list(other)
        raise TypeError(f"A value must be a number, a string, a path, a list or a dict, not a {type(other).__name__}.")

    return json.dumps(value, default=as_json_value, ensure_ascii=False)


def whole_number(name: str, value: Any, least: int, bits: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        if not (isinstance(value, float) and value.is_integer()):
            raise TypeError(f"{name} must be a whole number, not {value!r}.") from None
        number = int(value)
    if number < least or number >> bits:
        raise UsageError(f"{name} is {number}; it may be from {least} to {(1 << bits) - 1}.")
    return number


def _check_seconds(name: str, value: float | None) -> None:
    if value is not None and not 0 <= value <= 1e9:
        raise UsageError(f"{name} is {value}; it may be from 0 to 1e9 seconds.")


def _check_span(offset: float, duration: float | None, audio: Any) -> None:
    _check_seconds("offset", offset)
    _check_seconds("duration", duration)
    if not all(map(_inputs.is_file, audio if isinstance(audio, (list, tuple)) else [audio])):
        raise UsageError("offset and duration are for files; slice an array instead.")


def _key_names(keys: Any, count: int, has_pairs: bool) -> list[str]:
    names = list(map(str, keys.tolist() if hasattr(keys, "tolist") else keys))
    if isinstance(keys, str) or len(names) != count or not has_pairs:
        raise UsageError(f"There are {count} clips, and each needs one key, and one pair if any has.")
    return names


def _speaker_names(speakers: Any, count: int) -> list[str] | None:
    if speakers is None:
        return None
    names = list(map(str, speakers.tolist() if hasattr(speakers, "tolist") else speakers))
    if isinstance(speakers, str) or len(names) != count:
        raise UsageError(f"There are {count} clips, and each needs one speaker.")
    return names


def _restore(text: str, folder: str, options: Options) -> Chain:
    return Chain(_native.parse_chain(text, folder), options)


class Chain:
    """A chain that never changes. Any thread may call it, and it pickles. load(), preset() and from_dict() make one."""

    def __init__(self, native: _native.Chain, options: Options | None = None) -> None:
        if not isinstance(native, _native.Chain):
            raise TypeError("A chain comes from Chain.load(), Chain.preset() or Chain.from_dict().")
        self._native = native
        self._options = options or Options()
        self._checked = False
        self._mistakes = Mistakes()
        # Holding an engine keeps it open. Tensors run on their own card, whatever the options say.
        self._shared = engine_for(self._options)
        self._on_cards: dict[int, SharedEngine] = {}

    @classmethod
    def load(cls, file: AnyPath) -> Chain:
        """Reads a chain file. Its relative paths start from its own folder."""
        return cls(_native.load_chain(os.fsencode(file)))

    @classmethod
    def preset(cls, name: str) -> Chain:
        """One of sonoloom.presets()."""
        files = presets()
        if name not in files:
            raise UsageError(f"There is no preset {name!r}; there are {', '.join(files)}.")
        return cls.load(files[name])

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], folder: AnyPath = ".") -> Chain:
        """Takes what a chain file holds, with or without its "sonoloom" key. Relative paths start from `folder`."""
        return cls(_native.parse_chain(to_json({"sonoloom": 1, **document}), os.path.abspath(folder)))

    def to_dict(self) -> dict[str, Any]:
        """Every value and id, with relative paths made absolute."""
        folder = os.path.abspath(self._native.folder())
        document: dict[str, Any] = json.loads(self._native.to_json(folder))

        def absolute(paths: Any) -> Any:
            if isinstance(paths, list):
                return [absolute(path) for path in paths]
            return (
                paths if paths.startswith(("demo:", "~/")) or paths in ("~", "input:") else os.path.join(folder, paths)
            )

        for step in steps_within(document):
            for parameter in SCHEMAS[step["type"]].parameters.values():
                if parameter.is_paths:
                    step[parameter.name] = absolute(step[parameter.name])
        return document

    def save(self, file: AnyPath) -> None:
        """Writes a chain file that the window and the command line read."""
        self._native.save(os.fsencode(file))

    def using(
        self,
        *,
        device: str | None = None,
        memory: Size | None = None,
        gpu_memory: Size | None = None,
        threads: int | None = None,
    ) -> Chain:
        """The same chain on another device, or under other ceilings. It starts on "cpu", with 1 GiB for each.

        `threads` is how many clips of one call run side by side, within the one ceiling. It starts at 1, and 0 takes
        all usable cores. The samples do not depend on it.
        """
        chosen: dict[str, Any] = {"device": device, "memory": memory, "gpu_memory": gpu_memory}
        if threads is not None:
            chosen["threads"] = whole_number("threads", threads, 0, 12)
        return Chain(self._native, self._options._replace(**{k: v for k, v in chosen.items() if v is not None}))

    def plan(self, seconds: float, sample_rate: int, channels: int = 1) -> dict[str, Any]:
        """An upper bound on the memory for one clip, as `sonoloom-cli plan --json` gives it. It needs no GPU."""
        _check_seconds("seconds", seconds)
        rate = whole_number("sample_rate", sample_rate, 1000, 20)
        rows = whole_number("channels", channels, 1, 9)
        on_cuda = str(self._options.device).startswith("cuda")
        engine = engine_for(self._options._replace(device="cpu") if on_cuda else self._options).get()
        frames = math.floor(seconds * rate + 0.5)
        text = engine.plan(self._native, channels=rows, frames=frames, rate=rate, on_cuda=on_cuda)
        forecast: dict[str, Any] = json.loads(text)
        return forecast

    def warning_counts(self) -> list[WarningCount]:
        """Each kind of warning that this process's calls have had, also through the chains that using() gives.

        It waits for calls that a card is still working on.
        """
        return list(map(WarningCount._make, self._native.warning_counts()))

    @overload
    def __call__(
        self,
        audio: list[Any] | tuple[Any, ...],
        sample_rate: int | None = None,
        *,
        seed: int | None = None,
        keys: Sequence[str] | None = None,
        speakers: Sequence[str] | None = None,
        copy: int = 0,
        pair: Sequence[Any] | None = None,
        errors: Literal["raise", "return"] = "raise",
        detailed: bool = False,
    ) -> list[Any]: ...

    @overload
    def __call__(
        self,
        audio: Any,
        sample_rate: int,
        *,
        lengths: Any,
        seed: int | None = None,
        keys: Sequence[str] | None = None,
        speakers: Sequence[str] | None = None,
        copy: int = 0,
        pair: Any = None,
        detailed: bool = False,
    ) -> PaddedResult: ...

    @overload
    def __call__(
        self,
        audio: Any,
        sample_rate: int | None = None,
        *,
        seed: int | None = None,
        key: str | None = None,
        speaker: str | None = None,
        copy: int = 0,
        offset: float = 0.0,
        duration: float | None = None,
        pair: Any = None,
        detailed: bool = False,
    ) -> Result: ...

    def __call__(
        self,
        audio: Any,
        sample_rate: int | None = None,
        *,
        seed: int | None = None,
        key: str | None = None,
        speaker: str | None = None,
        keys: Sequence[str] | None = None,
        speakers: Sequence[str] | None = None,
        copy: int = 0,
        offset: float = 0.0,
        duration: float | None = None,
        lengths: Any = None,
        pair: Any = None,
        errors: Literal["raise", "return"] = "raise",
        detailed: bool = False,
    ) -> Result | PaddedResult | list[Any]:
        """Augments one clip, a list of clips, or a padded batch.

        A clip is a file, a file's bytes, an audio value of Hugging Face's `datasets`, or an array or tensor of
        (frames,) or (channels, frames). A padded batch is (batch, channels, frames), or with `lengths` also (batch,
        frames). The seed, a clip's key and `copy` fix its draws; with no seed they are new on each call. `offset` and
        `duration` choose a span of a file, in seconds. `pair` is the input's other version, and comes back as the tap
        "pair". `speaker` or `speakers` tell Join and Conversation who speaks. With errors="return", a list has the
        exception where a clip failed.
        """
        is_seeded = seed is not None
        if seed is None:
            seed = _seeds.getrandbits(48)
        elif type(seed) is not int or seed >> 64:
            seed = whole_number("seed", seed, 0, 64)
        if type(copy) is not int or copy >> 63:
            copy = whole_number("copy", copy, 0, 63)
        if type(sample_rate) is int and 0 < sample_rate < 1 << 31:
            rate = sample_rate
        else:
            rate = 0 if sample_rate is None else whole_number("sample_rate", sample_rate, 1, 31)
        if key is not None and type(key) is not str:
            key = str(key)

        # One array is the call that a data loader makes for every clip, so it skips the checks that it cannot fail,
        # and passes no keywords, which would take a few percent of a short clip's time.
        is_plain = type(audio) is np.ndarray and audio.ndim < 3 and pair is None and lengths is None and keys is None
        if is_plain and self._checked and not offset and duration is None and speakers is None:
            clip = [(audio, None, key or "", None if speaker is None else str(speaker))]
            engine = self._shared.opened or self._shared.get()
            output = engine.run(self._native, clip, rate, seed, copy, detailed)[0]
            if isinstance(output, Exception):
                raise output
            if key is None and (is_seeded or audio.ndim == 2):
                self._mistakes.check_clip(audio, (seed, copy) if is_seeded else None)
            return Result(*output)

        settings: dict[str, Any] = {"rate": rate, "seed": seed, "copy": copy, "detailed": detailed}
        is_list = isinstance(audio, (list, tuple))
        audio = list(map(_inputs.unpack, audio)) if is_list else _inputs.unpack(audio)
        if offset or duration is not None:
            _check_span(offset, duration, audio)
            settings["span"] = offset, duration
        if not is_list and lengths is None and getattr(audio, "ndim", 0) != 3:
            if speakers is not None:
                raise UsageError("One clip has a speaker. For speakers, pass a list of clips, or a padded batch.")
            if keys is not None:
                raise UsageError("One clip has a key. For keys, pass a list of clips, or a padded batch with lengths.")
            names = [_inputs.name_of(audio) if key is None else key]
            result = _raise_failures(
                self._run(settings, [audio], [pair], names, None if speaker is None else [str(speaker)])
            )[0]
            if key is None and not names[0]:
                self._mistakes.check_clip(audio, (seed, copy) if is_seeded else None)
            return result

        if key is not None:
            raise UsageError("Several clips need keys=[...], one for each, in place of key.")
        if speaker is not None:
            raise UsageError("Several clips need speakers=[...], one for each, in place of speaker.")
        if errors not in (("raise", "return") if is_list else ("raise",)):
            raise UsageError('errors may be "raise", or for a list of clips "return".')
        if is_list and lengths is not None:
            raise UsageError("lengths is for a padded batch; each clip of a list has its own length.")
        if not is_list and (card := _inputs.card_of(audio)) is not None:
            frames = _inputs.padded_lengths(audio, lengths)
            has_pairs = pair is None or len(_inputs.padded_lengths(pair, lengths)) == len(frames)
            names = _key_names(range(len(frames)) if keys is None else keys, len(frames), has_pairs)
            call = _tensors.Call(self._engine(card), self._native, card, settings)
            padded = call.run_padded(
                audio, pair, None if lengths is None else frames, names, _speaker_names(speakers, len(names))
            )
            if is_seeded and keys is None:
                self._mistakes.check_batch(audio, (seed, copy))
            return padded
        clips = list(audio) if is_list else _unpad(audio, lengths)
        pairs = [None] * len(clips) if pair is None else list(pair) if is_list else _unpad(pair, lengths)
        given = [_inputs.name_of(clip) or str(index) for index, clip in enumerate(clips)] if keys is None else keys
        names = _key_names(given, len(clips), len(pairs) == len(clips))
        results = self._run(settings, clips, pairs, names, _speaker_names(speakers, len(names)))
        if is_seeded and keys is None and not all(map(_inputs.name_of, clips)):
            self._mistakes.check_batch(audio, (seed, copy))
        if errors == "return":
            return list(map(wait_for, results))
        done = _raise_failures(results, names)
        return done if is_list else _padded(done, self._engine(None).threads())

    def _run(
        self, settings: dict[str, Any], clips: list[Any], pairs: list[Any], keys: list[str], speakers: list[str] | None
    ) -> list[Result | Exception]:
        if (
            settings["rate"]
            and clips
            and all(_inputs.is_file(clip) or isinstance(clip, _inputs.Decoded) for clip in clips)
        ):
            raise UsageError("A file has its own sample rate. To change it, put a Resample step in the chain.")
        card = _inputs.card_of(clips[0]) if clips else None
        if card is not None:
            return _tensors.Call(self._engine(card), self._native, card, settings).run_list(
                clips, pairs, keys, speakers
            )
        entries = [
            (_inputs.for_engine(clip), None if pair is None else _inputs.for_engine(_inputs.unpack(pair)), key, speaker)
            for clip, pair, key, speaker in zip(clips, pairs, keys, speakers or [""] * len(keys), strict=True)
        ]
        outputs = self._engine(None).run(self._native, entries, **settings)
        results = [output if isinstance(output, Exception) else Result(*output) for output in outputs]
        for clip, result in zip(clips, results, strict=True):
            if isinstance(result, Result) and _inputs.is_tensor(clip):
                result.samples = _inputs.as_tensor(result.samples)
                result.taps = {name: _inputs.as_tensor(tap) for name, tap in result.taps.items()}
        return results

    def _engine(self, card: int | None) -> _native.Engine:
        if card is not None and card not in self._on_cards:
            self._on_cards[card] = engine_for(self._options._replace(device=f"cuda:{card}", threads=1))
        engine = (self._shared if card is None else self._on_cards[card]).get()
        if not self._checked:
            engine.check(self._native)
            self._checked = True
        return engine

    def __reduce__(self) -> tuple[Any, ...]:
        folder = os.path.abspath(self._native.folder())
        return _restore, (self._native.to_json(folder), folder, self._options)

    def __repr__(self) -> str:
        types = ", ".join(step["type"] for step in self.to_dict()["transforms"])
        return f"<sonoloom.Chain [{types}] on {self._options.device}>"

    def _repr_html_(self) -> str:
        return _notebook.chain_html(self._native)


def _raise_failures(results: list[Any], keys: list[str] | None = None) -> list[Result]:
    for index, result in enumerate(results):
        if isinstance(result, Exception):
            raise result if keys is None else naming_clip(result, index, keys[index])
    return results


def _unpad(batch: Any, lengths: Any) -> list[Any]:
    return [batch[index, ..., :length] for index, length in enumerate(_inputs.padded_lengths(batch, lengths))]


def _padded(results: list[Result], threads: int) -> PaddedResult:
    samples = _inputs.pad([result.samples for result in results], threads)
    lengths = np.array([result.samples.shape[-1] for result in results], np.int64)
    names = dict.fromkeys(name for result in results for name in result.taps)
    taps = {name: _inputs.pad([result.taps.get(name) for result in results], threads) for name in names}
    return PaddedResult(samples, _inputs.as_tensor(lengths) if _inputs.is_tensor(samples) else lengths, taps, results)
