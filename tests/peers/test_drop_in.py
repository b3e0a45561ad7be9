"""sonoloom.audiomentations against the library itself: constructors, parameters, inputs, modules and utilities."""

import importlib
import inspect
import pkgutil
import random
import sys
from pathlib import Path

import audiomentations
import numpy as np
import pytest
import soundfile
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ks_2samp

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "build/python"))
drop_in = importlib.import_module("sonoloom.audiomentations")

RATE = 16000
SAMPLES, OTHER = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 2 * RATE)).astype(np.float32)
# The library needs packages for the first two that the tests do not install.
NAMES = [name for name in drop_in.CLASS_NAMES if name not in ("Mp3Compression", "RoomSimulator")]


def arguments_of(kind):
    parameters = inspect.signature(kind).parameters.values()
    return [(each.name, each.default) for each in parameters if each.kind != each.VAR_KEYWORD]


@pytest.mark.parametrize("name", [name for name, value in vars(audiomentations).items() if inspect.isclass(value)])
def test_has_the_same_arguments_order_and_defaults(name):
    assert arguments_of(getattr(drop_in, name)) == arguments_of(getattr(audiomentations, name))


def test_has_the_same_noise_colours():
    assert drop_in.NOISE_COLOR_DECAYS == pytest.approx(audiomentations.NOISE_COLOR_DECAYS)


@pytest.mark.parametrize("name", ["Gain", "LowPassFilter", "PeakingFilter", "BitCrush", "TanhDistortion", "Aliasing"])
def test_draws_alike_and_takes_over_the_librarys_draws(name):
    random.seed(0)
    np.random.seed(0)
    samples = np.random.uniform(-0.5, 0.5, 200).astype(np.float32)
    theirs, ours = getattr(audiomentations, name)(p=1), getattr(drop_in, name)(p=1)
    their_draws, our_draws = (
        [(transform(samples, 16000), dict(transform.parameters))[1] for _ in range(500)] for transform in (theirs, ours)
    )
    for key in their_draws[0].keys() - {"should_apply"}:
        assert ks_2samp([draw[key] for draw in their_draws], [draw[key] for draw in our_draws]).pvalue > 1e-3, key

    expected = theirs(samples, 16000)
    ours.parameters = dict(theirs.parameters)
    ours.freeze_parameters()
    np.testing.assert_allclose(ours(samples, 16000), expected, atol=1e-4)


def modules(path=""):
    """The library's module and the drop-in's."""
    return [importlib.import_module(package + path) for package in ("audiomentations", "sonoloom.audiomentations")]


