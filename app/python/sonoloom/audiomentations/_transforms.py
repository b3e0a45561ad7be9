"""audiomentations' transforms, each made from the schema of the same name."""

import inspect
from typing import Any, ClassVar

import numpy as np

from sonoloom._chain import Chain
from sonoloom._engines import DEFAULT_ENGINE
from sonoloom._errors import UsageError
from sonoloom._schemas import SCHEMAS, Step
from sonoloom.audiomentations._arguments import import_step, signature_of, to_parameters, to_settings
from sonoloom.audiomentations._base import BaseWaveformTransform, as_float32
from sonoloom.audiomentations._fusion import Node, call, runs_in_python, walk


class Transform(Node, BaseWaveformTransform):
    """Its arguments are its attributes, and a change to one holds from the next call."""

    _type: ClassVar[str]
    _signature: ClassVar[inspect.Signature]

    def __init__(self, *arguments: Any, **named: Any) -> None:
        try:
            bound = self._signature.bind(*arguments, **named)
        except TypeError as error:
            raise TypeError(f"{self._type}() {error}") from None
        bound.apply_defaults()
        vars(self).update(bound.arguments)
        self._replay: tuple[Step, Chain] | None = None
        step = self._step()
        if any(parameter.is_paths for parameter in SCHEMAS[self._type].parameters.values()):
            DEFAULT_ENGINE.get().check(Chain.from_dict({"transforms": [step]})._native)

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._signature.parameters}

    def _children(self) -> list[Any]:
        child = getattr(self, SCHEMAS[self._type].children_key, None)
        return [] if child is None else [child]

    def _step(self) -> Step:
        key = SCHEMAS[self._type].children_key
        given = {name: value for name, value in self._arguments().items() if value is not None and name != key}
        step = import_step(self._type, given)
        for child in self._children():
            if any(runs_in_python(node) for node in walk(child)):
                raise UsageError(f"{self._type}: {key} must be made of this module's transforms, not of Python code.")
            step[key] = child._step()
        return step

    def _drawn(self) -> dict[str, Any]:
        draw = self._state.last_draw()
        if draw is None:
            return {"should_apply": None}
        return {"should_apply": draw.applied, **to_parameters(self._type, draw.values)}

    @property
    def parameters(self) -> dict[str, Any]:
        """The draws of the last call. While the transform is frozen, values that are written here are used."""
        self._state.last_draw()
        if self._state.parameters is None:
            self._state.parameters = self._drawn()
        return self._state.parameters

    @parameters.setter
    def parameters(self, parameters: dict[str, Any]) -> None:
        self._state.last_draw()
        self._state.parameters = parameters

    def randomize_parameters(self, samples: np.ndarray, sample_rate: int) -> None:
        self._draw_and_run(samples, sample_rate)

    def _draw_and_run(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        fused = self._fused()
        if fused.chain is None:
            self._step()  # Raises the UsageError about Python code in a nested transform.
        return fused.run(samples, sample_rate)

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        """Runs with the present parameters, whatever the probability is."""
        wanted, drawn = self.parameters, self._drawn()
        changed = {name: value for name, value in wanted.items() if drawn.get(name) != value}
        draw = self._state.last_draw()
        step = {**(draw.step if draw else self._step()), **to_settings(self._type, changed), "p": 1}
        if self._replay is None or self._replay[0] != step:
            self._replay = (step, self._state.chain_of(step))
        output: np.ndarray = call(self._replay[1], samples, sample_rate, draw.seed if draw else 0).samples
        return output

    def __call__(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        if self._state.frozen and self.parameters["should_apply"] is not None:
            return self.apply(samples, sample_rate) if self.parameters["should_apply"] else as_float32(samples)
        if type(self).__module__ != __package__ and self._is_overridden():
            return super().__call__(samples, sample_rate)
        return self._draw_and_run(samples, sample_rate)

    def to_dict_private(self) -> dict[str, Any]:
        given = {name: value for name, value in self._arguments().items() if value is not None}
        return {"__class_fullname__": type(self).__name__, **given}

    def to_dict(self) -> dict[str, Any]:
        return {"transform": self.to_dict_private()}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._arguments().items())})"


def make_class(name: str) -> type[Transform]:
    schema, signature = SCHEMAS[name], signature_of(name)
    described = [f"{parameter.name}: {parameter.help}" for parameter in schema.parameters.values()]
    offered = {argument.removeprefix("min_") for argument in signature.parameters}
    manual = "\n".join([schema.summary, "", *(line for line in described if line.partition(":")[0] in offered)])
    members = {"__module__": __package__, "__doc__": manual, "__signature__": signature, "_signature": signature}
    return type(name, (Transform,), {**members, "_type": name})
