"""sonoloom.torch_audiomentations against the library itself: draws, seeds and frozen parameters."""

import copy
import io
import pickle
import random

import pytest
import torch
from scipy.stats import ks_2samp
from torch_libraries import (
    MODES,
    RATE,
    audio,
    error_db,
    everything,
    make,
    ours,
    theirs,
)

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sonoloom.SonoloomWarning")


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
