"""The JSON Schema, read by an independent validator, agrees with the command line on what a chain is."""

import json
import subprocess
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

ROOT = Path(__file__).resolve().parents[2]
CLI = ROOT / "build/bin/sonoloom-cli"
SCHEMA = json.loads((ROOT / "resources/chain.schema.json").read_text())
VALIDATOR = Draft7Validator(SCHEMA)

GOOD_STEPS = [
    {"type": "Gain", "id": "level", "enabled": False, "p": 0.5, "gain_db": [-15, 5]},
    {"type": "Speed", "factor": {"each": [0.9, 1, 1.1]}},
    {"type": "Codec", "codec": {"choice": ["gsm", "opus"]}},
    {"type": "SomeOf", "num_transforms": [1, None], "transforms": [{"type": "Reverse"}]},
    {"type": "OneOf", "weights": [2], "transforms": [{"type": "Compose", "transforms": []}]},
    {"type": "AddBackgroundNoise", "sounds_path": ["demo:noise"], "noise_transform": {"type": "Gain"}},
    {"type": "Require", "duration": [1, None], "peak_db": None},
    {"type": "Tap", "name": "dry_2"},
]
BAD_STEPS = [
    "Gain",
    {},
    {"type": "Gian"},
    {"type": "KaldiFbank"},
    {"type": "Gain", "min_gain_db": 1},
    {"type": "Gain", "p": 1.5},
    {"type": "Gain", "gain_db": "3"},
    {"type": "Gain", "gain_db": 1000},
    {"type": "Gain", "gain_db": [1, 2, 3]},
    {"type": "Gain", "gain_db": [1, None]},
    {"type": "Gain", "gain_db": {"choice": []}},
    {"type": "Gain", "gain_db": {"choice": [1, 1000]}},
    {"type": "Gain", "gain_db": {"choice": [1], "each": [1]}},
    {"type": "LowPassFilter", "rolloff": 13},
    {"type": "LowPassFilter", "zero_phase": 1},
    {"type": "Shift", "fade_duration": [0, 1]},
    {"type": "Codec", "codec": "evs"},
    {"type": "Codec", "codec": ["gsm", "opus"]},
    {"type": "Tap", "name": "../up"},
    {"type": "Require", "duration": 1},
    {"type": "AddBackgroundNoise"},
    {"type": "AddBackgroundNoise", "sounds_path": "demo:noise", "noise_transform": {"type": "Gain", "p": 2}},
    {"type": "OneOf"},
    {"type": "OneOf", "weights": [-1], "transforms": [{"type": "Gain"}]},
    {"type": "Compose", "transforms": [{"type": "Gain", "loud": True}]},
]
BAD_CHAINS = [{"transforms": []}, {"sonoloom": 1}, {"sonoloom": 2, "transforms": []}, {"sonoloom": 1, "steps": []}]
GOOD_BLOCKS = [
    None,
    {"type": "KaldiFbank"},
    {"type": "LibrosaMel", "p": 1, "n_fft": 400, "transforms": [{"type": "SpecTimeMask", "p": 0.5, "masks": [1, 3]}]},
]
BAD_BLOCKS = [
    {"type": "Gain"},
    {"type": "SpecTimeMask"},
    {"type": "KaldiFbank", "p": 0.5},
    {"type": "KaldiFbank", "num_mel_bins": [40, 80]},
    {"type": "KaldiFbank", "transforms": [{"type": "Gain"}]},
]
BAD_CHAINS += [{"sonoloom": 1, "transforms": [], "features": block} for block in BAD_BLOCKS]


def chain_of(step):
    return {"$schema": "chain.schema.json", "sonoloom": 1, "transforms": [step]}


def exit_status(chain, folder):
    (folder / "chain.json").write_text(json.dumps(chain))
    command = [CLI, "plan", folder / "chain.json", "--seconds", "2", "--rate", "16000", "--device", "cpu"]
    return subprocess.run(command, capture_output=True, check=False).returncode


def test_is_a_valid_schema():
    Draft7Validator.check_schema(SCHEMA)


def test_accepts_every_preset():
    presets = list((ROOT / "resources/presets").rglob("*.json"))
    assert presets
    for preset in presets:
        VALIDATOR.validate(json.loads(preset.read_text()))


def test_accepts_every_default():
    listing = subprocess.run([CLI, "transforms", "--json"], capture_output=True, check=True).stdout
    for transform in json.loads(listing):
        step = {"type": transform["type"]}
        for parameter in transform["parameters"]:
            step[parameter["name"]] = "sounds" if parameter["kind"] == "paths" else parameter["default"]
        if holds := transform.get("holds"):
            step[holds["key"]] = [] if holds["several"] else None
        VALIDATOR.validate(chain_of(step))


@pytest.mark.parametrize("step", GOOD_STEPS, ids=json.dumps)
def test_both_accept(step, tmp_path):
    VALIDATOR.validate(chain_of(step))
    assert exit_status(chain_of(step), tmp_path) == 0


@pytest.mark.parametrize("block", GOOD_BLOCKS, ids=json.dumps)
def test_both_accept_features(block, tmp_path):
    chain = {"sonoloom": 1, "transforms": [], "features": block}
    VALIDATOR.validate(chain)
    assert exit_status(chain, tmp_path) == 0


@pytest.mark.parametrize("chain", BAD_CHAINS + [chain_of(step) for step in BAD_STEPS], ids=json.dumps)
def test_both_refuse(chain, tmp_path):
    assert not VALIDATOR.is_valid(chain)
    assert exit_status(chain, tmp_path) == 2
