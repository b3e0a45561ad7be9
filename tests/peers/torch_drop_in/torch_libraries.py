"""torch-audiomentations and its drop-in under like names, and the audio for comparing them."""

import copy
import importlib
import inspect
import pkgutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import soundfile
import torch
import torch_audiomentations

ROOT = Path(__file__).resolve().parents[3]
sys.path[:0] = [str(ROOT / "build/python"), str(ROOT / "tests/python")]
sonoloom = importlib.import_module("sonoloom")
ours = importlib.import_module("sonoloom.torch_audiomentations")

RATE = 16000
CLASSES = {
    name: kind
    for module in pkgutil.walk_packages(torch_audiomentations.__path__, "torch_audiomentations.")
    if ".augmentations." in module.name or module.name.endswith(".composition")
    for name, kind in inspect.getmembers(importlib.import_module(module.name), inspect.isclass)
    if kind.__module__ == module.name
}
theirs = SimpleNamespace(
    **CLASSES,
    BaseWaveformTransform=torch_audiomentations.core.transforms_interface.BaseWaveformTransform,
    ObjectDict=torch_audiomentations.utils.object_dict.ObjectDict,
)
MODES = [
    ("per_batch", "per_batch"),
    ("per_example", "per_batch"),
    ("per_example", "per_example"),
    ("per_channel", "per_batch"),
    ("per_channel", "per_example"),
    ("per_channel", "per_channel"),
]


def audio(*shape, seed=0):
    """Each row has its own level."""
    generator = torch.Generator().manual_seed(seed)
    levels = 0.05 + torch.rand((*shape[:-1], 1), generator=generator) / 4
    return torch.randn(shape, generator=generator) * levels


def write(file, samples, rate=RATE):
    soundfile.write(file, np.asarray(samples).T, rate, "FLOAT")
    return file


def make(library, name, *arguments, sounds=None, **named):
    paths = {"AddBackgroundNoise": "noises", "ApplyImpulseResponse": "rooms"}
    first = [sounds / paths[name]] if name in paths and sounds else []
    return getattr(library, name)(*first, *arguments, **{"p": 1, "sample_rate": RATE, "output_type": "dict", **named})


def error_db(found, expected):
    assert found.shape == expected.shape and found.dtype == expected.dtype
    return float(10 * torch.log10((found - expected).double().square().sum() / expected.double().square().sum()))


def frozen_with(transform, parameters):
    transform.transform_parameters = copy.deepcopy(dict(parameters))
    transform.freeze_parameters()
    return transform


def everything(sounds, **named):
    names = [name for name, kind in CLASSES.items() if issubclass(kind, theirs.BaseWaveformTransform)]
    members = [make(ours, name, sounds=sounds, p=0.6) for name in names if name != "Padding"]
    inner = [ours.OneOf(members[:3]), ours.SomeOf((1, None), members[3:6]), ours.Padding()]
    return ours.Compose([*inner, *members[6:]], **named)
