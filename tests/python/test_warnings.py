"""The engine's warnings, and those about calls that spoil a data set, reach Python once for each kind."""

import contextlib
import pickle
import shutil
import warnings
import wave

import numpy as np
import pytest
import sonoloom
from emulated_tensor import Tensor, counters
from numpy.testing import assert_array_equal
from sonoloom import ClipWarning, UsageWarning, audiomentations
from support import RATE, ROOT, chain_of, noise

SHUFFLE = {"type": "ShuffleChannels"}  # Warns of a mono clip.
CLAMPED = {"type": "LowPassFilter", "cutoff_freq": [9000, 12000]}  # Warns with another number each time.


@contextlib.contextmanager
def raised(category):
    """Fills a list with the messages. The filter lets repeats through, and each must blame this file."""
    messages = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield messages
    assert {(warning.category, warning.filename) for warning in caught} <= {(category, __file__)}
    messages += [str(warning.message) for warning in caught]


def write_wav(file, samples):
    file.parent.mkdir(exist_ok=True)
    with wave.open(str(file), "wb") as output:
        output.setparams((len(samples), 2, RATE, 0, "NONE", ""))
        output.writeframes((samples.T * 32767).astype("<i2").tobytes())


def test_a_batch_counts_the_outputs_that_it_removes(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "a", "b":
        shutil.copy(ROOT / "resources/demo/events/knock.flac", tmp_path / f"in/{name}.flac")
    chain = sonoloom.Chain.from_dict({"transforms": []})
    assert sonoloom.batch(chain, tmp_path / "in", tmp_path / "out", copies=2).removed == 0
    (tmp_path / "in/b.flac").unlink()
    assert sonoloom.batch(chain, tmp_path / "in", tmp_path / "out", copies=2).removed == 2


def test_a_pair_that_is_cut_short_is_named(tmp_path):
    clip, pair = tmp_path / "in/a.wav", tmp_path / "clean/a.wav"
    write_wav(clip, noise(1, 1000))
    write_wav(pair, noise(1, 2000))
    pair.write_bytes(pair.read_bytes()[:-2000])
    chain = chain_of({"type": "Gain", "gain_db": -6})
    with raised(ClipWarning):
        called = chain(clip, pair=pair).record
    (row,) = sonoloom.batch(chain, clip.parent, tmp_path / "out", pair=pair.parent).rows()
    for record in called, row:
        (warning,) = record["warnings"]
        assert warning.startswith("In the pair: The file is cut short")


def test_a_chain_raises_each_kind_once_and_counts_the_clips():
    chain = chain_of(SHUFFLE, CLAMPED)
    with raised(ClipWarning) as messages:
        results = chain([noise(2, 900)] * 3, RATE, keys=["c", "a", "b"])
        results += [chain(noise(900), RATE, key=f"mono{index}") for index in range(5)]
        results += chain.using(memory="64MiB")(noise(4, 1, 900), RATE, keys=list("wxyz")).clips
    clamped, mono = results[1].record["warnings"][0], results[3].record["warnings"][0]
    assert len(messages) == 2
    assert messages[0].startswith(f'{clamped} (3 clips, such as "a"')
    assert messages[1].startswith(f'{mono} (1 clip, "mono0"')
    counts = [(counted.clips, counted.example, counted.clip) for counted in chain.warning_counts()]
    assert counts == [(12, clamped, "a"), (9, mono, "mono0")]
    assert chain_of(SHUFFLE).warning_counts() == []


def test_a_filter_can_make_a_warning_an_error():
    chain = chain_of(SHUFFLE)
    with warnings.catch_warnings(), pytest.raises(ClipWarning, match="mono"):
        warnings.simplefilter("error", sonoloom.SonoloomWarning)
        chain(noise(900), RATE)
    assert chain(noise(900), RATE).samples.shape == (900,)


def test_a_batch_raises_each_kind_with_its_count(tmp_path):
    for index, channels in enumerate([1, 2, 1]):
        write_wav(tmp_path / f"in/{index}.wav", noise(channels, 900))
    for _written_and_then_kept in range(2):
        with raised(ClipWarning) as messages:
            done = sonoloom.batch(chain_of(SHUFFLE, CLAMPED), tmp_path / "in", tmp_path / "out", copies=2)
        rows = {row["output"]: row["warnings"] for row in done.rows()}
        assert [counted.clips for counted in done.warnings] == [6, 4]
        for counted, message in zip(done.warnings, messages, strict=True):
            assert counted.example in rows[counted.clip]
            assert message == f'{counted.example} ({counted.clips} outputs, such as "{counted.clip}")'
    assert pickle.loads(pickle.dumps(done)) == done


@pytest.mark.parametrize("then", ["record", "counts", "call"])
def test_tensors_raise_their_warnings_with_no_wait(then):
    chain, samples = chain_of(SHUFFLE, {"type": "Normalize"}), noise(3, 1, 900)
    assert chain_of({"type": "Normalize"})(Tensor.of(samples), RATE).records
    samples[1] = 0
    batch, before = Tensor.of(samples), counters()
    with raised(ClipWarning) as at_once:
        out = chain(batch, RATE)
    assert counters().waits == before.waits
    with raised(ClipWarning) as later:
        if then == "call":
            # The emulator finishes work when it is asked about it for the second time.
            for _ in range(2):
                chain(Tensor.of(noise(3, 1, 900)), RATE)
            assert counters().waits == before.waits
        else:
            assert out.records if then == "record" else chain.warning_counts()
    mono, silent = out.records[1]["warnings"]
    assert [[message.partition(" (")[0] for message in messages] for messages in (at_once, later)] == [[mono], [silent]]
    assert [counted.clips for counted in chain.warning_counts()] == [9 if then == "call" else 3, 1]


def test_the_drop_in_raises_each_kind_once_when_fused_edited_or_frozen(tmp_path):
    write_wav(tmp_path / "noises/silence.wav", np.zeros((1, 900)))
    add = audiomentations.AddBackgroundNoise(tmp_path / "noises", p=1)
    with raised(ClipWarning) as messages:
        for snr in range(4):
            add.min_snr_db = snr
            add.unfreeze_parameters()
            add(noise(900), RATE)
            add.freeze_parameters()
            add(noise(900), RATE)
    assert sum("only silence was drawn" in message for message in messages) == 1
    assert [counted.clips for counted in add.warning_counts()] == [8] * len(messages)

    for other in audiomentations.Gain(), lambda samples, _rate: samples:
        group = audiomentations.Compose([other, audiomentations.LowPassFilter(9000, 12000, p=1)])
        with raised(ClipWarning) as messages:
            for _ in range(3):
                group(noise(900), RATE)
        assert len(messages) == 1 and "clamped" in messages[0]
        assert [counted.clips for counted in group.warning_counts()] == [3]


@pytest.mark.parametrize("form", [np.asarray, list, Tensor.of], ids=["padded", "list", "card"])
def test_batches_with_one_seed_and_no_keys_are_warned_of(form):
    chain, batches = chain_of({"type": "Gain"}), [noise(3, 1, 900, seed=seed) for seed in range(5)]
    with raised(UsageWarning) as messages:
        outputs = [chain(form(batch), RATE, seed=0) for batch in batches]
    assert len(messages) == 1 and "Pass keys=[...]" in messages[0]
    for batch, out in zip(batches, outputs, strict=True):
        expected = chain(form(batch), RATE, seed=0, keys=["0", "1", "2"])
        for ours, theirs in zip(getattr(out, "clips", out), getattr(expected, "clips", expected), strict=True):
            assert ours.record == theirs.record


def test_the_second_batch_is_enough():
    chain = chain_of({"type": "Gain"})
    chain(noise(3, 900), RATE, lengths=[900] * 3, seed=0, copy=4)
    with pytest.warns(UsageWarning, match="Every batch"):
        chain(noise(3, 900, seed=1), RATE, lengths=[900] * 3, seed=0, copy=4)


def test_many_clips_with_one_seed_and_no_key_are_warned_of():
    chain = chain_of({"type": "Gain"})
    with raised(UsageWarning) as messages:
        for index in range(30):
            chain(noise(900, seed=index), RATE, seed=0)
    assert len(messages) == 1 and "Pass key=..." in messages[0]


def test_a_batch_that_is_taken_for_channels_is_warned_of():
    chain, samples = chain_of({"type": "Gain"}), noise(32, 900)
    with raised(UsageWarning) as messages:
        outputs = [chain(samples, RATE, seed=1) for _ in range(3)]
    assert len(messages) == 1 and "one clip of 32 channels" in messages[0] and "samples[:, None]" in messages[0]
    gain = 10 ** (outputs[0].record["steps"][0]["values"]["gain_db"] / 20)
    np.testing.assert_allclose(outputs[2].samples, samples * gain, rtol=1e-6)
    assert_array_equal(outputs[0].samples, chain(samples, RATE, seed=1, key="").samples)


def test_right_use_raises_nothing():
    files = sorted(sonoloom.demo_path("rooms").glob("*.flac"))
    frozen = audiomentations.Gain(p=1)
    frozen(noise(900), RATE)
    frozen.freeze_parameters()
    uses = [
        lambda chain, step: chain(noise(3, 1, 900, seed=step), RATE),
        lambda chain, step: chain(noise(3, 1, 900, seed=step), RATE, seed=step),
        lambda chain, step: chain(noise(3, 1, 900, seed=step), RATE, seed=0, copy=step),
        lambda chain, step: chain(noise(3, 1, 900, seed=step), RATE, seed=0, keys=[f"{step}{n}" for n in "abc"]),
        lambda chain, step: chain(noise(3, 1, 900, seed=step // 2), RATE, seed=step // 2),  # Each is run twice.
        lambda chain, step: chain((np.asarray, Tensor.of)[step % 2](noise(3, 1, 900)), RATE, seed=step // 2),
        lambda chain, step: chain([files[step % 5]], seed=0, duration=0.01),
        lambda chain, step: chain(files[step % 5], seed=0, duration=0.01),
        lambda chain, step: chain(noise(900), RATE, seed=0),
        lambda chain, step: chain(noise(900, seed=step), RATE, seed=step // 4),  # Four stems share each draw.
        lambda chain, step: chain(noise(8, 900, seed=step), RATE),
        lambda chain, step: chain(noise(32, 900, seed=step), RATE, seed=0, key=str(step)),
        lambda chain, step: chain(noise(32, 900, seed=step), RATE, lengths=[900] * 32),
        lambda chain, step: frozen(noise(16, 900, seed=step), RATE),
    ]
    with raised(None):
        for use in uses:
            chain = chain_of({"type": "Gain"})
            for step in range(20):
                use(chain, step)
