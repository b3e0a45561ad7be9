#!/usr/bin/env python3
"""Makes the audio in resources/demo. Needs espeak-ng, NumPy, SciPy and soundfile; every random draw is seeded."""

import argparse
import csv
import io
import subprocess
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import signal

Sound = NDArray[np.float64]
Random = np.random.Generator

RATE = 16000
MUSIC_RATE = 22050
NOISE_SECONDS = 7

WELCOME = (
    "Welcome to Sonoloom. Add a room, mix in some noise, or shift the pitch, "
    "and then listen to the difference that each step makes."
)

# Name, voice, words a minute, text.
UTTERANCES = [
    ("welcome", "en-us+f3", 158, WELCOME),
    ("bakery", "en-gb+m3", 165, "The bakery on the corner opens just before seven."),
    ("ferry", "en-us+f2", 170, "Our ferry leaves at noon, so pack a light lunch."),
    ("garden", "en-gb-scotland+m1", 160, "Five yellow roses grew beside the garden shed."),
    ("kettle", "en-gb-x-rp+f4", 168, "Please switch the kettle off when it whistles."),
    ("library", "en-us+m7", 172, "She found the missing atlas on the top shelf."),
    ("market", "es+f1", 170, "El mercado abre temprano todos los domingos."),
    ("station", "de+m2", 160, "Der nächste Zug fährt in zwölf Minuten ab."),
    ("weather", "fr+f5", 165, "Demain matin, il fera beau sur toute la côte."),
]


def times(seconds: float, rate: int = RATE) -> Sound:
    return np.arange(round(seconds * rate), dtype=np.float64) / rate


def band(sound: Sound, low_hz: float, high_hz: float, rate: int = RATE, order: int = 2) -> Sound:
    return np.asarray(signal.sosfilt(signal.butter(order, [low_hz, high_hz], "band", fs=rate, output="sos"), sound))


def coloured(random: Random, count: int, gain: Callable[[Sound], Sound]) -> Sound:
    """Noise of unit level with that gain at each frequency. It loops without a seam."""
    hertz = np.maximum(np.fft.rfftfreq(count, 1 / RATE), 1e-3).astype(np.float64)
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal(count)) * gain(hertz), count)
    return np.asarray(noise / noise.std())


def around(centre_hz: float, octaves: float) -> Callable[[Sound], Sound]:
    return lambda hertz: np.exp(-0.5 * (np.log2(hertz / centre_hz) / octaves) ** 2)


def add_at(track: Sound, start_seconds: float, sound: Sound, rate: int = RATE) -> None:
    """Whatever passes the end comes back at the start, so that the track loops."""
    np.add.at(track, (round(start_seconds * rate) + np.arange(len(sound))) % len(track), sound)


def struck(partials: list[tuple[float, float, float]], seconds: float, rate: int = RATE) -> Sound:
    """Partials are frequency, level and decay time."""
    time = times(seconds, rate)
    tone = sum(level * np.sin(2 * np.pi * hertz * time) * np.exp(-time / decay) for hertz, level, decay in partials)
    return np.asarray(tone * np.minimum(time / 0.002, 1) * np.minimum((seconds - time) / 0.03, 1))


def glide(hertz: Sound, rate: int = RATE) -> Sound:
    return np.asarray(2 * np.pi * np.cumsum(hertz) / rate)


