"""Signals, chains and processes that the Python tests share."""

import os
import struct
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import sonoloom

ROOT = Path(__file__).resolve().parents[2]
EMULATOR = ROOT / "build/lib/libsonoloom_cuda_emulated.so"
RATE = 16000
NOISY = [
    {"type": "Gain"},
    {"type": "Speed"},
    {"type": "LowPassFilter", "cutoff_freq": [3000, 6000]},
    {"type": "AddBackgroundNoise", "sounds_path": "demo:noise"},
]


def chain_of(*steps):
    return sonoloom.Chain.from_dict({"transforms": list(steps)})


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, shape).astype(np.float32)


def cli(*arguments):
    program = [ROOT / "build/bin/sonoloom-cli", *map(str, arguments)]
    return subprocess.run(program, check=True, stdout=subprocess.PIPE, text=True).stdout


def python(code, folder=None, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env={**os.environ, **environment}, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def read_float_wav(file):
    data = Path(file).read_bytes()
    start = data.index(b"data") + 8
    return np.frombuffer(data, "<f4", struct.unpack_from("<I", data, start - 4)[0] // 4, start)


def contents_of(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def write_wav(file, samples, rate=RATE):
    """As 16 bits. `samples` is (frames,) or (channels, frames)."""
    file.parent.mkdir(parents=True, exist_ok=True)
    rows = np.atleast_2d(samples)
    with wave.open(str(file), "wb") as output:
        output.setparams((len(rows), 2, rate, 0, "NONE", ""))
        output.writeframes(np.round(rows.T * 32768).clip(-32768, 32767).astype("<i2").tobytes())
    return file


def run_cli(*arguments, timeout=120):
    """On the CPU. Unlike cli(), it gives the exit status and the messages too."""
    program = [ROOT / "build/bin/sonoloom-cli", *map(str, arguments), "--device", "cpu"]
    return subprocess.run(program, check=False, capture_output=True, text=True, timeout=timeout)


def demo_speech():
    """The samples of each demo sentence, by its name."""
    return {file.stem: chain_of()(file).samples for file in sorted(sonoloom.demo_path("speech").iterdir())}
