"""Chains A, B and C with banks of a realistic size, whose costs on a card are counted."""

import wave
from pathlib import Path

import numpy as np
import sonoloom

RATE = 16000
NOISE = {"type": "AddBackgroundNoise", "sounds_path": "noises", "snr_db": [0, 30]}
STEPS = {
    "A": [
        {"type": "Gain", "gain_db": [-15, 5]},
        {"type": "LowPassFilter", "cutoff_freq": [4000, 7500], "rolloff": 24},
        NOISE,
    ],
    "B": [
        {"type": "AddGaussianNoise", "amplitude": [0.001, 0.015]},
        {"type": "TimeStretch", "rate": [0.8, 1.25], "leave_length_unchanged": True},
        {"type": "PitchShift", "semitones": [-4, 4]},
        {"type": "Shift", "shift": [-0.5, 0.5]},
    ],
    "C": [
        {"type": "Speed", "factor": 0.9},
        {"type": "ApplyImpulseResponse", "ir_path": "responses", "align": False, "level": "peak"},
        NOISE,
    ],
}


def chain(name, folder):
    return sonoloom.Chain.from_dict({"transforms": STEPS[name]}, folder)


def write_wav(file, samples):
    file.parent.mkdir(exist_ok=True)
    with wave.open(str(file), "wb") as output:
        output.setparams((1, 2, RATE, 0, "NONE", ""))
        output.writeframes((samples * 32767).astype("<i2").tobytes())


def write_banks(folder, sounds, noise_seconds):
    """That many noises, and as many responses of 0.5 s."""
    random = np.random.default_rng(0)
    decay = np.exp(-np.arange(RATE // 2) / 1200)
    for index in range(sounds):
        write_wav(Path(folder, "noises", f"{index}.wav"), random.uniform(-0.3, 0.3, int(noise_seconds * RATE)))
        write_wav(Path(folder, "responses", f"{index}.wav"), random.uniform(-0.9, 0.9, len(decay)) * decay)


def speech(clips, seconds):
    """(clips, 1, frames) of the demo speech, each from another place."""
    samples = sonoloom.Chain.from_dict({"transforms": []})(sonoloom.demo_path("speech/welcome.flac")).samples
    return np.stack([np.resize(np.roll(samples, 997 * index), (1, int(seconds * RATE))) for index in range(clips)])
