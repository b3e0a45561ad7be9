"""Times chains A, B and C from folder to folder: our command line, and a loop of audiomentations and soundfile."""

import json
import math
import multiprocessing
import os
import resource
import shutil
import subprocess
import time
from pathlib import Path

import audiomentations
import numpy as np
import soundfile
from cases import AM, cases, with_compressed_banks
from in_memory import OURS, typical
from libraries.numpy_transforms import transforms
from worker import status_bytes

CLI = Path(__file__).resolve().parents[3] / "build/bin/sonoloom-cli"
TARGETS = {"wav": {"A": 8, "B": 12, "C": 5}, "flac": {"A": 1.6, "B": 6, "C": 2.2}, "opus": {}}
# A quarter of the ceiling is for decoded sounds, and the bank's take four times that.
BANK_CEILING = 64 << 20
CLIPS = {"wav": 600, "flac": 200, "opus": 16}
CONTAINERS = {"wav": ("PCM_16", None, "WAV"), "flac": ("PCM_16", None, "FLAC"), "opus": ("OPUS", None, "OGG")}


def run_ours(arguments, cores):
    """CPU seconds, wall seconds and peak bytes of the whole process."""
    # A child of this process would start out with Python's size, so GNU time stands between.
    pinned = ["taskset", "-c", ",".join(map(str, cores))]
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    done = subprocess.run(
        ["time", "-f", "%M", *pinned, CLI, *arguments, "--device", "cpu"], check=False, capture_output=True
    )
    after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic() - began
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return (
        after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
        wall,
        1024 * int(done.stderr.split()[-1]),
    )


def run_theirs(augment, paths, output, cores):
    """The same for the loop alone, in a process for each core: Python's start and imports are not timed."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()

    def loop(share, core):
        os.sched_setaffinity(0, {core})
        before, began = time.process_time(), time.monotonic()
        for path in share:
            samples, rate = soundfile.read(path, dtype="float32")
            soundfile.write(output / path.name, augment(samples, rate), rate, *CONTAINERS[path.suffix[1:]])
        results.put((time.process_time() - before, time.monotonic() - began, status_bytes("VmHWM")))

    output.mkdir()
    workers = [context.Process(target=loop, args=(paths[n :: len(cores)], core)) for n, core in enumerate(cores)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode:
            raise RuntimeError("audiomentations failed")
    cpu, wall, peak = zip(*(results.get() for _ in workers), strict=True)
    return sum(cpu), max(wall), sum(peak)


def write_chain(folder, steps):
    (folder / "chain.json").write_text(json.dumps({"sonoloom": 1, "transforms": steps}))
    return folder / "chain.json"


class Folder:
    """Clips in one format, and the ways to turn them into a folder of outputs. Each way takes the cores to use."""

    def __init__(self, material, extension):
        self.root, self.extension = material.folder, extension
        self.inputs, self.output = self.root / extension, self.root / "out"
        self.cores = sorted(os.sched_getaffinity(0))[-2:]
        shutil.rmtree(self.inputs, ignore_errors=True)
        self.inputs.mkdir()
        self.paths = [self.inputs / f"{index:04}.{extension}" for index in range(CLIPS[extension])]
        for index, path in enumerate(self.paths):
            soundfile.write(path, material.clip(index), material.rate, *CONTAINERS[extension])

    def ours(self, steps, *options, inputs=None, extension=None):
        def run(cores):
            shutil.rmtree(self.output, ignore_errors=True)
            arguments = [write_chain(self.root, steps), inputs or self.inputs, self.output, *options]
            return run_ours(["batch", *arguments, "--format", extension or self.extension], cores)

        return run

    def theirs(self, augment, every=1):
        """A slow chain is timed on every few clips."""

        def run(cores):
            shutil.rmtree(self.output, ignore_errors=True)
            return np.multiply(run_theirs(augment, self.paths[::every], self.output, cores), (every, every, 1))

        return run

    def floor(self, steps):
        """Our command line with no steps. An encoder's time depends on the sound, so it gets the chain's outputs."""
        if self.extension == "wav":
            return self.ours([])
        augmented = self.root / "augmented"
        shutil.rmtree(augmented, ignore_errors=True)
        self.ours(steps, extension="wav")(self.cores)
        self.output.rename(augmented)
        decoding = self.ours([], extension="wav")
        encoding = self.ours([], inputs=augmented)
        wav_alone = self.ours([], inputs=augmented, extension="wav")
        return lambda cores: np.add(decoding(cores), encoding(cores)) - wav_alone(cores)

    def compare(self, runs, rounds):
        runs["floor"](self.cores)  # The first to write pays for waking the page cache.
        alone = [{name: run(self.cores[-1:]) for name, run in runs.items()} for _ in range(rounds)]
        return {
            name: {
                "cpu_s": typical(name, [turn[name][0] for turn in alone]) / len(self.paths),
                "two_core_wall_s": run(self.cores)[1] / len(self.paths),
                "peak_bytes": int(max(turn[name][2] for turn in alone)),
                "unlike": "",
            }
            for name, run in runs.items()
        }


def measure(material, extension, rounds):
    """Yields each chain's name and figures."""
    folder = Folder(material, extension)
    for chain in "ABC":
        augment, steps = transforms(material)[f"Chain {chain}"], cases(material)[f"Chain {chain}"].steps
        augment(material.clip(), material.rate)
        theirs = folder.theirs(augment, 4 if chain == "B" else 1)
        yield chain, folder.compare({OURS: folder.ours(steps), "floor": folder.floor(steps), AM: theirs}, rounds)


def measure_large_bank(material, rounds):
    """FLAC speech through compressed responses and noises at another rate, which the cache cannot hold."""
    noise, rooms = material.compressed_banks
    files, bank = sorted(Path(noise).iterdir()), material.folder / "bank"
    decoded_bytes = 4 * material.rate * sum(soundfile.info(file).duration for file in files)
    for copy in range(math.ceil(BANK_CEILING / decoded_bytes)):
        shutil.copytree(noise, bank / str(copy))
    steps = [
        {"type": "ApplyImpulseResponse", "ir_path": rooms, "align": False, "level": "peak"},
        {"type": "AddBackgroundNoise", "sounds_path": str(bank), "snr_db": [0, 30]},
        {"type": "Gain"},
    ]
    augment = with_compressed_banks(audiomentations, bank, rooms)
    augment(material.clip(), material.rate)
    folder = Folder(material, "flac")
    ours = folder.ours(steps, "--memory", f"{BANK_CEILING >> 20}MiB")
    return folder.compare({OURS: ours, "floor": folder.floor(steps), AM: folder.theirs(augment)}, rounds)


def pitch_shift_peak_bytes(folder):
    """The largest size of the whole process, over every semitone, on 0.1 s at 16 kHz and 5 s at 44.1 kHz."""
    largest = 0
    for frames, rate in ((1600, 16000), (5 * 44100, 44100)):
        soundfile.write(folder / "tone.wav", 0.5 * np.sin(np.arange(frames) * 0.1), rate)
        for semitones in range(-12, 13):
            chain = write_chain(folder, [{"type": "PitchShift", "semitones": semitones}])
            arguments = ["apply", chain, folder / "tone.wav", folder / "shifted.wav"]
            largest = max(largest, run_ours(arguments, os.sched_getaffinity(0))[2])
    return largest
