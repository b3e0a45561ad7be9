"""sonoloom.torch.Augment. Targets are checked against the output's own audio, which says where it came from."""

import copy
import io
import multiprocessing
import os

import numpy as np
import pytest
import sonoloom
from support import NOISY, RATE, chain_of, noise

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]

TARGET_RATE = 100
HOP = RATE // TARGET_RATE
GAIN = {"type": "Gain"}


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


def augment_of(*steps, **options):
    from sonoloom.torch import Augment

    return Augment(chain_of(*steps), sample_rate=RATE, **options)


def gains(augment, clips=3):
    import torch

    return augment(torch.ones(clips, 8)).samples[:, 0].tolist()


def test_a_batch_gets_what_the_chain_gives_for_its_seed(torch):
    augment, batch = augment_of({"type": "Tap"}, *NOISY), noise(3, 2, 4000)
    out = augment(torch.from_numpy(batch), lengths=torch.tensor([4000, 900, 2500]))
    record = out.records[0]
    expected = augment.chain(batch, RATE, lengths=[4000, 900, 2500], seed=record["seed"], copy=record["copy"])
    assert out.lengths.tolist() == expected.lengths.tolist() and out.targets is None
    assert np.array_equal(out.samples[..., : expected.samples.shape[-1]], expected.samples)
    assert out.taps["clean"].shape == out.samples.shape


def test_eval_mode_gives_the_input_back(torch):
    model = torch.nn.ModuleList([augment_of(*NOISY)]).eval()
    batch, targets, before = torch.randn(2, 1600), torch.rand(2, 10), torch.get_rng_state()
    out = model[0](batch, lengths=[1600, 800], targets=targets, target_rate=100)
    assert out.samples is batch and out.targets is targets and torch.equal(torch.get_rng_state(), before)
    assert out.lengths.tolist() == [1600, 800] and out.target_lengths.tolist() == [10, 5]


def test_features_in_both_modes(torch):
    from sonoloom.torch import Augment

    block = {"features": {"type": "KaldiFbank"}}
    chain = sonoloom.Chain.from_dict({"transforms": [{"type": "Speed", "factor": 2}], **block})
    augment = Augment(chain, RATE, eval_chain=sonoloom.Chain.from_dict({"transforms": [], **block}))
    batch, targets = torch.randn(2, RATE), torch.ones(2, 100, 3)
    out = augment(batch, targets=targets, target_rate=100)
    assert out.samples.shape == (2, 80, 48) and out.targets.shape == (2, 50, 3)
    assert augment.eval()(batch).samples.shape == (2, 80, 98)
    with pytest.warns(sonoloom.UsageWarning, match="eval_chain"):
        assert Augment(chain, RATE).eval()(batch).samples is batch


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float64"])
def test_the_precision_is_kept(torch, name):
    batch = torch.randn(2, 900, 2).to(getattr(torch, name)).transpose(1, 2).requires_grad_()
    out = augment_of({"type": "Gain", "gain_db": 20 * np.log10(2)}).half()(batch, lengths=[800, 800])
    assert out.samples.dtype == batch.dtype and out.samples.shape == batch.shape
    assert torch.allclose(out.samples[..., :800], 2 * batch[..., :800], rtol=1e-6) and not out.samples[..., 800:].any()


TIMING = [
    [{"type": "Speed", "factor": [0.7, 1.4]}],
    [{"type": "Shift", "fade_duration": 0}],
    [{"type": "Shift", "rollover": False, "fade_duration": 0}],
    [{"type": "Reverse"}],
    [{"type": "AdjustDuration", "duration_seconds": 1.3, "padding_position": "start"}],
    [{"type": "AdjustDuration", "duration_seconds": 3, "padding_mode": "reflect"}],
    [{"type": "Padding", "mode": "wrap", "pad_section": "start"}],
    [{"type": "RepeatPart", "crossfade_duration": 0}],
    [{"type": "Resample", "sample_rate": 8000}, {"type": "Reverse"}, {"type": "Speed"}, {"type": "Padding"}],
]


