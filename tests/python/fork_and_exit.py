"""Forks and exits while other threads are in the engine. test_fork_and_exit.py runs it with the scenarios' names."""

import atexit
import contextlib
import ctypes
import fcntl
import gc
import hashlib
import io
import json
import os
import signal
import sys
import threading
import time
import warnings
from pathlib import Path

# Exit handlers from before the module loads run after the module's own. The sleep lets threads meet their effects.
libc = ctypes.CDLL(None)
libc["__cxa_atexit"](libc.usleep, ctypes.c_void_p(5000), None)
last_at_exit = []
atexit.register(lambda: [action() for action in last_at_exit])

import sonoloom
from support import RATE, ROOT, chain_of, noise

SAMPLES = noise(2, 3000)
LONGEST_SECONDS = 30


class SlowEnd:
    """Lets go of the GIL while Python exits, so that a daemon thread asks for it then."""

    def __init__(self, seconds):
        self.seconds, self.sleep = seconds, time.sleep

    def __del__(self):
        self.sleep(self.seconds)


def exit_slowly(seconds):
    sys.slow_end = SlowEnd(seconds)
    sys.exit(0)


def digest(result):
    return hashlib.sha256(result.samples).digest()


def fork(action):
    """Starts a child that sends what `action` returns, and gives a function that waits for that."""
    source, sink = os.pipe()
    if (child := os.fork()) == 0:
        signal.alarm(LONGEST_SECONDS)
        try:
            os.write(sink, action())
        finally:
            os._exit(0)
    os.close(sink)

    def answer():
        status = os.waitpid(child, 0)[1]
        assert status == 0, f"The child hung or crashed: {signal.strsignal(os.WTERMSIG(status))}"
        return os.read(source, 100)

    return answer


def repeat_on_a_daemon(action):
    def repeat():
        while True:
            action()

    threading.Thread(target=repeat, daemon=True).start()


def times_open(file):
    count = 0
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += link.samefile(file)
    return count


def documents():
    """A chain for each step that the JSON Schema has, and for each codec."""
    definitions = json.loads((ROOT / "resources/chain.schema.json").read_text())["definitions"]
    for name, definition in definitions.items():
        if not name[0].isupper():
            continue
        step = {"type": name}
        for key in set(definition["required"]) - {"type"}:
            step[key] = {"transforms": [{"type": "Gain"}], "clips_path": "demo:speakers.csv"}.get(
                key, "demo:rooms/booth.flac"
            )
        if f'/{name}"' in json.dumps(definitions["filterbank"]):
            yield name, {"transforms": [], "features": step}
        elif f'/{name}"' in json.dumps(definitions["feature_step"]):
            yield name, {"transforms": [], "features": {"type": "KaldiFbank", "transforms": [step]}}
        elif name == "Codec":
            for codec in definition["properties"]["codec"]["anyOf"][0]["enum"]:
                yield codec, {"transforms": [{**step, "codec": codec}]}
        else:
            yield name, {"transforms": [step]}


def fork_and_exit_during(chain, forks=2, threads=1):
    def run():
        return digest(chain(SAMPLES, RATE, seed=0, key="a"))

    for _ in range(threads):
        repeat_on_a_daemon(run)
    answers = [fork(run) for _ in range(forks)]
    assert {answer() for answer in answers} == {run()}
    exit_slowly(0.002)


def every_step():
    """Each step has a process in which nothing has run, so that the forks meet its first use of everything."""
    for name, document in documents():
        if (process := os.fork()) == 0:
            signal.alarm(2 * LONGEST_SECONDS)
            fork_and_exit_during(sonoloom.Chain.from_dict(document))
        print(name, os.waitpid(process, 0)[1], flush=True)


def mp3():
    fork_and_exit_during(chain_of({"type": "Mp3Compression"}), forks=16, threads=3)


def planning():
    def run(size):
        return digest(
            sonoloom.Chain.from_dict({"transforms": [], "features": {"type": "LibrosaMel", "n_fft": size}})(
                SAMPLES, RATE
            )
        )

    sizes = iter(range(8000, 32768, 4))
    repeat_on_a_daemon(lambda: run(next(sizes, 128)))
    answers = [fork(lambda: run(400)) for _ in range(12)]
    assert {answer() for answer in answers} == {run(400)}
    exit_slowly(0.01)


def first_load_of_ffmpeg():
    def run():
        return digest(chain_of()(ROOT / "tests/audio/data/sweep.m4a", seed=0))

    loader = threading.Thread(target=run)
    loader.start()
    while "libavformat" not in Path("/proc/self/maps").read_text():
        assert loader.is_alive()
    assert fork(run)() == run()


def indexing():
    """All threads share one index of a long file, and the child wants the one that is being built."""

    def run():
        return digest(chain_of()("long.mp3", seed=0, offset=100, duration=0.1))

    sonoloom.batch(chain_of(), sonoloom.demo_path("music"), "short", format="mp3", threads=1)
    Path("long.mp3").write_bytes(next(Path("short").glob("*.mp3")).read_bytes() * 100)
    time.sleep(0.03)  # A file that has only just changed is not cached.
    repeat_on_a_daemon(run)
    while not times_open("long.mp3"):
        pass
    time.sleep(0.002)
    assert fork(run)() == run()


