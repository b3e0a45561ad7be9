"""The warnings that Sonoloom raises, and their counts."""

import atexit
import contextlib
import contextvars
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import NamedTuple


class SonoloomWarning(UserWarning):
    """The base of Sonoloom's warnings."""


class ClipWarning(SonoloomWarning):
    """Something about a clip or its output, which its record has too."""


class UsageWarning(SonoloomWarning):
    """A call that works, and probably does not do what was meant."""


class WarningCount(NamedTuple):
    """How many `clips` had one `kind` of warning, which is its text without names and numbers.

    `example` is the whole warning of one `clip`, named by its key, or in a batch by its output.
    """

    kind: str
    clips: int
    example: str
    clip: str


class _Showing:
    """Makes a fork or an exit wait for a warning that another thread is showing.

    That thread may hold the lock of sys.stderr, on which a child would hang and an exiting Python would abort. The wait
    is limited, because a handler of warnings is the user's code.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.is_exiting = False

    def hold(self) -> None:
        self.lock.acquire(timeout=1)

    def release(self) -> None:
        with contextlib.suppress(RuntimeError):  # hold() gave up.
            self.lock.release()

    def reset_after_fork(self) -> None:
        self.lock = threading.RLock()

    def silence_daemons(self) -> None:
        self.is_exiting = True
        self.hold()
        self.release()


_showing = _Showing()
os.register_at_fork(before=_showing.hold, after_in_parent=_showing.release, after_in_child=_showing.reset_after_fork)
atexit.register(_showing.silence_daemons)

_is_muted = contextvars.ContextVar("is_muted", default=False)


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Drops this thread's warnings. warnings.catch_warnings() would drop those of other threads too."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


def warn(message: str, category: type[SonoloomWarning]) -> None:
    """Blames the nearest caller outside this package."""
    if _is_muted.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "sonoloom":
        frame, level = frame.f_back, level + 1
    with _showing.lock:
        if not (_showing.is_exiting and threading.current_thread().daemon):
            warnings.warn(message, category, stacklevel=level)


def _tally(counted: WarningCount, noun: str) -> str:
    if counted.clips == 1:
        return f'1 {noun}, "{counted.clip}"' if counted.clip else f"1 {noun}"
    return f'{counted.clips} {noun}s, such as "{counted.clip}"' if counted.clip else f"{counted.clips} {noun}s"


def warn_of_new_kind(fields: tuple[str, int, str, str]) -> None:
    """The engine calls this for the first call of a chain that has this kind."""
    counted = WarningCount(*fields)
    warn(f"{counted.example} ({_tally(counted, 'clip')}; warning_counts() counts any more)", ClipWarning)


def warn_of_outputs(counts: tuple[WarningCount, ...], notes: tuple[str, ...]) -> None:
    for counted in counts:
        warn(f"{counted.example} ({_tally(counted, 'output')})", ClipWarning)
    for note in notes:
        warn(note, ClipWarning)
