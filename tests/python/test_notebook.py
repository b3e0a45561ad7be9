"""What a notebook shows of a chain and of a result."""

import base64
import re
import struct
import zlib

import numpy as np
import sonoloom
from support import RATE, chain_of, noise


def embedded(html, kind):
    return base64.b64decode(re.search(f'"data:{kind};base64,([^"]*)"', html)[1])


def shades_of(html):
    image = embedded(html, "image/png")
    width, height = struct.unpack_from(">II", image, 16)
    lines = zlib.decompressobj().decompress(image[image.index(b"IDAT") + 4 :])
    return np.frombuffer(lines, np.uint8).reshape(height, width + 1)[:, 1:]


def test_a_result_plays_its_audio_and_shows_its_tone():
    tone = 0.25 * np.sin(2 * np.pi * 2000 * np.arange(2 * RATE) / RATE) * (np.arange(2 * RATE) >= RATE)
    out = chain_of({"type": "Gain", "gain_db": -6})(tone, RATE)
    html = out._repr_html_()
    assert np.allclose(chain_of()(embedded(html, "audio/flac")).samples, out.samples, atol=2**-15)
    shades = shades_of(html)
    assert shades[:, -100].argmax() == 0.75 * (len(shades) - 1) and not shades[:, 100].any()
    assert "2.00 s, 16,000 Hz, 1 channel." in html and "gain_db -6" in html


def test_a_long_result_shows_its_start():
    html = chain_of()(noise(200 * 8000) * 9, 8000)._repr_html_()
    played = chain_of()(embedded(html, "audio/flac")).samples
    assert len(played) == 60 * 8000 and np.mean(abs(played) > 0.99) < 0.02
    assert "the first 60 s are shown" in html


def test_odd_results_are_shown():
    for samples in noise(1), np.zeros(500, np.float32), noise(12, 700):
        assert shades_of(chain_of()(samples, RATE)._repr_html_()).size
    assert "the clip is empty" in chain_of()(noise(0), RATE)._repr_html_()
    html = sonoloom.Chain.preset("speech-features")(noise(RATE), RATE)._repr_html_()
    assert len(shades_of(html)) == 80 and "<audio" not in html


def test_a_chain_lists_its_steps(tmp_path):
    held = [{"type": "Gain", "gain_db": [-3, 6], "p": 0.25}, {"type": "Reverse", "enabled": False}]
    html = chain_of({"type": "OneOf", "transforms": held})._repr_html_()
    rows = [re.findall("<td.*?>(.*?)</td>", row) for row in html.split("<tr")[2:]]
    assert [row[2:] for row in rows] == [["100%", "oneof"], ["25%", "gain"], ["off", "reverse"]]
    assert re.search("3.* to .*6.dB", rows[1][1])


def test_a_name_stays_text(tmp_path):
    file = tmp_path / "<script>.wav"
    chain_of()(noise(900), RATE).save(file)
    chain = chain_of({"type": "AddBackgroundNoise", "sounds_path": str(file)})
    shown = chain(noise(900), RATE)._repr_html_()
    assert "&lt;script&gt;" in shown and "<script>" not in shown + chain._repr_html_()