@pytest.mark.parametrize("steps", TIMING, ids=lambda steps: "-".join(step["type"] for step in steps))
def test_targets_follow_the_audio_within_a_frame(torch, steps):
    """Each sample's value is its own time in target frames, plus 10, so the output tells its origin."""
    torch.manual_seed(0)
    lengths = [2 * RATE, 15000, 23456, 2 * RATE]
    batch = (torch.arange(2 * RATE) / HOP + 10).repeat(4, 1) / 1000
    numbers = torch.arange(200).repeat(4, 1)
    out = augment_of(*steps, target_fill=-100)(batch, lengths=lengths, targets=numbers, target_rate=TARGET_RATE)
    hop = out.sample_rate // TARGET_RATE
    assert out.target_lengths.tolist() == [-(-length // hop) for length in out.lengths.tolist()]
    for samples, length, targets in zip(out.samples * 1000, out.lengths.tolist(), out.targets, strict=True):
        frames = samples[: length // hop * hop].reshape(-1, hop)
        expected = torch.where(frames[:, hop // 2] < 5, -100, frames[:, hop // 2] - 10.5)
        # At a seam or an end, a resampler rings.
        is_smooth = frames.diff(dim=1).abs().amax(1) < 0.1
        assert is_smooth.sum() >= len(frames) - 8
        assert (targets[: len(frames)] - expected)[is_smooth].abs().max() <= 0.6
        assert (targets[-(-length // hop) :] == -100).all()


def test_targets_follow_a_stretched_burst(torch):
    torch.manual_seed(1)
    active = torch.zeros(6, 400)
    active[:, 150:260] = 1
    batch = active.repeat_interleave(HOP, 1) * torch.sin(torch.arange(4 * RATE) * 0.3)
    out = augment_of({"type": "TimeStretch", "leave_length_unchanged": False})(batch, targets=active, target_rate=100)
    for samples, targets in zip(out.samples, out.targets, strict=True):
        power = samples.square()
        centre = (power * torch.arange(len(power))).sum() / power.sum() / HOP
        assert abs(centre - (targets.nonzero()[:, 0] + 0.5).mean()) < 1


def test_in_a_crossfade_the_louder_part_gives_the_target(torch):
    torch.manual_seed(1)
    active = (torch.arange(400) // 7 % 2).float().repeat(6, 1)
    out = augment_of({"type": "SpliceOut", "intervals": 1})(
        active.repeat_interleave(HOP, 1), targets=active, target_rate=100
    )
    levels = out.samples[:, HOP // 2 :: HOP]
    assert ((levels > 0.1) & (levels < 0.9)).any()
    assert ((levels > 0.5) != out.targets.bool()).sum(1).max() <= 2


@pytest.mark.parametrize("frames", [99, 100, 101])
def test_targets_stay_as_they_are_if_the_timing_does(torch, frames):
    for shape in (2, frames), (2, frames, 5), (2, 1, frames, 5), (2, 2, frames, 5):
        targets = torch.randn(shape).half()
        assert torch.equal(augment_of(GAIN)(torch.randn(2, 2, RATE), targets=targets, target_rate=100).targets, targets)


def tones(torch, lengths):
    """Clip i is a constant in channel i alone, and class i is active in it."""
    batch = torch.eye(len(lengths))[:, :, None] * (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None, None])
    return batch, batch[..., HOP // 2 :: HOP].transpose(1, 2)


@pytest.mark.parametrize(
    "step",
    [
        {"type": "Mix", "count": 2, "offset": "random", "partner_transform": {"type": "Reverse"}},
        {"type": "Join", "duration": 4},
        {"type": "Conversation", "duration": 6, "speakers": 3, "overlap": 0.2},
    ],
    ids=lambda step: step["type"],
)
def test_the_targets_of_all_clips_that_are_heard_are_united(torch, step):
    torch.manual_seed(0)
    lengths = [RATE, 8000, 12000, 4800]
    batch, targets = tones(torch, lengths)
    augment = augment_of({**step, "clips_path": "input:"}, {"type": "Shift", "fade_duration": 0})
    out = augment(batch, lengths=lengths, targets=targets > 0, target_rate=TARGET_RATE)
    heard = out.samples[..., HOP // 2 :: HOP].transpose(1, 2) > 0
    assert heard.any(1).sum(1).min() > 1
    # A centre may lie on a clip's very first sample.
    assert (out.targets[:, : heard.shape[1]] != heard).sum() <= 2


def test_a_short_loop_has_its_targets(torch):
    active = torch.tensor([[1.0, 0]])
    augment = augment_of({"type": "AdjustDuration", "duration_seconds": 1, "padding_mode": "wrap"})
    out = augment(active.repeat_interleave(HOP, 1), targets=active, target_rate=100)
    assert torch.equal(out.targets, out.samples[:, ::HOP]) and out.targets.sum() == 50


def test_mixup_weights_and_the_original_targets(torch):
    batch, targets = tones(torch, [RATE] * 3)
    mix = {"type": "Mix", "clips_path": "input:"}
    out = augment_of(mix, mix_targets="weighted")(batch, targets=targets, target_rate=TARGET_RATE)
    assert torch.allclose(out.targets, out.samples[..., ::HOP].transpose(1, 2), atol=1e-6)
    assert torch.equal(
        augment_of(mix, mix_targets="original")(batch, targets=targets, target_rate=100).targets, targets
    )


def test_the_labels_of_whole_clips(torch):
    batch, labels = tones(torch, [RATE] * 3)[0], torch.eye(3)
    mix = {"type": "Mix", "clips_path": "input:"}
    out = augment_of(mix, mix_targets="weighted")(batch, labels=labels)
    assert torch.allclose(out.labels, out.samples[..., 0], atol=1e-6)
    out = augment_of(mix)(batch, labels=labels.long())
    assert torch.equal(out.labels, (out.samples[..., 0] > 0).long())
    assert augment_of({"type": "Shift"})(batch, labels=labels).labels is labels
    with pytest.raises(sonoloom.UsageError, match="one_hot"):
        augment_of(mix)(batch, labels=torch.arange(3))
    with pytest.raises(sonoloom.UsageError, match="pass labels="):
        augment_of(GAIN)(batch, targets=labels)


@pytest.mark.parametrize("step", [{"type": "Mix", "level": "snr"}, {"type": "Join", "duration": 10}])
def test_a_class_weighs_1_among_clips_with_no_shares(torch, step):
    batch, labels = tones(torch, [RATE] * 3)[0], torch.tensor([[1.0, 0]] * 3)
    augment = augment_of(step | {"clips_path": "input:"}, mix_targets="weighted")
    out = augment(batch, targets=torch.ones(3, TARGET_RATE), target_rate=TARGET_RATE, labels=labels)
    assert torch.equal(out.labels, labels) and out.targets.max() == 1


def test_the_padding_is_filled_alike_in_both_modes(torch):
    augment, batch = augment_of(GAIN, target_fill=-100), torch.randn(2, 1600)
    for shape in (2, 10), (2, 10, 3), (2, 1, 10, 3):
        trained, validated = (augment.train(mode)(batch, [1600, 800], torch.ones(shape), 100) for mode in (True, False))
        assert torch.equal(trained.targets, validated.targets) and (trained.targets == -100).float().mean() == 0.25
    for kind in torch.bool, torch.uint8:
        with pytest.raises(sonoloom.UsageError, match="cannot hold"):
            augment(batch, [1600, 800], torch.ones(2, 10, dtype=kind), 100)


def test_the_targets_of_channels_follow_them(torch):
    batch = torch.arange(4.0).repeat(5, 1)[..., None].expand(5, 4, 1600)
    targets = batch[..., :10, None].clone()
    out = augment_of({"type": "ShuffleChannels"})(batch, targets=targets, target_rate=100)
    assert torch.equal(out.targets, out.samples[..., :10, None]) and not torch.equal(out.targets, targets)
    assert augment_of({"type": "ToMono"})(batch, targets=targets, target_rate=100).targets.unique().tolist() == [3]


def test_targets_that_would_be_false_are_refused(torch):
    batch, classes = torch.randn(2, RATE), torch.full((2, 100), 7)
    for step, targets, message in [
        ({"type": "Mix", "clips_path": "demo:speech"}, classes.float(), "outside the batch"),
        ({"type": "Mix", "clips_path": "input:"}, classes, "one_hot"),
        ({"type": "Mix", "clips_path": "input:"}, classes[..., None], "one_hot"),
        (GAIN, torch.ones(2, 5, 100), "Frames come before classes"),
        (GAIN, classes[0], r"\(2, frames\)"),
    ]:
        with pytest.raises(sonoloom.UsageError, match=message):
            augment_of(step)(batch, targets=targets, target_rate=100)
    with pytest.raises(sonoloom.UsageError, match="For shares"):
        augment_of(GAIN)(batch, lengths=torch.tensor([1, 0.5]))


def test_it_follows_manual_seed(torch):
    def run(augment, seed, others):
        torch.manual_seed(seed)
        return [gain for _ in range(70) for gain in (torch.rand(others), gains(augment))[1]]

    used = augment_of(GAIN)
    for others in 3, 0:
        first = run(used, 0, others)
        assert len(set(first)) == 210
        assert run(used, 0, others) == first == run(augment_of(GAIN), 0, others)
        assert not set(first) & set(run(used, 1, others))


def test_two_modules_draw_differently_and_a_rewound_generator_repeats(torch):
    torch.manual_seed(0)
    one, other = augment_of(GAIN), augment_of(GAIN)
    assert gains(one) != gains(other)
    with torch.random.fork_rng():
        second = gains(one)
    assert gains(one) == second != gains(one)


@pytest.mark.parametrize("steps_before", [0, 3])
@pytest.mark.parametrize("seed_of_new_run", [0, 5])
def test_a_checkpoint_resumes_the_draws(torch, steps_before, seed_of_new_run):
    def model():
        return torch.nn.Sequential(augment_of(GAIN), torch.nn.Linear(2, 2))

    torch.manual_seed(0)
    first, saved = model(), io.BytesIO()
    for _ in range(steps_before):
        gains(first[0])
    torch.save({"model": first.state_dict(), "generator": torch.get_rng_state()}, saved)
    twin = copy.deepcopy(first)
    expected = [(torch.rand(9), gains(first[0]))[1] for _ in range(4)]
    assert [gains(twin[0]) for _ in range(4)] == expected
    for restores_generator in False, True:
        torch.manual_seed(seed_of_new_run)
        resumed, checkpoint = model(), torch.load(io.BytesIO(saved.getvalue()), weights_only=True)
        resumed.load_state_dict({name: ((value + value) / 2).bfloat16() for name, value in checkpoint["model"].items()})
        if restores_generator:
            torch.set_rng_state(checkpoint["generator"])
        assert [gains(resumed[0]) for _ in range(4)] == expected
    model().load_state_dict({name: value for name, value in first.state_dict().items() if name.startswith("1.")})


class Collate:
    def __init__(self):
        self.augment = augment_of(GAIN)

    def __call__(self, items):
        import torch

        return self.augment(torch.ones(len(items), 8))


def load_epochs(torch, **options):
    torch.manual_seed(0)
    collate = Collate()
    collate([0])
    loader = torch.utils.data.DataLoader(range(8), 2, collate_fn=collate, **options)
    batches = [batch for _ in range(3) for batch in loader]
    assert len(batches[0].records) == 2
    return [gain for batch in batches for gain in batch.samples[:, 0].tolist()]


def seed_alike(_):
    import torch

    torch.manual_seed(0)


@pytest.mark.parametrize(
    "options",
    [
        {"multiprocessing_context": "fork"},
        {"multiprocessing_context": "fork", "persistent_workers": True},
        {"multiprocessing_context": "fork", "persistent_workers": True, "worker_init_fn": seed_alike},
        {"multiprocessing_context": "spawn", "persistent_workers": True},
    ],
    ids=["fork", "persistent", "seeded-alike", "spawn"],
)
def test_workers_and_epochs_differ_and_a_run_repeats(torch, options):
    drawn = load_epochs(torch, num_workers=2, timeout=200, **options)
    assert len(set(drawn)) == 24
    assert load_epochs(torch, num_workers=2, **{**options, "multiprocessing_context": "fork"}) == drawn


def draw_as_rank(rank, results):
    import torch

    os.environ["RANK"] = str(rank)
    torch.manual_seed(0)
    results.put(gains(augment_of(GAIN)))


def test_ranks_that_are_seeded_alike_draw_differently(torch):
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    for rank in range(2):
        context.Process(target=draw_as_rank, args=(rank, results)).start()
    assert len({*results.get(timeout=200), *results.get(timeout=200)}) == 6
