"""Sonoloom's side of the timed work: chains A, B and C, and each transform with its defaults."""

from __future__ import annotations

from typing import Any

from bench import RATE, Bench, Workload, require
from part_file import Json

HOST_STEPS = {"Mp3Compression", "Codec"}  # They are no faster beside a card, and would take most of the time.
HOST_STEP_CLIPS = 8
FILTERBANKS = {"KaldiFbank": {"num_mel_bins": 80}, "LibrosaMel": {}}


def chain_documents(bench: Bench) -> dict[str, Json]:
    noise = {"type": "AddBackgroundNoise", "sounds_path": bench.bank_folder("noises"), "snr_db": [0, 30]}
    room = {"type": "ApplyImpulseResponse", "ir_path": bench.bank_folder("responses"), "align": False, "level": "peak"}
    steps: dict[str, list[Json]] = {
        "Chain A": [
            {"type": "Gain", "gain_db": [-15, 5]},
            {"type": "LowPassFilter", "cutoff_freq": [4000, 7500], "rolloff": 24},
            noise,
        ],
        "Chain B": [
            {"type": "AddGaussianNoise", "amplitude": [0.001, 0.015]},
            {"type": "TimeStretch", "rate": [0.8, 1.25], "leave_length_unchanged": True},
            {"type": "PitchShift", "semitones": [-4, 4]},
            {"type": "Shift", "shift": [-0.5, 0.5]},
        ],
        "Chain C": [{"type": "Speed", "factor": 0.9}, room, noise],
    }
    return {name: {"transforms": transforms} for name, transforms in steps.items()}


def transform_documents(bench: Bench) -> dict[str, Json]:
    settings: dict[str, Json] = {
        "AddBackgroundNoise": {"sounds_path": bench.bank_folder("noises")},
        "AddShortNoises": {"sounds_path": "demo:events"},
        "ApplyImpulseResponse": {"ir_path": bench.bank_folder("responses"), "align": False, "level": "peak"},
        **{name: {"clips_path": "demo:speakers.csv"} for name in ("Mix", "Join", "Conversation")},
        "Resample": {"sample_rate": 24000},
    }
    left_out = {"Compose", "OneOf", "SomeOf", "Tap", "Require", *FILTERBANKS}
    documents: dict[str, Json] = {
        name: {"transforms": [{"type": name, **settings.get(name, {})}]}
        for name in require("sonoloom._schemas").SCHEMAS
        if name not in left_out and not name.startswith("Spec")
    }
    for name, values in FILTERBANKS.items():
        documents[name] = {"transforms": [], "features": {"type": name, **values}}
    return documents


def workloads(bench: Bench) -> list[Workload]:
    sonoloom = require("sonoloom")

    def workload(name: str, document: Json) -> Workload:
        chain = sonoloom.Chain.from_dict(document).using(device="cuda")

        def call(clips: Any, seed: int) -> Any:
            return chain(clips, RATE, seed=seed)

        return Workload(name, call, most_clips=HOST_STEP_CLIPS if name in HOST_STEPS else None)

    return [workload(*entry) for entry in (chain_documents(bench) | transform_documents(bench)).items()]
