"""sonoloom.torch_audiomentations against the library itself: its constructors, its sound, its draws and its calls."""

import copy
import importlib
import inspect
import io
import pickle
import pkgutil
import random
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import torch
import torch_audiomentations
import torchaudio
from scipy.signal import welch
from scipy.stats import ks_2samp

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "build/python"), str(ROOT / "tests/python")]
sonoloom = importlib.import_module("sonoloom")
ours = importlib.import_module("sonoloom.torch_audiomentations")

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sonoloom.SonoloomWarning")

RATE = 16000
CLASSES = {
    name: kind
    for module in pkgutil.walk_packages(torch_audiomentations.__path__, "torch_audiomentations.")
    if ".augmentations." in module.name or module.name.endswith(".composition")
    for name, kind in inspect.getmembers(importlib.import_module(module.name), inspect.isclass)
    if kind.__module__ == module.name
}
theirs = SimpleNamespace(
    **CLASSES,
    BaseWaveformTransform=torch_audiomentations.core.transforms_interface.BaseWaveformTransform,
    ObjectDict=torch_audiomentations.utils.object_dict.ObjectDict,
)
MODES = [
    ("per_batch", "per_batch"),
    ("per_example", "per_batch"),
    ("per_example", "per_example"),
    ("per_channel", "per_batch"),
    ("per_channel", "per_example"),
    ("per_channel", "per_channel"),
]


@pytest.fixture(autouse=True)
def seeded_and_able_to_read_files(monkeypatch):
    """torchaudio has removed the functions with which the library reads files."""

    def info(file):
        header = soundfile.info(file)
        return SimpleNamespace(num_frames=header.frames, sample_rate=header.samplerate)

    def load(file, frame_offset, num_frames):
        samples, rate = soundfile.read(file, num_frames, frame_offset, dtype="float32", always_2d=True)
        return torch.from_numpy(samples.T.copy()), rate

    monkeypatch.setattr(torchaudio, "info", info, raising=False)
    monkeypatch.setattr(torchaudio, "load", load)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    random.seed(0)
    yield
    torch.set_num_threads(threads)


def audio(*shape, seed=0):
    """Each row has its own level."""
    generator = torch.Generator().manual_seed(seed)
    levels = 0.05 + torch.rand((*shape[:-1], 1), generator=generator) / 4
    return torch.randn(shape, generator=generator) * levels


def write(file, samples, rate=RATE):
    soundfile.write(file, np.asarray(samples).T, rate, "FLOAT")
    return file


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    for name in "rooms", "noises":
        (folder / name).mkdir()
    for number, frames in enumerate((700, 1500, 3000)):
        response = audio(2, frames, seed=number) * torch.exp(-torch.arange(frames) / 300)
        response[:, 40 * number + 5] = 2
        write(folder / f"rooms/{number}.wav", response[: 1 + number % 2])
        write(folder / f"noises/{number}.wav", audio(1, 3 * frames, seed=number))
    return folder


def make(library, name, *arguments, sounds=None, **named):
    paths = {"AddBackgroundNoise": "noises", "ApplyImpulseResponse": "rooms"}
    first = [sounds / paths[name]] if name in paths and sounds else []
    return getattr(library, name)(*first, *arguments, **{"p": 1, "sample_rate": RATE, "output_type": "dict", **named})


def error_db(found, expected):
    assert found.shape == expected.shape and found.dtype == expected.dtype
    return float(10 * torch.log10((found - expected).double().square().sum() / expected.double().square().sum()))


def frozen_with(transform, parameters):
    transform.transform_parameters = copy.deepcopy(dict(parameters))
    transform.freeze_parameters()
    return transform


@pytest.fixture
def engine_calls(monkeypatch):
    calls, call = [], sonoloom.Chain.__call__
    monkeypatch.setattr(sonoloom.Chain, "__call__", lambda chain, *a, **k: calls.append(chain) or call(chain, *a, **k))
    return calls


# Constructors


