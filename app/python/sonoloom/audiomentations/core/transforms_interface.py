"""The base classes of transforms that are written in Python."""

import inspect
import random
from typing import Any

import numpy as np

from sonoloom._errors import UsageError
from sonoloom.audiomentations._checks import BadArgument
from sonoloom.audiomentations._samples import WrongMultichannelAudioShape, check_layout, floats_as_float32
from sonoloom.audiomentations.core.serialization import Serializable
from sonoloom.audiomentations.core.utils import format_args, is_waveform_multichannel

__all__ = [
    "BaseTransform",
    "BaseWaveformTransform",
    "MonoAudioNotSupportedException",
    "MultichannelAudioNotSupportedException",
    "WrongMultichannelAudioShape",
]


class MultichannelAudioNotSupportedException(UsageError):
    """The transform's `supports_multichannel` is false."""


class MonoAudioNotSupportedException(UsageError):
    """The transform's `supports_mono` is false."""


class BaseTransform(Serializable):
    supports_mono = True
    supports_multichannel = False

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p <= 1:
            raise BadArgument(f"p is {p}; it may be from 0 to 1.")
        self.p = p
        self.parameters: dict[str, Any] = {"should_apply": None}
        self.are_parameters_frozen = False

    def serialize_parameters(self) -> dict[str, Any]:
        return self.parameters

    def freeze_parameters(self) -> None:
        """Makes later calls use the draws of the last one."""
        self.are_parameters_frozen = True

    def unfreeze_parameters(self) -> None:
        self.are_parameters_frozen = False

    def get_base_init_args(self) -> dict[str, Any]:
        return {"p": self.p}

    def get_transform_init_args(self) -> dict[str, Any]:
        """The constructor's arguments that are kept as attributes of the same name, and are not None."""
        values = {name: getattr(self, name, None) for name in self._argument_names() if name != "seed"}
        return {name: value for name, value in values.items() if value is not None}

    def _argument_names(self) -> list[str]:
        return list(inspect.signature(type(self).__init__).parameters)[1:]

    def to_dict_private(self) -> dict[str, Any]:
        name = {"__class_fullname__": self.get_class_fullname()}
        return name | self.get_base_init_args() | self.get_transform_init_args()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({format_args(self.get_base_init_args() | self.get_transform_init_args())})"


class BaseWaveformTransform(BaseTransform):
    """A subclass gives apply(), and may draw into `parameters` in randomize_parameters()."""

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        raise NotImplementedError

    def randomize_parameters(self, samples: np.ndarray, sample_rate: int) -> None:
        self.parameters["should_apply"] = random.random() < self.p

    def is_multichannel(self, samples: np.ndarray) -> bool:
        return is_waveform_multichannel(samples)

    def __call__(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        if not hasattr(samples, "shape"):
            raise TypeError(f"samples must be a NumPy array or a tensor, not a {type(samples).__name__}.")
        samples = floats_as_float32(samples)
        if not self.are_parameters_frozen or self.parameters["should_apply"] is None:
            self.randomize_parameters(samples, sample_rate)
        if not self.parameters["should_apply"] or len(samples) == 0:
            return samples
        if self.is_multichannel(samples):
            check_layout(samples.shape, 8 * max(1, samples.shape[-1]))
            if not self.supports_multichannel:
                raise MultichannelAudioNotSupportedException(
                    f"{type(self).__name__} takes samples of (frames,), and their shape is {tuple(samples.shape)}. "
                    "If it can take more, set supports_multichannel = True in its class."
                )
        elif not self.supports_mono:
            raise MonoAudioNotSupportedException(f"{type(self).__name__} takes only samples of (channels, frames).")
        return self.apply(samples, sample_rate)
