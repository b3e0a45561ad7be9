"""Threads, forks, signals and memory."""

import multiprocessing
import os
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sonoloom
from numpy.testing import assert_array_equal
from sonoloom import audiomentations
from support import NOISY, RATE, chain_of, noise, python, resident_bytes

SLOW = [{"type": "PitchShift", "semitones": 3}] * 400


def draw_in_worker(chain):
    return chain(noise(900), RATE, seed=0), chain(noise(900), RATE).record["seed"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_start_while_the_engine_is_busy(method):
    chain, finished = chain_of(*NOISY, {"type": "PitchShift"}), threading.Event()
    # Enough memory for the pool to start its thread.
    chain_of({"type": "Reverse"})(noise(5_000_000), RATE)

    def keep_busy():
        while not finished.is_set():
            chain(noise(900), RATE)

    busy = threading.Thread(target=keep_busy)
    busy.start()
    count = 12 if method == "fork" else 2
    try:
        with multiprocessing.get_context(method).Pool(2, maxtasksperchild=1) as pool:
            drawn = pool.map_async(draw_in_worker, [chain] * count, chunksize=1).get(timeout=120)
    finally:
        finished.set()
        busy.join()
    for seeded, _ in drawn:
        assert_array_equal(seeded.samples, chain(noise(900), RATE, seed=0).samples)
    assert len({seed for _, seed in drawn}) == count


def test_threads_share_a_chain():
    chain, samples = chain_of(*NOISY), noise(RATE)
    with ThreadPoolExecutor(4) as threads:
        outputs = list(threads.map(lambda seed: chain(samples, RATE, seed=seed).samples, range(64)))
    for seed, output in enumerate(outputs):
        assert_array_equal(output, chain(samples, RATE, seed=seed).samples)


@pytest.mark.parametrize("work", ["call", "batch"])
def test_ctrl_c_from_another_thread_stops_hours_of_work(work, tmp_path):
    chain, samples = chain_of(*SLOW), noise(8, 3_000_000)
    # A shell starts a background job with Ctrl+C ignored, and Python then leaves it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    began = time.monotonic()
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        if work == "call":
            chain([samples] * 100, RATE)
        else:
            sonoloom.batch(chain, sonoloom.demo_path(), tmp_path, copies=1000)
    assert time.monotonic() - began < 60
    assert chain_of()(noise(9), RATE).samples.shape == (9,)


@pytest.mark.parametrize("interface", ["native", "drop-in"])
def test_memory_is_flat_over_10000_calls(interface):
    chain, samples = chain_of({"type": "Tap"}, *NOISY), noise(2000)
    shift = audiomentations.Shift(p=1)
    augment = audiomentations.Compose([shift, audiomentations.LowPassFilter()])

    def run(count):
        for index in range(count):
            clip = samples[: 1000 + index % 1000].copy()
            if interface == "native":
                assert chain(clip, RATE).record
            else:
                assert augment(clip, RATE).any() and shift.parameters

    run(3000)
    before = resident_bytes()
    run(10_000)
    assert resident_bytes() - before < 1 << 20


def test_engines_are_freed_with_their_chains():
    chain, samples = chain_of(*NOISY, {"type": "Reverse"}), noise(100_000)

    def run(ceilings):
        for mebibytes in ceilings:
            chain.using(memory=mebibytes << 20)(samples, RATE, seed=0, key="a")

    run(range(100, 105))
    before = resident_bytes()
    run(range(105, 145))
    assert resident_bytes() - before < 4 << 20


def test_a_chain_keeps_its_engine_and_shares_it(tmp_path):
    """An engine lists a folder once, so one that is opened anew finds no sounds."""
    sound = shutil.copy(sonoloom.demo_path("rooms/booth.flac"), tmp_path)
    step = {"type": "ApplyImpulseResponse", "ir_path": str(tmp_path)}
    kept = chain_of(step).using(memory="70MiB")
    expected = kept(noise(900), RATE, seed=0).samples
    for mebibytes in range(71, 76):
        chain_of().using(memory=mebibytes << 20)(noise(9), RATE)
    os.remove(sound)
    assert_array_equal(chain_of(step).using(memory="70MiB")(noise(900), RATE, seed=0).samples, expected)
    sonoloom.rescan_sounds()
    with pytest.raises(sonoloom.Error):
        kept(noise(900), RATE, seed=0)


def test_fft_plans_are_freed_and_made_again_alike():
    samples = noise(900)

    def run(size):
        features = {"type": "LibrosaMel", "n_fft": size, "n_mels": 8}
        return sonoloom.Chain.from_dict({"transforms": [], "features": features})(samples, RATE).samples

    first = [run(size) for size in range(16000, 16080, 4)]
    before = resident_bytes()
    for size in range(16080, 16480, 4):
        run(size)
    assert resident_bytes() - before < 4 << 20
    assert_array_equal(run(16000), first[0])


OTHER_FFTW_USER = """
import ctypes, hashlib, os, sonoloom
from support import RATE, chain_of, noise

fftw = ctypes.CDLL("libfftw3f.so.3", ctypes.RTLD_GLOBAL)
fftw.fftwf_alloc_complex.restype = ctypes.c_void_p
fftw.fftwf_export_wisdom_to_string.restype = ctypes.c_char_p
source, target = (ctypes.c_void_p(fftw.fftwf_alloc_complex(ctypes.c_size_t(4096))) for _ in range(2))
for size in (256, 512, 1024) if os.environ["MEASURE"] else ():
    for direction in -1, 1:
        fftw.fftwf_plan_dft_1d(size, source, target, direction, 0)
wisdom = fftw.fftwf_export_wisdom_to_string()
chain = chain_of({"type": "PitchShift"}, {"type": "AddColorNoise"}, {"type": "AirAbsorption"})
for rate in 8000, RATE, 32000:
    print(hashlib.sha256(chain(noise(9000), rate, seed=0).samples).hexdigest())
assert fftw.fftwf_export_wisdom_to_string() == wisdom
"""


def test_another_user_of_fftw_and_the_engine_leave_each_other_alone():
    assert python(OTHER_FFTW_USER, MEASURE="yes") == python(OTHER_FFTW_USER, MEASURE="")
