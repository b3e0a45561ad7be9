"""Trains a small speaker recogniser for a few steps, with Sonoloom plugged in at each place where it fits.

Usage: python3 examples/train.py [ROUTE]... [--clips LIST.csv] [--steps N] [--device cuda]
The list has the columns path and speaker; without one, the demo's nine voices are used. With no route, all are run.
Needs: pip install torch datasets lhotse
"""

import argparse
import csv
import itertools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sonoloom
import sonoloom.torch
import torch

RATE = 16000
FRAMES = 2 * RATE
BATCH_SIZE = 9

CUT: list[dict[str, Any]] = [
    {"type": "Resample", "sample_rate": RATE},
    {"type": "ToMono"},
    {"type": "AdjustDuration", "duration_samples": FRAMES},
]
CHANGES: list[dict[str, Any]] = [
    {"type": "ApplyImpulseResponse", "ir_path": "demo:rooms/office.flac", "p": 0.3},
    {"type": "AddBackgroundNoise", "sounds_path": "demo:noise", "snr_db": [10, 30]},
    {"type": "Normalize", "level_db": [-20, -1]},
]
cut_only = sonoloom.Chain.from_dict({"transforms": CUT})
changes_only = sonoloom.Chain.from_dict({"transforms": CHANGES})
chain = sonoloom.Chain.from_dict({"transforms": CUT + CHANGES})

Batches = Iterator[tuple[torch.Tensor, torch.Tensor]]  # Samples of (batch, frames), and speakers' numbers.


@dataclass
class Clips:
    """A data set of PyTorch's, whose `load` turns a file into samples."""

    files: list[str]
    speakers: list[int]
    load: Callable[[str], Any] = lambda file: cut_only(file).samples

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {"audio": {"array": self.load(self.files[index])}, "speaker": self.speakers[index]}


def epochs_of(data: Any) -> Batches:
    loader = torch.utils.data.DataLoader(data, BATCH_SIZE, shuffle=True)
    while True:
        for batch in loader:
            yield batch["audio"]["array"], batch["speaker"]


def in_the_loader(clips: Clips, device: str) -> Batches:
    """Each file is decoded and augmented as it is loaded."""
    return epochs_of(Clips(clips.files, clips.speakers, lambda file: chain(file).samples))


def as_a_module(clips: Clips, device: str) -> Batches:
    """Whole batches are augmented on the model's device."""
    augment = sonoloom.torch.Augment(changes_only, sample_rate=RATE)
    for samples, speakers in epochs_of(clips):
        yield augment(samples.to(device)).samples, speakers


def as_audiomentations(clips: Clips, device: str) -> Batches:
    from sonoloom.audiomentations import AddBackgroundNoise, Compose, Gain

    augment = Compose([AddBackgroundNoise(sonoloom.demo_path("noise"), 10, 30, p=1), Gain()])
    return epochs_of(Clips(clips.files, clips.speakers, lambda file: augment(clips.load(file), RATE)))


def as_torch_audiomentations(clips: Clips, device: str) -> Batches:
    from sonoloom.torch_audiomentations import AddBackgroundNoise, Compose, Gain

    steps = [AddBackgroundNoise(sonoloom.demo_path("noise"), 10, 30, p=1), Gain()]
    augment = Compose(steps, output_type="tensor")
    for samples, speakers in epochs_of(clips):
        yield augment(samples[:, None].to(device), sample_rate=RATE)[:, 0], speakers


def table_of(clips: Clips) -> Any:
    import datasets

    audio = [{"bytes": Path(file).read_bytes(), "path": Path(file).name} for file in clips.files]
    table = datasets.Dataset.from_dict({"audio": audio, "speaker": clips.speakers})
    return table.cast_column("audio", datasets.Audio(decode=False))


def with_datasets(clips: Clips, device: str) -> Batches:
    """Each read of a row draws anew."""
    import sonoloom.datasets

    return epochs_of(sonoloom.datasets.on_the_fly(table_of(clips), chain))


