"""The Codec step gives the samples that phonesim, the ffmpeg program and bcg729 give for the same input and losses."""

import ctypes
import functools
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "build/python"))
import sonoloom

pytestmark = pytest.mark.filterwarnings("ignore::sonoloom.SonoloomWarning")
NETWORK = {"loss_rate": 0.15, "burst_packets": 2}


def run(samples, rate, **step):
    chain = sonoloom.Chain.from_dict({"transforms": [{"id": "line", **step}]})
    return chain(samples, rate, seed=3, key="call").samples


@functools.cache
def speech(rate):
    """Three seconds, rounded to 16 bits."""
    samples, its_rate = soundfile.read(min((ROOT / "resources/demo/speech").glob("*.flac")), dtype="float32")
    samples = run(samples, its_rate, type="Resample", sample_rate=rate)[: 3 * rate]
    return np.rint(samples * 32768) / np.float32(32768)


def lost_packets():
    """PacketLoss loses the same packets as a Codec step with its id."""
    lost = run(np.ones(3 * 8000, np.float32), 8000, type="PacketLoss", **NETWORK)[::160] == 0
    assert 10 < lost.sum() < 50
    return lost


def agreement_db(ours, theirs, delay=0):
    """The peers do not flush their codecs, so the last 100 ms are left out."""
    count = len(ours) * 29 // 30
    ours, theirs = ours[:count].astype(float), theirs[delay : delay + count]
    error = np.sum((ours - theirs) ** 2)
    return 10 * np.log10(np.sum(ours**2) / error) if error else np.inf


def phonesim_backend(codec):
    backend = pytest.importorskip("phonesim.ffmpeg_backend")
    if codec not in backend.available_codecs():
        pytest.skip(f"No ffmpeg program here has {codec}; install ffmpeg and libavcodec-extra.")
    return backend


def through_ffmpeg(samples, rate, container, encoder, kilobits):
    if not shutil.which("ffmpeg"):
        pytest.skip("The ffmpeg program is not installed.")
    start, raw = ["ffmpeg", "-v", "error"], ["-f", "f32le", "-ar", str(rate), "-ac", "1"]
    options = ["-c:a", encoder, "-b:a", str(round(kilobits * 1000)), "-flags", "+bitexact", "-f", container]
    coded = subprocess.check_output([*start, *raw, "-i", "-", *options, "-"], input=samples.tobytes())
    return np.frombuffer(subprocess.check_output([*start, "-c:a", encoder, "-i", "-", *raw, "-"], input=coded), "<f4")


@pytest.mark.parametrize("lossy", [False, True])
@pytest.mark.parametrize(
    ("codec", "rate", "kilobits"),
    [("amr-nb", 8000, kilobits) for kilobits in (4.75, 7.4, 12.2)]
    + [("amr-wb", 16000, kilobits) for kilobits in (6.6, 12.65, 23.85)],
)
def test_amr_equals_phonesim(codec, rate, kilobits, lossy):
    name = codec.replace("-", "_")
    backend = phonesim_backend(name)
    theirs, _ = backend.encode_decode(speech(rate), rate, name, f"{kilobits}k", lost_packets() if lossy else None)
    ours = run(speech(rate), rate, type="Codec", codec=codec, bitrate=kilobits, **(NETWORK if lossy else {}))
    assert agreement_db(ours, theirs, backend.CODEC_DELAY[name]) == np.inf


def test_g722_equals_phonesim():
    backend = phonesim_backend("g722")
    theirs, _ = backend.encode_decode(speech(16000), 16000, "g722")
    ours = run(speech(16000), 16000, type="Codec", codec="g722")
    assert agreement_db(ours, theirs, backend.CODEC_DELAY["g722"]) == np.inf


@pytest.mark.parametrize("kilobits", [16, 24, 32, 40])
def test_g726_is_as_noisy_as_phonesim(kilobits):
    """FFmpeg's arithmetic is not SpanDSP's, and ADPCM makes other noise of a difference in the last bit."""
    theirs, _ = phonesim_backend("g726").encode_decode(speech(8000), 8000, "g726", f"{kilobits}k")
    ours = run(speech(8000), 8000, type="Codec", codec="g726", bitrate=kilobits)
    assert agreement_db(speech(8000), ours) == pytest.approx(agreement_db(speech(8000), theirs), abs=1)


