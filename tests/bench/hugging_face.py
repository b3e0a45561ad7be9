"""Times chain A on WAV rows beside `datasets.map` with audiomentations, and measures a Parquet batch's memory.

Usage: python3 tests/bench/hugging_face.py [--rows N] [--rounds N] [--cores N] [--speech DIR] [--noise DIR]
Needs a release build, tests/peers/requirements.txt, and 3 GB in the folder for temporary files.
"""

import argparse
import io
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "build/python"), str(ROOT / "tests/bench/peers")]

import audiomentations as am
import datasets
import sonoloom.datasets
import soundfile
from material import Material

DEMO = ROOT / "resources/demo"
RATE, SHARDS = 16000, 4
PEER = "datasets.map with audiomentations"
PEAK = """
import sys, pyarrow.parquet, sonoloom
sonoloom.batch(sonoloom.Chain.load(sys.argv[1]), sys.argv[2], sys.argv[3], threads=1)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def wav_of(samples):
    stream = io.BytesIO()
    soundfile.write(stream, samples, RATE, "PCM_16", format="WAV")
    return stream.getvalue()


def write_set(folder, material, rows):
    for shard in range(SHARDS):
        numbers = range(shard, rows, SHARDS)
        columns = {
            "id": [f"u{number}" for number in numbers],
            "audio": [{"bytes": wav_of(material.clip(number) / 2), "path": f"u{number}.wav"} for number in numbers],
            "text": ["some words that were said"] * len(numbers),
            "speaker_id": [number % 7 for number in numbers],
        }
        data = datasets.Dataset.from_dict(columns).cast_column("audio", datasets.Audio(decode=False))
        data.to_parquet(folder / f"data/train-{shard:05}-of-{SHARDS:05}.parquet")


def peer_function(material):
    augment = am.Compose(
        [
            am.Gain(-15, 5, p=1),
            am.LowPassFilter(4000, 7500, 24, 24, p=1),
            am.AddBackgroundNoise(material.noise, 0, 30, p=1),
        ]
    )

    def augmented(rows):
        clips = (soundfile.read(io.BytesIO(audio["bytes"]), dtype="float32") for audio in rows["audio"])
        return {"audio": [{"bytes": wav_of(augment(*clip)), "path": None} for clip in clips]}

    return augmented


def timed(call):
    """The time on the clock, and the CPU time with that of child processes."""
    before, start = sum(os.times()[:4]), time.perf_counter()
    call()
    return time.perf_counter() - start, sum(os.times()[:4]) - before


def compare(folder, chain, peer, options):
    data = datasets.load_dataset(str(folder / "in"), cache_dir=folder / "cache", split="train")
    out = folder / "out"
    mapping = {"num_proc": options.cores if options.cores > 1 else None, "cache_file_name": str(out / "map.arrow")}
    batched = {"batched": True, "batch_size": 32, **mapping}
    # The peer's rows are in its cache already, and it writes no Parquet; a batch reads and writes Parquet.
    routes = {
        PEER: lambda: data.map(peer, **batched),
        "sonoloom.batch, Parquet to Parquet": lambda: sonoloom.batch(chain, folder / "in", out, threads=options.cores),
        "sonoloom.datasets.augment": lambda: sonoloom.datasets.augment(data, chain, **mapping),
        "datasets.map with Transform": lambda: data.map(sonoloom.datasets.Transform(chain, seed=0), **batched),
    }
    times = {name: [] for name in routes}
    for _ in range(options.rounds + 1):
        for name, route in routes.items():
            out.mkdir()
            times[name].append(timed(route))
            shutil.rmtree(out)
    print(f"{options.rows} rows of 10 s at 16 kHz, cores: {options.cores}; medians of {options.rounds} warm rounds")
    medians = {name: [statistics.median(kind) for kind in zip(*runs[1:], strict=True)] for name, runs in times.items()}
    for name, (clock, cpu) in medians.items():
        line = f"{name:36} {1000 * clock / options.rows:5.2f} ms a row, {1000 * cpu / options.rows:5.2f} of CPU time"
        ratios = f"; {medians[PEER][0] / clock:.1f} and {medians[PEER][1] / cpu:.1f} times as fast (target: 3)"
        print(line if name == PEER else line + ratios)


def print_peaks(folder, chain, rows):
    chain.save(folder / "chain.json")
    for repeats in (1, 5):
        source = folder / f"times{repeats}"
        for repeat in range(repeats):
            shutil.copytree(folder / "in", source / str(repeat), copy_function=os.link)
        command = [sys.executable, "-W", "ignore", "-c", PEAK, folder / "chain.json", source, folder / "out"]
        kibibytes = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": sys.path[0]})
        print(f"A batch of {repeats * rows} rows peaks at {int(kibibytes) / 1024:.0f} MiB")
        shutil.rmtree(folder / "out")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name, default in {"rows": 1000, "rounds": 3, "cores": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    for name in ("speech", "noise"):
        parser.add_argument(f"--{name}", type=Path, default=DEMO / name, help="a folder of audio")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    datasets.disable_progress_bars()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        material = Material(folder, RATE).prepare(options.speech, options.noise, DEMO / "rooms")
        (folder / "in/data").mkdir(parents=True)
        write_set(folder / "in", material, options.rows)
        steps = [
            {"type": "Gain", "gain_db": [-15, 5]},
            {"type": "LowPassFilter", "cutoff_freq": [4000, 7500], "rolloff": 24},
            {"type": "AddBackgroundNoise", "sounds_path": material.noise, "snr_db": [0, 30]},
        ]
        chain = sonoloom.Chain.from_dict({"transforms": steps})
        compare(folder, chain, peer_function(material), options)
        print_peaks(folder, chain, options.rows)


if __name__ == "__main__":
    main()
