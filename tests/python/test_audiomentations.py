"""The drop-in for audiomentations. Its likeness to that library itself is tested in tests/peers."""

import copy
import json
import pickle
import random

import numpy as np
import pytest
import sonoloom
from numpy.testing import assert_allclose, assert_array_equal
from sonoloom import audiomentations as am
from support import RATE, noise, python, write_wav

SAMPLES = noise(RATE)
NEEDED = {
    "AddBackgroundNoise": {"sounds_path": sonoloom.demo_path("noise")},
    "AddShortNoises": {"sounds_path": [sonoloom.demo_path("events")], "noise_transform": am.Gain(p=1)},
    "AdjustDuration": {"duration_seconds": 0.5},
    "ApplyImpulseResponse": {"ir_path": sonoloom.demo_path("rooms")},
    "RepeatPart": {"max_part_duration": 0.9},  # It skips a clip that is shorter than the part.
}
NAMES = [name for name in am.__all__ if hasattr(getattr(am, name), "_type")]


def negate(samples, sample_rate, times=1):
    return -times * samples


def mixed():
    filters = am.OneOf([am.LowPassFilter(p=1), am.HighPassFilter(p=1)], weights=[1, 3])
    timing = am.SomeOf((1, None), [am.Shift(), am.Reverse(), am.Resample(p=1)])
    return am.Compose([am.Gain(), filters, timing, am.AddGaussianNoise(p=1)], shuffle=True)


def seeded(augment, python_seed, numpy_seed):
    random.seed(python_seed)
    np.random.seed(numpy_seed)
    return augment(samples=SAMPLES, sample_rate=RATE)


def test_has_every_transform():
    assert len(NAMES) == 38


@pytest.mark.parametrize("name", NAMES)
def test_freezing_repeats_the_last_call(name):
    transform = getattr(am, name)(p=1, **NEEDED.get(name, {}))
    assert transform.parameters == {"should_apply": None}
    first = am.Compose([am.Gain(p=0), transform])(SAMPLES, RATE)
    assert transform.parameters["should_apply"] and first.dtype == np.float32 and first.ndim == 1
    transform.freeze_parameters()
    assert_array_equal(transform(SAMPLES, RATE), first)
    assert_array_equal(pickle.loads(pickle.dumps(transform))(SAMPLES, RATE), first)


@pytest.mark.parametrize("with_python", [False, True])
def test_freezing_a_group_repeats_which_steps_ran_and_their_order(with_python):
    augment = am.Compose([mixed(), am.Lambda(negate)] if with_python else [mixed()], p=0.8)
    outputs = set()
    for seed in range(20):
        first = seeded(augment, seed, seed)
        augment.freeze_parameters()
        assert_array_equal(augment(SAMPLES, RATE), first)
        assert_array_equal(copy.deepcopy(augment)(SAMPLES, RATE), first)
        augment.unfreeze_parameters()
        outputs.add(first.tobytes())
    assert len(outputs) > 10


def test_one_transform_freezes_while_the_others_draw():
    fixed, free = am.Gain(p=1), am.Gain(p=1)
    augment = am.Compose([fixed, free])
    augment(SAMPLES, RATE)
    fixed.freeze_parameters()
    ratio, other = fixed.parameters["amplitude_ratio"], free.parameters["amplitude_ratio"]
    out = augment(SAMPLES, RATE)
    assert free.parameters["amplitude_ratio"] != other
    assert_allclose(out, SAMPLES * ratio * free.parameters["amplitude_ratio"], rtol=1e-6)


def test_parameters_can_be_written():
    gain = am.Gain()
    gain.parameters = {"should_apply": True, "amplitude_ratio": 0.25}
    gain.freeze_parameters()
    assert_allclose(gain(SAMPLES, RATE), SAMPLES / 4, rtol=1e-6)
    gain.parameters["should_apply"] = False
    assert_array_equal(gain(SAMPLES, RATE), SAMPLES)


