"""Dense float32 arrays are read where they lie. Strided ones are copied first, which gives the answer to compare with."""

import platform

import numpy as np
import pytest
from sonoloom._schemas import SCHEMAS
from support import RATE, chain_of, noise, python

SOUNDS = {"sounds_path": "demo:noise", "ir_path": "demo:rooms", "clips_path": "demo:speakers.csv"}
TAP, GAIN = {"type": "Tap"}, {"type": "Gain"}
STEPS = [
    {"type": name} | {key: path for key, path in SOUNDS.items() if key in schema.parameters}
    for name, schema in SCHEMAS.items()
    if schema.children_key != "transforms" and not name.startswith("Spec")
]
CHAINS = [[], *([step] for step in STEPS), *([GAIN, TAP, step, GAIN] for step in STEPS), [TAP, GAIN], [GAIN] * 40]


def name_of(steps):
    return "-".join(step["type"] for step in steps[:4])


@pytest.mark.parametrize("steps", CHAINS, ids=name_of)
def test_lent_and_copied_input_give_the_same_bits(steps):
    chain, samples = chain_of(*steps), noise(2, 5003)
    for view in (samples, samples[::-1, 1:], samples[0]):
        lent = chain(view, RATE, seed=1)
        copied = chain(np.repeat(view, 2, axis=-1)[..., ::2], RATE, seed=1)
        assert np.array_equal(lent.samples, copied.samples)
        assert lent.taps.keys() == copied.taps.keys()
        assert all(np.array_equal(tap, copied.taps[name]) for name, tap in lent.taps.items())
        assert not np.shares_memory(lent.samples, samples)
        assert lent.report["peak_bytes"] == copied.report["peak_bytes"]
    assert np.array_equal(samples, noise(2, 5003))


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step["type"])
def test_a_sample_that_is_not_finite_is_named_whatever_reads_it_first(step):
    for frame, value in ((0, np.nan), (2500, -np.inf), (5002, np.inf), (5002, -np.nan)):
        samples = noise(2, 5003)
        samples[1, frame] = value
        with pytest.raises(ValueError, match=f"Sample {frame} of channel 1"):
            chain_of(step)(samples, RATE, seed=1)


def test_an_energy_that_overflows_is_not_taken_for_bad_input():
    samples = np.full(5000, 1e30, np.float32)
    chain = chain_of({"type": "Normalize", "measure": "rms"})
    assert np.array_equal(chain(samples, RATE).samples, chain(np.repeat(samples, 2)[::2], RATE).samples)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the names are those of x86")
def test_narrower_vectors_can_be_asked_for():
    doctor = "from support import cli; print(cli('doctor'))"
    folder = __file__.rpartition("/")[0]
    assert "CPU (SSE4)" in python(doctor, folder, SONOLOOM_VECTORS="sse4")
    with pytest.raises(AssertionError, match="it may be avx2 or sse4"):
        python(doctor, folder, SONOLOOM_VECTORS="mmx")