def through_parquet(clips: Clips, device: str) -> Batches:
    """Five augmented copies are written once, and then read as they are."""
    import datasets
    import sonoloom.datasets

    with tempfile.TemporaryDirectory() as folder:
        table_of(clips).to_parquet(f"{folder}/train.parquet")
        sonoloom.batch(chain, f"{folder}/train.parquet", f"{folder}/out", copies=5)
        stored = datasets.Dataset.from_parquet(f"{folder}/out/train.parquet", cache_dir=folder)
        yield from epochs_of(sonoloom.datasets.on_the_fly(stored, sonoloom.Chain.from_dict({"transforms": []})))


def with_lhotse(clips: Clips, device: str) -> Batches:
    import lhotse
    import sonoloom.lhotse

    cuts = []
    for index, (file, speaker) in enumerate(zip(clips.files, clips.speakers, strict=True)):
        cut = lhotse.Recording.from_file(file, recording_id=str(index)).to_cut()
        cut.supervisions = [lhotse.SupervisionSegment(cut.id, cut.recording_id, 0, cut.duration, speaker=str(speaker))]
        cuts.append(cut)
    augment = sonoloom.lhotse.Augment(chain)
    sampler = lhotse.dataset.SimpleCutSampler(lhotse.CutSet(cuts), max_cuts=BATCH_SIZE, shuffle=True)
    for epoch in itertools.count():
        sampler.set_epoch(epoch)
        for batch in map(augment, sampler):
            samples, _ = lhotse.dataset.collation.collate_audio(batch)
            yield samples, torch.tensor([int(cut.supervisions[0].speaker) for cut in batch])


ROUTES: dict[str, Callable[[Clips, str], Batches]] = {
    "loader": in_the_loader,
    "module": as_a_module,
    "audiomentations": as_audiomentations,
    "torch-audiomentations": as_torch_audiomentations,
    "datasets": with_datasets,
    "parquet": through_parquet,
    "lhotse": with_lhotse,
}


class SpeakerNet(torch.nn.Module):
    """A small x-vector network: convolutions over a log spectrogram, then their mean and deviation over time."""

    def __init__(self, speakers: int) -> None:
        super().__init__()
        self.frames = torch.nn.Sequential(
            torch.nn.Conv1d(257, 48, 5, stride=2),
            torch.nn.BatchNorm1d(48),
            torch.nn.ReLU(),
            torch.nn.Conv1d(48, 48, 3, dilation=2),
            torch.nn.BatchNorm1d(48),
            torch.nn.ReLU(),
        )
        self.scores = torch.nn.Linear(96, speakers)

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        window = torch.hann_window(512, device=samples.device)
        levels = (torch.stft(samples, 512, 256, window=window, return_complex=True).abs() + 1e-4).log()
        hidden = self.frames(levels - levels.mean((1, 2), keepdim=True))
        return self.scores(torch.cat(torch.std_mean(hidden, dim=2), dim=1))


def train(batches: Batches, speakers: int, steps: int, device: str) -> list[float]:
    model = SpeakerNet(speakers).to(device)
    optimiser = torch.optim.Adam(model.parameters(), 1e-2)
    losses = []
    for samples, labels in itertools.islice(batches, steps):
        loss = torch.nn.functional.cross_entropy(model(samples.to(device)), labels.to(device))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def read_clips(file: Path) -> Clips:
    with file.open(encoding="utf-8-sig", newline="") as lines:
        rows = list(csv.DictReader(lines))
    names = sorted({row["speaker"] for row in rows})
    return Clips([str(file.parent / row["path"]) for row in rows], [names.index(row["speaker"]) for row in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("routes", nargs="*", metavar="ROUTE", help=", ".join(ROUTES))
    parser.add_argument("--clips", type=Path, default=sonoloom.demo_path("speakers.csv"))
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    if unknown := set(options.routes) - set(ROUTES):
        parser.error(f"there is no route {unknown.pop()}; choose from {', '.join(ROUTES)}")
    clips = read_clips(options.clips)
    for route in options.routes or ROUTES:
        torch.manual_seed(0)
        losses = train(ROUTES[route](clips, options.device), len(set(clips.speakers)), options.steps, options.device)
        print(f"{route}: the loss went from {losses[0]:.2f} to {losses[-1]:.2f} in {len(losses)} steps")


if __name__ == "__main__":
    main()
