"""A step's record as audiomentations' `parameters`.

They hold the values that the engine drew, what follows from those under audiomentations' names, and under "draw" all
that another instance needs to repeat the call.
"""

import json
import math
import random
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sonoloom._chain import to_json
from sonoloom._errors import UsageError
from sonoloom._schemas import Step
from sonoloom.audiomentations._arguments import to_parameters
from sonoloom.audiomentations._engine import loudness_of
from sonoloom.audiomentations._sounds import seconds_of
from sonoloom.audiomentations.core.utils import calculate_rms, get_max_abs_amplitude

Values = dict[str, Any]


class Measures(NamedTuple):
    """Of the samples that went into a step. `level` is the one that the step measures, if it does."""

    frames: int
    rate: int
    level: float | None = None


class Origin(NamedTuple):
    """The seed and the ids of a step and of those within it give the same draws again, also when it runs alone."""

    seed: int
    ids: list[str]
    measures: Measures | None = None
    checksum: int = 0  # Of the values that follow from others. It tells whether the user has changed them.


_LEVELS: dict[str, Callable[[np.ndarray, int], Any]] = {
    "AddColorNoise": lambda clip, _: calculate_rms(clip),
    "AddGaussianSNR": lambda clip, _: calculate_rms(clip),
    "Limiter": lambda clip, _: get_max_abs_amplitude(clip),
    "LoudnessNormalization": loudness_of,
    "Normalize": lambda clip, _: get_max_abs_amplitude(clip),
}
MEASURES_LEVEL = frozenset(_LEVELS)
MEASURES_LENGTH = frozenset(
    {"AddBackgroundNoise", "AddShortNoises", "GainTransition", "Padding", "RepeatPart", "TimeMask"}
)


def measure(name: str, clip: np.ndarray, rate: int) -> Measures | None:
    if name in MEASURES_LEVEL:
        silence = -math.inf if name == "LoudnessNormalization" else 0.0
        return Measures(clip.shape[-1], rate, float(_LEVELS[name](clip, rate)) if clip.size else silence)
    return Measures(clip.shape[-1], rate) if name in MEASURES_LENGTH else None


def numbered(name: str, index: int) -> str:
    """How a record names the values of a step that draws several times."""
    return f"{name}_{index + 1}" if index else name


def _stand_in(step: Step, name: str, draws: random.Random) -> float:
    """For a value that the step's mode leaves unused. audiomentations draws it all the same, and the engine does not."""
    return draws.uniform(*step[name]) if isinstance(step[name], list) else step[name]


def _sounds(values: Values, step: Step, rate: int, draws: random.Random) -> list[Values]:
    sounds: list[Values] = []
    levels: Values = {}
    while numbered("start", index := len(sounds)) in values:
        if not (levels and step["add_all_noises_with_same_level"]):
            levels = {
                theirs: values.get(numbered(ours, index), _stand_in(step, ours, draws))
                for ours, theirs in (("snr_db", "snr_db"), ("absolute_noise_rms_db", "rms_db"))
            }
        start, file = values[numbered("start", index)], values[numbered("file_path", index)]
        seconds = seconds_of(file, rate)
        fades = {name: min(seconds, values[numbered(name, index)]) for name in ("fade_in_time", "fade_out_time")}
        sounds.append({"start": start, "end": start + seconds, "file_path": file, **fades, **levels})
    return sounds


def _room(values: Values, step: Step) -> Values:
    turn, rise = values["mic_azimuth"], values["mic_elevation"]
    direction = -math.cos(rise) * math.sin(turn), math.cos(rise) * math.cos(turn), math.sin(rise)
    derived = {"max_order": step["max_order"]}
    for axis, share in zip("xyz", direction, strict=True):
        size = values[f"size_{axis}"]
        margin = min(step["padding"], size / 2)
        derived[f"mic_{axis}"] = min(
            max(values[f"source_{axis}"] + values["mic_distance"] * share, margin), size - margin
        )
    return derived


def _whole(frames: float) -> int:
    """Rounds down, but not a whole number that was divided and multiplied again."""
    return math.floor(frames + 1e-6)


def _from_measures(values: Values, step: Step, measures: Measures, seed: int) -> Values:
    frames, rate, level = measures.frames, measures.rate, measures.level or 0.0
    match step["type"]:
        case "AddBackgroundNoise":
            is_relative = step["noise_rms"] == "relative"
            ours, theirs = ("absolute_rms_db", "rms_db") if is_relative else ("snr_db", "snr_db")
            return {"duration": frames / rate, theirs: _stand_in(step, ours, random.Random(seed))}
        case "AddColorNoise":
            return {"desired_noise_rms": level / 10 ** (values["snr_db"] / 20)}
        case "AddGaussianSNR":
            return {"noise_std": level / 10 ** (values["snr_db"] / 20)}
        case "AddShortNoises" if "values_left_out" not in values:
            return {"sounds": _sounds(values, step, rate, random.Random(seed))}
        case "GainTransition":
            unit = {"seconds": rate, "samples": 1, "fraction": frames}[step["duration_unit"]]
            gains = {"start_gain_db": values["gain_db"], "end_gain_db": values["gain_db_2"]}
            return {"fade_time_samples": max(3, round(values["duration"] * unit)), **gains}
        case "Limiter":
            reference = 1 if step["threshold_mode"] == "absolute" else level
            return {"threshold": reference * 10 ** (values["threshold_db"] / 20)}
        case "LoudnessNormalization":
            return {"loudness": level}
        case "Normalize":
            return {"max_amplitude": level}
        case "Padding":
            return {"padding_length": round(values["fraction"] * frames)}
        case "RepeatPart":
            return {"part_num_samples": max(1, _whole(values["part_duration"] * rate))}
        case "TimeMask":
            return {"t": _whole(values["band_part"] * frames)}
    return {}


def _derive(values: Values, step: Step, origin: Origin) -> Values:
    """What audiomentations has in `parameters` and a record does not."""
    derived = to_parameters(step["type"], values, only_added=True)
    if step["type"] == "RoomSimulator" and "size_x" in values:
        derived |= _room(values, step)
    if origin.measures is not None:
        derived |= _from_measures(values, step, origin.measures, origin.seed)
    return derived


def _checksum(values: Values, names: Values) -> int:
    return zlib.crc32(json.dumps([values.get(name) for name in sorted(names)], sort_keys=True, default=str).encode())


def describe(applied: bool, values: Values, step: Step, origin: Origin) -> Values:
    if not applied or (step["type"] == "RepeatPart" and "part_start_index" not in values):
        return {"should_apply": False}
    derived = _derive(values, step, origin)
    draw = to_json(origin._replace(checksum=_checksum(derived, derived)))
    return {"should_apply": True, **values, **derived, "draw": draw}


def interpret(parameters: Values, step: Step) -> tuple[Values, Origin | None]:
    """A value may have been written under either library's name. If under both, audiomentations' holds."""
    if "draw" not in parameters:
        return dict(parameters), None
    try:
        seed, ids, measures, checksum = json.loads(parameters["draw"])
        origin = Origin(seed, ids, measures and Measures(*measures), checksum)
    except (TypeError, ValueError):
        raise UsageError(f'{step["type"]}: parameters["draw"] is not what a call left there.') from None
    try:
        derived = _derive(parameters, step, origin)
    except KeyError:  # The user has removed a value, so there is less to follow from.
        derived = {}
    return parameters | (derived if _checksum(parameters, derived) == checksum else {}), origin