def test_follows_both_global_seeds():
    augment = mixed()
    first = seeded(augment, 1, 1)
    assert_array_equal(seeded(mixed(), 1, 1), first)
    assert not np.array_equal(seeded(augment, 2, 1), first) and not np.array_equal(seeded(augment, 1, 2), first)
    assert_array_equal(seeded(am.Gain(p=1), 1, 1), seeded(am.Gain(p=1), 1, 2))


def test_ranks_that_are_seeded_alike_draw_differently():
    code = """
import random, numpy
from sonoloom.audiomentations import Gain
random.seed(0)
print(Gain(p=1)(numpy.ones(1, "float32"), 16000))"""
    assert python(code, RANK="0") != python(code, RANK="1") == python(code, RANK="1")


def test_later_changes_take_effect():
    gain = am.Gain(6, 6, 0)
    augment = am.Compose([gain])
    assert_array_equal(augment(SAMPLES, RATE), SAMPLES)
    gain.p = 1
    assert_allclose(augment(SAMPLES, RATE), SAMPLES * 10**0.3, rtol=1e-6)
    augment.transforms[0] = am.PolarityInversion(p=1)
    assert_array_equal(augment(SAMPLES, RATE), -SAMPLES)


def test_python_code_splits_the_chain():
    class Offset(am.BaseWaveformTransform):
        def apply(self, samples, sample_rate):
            return samples + 1

    class Doubled(am.Reverse):
        def apply(self, samples, sample_rate):
            return 2 * super().apply(samples, sample_rate)

    augment = am.Compose([am.Lambda(negate, p=1, times=3), Offset(p=1), Doubled(p=1), negate, am.Clip(p=1)])
    assert_allclose(augment(SAMPLES, RATE), np.clip(-2 * (1 - 3 * SAMPLES[::-1]), -1, 1))
    with pytest.raises(sonoloom.UsageError, match="Python code"):
        augment.to_chain()


@pytest.mark.parametrize("first", [am.Reverse(p=1), negate])
def test_one_of_follows_its_weights(first):
    group = am.OneOf([first, am.Gain(p=1)], weights=[1, 3])
    random.seed(0)
    np.random.seed(0)
    picks = [(group(SAMPLES[:9], RATE), group.transform_index)[1] for _ in range(2000)]
    assert abs(np.mean(picks) - 0.75) < 0.04


def test_resample_is_a_change_of_speed():
    out = am.Compose([am.Resample(8000, 8000, p=1), am.AdjustDuration(duration_seconds=2, p=1)])(SAMPLES, RATE)
    assert len(out) == 2 * RATE and out[7990] != 0 and not out[8000:].any()


def test_saves_with_the_other_librarys_behaviour(tmp_path, monkeypatch):
    monkeypatch.chdir(sonoloom.demo_path())
    stretch = am.TimeStretch(max_rate=1.5, method="librosa_phase_vocoder")
    am.Compose([stretch, am.AddBackgroundNoise("noise", noise_transform=mixed())]).save(tmp_path / "chain.json")
    monkeypatch.chdir(tmp_path)
    chain = sonoloom.Chain.load("chain.json")
    saved, held = chain.to_dict()["transforms"]
    assert (saved["p"], saved["rate"], saved["leave_length_unchanged"]) == (0.5, [0.8, 1.5], True)
    assert held["noise_transform"]["transforms"][1]["weights"] == [1, 3]
    assert chain(SAMPLES, RATE).samples.shape == SAMPLES.shape


def test_a_relative_path_outlasts_a_change_of_the_working_folder(tmp_path, monkeypatch):
    write_wav(tmp_path / "rooms/a.wav", noise(100))
    monkeypatch.chdir(tmp_path)
    room = am.ApplyImpulseResponse("rooms", p=1)
    monkeypatch.chdir(sonoloom.demo_path())  # It has a folder "rooms" too.
    room(SAMPLES, RATE)
    assert [room.parameters["ir_file_path"]] == room.ir_files == [str(tmp_path / "rooms/a.wav")]
    room.ir_path = "rooms"
    room(SAMPLES, RATE)
    assert room.parameters["ir_file_path"].startswith(str(sonoloom.demo_path("rooms")))


