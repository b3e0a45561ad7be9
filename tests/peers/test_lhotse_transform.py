"""sonoloom.lhotse, with cuts that lhotse made, and lhotse's own readers and checks."""

import numpy as np
import pytest
import sonoloom
import soundfile
import torch
from lhotse import CutSet, Fbank, Recording, SupervisionSegment, validate
from lhotse.dataset import K2SpeechRecognitionDataset, OnTheFlyFeatures
from lhotse.supervision import AlignmentItem
from sonoloom.lhotse import Augment

pytestmark = pytest.mark.filterwarnings("ignore::sonoloom.SonoloomWarning")

RATE = 16000
WORDS = [("one", 1.5, 0.5), ("two", 2.25, 0.5), ("three", 3.0, 0.75)]


def augment_of(*steps, **options):
    return Augment(sonoloom.Chain.from_dict({"transforms": list(steps)}), **options)


def cut_of(folder, name, channels=1):
    """Seconds 1 to 4 of a recording whose words are bursts of a tone."""
    times = np.arange(5 * RATE) / RATE
    is_word = sum((start <= times) & (times < start + duration) for _, start, duration in WORDS)
    samples = 0.5 * np.sin(2 * np.pi * 440 * times) * is_word
    soundfile.write(folder / f"{name}.wav", np.tile(samples[:, None], channels), RATE)
    cut = Recording.from_file(folder / f"{name}.wav").to_cut().truncate(offset=1, duration=3).with_id(name)
    alignment = {"word": [AlignmentItem(*word) for word in WORDS]}
    cut.supervisions = [
        SupervisionSegment(
            name, name, 0.5, 2.25, cut.channel, "one two three", "en", name, custom={"age": 30}, alignment=alignment
        )
    ]
    return cut


def assert_words_are_the_bursts(cut):
    validate(cut, read_data=True)
    is_loud = np.abs(cut.load_audio()[0, : cut.num_samples // 160 * 160]).reshape(-1, 160).max(1) > 0.1
    centres = (np.arange(len(is_loud)) + 0.5) * 160 / cut.sampling_rate
    words = [word for supervision in cut.supervisions for word in supervision.alignment["word"]]
    is_word = np.any([(word.start <= centres) & (centres < word.end) for word in words], axis=0)
    assert is_loud.any() and (is_loud != is_word).sum() <= 2 * len(words)


def test_a_change_of_speed_gives_the_times_that_lhotse_gives(tmp_path):
    cut = cut_of(tmp_path, "a")
    out = augment_of({"type": "Speed", "factor": 1.25})(cut)
    (moved,), (expected,) = out.supervisions, cut.perturb_speed(1.25).supervisions
    assert (moved.start, moved.duration) == pytest.approx((expected.start, expected.duration), abs=1e-3)
    assert (out.id, moved.text, moved.speaker, moved.language, moved.age) == ("a_aug", "one two three", "a", "en", 30)
    assert_words_are_the_bursts(out)
    assert cut.supervisions[0].start == 0.5


def test_padded_appended_and_stereo_cuts(tmp_path):
    a, b = cut_of(tmp_path, "a"), cut_of(tmp_path, "b")
    cuts = [a.pad(duration=4, direction="left"), a.append(b), cut_of(tmp_path, "c", 2), b.resample(8000), b, b]
    outs = augment_of({"type": "Speed"}, {"type": "Gain", "gain_db": 1})(CutSet(cuts))
    assert [len(out.supervisions) for out in outs] == [1, 2, 1, 1, 1, 1] and len(set(outs.ids)) == 6
    assert [out.num_channels for out in outs] == [1, 1, 2, 1, 1, 1]
    for out in outs:
        assert_words_are_the_bursts(out)


def test_a_crop_keeps_only_the_words_that_are_heard(tmp_path):
    cut, crop = cut_of(tmp_path, "a"), augment_of({"type": "AdjustDuration", "duration_seconds": 1.9, "crop": "end"})
    assert crop(cut).supervisions[0].text == "one two"
    cut.supervisions[0].alignment = None
    with pytest.warns(sonoloom.ClipWarning, match="no text"):
        assert crop(cut).supervisions[0].text is None
    careful = Augment(crop.chain, require_text=True)
    data = K2SpeechRecognitionDataset(cut_transforms=[careful], input_strategy=OnTheFlyFeatures(Fbank()))
    assert careful(cut) is cut and data[CutSet([cut])]["supervisions"]["text"] == ["one two three"]


def test_partners_bring_their_supervisions(tmp_path):
    cuts = CutSet([cut_of(tmp_path, name) for name in "ab"])
    out = augment_of({"type": "Join", "clips_path": "input:", "duration": 7})(cuts)[0]
    assert [(each.speaker, each.start, each.text) for each in out.supervisions] == [
        ("a", 0.5, "one two three"),
        ("b", 3.7, "one two three"),
    ]
    assert_words_are_the_bursts(out)


def test_what_described_the_old_audio_is_left_out(tmp_path):
    cut = cut_of(tmp_path, "a").attach_tensor("embedding", np.ones(4))
    cut.custom.update(snr=20.0, topic="numbers", target_recording=cut.recording)
    augment = augment_of({"type": "Speed"}, {"type": "Tap"}, {"type": "AddGaussianSNR"})
    with pytest.warns(sonoloom.ClipWarning, match="embedding|snr"):
        out = augment(cut)
    assert sorted(out.custom) == ["clean_recording", "target_recording", "topic"]
    assert np.array_equal(out.load_target_recording(), out.load_clean_recording())
    assert not np.array_equal(out.load_target_recording(), out.load_audio())


def test_it_fits_a_data_set_and_a_lazy_map(tmp_path):
    cuts = CutSet([cut_of(tmp_path, name) for name in "ab"])
    augment = Augment(sonoloom.Chain.preset("speech-recognition"))
    data = K2SpeechRecognitionDataset(cut_transforms=[augment], input_strategy=OnTheFlyFeatures(Fbank()))
    torch.manual_seed(0)
    first, second = data[cuts], data[cuts]
    torch.manual_seed(0)
    assert torch.equal(data[cuts]["inputs"], first["inputs"]) and not torch.equal(first["inputs"], second["inputs"])
    assert first["supervisions"]["text"] == ["one two three"] * 2

    cuts.to_file(tmp_path / "cuts.jsonl")
    fixed = augment_of({"type": "Gain"}, seed=1, preserve_id=True)
    lazy = fixed(CutSet.from_jsonl_lazy(tmp_path / "cuts.jsonl"))
    assert lazy.is_lazy
    for out, expected in zip(lazy, fixed(cuts), strict=True):
        assert out.id == expected.id and np.array_equal(out.load_audio(), expected.load_audio())
