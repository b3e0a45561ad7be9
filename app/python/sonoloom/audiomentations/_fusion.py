"""Runs a whole tree of transforms and groups as one chain, and remembers what each of them drew."""

from __future__ import annotations

import os
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.random  # NumPy would import it on first use, and a child that was forked meanwhile would hang on it.

from sonoloom._chain import AnyPath, Chain, whole_number
from sonoloom._errors import UsageError
from sonoloom._results import Result
from sonoloom._schemas import Step, steps_within
from sonoloom._warnings import WarningCount
from sonoloom.audiomentations._arguments import SEEDED_BY_NUMPY, may_change_length, uses_rate
from sonoloom.audiomentations._engine import call, chain_of, run_quietly
from sonoloom.audiomentations._parameters import MEASURES_LENGTH, MEASURES_LEVEL, Measures, Values, measure
from sonoloom.audiomentations._samples import has_integers, like, to_clip

_FLOAT32 = np.dtype(np.float32)
_ANY_RATE = 16000  # For steps that do the same at every rate.


class StepDraw(NamedTuple):
    """What one step drew in a call. Its seed and id give the same values again, also when the step runs alone."""

    seed: int
    step: Step
    applied: bool
    values: Values
    measures: Measures | None = None


Draw = StepDraw  # Saved pickles, such as checkpoints, may name it so.


def order_of(group: StepDraw) -> list[int]:
    """The indexes of the members that a group ran, in their order."""
    ids = [child["id"] for child in group.step["transforms"]]
    chosen = str(group.values.get("chosen", group.values.get("order", ", ".join(ids) if group.applied else "")))
    return [ids.index(name) for name in chosen.split(", ") if name]


def _on_the_clip(step: Step) -> Iterator[Step]:
    """The transforms that get the clip itself, and not a noise or a part of it."""
    if "transforms" not in step:
        yield step
    for child in step.get("transforms", ()):
        yield from _on_the_clip(child)


class Run:
    """One call of a chain. Few callers read what it drew, so nothing is worked out before they do."""

    __slots__ = ("_frames", "_input", "_measures", "_rate", "_result", "_seed", "_steps")

    def __init__(
        self, seed: int, steps: list[Step], result: Result, kept: np.ndarray | None, frames: int, rate: int
    ) -> None:
        """`kept` is the input, unless every step gets `frames` frames and none measures a level."""
        self._seed, self._steps, self._result = seed, steps, result
        self._input, self._frames, self._rate = kept, frames, rate
        self._measures: dict[str, Measures | None] | None = None

    def draw_of(self, index: int) -> StepDraw:
        draw = self._unmeasured(index)
        if not self._measures_input(draw):
            return draw
        if self._measures is None:
            self._measures = self._measure()
        return draw._replace(measures=self._measures.get(draw.step["id"]))

    def _unmeasured(self, index: int) -> StepDraw:
        entry = self._result.record["steps"][index]
        return StepDraw(self._seed, self._steps[index], entry["applied"], entry["values"])

    @staticmethod
    def _measures_input(draw: StepDraw) -> bool:
        return draw.applied and (draw.step["type"] in MEASURES_LEVEL or draw.step["type"] in MEASURES_LENGTH)

    def _measure(self) -> dict[str, Measures | None]:
        """A record does not say what went into each step, so the steps before it run again."""
        draws = {step["id"]: self._unmeasured(index) for index, step in enumerate(self._steps)}

        def ran(step: Step) -> list[StepDraw]:
            draw = draws[step["id"]]
            if "transforms" in step:
                return [each for index in order_of(draw) for each in ran(step["transforms"][index])]
            return [draw] if draw.applied else []

        in_order = ran(self._steps[0])
        clip = self._input
        if clip is None:
            return {draw.step["id"]: Measures(self._frames, self._rate) for draw in in_order}
        while in_order and not self._measures_input(in_order[-1]):
            in_order.pop()
        measures = {}
        for draw in in_order:
            measures[draw.step["id"]] = measure(draw.step["type"], clip, self._rate)
            if draw is not in_order[-1]:
                clip = run_quietly(draw.step, clip, self._rate, self._seed)
        return measures