def test_refuses_by_name():
    with pytest.raises(TypeError, match="min_gian_db"):
        am.Gain(min_gian_db=0)
    with pytest.raises(ValueError, match="gain_db"):
        am.Gain(5, -5)
    with pytest.raises(ValueError, match="nowhere"):
        am.ApplyImpulseResponse("nowhere")
    with pytest.raises(TypeError, match="complex64"):
        am.Gain()(np.zeros(9, np.complex64), RATE)
    with pytest.raises(ValueError, match="channels, frames"):
        am.Gain()(noise(900, 2), RATE)
    with pytest.raises(ValueError, match="part_transform"):
        am.RepeatPart(part_transform=3)
    with pytest.warns(UserWarning, match="float64"):
        assert am.Gain()(np.zeros(9), RATE).dtype == np.float32


def made(name, **arguments):
    """Each has a nested transform of its own, and sounds that are close enough together for a short clip."""
    dense = {"min_time_between_sounds": 0.1, "max_time_between_sounds": 0.3} if name == "AddShortNoises" else {}
    nested = {"part_transform": am.Gain(p=1)} if name == "RepeatPart" else {}
    return getattr(am, name)(**{"p": 1, **copy.deepcopy(NEEDED.get(name, {})), **dense, **nested, **arguments})


@pytest.mark.parametrize("name", NAMES)
def test_another_instance_repeats_a_call_from_its_parameters(name):
    source, other = made(name), made(name)
    before = am.Compose([made(name, p=0), am.Gain(p=1), am.Resample(8000, 8000, p=1)])
    random.seed(1)
    samples = noise(4 * RATE)
    expected = am.Compose([before, source])(samples, RATE)
    other.parameters = json.loads(json.dumps(source.serialize_parameters()))
    before.freeze_parameters()
    other.freeze_parameters()
    assert other.parameters["should_apply"]
    assert_array_equal(other(before(samples, RATE), RATE), expected)


@pytest.mark.parametrize("name", ["AddBackgroundNoise", "AddShortNoises", "GainTransition", "RepeatPart", "TimeMask"])
@pytest.mark.parametrize("rate", [RATE, 22050])
def test_the_values_alone_give_the_audio_that_the_engine_made(name, rate):
    plain = {"AddShortNoises": {"noise_transform": None}, "RepeatPart": {"part_transform": None}}.get(name, {})
    source, other, samples = made(name, **plain), made(name, **plain), noise(2, 2 * rate)
    other.freeze_parameters()
    for seed in range(4):
        random.seed(seed)
        expected = source(samples, rate)
        other.parameters = {key: value for key, value in source.parameters.items() if key != "draw"}
        assert_allclose(other(samples, rate), expected, atol=1e-5)


def test_a_value_holds_under_either_librarys_name():
    mask = am.TimeMask(0.1, 0.1, fade_duration=0, mask_location="start", p=1)
    mask(SAMPLES, RATE)
    drawn, other = mask.parameters, am.TimeMask(fade_duration=0)
    for transform in mask, other:
        transform.freeze_parameters()
        for written, silent in ({"band_part": 0.5}, range(8000)), ({"t0": 7, "t": 3}, range(7, 10)):
            transform.parameters = drawn | written
            assert_array_equal(np.flatnonzero(transform(SAMPLES, RATE) == 0), silent)
    other.parameters = drawn | {"t0": -1}
    with pytest.raises(sonoloom.UsageError, match="t0"):
        other(SAMPLES, RATE)


def test_a_frozen_level_is_that_of_the_clip_that_reached_the_transform():
    augment = am.Compose([am.Gain(p=1), am.Normalize(p=1)])
    samples = SAMPLES.copy()
    samples[:] = augment(samples, RATE)
    augment.freeze_parameters()
    assert_allclose(augment(SAMPLES / 4, RATE), SAMPLES / 4 / np.abs(SAMPLES).max(), rtol=1e-6)