@pytest.fixture(scope="module")
def needed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    for name, frames in ("long", 5 * RATE), ("short", RATE // 3):
        soundfile.write(folder / f"{name}.wav", np.random.default_rng(frames).normal(0, 0.1, frames), RATE, "FLOAT")
    dense = {"min_time_between_sounds": 0.1, "max_time_between_sounds": 0.3, "signal_gain_db_during_noise": -6.0}
    return {
        "AddBackgroundNoise": {"sounds_path": folder / "long.wav"},
        "AddShortNoises": {"sounds_path": folder / "short.wav", **dense},
        "AdjustDuration": {"duration_seconds": 5},
        "ApplyImpulseResponse": {"ir_path": folder / "short.wav"},
    }


def pair_of(name, needed, **arguments):
    random.seed(0)
    np.random.seed(0)
    return [getattr(module, name)(**{"p": 1.0, **needed.get(name, {}), **arguments}) for module in modules()]


def assert_same_audio(ours, theirs):
    assert ours.shape == theirs.shape and np.linalg.norm(ours - theirs) <= 1e-4 * np.linalg.norm(theirs)


# The others have noise from their own generators, sound of their own, or draws outside `parameters`.
OWN_SOUND = ("AddColorNoise", "AddGaussianNoise", "AddGaussianSNR", "PitchShift", "TimeStretch", "Resample")
SAME_SOUND = [name for name in NAMES if name not in (*OWN_SOUND, "SevenBandParametricEQ", "AirAbsorption")]


@pytest.mark.parametrize("name", SAME_SOUND)
def test_the_librarys_parameters_give_its_audio_on_this_clip_and_the_next(name, needed):
    theirs, ours = pair_of(name, needed)
    theirs.randomize_parameters(SAMPLES, RATE)
    ours.parameters = dict(theirs.parameters)
    for transform in theirs, ours:
        transform.freeze_parameters()
    for clip in SAMPLES, np.tile(OTHER, 2) / 2:
        assert_same_audio(ours(clip, RATE), theirs(clip, RATE))


@pytest.mark.parametrize("name", NAMES)
def test_the_library_finds_what_it_needs_in_our_parameters(name, needed):
    theirs, ours = pair_of(name, needed)
    theirs.randomize_parameters(SAMPLES, RATE)
    first = ours(SAMPLES, RATE)
    assert theirs.parameters.keys() - ours.parameters.keys() == ({"delay"} if name == "Limiter" else set())
    if name in SAME_SOUND and name != "Limiter":
        theirs.parameters = ours.parameters
        for transform in theirs, ours:
            transform.freeze_parameters()
        assert_same_audio(first, theirs(SAMPLES, RATE))
        assert_same_audio(ours(np.tile(OTHER, 2) / 2, RATE), theirs(np.tile(OTHER, 2) / 2, RATE))


@pytest.mark.parametrize(("name", "key"), [("AddGaussianSNR", "noise_std"), ("AddColorNoise", "desired_noise_rms")])
def test_frozen_noise_keeps_its_level_on_a_quieter_clip(name, key):
    for transform in pair_of(name, {}):
        transform(SAMPLES, RATE)
        transform.freeze_parameters()
        added = transform(OTHER / 10, RATE) - OTHER / 10
        assert np.sqrt(np.mean(added**2)) == pytest.approx(transform.parameters[key], rel=0.02)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("AddBackgroundNoise", {"noise_rms": "absolute"}),
        ("AddShortNoises", {"noise_rms": "relative", "include_silence_in_noise_rms_estimation": False}),
        ("AddShortNoises", {"noise_rms": "absolute"}),
        ("RepeatPart", {"mode": "insert"}),
        ("RepeatPart", {"mode": "replace", "min_repeats": 9, "max_repeats": 9}),
    ],
)
def test_a_nested_callable_gives_the_librarys_audio(name, arguments, needed):
    key = "part_transform" if name == "RepeatPart" else "noise_transform"
    theirs, ours = pair_of(name, needed, **arguments, **{key: lambda sound, _rate: np.tanh(9 * sound[::-1])})
    output = ours(SAMPLES, RATE)
    theirs.parameters = ours.parameters
    theirs.freeze_parameters()
    assert_same_audio(output, theirs(SAMPLES, RATE))


