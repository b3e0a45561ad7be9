"""Fixtures for comparing sonoloom.torch_audiomentations with the library itself."""

import random
from types import SimpleNamespace

import pytest
import soundfile
import torch
import torchaudio
from torch_libraries import audio, sonoloom, write


@pytest.fixture(autouse=True)
def seeded_and_able_to_read_files(monkeypatch):
    """torchaudio has removed the functions with which the library reads files."""

    def info(file):
        header = soundfile.info(file)
        return SimpleNamespace(num_frames=header.frames, sample_rate=header.samplerate)

    def load(file, frame_offset, num_frames):
        samples, rate = soundfile.read(file, num_frames, frame_offset, dtype="float32", always_2d=True)
        return torch.from_numpy(samples.T.copy()), rate

    monkeypatch.setattr(torchaudio, "info", info, raising=False)
    monkeypatch.setattr(torchaudio, "load", load)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    random.seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    for name in "rooms", "noises":
        (folder / name).mkdir()
    for number, frames in enumerate((700, 1500, 3000)):
        response = audio(2, frames, seed=number) * torch.exp(-torch.arange(frames) / 300)
        response[:, 40 * number + 5] = 2
        write(folder / f"rooms/{number}.wav", response[: 1 + number % 2])
        write(folder / f"noises/{number}.wav", audio(1, 3 * frames, seed=number))
    return folder


@pytest.fixture
def engine_calls(monkeypatch):
    calls, call = [], sonoloom.Chain.__call__
    monkeypatch.setattr(sonoloom.Chain, "__call__", lambda chain, *a, **k: calls.append(chain) or call(chain, *a, **k))
    return calls
