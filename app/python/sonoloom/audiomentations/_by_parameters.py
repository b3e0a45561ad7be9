"""Applies the values that a chain cannot fix: positions, levels of an earlier clip, and nested Python code.

Each function does what the engine's step does, with the draws given under audiomentations' names.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sonoloom._errors import Error, UsageError
from sonoloom._schemas import Step
from sonoloom._warnings import ClipWarning, warn
from sonoloom.audiomentations._engine import run_quietly
from sonoloom.audiomentations._parameters import Values, numbered
from sonoloom.audiomentations._samples import to_clip
from sonoloom.audiomentations._sounds import read_sound, read_span
from sonoloom.audiomentations.core import utils
from sonoloom.audiomentations.core.utils import convert_decibels_to_amplitude_ratio as to_ratio

_DITHER_RMS = 5e-5


class Call(NamedTuple):
    clip: np.ndarray
    rate: int
    values: Values
    step: Step
    seed: int
    nested: Callable[..., Any] | None  # The noise_transform or part_transform.

    def run(self, clip: np.ndarray, **settings: Any) -> np.ndarray:
        return run_quietly({**self.step, **settings}, clip, self.rate, self.seed)

    def transformed(self, sound: np.ndarray) -> np.ndarray:
        """Always a new array."""
        if self.nested is None:
            return sound.copy()
        output = self.nested(sound.copy(), self.rate)
        if getattr(output, "ndim", 0) != sound.ndim or tuple(output.shape[:-1]) != sound.shape[:-1]:
            given = f"the shape {tuple(output.shape)}" if hasattr(output, "shape") else repr(output)
            raise UsageError(f"{self.step['type']}: {self.nested!r} got the shape {sound.shape}, and gave {given}.")
        return to_clip(output.astype(np.float32) if isinstance(output, np.ndarray) else output)

    def frames(self, name: str, least: float = 0) -> int:
        value = self.values[name]
        if not least <= value < math.inf or value != int(value):
            raise UsageError(f'{self.step["type"]}: parameters["{name}"] is {value}, which is no count of frames.')
        return int(value)


def _rms(samples: np.ndarray) -> float:
    return float(utils.calculate_rms(samples)) if samples.size else 0.0


def _noise_gain(wanted: float, level: float) -> float:
    if level > _DITHER_RMS:
        return wanted / level
    warn("the part of a noise that is heard is silent or only dither, so it was not amplified", ClipWarning)
    return min(1.0, wanted / level) if level else 1.0


def _noise_span(call: Call) -> np.ndarray:
    file = call.values["noise_file_path"]
    begin, frames = (math.floor(call.values[name] * call.rate + 1e-6) for name in ("offset", "duration"))
    try:
        span = read_span(file, call.rate, begin, frames)
    except Error:  # The offset may lie past the end. If the file is at fault, reading all of it says so.
        span = np.zeros(0, np.float32)
    # An offset that was drawn for a longer file gives the end of this one.
    return span if len(span) >= (frames - 1 if begin else 1) else read_sound(file, call.rate)[-frames:]


def _add_background_noise(call: Call) -> np.ndarray:
    noise = np.resize(call.transformed(_noise_span(call)), call.clip.shape[-1])
    is_relative = call.step["noise_rms"] == "relative"
    wanted = _rms(call.clip) / to_ratio(call.values["snr_db"]) if is_relative else to_ratio(call.values["rms_db"])
    return call.clip + np.float32(_noise_gain(wanted, _rms(noise))) * noise


def _trapezoid(frames: int, rise: int, fall: int) -> np.ndarray:
    fades = np.ones((2, frames), np.float32)
    for fade, length in zip(fades, (rise, fall), strict=True):
        fade[:length] = np.linspace(0, 1, min(length, frames))
    return np.minimum(fades[0], fades[1, ::-1])


def _add_short_noises(call: Call) -> np.ndarray:
    clip, rate, mode = call.clip, call.rate, call.step["noise_rms"]
    noise, presence = np.zeros((2, clip.shape[-1]), np.float32)
    whole_level = _rms(clip)
    for drawn in call.values["sounds"]:
        if drawn["end"] <= 0:
            continue
        sound = call.transformed(read_sound(drawn["file_path"], rate))
        start = int(drawn["start"] * rate)
        heard = slice(max(start, 0), min(start + len(sound), len(noise)))
        if heard.start >= heard.stop:
            continue
        kept = slice(heard.start - start, heard.stop - start)
        fades = _trapezoid(len(sound), int(drawn["fade_in_time"] * rate), int(drawn["fade_out_time"] * rate))[kept]
        sound = sound[kept] * fades
        if mode == "absolute":
            wanted = to_ratio(drawn["rms_db"])
        else:
            wanted = (_rms(clip[..., heard]) if mode == "relative" else whole_level) / to_ratio(drawn["snr_db"])
        counts_silence = call.step["include_silence_in_noise_rms_estimation"]
        level = _rms(sound) if counts_silence else float(utils.calculate_rms_without_silence(sound, rate))
        noise[heard] += _noise_gain(wanted, level) * sound
        presence[heard] = np.maximum(presence[heard], fades)
    return clip * to_ratio(presence * call.step["signal_gain_db_during_noise"]) + noise


def _repeat_part(call: Call) -> np.ndarray:
    clip, inserts = call.clip, call.step["mode"] == "insert"
    frames, fade = clip.shape[-1], utils.get_crossfade_length(call.rate, call.step["crossfade_duration"])
    begin = call.frames("part_start_index") - fade // 2
    end = begin + call.frames("part_num_samples", 1) + fade
    if begin < 0 or end > frames + fade // 2:
        warn("the clip is too short for the part, and was left alone", ClipWarning)
        return clip
    padded = np.pad(clip, [(0, 0)] * (clip.ndim - 1) + [(0, fade)])
    pieces, places = [padded[..., :end].copy()], [0, end - fade]
    for _ in range(call.frames("repeats", 1)):
        pieces.append(call.transformed(padded[..., begin:end]))
        if pieces[-1].shape[-1] < 2 * fade:
            raise UsageError("RepeatPart: part_transform left less of the part than two crossfades take.")
        places.append(places[-1] + pieces[-1].shape[-1] - fade)
        if not inserts and places[-1] >= frames:
            break
    pieces.append(padded[..., end - fade if inserts else places[-1] :].copy())

    output = np.zeros((*clip.shape[:-1], places[-1] + pieces[-1].shape[-1]), np.float32)
    for index in range(1, len(pieces) if fade else 0):
        leaving, entering = pieces[index - 1][..., -fade:], pieces[index][..., :fade]
        # Two sides that move together would swell under an equal-energy crossfade.
        resumes = inserts and index == len(pieces) - 1
        are_alike = resumes and abs(np.vdot(leaving, entering)) > np.linalg.norm(leaving) * np.linalg.norm(entering) / 2
        rising, falling = utils.get_crossfade_mask_pair(fade, equal_energy=not are_alike)
        leaving *= falling
        entering *= rising[: entering.shape[-1]]
    for place, piece in zip(places, pieces, strict=True):
        output[..., place : place + piece.shape[-1]] += piece[..., : output.shape[-1] - place]
    return output[..., : output.shape[-1] - fade if inserts else frames]


def _time_mask(call: Call) -> np.ndarray:
    begin, length = call.frames("t0"), call.frames("t")
    output = call.clip.copy()
    span = output[..., begin : begin + length]
    span *= call.run(np.ones(length, np.float32), band_part=1)[: span.shape[-1]]
    return output


def _gain_transition(call: Call) -> np.ndarray:
    begin = call.frames("t0", -math.inf)
    ends = begin, begin + call.frames("fade_time_samples", 1) - 1
    decibels = np.interp(
        np.arange(call.clip.shape[-1]), ends, (call.values["start_gain_db"], call.values["end_gain_db"])
    )
    return call.clip * to_ratio(decibels).astype(np.float32)


def _padding(call: Call) -> np.ndarray:
    return call.run(call.clip, fraction=min(1, call.frames("padding_length") / call.clip.shape[-1]))


_BANDS = ["LowShelfFilter", *["PeakingFilter"] * 5, "HighShelfFilter"]
_BAND_VALUES = ("center_freq", "gain_db", "q")


def _seven_bands(call: Call) -> np.ndarray:
    filters = [
        {"type": band, **{name: call.values[numbered(name, index)] for name in _BAND_VALUES}}
        for index, band in enumerate(_BANDS)
    ]
    return run_quietly({"type": "Compose", "transforms": filters}, call.clip, call.rate)


def _add_gaussian_snr(call: Call) -> np.ndarray:
    step = {"type": "AddGaussianNoise", "id": call.step["id"], "amplitude": 1}
    noise = run_quietly(step, np.zeros_like(call.clip), call.rate, call.seed)
    return call.clip + np.float32(call.values["noise_std"]) * noise


def _add_color_noise(call: Call) -> np.ndarray:
    colour = {"f_decay": call.values["f_decay"], "p_apply_a_weighting": int(call.values["apply_a_weighting"])}
    ones = np.ones_like(call.clip)
    noise = call.run(ones, snr_db=0, **colour) - ones
    return call.clip + np.float32(call.values["desired_noise_rms"]) * noise


def _limiter(call: Call) -> np.ndarray:
    threshold = np.float32(call.values["threshold"])
    if threshold == 0:
        return call.clip
    times = {name: call.values[name] for name in ("attack", "release")}
    if "delay" in call.values:
        # These are audiomentations' own, which has the factor for each frame of a fall by 60 dB in place of its time.
        times = {name: -3 / math.log10(factor) / call.rate for name, factor in times.items()}
    return threshold * call.run(call.clip / threshold, threshold_mode="absolute", threshold_db=0, **times)


def _normalize(call: Call) -> np.ndarray:
    peak = np.float32(call.values["max_amplitude"])
    return call.clip / peak if peak > (0 if call.step["apply_to"] == "all" else 1) else call.clip


def _loudness_normalization(call: Call) -> np.ndarray:
    decibels = call.values["lufs"] - call.values["loudness"]
    return call.clip * np.float32(to_ratio(decibels)) if math.isfinite(decibels) else call.clip


def _gain(call: Call) -> np.ndarray:
    return call.clip * np.float32(call.values["amplitude_ratio"])


class Recipe(NamedTuple):
    apply: Callable[[Call], np.ndarray]
    needs: tuple[str, ...]  # The values that decide the output, with the noise's seed.
    is_exact: bool = False  # It gives the engine's samples to the last bit.


RECIPES = {
    "AddBackgroundNoise": Recipe(_add_background_noise, ("noise_file_path", "offset", "duration", "snr_db", "rms_db")),
    "AddColorNoise": Recipe(_add_color_noise, ("desired_noise_rms", "f_decay", "apply_a_weighting")),
    "AddGaussianSNR": Recipe(_add_gaussian_snr, ("noise_std",)),
    "AddShortNoises": Recipe(_add_short_noises, ("sounds",)),
    "Gain": Recipe(_gain, ("amplitude_ratio",), is_exact=True),
    "GainTransition": Recipe(_gain_transition, ("t0", "fade_time_samples", "start_gain_db", "end_gain_db")),
    "Limiter": Recipe(_limiter, ("threshold", "attack", "release")),
    "LoudnessNormalization": Recipe(_loudness_normalization, ("loudness", "lufs")),
    "Normalize": Recipe(_normalize, ("max_amplitude",)),
    "Padding": Recipe(_padding, ("padding_length",)),
    "RepeatPart": Recipe(_repeat_part, ("part_start_index", "part_num_samples", "repeats")),
    "SevenBandParametricEQ": Recipe(
        _seven_bands, tuple(numbered(name, index) for index in range(len(_BANDS)) for name in _BAND_VALUES)
    ),
    "TimeMask": Recipe(_time_mask, ("t0", "t")),
}
