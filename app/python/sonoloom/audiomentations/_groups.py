"""Compose, OneOf and SomeOf. A group is one call of the engine, unless it holds Python code or something frozen."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sonoloom._errors import UsageError
from sonoloom._schemas import Step
from sonoloom.audiomentations._fusion import Node, StepDraw, order_of
from sonoloom.audiomentations._parameters import Values
from sonoloom.audiomentations.core.serialization import Serializable
from sonoloom.audiomentations.core.utils import format_args

Transforms = Sequence[Callable[..., np.ndarray]]
REPR_INDENT_STEP = 2


class BaseCompose(Serializable):
    """The base of groups. A subclass gives __call__()."""

    def __init__(self, transforms: Transforms, p: float = 1.0, shuffle: bool = False) -> None:
        self.transforms = transforms
        self.p = p
        self.shuffle = shuffle
        self.are_parameters_frozen = False
        self.__name__ = "_".join(type(transform).__name__ for transform in transforms)

    def __call__(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        raise NotImplementedError

    def _call_on_children(self, method: str, *arguments: Any) -> None:
        for child in self.transforms:
            if hasattr(child, method):
                getattr(child, method)(*arguments)

    def randomize_parameters(self, samples: Any = None, sample_rate: Any = None, apply_to_children: bool = True) -> Any:
        if apply_to_children:
            self._call_on_children("randomize_parameters", samples, sample_rate)

    def freeze_parameters(self, apply_to_children: bool = True) -> None:
        """Makes later calls use the draws of the last one."""
        self.are_parameters_frozen = True
        if apply_to_children:
            self._call_on_children("freeze_parameters")

    def unfreeze_parameters(self, apply_to_children: bool = True) -> None:
        self.are_parameters_frozen = False
        if apply_to_children:
            self._call_on_children("unfreeze_parameters")

    def to_dict_private(self) -> dict[str, Any]:
        members: Sequence[Any] = self.transforms
        described = [member.to_dict_private() for member in members]
        return {"__class_fullname__": self.get_class_fullname(), "p": self.p, "transforms": described}

    def indented_repr(self, indent: int = REPR_INDENT_STEP) -> str:
        lines = [f"{type(self).__name__}(["]
        for member in self.transforms:
            text = member.indented_repr(indent + REPR_INDENT_STEP) if isinstance(member, BaseCompose) else repr(member)
            lines.append(f"{' ' * indent}{text},")
        return "\n".join([*lines, f"{' ' * (indent - REPR_INDENT_STEP)}], {format_args({'p': self.p})})"])

    def __repr__(self) -> str:
        return self.indented_repr()


class _Group(Node, BaseCompose):
    def _pick(self) -> list[int]:
        """The indexes of the transforms that run, in their order."""
        raise NotImplementedError

    def _settings(self) -> Step:
        raise NotImplementedError

    def _children(self) -> list[Any]:
        return list(self.transforms)

    def _lists(self) -> list[Any]:
        return [self.transforms]

    def _step(self, alone: bool = False) -> Step:
        return {**self._settings(), "p": self.p, "transforms": [child._step() for child in self._children()]}

    def _describe(self, draw: StepDraw) -> Values:
        return {"should_apply": draw.applied, "order": order_of(draw)}

    def _keeps_integers(self) -> bool:
        return all(self._children()[index]._keeps_integers() for index in self.transform_indexes)

    def _choice(self) -> Values:
        """Whether the group ran in the last call and which transforms it chose, in the engine or in Python."""
        return self._parameters() or {"should_apply": True, "order": []}

    def _choose(self) -> Values:
        self._state.last_draw()
        applies = random.random() < self.p
        self._state.parameters = {"should_apply": applies, "order": self._pick() if applies else []}
        return self._state.parameters

    @property
    def should_apply(self) -> bool:
        return bool(self._choice()["should_apply"])

    @should_apply.setter
    def should_apply(self, applies: bool) -> None:
        order = self.transform_indexes or (self._pick() if applies else [])
        self._state.parameters = {"should_apply": applies, "order": order}

    @property
    def transform_indexes(self) -> list[int]:
        return list(self._choice()["order"])

    @transform_indexes.setter
    def transform_indexes(self, indexes: Sequence[int]) -> None:
        self._state.parameters = {"should_apply": self.should_apply, "order": list(indexes)}

    def __call__(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        fused = self._fused()
        draws_in_python = fused.is_root_overridden and self._overrides("randomize_parameters")
        if fused.chain is not None and not draws_in_python and True not in [state.frozen for state in fused.states]:
            output: np.ndarray = fused.adapted(fused.run, samples, sample_rate)
            return output
        if self._frozen_parameters() is None:
            self.randomize_parameters(samples, sample_rate, apply_to_children=False)
        for index in self.transform_indexes if self.should_apply else ():
            samples = self.transforms[index](samples, sample_rate)
        return samples

    def randomize_parameters(self, samples: Any = None, sample_rate: Any = None, apply_to_children: bool = True) -> Any:
        order = self._choose()["order"]
        super().randomize_parameters(samples, sample_rate, apply_to_children)
        return list(order) if isinstance(self, SomeOf) else None


class Compose(_Group):
    """Runs every transform, in order or shuffled."""

    def __init__(self, transforms: Transforms, p: float = 1.0, shuffle: bool = False) -> None:
        super().__init__(transforms, p, shuffle)

    def _pick(self) -> list[int]:
        count = len(self.transforms)
        return random.sample(range(count), count) if self.shuffle else list(range(count))

    def _settings(self) -> Step:
        return {"type": "Compose", "shuffle": bool(self.shuffle)}


class OneOf(_Group):
    """Picks one transform, which still runs only with its own probability."""

    def __init__(self, transforms: Transforms, p: float = 1.0, weights: Sequence[float] | None = None) -> None:
        super().__init__(transforms, p)
        if len(transforms) == 0:
            raise UsageError("OneOf needs at least one transform.")
        if weights is not None and (len(weights) != len(transforms) or min(weights) < 0 or not sum(weights) > 0):
            raise UsageError("weights must have a number of 0 or more for each transform, and not only zeros.")
        self.weights = None if weights is None else [float(weight) for weight in weights]

    @property
    def transform_index(self) -> int:
        return next(iter(self.transform_indexes), 0)

    @transform_index.setter
    def transform_index(self, index: int) -> None:
        self.transform_indexes = [index]

    def _pick(self) -> list[int]:
        return random.choices(range(len(self.transforms)), self.weights)

    def _settings(self) -> Step:
        return {"type": "OneOf", **({} if self.weights is None else {"weights": self.weights})}


class SomeOf(_Group):
    """Picks several transforms: a count, or one drawn from (least, most), where `most` may be None for all."""

    def __init__(self, num_transforms: int | tuple[int, int | None], transforms: Transforms, p: float = 1.0) -> None:
        super().__init__(transforms, p)
        self.num_transforms = num_transforms

    def _counts(self) -> tuple[int, int]:
        wanted, count = self.num_transforms, len(self.transforms)
        least, most = wanted if isinstance(wanted, Sequence) else (wanted, wanted)
        return min(least, count), count if most is None else min(most, count)

    def _pick(self) -> list[int]:
        return sorted(random.sample(range(len(self.transforms)), random.randint(*self._counts())))

    def _settings(self) -> Step:
        return {"type": "SomeOf", "num_transforms": self._counts()}
