"""Steps and a short way to run a list, for the tests of lists."""

import sonoloom
from layouts import (
    RATE,
    write,
)
from support import chain_of

SPEED = {"type": "Speed", "factor": 1.25}
GAIN = {"type": "Gain", "gain_db": -1}
CROP = {"type": "AdjustDuration", "duration_seconds": 2}
RESAMPLE = {"type": "Resample", "sample_rate": 8000}


def run(folder, name, text, *steps, **options):
    return sonoloom.batch(chain_of(*steps), write(folder / name, text), folder / "out", **options)


def parts_read(done):
    return [(row.get("source_offset", 0), row["frames"] / RATE) for row in done.rows()]
