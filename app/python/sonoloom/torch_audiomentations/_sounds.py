"""What the transforms that read noises or responses share."""

import json
import os
from pathlib import Path
from typing import Any

from sonoloom._chain import to_json
from sonoloom._errors import UsageError
from sonoloom.torch_audiomentations import _engine
from sonoloom.torch_audiomentations._transform import LastRun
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


def replay(last: LastRun, keys: list[str], samples: Any, **settings: Any) -> Any:
    """The draws of that call again, on one clip for each key and with other settings."""
    chain = _engine.chain_of((to_json({**json.loads(last.text), **settings}), last.step_id, 1))
    return _engine.run(chain, samples.expand(len(keys), 1, -1), last.rate, last.seed, keys)[0]
