"""Where audiomentations' constructors and recorded draws do not follow from Sonoloom's schemas."""

import inspect
import json
import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from sonoloom._drop_ins import import_step
from sonoloom._schemas import SCHEMAS, Step
from sonoloom.audiomentations.core.utils import SUPPORTED_EXTENSIONS

_CLASS_LIST = (
    "AddBackgroundNoise AddColorNoise AddGaussianNoise AddGaussianSNR AddShortNoises AdjustDuration AirAbsorption "
    "Aliasing ApplyImpulseResponse BandPassFilter BandStopFilter BitCrush Clip ClippingDistortion Gain GainTransition "
    "HighPassFilter HighShelfFilter Limiter LoudnessNormalization LowPassFilter LowShelfFilter Mp3Compression "
    "Normalize Padding PeakingFilter PitchShift PolarityInversion RepeatPart Resample Reverse RoomSimulator "
    "SevenBandParametricEQ Shift TanhDistortion TimeMask TimeStretch Trim"
)
CLASS_NAMES = _CLASS_LIST.split()

# The order of the arguments, where it is not the schema's followed by p. A range stands for its min_ and max_, unless
# it has a "!". What the schema lacks has its default here, as JSON.
_ARGUMENT_ORDERS = {
    "AddBackgroundNoise": "sounds_path snr_db noise_rms absolute_rms_db noise_transform p lru_cache_size=null",
    "AddColorNoise": "snr_db f_decay p_apply_a_weighting p n_fft=128",
    "AddGaussianSNR": "snr_db p",
    "AddShortNoises": "sounds_path snr_db time_between_sounds noise_rms absolute_noise_rms_db "
    "add_all_noises_with_same_level include_silence_in_noise_rms_estimation burst_probability "
    "pause_factor_during_burst fade_in_time fade_out_time signal_gain_in_db_during_noise=null "
    "signal_gain_db_during_noise=null noise_transform p lru_cache_size=64",
    "AdjustDuration": "duration_samples=null duration_seconds=null padding_mode padding_position p",
    "AirAbsorption": "temperature humidity distance p",
    "ApplyImpulseResponse": "ir_path p lru_cache_size=128 leave_length_unchanged",
    "BandPassFilter": "center_freq bandwidth_fraction rolloff zero_phase p",
    "BandStopFilter": "center_freq bandwidth_fraction rolloff zero_phase p",
    "Clip": "a_min! a_max! p",
    "HighPassFilter": "cutoff_freq rolloff zero_phase p",
    "LowPassFilter": "cutoff_freq rolloff zero_phase p",
    "Mp3Compression": 'bitrate backend="fast-mp3-augment" preserve_delay quality! p',
    "Normalize": "apply_to p",
    "Padding": "mode fraction pad_section p",
    "PitchShift": 'semitones method="signalsmith_stretch" p',
    "Resample": "sample_rate p",
    "RoomSimulator": "size_x size_y size_z absorption_value target_rt60 source_x source_y source_z mic_distance "
    "mic_azimuth mic_elevation calculation_mode use_ray_tracing max_order leave_length_unchanged padding p "
    "ray_tracing_options=null",
    "TimeStretch": 'rate leave_length_unchanged method="signalsmith_stretch" p',
    "Trim": "top_db! p",
}

# audiomentations' other numbers are floats, which shows when a transform is printed.
_WHOLE_NUMBERS = frozenset(
    {"bit_depth", "bitrate", "lru_cache_size", "max_order", "n_fft", "percentile_threshold", "quality", "repeats"}
    | {"rolloff", "sample_rate"}
)

# In audiomentations these draw from NumPy's generator as well as Python's, so numpy.random.seed() must affect them.
SEEDED_BY_NUMPY = frozenset(
    {"AddColorNoise", "AddGaussianNoise", "AddGaussianSNR", "AdjustDuration", "AirAbsorption", "SevenBandParametricEQ"}
    | {"OneOf", *(name for name in SCHEMAS if name.endswith("Filter"))}
)

_SAME_AT_ANY_RATE = frozenset(
    {"AddGaussianNoise", "AddGaussianSNR", "BitCrush", "Clip", "ClippingDistortion", "Gain", "Normalize", "Padding"}
    | {"PolarityInversion", "Reverse", "TanhDistortion", "Trim", "Compose", "OneOf", "SomeOf"}
)