def speak(voice: str, speed: int, text: str) -> Sound:
    command = ["espeak-ng", "-v", voice, "-s", str(speed), "-a", "70", "--stdout", text]
    samples, rate = soundfile.read(io.BytesIO(subprocess.run(command, check=True, capture_output=True).stdout))
    speech = band(signal.resample_poly(samples, RATE, rate), 70, 7600)
    audible = np.flatnonzero(np.abs(speech) > 1e-3)
    return np.pad(speech[audible[0] : audible[-1]], RATE // 6)


def music(random: Random) -> Sound:
    """Four bars at 100 beats a minute, in stereo: drums, bass, electric piano and a plucked tune."""
    beat = 0.6
    track = np.zeros((2, round(16 * beat * MUSIC_RATE)))

    def play(at_beat: float, sound: Sound, level: float, pan: float = 0) -> None:
        for side, share in enumerate((np.cos((pan + 1) * np.pi / 4), np.sin((pan + 1) * np.pi / 4))):
            add_at(track[side], at_beat * beat, sound * level * share, MUSIC_RATE)

    def note(key: int, partials: int, decay: float, seconds: float, rolloff: float) -> Sound:
        hertz = 440 * 2 ** ((key - 69) / 12)
        series = [(hertz * k, k**-rolloff, decay / k**0.6) for k in range(1, partials + 1) if hertz * k < 10000]
        return struck(series, seconds, MUSIC_RATE)

    def burst(low_hz: float, high_hz: float, decay: float) -> Sound:
        time = times(8 * decay, MUSIC_RATE)
        return band(random.standard_normal(len(time)), low_hz, high_hz, MUSIC_RATE) * np.exp(-time / decay)

    time = times(0.5, MUSIC_RATE)
    kick = np.sin(glide(48 + 110 * np.exp(-time / 0.025), MUSIC_RATE)) * np.exp(-time / 0.08)
    chords = [(36, 60, 64, 67, 71), (33, 57, 60, 64, 67), (38, 57, 60, 62, 65), (31, 59, 62, 65, 67)]
    for bar, (root, *keys) in enumerate(chords):
        for place, interval in ((0, 0), (1.5, 0), (2.5, 7), (3.5, 12)):
            play(4 * bar + place, note(root + interval, 5, 0.5, 0.55, 1.4), 0.42)
        for place, seconds in ((0, 0.9), (1.5, 1.4)):
            for index, key in enumerate(keys):
                play(4 * bar + place + 0.02 * index, note(key, 5, 0.9, seconds, 1.9), 0.12, -0.5)
        for place in (0, 1.5, 2):
            play(4 * bar + place, kick, 0.75)
        for place in (1, 3):
            play(4 * bar + place, burst(900, 7000, 0.045), 0.42, 0.1)
            play(4 * bar + place, struck([(185, 1, 0.04), (330, 0.5, 0.03)], 0.25, MUSIC_RATE), 0.25, 0.1)
        for eighth in range(8):
            play(
                4 * bar + eighth / 2, burst(6000, 10500, 0.06 if eighth == 7 else 0.014), 0.2 - 0.07 * (eighth % 2), 0.5
            )
    tune = [
        (0, 76),
        (1, 79),
        (1.5, 81),
        (2.5, 79),
        (3.5, 76),
        (4, 72),
        (5, 76),
        (5.5, 79),
        (6.5, 76),
        (8, 74),
        (9, 77),
        (9.5, 81),
        (10.5, 77),
        (11.5, 76),
        (12, 74),
        (13, 71),
        (13.5, 74),
        (14.5, 79),
    ]
    for place, key in tune:
        play(place, note(key, 8, 0.45, 1.2, 1.5), 0.22, 0.35)
        play(place + 0.75, note(key, 3, 0.45, 1.2, 2), 0.05, -0.7)
    return np.asarray(track.T * np.minimum(np.arange(track.shape[1])[::-1] / 1000, 1)[:, None])


def rain(random: Random) -> Sound:
    track = 0.25 * coloured(random, NOISE_SECONDS * RATE, around(3000, 1.6))
    for start in random.uniform(0, NOISE_SECONDS, 900):
        drop = struck([(random.uniform(1200, 6000), random.exponential(0.35), random.uniform(0.002, 0.007))], 0.06)
        add_at(track, start, drop)
    return track


def wind(random: Random) -> Sound:
    count = NOISE_SECONDS * RATE
    track = 0.04 * coloured(random, count, around(2500, 1.5))
    for centre_hz, octaves, level in ((110, 1, 1), (330, 0.3, 0.6), (620, 0.12, 0.35), (1050, 0.1, 0.15)):
        gusts = np.exp(0.6 * coloured(random, count, around(0.35, 0.7)))
        track += level * gusts * coloured(random, count, around(centre_hz, octaves))
    return track


def traffic(random: Random) -> Sound:
    track = 0.5 * coloured(random, NOISE_SECONDS * RATE, around(90, 1.6))
    time = times(6) - 3
    for start, engine_hz in ((-1.2, 62), (1.1, 88), (3.4, 47)):
        nearness = np.hanning(len(time)) / (1 + (time / 0.7) ** 2)
        turn = glide(engine_hz * (1 - 0.06 * np.tanh(time / 0.5)))
        engine = sum(np.sin(k * turn + random.uniform(0, 6)) / k for k in range(1, 14))
        add_at(track, start, nearness * (engine + 1.4 * coloured(random, len(time), around(900, 1.2))))
    return track


def fan(random: Random) -> Sound:
    time = times(5)
    hum = sum(
        level * np.sin(2 * np.pi * hertz * time) for hertz, level in ((100, 0.9), (200, 0.4), (300, 0.3), (1480, 0.06))
    )
    air = coloured(random, len(time), around(400, 1.9)) * (1 + 0.15 * np.sin(2 * np.pi * 19 * time))
    return np.asarray(hum + air)


def cafe(random: Random) -> Sound:
    track = np.zeros(NOISE_SECONDS * RATE)
    for _, voice, speed, text in UTTERANCES[1:] * 3:
        add_at(
            track,
            random.uniform(0, NOISE_SECONDS),
            speak(voice, speed + int(random.integers(-20, 20)), text) * random.uniform(0.4, 1),
        )
    for start in random.uniform(0, NOISE_SECONDS, 6):
        hertz = random.uniform(2100, 3200)
        add_at(track, start, struck([(hertz, 0.3, 0.06), (hertz * 1.52, 0.2, 0.04), (hertz * 2.3, 0.1, 0.03)], 0.4))
    looped = np.zeros(len(track))
    add_at(looped, 0, signal.fftconvolve(track, room(random, 0.6, 0.012, -6)))
    return looped


def knock(random: Random) -> Sound:
    track = np.zeros(RATE * 7 // 10)
    for start in (0.01, 0.19, 0.38):
        modes = [
            (hertz * random.uniform(0.98, 1.02), 150 / hertz, 4.5 / hertz) for hertz in (130, 245, 410, 730, 1290, 2400)
        ]
        add_at(track, start, struck(modes, 0.3) * random.uniform(0.8, 1))
    return track


def doorbell(_: Random) -> Sound:
    track = np.zeros(RATE * 8 // 5)
    for start, hertz in ((0.0, 659.3), (0.45, 523.3)):
        add_at(track, start, struck([(hertz, 1, 0.3), (hertz * 2.76, 0.25, 0.15), (hertz * 5.4, 0.1, 0.06)], 1.15))
    return track


def bird(random: Random) -> Sound:
    track = np.zeros(RATE)
    time = times(0.11)
    for index in range(5):
        hertz = random.uniform(2800, 3600) + 1500 * np.sin(np.pi * time / 0.16) + 180 * np.sin(2 * np.pi * 70 * time)
        add_at(track, 0.02 + 0.19 * index, np.sin(glide(hertz)) * np.hanning(len(time)))
    return track


def claps(random: Random) -> Sound:
    track = np.zeros(RATE * 4 // 5)
    time = times(0.25)
    for start in (0.01, 0.27, 0.52):
        add_at(track, start, band(random.standard_normal(len(time)), 700, 3500, order=1) * np.exp(-time / 0.018))
    return track


def beeps(_: Random) -> Sound:
    track = np.zeros(RATE * 7 // 10)
    for start in (0.01, 0.25, 0.49):
        add_at(track, start, struck([(1760, 1, 10), (5280, 0.15, 10)], 0.15))
    return track


def room(random: Random, decay_seconds: float, first_echo_seconds: float, direct_db: float) -> Sound:
    """A direct sound, a few echoes, then a tail whose highs die first. It falls 60 dB in `decay_seconds` at 1 kHz."""
    time = times(decay_seconds)
    tail = np.zeros(len(time))
    for centre_hz in 125 * 2.0 ** np.arange(7):
        noise = coloured(random, len(time), around(centre_hz, 0.45)) * (centre_hz / 1000) ** 0.35
        tail += noise * 10 ** (-3 * time / (decay_seconds * min((1000 / centre_hz) ** 0.25, 1.1)))
    tail *= np.clip((time - first_echo_seconds) / (2 * first_echo_seconds), 0, 1)
    tail /= np.linalg.norm(tail)
    for index, delay in enumerate(np.sort(random.uniform(1, 4, 8)) * first_echo_seconds):
        tail[round(delay * RATE)] += random.choice([-1, 1]) * 0.3 * 0.85**index
    response = tail / np.linalg.norm(tail)
    response[0] = 10 ** (direct_db / 20)
    return np.pad(response, (RATE // 500, 0))


# Decay, first echo, and the direct sound over the rest in dB.
ROOMS = {
    "booth": (0.15, 0.002, 8),
    "office": (0.4, 0.005, 3),
    "classroom": (0.7, 0.009, 0),
    "hall": (1.4, 0.02, -2),
    "church": (2.6, 0.035, -5),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).resolve().parents[1] / "resources/demo")
    folder = parser.parse_args().folder

    def random_for(name: str) -> Random:
        return np.random.default_rng(zlib.crc32(name.encode()))

    def save(name: str, sound: Sound, peak: float, rate: int = RATE, subtype: str = "PCM_16") -> None:
        path = folder / f"{name}.flac"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, sound * peak / np.abs(sound).max(), rate, subtype, compression_level=1)

    # eSpeak NG's first run in a new home folder can give other breath noise than all later ones.
    speak("en-us", 170, "Ready.")
    for name, voice, speed, text in UTTERANCES:
        speech = speak(voice, speed, text)
        # A faint floor, as in any recording: digital silence makes spectrograms and level measures unlike real ones.
        floor = coloured(random_for(name), len(speech), around(300, 2.5)) * np.abs(speech).max() * 2e-4
        save(f"speech/{name}", speech + floor, 0.5)
    with (folder / "speakers.csv").open("w", encoding="utf-8", newline="") as table:
        rows = [(f"speech/{name}.flac", name, text) for name, _, _, text in UTTERANCES]
        csv.writer(table, lineterminator="\n").writerows([("path", "speaker", "text"), *rows])
    save("music/groove", music(random_for("groove")), 0.6, MUSIC_RATE)
    for make in (rain, wind, traffic, fan, cafe):
        save(f"noise/{make.__name__}", make(random_for(make.__name__)), 0.25)
    for event in (knock, doorbell, bird, claps, beeps):
        save(f"events/{event.__name__}", event(random_for(event.__name__)), 0.5)
    for name, measures in ROOMS.items():
        save(f"rooms/{name}", room(random_for(name), *measures), 0.9, subtype="PCM_24")


if __name__ == "__main__":
    main()