class State:
    """What changes as a node is used, apart from its arguments."""

    __slots__ = ("_draw", "alone", "edits", "frozen", "fused", "index", "last_chain", "parameters", "run")

    def __init__(self) -> None:
        self.edits = 0
        self.frozen = False
        self.fused: Fused | None = None
        self.alone: Fused | None = None  # Without its nested transform, for when Python calls that.
        self.last_chain: Chain | None = None
        self.run: Run | None = None  # The last fused call that the node took part in, until last_draw() is called.
        self.index = 0  # Of the node's step in that call's record.
        self._draw: StepDraw | None = None
        # The draw as users read and write it, under audiomentations' names. None until it is first read.
        self.parameters: Values | None = None

    def chain_of(self, step: Step) -> Chain:
        """All of a node's chains count their warnings together, so that an edit or a replay raises none again."""
        chain = chain_of(step)
        if self.last_chain is not None:
            chain._native.share_warnings(self.last_chain._native)
        self.last_chain = chain
        return chain

    def last_draw(self) -> StepDraw | None:
        if (run := self.run) is not None:
            self._draw = run.draw_of(self.index)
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

    def _lists(self) -> list[Any]:
        """The lists that _step() depends on, which may be changed in place."""
        raise NotImplementedError

    def _step(self, alone: bool = False) -> Step:
        """The node as a step of a chain file, without ids. Unless it is `alone`, nothing within may run in Python."""
        raise NotImplementedError

    def _describe(self, draw: StepDraw) -> Values:
        raise NotImplementedError

    def _keeps_integers(self) -> bool:
        """Whether integer samples were still integers after the last call, as they are in audiomentations."""
        raise NotImplementedError

    def _parameters(self) -> Values | None:
        """Of the last call, or as they were written. None if there has been neither."""
        draw = self._state.last_draw()
        if self._state.parameters is None and draw is not None:
            self._state.parameters = self._describe(draw)
        return self._state.parameters

    def _frozen_parameters(self) -> Values | None:
        """None if the next call will draw."""
        parameters = self._parameters() if self._state.frozen else None
        return parameters if parameters and parameters["should_apply"] is not None else None

    def _overrides(self, *methods: str) -> bool:
        """Whether a user's subclass has one of these."""
        own = [kind for kind in type(self).__mro__[:-1] if not kind.__module__.startswith(__package__)]
        return any(name in vars(kind) for kind in own for name in methods)

    def _is_overridden(self) -> bool:
        """Whether Python code changes what a call does."""
        return self._overrides("__call__", "apply", "randomize_parameters")

    def to_chain(self) -> Chain:
        """The same transforms as a Sonoloom chain."""
        for node in walk(self):
            if runs_in_python(node):
                raise UsageError(f"{node!r} runs as Python code, which a chain file cannot hold.")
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

    def _alone(self) -> Fused:
        alone = self._state.alone
        if alone is None or alone.is_stale():
            alone = self._state.alone = Fused(self, alone=True)
        return alone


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

    def __init__(self, root: Node, alone: bool = False) -> None:
        all_nodes = [root] if alone else list(walk(root))
        self.nodes = [node for node in all_nodes if isinstance(node, Node)]
        self.states = [node._state for node in self.nodes]
        self.is_root_overridden = root._is_overridden()
        self._edits = [state.edits for state in self.states]
        self._lists = [(live, list(live)) for node in self.nodes for live in node._lists() if isinstance(live, list)]
        self.chain: Chain | None = None
        if any(runs_in_python(node) for node in all_nodes[1:]):
            return
        self.chain = root._state.chain_of(root._step(alone))
        self.steps = list(steps_within(self.chain.to_dict()))
        self._seeded_by_numpy = any(step["type"] in SEEDED_BY_NUMPY for step in self.steps)
        self._process = self._rank = 0
        on_clip = list(_on_the_clip(self.steps[0]))
        self._keeps_input = any(
            step["type"] in MEASURES_LEVEL
            or (
                step["type"] in MEASURES_LENGTH and any(may_change_length(each) for each in on_clip if each is not step)
            )
            for step in on_clip
        )

    def is_stale(self) -> bool:
        if self._edits != [state.edits for state in self.states]:
            return True
        for live, known in self._lists:
            if live != known:
                return True
        return False

    def draws_for_all(self) -> bool:
        """Whether the engine can draw for all that the root holds. What is frozen before its first call still draws."""
        if self.chain is None or len(self.nodes) == 1:
            return self.chain is not None
        return all(node._frozen_parameters() is None for node in self.nodes[1:])

    def adapted(self, work: Callable[[np.ndarray, int], np.ndarray], samples: Any, sample_rate: Any) -> Any:
        """Does `work`, which takes only a clip of float32 and a whole rate, for all that audiomentations takes."""
        if type(sample_rate) is not int:
            sample_rate = self._whole_rate(sample_rate)
        is_float32 = type(samples) is np.ndarray and samples.dtype is _FLOAT32
        if is_float32 and (samples.ndim == 1 or (samples.ndim == 2 and len(samples) <= 8)):
            return work(samples, sample_rate)
        output = work(to_clip(samples), sample_rate)
        return like(samples, output, has_integers(samples) and self.nodes[0]._keeps_integers())

    def _whole_rate(self, sample_rate: Any) -> int:
        if sample_rate is not None:
            return whole_number("sample_rate", sample_rate, 1, 31)
        for step in self.steps:
            if step["p"] > 0 and uses_rate(step):
                raise TypeError(f"{step['type']} needs a sample_rate, and it is None.")
        return _ANY_RATE

    def run(self, clip: np.ndarray, rate: int) -> np.ndarray:
        assert self.chain is not None
        # Ranks that were seeded alike would otherwise all draw the same.
        if self._process != os.getpid():
            self._process, self._rank = os.getpid(), _rank()
        seed = random.getrandbits(53) ^ self._rank
        if self._seeded_by_numpy:
            seed ^= int(np.random.random() * 2**53)
        result = call(self.chain, clip, rate, seed)
        output: np.ndarray = result.samples
        result.samples = None
        # A copy, since the caller may well write the output over the input.
        run = Run(seed, self.steps, result, clip.copy() if self._keeps_input else None, clip.shape[-1], rate)
        for index, state in enumerate(self.states):
            state.run, state.index = run, index
        return output
