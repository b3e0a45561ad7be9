"""Transforms that are steps of the engine, and the call that several of them share."""

from __future__ import annotations

import inspect
import json
import reprlib
import zlib
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import torch

from sonoloom._chain import to_json, whole_number
from sonoloom._drop_ins import import_step
from sonoloom._errors import UsageError
from sonoloom._results import Result
from sonoloom._schemas import Step
from sonoloom.torch._seeds import draw_seed
from sonoloom.torch_audiomentations import _engine
from sonoloom.torch_audiomentations.core.transforms_interface import BaseWaveformTransform, regrouped, split_by
from sonoloom.torch_audiomentations.utils.object_dict import ObjectDict

REQUIRED = inspect.Parameter.empty

_AUDIO_ENTRIES = ("background", "ir")  # Of `transform_parameters`.

Values = dict[str, Any]  # What one step of a record drew for one clip.


class Draws(NamedTuple):
    """The seed, the step's id and an example's key give that example's draws again, also when the step runs alone."""

    seed: int
    step_id: str
    keys: list[str]
    frames: int
    entries: dict[str, list[Any]]  # The parameters as they were drawn, to tell which ones a user has changed.


class Parameters(dict[str, Any]):
    """`transform_parameters`. It carries what has no entry, such as a noise, also when it is given to another module."""

    draws: Draws | None = None


class LastRun(NamedTuple):
    """A call whose records have not been read. Reading them waits for a GPU, and few callers want them."""

    seed: int
    text: str
    step_id: str
    keys: list[str]
    clips: list[Result]  # One for each key.
    shape: tuple[int, ...]  # Of the examples as the mode splits them.
    rate: int
    device: Any
    coins: Any  # None if the engine has tossed them.


def digests_of(audio: Any) -> list[int]:
    return [zlib.crc32(example.tobytes()) for example in audio.detach().float().cpu().numpy()]


def _entries_of(parameters: dict[str, Any]) -> dict[str, list[Any]]:
    return {
        name: digests_of(values)
        if name in _AUDIO_ENTRIES
        else values.tolist()
        if hasattr(values, "tolist")
        else list(values)
        for name, values in parameters.items()
        if name != "should_apply" and (isinstance(values, Sequence) or getattr(values, "ndim", 0) > 0)
    }


def _plain(argument: Any) -> Any:
    """A copy that JSON can hold, and that a later change in place leaves alone."""
    if torch.is_tensor(argument):
        return argument.item() if argument.numel() == 1 else argument.tolist()
    return list(argument) if isinstance(argument, list) else argument