@pytest.mark.parametrize("name", ["AddBackgroundNoise", "AddShortNoises"])
@pytest.mark.parametrize("inverter", [am.PolarityInversion(p=1), negate, am.Compose([am.Lambda(negate, p=1)])])
def test_noise_transform_changes_while_frozen(name, inverter):
    add = made(name, noise_transform=None)
    added = seeded(add, 0, 0) - SAMPLES
    assert np.abs(added).max() > 0.01
    add.freeze_parameters()
    add.noise_transform = inverter
    assert_allclose(add(SAMPLES, RATE) - SAMPLES, -added, atol=1e-5)


@pytest.mark.parametrize("name", ["AddBackgroundNoise", "AddShortNoises", "RepeatPart"])
def test_a_nested_callable_draws_and_sounds_like_the_transform_that_it_equals(name):
    key, samples = "part_transform" if name == "RepeatPart" else "noise_transform", noise(2 * RATE)
    outputs = []
    for nested in am.Reverse(p=1), lambda sound, _rate: sound[::-1]:
        random.seed(2)
        outputs.append(made(name, **{key: nested})(samples, RATE))
    assert not np.array_equal(outputs[0], samples)
    assert_allclose(outputs[1], outputs[0], atol=1e-5)
    with pytest.raises(sonoloom.UsageError, match="gave None"):
        made(name, **{key: lambda _sound, _rate: None})(samples, RATE)


def test_a_nested_transform_stays_frozen_while_its_holder_draws():
    gain = am.Gain()
    gain.parameters = {"should_apply": True, "amplitude_ratio": 3}
    gain.freeze_parameters()
    repeat = am.RepeatPart(1, 1, 0.1, 0.1, crossfade_duration=0, part_transform=gain, p=1)
    for _ in range(3):
        out = am.Compose([repeat])(SAMPLES, RATE)
        start = repeat.parameters["part_start_index"]
        assert_array_equal(out[start + 1600 : start + 3200], 3 * SAMPLES[start : start + 1600])


def test_a_groups_choice_can_be_written():
    group = am.OneOf([am.Reverse(p=1), am.PolarityInversion(p=1)])
    group.freeze_parameters(apply_to_children=False)
    for group.transform_index, expected in enumerate([SAMPLES[::-1], -SAMPLES]):
        assert_array_equal(group(SAMPLES, RATE), expected)
    group.should_apply = False
    assert_array_equal(group(SAMPLES, RATE), SAMPLES)


def test_a_subclass_changes_and_adds_parameters():
    class Early(am.TimeMask):
        def randomize_parameters(self, samples, sample_rate):
            super().randomize_parameters(samples, sample_rate)
            self.parameters["t0"] = self.parameters["calls"] = self.parameters.get("calls", 0) + 1

    mask = Early(0.1, 0.1, fade_duration=0, p=1)
    for calls in 1, 2:
        assert_array_equal(np.flatnonzero(am.Compose([mask])(SAMPLES, RATE) == 0), range(calls, calls + 1600))


def test_a_changed_list_of_files_is_drawn_from(tmp_path):
    for name in "ab":
        write_wav(tmp_path / f"{name}.wav", noise(1, 900))
    add = am.AddBackgroundNoise({tmp_path}, p=1)

    def drawn():
        return {(add(SAMPLES[:900], RATE), add.parameters["noise_file_path"])[1] for _ in range(40)}

    assert drawn() == set(add.sound_file_paths) == drawn()
    add.sound_file_paths.pop(0)
    assert drawn() == {str(tmp_path / "b.wav")}


def test_a_silent_noise_warns_with_python_code_too(tmp_path):
    write_wav(tmp_path / "silence.wav", np.zeros((1, 900)))
    silenced = made("AddBackgroundNoise", noise_transform=lambda sound, _rate: 0 * sound)
    for add in am.AddBackgroundNoise(tmp_path, noise_transform=negate, p=1), silenced:
        with pytest.warns(sonoloom.ClipWarning, match="silen"):
            assert_array_equal(add(SAMPLES, RATE), SAMPLES)


