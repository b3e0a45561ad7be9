"""What the drop-ins for audiomentations and torch-audiomentations share."""

import os
from typing import Any

from sonoloom import _native
from sonoloom._chain import Chain, to_json
from sonoloom._schemas import Step


def import_step(library: str, name: str, arguments: dict[str, Any], folder: str | None = None) -> Step:
    """The step, without its id, that `sonoloom-cli import` makes of this constructor call.

    Relative paths start from `folder`, or else from the working folder.
    """
    call = to_json({"_target_": f"{library}.{name}", **arguments})
    step: Step = Chain(_native.import_chain(call, name, folder or os.getcwd())).to_dict()["transforms"][0]
    del step["id"]
    return step