@pytest.mark.parametrize("name", CLASSES)
def test_has_the_same_module_arguments_and_defaults(name):
    kind = getattr(importlib.import_module(f"sonoloom.{CLASSES[name].__module__}"), name)
    assert name == "BaseCompose" or kind is getattr(ours, name)
    mine, other = (
        [(p.name, p.default) for p in inspect.signature(k).parameters.values()] for k in (kind, CLASSES[name])
    )
    assert mine == other
    if issubclass(CLASSES[name], theirs.BaseWaveformTransform):
        assert issubclass(kind, ours.BaseWaveformTransform)
        assert kind.supported_modes == CLASSES[name].supported_modes
        assert kind.requires_sample_rate == CLASSES[name].requires_sample_rate


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.Gain(3, -3), "min_gain"),
        (lambda: ours.Gain(p=2), "from 0 to 1"),
        (lambda: ours.Gain(mode="per_example", p_mode="per_channel"), "p_mode"),
        (lambda: ours.Gain(output_type="list"), "output_type"),
        (lambda: ours.Mix(mode="per_batch"), "does not support mode"),
        (lambda: ours.Mix(mix_target="sum"), "mix_target"),
        (lambda: ours.Shift(shift_unit="bars"), "shift_unit"),
        (lambda: ours.AddColoredNoise(min_f_decay=3), "min_f_decay"),
        (lambda: ours.AddBackgroundNoise(ROOT / "no such folder"), "no such folder"),
        (lambda: ours.ApplyImpulseResponse([]), "empty"),
        (lambda: ours.ApplyImpulseResponse("demo:rooms", "valid"), "convolve_mode"),
        (lambda: ours.SomeOf(3, [ours.Gain()]), "num_transforms"),
        (lambda: ours.from_dict({"transform": "Gian"}), "Gian"),
        (lambda: ours.Gain(p=1)(audio(1, 1, 99).requires_grad_()), "gradient"),
        (lambda: ours.Gain(p=1)(audio(2, 1, 99) / 0), "Clip 0"),
        (lambda: ours.Shift(p=1)(audio(1, 1, RATE), RATE, torch.ones(1, 1, 4, 100), 100), "before classes"),
    ],
)
def test_names_what_is_wrong(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda library: library.Gain()(audio(2, 99)),
        lambda library: library.LowPassFilter()(audio(2, 1, 99)),
        lambda library: library.Compose([library.Shift(shift_unit="seconds")])(audio(2, 1, 99)),
        lambda library: library.Gain()(audio(2, 1, 99), RATE, torch.ones(2, 9, 1)),
        lambda library: library.Gain()(audio(2, 1, 99), RATE, torch.ones(3, 1, 9, 1)),
    ],
)
@pytest.mark.parametrize("library", [theirs, ours])
def test_refuses_the_same_calls(call, library):
    with pytest.raises(RuntimeError):
        call(library)


# The sound

# Those whose parameters fix the sound, with the most that the two libraries may differ by.
EXACT = [
    ("Gain", {}, -120),
    ("PolarityInversion", {}, -200),
    ("TimeInversion", {}, -200),
    ("Identity", {}, -200),
    ("Shift", {}, -200),
    ("Shift", {"min_shift": -0.1, "max_shift": 0.3, "shift_unit": "seconds", "rollover": False}, -200),
    ("Padding", {}, -200),
    ("Padding", {"pad_section": "start"}, -200),
    ("PeakNormalization", {}, -120),
    ("PeakNormalization", {"apply_to": "only_too_loud_sounds"}, -120),
    ("ShuffleChannels", {}, -200),
    ("Mix", {}, -120),
    ("LowPassFilter", {}, -100),
    ("HighPassFilter", {}, -100),
    ("BandPassFilter", {}, -100),
    ("BandStopFilter", {}, -100),
]


@pytest.mark.parametrize(
    ("name", "arguments", "most", "mode", "p_mode"),
    [(*case, *modes) for case in EXACT for modes in MODES if modes[0] in CLASSES[case[0]].supported_modes],
)
def test_either_librarys_draws_give_the_same_sound_in_the_other(name, arguments, most, mode, p_mode):
    samples = audio(5, 2, 4000) + 0.02
    before = samples.clone()
    options = {**arguments, "mode": mode, "p_mode": p_mode, "p": 1 if p_mode == "per_batch" else 0.7}
    parameters = []
    for leads, follows in (theirs, ours), (ours, theirs):
        leader = make(leads, name, **options)
        expected = leader(samples).samples
        assert leader.transform_parameters["should_apply"].any()
        found = frozen_with(make(follows, name, **options), leader.transform_parameters)(samples).samples
        assert error_db(found, expected) < most
        parameters.append({key: (each.dtype, each.ndim) for key, each in leader.transform_parameters.items()})
    assert parameters[0] == parameters[1]
    assert torch.equal(samples, before)


