"""sonoloom.torch_audiomentations against the library itself: targets."""

import numpy as np
import pytest
import torch
from torch_libraries import RATE, audio, frozen_with, make, ours, theirs, write

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sonoloom.SonoloomWarning")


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
