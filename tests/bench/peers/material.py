"""The audio that every library gets: speech, noises and half-second responses."""

import functools
from pathlib import Path

import numpy as np
import soundfile
import soxr

CLIP_SECONDS = 10
FOREIGN_RATE = 44100


def recordings(folder, rate):
    for path in sorted(folder.iterdir()):
        samples, own_rate = soundfile.read(path, dtype="float32", always_2d=True)
        yield path.stem, soxr.resample(samples.mean(axis=1), own_rate, rate).clip(-1, 1)


class Material:
    """`noise` and `rooms` are WAV files at the rate under test, so that no library pays for resampling or decoding.

    `compressed_banks` are the same sounds as people have them: Ogg Vorbis and FLAC at another rate.
    """

    def __init__(self, root, rate):
        self.rate = rate
        self.folder = Path(root) / str(rate)
        self.noise = str(self.folder / "noise")
        self.rooms = str(self.folder / "rooms")
        self.compressed_banks = str(Path(root) / "ogg-noise"), str(Path(root) / "flac-rooms")

    def prepare(self, speech, noise, rooms):
        Path(self.noise).mkdir(parents=True)
        Path(self.rooms).mkdir()
        np.save(self.folder / "speech.npy", np.concatenate([samples for _, samples in recordings(speech, self.rate)]))
        for name, samples in recordings(noise, self.rate):
            soundfile.write(f"{self.noise}/{name}.wav", samples, self.rate, "PCM_16")
        for name, samples in recordings(rooms, self.rate):
            soundfile.write(f"{self.rooms}/{name}.wav", samples[: self.rate // 2], self.rate, "FLOAT")
        if not Path(self.compressed_banks[0]).exists():
            self.compress(noise, rooms)
        return self

    def compress(self, noise, rooms):
        ogg, flac = map(Path, self.compressed_banks)
        ogg.mkdir()
        flac.mkdir()
        for name, samples in recordings(noise, FOREIGN_RATE):
            with soundfile.SoundFile(ogg / f"{name}.ogg", "w", FOREIGN_RATE, 1) as file:
                # libsndfile's Vorbis encoder puts a whole write on the stack.
                for part in np.array_split(samples, len(samples) // FOREIGN_RATE + 1):
                    file.write(part)
        for name, samples in recordings(rooms, FOREIGN_RATE):
            soundfile.write(flac / f"{name}.flac", samples[: FOREIGN_RATE // 2], FOREIGN_RATE, "PCM_24")

    @functools.cached_property
    def speech(self):
        return np.load(self.folder / "speech.npy")

    def clip(self, index=0):
        frames = CLIP_SECONDS * self.rate
        return self.speech.take(range(index * frames // 3, index * frames // 3 + frames), mode="wrap")

    def input(self, kind):
        """The samples and their rate."""
        if kind == "short":
            return self.clip()[self.rate : self.rate + self.rate // 10].copy(), self.rate
        if kind == "utterance":
            return self.clip()[: round(4.9 * self.rate)].copy(), self.rate
        if kind == "stereo":
            return np.stack([self.clip(), self.clip(3)]), self.rate
        if kind == "foreign":
            return soxr.resample(self.clip(), self.rate, FOREIGN_RATE), FOREIGN_RATE
        return self.clip(), self.rate

    def decoded(self, folder):
        return [soundfile.read(path, dtype="float32")[0] for path in sorted(Path(folder).iterdir())]
