"""What the stages that use PyTorch share: the device, the clips, and the banks of noises and responses."""

from __future__ import annotations

import importlib
import os
import sys
import wave
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import part_file
from part_file import Json, Skipped

RATE = 16000
CLIP_FRAMES = 10 * RATE
BANK_FRAMES = {"noises": 15 * RATE, "responses": RATE // 2}
CHAINS = ["Chain A", "Chain B", "Chain C"]


@dataclass(frozen=True)
class Workload:
    name: str
    # From a tensor of (clips, 1, frames) and a seed to the output: tensors, or Sonoloom's result.
    call: Callable[[Any, int], Any]
    settings: Json = field(default_factory=dict)
    most_clips: int | None = None


def require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        python = "{}.{}".format(*sys.version_info)
        remedy = f"--python {python}" if module == "sonoloom" else f"--package {module.replace('_', '-')}"
        hint = "" if module == "torch" else f" Try scripts/gpu-check {remedy}."
        raise Skipped(f"{module} does not load in Python {python}: {error}.{hint}") from None


class Bench:
    """Beside the emulator the tensors are the host's and the sizes are small, which only tries the scripts."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.torch = require("torch")
        self.emulated = "emulated" in Path(os.environ.get("SONOLOOM_CUDA_PLUGIN", "")).name
        if not self.emulated and not self.torch.cuda.is_available():
            raise Skipped("PyTorch sees no card")
        self.device = "cpu" if self.emulated else "cuda"
        self.clip_count, self.bank_size = (2, 4) if self.emulated else (256, 200)
        self.torch.manual_seed(0)
        self.torch.set_grad_enabled(False)

    def require_card(self) -> None:
        if self.emulated:
            raise Skipped("the plug-in is the CUDA emulator")

    def wait(self) -> None:
        if not self.emulated:
            self.torch.cuda.synchronize()

    def clips(self) -> Any:
        return self.torch.randn(self.clip_count, 1, CLIP_FRAMES, device=self.device) * 0.1

    def batch_sizes(self, workload: str) -> list[int]:
        """How many clips a peer gets in each call. Small calls need less memory, and may stay in the card's cache."""
        divisors = (1, 2, 4, 8) if workload in CHAINS else (1, 8)
        return [self.clip_count // divisor for divisor in divisors if divisor <= self.clip_count]

    def bank_folder(self, kind: str) -> Path:
        """The first stage to ask writes the WAV files, so every library gets the same sounds."""
        folder = self.scratch / kind
        if not folder.exists():
            partial = folder.with_suffix(".part")
            partial.mkdir(exist_ok=True)
            generator, frames = self.torch.Generator().manual_seed(1), BANK_FRAMES[kind]
            decay = self.torch.logspace(0, -3 if kind == "responses" else 0, frames)
            for index in range(self.bank_size):
                samples = (self.torch.randn(frames, generator=generator) * decay * 4000).short()
                with wave.open(str(partial / f"{index}.wav"), "wb") as file:
                    file.setparams((1, 2, RATE, frames, "NONE", ""))
                    file.writeframes(samples.numpy().tobytes())
            partial.rename(folder)
        return folder

    def bank(self, kind: str) -> Any:
        """(sounds, frames) on the device. Row N is the file N.wav."""
        content = bytearray()
        for index in range(self.bank_size):
            with wave.open(str(self.bank_folder(kind) / f"{index}.wav")) as file:
                content += file.readframes(file.getnframes())
        return self.torch.frombuffer(content, dtype=self.torch.int16).view(self.bank_size, -1).to(self.device) / 32768


def run_stage(file: Path, stage: Callable[[Bench], bool]) -> int:
    """Gives the exit status. `file` gets the reason for a skip, and lies in the scratch folder."""
    try:
        return 0 if stage(Bench(file.parent)) else 1
    except Skipped as reason:
        part_file.save(file, {"skipped": str(reason)})
        return 0
