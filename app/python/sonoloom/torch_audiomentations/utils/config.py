"""Builds transforms from a configuration."""

import importlib
import re
from collections.abc import Mapping
from typing import Any

from sonoloom._chain import AnyPath
from sonoloom._errors import UsageError
from sonoloom.torch_audiomentations.core.composition import BaseCompose


def get_class_by_name(class_name: str, default_module_name: str | None = "torch_audiomentations") -> type:
    """Takes "Gain" or "package.module.Class". Names within torch_audiomentations give this package's classes."""
    module, _, name = class_name.rpartition(".")
    module = module or default_module_name or ""
    if not module:
        raise UsageError(f"{class_name!r} names no module, and there is no default one.")
    found: type = getattr(importlib.import_module(re.sub(r"^(?=torch_audiomentations\b)", "sonoloom.", module)), name)
    return found


def from_dict(config: Mapping[str, Any]) -> Any:
    """Takes {"transform": NAME, "params": {...}}. A group's "transforms" are such dictionaries too."""
    if not isinstance(config, Mapping) or not isinstance(config.get("transform"), str):
        raise UsageError(f'A configuration needs the name of a class under the key "transform", and is {config!r}.')
    name, arguments = config["transform"], config.get("params", {})
    try:
        kind = get_class_by_name(name)
    except AttributeError:
        raise UsageError(f"There is no transform {name!r}.") from None
    if not isinstance(arguments, Mapping):
        raise UsageError(f'{name}: "params" must be a dictionary of arguments, and is {arguments!r}.')
    if isinstance(kind, type) and issubclass(kind, BaseCompose) and "transforms" in arguments:
        arguments = {**arguments, "transforms": list(map(from_dict, arguments["transforms"]))}
    return kind(**arguments)


def from_yaml(file_yml: AnyPath) -> Any:
    """The same from a YAML file. It needs PyYAML."""
    yaml = importlib.import_module("yaml")
    with open(file_yml, "rb") as file:
        return from_dict(yaml.safe_load(file))
