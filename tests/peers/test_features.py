"""Our features beside torchaudio's and librosa's, through the command line. With -s it prints the errors.

It uses the demo audio, and real recordings too where the folder of shared audio exists.
"""

import json
import os
import subprocess
from pathlib import Path

import librosa
import numpy as np
import pytest
import sonoloom
import soundfile
import torch
from torchaudio.compliance import kaldi
from transformers import WhisperFeatureExtractor

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("SONOLOOM_SHARED", ROOT.parent / "shared")) / "audio"
SOURCES = [
    (ROOT / "resources/demo/speech/welcome.flac", 16000),
    (ROOT / "resources/demo/noise/cafe.flac", 8000),
    (ROOT / "resources/demo/music/groove.flac", 22050),
    (SHARED / "speech/61-70968-0000.flac", None),
    (SHARED / "music/solo_trumpet.ogg", None),
]
KALDI = [
    {},
    {"input_scale": 32768},
    {"num_mel_bins": 40, "snip_edges": False, "high_freq": -400, "window_type": "hamming"},
    {"num_mel_bins": 23, "frame_length": 32, "frame_shift": 12.5, "use_power": False, "window_type": "blackman"},
    {"num_mel_bins": 30, "preemphasis_coefficient": 0, "remove_dc_offset": False, "window_type": "rectangular"},
    {"num_mel_bins": 8, "frame_length": 4, "frame_shift": 7, "snip_edges": False, "window_type": "hanning"},
]
LIBROSA = [
    {},
    {"n_fft": 400, "hop_length": 160, "n_mels": 80, "pad_mode": "reflect"},
    {"n_fft": 1024, "hop_length": 256, "win_length": 801, "n_mels": 64, "fmin": 50, "fmax": 3800, "htk": True},
    {"n_fft": 512, "hop_length": 100, "win_length": 400, "n_mels": 40, "center": False, "window": "hamming"},
    {"n_fft": 1100, "n_mels": 60, "norm": "none", "window": "blackman", "power": 1},
    {"n_fft": 256, "hop_length": 300, "n_mels": 20, "window": "boxcar"},
]


@pytest.fixture(scope="module", params=SOURCES, ids=lambda source: source[0].stem)
def clip(request):
    path, rate = request.param
    if not path.exists():
        pytest.skip("no shared audio")
    return librosa.load(path, sr=rate, duration=8)


def ours(block, clip, folder):
    samples, rate = clip
    soundfile.write(folder / "in.wav", samples, rate, subtype="FLOAT")
    (folder / "chain.json").write_text(json.dumps({"sonoloom": 1, "transforms": [], "features": block}))
    command = [ROOT / "build/bin/sonoloom-cli", "apply", "chain.json", "in.wav", "out.npy", "--device", "cpu"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return np.load(folder / "out.npy")


def assert_agree(actual, expected):
    assert actual.dtype == np.float32
    assert actual.shape == expected.shape
    errors = np.abs(actual - expected)
    print(f"mean {errors.mean():.1e} largest {errors.max():.1e}")
    assert errors.mean() < 1e-3
    assert errors.max() < 0.02


@pytest.mark.parametrize("options", KALDI, ids=json.dumps)
def test_kaldi(options, clip, tmp_path):
    samples, rate = clip
    theirs = {"num_mel_bins": 80, **options}
    waveform = torch.from_numpy(samples)[None] * theirs.pop("input_scale", 1)
    expected = kaldi.fbank(waveform, sample_frequency=rate, **theirs).numpy().T
    exact = kaldi.fbank(waveform.double(), sample_frequency=rate, **theirs).numpy().T
    actual = ours({"type": "KaldiFbank", **options}, clip, tmp_path)
    if np.abs(expected - exact).max() < 0.02:
        assert_agree(actual, expected)
    else:
        # Bands that a codec emptied hold only rounding, so torchaudio misses the bound against itself in double.
        assert np.abs(actual - exact).mean() <= np.abs(expected - exact).mean()


@pytest.mark.parametrize("options", LIBROSA, ids=json.dumps)
def test_librosa(options, clip, tmp_path):
    samples, rate = clip
    theirs = {name: None if value == "none" else value for name, value in options.items()}
    energies = librosa.feature.melspectrogram(y=samples, sr=rate, **theirs)
    expected = librosa.amplitude_to_db(energies, amin=1e-10) if "power" in options else librosa.power_to_db(energies)
    assert_agree(ours({"type": "LibrosaMel", **options}, clip, tmp_path), expected)


@pytest.mark.parametrize("seconds", [3, 31])
@pytest.mark.parametrize("bands", [80, 128])
def test_the_whisper_preset(seconds, bands, clip):
    samples = np.resize(librosa.resample(clip[0], orig_sr=clip[1], target_sr=16000), seconds * 16000)
    document = sonoloom.Chain.preset("whisper").to_dict()
    document["features"]["n_mels"] = bands
    expected = WhisperFeatureExtractor(feature_size=bands)(samples, sampling_rate=16000).input_features[0]
    actual = sonoloom.Chain.from_dict(document)(samples, 16000).features
    print(f"largest {np.abs(actual - expected).max():.1e}")
    assert actual.shape == expected.shape == (bands, 3000) and np.abs(actual - expected).max() < 2e-4


@pytest.mark.parametrize(("name", "logarithm"), [("natural", np.log), ("log10", np.log10)])
def test_plain_logarithms_with_a_floor(name, logarithm, clip, tmp_path):
    samples, rate = clip
    options = {"n_fft": 1024, "hop_length": 256, "n_mels": 80, "power": 1}
    expected = logarithm(np.maximum(librosa.feature.melspectrogram(y=samples, sr=rate, **options), 1e-5))
    block = {"type": "LibrosaMel", "log": name, "amin": 1e-5, "top_db": 0, **options}
    assert_agree(ours(block, clip, tmp_path), expected)