# The library refuses these. The first release took them, and they have a plain meaning.
MEANINGFUL = {
    "min_amplitude": [0],
    "burst_probability": [0],
    "max_absolute_noise_rms_db": [0],
    "min_distance": [0],
    "min_duration": [0],
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", drop_in.CLASS_NAMES)
def test_refuses_each_argument_that_the_library_refuses_with_the_same_exception(name, needed):
    refused = 0
    for argument, default in arguments_of(getattr(drop_in, name)):
        if argument.endswith(("_path", "_transform", "lru_cache_size")):
            continue
        for value in ["other"] if isinstance(default, str) else [-1000, -1, 0, 0.0001, 1.5, 7, 15, 66, 1000]:
            arguments = needed.get(name, {}) | {argument: value}
            try:
                getattr(audiomentations, name)(**arguments)
            except (ValueError, AssertionError) as error:
                if value in MEANINGFUL.get(argument, []):
                    getattr(drop_in, name)(**arguments)
                    continue
                refused += 1
                with pytest.raises(type(error)):
                    getattr(drop_in, name)(**arguments)
    assert refused


@pytest.mark.parametrize("name", ["LowPassFilter", "HighPassFilter", "BandPassFilter", "BandStopFilter"])
@pytest.mark.parametrize(("rate", "hertz", "rolloff"), [(RATE, 1000, 120), (RATE, 2000, 192), (100, 0.5, 24)])
def test_steep_filters_and_slow_sensors(name, rate, hertz, rolloff):
    fixed = {"center_freq": hertz, "bandwidth_fraction": 0.5} if "Band" in name else {"cutoff_freq": hertz}
    ranges = {f"{end}_{key}": value for key, value in (fixed | {"rolloff": rolloff}).items() for end in ("min", "max")}
    theirs, ours = pair_of(name, {}, **ranges)
    assert_same_audio(ours(SAMPLES, rate), theirs(SAMPLES, rate))


@pytest.mark.parametrize(
    ("name", "arguments", "samples", "rate"),
    [
        ("Gain", {"min_gain_db": 3, "max_gain_db": 3}, torch.from_numpy(SAMPLES), RATE),
        ("PolarityInversion", {}, torch.from_numpy(SAMPLES).reshape(2, -1).half(), None),
        ("PolarityInversion", {}, torch.arange(9), None),
        ("Reverse", {}, (SAMPLES * 30000).astype(np.int16), None),
        ("Normalize", {}, SAMPLES.reshape(4, 2, -1), None),
        ("Aliasing", {"min_sample_rate": 30, "max_sample_rate": 30}, SAMPLES.reshape(2, -1), 100),
        ("TimeMask", {"min_band_part": 0.2, "mask_location": "end", "fade_duration": 0.5}, SAMPLES, 50.0),
    ],
)
def test_takes_and_gives_what_the_library_does(name, arguments, samples, rate):
    theirs, ours = (transform(samples, rate) for transform in pair_of(name, {}, **arguments))
    assert type(ours) is type(theirs) and ours.dtype == theirs.dtype
    assert_same_audio(np.asarray(ours, float), np.asarray(theirs, float))


def test_pink_noise_is_stronger_above_100_hz_as_the_manual_says():
    pink = audiomentations.NOISE_COLOR_DECAYS["pink"]
    decibels = []
    for add in pair_of("AddColorNoise", {}, min_snr_db=0, max_snr_db=0, min_f_decay=pink, max_f_decay=pink):
        spectra = np.abs(np.fft.rfft([add(SAMPLES[:RATE], RATE) - SAMPLES[:RATE] for _ in range(400)])) ** 2
        decibels.append(np.mean(10 * np.log10(spectra[:, 101:].sum(axis=1))))
    assert decibels[1] - decibels[0] == pytest.approx(3.6, abs=0.4)


MODULES = [
    f".{package}.{module.name}"
    for package in ("core", "augmentations")
    for module in pkgutil.iter_modules(getattr(audiomentations, package).__path__)
]


@pytest.mark.parametrize("path", MODULES)
def test_each_module_has_the_librarys_functions_and_classes(path):
    theirs, ours = modules(path)
    defined = {
        name: value for name, value in vars(theirs).items() if getattr(value, "__module__", 0) == theirs.__name__
    }
    assert defined
    for name in defined.keys() - {"SerializableMeta", "CombinedMeta"}:
        if inspect.isclass(defined[name]):
            assert getattr(ours, name) is getattr(drop_in if hasattr(audiomentations, name) else ours, name)
        else:
            assert arguments_of(getattr(ours, name)) == arguments_of(defined[name])


@pytest.mark.parametrize(
    ("path", "name", "arguments"),
    [
        (".core.utils", "calculate_rms", [np.stack([SAMPLES, OTHER / 5])]),
        (".core.utils", "calculate_rms_without_silence", [SAMPLES * np.linspace(0, 1, 2 * RATE, dtype="f") ** 4, RATE]),
        (".core.utils", "calculate_desired_noise_rms", [0.3, 7]),
        (".core.utils", "get_max_abs_amplitude", [SAMPLES - 0.1]),
        (".core.utils", "convert_float_samples_to_int16", [SAMPLES]),
        (".core.utils", "convert_frequency_to_mel", [440]),
        (".core.utils", "convert_mel_to_frequency", [440]),
        (".core.utils", "a_weighting_frequency_envelope", [64, RATE]),
        (".core.utils", "get_crossfade_mask_pair", [50]),
        (".core.utils", "get_crossfade_mask_pair", [51, False]),
        (".core.utils", "get_crossfade_length", [44100, 0.01]),
        (".augmentations.gain_transition", "get_fade_mask", [-9, 3, 20]),
        (".augmentations.add_color_noise", "decay_to_beta", [-6]),
        (".augmentations.add_color_noise", "generate_decaying_white_noise", [(2, 500), -3, RATE, True]),
        (".augmentations.add_color_noise", "generate_decaying_white_noise", [500, 2, RATE, False, 32, False]),
        (".augmentations.air_absorption", "next_power_of_2", [129]),
    ],
)
def test_utilities_give_the_librarys_values(path, name, arguments):
    theirs, ours = ((np.random.seed(0), getattr(module, name)(*arguments))[1] for module in modules(path))
    assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)


