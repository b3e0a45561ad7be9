"""Whole files in memory: as a chain's input, and as what a result makes of itself."""

import io
import pickle
import wave

import numpy as np
import pytest
import sonoloom
from support import NOISY, RATE, ROOT, chain_of, noise, read_float_wav, write_wav

SPEECH = sonoloom.demo_path("speech/ferry.flac")
FORMATS = ["wav", "flac", "ogg", "opus", "mp3", "aiff"]
MIX = {"type": "Mix", "clips_path": "input:"}


def wav_bytes(samples, tmp_path, rate=RATE):
    return write_wav(tmp_path / "made.wav", samples, rate).read_bytes()


def in_16_bits(samples):
    return np.round(samples * 32768) / 32768


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview, io.BytesIO])
def test_bytes_give_the_samples_that_were_written(kind, tmp_path):
    samples = noise(2, 5000)
    out = chain_of()(kind(wav_bytes(samples, tmp_path, 22050)))
    assert out.sample_rate == 22050 and np.array_equal(out.samples, in_16_bits(samples))


@pytest.mark.parametrize("extension", FORMATS)
def test_bytes_give_what_their_file_gives(extension, tmp_path):
    file, chain = tmp_path / f"a.{extension}", chain_of(*NOISY)
    chain_of()(SPEECH).save(file)
    for span in {}, {"offset": 1.0, "duration": 0.5}:
        expected = chain(file, seed=3, **span)
        assert np.array_equal(chain(file.read_bytes(), seed=3, key=file.name, **span).samples, expected.samples)
        assert (
            chain({"bytes": file.read_bytes(), "path": f"gone/{file.name}"}, seed=3, **span).record == expected.record
        )


def test_the_values_of_a_data_set(tmp_path):
    class Decoded:
        sample_rate = 44100

        class data:
            squeeze = staticmethod(lambda _: Decoded.data)
            numpy = staticmethod(lambda: noise(300))

    class Decoder:
        get_all_samples = Decoded

    file = write_wav(tmp_path / "a.wav", noise(100))
    values = [
        {"bytes": None, "path": str(file)},
        {"bytes": wav_bytes(noise(200), tmp_path), "path": str(file)},
        {"array": noise(50).astype(np.float64), "sampling_rate": 8000, "path": None},
        {"array": [0, 1, 0], "sampling_rate": 8000},
        Decoder(),
    ]
    outs = chain_of()(values)
    assert [(len(out.samples), out.sample_rate) for out in outs] == [
        (100, RATE),
        (200, RATE),
        (50, 8000),
        (3, 8000),
        (300, 44100),
    ]
    assert [out.record["input"] for out in outs] == ["a.wav", "a.wav", "2", "3", "4"]
    assert outs[3].samples.tolist() == [0, 1, 0]
    with pytest.raises(sonoloom.UsageError, match=r"\['audio', 'text'\].*audio column"):
        chain_of()({"audio": values[0], "text": "a"})
    with pytest.raises(sonoloom.UsageError, match="its own sample rate"):
        chain_of()(values[1], 8000)


def test_bad_bytes_fail_alone_and_are_named(tmp_path):
    good = wav_bytes(noise(900), tmp_path)
    clips = [good, b"", {"bytes": b"<html>Not found</html>" * 9, "path": "b.mp3"}, good[:30], good]
    for chain in chain_of(), chain_of(MIX):
        first, empty, text, cut, last = chain(clips, errors="return")
        assert len(first.samples) == len(last.samples) == 900
        assert "<bytes>" in str(empty) and "it is empty" in str(empty)
        assert text.file == "b.mp3" and text.code == cut.code == "bad_file"


def test_bytes_are_each_others_partners(tmp_path):
    a, b = (in_16_bits(noise(2000, seed=seed)) for seed in (1, 2))
    outs = chain_of(MIX)([wav_bytes(a, tmp_path), wav_bytes(b, tmp_path)], seed=0, keys=["a", "b"])
    weight = outs[0].record["sources"][0]["weight"]
    assert np.allclose(outs[0].samples, weight * a + (1 - weight) * b, atol=1e-6)


def test_a_result_encodes_itself(tmp_path):
    samples = noise(2, 40000)
    out = pickle.loads(pickle.dumps(chain_of()(samples, 22050)))
    with wave.open(io.BytesIO(out.encode())) as file:
        assert file.getparams()[:4] == (2, 2, 22050, 40000)
        assert np.array_equal(np.frombuffer(file.readframes(40000), "<i2"), np.round(samples.T.ravel() * 32768))
    out.save(tmp_path / "new/a.wav", encoding="float")
    assert np.array_equal(read_float_wav(tmp_path / "new/a.wav"), samples.T.ravel())
    assert out.encode("wav", "float") == (tmp_path / "new/a.wav").read_bytes()


@pytest.mark.parametrize(
    ("extension", "start"),
    list(zip(FORMATS, [b"RIFF", b"fLaC", b"OggS", b"OggS", b"\xff", b"FORM"], strict=True)),
)
def test_each_format_holds_the_sound(extension, start):
    speech = chain_of()(SPEECH)
    contents = speech.encode(extension)
    back = chain_of()(contents).samples
    assert contents.startswith(start) and len(back) == len(speech.samples)
    assert np.corrcoef(back, speech.samples)[0, 1] > 0.97


def test_what_cannot_be_written_leaves_nothing(tmp_path):
    out = chain_of()(noise(100), RATE)
    with pytest.raises(sonoloom.UsageError, match="choose wav"):
        out.encode("m4a")
    for name in "a.m4a", "a.npy":
        with pytest.raises(sonoloom.UsageError, match=name):
            out.save(tmp_path / name)
    out.samples[50] = np.nan
    with pytest.raises(sonoloom.Error):
        out.save(tmp_path / "a.wav")
    assert not list(tmp_path.iterdir())
    with pytest.warns(sonoloom.ClipWarning, match="clipped"):
        chain_of()(noise(100) * 4, RATE).encode()


def test_features_are_saved_as_an_array(tmp_path):
    out = sonoloom.Chain.load(ROOT / "resources/presets/speech-features.json")(SPEECH)
    out.save(tmp_path / "a.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), out.features)
    for write in out.encode, lambda: out.save(tmp_path / "a.wav"):
        with pytest.raises(sonoloom.UsageError, match="features"):
            write()
