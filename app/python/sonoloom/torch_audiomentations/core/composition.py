"""Groups. Each makes its choices once for a batch, and neighbouring transforms then share a call of the engine."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch

from sonoloom._errors import UsageError
from sonoloom.torch_audiomentations._engine import draw_random
from sonoloom.torch_audiomentations._transform import EngineTransform, FusedCall
from sonoloom.torch_audiomentations.core.transforms_interface import MODES, checked_output_type, has_samples
from sonoloom.torch_audiomentations.utils.object_dict import ObjectDict


def _takes_keywords(module: torch.nn.Module) -> bool:
    """True of this package's transforms and groups, and also of torch-audiomentations' own."""
    return hasattr(module, "are_parameters_frozen") and hasattr(module, "p_mode")


def _may_skip_call(module: Any, kind: Any) -> bool:
    """Whether the module is of that class, and neither a subclass nor a hook has to see its call."""
    return (
        isinstance(module, kind)
        and type(module).forward is kind.forward
        and "forward" not in vars(module)
        and not (module._forward_hooks or module._forward_pre_hooks)
    )


class BaseCompose(torch.nn.Module):
    """Holds transforms, groups and plain modules. A plain module gets the samples alone, also in eval mode."""

    def __init__(
        self,
        transforms: Iterable[torch.nn.Module],
        shuffle: bool = False,
        p: float = 1.0,
        p_mode: str = "per_batch",
        output_type: str | None = None,
    ) -> None:
        super().__init__()
        if p_mode != "per_batch":
            raise UsageError(f'p_mode is {p_mode!r}; a group has only "per_batch".')
        self.transforms = torch.nn.ModuleList(transforms)
        self.shuffle, self.p, self.p_mode = shuffle, p, p_mode
        self.output_type = checked_output_type(output_type)
        self.are_parameters_frozen = False
        self.should_apply: bool | None = None
        self.transform_indexes: list[int] = []
        for member in filter(_takes_keywords, self.transforms):
            member.output_type = "dict"

    @property
    def supported_modes(self) -> set[str]:
        return set(MODES).intersection(*(getattr(member, "supported_modes", MODES) for member in self.transforms))

    def freeze_parameters(self) -> None:
        """Makes later calls use the draws of the last one."""
        self.are_parameters_frozen = True
        for member in self.transforms:
            if hasattr(member, "freeze_parameters"):
                member.freeze_parameters()

    def unfreeze_parameters(self) -> None:
        self.are_parameters_frozen = False
        for member in self.transforms:
            if hasattr(member, "unfreeze_parameters"):
                member.unfreeze_parameters()

    def randomize_parameters(self) -> None:
        """Sets `transform_indexes`: the members that run, in their order."""
        self.transform_indexes = list(range(len(self.transforms)))
        if self.shuffle:
            draw_random().shuffle(self.transform_indexes)

    @torch.compiler.disable
    def forward(
        self, samples: Any = None, sample_rate: int | None = None, targets: Any = None, target_rate: int | None = None
    ) -> Any:
        call = FusedCall(ObjectDict(samples=samples, sample_rate=sample_rate, targets=targets, target_rate=target_rate))
        for member in self._chosen():
            if _may_skip_call(member, EngineTransform):
                if member.training and has_samples(call.batch.samples, member):
                    call.add(member)
                continue
            batch = call.finish()
            output = member(**batch) if _takes_keywords(member) else member(batch.samples)
            is_whole = _takes_keywords(member) and isinstance(output, dict)
            call = FusedCall(ObjectDict(output) if is_whole else ObjectDict(batch, samples=output))
        batch = call.finish()
        return batch.samples if self.output_type == "tensor" else batch

    def _chosen(self) -> Iterator[Any]:
        """The members that run for this batch, with those of inner groups in their place."""
        if not self.are_parameters_frozen or self.should_apply is None:
            self.should_apply = self.p >= 1 or draw_random().random() < self.p
            if not (self.are_parameters_frozen and self.transform_indexes):
                self.randomize_parameters()
        members = list(self.transforms)
        for member in [members[index] for index in self.transform_indexes] if self.should_apply else []:
            if _may_skip_call(member, BaseCompose):
                yield from member._chosen()
            else:
                yield member


class Compose(BaseCompose):
    """Runs every member, in order or shuffled."""


class SomeOf(BaseCompose):
    """Runs some members, in their order: a count, or one drawn from (least, most), where `most` may be None for all."""

    def __init__(
        self,
        num_transforms: int | Sequence[Any],
        transforms: Iterable[torch.nn.Module],
        p: float = 1.0,
        p_mode: str = "per_batch",
        output_type: str | None = None,
    ) -> None:
        super().__init__(transforms, p=p, p_mode=p_mode, output_type=output_type)
        count = len(self.transforms)
        least, most = num_transforms if isinstance(num_transforms, Sequence) else (num_transforms, num_transforms)
        self.num_transforms, self.min_num_transforms, self.max_num_transforms = num_transforms, least, most or count
        if not 1 <= least <= self.max_num_transforms <= count:
            raise UsageError(f"num_transforms is {num_transforms}; with these transforms it may be from 1 to {count}.")

    def randomize_parameters(self) -> None:
        chance = draw_random()
        count = chance.randint(self.min_num_transforms, self.max_num_transforms)
        self.transform_indexes = sorted(chance.sample(range(len(self.transforms)), count))


class OneOf(SomeOf):
    """Picks one member, which still runs only with its own probability."""

    def __init__(
        self,
        transforms: Iterable[torch.nn.Module],
        p: float = 1.0,
        p_mode: str = "per_batch",
        output_type: str | None = None,
    ) -> None:
        super().__init__(1, transforms, p, p_mode, output_type)