def test_finds_and_loads_files(needed):
    file = needed["AddBackgroundNoise"]["sounds_path"]
    theirs, ours = (module.find_audio_files_in_paths([file.parent, file]) for module in modules(".core.utils"))
    assert ours == theirs
    loaders = modules(".core.audio_loading_utils")
    theirs, ours = (module.load_sound_file(file, None, offset=0.5, duration=1) for module in loaders)
    assert_array_equal(ours[0], theirs[0])
    with pytest.warns(UserWarning, match="resampl"):
        theirs, ours = (module.load_sound_file(file, 22050) for module in loaders)
    assert ours[0].shape == theirs[0].shape and ours[1] == theirs[1] and np.corrcoef(ours[0], theirs[0])[0, 1] > 0.97


@pytest.mark.parametrize("method", ["same_rms", "same_lufs", "peak_normalize_always", "peak_normalize_if_too_loud"])
def test_post_gain_sets_the_librarys_level(method):
    theirs, ours = (
        module.PostGain(lambda samples, _rate: 9 * samples**3, method)(SAMPLES, RATE)
        for module in modules(".core.post_gain")
    )
    # Two loudness meters are held to 0.1 LU, as for LoudnessNormalization.
    assert_allclose(ours, theirs, rtol=10 ** (0.1 / 20) - 1 if method == "same_lufs" else 1e-6)


def test_a_script_with_its_own_transform_and_group_does_not_notice():
    def script(library):
        interface = library.core.transforms_interface

        class Offset(interface.BaseWaveformTransform):
            def __init__(self, most=0.5, p=1.0):
                super().__init__(p)
                self.most = most

            def randomize_parameters(self, samples, sample_rate):
                super().randomize_parameters(samples, sample_rate)
                self.parameters["offset"] = random.random() * self.most * library.core.utils.calculate_rms(samples)

            def apply(self, samples, sample_rate):
                return samples + self.parameters["offset"]

        class Backwards(library.core.composition.BaseCompose):
            def __call__(self, samples, sample_rate):
                for transform in reversed(self.transforms):
                    samples = transform(samples, sample_rate)
                return samples

        random.seed(0)
        group = library.Compose([Backwards([library.Clip(-0.2, 0.2, p=1.0), Offset()]), library.Gain(p=0.0)])
        group.transforms[0].transforms[1].randomize_parameters(SAMPLES, RATE)
        group.freeze_parameters()
        with pytest.raises(interface.MultichannelAudioNotSupportedException):
            Offset()(SAMPLES.reshape(2, -1), RATE)
        with pytest.raises(interface.WrongMultichannelAudioShape):
            library.Gain(p=1)(SAMPLES.reshape(-1, 2), RATE)
        assert isinstance(library.Gain(), interface.BaseWaveformTransform)
        assert isinstance(group, library.core.composition.BaseCompose)
        return group(SAMPLES, RATE), repr(group), group.to_dict_private()

    theirs, ours = map(script, modules())
    assert_allclose(ours[0], theirs[0], atol=1e-6)
    assert ours[1:] == theirs[1:]


@pytest.mark.filterwarnings("ignore:Warning. attribute")
@pytest.mark.parametrize("name", [name for name in NAMES if name != "AdjustDuration"])
def test_prints_as_the_library_does(name, needed):
    theirs, ours = pair_of(name, needed)
    assert repr(ours) == repr(theirs) and ours.to_dict() == theirs.to_dict()
