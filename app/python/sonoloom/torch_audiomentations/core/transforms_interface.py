"""The base of every transform: checks of the input, the coin, and the modes."""

import warnings
from typing import Any, ClassVar

import torch

from sonoloom._errors import UsageError
from sonoloom._inputs import is_tensor
from sonoloom.torch_audiomentations._engine import draw_random
from sonoloom.torch_audiomentations.utils.object_dict import ObjectDict

MODES = ("per_batch", "per_example", "per_channel")  # From the coarsest to the finest.


class MultichannelAudioNotSupportedException(Exception):
    """A transform for mono audio got several channels."""


class EmptyPathException(UsageError):
    """The paths give no sounds."""


class ModeNotSupportedException(UsageError):
    """The transform lacks that mode."""


def checked_output_type(output_type: str | None) -> str:
    if output_type not in (None, "tensor", "dict"):
        raise UsageError(f'output_type is {output_type!r}; it may be "tensor" or "dict".')
    return output_type or "tensor"


def has_samples(samples: Any, owner: object) -> bool:
    """Checks the shape. An empty batch gives a warning."""
    name = type(owner).__name__
    if not is_tensor(samples) or samples.ndim != 3:
        found = tuple(samples.shape) if is_tensor(samples) else f"a {type(samples).__name__}"
        raise RuntimeError(f"{name} needs a three-dimensional tensor of (batch, channels, frames), and got {found}.")
    if 0 in samples.shape:
        warnings.warn(f"An empty samples tensor was passed to {name}.", stacklevel=2)
        return False
    if samples.shape[1] > samples.shape[2]:
        warnings.warn(f"{name} got more channels than frames. Audio must have its channels first.", stacklevel=2)
    return True


def regrouped(batch: ObjectDict, examples: int, channels: int) -> ObjectDict:
    """The same rows of audio, and their targets, as that many examples."""
    samples, targets = batch.samples, batch.targets
    return ObjectDict(
        batch,
        samples=samples.reshape(examples, channels, samples.shape[2]),
        targets=None if targets is None else targets.reshape(examples, channels, *targets.shape[2:]),
    )


def split_by(mode: str, examples: int, channels: int) -> tuple[int, int]:
    """How many draws a batch takes in this mode, and how many rows of audio share each."""
    draws = {"per_batch": 1, "per_example": examples, "per_channel": examples * channels}[mode]
    return draws, examples * channels // draws