@pytest.mark.parametrize(("centre", "width", "frames"), [(200, 1.99, 9000), (3000, 0.01, 9000), (1000, 1.0, 3)])
def test_the_longest_filters_and_the_shortest_clips_agree(centre, width, frames):
    drawn = {"should_apply": [True], "center_freq": [float(centre)], "bandwidth": [width]}
    parameters = {name: torch.tensor(values) for name, values in drawn.items()}
    found, expected = (
        frozen_with(make(library, "BandStopFilter"), parameters)(audio(1, 1, frames)).samples
        for library in (ours, theirs)
    )
    assert error_db(found, expected) < -90


def test_a_cutoff_over_half_the_rate_is_clamped():
    samples = audio(1, 1, 999)
    assert error_db(ours.LowPassFilter(7000, 7000, p=1)(samples, 8000), samples) < -60
    assert any("clamped" in counted.example for counted in ours.warning_counts())


@pytest.mark.parametrize("aligns", [False, True])
@pytest.mark.parametrize("mode", ["per_batch", "per_example", "per_channel"])
def test_reverb_agrees(aligns, mode, sounds):
    samples, options = audio(4, 2, 5000), {"sounds": sounds, "mode": mode, "compensate_for_propagation_delay": aligns}
    for leads, follows in (theirs, ours), (ours, theirs):
        leader = make(leads, "ApplyImpulseResponse", **options)
        expected = leader(samples).samples
        follower = frozen_with(make(follows, "ApplyImpulseResponse", **options), leader.transform_parameters)
        assert error_db(follower(samples).samples, expected) < -110
    leader.freeze_parameters()
    leader.transform_parameters["ir"][0] *= 2
    with pytest.raises(ValueError, match="from files alone"):
        leader(samples)


@pytest.mark.parametrize("mode", ["per_batch", "per_example", "per_channel"])
def test_either_librarys_background_gives_the_same_sound_in_the_other(mode, sounds):
    samples, options = audio(4, 2, 5000), {"sounds": sounds, "mode": mode}
    for leads, follows in (theirs, ours), (ours, theirs):
        leader = make(leads, "AddBackgroundNoise", **options)
        expected = leader(samples).samples - samples
        follower = frozen_with(make(follows, "AddBackgroundNoise", **options), leader.transform_parameters)
        assert error_db(follower(samples).samples - samples, expected) < -100
    leader.freeze_parameters()
    leader.transform_parameters["background"] *= 2
    assert error_db(leader(samples).samples - samples, 2 * expected) < -100


