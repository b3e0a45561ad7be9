"""Our STOI, ESTOI, SI-SDR and counts of errors beside those of pystoi, torchmetrics and jiwer."""

import json
import os
import random
import sys
from pathlib import Path

import jiwer
import numpy as np
import pytest
import soundfile
import torch
from pystoi import stoi
from scipy.signal import resample_poly
from torchmetrics.functional.audio import scale_invariant_signal_distortion_ratio

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("SONOLOOM_SHARED", ROOT.parent / "shared")) / "audio"
sys.path.insert(0, str(ROOT / "build/python"))

import sonoloom

DAMAGE = [
    {"type": "AddGaussianSNR", "snr_db": [-10, 20]},
    {"type": "ApplyImpulseResponse", "ir_path": "demo:rooms"},
    {"type": "ClippingDistortion", "percentile_threshold": 50},
    {"type": "PacketLoss", "loss_rate": 0.2, "burst_packets": 1},
]


@pytest.mark.parametrize("rate", [8000, 10000, 16000, 22050, 44100, 48000, 12345])
@pytest.mark.parametrize("file", [ROOT / "resources/demo/speech/ferry.flac", SHARED / "speech/61-70968-0000.flac"])
def test_intelligibility_is_the_reference_packages(file, rate):
    if not file.exists():
        pytest.skip("there are no real recordings")
    samples, stored_rate = soundfile.read(file)
    clean = resample_poly(samples, rate, stored_rate).astype("float32")
    for step in DAMAGE:
        degraded = sonoloom.Chain.from_dict({"transforms": [step]})(clean, rate, seed=rate).samples
        ours = sonoloom.intelligibility(clean, degraded, rate)
        assert ours.stoi == pytest.approx(stoi(clean, degraded, rate), abs=1e-4)
        assert ours.estoi == pytest.approx(stoi(clean, degraded, rate, extended=True), abs=1e-4)
        pair = [torch.from_numpy(signal).double() for signal in (degraded, clean)]
        assert ours.si_sdr_db == pytest.approx(scale_invariant_signal_distortion_ratio(*pair).item(), abs=1e-6)


@pytest.mark.filterwarnings("ignore:Not enough STFT frames")
def test_stoi_is_undefined_for_just_those_lengths_at_which_pystoi_gives_up():
    chance = np.random.default_rng(0)
    for frames in (3968, 3969, 4096, 4097, 4224, 4225):
        clean, degraded = chance.standard_normal((2, frames)).astype("float32")
        assert (sonoloom.intelligibility(clean, degraded, 10000).stoi or 1e-5) == pytest.approx(
            stoi(clean, degraded, 10000), abs=1e-6
        )


def test_counts_of_errors_are_jiwers(tmp_path, monkeypatch):
    monkeypatch.setenv("SONOLOOM_CACHE", str(tmp_path))
    chance = random.Random(0)
    words = [
        "a",
        "A",
        "b,",
        "c.",
        "don't",
        "dont",
        "well-known",
        "Über",
        "über",
        "«où»",
        "—",
        "5%",
        "$5",
        "電柱、",
        "мир",
        "МИР!",
    ]

    def sentence(least):
        return " ".join(
            chance.choices(words[: chance.randint(2, len(words))], k=chance.randint(least, chance.choice([6, 90])))
        )

    pairs = [("some words " + sentence(0), "some " * chance.randint(0, 1) + sentence(0)) for _ in range(300)]
    soundfile.write(tmp_path / "a.wav", np.zeros(100), 16000)
    entries = [json.dumps({"audio_filepath": "a.wav", "text": reference}) for reference, _ in pairs]
    (tmp_path / "list.jsonl").write_text("\n".join(entries))
    answers = iter([heard for _, heard in pairs for _ in range(2)])
    chain = sonoloom.Chain.from_dict({"transforms": []})
    done = sonoloom.evaluate(chain, tmp_path / "list.jsonl", scorers={"mine": lambda request: next(answers)})

    plain = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation(), jiwer.RemoveMultipleSpaces(), jiwer.Strip()])
    references, hypotheses = ([plain(text) for text in texts] for texts in zip(*pairs, strict=True))
    for row, reference, heard in zip(done.rows[::2], references, hypotheses, strict=True):
        by_word, by_character = jiwer.process_words(reference, heard), jiwer.process_characters(reference, heard)
        kinds = ("substitutions", "deletions", "insertions")
        assert [row[kind] for kind in kinds] == [getattr(by_word, kind) for kind in kinds]
        assert row["character_errors"] == sum(getattr(by_character, kind) for kind in kinds)
    assert done.summary[0]["wer"] == pytest.approx(jiwer.wer(references, hypotheses), abs=1e-12)
    assert done.summary[0]["cer"] == pytest.approx(jiwer.cer(references, hypotheses), abs=1e-12)
