"""torch-audiomentations' side of the timed work, under Sonoloom's names.

It has no time stretch or change of speed, so of the chains only A is here. Its filters are FIR. It would read each noise
and response from disk, and gets them from banks on the card instead.
"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

from bench import RATE, Bench, Workload, require


class BankReader:
    """Takes the place of the library's reader of files."""

    def __init__(self, bank: Any) -> None:
        self.bank = bank
        self.rms_normalize = require("torch_audiomentations.utils.io").Audio.rms_normalize

    def get_num_samples(self, _file: Path) -> int:
        return int(self.bank.shape[1])

    def __call__(self, file: Path, sample_offset: int = 0, num_samples: int | None = None) -> Any:
        return self.bank[None, int(Path(file).stem), sample_offset:][:, :num_samples]


def in_calls(steps: list[Any], clips_per_call: int, clips: Any, _seed: int) -> list[Any]:
    outputs = []
    for signal in clips.split(clips_per_call):
        for step in steps:
            signal = step(signal)
        outputs.append(signal)
    return outputs


def workloads(bench: Bench) -> list[Workload]:
    library = require("torch_audiomentations")

    def step(name: str, *arguments: Any) -> Any:
        return getattr(library, name)(*arguments, p=1.0, sample_rate=RATE, output_type="tensor").to(bench.device)

    noise = step("AddBackgroundNoise", bench.bank_folder("noises"), 0, 30)
    noise.audio = BankReader(bench.bank("noises"))
    room = step("ApplyImpulseResponse", bench.bank_folder("responses"))
    room.audio = BankReader(bench.bank("responses"))
    steps = {
        "Chain A": [step("Gain", -15, 5), step("LowPassFilter", 4000, 7500), noise],
        "AddBackgroundNoise": [noise],
        "ApplyImpulseResponse": [room],
        "Normalize": [step("PeakNormalization")],
        **{name: [step(name)] for name in ("Gain", "PolarityInversion", "Shift", "LowPassFilter", "PitchShift")},
    }
    return [
        Workload(name, functools.partial(in_calls, steps[name], per_call), {"clips_per_call": per_call})
        for name in steps
        for per_call in bench.batch_sizes(name)
    ]