class EngineTransform(BaseWaveformTransform):
    """Its arguments are its attributes, and a change to one holds from the next call."""

    # The arguments before `mode`, with their defaults. A class that states them is one of torch-audiomentations'.
    _arguments: ClassVar[dict[str, Any]]
    _default_mode: ClassVar[str] = "per_example"
    _signature: ClassVar[inspect.Signature]
    _original: ClassVar[type[EngineTransform]]

    # The entries of `transform_parameters` that are simply a step's parameters, and their names there.
    _ranges: ClassVar[dict[str, str]] = {}

    # Channels otherwise run as clips of their own with equal draws, so that each has its own level of noise.
    _joins_channels: ClassVar[bool] = False
    _moves_targets: ClassVar[bool] = False
    _runs_alone: ClassVar[bool] = False
    _depends_on_length: ClassVar[bool] = False  # Its step is made anew when the number of frames changes.

    _state: Parameters | LastRun

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_arguments" in vars(cls) and cls.__module__.startswith(__package__):
            common = inspect.signature(BaseWaveformTransform.__init__).parameters.values()
            defaults = {**cls._arguments, **{each.name: each.default for each in common}, "mode": cls._default_mode}
            del defaults["self"]
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            cls._signature = inspect.Signature([inspect.Parameter(n, kind, default=d) for n, d in defaults.items()])
            cls._original = cls
        cls.__signature__ = cls._signature if cls.__init__ is EngineTransform.__init__ else None

    def __init__(self, *arguments: Any, **named: Any) -> None:
        try:
            bound = self._signature.bind(*arguments, **named)
        except TypeError as error:
            raise TypeError(f"{self._original.__name__}() {error}") from None
        bound.apply_defaults()
        super().__init__(**{name: value for name, value in bound.arguments.items() if name not in self._arguments})
        for name in self._arguments:
            setattr(self, name, bound.arguments[name])
        self._known_step: tuple[Any, str] | None = None
        self._check_arguments()

    def _check_arguments(self) -> None:
        _engine.chain_of((self._text(_engine.ANY_RATE, _engine.ANY_RATE), self._original.__name__.lower(), 1))

    def _imported(self, **arguments: Any) -> Step:
        given = arguments or self._own_arguments()
        flags = {name: bool(given[name]) for name in given if isinstance(self._arguments[name], bool)}
        step = import_step("torch_audiomentations", self._original.__name__, given | flags)
        del step["p"]
        return step

    def _step(self, frames: int, rate: int) -> Step:
        return self._imported()

    def _parameters_of(self, drawn: list[Values], shape: tuple[int, ...], rate: int) -> dict[str, Any]:
        """`transform_parameters`, from the values of the examples that were chosen."""
        return {name: torch.tensor([values[ours] for values in drawn]) for name, ours in self._ranges.items()}

    def _audio_of(self, last: LastRun, keys: list[str]) -> dict[str, Any]:
        """The entries that hold the sounds which these examples got."""
        return {}

    def _fixed(self, step: Step, entries: dict[str, Any], frames: int, rate: int) -> Step:
        """The step with one example's changed entries of `transform_parameters` as its settings."""
        return {**step, **{ours: entries[name] for name, ours in self._ranges.items() if name in entries}}

    def _own_arguments(self) -> dict[str, Any]:
        return {name: _plain(getattr(self, name)) for name in self._arguments}

    def _text(self, frames: int, rate: int) -> str:
        key = (self._own_arguments(), frames if self._depends_on_length else 0, rate)
        if self._known_step is None or self._known_step[0] != key:
            self._known_step = key, to_json(self._step(frames, rate))
        return self._known_step[1]

    def _rate_for(self, sample_rate: int | None) -> int:
        is_used = sample_rate and self.is_sample_rate_required()
        return whole_number("sample_rate", sample_rate, 1, 31) if is_used else _engine.ANY_RATE

    def _is_overridden(self) -> bool:
        return any(
            name in vars(self) or getattr(type(self), name) is not getattr(self._original, name)
            for name in ("randomize_parameters", "apply_transform")
        )

    @property
    def transform_parameters(self) -> dict[str, Any]:
        """The draws of the last call. While the transform is frozen, values that are written here are used."""
        if isinstance(self._state, LastRun):
            self._state = self._read(self._state)
        return self._state

    @transform_parameters.setter
    def transform_parameters(self, parameters: dict[str, Any]) -> None:
        self._state = parameters if isinstance(parameters, Parameters) else Parameters(parameters)

    def _read(self, last: LastRun) -> Parameters:
        applied, values = zip(*(_entry_of(clip, last.step_id) for clip in last.clips), strict=True)
        parameters = Parameters(should_apply=torch.tensor(applied) if last.coins is None else last.coins)
        chosen = [index for index, ran in enumerate(applied) if ran]
        if chosen:
            drawn = [values[index] for index in chosen]
            keys = [last.keys[index] for index in chosen]
            parameters.update(self._parameters_of(drawn, last.shape, last.rate), **self._audio_of(last, keys))
            parameters.draws = Draws(last.seed, last.step_id, keys, last.shape[2], _entries_of(parameters))
        for name, each in parameters.items():
            if torch.is_tensor(each) and name not in _AUDIO_ENTRIES:
                parameters[name] = each.to(last.device)
        return parameters

    def __getstate__(self) -> dict[str, Any]:
        parameters = self.transform_parameters
        return {**vars(self), "_state": parameters, "_known_step": None}

    def _augment(self, batch: ObjectDict) -> ObjectDict:
        call = FusedCall(batch)
        call.add(self, is_checked=True)
        return call.finish()

    def _draw_and_apply(self, batch: ObjectDict) -> ObjectDict:
        return super()._draw_and_apply(batch) if self._is_overridden() else self._draw(batch)

    def _draw(self, batch: ObjectDict) -> ObjectDict:
        """Draws for every example that it is given, and applies that."""
        coins = self.transform_parameters.get("should_apply")
        return _run_together([_Member(self, 1, coins)], batch, batch.samples.shape[1])

    def randomize_parameters(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> None:
        parameters: Any = self.transform_parameters
        self._draw(ObjectDict(samples=samples, sample_rate=sample_rate or self.sample_rate, targets=None))
        drawn: Any = self.transform_parameters
        parameters.update(drawn)
        parameters.draws = drawn.draws
        self.transform_parameters = parameters

    def apply_transform(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> ObjectDict:
        """Runs on every example with the present parameters. Those with equal settings share a call of the engine."""
        batch = ObjectDict(samples=samples, sample_rate=sample_rate, targets=targets, target_rate=target_rate)
        examples, _, frames = samples.shape
        rate = self._rate_for(sample_rate or self.sample_rate)
        draws, changed = self._changes(examples, frames)
        text = self._text(frames, rate)
        by_step: dict[str, list[int]] = {}
        for index, entries in enumerate(changed):
            fixed = to_json(self._fixed(json.loads(text), entries, frames, rate)) if entries else text
            by_step.setdefault(fixed, []).append(index)
        output = ObjectDict(
            batch, samples=torch.empty_like(samples), targets=None if targets is None else targets.clone()
        )
        for fixed, places in by_step.items():
            part = ObjectDict(batch, samples=samples[places], targets=None if targets is None else targets[places])
            keys = [draws.keys[index] for index in places]
            part, _ = _run([self], [(fixed, draws.step_id, 1)], part, rate, draws.seed, keys)
            output.samples[places] = part.samples
            if targets is not None:
                output.targets[places] = part.targets
        return output

    def _changes(self, examples: int, frames: int) -> tuple[Draws, list[dict[str, Any]]]:
        """The draws to repeat, and for each example the entries that those would not give."""
        parameters: Any = self.transform_parameters
        entries = _entries_of(parameters)
        if parameters.draws is None or len(parameters.draws.keys) != examples:
            keys = list(map(str, range(examples)))
            parameters.draws = Draws(draw_seed(), self._original.__name__.lower(), keys, frames, {})
        draws: Draws = parameters.draws
        changed: list[dict[str, Any]] = [{} for _ in range(examples)]
        for name, values in entries.items():
            drawn = draws.entries.get(name) if frames == draws.frames else None
            if len(values) == examples:
                for index, value in enumerate(values):
                    if drawn is None or value != drawn[index]:
                        changed[index][name] = value
            elif name in draws.entries or name in self._ranges:
                raise UsageError(f"{type(self).__name__}: {name} has {len(values)} values, for {examples} examples.")
        return draws, changed

    def extra_repr(self) -> str:
        names = [*self._arguments, "mode", "p"]
        return ", ".join(f"{name}={reprlib.repr(getattr(self, name))}" for name in names)


def _entry_of(clip: Result, step_id: str) -> tuple[bool, Values]:
    """Whether the step ran, and what it drew. For a group that is what its first step drew."""
    steps = {step["id"]: step for step in clip.record["steps"]}
    return steps[step_id]["applied"], steps.get(f"{step_id}-1", steps[step_id])["values"]


def _was_changed(clip: Result) -> bool:
    return any(step["applied"] and step["type"] != "Compose" for step in clip.record["steps"])


class _Member(NamedTuple):
    transform: EngineTransform
    p: float
    coins: Any


def _run(
    transforms: list[EngineTransform],
    steps: list[tuple[str, str, float]],
    batch: ObjectDict,
    rate: int,
    seed: int,
    keys: list[str],
) -> tuple[ObjectDict, list[Result]]:
    """One call, with a key for each example of the batch. It gives a record for each."""
    examples, channels, _ = batch.samples.shape
    rows = channels if any(transform._joins_channels for transform in transforms) else 1
    clips_each = channels // rows
    clips = batch.samples.reshape(examples * clips_each, rows, -1)
    repeated = [key for key in keys for _ in range(clips_each)]
    samples, results = _engine.run(_engine.chain_of(*steps), clips, rate, seed, repeated)
    if samples.dtype is torch.float64:
        # The engine works in float32, which would round the clips that no step has touched.
        kept = [index for index, clip in enumerate(results) if not _was_changed(clip)]
        samples[kept] = clips[kept]
    output, results = ObjectDict(batch, samples=samples.reshape(examples, channels, -1)), results[::clips_each]
    # A target of one frame describes the whole clip, so it follows only the channels.
    has_moving_targets = batch.targets is not None and batch.targets.shape[2] > (0 if rows > 1 else 1)
    if has_moving_targets and any(transform._moves_targets for transform in transforms):
        output.targets = _engine.moved_targets(batch, results, keys, rate)
    return output, results


def _run_together(members: list[_Member], batch: ObjectDict, shared_by: int) -> ObjectDict:
    """Makes new draws, one for every `shared_by` rows of audio."""
    examples, channels, frames = batch.samples.shape
    transforms = [member.transform for member in members]
    needs_rate = [transform for transform in transforms if transform.is_sample_rate_required()]
    rate = (needs_rate or transforms)[0]._rate_for(batch.sample_rate)
    steps = [
        (transform._text(frames, rate), f"{transform._original.__name__.lower()}-{place + 1}", p)
        for place, (transform, p, _) in enumerate(members)
    ]
    split = regrouped(batch, examples * channels // shared_by, shared_by)
    shape, seed = tuple(split.samples.shape), draw_seed()
    keys = list(map(str, range(shape[0])))
    output, clips = _run(transforms, steps, split, rate, seed, keys)
    for (transform, _, coins), (text, step_id, _) in zip(members, steps, strict=True):
        transform._state = LastRun(seed, text, step_id, keys, clips, shape, rate, batch.samples.device, coins)
    return regrouped(output, examples, channels)


class FusedCall:
    """Takes transforms in turn, and runs neighbours that split the batch alike in one call of the engine."""

    def __init__(self, batch: ObjectDict) -> None:
        self.batch = batch
        self._members: list[_Member] = []
        self._split = (0, False)
        self._half_type = None

    def add(self, transform: EngineTransform, *, is_checked: bool = False) -> None:
        if not is_checked:
            self.batch = transform._completed(self.batch)
        # Half precision is rounded once at the end, and not after each call.
        if self.batch.samples.dtype in (torch.float16, torch.bfloat16):
            self._half_type = self.batch.samples.dtype
            self.batch = ObjectDict(self.batch, samples=self.batch.samples.float())
        examples, channels, _ = self.batch.samples.shape
        coins = split_by(transform.p_mode, examples, channels)[0]
        draws, shared_by = split_by(transform.mode, examples, channels)
        is_special = transform.are_parameters_frozen or transform._runs_alone or transform._is_overridden()
        if is_special or coins not in (1, draws):
            self.batch = BaseWaveformTransform._augment(transform, self._flush())
            return
        # The engine tosses a coin for each draw. One for the whole batch is tossed here.
        member = _Member(transform, float(transform.p), None)
        if coins < draws:
            head = _engine.draw_random().random() < transform.p
            member = _Member(transform, 1, torch.tensor([head]))
            if not head:
                transform.transform_parameters = {"should_apply": member.coins.to(self.batch.samples.device)}
                return
        split = (shared_by, transform._joins_channels and shared_by > 1)
        if split != self._split:
            self._flush()
        self._members.append(member)
        self._split = split

    def finish(self) -> ObjectDict:
        batch = self._flush()
        return batch if self._half_type is None else ObjectDict(batch, samples=batch.samples.to(self._half_type))

    def _flush(self) -> ObjectDict:
        if self._members:
            members, self._members = self._members, []
            self.batch = _run_together(members, self.batch, self._split[0])
        return self.batch