@pytest.mark.filterwarnings("ignore::sonoloom.ClipWarning")
@pytest.mark.parametrize("name", NAMES)
def test_runs_at_the_rate_of_a_sensor(name):
    random.seed(0)
    # These two go by way of 8 kHz or more, which from 1 Hz is beyond the engine's limits.
    for rate in [250] if name in ("Mp3Compression", "Resample") else [1, 7, 250]:
        out = made(name)(SAMPLES[: 4 * rate + 1], rate)
        assert out.dtype == np.float32 and np.isfinite(out).all()


def test_a_chain_still_refuses_a_rate_in_kilohertz():
    with pytest.raises(sonoloom.UsageError, match="1000"):
        am.Gain().to_chain()(SAMPLES, 16)


def test_resamples_sensor_data():
    def wave(rate):
        return np.sin(2 * np.pi * 3 * np.arange(20 * rate) / rate).astype(np.float32)

    resample = am.Resample(90, 110, p=1)
    out = am.Compose([resample])(wave(100), 100)
    assert_allclose(out[200:-200], wave(resample.parameters["target_sample_rate"])[200:-200], atol=1e-4)


def test_needs_a_rate_only_where_it_matters():
    plain = am.Compose([am.Gain(p=1), am.Shift(fade_duration=0, p=1), am.TanhDistortion(p=1)])
    expected = seeded(plain, 0, 0)
    random.seed(0)
    assert_array_equal(plain(SAMPLES, None), expected)
    with pytest.raises(TypeError, match="LowPassFilter needs a sample_rate"):
        am.Compose([am.Gain(), am.LowPassFilter()])(SAMPLES, None)


def test_integers_keep_their_values():
    samples = (SAMPLES * 60000).astype(np.int16)
    moved = am.Compose([am.Reverse(p=1), am.Gain(p=0)])(samples, RATE)
    assert moved.dtype == np.int16 and np.array_equal(moved, samples[::-1])
    assert_allclose(am.Gain(20, 20, p=1)(samples, RATE), 10.0 * samples, rtol=1e-6)
    assert_array_equal(am.Clip(-20000, 20000, p=1)(samples, RATE), samples.clip(-20000, 20000))


def test_all_rows_of_a_batch_get_the_one_draw():
    batch, shift = noise(5, 2, 900), am.Shift(1, 800, "samples", fade_duration=0, p=1)
    assert_array_equal(shift(batch, RATE), np.roll(batch, shift.parameters["shift_amount"], axis=-1))


@pytest.mark.parametrize("name", ["Gain", "PitchShift", "LowPassFilter", "TimeMask", "SevenBandParametricEQ"])
def test_a_frozen_draw_outlasts_a_change_of_its_ranges(name):
    transform = made(name)
    first = transform(SAMPLES, RATE)
    transform.freeze_parameters()
    for argument in [argument for argument in vars(transform) if argument.startswith("max_")]:
        setattr(transform, argument, getattr(transform, argument.replace("max_", "min_")))
    assert_allclose(transform(SAMPLES, RATE), first, atol=1e-5)


def test_a_noise_transform_that_is_set_while_frozen_draws_anew():
    add = made("AddBackgroundNoise")
    add(SAMPLES, RATE)
    add.freeze_parameters()
    add.noise_transform = am.Reverse(p=0.5)
    assert len({add(SAMPLES, RATE).tobytes() for _ in range(40)}) == 2


def test_a_draw_from_a_list_of_parts_can_be_copied(tmp_path):
    write_wav(tmp_path / "noise.wav", noise(1, 3 * RATE))
    (tmp_path / "parts.jsonl").write_text('{"audio_filepath": "noise.wav", "offset": 1, "duration": 0.25}')
    add, other = (am.AddBackgroundNoise(tmp_path / "parts.jsonl", p=1) for _ in range(2))
    expected = add(SAMPLES, RATE)
    other.parameters = add.parameters
    other.freeze_parameters()
    assert_array_equal(other(SAMPLES, RATE), expected)
    add.noise_transform = negate
    with pytest.raises(sonoloom.UsageError, match="cannot name a list"):
        add(SAMPLES, RATE)
