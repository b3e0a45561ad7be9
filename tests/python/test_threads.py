"""The clips of one call on several threads."""

import json
import os
import pickle
import signal
import threading
import time

import numpy as np
import pytest
import sonoloom
from support import NOISY, RATE, chain_of, noise

CLIPS = [noise(3000 + 977 * (index * 5 % 13), seed=index) for index in range(13)]
KEYS = [f"clip {index}" for index in range(13)]


@pytest.mark.parametrize("threads", [0, 2, 5, 40])
def test_the_samples_do_not_depend_on_the_threads(threads):
    chain = chain_of({"type": "Mix", "clips_path": "input:"}, {"type": "Tap"}, *NOISY)
    speech = sonoloom.demo_path("speech/ferry.flac")
    clips = [*CLIPS[:-2], speech, speech.read_bytes()]
    several = pickle.loads(pickle.dumps(chain.using(threads=threads)))
    for out, expected in zip(*(each(clips, RATE, seed=1, keys=KEYS) for each in (several, chain)), strict=True):
        assert np.array_equal(out.samples, expected.samples) and out.record == expected.record
        assert np.array_equal(out.taps["clean"], expected.taps["clean"])


def test_a_large_padded_batch_is_put_together_by_several_threads():
    batch, lengths = noise(5, 2, 300000), [300000, 0, 17, 299999, 1000]
    out = chain_of({"type": "Tap"}, {"type": "PolarityInversion"}).using(threads=3)(batch, RATE, lengths=lengths)
    expected = batch * (np.arange(300000) < np.array(lengths)[:, None, None])
    assert np.array_equal(out.samples, -expected) and np.array_equal(out.taps["clean"], -expected)


def test_a_bad_clip_fails_alone_and_in_its_place():
    clips = [CLIPS[0], np.full(90000, np.nan, np.float32), "missing.wav", CLIPS[1]]
    outs = chain_of().using(threads=3)(clips, RATE, errors="return")
    assert [isinstance(out, sonoloom.Error) for out in outs] == [False, True, True, False]
    assert np.array_equal(outs[3].samples, CLIPS[1])


def test_the_work_is_shared(tmp_path):
    chain = chain_of({"type": "PitchShift", "semitones": 2}).using(threads=2)
    with sonoloom.trace(tmp_path / "run.json"):
        chain([noise(20 * RATE)] * 16, RATE)
    events = json.loads((tmp_path / "run.json").read_text())
    assert len({event["tid"] for event in events if event.get("name") == "pitchshift"}) == 2


def test_the_threads_share_one_ceiling():
    chain = chain_of({"type": "LowPassFilter"}, {"type": "Normalize"}).using(memory="16MiB", threads=4)
    outs = chain([noise(100 * RATE)] * 4, RATE)
    assert sum(out.report["peak_bytes"] for out in outs) <= 16 << 20


@pytest.fixture
def ctrl_c():
    """A shell's background job starts with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_stops_all_threads(ctrl_c):
    chain = chain_of({"type": "AdjustDuration", "duration_seconds": 600}, *[{"type": "PitchShift"}] * 200)
    chain = chain.using(threads=2, memory="64MiB")
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        chain([noise(RATE)] * 4, RATE)
    timer.join()
    used = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - used < 0.1


def test_a_bad_count_is_refused():
    with pytest.raises(sonoloom.UsageError, match="threads is -1"):
        chain_of().using(threads=-1)