class BaseWaveformTransform(torch.nn.Module):
    """A subclass gives apply_transform(), and may draw into `transform_parameters` in randomize_parameters().

    Both get only the examples that the coin has chosen. `mode` says what shares a draw, and `p_mode` what shares the
    coin. Under "per_channel" each channel comes as an example, and under "per_batch" the batch comes as one.
    """

    supported_modes: ClassVar[set[str]] = set(MODES)
    supports_multichannel = True
    requires_sample_rate = True
    supports_target = True
    requires_target = False

    def __init__(
        self,
        mode: str = "per_example",
        p: float = 0.5,
        p_mode: str | None = None,
        sample_rate: int | None = None,
        target_rate: int | None = None,
        output_type: str | None = None,
    ) -> None:
        super().__init__()
        name, p_mode = type(self).__name__, p_mode or mode
        if mode not in self.supported_modes:
            raise ModeNotSupportedException(
                f"{name} does not support mode {mode}, only {', '.join(sorted(self.supported_modes))}."
            )
        if p_mode not in (allowed := MODES[: MODES.index(mode) + 1]):
            raise UsageError(f"{name}: p_mode is {p_mode!r}; with mode {mode} it may be {' or '.join(allowed)}.")
        self.mode, self.p, self.p_mode = mode, p, p_mode
        self.sample_rate, self.target_rate = sample_rate, target_rate
        self.output_type = checked_output_type(output_type)
        self.transform_parameters: dict[str, Any] = {}
        self.are_parameters_frozen = False

    @property
    def p(self) -> float:
        return self._p

    @p.setter
    def p(self, p: float) -> None:
        if not 0 <= p <= 1:
            raise UsageError(f"{type(self).__name__}: p is {p}; it may be from 0 to 1.")
        self._p = p

    @torch.compiler.disable
    def forward(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> Any:
        batch = ObjectDict(samples=samples, sample_rate=sample_rate, targets=targets, target_rate=target_rate)
        if self.training and has_samples(samples, self):
            batch = self._augment(self._completed(batch))
        return batch.samples if self.output_type == "tensor" else batch

    def randomize_parameters(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> None:
        """Fills `transform_parameters` with a value for each example."""

    def apply_transform(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> ObjectDict:
        """Returns all four arguments by name. It may change the tensors in place."""
        raise NotImplementedError(f"{type(self).__name__} has no apply_transform().")

    def freeze_parameters(self) -> None:
        """Makes later calls use the draws of the last one."""
        self.are_parameters_frozen = True

    def unfreeze_parameters(self) -> None:
        self.are_parameters_frozen = False

    def serialize_parameters(self) -> dict[str, Any]:
        return dict(self.transform_parameters)

    def is_sample_rate_required(self) -> bool:
        return self.requires_sample_rate

    def is_target_required(self) -> bool:
        return self.requires_target

    def _completed(self, batch: ObjectDict) -> ObjectDict:
        """Checks a call, and fills in the rates that it leaves out."""
        name, samples, targets = type(self).__name__, batch.samples, batch.targets
        if samples.shape[1] > 1 and not self.supports_multichannel:
            raise MultichannelAudioNotSupportedException(f"{name} takes mono audio, not {samples.shape[1]} channels.")
        batch = ObjectDict(batch, sample_rate=batch.sample_rate or self.sample_rate)
        if batch.sample_rate is None and self.is_sample_rate_required():
            raise RuntimeError(f"sample_rate is required by {name}. Pass it to the constructor or to the call.")
        if targets is None:
            if self.is_target_required():
                raise RuntimeError(f"targets is required by {name}.")
            return batch
        if not self.supports_target:
            warnings.warn(f"Targets are not supported by {name}.", stacklevel=2)
        if not is_tensor(targets) or targets.ndim != 4 or tuple(targets.shape[:2]) != tuple(samples.shape[:2]):
            found = tuple(targets.shape) if is_tensor(targets) else f"a {type(targets).__name__}"
            raise RuntimeError(
                f"{name} needs four-dimensional targets of (batch, channels, frames, classes), which here is "
                f"({samples.shape[0]}, {samples.shape[1]}, frames, classes), and got {found}."
            )
        batch.target_rate = batch.target_rate or self.target_rate
        if batch.target_rate is None and targets.shape[2] <= 1:
            batch.target_rate = 0
        elif batch.target_rate is None and batch.sample_rate is not None:
            batch.target_rate = round(batch.sample_rate * targets.shape[2] / samples.shape[2])
            warnings.warn(f"{name} has no target_rate, and inferred {batch.target_rate} from the shapes.", stacklevel=2)
        return batch

    def _augment(self, batch: ObjectDict) -> ObjectDict:
        examples, channels, _ = batch.samples.shape
        coins, rows = split_by(self.p_mode, examples, channels)
        draws = not self.are_parameters_frozen or "should_apply" not in self.transform_parameters
        if draws:
            chance = draw_random()
            heads = [chance.random() < self.p for _ in range(coins)]
            self.transform_parameters = {"should_apply": torch.tensor(heads, device=batch.samples.device)}
        else:
            heads = self.transform_parameters["should_apply"].tolist()
        if len(heads) != coins:
            raise UsageError(f"{type(self).__name__} was frozen with {len(heads)} coins, and this batch needs {coins}.")
        if not any(heads):
            return batch

        # Indexing by a list copies, so a subclass that works in place never changes the caller's tensors.
        places = [index for index, head in enumerate(heads) if head]
        whole = regrouped(batch, coins, rows)
        tensors = [name for name in ("samples", "targets") if batch[name] is not None]
        chosen = ObjectDict(batch, **{name: whole[name][places] for name in tensors})
        shared_by = split_by(self.mode, examples, channels)[1]
        chosen = regrouped(chosen, len(places) * rows // shared_by, shared_by)
        changed = ObjectDict(chosen, **(self._draw_and_apply(chosen) if draws else self.apply_transform(**chosen)))
        if self.p_mode == "per_batch" and self.mode == "per_example":
            return changed  # Here alone a transform may change the shape.
        changed = regrouped(changed, len(places), rows)
        if len(places) < coins:
            for name in tensors:
                merged = whole[name].clone()
                merged[places] = changed[name].to(merged.dtype)
                changed[name] = merged
        return regrouped(changed, examples, channels)

    def _draw_and_apply(self, batch: ObjectDict) -> ObjectDict:
        self.randomize_parameters(**batch)
        return self.apply_transform(**batch)
