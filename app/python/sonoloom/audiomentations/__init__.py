"""audiomentations' transforms and groups, with its arguments, defaults and calls, over Sonoloom's engine."""

import math

from sonoloom.audiomentations import augmentations as augmentations
from sonoloom.audiomentations._arguments import CLASS_NAMES
from sonoloom.audiomentations._base import BaseWaveformTransform, Lambda
from sonoloom.audiomentations._transforms import Transform, make_class
from sonoloom.audiomentations.core.composition import Compose, OneOf, SomeOf

__version__ = "0.43.1"  # Of the audiomentations that this follows, for scripts that ask.

_DECAY_EXPONENTS = {"pink": -1, "brown": -2, "brownian": -2, "red": -2, "blue": 1, "azure": 1, "violet": 2, "white": 0}
NOISE_COLOR_DECAYS = {colour: exponent * 10 * math.log10(2) for colour, exponent in _DECAY_EXPONENTS.items()}

__all__ = ["NOISE_COLOR_DECAYS", "BaseWaveformTransform", "Compose", "Lambda", "OneOf", "SomeOf"]
__all__.extend(CLASS_NAMES)


def __getattr__(name: str) -> type[Transform]:
    if name not in CLASS_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    made: type[Transform] = globals().setdefault(name, make_class(name))
    return made


def __dir__() -> list[str]:
    return sorted(__all__)
