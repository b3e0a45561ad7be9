"""Measures how many words a recogniser misses after the speech presets, and checks that no preset clips.

Usage: python3 tests/bench/preset_words.py FOLDER [--seeds N...] [--presets NAME...]
FOLDER has transcripts.tsv, with the columns path and text; rows that are not English are left out.
Needs a release build, and torch, transformers, jiwer, soundfile and scipy. It downloads facebook/wav2vec2-base-960h.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import jiwer
import numpy as np
import soundfile
import torch
from scipy.signal import resample_poly
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

ROOT = Path(__file__).resolve().parents[2]
PRESETS = ROOT / "resources/presets"
MODEL = "facebook/wav2vec2-base-960h"
MODEL_RATE = 16000
MOST_ERRORS = {"speech-recognition": 0.15, "far-field": 0.40}

# The model writes capitals and apostrophes, and no other marks.
WORDS = jiwer.Compose(
    [
        jiwer.ToUpperCase(),
        jiwer.SubstituteRegexes({"[^A-Z']+": " "}),
        jiwer.Strip(),
        jiwer.ReduceToListOfListOfWords(),
    ]
)


class Recogniser:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        self.processor = Wav2Vec2Processor.from_pretrained(MODEL)
        self.model = Wav2Vec2ForCTC.from_pretrained(MODEL).eval()

    @torch.inference_mode()
    def __call__(self, file: Path) -> str:
        samples, rate = soundfile.read(file, always_2d=True)
        mono = resample_poly(samples.mean(axis=1), MODEL_RATE, rate)
        values = self.processor(mono, sampling_rate=MODEL_RATE, return_tensors="pt").input_values
        return self.processor.decode(self.model(values).logits[0].argmax(-1))


def read_transcripts(folder: Path) -> dict[Path, str]:
    with open(folder / "transcripts.tsv", encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return {folder / row["path"]: row["text"] for row in rows if row["text"].isascii()}


def augment(cli: Path, preset: str, clips: list[Path], seed: int, scratch: Path) -> list[Path]:
    """Runs a batch in float, so that a peak over 1 shows. Gives each clip's output; taps lie beside them."""
    chain = json.loads((PRESETS / f"{preset}.json").read_text())
    chain.pop("features", None)
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / "chain.json").write_text(json.dumps(chain))
    (folder / "in").mkdir()
    for clip in clips:
        (folder / "in" / clip.name).symlink_to(clip.resolve())
    options = ["--seed", str(seed), "--format", "wav", "--encoding", "float", "--device", "cpu", "--quiet"]
    subprocess.run([cli, "batch", "chain.json", "in", "out", *options], cwd=folder, check=True)
    rows = [json.loads(line) for line in (folder / "out/manifest.jsonl").read_text().splitlines()]
    outputs = {row["input"]: folder / "out" / row["output"] for row in rows}
    return [outputs[clip.name] for clip in clips]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12, 13, 14])
    parser.add_argument(
        "--presets", nargs="+", default=["clean", *MOST_ERRORS], help='"clean" is the clips as they are'
    )
    parser.add_argument("--cli", type=Path, default=ROOT / "build/bin/sonoloom-cli")
    arguments = parser.parse_args()

    transcripts = read_transcripts(arguments.folder)
    clips = list(transcripts)
    recognise = Recogniser()

    def error_rate(files: list[Path]) -> float:
        return jiwer.wer(list(transcripts.values()), [recognise(file) for file in files], WORDS, WORDS)

    print(f"{len(clips)} clips, {sum(map(len, WORDS(list(transcripts.values()))))} words", flush=True)
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        for preset in arguments.presets:
            if preset == "clean":
                print(f"clean: {error_rate(clips):.1%}", flush=True)
                continue
            runs = [augment(arguments.cli.resolve(), preset, clips, seed, Path(scratch)) for seed in arguments.seeds]
            rates = [error_rate(outputs) for outputs in runs]
            files = [file for outputs in runs for file in outputs[0].parent.glob("*.wav")]
            peak = max(np.abs(soundfile.read(file)[0]).max() for file in files)
            misses = max(rates) >= MOST_ERRORS.get(preset, np.inf) or peak >= 1
            missed = missed or misses
            each = ", ".join(f"{rate:.1%}" for rate in rates)
            print(f"{preset}: {np.mean(rates):.1%} ({each}); peak {peak:.2f}{'; MISSED' if misses else ''}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
