"""sonoloom.torch_audiomentations against the library itself: calls, groups and subclasses."""

import importlib

import pytest
import torch
from scipy.stats import ks_2samp
from torch_libraries import MODES, RATE, audio, error_db, everything, frozen_with, make, ours, theirs

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sonoloom.SonoloomWarning")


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
