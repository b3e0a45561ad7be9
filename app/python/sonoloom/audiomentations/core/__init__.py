"""The base classes and utilities that custom transforms import, at audiomentations' paths."""

import importlib
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    # audiomentations has loaded these by the time a script runs, so the script may use them with no import.
    if name not in ("audio_loading_utils", "sampling"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