def first_load_of_the_cuda_plugin():
    def run():
        return digest(chain_of({"type": "Gain"})(SAMPLES, RATE, seed=0))

    def use_the_card():
        chain_of({"type": "Gain"}).using(device="cuda")(SAMPLES, RATE)

    def in_child():
        try:
            use_the_card()
        except sonoloom.DeviceError as error:
            assert "forked" in str(error)
        return run()

    repeat_on_a_daemon(use_the_card)
    while "libsonoloom_cuda" not in Path("/proc/self/maps").read_text():
        pass
    assert fork(in_child)() == run()
    use_the_card()
    exit_slowly(0.01)


def a_batch_that_waits_for_its_folder():
    def job():
        return sonoloom.batch(chain_of(), sonoloom.demo_path("rooms/booth.flac"), "out", threads=1)

    os.mkdir("out")
    folder = os.open("out", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    first = threading.Thread(target=job)
    first.start()
    while times_open("out") < 2:
        assert first.is_alive()
    finished, tell_finished = os.pipe()
    answer = fork(lambda: os.read(finished, 1) and b"%d" % job().kept)
    fcntl.flock(folder, fcntl.LOCK_UN)
    first.join()
    os.write(tell_finished, b".")
    assert answer() == b"1"


def a_traced_batch():
    chain = chain_of({"type": "PitchShift"}, {"type": "AddBackgroundNoise", "sounds_path": "demo:noise"})

    def endless_job():
        with sonoloom.trace("trace.json"):
            sonoloom.batch(chain, sonoloom.demo_path("rooms"), "out", copies=100_000, threads=2, format="ogg")

    def own_job():
        with sonoloom.trace(f"{os.getpid()}.json"):
            done = sonoloom.batch(chain, sonoloom.demo_path("rooms/booth.flac"), str(os.getpid()), threads=2)
        return hashlib.sha256((done.manifest.parent / next(done.rows())["output"]).read_bytes()).digest()

    repeat_on_a_daemon(endless_job)
    while not list(Path().glob("out/**/*.ogg")):
        time.sleep(0.005)
    answers = [fork(own_job) for _ in range(3)]
    assert len({answer() for answer in answers} - {b""}) == 1
    exit_slowly(0.06)


def long_calls():
    """One runs on a thread of the engine's, and one in tiles on the caller's, which takes the GIL between them."""
    chain = chain_of(*[{"type": "LowPassFilter"}] * 300)
    for each, samples in (chain, noise(3_000_000)), (chain.using(memory="4MiB"), noise(2_000_000)):
        repeat_on_a_daemon(lambda each=each, samples=samples: each(samples, RATE))
    time.sleep(0.1)
    exit_slowly(0.06)


def python_code_within_a_call():
    """The engine calls Python to make an exception, and the thread is there as Python exits."""
    inside = threading.Event()

    def stay(*_):
        inside.set()
        while True:
            time.sleep(0.001)

    sonoloom.Error.__init__ = stay
    repeat_on_a_daemon(lambda: chain_of()("missing.wav"))
    assert inside.wait(LONGEST_SECONDS)
    exit_slowly(0.02)


def a_warning_is_being_printed():
    class SlowTerminal(io.RawIOBase):
        def writable(self):
            return True

        def write(self, text):
            printing.set()
            time.sleep(0.02)
            return len(text)

    def run():
        return digest(chain_of({"type": "ShuffleChannels"})(SAMPLES[0], RATE))

    printing = threading.Event()
    warnings.simplefilter("always")
    sys.stderr = io.TextIOWrapper(io.BufferedWriter(SlowTerminal()), line_buffering=True)
    repeat_on_a_daemon(run)
    assert printing.wait(LONGEST_SECONDS)
    assert fork(run)() == run()
    last_at_exit.extend([printing.clear, lambda: printing.wait(0.1)])


def an_exit_handler_that_joins_a_daemon():
    stop = threading.Event()

    def work():
        while not stop.is_set():
            chain_of({"type": "Gain"})(SAMPLES, RATE)

    daemon = threading.Thread(target=work, daemon=True)
    daemon.start()
    last_at_exit.extend([lambda: time.sleep(0.02), stop.set, daemon.join])


if __name__ == "__main__":
    # Each scenario has a process and a folder of its own. A fork is much quicker than a new Python, and so is an exit
    # that need not collect NumPy's objects.
    gc.freeze()
    for scenario in sys.argv[1:]:
        os.mkdir(scenario)
        if (process := os.fork()) == 0:
            os.chdir(scenario)
            for descriptor, name in (1, "stdout"), (2, "stderr"):
                os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT), descriptor)
            signal.alarm(4 * LONGEST_SECONDS)
            globals()[scenario]()
            sys.exit(0)
        Path(scenario, "status").write_text(str(os.waitpid(process, 0)[1]))