# The name in `parameters` of a value that Sonoloom's record calls otherwise.
_PARAMETER_NAMES = {
    "AddBackgroundNoise": {"absolute_rms_db": "rms_db"},
    "Aliasing": {"sample_rate": "new_sample_rate"},
    "Gain": {"gain_db": "amplitude_ratio"},
    "HighShelfFilter": {"q": "q_factor"},
    "LowShelfFilter": {"q": "q_factor"},
    "PeakingFilter": {"q": "q_factor"},
    "PitchShift": {"semitones": "num_semitones"},
    "Resample": {"sample_rate": "target_sample_rate"},
    "RoomSimulator": {"absorption_value": "absorption_coefficient", "mic_distance": "mic_radius"},
    "Shift": {"shift": "shift_amount"},
    "TanhDistortion": {"distortion": "distortion_amount"},
}
_CONVERSIONS: dict[str, tuple[Callable[[float], float], Callable[[float], float]]] = {
    "amplitude_ratio": (lambda decibels: 10 ** (decibels / 20), lambda ratio: 20 * math.log10(ratio))
}


def signature_of(name: str) -> inspect.Signature:
    schema = SCHEMAS[name]
    paths = [parameter.name for parameter in schema.parameters.values() if parameter.is_paths]
    needed: dict[str, Any] = {"duration_seconds": 1} if name == "AdjustDuration" else dict.fromkeys(paths, ".")
    initial = import_step("audiomentations", name, needed)
    defaults: dict[str, Any] = {}
    for word in _ARGUMENT_ORDERS.get(name, " ".join([*schema.parameters, schema.children_key, "p"])).split():
        argument, _, given = word.rstrip("!").partition("=")
        value = json.loads(given) if given else inspect.Parameter.empty if word in paths else initial.get(argument)
        if argument not in _WHOLE_NUMBERS and type(value) in (int, list):
            value = np.array(value, float).tolist()
        if word in schema.parameters and schema.parameters[word].is_range:
            defaults[f"min_{word}"], defaults[f"max_{word}"] = value if isinstance(value, list) else (value, value)
        else:
            defaults[argument] = value
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature([inspect.Parameter(key, kind, default=value) for key, value in defaults.items()])


def to_parameters(name: str, values: dict[str, Any], only_added: bool = False) -> dict[str, Any]:
    """A record's values, under both libraries' names."""
    parameters = {} if only_added else dict(values)
    for ours, theirs in _PARAMETER_NAMES.get(name, {}).items():
        if ours in values:
            parameters[theirs] = _CONVERSIONS[theirs][0](values[ours]) if theirs in _CONVERSIONS else values[ours]
    if "bandwidth_fraction" in values and "center_freq" in values:
        parameters["bandwidth"] = values["bandwidth_fraction"] * values["center_freq"]
    return parameters


def to_settings(name: str, parameters: dict[str, Any], others: dict[str, Any] | None = None) -> Step:
    """The settings that fix these drawn values, for those that a chain can fix. `others` are the rest of the draw."""
    values, known = dict(parameters), {**(others or {}), **parameters}
    implied = to_parameters(name, known, only_added=True)
    for ours, theirs in _PARAMETER_NAMES.get(name, {}).items():
        if theirs in values:
            values[ours] = _CONVERSIONS[theirs][1](values[theirs]) if theirs in _CONVERSIONS else values[theirs]
    if "bandwidth" in values and values["bandwidth"] != implied.get("bandwidth") and known.get("center_freq"):
        values["bandwidth_fraction"] = values["bandwidth"] / known["center_freq"]
    settings = {}
    for parameter in SCHEMAS[name].parameters.values():
        keys = ("noise_file_path", "ir_file_path") if parameter.is_paths else (parameter.name,)
        for key in keys:
            if key in values and (parameter.is_range or parameter.is_paths):
                settings[parameter.name] = values[key]
    return settings


def may_change_length(step: Step) -> bool:
    always = step["type"] in ("AdjustDuration", "RepeatPart", "Resample", "Trim")
    return always or not step.get("leave_length_unchanged", True) or step.get("preserve_delay", False)


def uses_rate(step: Step) -> bool:
    match step["type"]:
        case "AdjustDuration":
            return not step["duration_samples"]
        case "GainTransition":
            return bool(step["duration_unit"] == "seconds")
        case "Shift" | "TimeMask":
            return bool(step["fade_duration"] or step.get("shift_unit") == "seconds")
    return step["type"] not in _SAME_AT_ANY_RATE


def names_a_list(step: Step) -> bool:
    """Whether its sounds come from a data set's list, whose entries may be parts of files."""
    paths = step.get("sounds_path") or step.get("ir_path", [])
    named = paths if isinstance(paths, list) else [paths]
    return any(not path.lower().endswith(SUPPORTED_EXTENSIONS) and os.path.isfile(path) for path in named)
