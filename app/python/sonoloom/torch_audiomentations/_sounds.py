"""What the transforms that read noises or responses share."""

import os
from pathlib import Path
from typing import Any

from sonoloom._errors import UsageError
from sonoloom.torch_audiomentations import _engine
from sonoloom.torch_audiomentations.core.transforms_interface import EmptyPathException


def absolute_paths(paths: Any) -> list[Path]:
    """Of one path or several, so that a later change of the working folder does no harm."""
    listed = [paths] if isinstance(paths, (str, os.PathLike)) else sorted(paths) if isinstance(paths, set) else paths
    found = [Path(path) if str(path).startswith("demo:") else Path(path).absolute() for path in listed]
    if not found:
        raise EmptyPathException("The list of sounds is empty.")
    return found


def require_sounds(text: str, name: str) -> None:
    """Lists the step's folders now, so that a wrong path fails in the constructor."""
    chain = _engine.chain_of((text, name, 1))
    try:
        chain._engine(None)
    except UsageError as error:
        raise EmptyPathException(str(error)) from None


def refuse_audio(entries: dict[str, Any], name: str) -> None:
    if name in entries:
        raise UsageError(f"transform_parameters[{name!r}] cannot be set, because sounds come from files alone.")
