"""audiomentations, with all of its optional fast libraries."""

import contextlib

import audiomentations as am
from cases import SEMITONE, with_compressed_banks

from libraries import Entry

REPEAT_PART = am.RepeatPart(p=1)


def repeat_part(samples, rate):
    # It fails on a part that ends within a crossfade of the clip's end.
    with contextlib.suppress(ValueError):
        return REPEAT_PART(samples, rate)


def transforms(material):
    def resample(rate):
        return am.Resample(round(rate), round(rate), p=1)

    noise = am.AddBackgroundNoise(material.noise, min_snr_db=0, max_snr_db=30, p=1)
    room = am.ApplyImpulseResponse(material.rooms, p=1)
    low_pass = am.LowPassFilter(4000, 7500, 24, 24, p=1)
    chain_a = am.Compose([am.Gain(-15, 5, p=1), low_pass, noise])
    return {
        "Chain A": chain_a,
        "Chain A, 0.1 s": chain_a,
        "Chain B": am.Compose([am.AddGaussianNoise(p=1), am.TimeStretch(p=1), am.PitchShift(p=1), am.Shift(p=1)]),
        "Chain C": am.Compose([resample(material.rate / 0.9), room, noise]),
        "Drop-in, Ogg noise, 4.9 s": with_compressed_banks(am, *material.compressed_banks),
        "AddBackgroundNoise": noise,
        "AddShortNoises": am.AddShortNoises(material.noise, p=1),
        "ApplyImpulseResponse": room,
        "LowPassFilter": low_pass,
        "Resample": resample(material.rate),
        "Speed": resample(material.rate / SEMITONE),
        "AdjustDuration": am.AdjustDuration(duration_seconds=12, p=1),
        "RepeatPart": repeat_part,
        "Mp3Compression": am.Mp3Compression(32, 32, p=1),
    }


def entries(cases, material, samples, rate):
    def make(name):
        transform = transforms(material).get(name) or getattr(am, name)(p=1)
        return lambda: transform(samples, rate)

    special = transforms(material)
    return {
        name: Entry(lambda name=name: make(name), "returns a view" if name == "Reverse" else "")
        for name in cases
        if name in special or hasattr(am, name)
    }
