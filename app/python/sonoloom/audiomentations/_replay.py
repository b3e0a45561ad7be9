"""Runs a transform with the parameters that it has, whether it drew them, another instance did or the user wrote them."""

import copy
from typing import Any

import numpy as np

from sonoloom._chain import Chain
from sonoloom._errors import UsageError
from sonoloom._schemas import SCHEMAS, Step, steps_within
from sonoloom.audiomentations._arguments import names_a_list, to_settings
from sonoloom.audiomentations._by_parameters import RECIPES, Call
from sonoloom.audiomentations._engine import call
from sonoloom.audiomentations._fusion import Fused, Node, StepDraw
from sonoloom.audiomentations._parameters import Origin, Values, interpret, measure


def origin_of(draw: StepDraw) -> Origin:
    return Origin(draw.seed, [step["id"] for step in (draw.step, *steps_within(draw.step))], draw.measures)


def _with_ids(fused: Fused, ids: list[str]) -> Step:
    """The transform as it is now, under the ids that decided its draws."""
    step = copy.deepcopy(fused.steps[0]) if len(fused.steps) > 1 else dict(fused.steps[0])
    steps = [step, *steps_within(step)]
    for index, each in enumerate(steps if ids else ()):
        if index == 0 or len(ids) == len(steps):
            each["id"] = ids[index]
        else:
            del each["id"]
    return step | {"p": 1}


def _without_origin(values: Values) -> Values:
    return {name: value for name, value in values.items() if name != "draw"}


def _wanted(node: Node, step: Step) -> tuple[Values, Origin | None, StepDraw | None]:
    """The node's parameters, the call that they come from, and its draw if that call was the node's own last one."""
    values, origin = interpret(node._parameters() or {}, step)
    own = node._state.last_draw()
    if own and (origin is None or origin[:2] == origin_of(own)[:2]):
        return values, origin_of(own), own
    return values, origin, None


class Replay:
    """The engine repeats a call from its seed, to the last bit. Python takes over only if that draws other values."""

    def __init__(self) -> None:
        self._last: tuple[Step, Chain, list[Step]] | None = None

    def run(self, node: Node, clip: np.ndarray, rate: int) -> np.ndarray:
        fused = node._fused()
        is_whole = fused.chain is not None
        fused = fused if is_whole else node._alone()
        name, nested = fused.steps[0]["type"], next(iter(node._children()), None)
        values, origin, own = _wanted(node, fused.steps[0])
        seed, step = (origin.seed, _with_ids(fused, origin.ids)) if origin else (0, _with_ids(fused, []))
        recipe, key = RECIPES.get(name), SCHEMAS[name].children_key
        has_list = names_a_list(step)
        is_complete = recipe is not None and not has_list and all(each in values for each in recipe.needs)

        # The values that the seed would not draw again. A recipe applies them by itself, if it has all that it needs.
        if is_complete:
            written = {}
        elif own and (recipe or has_list or step == own.step | {"p": 1}):
            drawn = node._describe(own)
            written = {each: value for each, value in values.items() if each not in drawn or drawn[each] != value}
        else:
            written = {} if origin and (recipe or has_list) else values

        if recipe is None or clip.size == 0 or has_list:
            if not is_whole and clip.size:
                raise UsageError(f"{name}: with Python code as its noise_transform, sounds_path cannot name a list.")
            return self._in_engine(node, step | to_settings(name, written, values), clip, rate, seed)[0]

        # A nested transform that took no part in the draw makes its own, as in audiomentations.
        if nested is not None and origin and is_whole:
            is_whole = step[key] == own.step[key] if own else len(origin.ids) == len(fused.steps)
        measures = measure(name, clip, rate)
        if not is_complete or (is_whole and not recipe.is_exact and origin and origin.measures == measures):
            output, draws = self._in_engine(node, step | to_settings(name, written, values), clip, rate, seed)
            found = node._describe(draws[0]._replace(measures=measures))
            values = found | values
            if not all(each in values for each in recipe.needs):  # There was nothing to add, or too much to record.
                if nested is not None and len(draws) == 1 and "values_left_out" in found:
                    raise UsageError(f"{name}: the clip has too many sounds for Python code as their noise_transform.")
                return output
            is_same = all(found.get(each) == values[each] for each in recipe.needs)
            if is_same and is_whole and self._suits_nested(fused.nodes[1:], draws[1:]):
                return output
        alone = {each: value for each, value in step.items() if each != key}
        return recipe.apply(Call(clip, rate, values, alone, seed, nested))

    def _in_engine(
        self, node: Node, step: Step, clip: np.ndarray, rate: int, seed: int
    ) -> tuple[np.ndarray, list[StepDraw]]:
        last = self._last
        if last is None or last[0] != step:
            chain = node._state.chain_of(step)
            last = self._last = step, chain, list(steps_within(chain.to_dict()))
        result = call(last[1], clip, rate, seed)
        entries = zip(last[2], result.record["steps"], strict=True)
        return result.samples, [StepDraw(seed, each, entry["applied"], entry["values"]) for each, entry in entries]

    @staticmethod
    def _suits_nested(nodes: list[Node], draws: list[StepDraw]) -> bool:
        """Whether the nested transforms that are frozen drew what they are frozen to."""
        for node, draw in zip(nodes, draws, strict=True):
            wanted = node._frozen_parameters()
            if wanted and _without_origin(wanted) != _without_origin(node._describe(draw)):
                return False
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return Replay, ()