def test_appendix_i_equals_phonesim():
    plc = pytest.importorskip("phonesim.plc")
    theirs = plc.conceal(run(speech(8000), 8000, type="Codec", codec="mulaw"), 8000, lost_packets(), 160)
    assert agreement_db(run(speech(8000), 8000, type="Codec", codec="mulaw", **NETWORK), theirs) > 120


def test_appendix_i_in_wide_band_equals_phonesim_to_the_end_of_the_first_loss():
    """After that phonesim's decoder has seen the lost packets, and ours has not."""
    plc, lost = pytest.importorskip("phonesim.plc"), lost_packets()
    whole = np.pad(run(speech(16000), 16000, type="Codec", codec="g722"), (22, 0))[:-22]
    ours = run(speech(16000), 16000, type="Codec", codec="g722", **NETWORK)
    begin = lost.argmax()
    end = 320 * (begin + lost[begin:].argmin()) - 22
    theirs = plc.conceal(whole, 16000, lost, 320)[22:]
    assert begin > 0 and np.abs(ours[:end] - whole[22:][:end]).max() > 1e-4
    np.testing.assert_allclose(ours[:end], theirs[:end], atol=1e-6, rtol=0)


@pytest.mark.parametrize("fec", [False, True])
def test_opus_under_loss_equals_phonesim(fec, monkeypatch):
    """phonesim's encoder is set up as ours is. Its output has 16 bits, as Opus's speech mode has."""
    backend = pytest.importorskip("phonesim.opus_backend")
    application_audio, automatic = 2049, -1000
    monkeypatch.setattr(backend, "OPUS_APPLICATION_VOIP", application_audio)
    if not fec:
        monkeypatch.setattr(backend, "OPUS_SIGNAL_VOICE", automatic)
    theirs, _ = backend.encode_decode(speech(16000), 16000, 24000, lost_packets(), 20, fec, 15 if fec else 0)
    ours = run(speech(16000), 16000, type="Codec", bitrate=24, fec=fec, **NETWORK)
    assert agreement_db(ours, theirs) == np.inf


@pytest.mark.parametrize(("rate", "kilobits", "delay"), [(8000, 8, 80), (8000, 15, 80), (16000, 20.6, 223)])
def test_speex_equals_ffmpeg(rate, kilobits, delay):
    theirs = through_ffmpeg(speech(rate), rate, "ogg", "libspeex", kilobits)
    ours = run(speech(rate), rate, type="Codec", codec="speex", bitrate=kilobits)
    assert agreement_db(ours, theirs, delay) == np.inf


@pytest.mark.parametrize(("rate", "kilobits"), [(16000, 24), (44100, 96)])
def test_aac_equals_ffmpeg(rate, kilobits):
    theirs = through_ffmpeg(speech(rate), rate, "adts", "aac", kilobits)
    assert agreement_db(run(speech(rate), rate, type="Codec", codec="aac", bitrate=kilobits), theirs, 1024) == np.inf


def test_g729_equals_its_library():
    """Neither peer encodes G.729."""
    bcg = ctypes.CDLL("libbcg729.so.0")
    bcg.initBcg729EncoderChannel.restype = bcg.initBcg729DecoderChannel.restype = ctypes.c_void_p
    encoder, decoder = ctypes.c_void_p(bcg.initBcg729EncoderChannel(0)), ctypes.c_void_p(bcg.initBcg729DecoderChannel())
    frames = (speech(8000) * 32768).astype(np.int16).reshape(-1, 80)
    bits, size = ctypes.create_string_buffer(10), ctypes.c_uint8()
    for frame, lost in zip(frames, lost_packets().repeat(2), strict=True):
        bcg.bcg729Encoder(encoder, frame.ctypes, bits, ctypes.byref(size))
        bcg.bcg729Decoder(decoder, None if lost else bits, 10, int(lost), 0, 0, frame.ctypes)
    ours = run(speech(8000), 8000, type="Codec", codec="g729", **NETWORK)
    assert agreement_db(ours, frames.ravel() / 32768, 40) == np.inf
