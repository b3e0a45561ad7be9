"""Writes a trace of all that the engine does in this process and its workers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sonoloom import _native
from sonoloom._chain import AnyPath
from sonoloom._engines import finish_started

os.register_at_fork(after_in_child=_native.forget_parents_trace)


@contextmanager
def trace(file: AnyPath) -> Iterator[None]:
    """Writes each step's time and memory to `file` as the block runs, as `sonoloom-cli --trace` does.

    It covers every chain and thread of this process, and of the processes that it has started with `multiprocessing`,
    such as a DataLoader's workers.
    """
    _native.start_trace(os.fsdecode(file))
    try:
        yield
    finally:
        try:
            finish_started()
        finally:
            _native.finish_trace()
