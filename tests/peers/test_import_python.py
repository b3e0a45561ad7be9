"""Imports Python source, and compares it with the import of the objects that the real packages build from it."""

import inspect
import json
import subprocess
import wave
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CLI = ROOT / "build/bin/sonoloom-cli"
DEMO = ROOT / "resources/demo"
LIBRARIES = ["audiomentations", "torch_audiomentations"]
REQUIRED = {
    "sounds_path": str(DEMO / "noise"),
    "background_paths": "sounds",
    "ir_path": str(DEMO / "rooms"),
    "ir_paths": "sounds",
    "duration_seconds": 2,
    "sample_rate": 16000,
    "p": 0.375,
}
SCRIPTS = {
    "audiomentations": f"""
import os.path
from pathlib import Path
import numpy as np
import audiomentations as A
from audiomentations import (Gain as Louder,  # "Compose(["
                             OneOf, SomeOf)
DEMO = Path(r"{DEMO}")
RATE = 16_000

class Config:
    p: float = 1 / 8
    band = dict(min_center_freq=300, max_center_freq=RATE // 4)

class Clips:
    '''Uses A.Compose([A.Trim()]).'''
    def __init__(self, train=True):
        self.level = Louder(-2 ** 3, -.5, p=Config.p)
        filters = [A.BandPassFilter(**Config.band), A.LowPassFilter(1e3, 3e+3, zero_phase=True),]
        self.augment = A.Compose(
            transforms=[
                self.level,
                OneOf(filters + [A.Reverse(0.25)], 0.75, weights=np.array([0.25, 0.625, 0.125])),
                SomeOf((1, None), [*filters, A.Compose([A.Shift(-0.1, 0.2, "seconds")], shuffle=True)], p=0.9),
                A.AddBackgroundNoise(DEMO / 'no' "ise", 0, 9, noise_transform=A.PolarityInversion()),
                A.ApplyImpulseResponse(ir_path=[os.path.join(str(DEMO), "r\\x6foms"), f"{{DEMO}}/rooms"]),
                A.RoomSimulator(min_mic_azimuth=-np.pi / 2),
            ], p=0.95)

chain = Clips().augment
""",
    "torch_audiomentations": """
from torch_audiomentations import *
RATE = 16000
chain = Compose(
    [
        Gain(-15.0, 5.0, "per_channel", 0.25),
        OneOf([LowPassFilter(sample_rate=RATE), HighPassFilter(20, 400)], 0.5, output_type="dict"),
        SomeOf((1, 2), [PolarityInversion(), Identity(), AddColoredNoise(min_f_decay=-1)], output_type="dict"),
        ApplyImpulseResponse(["sounds"], compensate_for_propagation_delay=True, sample_rate=RATE),
    ],
    True, 0.8, output_type="dict",
).to("cpu")
""",
}

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def sounds(tmp_path, monkeypatch):
    """A folder of WAV files, the only kind that torch-audiomentations takes."""
    monkeypatch.chdir(tmp_path)
    Path("sounds").mkdir()
    with wave.open("sounds/a.wav", "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(b"\1\1" * 100)


def classes_of(library):
    package = pytest.importorskip(library, reason=f"{library} is not installed")
    return dict(inspect.getmembers(package, inspect.isclass))


def built_by(library, source, monkeypatch):
    """Runs the source, and gives its chain in Hydra's form, with the arguments as Python itself bound them."""

    def record(kind, name):
        original = kind.__init__

        def initialise(self, *positional, **named):
            original(self, *positional, **named)
            bound = inspect.signature(original).bind(self, *positional, **named)
            given = {key: value for key, value in bound.arguments.items() if value is not self}
            given |= given.pop("kwargs", {})
            self.__dict__["hydra"] = {"_target_": f"{library}.{name}"} | given

        monkeypatch.setattr(kind, "__init__", initialise)

    for name, kind in classes_of(library).items():
        record(kind, name)
    names = {}
    exec(source, names)  # noqa: S102

    def plain(value):
        return value.hydra if hasattr(value, "hydra") else value.tolist() if hasattr(value, "tolist") else str(value)

    return json.dumps(names["chain"], default=plain)


def imported(text, file):
    file.write_text(text)
    run = subprocess.run([CLI, "import", file, file.with_name("chain")], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert "literal" not in run.stderr
    assert "left out" not in run.stderr
    return json.loads(file.with_name("chain").read_text())


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_script_gives_the_chain_that_it_builds(library, tmp_path, monkeypatch):
    built = built_by(library, SCRIPTS[library], monkeypatch)
    assert imported(SCRIPTS[library], tmp_path / "train.py") == imported(built, tmp_path / "built.json")


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_class_takes_its_arguments_by_position(library, tmp_path, monkeypatch):
    calls = []
    for name, kind in classes_of(library).items():
        parameters = inspect.signature(kind).parameters
        if "p" in parameters and not {"transforms", "transform"} & set(parameters) and not name.startswith("Spec"):
            values = [REQUIRED.get(key, each.default) for key, each in parameters.items() if key != "kwargs"]
            calls.append(f"{name}({', '.join(map(repr, values))})")
    assert len(calls) > 15
    source = f"from {library} import *\nchain = Compose([{', '.join(calls)}])"
    built = built_by(library, source, monkeypatch)
    assert imported(source, tmp_path / "train.py") == imported(built, tmp_path / "built.json")
