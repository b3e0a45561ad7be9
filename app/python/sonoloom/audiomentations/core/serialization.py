"""Transforms as dictionaries of their arguments."""

import warnings
from typing import Any

from sonoloom._errors import UsageError


def shorten_class_name(class_fullname: str) -> str:
    """The library's own classes go by their bare names."""
    is_ours = class_fullname.startswith(("sonoloom.audiomentations.", "audiomentations."))
    return class_fullname.rpartition(".")[2] if is_ours else class_fullname


def get_shortest_class_fullname(cls: type) -> str:
    return shorten_class_name(f"{cls.__module__}.{cls.__name__}")


class Serializable:
    """A subclass gives to_dict_private()."""

    @classmethod
    def is_serializable(cls) -> bool:
        return True

    @classmethod
    def get_class_fullname(cls) -> str:
        return get_shortest_class_fullname(cls)

    def to_dict_private(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_dict(self, on_not_implemented_error: str = "raise") -> dict[str, Any]:
        if on_not_implemented_error not in ("raise", "warn"):
            raise UsageError(f'on_not_implemented_error is {on_not_implemented_error!r}; it may be "raise" or "warn".')
        try:
            return {"transform": self.to_dict_private()}
        except NotImplementedError:
            if on_not_implemented_error == "raise":
                raise
        warnings.warn(f"{type(self).__name__} does not give its arguments, so they are left out.", stacklevel=2)
        return {"transform": {}}