@pytest.mark.parametrize("rate", [8000, 48000])
def test_a_response_at_another_rate_has_the_same_gain(rate, tmp_path):
    time = torch.arange(rate // 10) / rate
    file = write(tmp_path / "room.wav", torch.sin(2000 * time) * torch.exp(-(((time - 0.02) / 0.002) ** 2)), rate)
    found, expected = (make(library, "ApplyImpulseResponse", file)(audio(1, 1, 4000)) for library in (ours, theirs))
    assert error_db(found.samples, expected.samples) < -45


@pytest.mark.parametrize("mode", ["per_batch", "per_example", "per_channel"])
@pytest.mark.parametrize("rounds", [1, 3])
def test_background_noise_agrees(mode, rounds, tmp_path):
    samples, file = audio(3, 2, 3000), write(tmp_path / "noise.wav", audio(2, 3000 // rounds, seed=5))
    found, expected = (make(library, "AddBackgroundNoise", file, 7, 7, mode)(samples) for library in (ours, theirs))
    assert error_db(found.samples - samples, expected.samples - samples) < -100


@pytest.mark.parametrize("library", [theirs, ours])
def test_short_noises_follow_each_other_at_one_level(library, tmp_path):
    for hertz, level in (1000, 0.5), (3000, 0.01):
        write(tmp_path / f"{hertz}.wav", level * torch.sin(2 * torch.pi * hertz * torch.arange(160) / RATE))
    samples = audio(1, 1, 160 * 30 + 80)
    added = (make(library, "AddBackgroundNoise", tmp_path, 0, 0)(samples).samples - samples)[0, 0]
    pieces = added[: 160 * 30].reshape(30, 160)
    assert set(torch.fft.rfft(pieces).abs().argmax(1).tolist()) == {10, 30}
    for piece in [*pieces, added[-80:]]:
        assert torch.isclose(piece.square().mean(), samples.square().mean(), rtol=1e-3)


@pytest.mark.parametrize("decay", [-2, -0.5, 0, 1, 2, 3])
def test_coloured_noise_has_the_same_spectrum_and_level(decay):
    samples, levels = audio(40, 2, RATE), []
    for library in ours, theirs:
        added = make(library, "AddColoredNoise", 6, 6, decay, decay)(samples).samples - samples
        assert torch.allclose(added.square().mean(-1), samples.square().mean(-1) * 10**-0.6, rtol=1e-3)
        added = added / added.square().mean(-1, keepdim=True).sqrt()
        assert error_db(added[:, 0], added[:, 1]) < -80
        power = welch(added[:, 0].double().numpy(), nperseg=2048, detrend=False)[1].mean(0)
        levels.append([10 * np.log10(power[2**octave : 2 ** (octave + 1)].sum()) for octave in range(2, 10)])
    assert levels[0] == pytest.approx(levels[1], abs=0.5)


def test_pitch_shift_draws_the_same_ratios_and_reaches_them():
    tone = torch.sin(2 * torch.pi * 1000 * torch.arange(8000) / RATE).expand(40, 1, -1)
    transform = make(ours, "PitchShift")
    peaks = torch.fft.rfft(transform(tone).samples[:, 0]).abs().argmax(1) * 2
    ratios = transform.transform_parameters["transpositions"]
    assert set(ratios) == set(make(theirs, "PitchShift")._fast_shifts)
    assert peaks.tolist() == pytest.approx([1000 * ratio for ratio in ratios], abs=1)
    parameters = {"should_apply": torch.tensor([True] * 2), "transpositions": ratios[:2]}
    for library in theirs, ours:
        again = frozen_with(make(library, "PitchShift"), parameters)(tone[:2]).samples
        assert (torch.fft.rfft(again[:, 0]).abs().argmax(1) * 2).tolist() == pytest.approx(peaks[:2].tolist(), abs=4)


@pytest.mark.parametrize("rate", [8000.0, torch.tensor(8000)])
def test_a_rate_may_be_a_float_or_a_tensor(rate):
    samples, outputs = torch.rand(2, 1, 4000), []
    for given in (rate, 8000):
        torch.manual_seed(0)
        outputs.append(ours.PitchShift(p=1)(samples, given))
    assert torch.equal(*outputs)


def test_splice_out_agrees_at_the_same_place(monkeypatch):
    samples, transform = audio(1, 2, 8000), make(ours, "SpliceOut", 1)
    found = transform(samples).samples
    assert transform.transform_parameters["splice_lengths"] > 1000
    # The library does not record where it cuts. Ours cut where the fade first shows, or a little before.
    first, errors = int((found != samples)[0, 0].nonzero()[0]), []
    for start in range(first - 3, first + 1):
        monkeypatch.setattr(torch, "randint", lambda *_, start=start, **__: torch.tensor([start]))
        expected = frozen_with(make(theirs, "SpliceOut", 1), transform.transform_parameters)(samples).samples
        errors.append(error_db(found, expected))
    assert min(errors) < -30


def test_splice_out_removes_half_of_given_lengths():
    parameters = {"should_apply": torch.tensor([True, True]), "splice_lengths": torch.tensor([[100, 51], [0, 600]])}
    for library in theirs, ours:
        out = frozen_with(make(library, "SpliceOut", 2), parameters)(torch.ones(2, 1, 4000)).samples
        assert (out == 0).sum(-1).flatten().tolist() == [76, 300]


def test_random_crop_cuts_a_span_of_each_example():
    ramp, crop = torch.arange(300.0).expand(200, 2, -1), ours.RandomCrop(0.01, RATE).eval()
    cut = ours.Compose([crop])(ramp)
    assert torch.equal(cut, cut[:, :1, :1] + ramp[..., :160])
    assert ks_2samp(cut[:, 0, 0], theirs.RandomCrop(0.01, RATE)(ramp)[:, 0, 0]).pvalue > 1e-4
    with pytest.warns(UserWarning, match="shorter"):
        assert crop(ramp[..., :100]).shape == (200, 2, 100)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolve_agrees(mode):
    signal, kernel = audio(2, 1, 300), audio(1, 1, 50)
    assert error_db(ours.convolve(signal, kernel, mode), torch_audiomentations.convolve(signal, kernel, mode)) < -110


# Draws

RANDOM = ["Gain", "Shift", "Padding", "LowPassFilter", "HighPassFilter", "BandPassFilter", "AddColoredNoise", "Mix"]


@pytest.mark.parametrize("name", [*RANDOM, "SpliceOut"])
def test_draws_alike(name):
    options = {"mode": "per_example", "p": 0.5, **({"max_width": 1} if name == "SpliceOut" else {})}
    options |= {"max_bandwidth_fraction": 1.5} if name == "BandPassFilter" else {}
    transforms = [make(library, name, **options) for library in (ours, theirs)]
    for transform in transforms:
        transform(audio(500, 1, 200))
    mine, other = (transform.transform_parameters for transform in transforms)
    for key in other:
        assert ks_2samp(mine[key].flatten().float(), other[key].flatten().float()).pvalue > 1e-4, key


@pytest.mark.parametrize(("mode", "p_mode"), MODES)
def test_modes_say_what_shares_a_draw_and_a_coin(mode, p_mode):
    transform, ones = ours.Gain(-20, -1, mode, 0.5, p_mode), torch.ones(8, 3, 10)
    gains = torch.stack([transform(ones)[..., 0] for _ in range(60)])
    applied = gains != 1
    assert 0.3 < applied.float().mean() < 0.7
    for values, level in (applied, p_mode), (gains[applied.flatten(1).sum(1) > 3], mode):
        assert bool((values == values[:, :1]).all()) == (level == "per_batch")
        assert bool((values == values[:, :, :1]).all()) == (level != "per_channel")


def everything(sounds, **named):
    names = [name for name, kind in CLASSES.items() if issubclass(kind, theirs.BaseWaveformTransform)]
    members = [make(ours, name, sounds=sounds, p=0.6) for name in names if name != "Padding"]
    inner = [ours.OneOf(members[:3]), ours.SomeOf((1, None), members[3:6]), ours.Padding()]
    return ours.Compose([*inner, *members[6:]], **named)


def test_follows_torchs_seed_alone_on_any_number_of_threads(sounds, monkeypatch):
    augment, samples = everything(sounds, shuffle=True), audio(6, 2, 4000)

    def run(seed):
        torch.manual_seed(seed)
        random.seed()
        return torch.stack([augment(samples, RATE) for _ in range(2)])

    first = run(1)
    torch.set_num_threads(2)
    assert torch.equal(first, run(1))
    assert not torch.equal(first[0], first[1]) and not torch.equal(first, run(2))
    monkeypatch.setenv("RANK", "1")
    assert not torch.equal(first, run(1))


def test_freezing_repeats_a_call_also_in_copies(sounds):
    augment, samples = everything(sounds, shuffle=True), audio(6, 2, 4000)
    for _ in range(3):
        first = augment(samples, RATE)
        augment.freeze_parameters()
        saved = io.BytesIO()
        torch.save(augment, saved)
        loaded = torch.load(io.BytesIO(saved.getvalue()), weights_only=False)
        for module in augment, copy.deepcopy(augment), pickle.loads(pickle.dumps(augment)), loaded:
            assert error_db(module(samples, RATE), first) < -100
        augment.unfreeze_parameters()
    assert error_db(augment(samples, RATE), first) > -10
    assert augment.state_dict() == {}


def test_a_frozen_transform_takes_written_values_and_other_lengths():
    shift, ramp = ours.Shift(p=1), torch.arange(1000.0).expand(2, 1, -1)
    shift(ramp)
    shift.freeze_parameters()
    moves = shift.transform_parameters["num_samples_to_shift"]
    moves[1] = 7
    for samples in ramp, ramp[..., :700]:
        assert torch.equal(
            shift(samples), torch.stack([row.roll(int(by)) for row, by in zip(samples, moves, strict=True)])
        )
    with pytest.raises(ValueError, match="frozen with 2 coins"):
        shift(ramp[:1])


def test_a_changed_argument_holds_from_the_next_call():
    gain, ones = ours.Gain(0, 0, p=1), torch.ones(1, 1, 9)
    group = ours.Compose([gain])
    assert torch.equal(group(ones), ones)
    gain.min_gain_in_db = gain.max_gain_in_db = 20
    assert torch.equal(group(ones), 10 * ones)
    gain.p = 0
    assert torch.equal(group(ones), ones)


# Targets


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("TimeInversion", {}), ("ShuffleChannels", {}), ("Mix", {}), ("Mix", {"mix_target": "original"}), ("Gain", {})],
)
@pytest.mark.parametrize("frames", [1, 25, 26])
def test_targets_agree(name, arguments, frames):
    call = {"samples": audio(8, 3, 4000), "targets": torch.randint(2, (8, 3, frames, 4), dtype=torch.int8)}
    call["target_rate"] = 100 if frames > 1 else None
    leader = make(ours, name, p=0.7, **arguments)
    found = leader(**call)
    expected = frozen_with(make(theirs, name, p=0.7, **arguments), leader.transform_parameters)(**call)
    again = frozen_with(make(ours, name, p=0.7, **arguments), leader.transform_parameters)(**call)
    for out in found, again:
        assert torch.equal(out.targets, expected.targets) and out.targets.dtype == torch.int8
        assert list(out) == list(expected)
        assert (out.sample_rate, out.target_rate) == (expected.sample_rate, expected.target_rate)


@pytest.mark.parametrize("mode", ["per_batch", "per_example", "per_channel"])
@pytest.mark.parametrize("frozen", [False, True])
def test_targets_stay_with_their_audio(mode, frozen):
    targets = torch.arange(1.0, 4 * 2 * 50 + 1).reshape(4, 2, 50, 1)
    samples = targets[..., 0].repeat_interleave(160, -1)
    options = {"mode": mode, "p": 1}
    shifts = [ours.Shift(rollover=False, **options), ours.TimeInversion(**options), ours.Shift(**options)]
    augment = ours.Compose([*shifts, ours.Padding(**options), ours.ShuffleChannels(p=1)], output_type="dict")
    with pytest.warns(UserWarning, match="inferred 100"):
        out = augment(samples=samples, sample_rate=RATE, targets=targets)
    if frozen:
        augment.freeze_parameters()
        out = augment(samples=samples, sample_rate=RATE, targets=targets, target_rate=100)
    # Frozen steps run one by one, and each of the two shifts then rounds to a frame.
    reach = 160 if frozen else 1
    heard = torch.nn.functional.pad(out.samples, (reach, reach)).unfold(-1, 2 * reach + 1, 1)[..., 80::160, :]
    assert (heard == out.targets).any(-1).all()
    assert (out.targets == 0).any() and out.target_rate == 100


def test_targets_follow_a_splice_and_a_rooms_delay(tmp_path):
    targets = torch.zeros(1, 1, 100, 1)
    targets[0, 0, 80:90] = 1
    room = write(tmp_path / "late.wav", np.eye(900)[800])
    for transform in make(ours, "SpliceOut", 3, 100), make(ours, "ApplyImpulseResponse", room):
        out = transform(targets[..., 0].repeat_interleave(160, -1), targets=targets, target_rate=100)
        assert not torch.equal(out.targets, targets)
        assert torch.equal(out.targets[..., 0], out.samples[..., 80::160].round())


# Calls and groups


def test_does_nothing_in_eval_mode(sounds, engine_calls):
    samples, targets = audio(2, 2, 999), torch.ones(2, 2, 5, 1)
    out = everything(sounds, output_type="dict").train(False)(samples=samples, sample_rate=RATE, targets=targets)
    assert out.samples is samples and out["targets"] is targets and out.target_rate is None
    assert ours.Gain(p=1).eval()(samples) is samples
    assert not engine_calls


@pytest.mark.parametrize(("dtype", "most"), [(torch.float16, -200), (torch.bfloat16, -200), (torch.float64, -120)])
def test_keeps_the_precision(dtype, most, sounds):
    samples, outputs = audio(6, 2, 4000).to(dtype), []
    for given in samples, samples.float():
        torch.manual_seed(3)
        outputs.append(everything(sounds)(given, RATE))
    assert error_db(outputs[0], outputs[1].to(dtype)) < most
    gain, fine = ours.Gain(), torch.rand(20, 1, 9, dtype=dtype)
    out, skipped = gain(fine), ~gain.transform_parameters["should_apply"]
    assert skipped.any() and torch.equal(out[skipped], fine[skipped])


def test_takes_views_and_empty_batches():
    view = audio(300, 2, 3).permute(2, 1, 0)
    assert torch.equal(ours.PolarityInversion(p=1)(view), -view)
    with pytest.warns(UserWarning, match="empty"):
        assert ours.Compose([ours.Gain(p=1)])(torch.ones(0, 1, 9)).shape == (0, 1, 9)


def test_a_group_is_one_call_of_the_engine(sounds, engine_calls):
    names = "Gain LowPassFilter AddBackgroundNoise ApplyImpulseResponse Shift AddColoredNoise SpliceOut"
    members = [make(ours, name, sounds=sounds, p=0.5) for name in names.split()]
    members.append(ours.PolarityInversion(p=0.5, p_mode="per_batch"))
    augment = ours.Compose([ours.OneOf(members[:2]), ours.SomeOf(2, members[2:5]), *members[5:]], shuffle=True)
    torch.set_num_threads(2)
    for channels in 1, 2:
        augment(audio(4, channels, 4000))
    assert [chain._options.threads for chain in engine_calls] == [2, 2]


def test_a_fused_group_sounds_as_the_librarys(sounds):
    def group(library):
        members = [library.Gain(), library.Shift(mode="per_channel"), library.HighPassFilter(), library.Mix()]
        return library.Compose([*members, library.TimeInversion(), library.PeakNormalization()])

    samples, leader, follower = audio(8, 2, 4000), group(ours), group(theirs)
    found = leader(samples, RATE)
    for mine, other in zip(leader.transforms, follower.transforms, strict=True):
        frozen_with(other, mine.transform_parameters)
    assert error_db(found, follower(samples, RATE)) < -100


class Append(torch.nn.Module):
    def __init__(self, digit):
        super().__init__()
        self.digit = digit

    def forward(self, samples):
        return samples * 10 + self.digit


@pytest.mark.parametrize(
    "make_group",
    [
        lambda library, members: library.Compose(members, shuffle=True, p=0.7),
        lambda library, members: library.OneOf(members, 0.5),
        lambda library, members: library.SomeOf((1, None), members),
        lambda library, members: library.Compose([library.SomeOf(2, members, 0.5), Append(4)]),
    ],
)
def test_groups_choose_alike_and_once_for_a_batch(make_group):
    outcomes = []
    for library in ours, theirs:
        group = make_group(library, [Append(digit) for digit in (1, 2, 3)])
        outcomes.append([group(torch.zeros(3, 1, 1)).unique().item() for _ in range(500)])
    assert set(outcomes[0]) == set(outcomes[1])
    assert ks_2samp(*outcomes).pvalue > 1e-4


def custom_transform(library):
    class Offset(library.BaseWaveformTransform):
        requires_sample_rate = False

        def randomize_parameters(self, samples, sample_rate, targets, target_rate):
            self.transform_parameters["offsets"] = torch.arange(1.0, len(samples) + 1)[:, None, None]
            self.seen = samples.shape, targets.shape, sample_rate, target_rate

        def apply_transform(self, samples, sample_rate, targets, target_rate):
            samples += self.transform_parameters["offsets"]
            targets += 1
            return library.ObjectDict(
                samples=samples, sample_rate=sample_rate, targets=targets, target_rate=target_rate
            )

    return Offset


@pytest.mark.parametrize(("mode", "p_mode"), MODES)
def test_a_custom_transform_sees_and_gives_the_same(mode, p_mode):
    call = {"samples": audio(6, 2, 320), "sample_rate": RATE, "targets": torch.zeros(6, 2, 2, 3), "target_rate": 100}
    mine, other = (
        custom_transform(library)(mode, 1 if p_mode == "per_batch" else 0.6, p_mode) for library in (ours, theirs)
    )
    expected = theirs.Compose([other], output_type="dict")(**call)
    found = ours.Compose([frozen_with(mine, other.transform_parameters)], output_type="dict")(**call)
    assert torch.equal(found.samples, expected.samples) and torch.equal(found.targets, expected.targets)
    assert not call["targets"].any()
    mine.unfreeze_parameters()
    mine.p = other.p = 1
    mine(**call), other(**call)
    assert mine.seen == other.seen


def test_subclasses_hooks_and_the_librarys_own_transforms_take_part():
    class MixWithNext(ours.Mix):
        def randomize_parameters(self, samples=None, sample_rate=None, targets=None, target_rate=None):
            self.transform_parameters["snr_in_db"] = torch.zeros(len(samples))
            self.transform_parameters["sample_idx"] = torch.arange(len(samples)).roll(-1)

    class Halved(ours.Gain):
        def __init__(self):
            super().__init__(20, 20, p=1)

        def randomize_parameters(self, samples=None, sample_rate=None, targets=None, target_rate=None):
            super().randomize_parameters(samples, sample_rate, targets, target_rate)
            self.transform_parameters["gain_factors"] /= 2

    hooked, seen = ours.PolarityInversion(p=1), []
    hooked.register_forward_hook(lambda _module, _arguments, out: seen.append(out.samples))
    members = [MixWithNext(p=1), Halved(), hooked, theirs.PolarityInversion(p=1)]
    samples = torch.eye(3)[:, None]
    assert torch.allclose(ours.Compose(members)(samples), 5 * (samples + samples.roll(-1, 0)))
    assert seen[0].max() == 0


def test_mix_adds_a_lone_example_to_itself():
    samples = audio(1, 2, 99)
    assert torch.allclose(ours.Mix(0, 0, p=1)(samples), 2 * samples)


def test_reads_configurations(tmp_path):
    (tmp_path / "augment.yml").write_text(
        "transform: SomeOf\nparams:\n  num_transforms: [2, 2]\n  transforms:\n"
        "  - {transform: Gain, params: {min_gain_in_db: 20, max_gain_in_db: 20, p: 1}}\n"
        "  - {transform: torch_audiomentations.augmentations.time_inversion.TimeInversion, params: {p: 1}}\n"
    )
    augment, samples = ours.from_yaml(tmp_path / "augment.yml"), audio(2, 1, 99)
    assert list(map(type, augment.transforms)) == [ours.Gain, ours.TimeInversion]
    assert torch.allclose(augment(samples), 10 * samples.flip(-1))


def test_a_batch_on_the_emulated_card_agrees_with_the_cpu(sounds):
    emulated = importlib.import_module("emulated_tensor")

    class OnCard(emulated.Tensor):
        """Adds the views and properties that a fused call uses."""

        device, dtype, requires_grad = "cpu", torch.float32, False
        is_floating_point = lambda self: True
        float = to = lambda self, *_: self
        reshape = lambda self, *shape: OnCard(self.view.reshape(shape))
        stride = lambda self, axis: self.view.strides[axis] // 4
        new_empty = staticmethod(lambda shape: OnCard(emulated.Tensor.new_empty(shape).view))

    names = (
        "Gain BandPassFilter AddBackgroundNoise ApplyImpulseResponse AddColoredNoise Shift SpliceOut ShuffleChannels"
    )
    augment = ours.Compose([make(ours, name, sounds=sounds, p=0.7) for name in names.split()])
    samples, runs = audio(4, 2, 6000), []
    launches = emulated.counters().launches
    for given in samples, OnCard(emulated.Tensor.of(samples.numpy()).view):
        torch.manual_seed(1)
        runs.append((augment(given), augment.transforms[0].transform_parameters["gain_factors"]))
    assert emulated.counters().launches > launches
    assert error_db(torch.from_numpy(runs[1][0].to_host()), runs[0][0]) < -90
    assert torch.equal(runs[0][1], runs[1][1])
