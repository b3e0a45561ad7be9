"""Starts the native sonoloom-cli of a wheel. This lies outside the package, so that it does not wait for NumPy."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "sonoloom", "sonoloom-cli")
    try:
        os.execv(program, [program, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"sonoloom-cli: cannot start {program}: {error.strerror}. Install Sonoloom again.")
