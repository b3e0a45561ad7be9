"""Measures how well, and how fast, Fit recovers hidden chains from the speech of other speakers.

Usage: python3 tests/bench/fit_recovery.py SPEECH [--seeds N...] [--kind KIND] [--noises FOLDER]
SPEECH is a folder of recordings whose names start with their speakers'. Each seed draws a hidden chain and splits the
speakers in two. One half is the source, and 100 clips of the other go through the hidden chain.
Needs a release build, soundfile and scipy.
"""

import argparse
import random
import re
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import soundfile
from scipy.signal import resample_poly

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "build/python"))
import sonoloom

RATE = 16000
CLIP_SECONDS = 3
REFERENCE_CLIPS = 100
# The largest error at an end of each range: in dB, as a share, and in LU.
LIMITS = {"snr_db": 3.0, "cutoff_freq": 0.12, "lufs": 1.5}

Steps = list[dict[str, Any]]


def clips_by_speaker(folder: Path) -> dict[str, list[Any]]:
    speakers: dict[str, list[Any]] = {}
    for file in sorted(folder.iterdir()):
        samples, rate = soundfile.read(file, always_2d=True)
        mono = resample_poly(samples.mean(axis=1), RATE, rate)
        starts = range(0, max(len(mono) - CLIP_SECONDS * RATE, 0) + 1, RATE)
        name = re.split(r"(?<=[A-Za-z_])\d|-", file.stem)[0]
        speakers.setdefault(name, []).extend(mono[start : start + CLIP_SECONDS * RATE] for start in starts)
    return speakers


def chains_of(kind: str, noises: str, chance: random.Random) -> tuple[Steps, Steps]:
    """The hidden steps, and those that Fit starts from, which have the default ranges."""
    snr, cutoff, lufs = chance.uniform(0, 12), chance.uniform(1500, 3500), chance.uniform(-36, -26)
    noise = {"type": "AddBackgroundNoise", "sounds_path": noises} if noises else {"type": "AddGaussianSNR"}
    start: Steps = [noise, {"type": "LowPassFilter"}, {"type": "LoudnessNormalization"}]
    ranges: Steps = [
        {"snr_db": [snr, snr + chance.uniform(6, 16)]},
        {"cutoff_freq": [cutoff, cutoff * chance.uniform(1.3, 1.9)]},
        {"lufs": [lufs, lufs + chance.uniform(4, 10)]},
    ]
    if kind == "sometimes":
        ranges[0]["p"] = chance.uniform(0.3, 0.7)
    if kind == "room-codec":
        rt60 = chance.uniform(0.25, 0.6)
        room = {
            "type": "RoomSimulator",
            "calculation_mode": "rt60",
            "mic_distance": 1.5,
            "leave_length_unchanged": True,
        }
        start = [room, *start[:2], {"type": "Codec", "codec": "opus"}, start[2]]
        ranges = [{"target_rt60": [rt60, rt60 + 0.3]}, *ranges[:2], {"bitrate": [12, 20]}, ranges[2]]
    return [{**step, **values} for step, values in zip(start, ranges, strict=True)], start


def write_sets(speakers: dict[str, list[Any]], hidden: Steps, chance: random.Random, folder: Path) -> None:
    names = chance.sample(sorted(speakers), len(speakers))
    source, others = ([clip for name in half for clip in speakers[name]] for half in (names[::2], names[1::2]))
    chance.shuffle(others)
    chain = sonoloom.Chain.from_dict({"transforms": hidden})
    seed = chance.getrandbits(32)
    reference = [
        chain(others[index % len(others)].astype("float32"), RATE, seed=seed, copy=index).samples
        for index in range(REFERENCE_CLIPS)
    ]
    for name, clips in (("source", source), ("reference", reference)):
        (folder / name).mkdir()
        for index, clip in enumerate(clips):
            soundfile.write(folder / name / f"{index}.wav", clip.clip(-1, 1), RATE)


def try_seed(seed: int, speakers: dict[str, list[Any]], options: argparse.Namespace) -> bool:
    chance = random.Random(seed)
    hidden, start = chains_of(options.kind, options.noises, chance)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_sets(speakers, hidden, chance, folder)
        began = time.perf_counter()
        found = sonoloom.fit(sonoloom.Chain.from_dict({"transforms": start}), folder / "source", folder / "reference")
        seconds = time.perf_counter() - began
    within = True
    parts = []
    for truth, fitted in zip(hidden, found.chain.to_dict()["transforms"], strict=True):
        for parameter, ends in truth.items():
            if parameter in LIMITS:
                pairs = zip(fitted[parameter], ends, strict=True)
                errors = [got / want - 1 if parameter == "cutoff_freq" else got - want for got, want in pairs]
                within &= all(abs(error) <= LIMITS[parameter] for error in errors)
                parts.append(f"{parameter} {errors[0]:+.2f} {errors[1]:+.2f}")
            elif parameter in ("p", "target_rt60", "bitrate"):
                parts.append(f"{parameter} {fitted.get(parameter, 1)} for {re.sub(r'(?<=[.]..)[0-9]+', '', str(ends))}")
    others = [f"{c['step']}.{c['parameter']}={c['after']}" for c in found.changes if c["parameter"] not in LIMITS]
    gaps = [finding.get("measure") for finding in found.findings if finding["code"] == "cannot_reach"]
    distance = found.distance
    print(
        f"{seed}: {'within' if within else 'OUTSIDE'} in {seconds:.1f} s; {'; '.join(parts)}; "
        f"distance {distance['before']:.2f} to {distance['augmented']:.2f}; also changed {others}; gaps {gaps}",
        flush=True,
    )
    return within


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 120))
    parser.add_argument("--kind", choices=["plain", "sometimes", "room-codec"], default="plain")
    parser.add_argument("--noises", default="", help="recorded noises, in place of white noise")
    options = parser.parse_args()
    warnings.simplefilter("ignore", sonoloom.SonoloomWarning)
    speakers = clips_by_speaker(options.speech)
    results = [try_seed(seed, speakers, options) for seed in options.seeds]
    print(f"{sum(results)} of {len(results)} have every end within its limit; {len(speakers)} speakers.")


if __name__ == "__main__":
    main()
