"""audiomentations has a module for each transform. Those that hold only the class are made here, not kept as files."""

import importlib
import re
import sys
from types import ModuleType
from typing import Any

from sonoloom.audiomentations._arguments import CLASS_NAMES

_FILES = {"add_color_noise", "air_absorption", "gain_transition"}


def _module_of(class_name: str, name: str) -> ModuleType:
    def attribute(wanted: str) -> Any:
        if wanted != class_name:
            raise AttributeError(f"module {module.__name__!r} has no attribute {wanted!r}")
        return getattr(sys.modules["sonoloom.audiomentations"], class_name)

    module = ModuleType(f"{__name__}.{name}")
    vars(module).update(__all__=[class_name], __getattr__=attribute)
    return sys.modules.setdefault(module.__name__, module)


_MODULES = {re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name).lower(): name for name in CLASS_NAMES}
_MODULES["lambda_transform"] = "Lambda"
globals().update({name: _module_of(class_name, name) for name, class_name in _MODULES.items() if name not in _FILES})


def __getattr__(name: str) -> ModuleType:
    if name not in _FILES | {"base_butterword_filter"}:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
