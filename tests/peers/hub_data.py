"""Small data sets as `datasets` and pyarrow write them, and their audio as soundfile reads it."""

import io
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import soundfile

ROOT = Path(__file__).resolve().parents[2]
RATE, FRAMES = 8000, 4000
FILE = pa.struct({"bytes": pa.binary(), "path": pa.string()})


def samples_of(number):
    return 2 * np.random.default_rng(number).integers(-4000, 4000, FRAMES, dtype=np.int16)


def file_of(number, format="WAV"):
    stream = io.BytesIO()
    soundfile.write(stream, samples_of(number), RATE, format=format)
    return stream.getvalue()


def decoded(audio):
    return soundfile.read(io.BytesIO(audio["bytes"]), dtype="int16")[0]


def speech_set(numbers, format="WAV"):
    """With the columns that sets on the hub have. Without torchcodec, only a cast makes a column of Audio."""
    value = datasets.Value
    rows = [
        {
            "id": f"u{number}",
            "file": f"/elsewhere/clip{number}.{format.lower()}",
            "audio": {"bytes": file_of(number, format), "path": f"clip{number}.{format.lower()}"},
            "text": f"word{number} and more",
            "speaker_id": number % 2,
            "label": number % 3,
            "duration": FRAMES / RATE,
            "num_samples": FRAMES,
            "sampling_rate": RATE,
            "begin_time": 0.125,
            "number": number,
        }
        for number in numbers
    ]
    data = datasets.Dataset.from_list(rows)
    types = {
        "audio": datasets.Audio(sampling_rate=RATE),
        "label": datasets.ClassLabel(names=["cat", "dog", "owl"]),
        "duration": value("float32"),
        "num_samples": value("int32"),
    }
    return data.cast(datasets.Features({**data.features, **types}))


def stored_rows(data):
    return data.with_format("arrow")[:].to_pylist()
