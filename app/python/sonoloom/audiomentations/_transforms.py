"""audiomentations' transforms, each made from the schema of the same name."""

import inspect
import os
import random
from typing import Any, ClassVar

import numpy as np

from sonoloom._chain import Chain
from sonoloom._drop_ins import import_step
from sonoloom._engines import DEFAULT_ENGINE
from sonoloom._errors import UsageError
from sonoloom._schemas import SCHEMAS, Step
from sonoloom.audiomentations._arguments import signature_of
from sonoloom.audiomentations._base import BaseWaveformTransform
from sonoloom.audiomentations._checks import MP3_BITRATES, BadArgument, check_arguments
from sonoloom.audiomentations._engine import LOWEST_RESAMPLED_RATE, resample
from sonoloom.audiomentations._fusion import Node, StepDraw
from sonoloom.audiomentations._parameters import Values, describe
from sonoloom.audiomentations._replay import Replay, origin_of
from sonoloom.audiomentations._samples import floats_as_float32
from sonoloom.audiomentations.core import utils

# These only move samples about, or silence them.
_KEEP_INTEGERS = frozenset({"AdjustDuration", "Padding", "PolarityInversion", "Reverse", "Shift", "TimeMask", "Trim"})


class Transform(Node, BaseWaveformTransform):
    """Its arguments are its attributes, and a change to one holds from the next call."""

    _type: str
    _signature: inspect.Signature
    _folder: str | None = None  # Where its relative paths start.

    def __init__(self, *arguments: Any, **named: Any) -> None:
        try:
            bound = self._signature.bind(*arguments, **named)
        except TypeError as error:
            raise TypeError(f"{self._type}() {error}") from None
        bound.apply_defaults()
        check_arguments(self._type, bound.arguments)
        vars(self).update(bound.arguments)
        try:
            step = self._step(alone=True)
            if any(parameter.is_paths for parameter in SCHEMAS[self._type].parameters.values()):
                DEFAULT_ENGINE.get().check(Chain.from_dict({"transforms": [step]})._native)
        except UsageError as error:
            refusal = BadArgument(str(error))
            vars(refusal).update(vars(error))
            raise refusal from None

    def _argument_names(self) -> list[str]:
        return super()._argument_names() if self._overrides("__init__") else list(self._signature.parameters)

    def _arguments(self) -> dict[str, Any]:
        """As the engine gets them."""
        return {name: getattr(self, name) for name in self._signature.parameters}

    def _children(self) -> list[Any]:
        child = getattr(self, SCHEMAS[self._type].children_key, None)
        return [] if child is None else [child]

    def _lists(self) -> list[Any]:
        return []

    def _step(self, alone: bool = False) -> Step:
        key = SCHEMAS[self._type].children_key
        given = {name: value for name, value in self._arguments().items() if value is not None and name != key}
        step = import_step("audiomentations", self._type, given, self._folder)
        for child in () if alone else self._children():
            step[key] = child._step()
        return step

    def _describe(self, draw: StepDraw) -> Values:
        return describe(draw.applied, draw.values, draw.step, origin_of(draw))

    def _keeps_integers(self) -> bool:
        return self._type in _KEEP_INTEGERS or self.parameters["should_apply"] is False

    @property
    def parameters(self) -> Values:
        """The draws of the last call. While the transform is frozen, values that are written here are used."""
        parameters = self._parameters()
        if parameters is None:
            parameters = self._state.parameters = {"should_apply": None}
        return parameters

    @parameters.setter
    def parameters(self, parameters: Values) -> None:
        self._state.last_draw()
        self._state.parameters = parameters

    def randomize_parameters(self, samples: np.ndarray, sample_rate: int) -> None:
        fused = self._fused()
        added = self._added_parameters() if fused.is_root_overridden else {}
        if not fused.draws_for_all():
            fused = self._alone()
        fused.adapted(fused.run, samples, sample_rate)
        if added:
            self.parameters = added | self.parameters

    def _added_parameters(self) -> Values:
        """What a subclass keeps in `parameters`, which a new draw leaves there."""
        parameters, draw = self.parameters, self._state.last_draw()
        drawn = self._describe(draw) if draw else ["should_apply"]
        return {name: value for name, value in parameters.items() if name not in drawn}

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        """Runs with the present parameters, whatever the probability is."""
        output: np.ndarray = self._alone().adapted(self._apply, samples, sample_rate)
        return output

    def _apply(self, clip: np.ndarray, rate: int) -> np.ndarray:
        if not isinstance(replay := vars(self).get("_replay"), Replay):
            replay = self._replay = Replay()
        return replay.run(self, clip, rate)

    def __call__(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        if self._state.frozen and (parameters := self._frozen_parameters()):
            return self.apply(samples, sample_rate) if parameters["should_apply"] else floats_as_float32(samples)
        fused = self._fused()
        if not fused.is_root_overridden and fused.draws_for_all():
            output: np.ndarray = fused.adapted(fused.run, samples, sample_rate)
            return output
        return super().__call__(samples, sample_rate)


class _OfFiles(Transform):
    """Its files are listed when they are first asked for. If that list is then changed, it replaces the paths."""

    _paths_argument: ClassVar[str] = "sounds_path"
    _files: list[Any] | None = None
    _listed: list[str] | None = None

    def __init__(self, *arguments: Any, **named: Any) -> None:
        self._folder = os.getcwd()
        super().__init__(*arguments, **named)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == self._paths_argument:
            self._folder, self._files, self._listed = os.getcwd(), None, None

    def _get_files(self) -> list[Any]:
        if self._files is None:
            given = getattr(self, self._paths_argument)
            paths = given if isinstance(given, (list, tuple, set)) else [given]
            absolute = [os.path.join(self._folder or "", path) for path in paths]
            self._listed = list(map(str, utils.find_audio_files_in_paths(absolute)))
            self._set_files(list(self._listed))
        assert self._files is not None
        return self._files

    def _set_files(self, files: list[Any]) -> None:
        self._files = files
        self._state.edits += 1

    def _lists(self) -> list[Any]:
        return [self._files]

    def _arguments(self) -> dict[str, Any]:
        paths = getattr(self, self._paths_argument) if self._files in (None, self._listed) else self._files
        return super()._arguments() | {self._paths_argument: sorted(map(str, paths)) if type(paths) is set else paths}


class _OfNoises(_OfFiles):
    sound_file_paths = property(_OfFiles._get_files, _OfFiles._set_files)


class _ShortNoises(_OfNoises):
    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        if vars(self)["signal_gain_db_during_noise"] is None:
            self.signal_gain_db_during_noise = vars(self)["signal_gain_in_db_during_noise"] or 0.0

    def _arguments(self) -> dict[str, Any]:
        arguments = super()._arguments()
        old_name = arguments.pop("signal_gain_in_db_during_noise")
        return arguments | {"signal_gain_db_during_noise": arguments["signal_gain_db_during_noise"] or old_name}


class _OfResponses(_OfFiles):
    _paths_argument = "ir_path"
    ir_files = property(_OfFiles._get_files, _OfFiles._set_files)


class _OfParts(Transform):
    def freeze_parameters(self) -> None:
        super().freeze_parameters()
        self._call_on_part_transform("freeze_parameters")

    def unfreeze_parameters(self) -> None:
        super().unfreeze_parameters()
        self._call_on_part_transform("unfreeze_parameters")

    def _call_on_part_transform(self, method: str) -> None:
        for child in self._children():
            if hasattr(child, method):
                getattr(child, method)()


class _ToRate(Transform):
    """Sensor data needs rates under the least that the engine's step takes. Python draws and applies those."""

    min_sample_rate: int
    max_sample_rate: int
    _lowest: ClassVar[int]
    _rate_parameter: ClassVar[str]

    def _draw_rate(self) -> float:
        raise NotImplementedError

    def _convert(self, clip: np.ndarray, rate: int, new_rate: float) -> np.ndarray:
        raise NotImplementedError

    def _is_overridden(self) -> bool:
        return super()._is_overridden() or (self.min_sample_rate or self._lowest) < self._lowest

    def _arguments(self) -> dict[str, Any]:
        arguments = super()._arguments()
        for name in ("min_sample_rate", "max_sample_rate"):
            arguments[name] = arguments[name] and max(arguments[name], self._lowest)
        return arguments

    def randomize_parameters(self, samples: np.ndarray, sample_rate: int) -> None:
        if (self.min_sample_rate or self._lowest) >= self._lowest:
            super().randomize_parameters(samples, sample_rate)
        else:
            self.parameters = {"should_apply": random.random() < self.p, self._rate_parameter: self._draw_rate()}

    def _apply(self, clip: np.ndarray, rate: int) -> np.ndarray:
        new_rate = self.parameters.get(self._rate_parameter, self._lowest)
        return self._convert(clip, rate, new_rate) if new_rate < self._lowest else super()._apply(clip, rate)


class _Resample(_ToRate):
    _lowest, _rate_parameter = LOWEST_RESAMPLED_RATE, "target_sample_rate"

    def _draw_rate(self) -> float:
        return random.randint(self.min_sample_rate, self.max_sample_rate)

    def _convert(self, clip: np.ndarray, rate: int, new_rate: float) -> np.ndarray:
        return resample(clip, rate, new_rate)


class _Aliasing(_ToRate):
    _lowest, _rate_parameter = 100, "new_sample_rate"

    def _draw_rate(self) -> float:
        mels = map(utils.convert_frequency_to_mel, (self.min_sample_rate, self.max_sample_rate))
        return float(utils.convert_mel_to_frequency(random.uniform(*mels)))

    def _convert(self, clip: np.ndarray, rate: int, new_rate: float) -> np.ndarray:
        fine, coarse = (np.linspace(0, 1, round(clip.shape[-1] * share)) for share in (1, new_rate / rate))
        if min(len(fine), len(coarse)) < 2:
            return clip
        rows = [np.interp(fine, coarse, np.interp(coarse, fine, row)) for row in np.atleast_2d(clip)]
        return np.array(rows, np.float32).reshape(clip.shape)


class _Mp3(Transform):
    SUPPORTED_BITRATES = MP3_BITRATES


_FILTER_TYPES = {
    "lowpass": "LowPassFilter",
    "highpass": "HighPassFilter",
    "bandpass": "BandPassFilter",
    "bandstop": "BandStopFilter",
}


class BaseButterworthFilter(Transform):
    """Takes a `filter_type`, and by keyword the arguments of that type's filter."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        if not hasattr(self, "_type"):
            if (kind := named.pop("filter_type", None)) not in _FILTER_TYPES:
                raise BadArgument(f"filter_type is {kind!r}; it may be {', '.join(_FILTER_TYPES)}.")
            self._type, self._signature = _FILTER_TYPES[kind], signature_of(_FILTER_TYPES[kind])
        super().__init__(*arguments, **named)

    @property
    def filter_type(self) -> str:
        return self._type.removesuffix("Filter").lower()


_BASES: dict[str, type[Transform]] = {
    "AddBackgroundNoise": _OfNoises,
    "AddShortNoises": _ShortNoises,
    "Aliasing": _Aliasing,
    "ApplyImpulseResponse": _OfResponses,
    "Mp3Compression": _Mp3,
    "RepeatPart": _OfParts,
    "Resample": _Resample,
    **dict.fromkeys(_FILTER_TYPES.values(), BaseButterworthFilter),
}


def make_class(name: str) -> type[Transform]:
    schema, signature = SCHEMAS[name], signature_of(name)
    described = [f"{parameter.name}: {parameter.help}" for parameter in schema.parameters.values()]
    offered = {argument.removeprefix("min_") for argument in signature.parameters}
    manual = "\n".join([schema.summary, "", *(line for line in described if line.partition(":")[0] in offered)])
    members = {"__module__": __package__, "__doc__": manual, "__signature__": signature, "_signature": signature}
    return type(name, (_BASES.get(name, Transform),), {**members, "_type": name})
