"""Data sets of clips whose samples tell whose they are, so that a mixture shows who is heard when."""

import wave

import numpy as np

RATE = 2000


def write_wav(file, samples, rate=RATE):
    """Takes whole numbers, as (frames,) or (channels, frames)."""
    samples = np.atleast_2d(samples)
    file.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(file), "wb") as audio:
        audio.setparams((len(samples), 2, rate, 0, "NONE", ""))
        audio.writeframes(samples.T.astype("<i2").tobytes())
    return file


def read_whole_numbers(file):
    with wave.open(str(file)) as audio:
        return np.frombuffer(audio.readframes(audio.getnframes()), "<i2").astype(int)


def write_voices(folder, speakers=6, each=12, seconds=(0.4, 6.0), seed=0):
    """Speaker k's samples are all 3 ** k. A sum's digits in base 3 then count each speaker's voices."""
    random = np.random.default_rng(seed)
    for speaker in range(speakers):
        for number in range(each):
            frames = round(RATE * np.exp(random.uniform(*np.log(seconds))))
            write_wav(folder / f"s{speaker}/{number}.wav", np.full(frames, 3**speaker))
    return folder


def voices_in(sums, speakers=6):
    """For each speaker, how many of their utterances are heard at each frame."""
    return np.array([sums // 3**speaker % 3 for speaker in range(speakers)])


def write_noises(folder, seconds, rate=RATE):
    """Gives the samples of each file by its key."""
    random = np.random.default_rng(len(seconds))
    clips = {key: random.integers(-8000, 8000, round(length * rate)) for key, length in seconds.items()}
    for key, samples in clips.items():
        write_wav(folder / key, samples, rate)
    return {key: samples / 32768 for key, samples in clips.items()}


def rebuilt(record, clips):
    """The output, from the files and what the record says of them."""
    output = np.zeros(record["frames"])
    for source in record["sources"]:
        start, frames = (round(source[key] * record["sample_rate"]) for key in ("start", "duration"))
        output[start : start + frames] += source.get("weight", 1) * clips[source["key"]][:frames]
    return output
