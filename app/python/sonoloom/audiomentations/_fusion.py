"""Runs a whole tree of transforms and groups as one chain, and remembers what each of them drew."""

from __future__ import annotations

import os
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.random  # NumPy would import it on first use, and a child that was forked meanwhile would hang on it.

from sonoloom._chain import AnyPath, Chain
from sonoloom._errors import UsageError
from sonoloom._results import Result
from sonoloom._schemas import Step, steps_within
from sonoloom._warnings import WarningCount
from sonoloom.audiomentations._arguments import SEEDED_BY_NUMPY
from sonoloom.audiomentations._base import as_float32

_FLOAT32 = np.dtype(np.float32)


class StepDraw(NamedTuple):
    """What one step drew in a call. Its seed and id give the same values again, also when the step runs alone."""

    seed: int
    step: Step
    applied: bool
    values: dict[str, Any]


Draw = StepDraw  # Saved pickles, such as checkpoints, may name it so.


class State:
    """What changes as a node is used, apart from its arguments."""

    __slots__ = ("_draw", "edits", "frozen", "fused", "index", "last_chain", "parameters", "run")

    def __init__(self) -> None:
        self.edits = 0
        self.frozen = False
        self.fused: Fused | None = None
        self.last_chain: Chain | None = None
        # The last fused call that the node took part in. Its record is parsed only when last_draw() is called.
        self.run: tuple[int, list[Step], Result] | None = None
        self.index = 0  # Of the node's step in that record.
        self._draw: StepDraw | None = None
        # The draw as users read and write it, under audiomentations' names. None until it is first read.
        self.parameters: dict[str, Any] | None = None

    def chain_of(self, step: Step) -> Chain:
        """All of a node's chains count their warnings together, so that an edit or a replay raises none again."""
        chain = Chain.from_dict({"transforms": [step]})
        if self.last_chain is not None:
            chain._native.share_warnings(self.last_chain._native)
        self.last_chain = chain
        return chain

    def last_draw(self) -> StepDraw | None:
        if self.run is not None:
            seed, steps, result = self.run
            entry = result.record["steps"][self.index]
            self._draw = StepDraw(seed, steps[self.index], entry["applied"], entry["values"])
            self.run = self.parameters = None
        return self._draw

    def __getstate__(self) -> tuple[Any, ...]:
        return self.frozen, self.last_draw(), self.parameters

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        State.__init__(self)
        self.frozen, self._draw, self.parameters = saved


class Node:
    """A transform or a group that the engine can run."""

    _state: State

    def __new__(cls, *_arguments: Any, **_named: Any) -> Any:
        node = super().__new__(cls)
        node._state = State()
        return node

    def __copy__(self) -> Any:
        copied = type(self).__new__(type(self))
        vars(copied).update(vars(self), _state=copied._state)
        copied._state.__setstate__(self._state.__getstate__())
        return copied

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in vars(self) and not name.startswith("_"):
            self._state.edits += 1

    @property
    def are_parameters_frozen(self) -> bool:
        return self._state.frozen

    @are_parameters_frozen.setter
    def are_parameters_frozen(self, frozen: bool) -> None:
        self._state.frozen = frozen

    def _children(self) -> list[Any]:
        raise NotImplementedError

    def _step(self) -> Step:
        """The node as a step of a chain file, without ids. Call it only if nothing within runs in Python."""
        raise NotImplementedError

    def _is_overridden(self) -> bool:
        """Whether a user's subclass changes what a call does."""
        own = [kind for kind in type(self).__mro__ if not kind.__module__.startswith(__package__)]
        return any(name in vars(kind) for kind in own for name in ("__call__", "apply", "randomize_parameters"))

    def to_chain(self) -> Chain:
        """The same transforms as a Sonoloom chain."""
        for node in walk(self):
            if runs_in_python(node):
                raise UsageError(f"{node!r} is Python code, which a chain file cannot hold.")
        step = self._step()
        if step["type"] == "Compose" and step["p"] == 1 and not step["shuffle"]:
            return Chain.from_dict({"transforms": step["transforms"]})
        return Chain.from_dict({"transforms": [step]})

    def save(self, file: AnyPath) -> None:
        """Writes a chain file that the window and the command line read."""
        self.to_chain().save(file)

    def warning_counts(self) -> list[WarningCount]:
        """Each kind of warning that calls of this, and of the transforms within it, have had."""
        chains = [node._state.last_chain for node in walk(self) if isinstance(node, Node)]
        kinds: dict[str, WarningCount] = {}
        for chain in filter(None, dict.fromkeys(chains)):
            for counted in chain.warning_counts():
                known = kinds.get(counted.kind)
                kinds[counted.kind] = known._replace(clips=known.clips + counted.clips) if known else counted
        return list(kinds.values())

    def _fused(self) -> Fused:
        fused = self._state.fused
        if fused is None or fused.is_stale():
            fused = self._state.fused = Fused(self)
        return fused


def runs_in_python(node: Any) -> bool:
    return not isinstance(node, Node) or node._is_overridden()


def walk(node: Any) -> Iterator[Any]:
    yield node
    if isinstance(node, Node):
        for child in node._children():
            yield from walk(child)


def _rank() -> int:
    rank = os.environ.get("RANK", "")
    return int(rank) % 2**32 if rank.isdecimal() else 0


class Fused:
    """A node and all that it holds, turned into one chain. `chain` is None if some of them run in Python."""

    def __init__(self, root: Node) -> None:
        all_nodes = list(walk(root))
        nodes = [node for node in all_nodes if isinstance(node, Node)]
        self.states = [node._state for node in nodes]
        self._edits = [state.edits for state in self.states]
        self._groups = [(node, list(node.transforms)) for node in nodes if hasattr(node, "transforms")]
        self.chain: Chain | None = None
        if any(runs_in_python(node) for node in all_nodes[1:]):
            return
        self.chain = root._state.chain_of(root._step())
        self._steps = list(steps_within(self.chain.to_dict()))
        self._seeded_by_numpy = any(step["type"] in SEEDED_BY_NUMPY for step in self._steps)
        self._process = self._rank = 0

    def is_stale(self) -> bool:
        if self._edits != [state.edits for state in self.states]:
            return True
        for group, children in self._groups:
            if list(group.transforms) != children:
                return True
        return False

    def run(self, samples: Any, sample_rate: int) -> np.ndarray:
        assert self.chain is not None
        # Ranks that were seeded alike would otherwise all draw the same.
        if self._process != os.getpid():
            self._process, self._rank = os.getpid(), _rank()
        seed = random.getrandbits(53) ^ self._rank
        if self._seeded_by_numpy:
            seed ^= int(np.random.random() * 2**53)
        result = call(self.chain, samples, sample_rate, seed)
        output: np.ndarray = result.samples
        result.samples = None
        run = (seed, self._steps, result)
        for index, state in enumerate(self.states):
            state.run, state.index = run, index
        return output


def call(chain: Chain, samples: Any, sample_rate: int, seed: int) -> Result:
    if type(samples) is not np.ndarray or samples.dtype is not _FLOAT32:
        samples = as_float32(samples)
    if samples.ndim > 2:
        raise UsageError(f"samples must be (frames,) or (channels, frames), and their shape is {samples.shape}.")
    # The key is the default one. Giving it says that this is one clip, and that a repeated seed is meant.
    return chain(samples, sample_rate, seed=seed, key="")
