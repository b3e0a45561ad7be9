"""The arguments that audiomentations refuses and a chain file accepts. The engine checks all the others.

A value that has a plain meaning, such as a noise's least amplitude of 0, stays accepted, since users' programs may pass it.
"""

import warnings
from collections.abc import Callable
from typing import Any

from sonoloom._errors import UsageError

MP3_BITRATES = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 192, 224, 256, 320]


class BadArgument(UsageError, AssertionError):
    """audiomentations raises ValueError for some arguments and AssertionError for others, so this is both."""


_Rule = tuple[Callable[[Any], bool], str]
_POSITIVE: _Rule = (lambda value: value > 0, "over 0")
_WITHIN_FULL_SCALE: _Rule = (lambda decibels: decibels <= 0, "at most 0")
_FADE: _Rule = (lambda seconds: seconds == 0 or seconds >= 0.00025, "0, or at least 0.00025 seconds")


def _one_of(*options: Any) -> _Rule:
    return lambda value: value in options, " or ".join(map(repr, options))


_METHOD = _one_of("signalsmith_stretch", "librosa_phase_vocoder")
_RULES: dict[str, dict[str, _Rule]] = {
    "AddBackgroundNoise": {"max_absolute_rms_db": _WITHIN_FULL_SCALE, "noise_transform": (callable, "callable")},
    "AddShortNoises": {"max_absolute_noise_rms_db": _WITHIN_FULL_SCALE, "noise_transform": (callable, "callable")},
    "AdjustDuration": {"duration_samples": _POSITIVE, "duration_seconds": _POSITIVE},
    "Aliasing": {"min_sample_rate": (lambda hertz: hertz >= 2, "at least 2")},
    "Mp3Compression": {"backend": _one_of("fast-mp3-augment", "pydub", "lameenc")},
    "PitchShift": {"method": _METHOD},
    "RepeatPart": {"crossfade_duration": _FADE, "part_transform": (callable, "callable")},
    "Resample": {"min_sample_rate": _POSITIVE},
    "Shift": {"fade_duration": _FADE},
    "TimeMask": {"fade_duration": _FADE},
    "TimeStretch": {"method": _METHOD},
}

_RIVALS = {
    "AddShortNoises": ("signal_gain_db_during_noise", "signal_gain_in_db_during_noise"),
    "AdjustDuration": ("duration_samples", "duration_seconds"),
}


def _problem_with(name: str, given: dict[str, Any]) -> str | None:
    for argument, (holds, wanted) in _RULES.get(name, {}).items():
        if argument in given and not holds(given[argument]):
            return f"{argument} is {given[argument]!r}; it must be {wanted}"
    if name in _RIVALS and all(argument in given for argument in _RIVALS[name]):
        return "give only one of {} and {}".format(*_RIVALS[name])
    for least, most in (("a_min", "a_max"), ("min_sample_rate", "max_sample_rate")):
        if least in given and most in given and given[least] > given[most]:
            return f"{least} is over {most}"
    if name == "Clip" and given.get("a_min", -1) == given.get("a_max", 1):
        return "a_min must be under a_max"
    if name == "Mp3Compression":
        if not any(given.get("min_bitrate", 8) <= bitrate <= given.get("max_bitrate", 64) for bitrate in MP3_BITRATES):
            return f"the range from min_bitrate to max_bitrate must hold one of {MP3_BITRATES}"
        backend, keeps_delay = given.get("backend"), bool(given.get("preserve_delay"))
        if backend == ("pydub" if keeps_delay else "lameenc"):
            return f"the backend {backend!r} needs preserve_delay={not keeps_delay}"
    return None


def check_arguments(name: str, arguments: dict[str, Any]) -> None:
    given = {argument: value for argument, value in arguments.items() if value is not None}
    if problem := _problem_with(name, given):
        raise BadArgument(f"{name}: {problem}.")
    if "signal_gain_in_db_during_noise" in given:
        message = "signal_gain_in_db_during_noise is now called signal_gain_db_during_noise."
        warnings.warn(message, DeprecationWarning, stacklevel=3)
