"""Writes a trace of all that the engine does in this process, and one for each worker process that it starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sonoloom import _engines, _native
from sonoloom._chain import AnyPath
from sonoloom._errors import UsageError


@contextmanager
def trace(file: AnyPath) -> Iterator[None]:
    """Writes each step's time and memory to `file` as the block runs, as `sonoloom-cli --trace` does.

    It covers every chain and thread of this process. A process that is started in the block, such as a DataLoader's
    worker, writes a file of its own beside it: run.worker-PID.json for run.json.
    """
    if not os.fspath(file):
        raise UsageError("A trace needs a file name.")
    path = os.path.abspath(os.fsdecode(file))
    _native.start_trace(path)
    os.environ[_engines.TRACE_VARIABLE] = f"{os.getpid()}:{path}"
    try:
        yield
    finally:
        os.environ.pop(_engines.TRACE_VARIABLE, None)
        _engines.finish_trace()
