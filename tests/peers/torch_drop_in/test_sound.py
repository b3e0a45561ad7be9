"""sonoloom.torch_audiomentations against the library itself: the sound of each transform."""

import numpy as np
import pytest
import torch
import torch_audiomentations
from scipy.signal import welch
from scipy.stats import ks_2samp
from torch_libraries import CLASSES, MODES, RATE, audio, error_db, frozen_with, make, ours, theirs, write

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sonoloom.SonoloomWarning")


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
