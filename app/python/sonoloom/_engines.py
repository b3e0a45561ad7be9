"""This process's engines. Chains with equal options share one, and so one memory ceiling and one cache of sounds."""

import os
import threading
from collections import deque
from typing import NamedTuple
from weakref import WeakValueDictionary

from sonoloom import _native
from sonoloom._errors import DeviceError, reworded

Size = int | str


class Options(NamedTuple):
    device: str = "cpu"
    threads: int = 1
    memory: Size = "1GiB"
    gpu_memory: Size = "1GiB"

    def open(self) -> _native.Engine:
        try:
            return _native.Engine(
                device=str(self.device), threads=self.threads, memory=str(self.memory), gpu_memory=str(self.gpu_memory)
            )
        except DeviceError as error:
            if not _engines.forked:
                raise
            raise reworded(
                error,
                f"{error} This process was forked, and CUDA does not survive a fork: start workers with "
                'multiprocessing_context="spawn", or give them a chain on device="cpu".',
            ) from None


class SharedEngine:
    """The engine for one set of options. It opens when it is first used, and closes when nothing holds this."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.opened: _native.Engine | None = None

    def get(self) -> _native.Engine:
        if self.opened is None:
            engine = self.options.open()
            with _engines.lock:
                self.opened = self.opened or engine
                _engines.latest.append(self)
        return self.opened


class _Engines:
    def __init__(self) -> None:
        self.forked = False
        self.lock = threading.RLock()
        self.by_options: WeakValueDictionary[Options, SharedEngine] = WeakValueDictionary()
        # A chain that is made anew for each call would otherwise list and decode its sounds each time.
        self.latest: deque[SharedEngine] = deque(maxlen=2)

    def opened(self) -> list[_native.Engine]:
        with self.lock:
            return [shared.opened for shared in self.by_options.values() if shared.opened]

    def reset_after_fork(self) -> None:
        self.forked = True
        self.lock = threading.RLock()
        for shared in self.by_options.values():
            shared.opened = None


_engines = _Engines()
# fork() waits for the guards by itself, but before glibc 2.36 it then holds a lock that a loading library may need.
os.register_at_fork(before=_native.wait_for_fork_guards, after_in_child=_engines.reset_after_fork)


def engine_for(options: Options) -> SharedEngine:
    with _engines.lock:
        return _engines.by_options.setdefault(options, SharedEngine(options))


# Every chain starts with these options, so their engine stays.
DEFAULT_ENGINE = engine_for(Options())


def finish_started() -> None:
    """Waits for the work that calls have left on a card."""
    for engine in _engines.opened():
        engine.finish_started()


def rescan_sounds() -> None:
    """Forgets the listings of noise and response folders and the decoded sounds, so that changes on disk are seen."""
    for engine in _engines.opened():
        engine.rescan_sounds()
