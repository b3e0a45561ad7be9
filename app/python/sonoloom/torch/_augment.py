"""The module that augments a training batch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import torch

from sonoloom import _inputs, _native
from sonoloom._chain import Chain, whole_number
from sonoloom._errors import UsageError
from sonoloom._results import PaddedResult
from sonoloom._schemas import steps_within
from sonoloom._warnings import UsageWarning, warn
from sonoloom.torch._seeds import Seeds
from sonoloom.torch._targets import FrameTargets, check_fill, fill_padding, mix_labels, move_targets

_INPUT = ("input:", ["input:"])


@dataclass(frozen=True)
class Augmented:
    """A batch after Augment. `samples` are audio, or features if the chain makes them; `lengths` count their frames.

    `targets` and `target_lengths` are None if the call had no targets, and so are `labels`. The `taps` are by name.
    """

    samples: torch.Tensor
    lengths: torch.Tensor
    sample_rate: int
    targets: torch.Tensor | None = None
    target_lengths: torch.Tensor | None = None
    labels: torch.Tensor | None = None
    taps: dict[str, torch.Tensor] = field(default_factory=dict)
    _run: PaddedResult | list[dict[str, Any]] = field(default_factory=list, repr=False)

    @property
    def records(self) -> list[dict[str, Any]]:
        """Each clip's seed, draws and warnings; none if no chain ran. It waits for a card."""
        return self._run if isinstance(self._run, list) else self._run.records

    def to(self, *arguments: Any, **options: Any) -> Augmented:
        """Moves the samples, the taps, the targets and the labels to a device. Lengths stay where they are."""
        return self._with(lambda tensor: tensor.to(*arguments, **options))

    def pin_memory(self) -> Augmented:
        """A data loader calls this on what a collate function returns."""
        return self._with(torch.Tensor.pin_memory)

    def _with(self, change: Callable[[torch.Tensor], torch.Tensor]) -> Augmented:
        targets = None if self.targets is None else change(self.targets)
        labels = None if self.labels is None else change(self.labels)
        taps = {name: change(tap) for name, tap in self.taps.items()}
        return replace(self, samples=change(self.samples), targets=targets, labels=labels, taps=taps)

    def __getstate__(self) -> dict[str, Any]:
        # The run holds the audio a second time.
        return {**vars(self), "_run": self.records}


class Augment(torch.nn.Module):
    """Runs a chain on each clip of a batch, on the batch's own device, with new draws at every call.

    After eval() it gives its input back, or runs `eval_chain` with fixed draws. Where clips are mixed, `mix_targets`
    takes the "union" of their targets, their "weighted" sum, or the "original" clip's alone. Target frames in which no
    clip is heard get `target_fill`.
    """

    def __init__(
        self,
        chain: Chain,
        sample_rate: int,
        *,
        eval_chain: Chain | None = None,
        mix_targets: Literal["union", "weighted", "original"] = "union",
        target_fill: float = 0,
    ) -> None:
        super().__init__()
        if not isinstance(chain, Chain) or not isinstance(eval_chain, Chain | None):
            raise TypeError("Augment takes a Chain, such as Chain.load() or Chain.preset() gives.")
        if mix_targets not in ("union", "weighted", "original"):
            raise UsageError(f'mix_targets is {mix_targets!r}; it may be "union", "weighted" or "original".')
        self.chain = chain
        self.sample_rate = whole_number("sample_rate", sample_rate, 1, 31)
        self.eval_chain = eval_chain
        self.mix_targets = mix_targets
        self.target_fill = target_fill
        self._seeds = Seeds()
        self._warns_in_eval = eval_chain is None and chain._native.makes_features()

    @torch.compiler.disable
    def forward(
        self,
        samples: torch.Tensor,
        lengths: torch.Tensor | Sequence[int] | None = None,
        targets: torch.Tensor | None = None,
        target_rate: float | None = None,
        *,
        labels: torch.Tensor | None = None,
        speakers: Sequence[str] | None = None,
        pair: torch.Tensor | None = None,
    ) -> Augmented:
        """`samples` is (batch, frames) or (batch, channels, frames), and `lengths` counts each clip's frames.

        `targets` is (batch, frames), (batch, frames, classes) or (batch, channels, frames, classes), with `target_rate`
        frames a second. `labels` is (batch, classes), for whole clips. `speakers` and `pair` are as for a chain.
        """
        if not torch.is_tensor(samples):
            raise TypeError(f"Augment takes a tensor, and this is a {type(samples).__name__}. A chain takes the rest.")
        if isinstance(lengths, torch.Tensor) and lengths.is_floating_point():
            raise UsageError("lengths count frames. For shares, pass (lengths * samples.shape[-1]).round().long().")
        frames = _inputs.padded_lengths(samples, lengths)
        width_seconds = samples.shape[-1] / self.sample_rate
        seconds = [count / self.sample_rate for count in frames]
        given = None if targets is None else self._checked_targets(targets, target_rate, len(frames), width_seconds)
        if labels is not None and not (torch.is_tensor(labels) and labels.shape[:1] == samples.shape[:1]):
            raise UsageError(f"labels must be a tensor with a row for each of the {len(frames)} clips.")
        lengths_device = lengths.device if isinstance(lengths, torch.Tensor) else "cpu"

        def counts(numbers: list[int]) -> torch.Tensor:
            return torch.tensor(numbers, dtype=torch.int64, device=lengths_device)

        chain = self.chain if self.training else self.eval_chain
        if chain is None:
            self._warn_of_missing_features()
            taps = {} if pair is None else {"pair": pair}
            out = Augmented(samples, counts(frames), self.sample_rate, labels=labels, taps=taps)
            if given is None:
                return out
            target_frames = list(map(given.frames_of, seconds))
            # A loss that ignores the padding in training must do so in validation too.
            if self.target_fill != 0:
                targets = fill_padding(given.values, target_frames, self.target_fill)
            return replace(out, targets=targets, target_lengths=counts(target_frames))
        if given is not None or labels is not None:
            chain = _for_targets(chain, labels_partners=self.mix_targets != "original")

        seed, copy = self._seeds.draw() if self.training else (0, 0)
        keys = list(map(str, range(len(frames))))
        run = chain(
            _for_engine(samples),
            self.sample_rate,
            lengths=frames,
            seed=seed,
            copy=copy,
            keys=keys,
            speakers=speakers,
            pair=None if pair is None else _for_engine(pair),
        )
        new_frames = run.lengths.tolist()
        keeps_shape = new_frames == frames and run.sample_rate == self.sample_rate

        def like_input(audio: torch.Tensor) -> torch.Tensor:
            if keeps_shape and audio.shape[-1] < samples.shape[-1]:
                audio = torch.nn.functional.pad(audio, (0, samples.shape[-1] - audio.shape[-1]))
            return audio.to(samples.dtype) if samples.is_floating_point() else audio

        taps = {name: like_input(tap) for name, tap in run.taps.items()}
        out = Augmented(like_input(run.samples), counts(new_frames), run.sample_rate, taps=taps, _run=run)
        if labels is not None:
            has_partners = _native.Engine.Rows.facts_of(chain._native)[0]
            mixed = mix_labels(labels, run._finished_infos(), keys, self.mix_targets) if has_partners else labels
            out = replace(out, labels=mixed)
        if given is None:
            return out
        moved, target_frames = move_targets(
            given,
            run._finished_infos(),
            keys,
            seconds,
            width_seconds=width_seconds if keeps_shape else None,
            mix=self.mix_targets,
            fill=self.target_fill,
        )
        return replace(out, targets=moved, target_lengths=counts(target_frames))

    def _checked_targets(self, targets: torch.Tensor, rate: float | None, clips: int, seconds: float) -> FrameTargets:
        # With no rate, nothing would tell frames from classes.
        if rate is None:
            raise UsageError("targets need a target_rate, in frames a second. For those of whole clips, pass labels=.")
        checked = FrameTargets.checked(targets, rate, clips, seconds)
        check_fill(targets, self.target_fill)
        return checked

    def _warn_of_missing_features(self) -> None:
        if self._warns_in_eval:
            self._warns_in_eval = False
            warn(
                "The chain makes features, but after eval() Augment gives its audio back. For features there too, pass "
                "eval_chain=..., a chain that has only the features block.",
                UsageWarning,
            )

    def get_extra_state(self) -> torch.Tensor:
        return torch.tensor(self._seeds.state(), dtype=torch.int64, device="cpu")

    def set_extra_state(self, state: torch.Tensor) -> None:
        self._seeds.resume(state.tolist())

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *arguments: Any, **options: Any) -> None:
        # A checkpoint from before the model had this module still loads.
        if f"{prefix}_extra_state" in state_dict:
            super()._load_from_state_dict(state_dict, prefix, *arguments, **options)

    def extra_repr(self) -> str:
        return f"{self.chain!r}, sample_rate={self.sample_rate}"


def _for_engine(samples: torch.Tensor) -> torch.Tensor:
    if samples.dtype == torch.int16:
        return samples if samples.device.type == "cpu" else samples / 32768
    if not samples.is_floating_point():
        raise TypeError(f"Samples must be floats or int16, and these are {samples.dtype}.")
    samples = samples.detach().float()
    return samples if samples.stride(-1) == 1 else samples.contiguous()


@functools.lru_cache(maxsize=8)
def _for_targets(chain: Chain, *, labels_partners: bool) -> Chain:
    """The same sound and draws, with a time map that says where all of it comes from."""
    document = chain.to_dict()
    has_changed = False
    for step in steps_within(document):
        if labels_partners and step.get("enabled", True) and step.get("clips_path", "input:") not in _INPUT:
            raise UsageError(
                f'The step "{step["id"]}" adds clips from outside the batch, whose targets are not known. Set its '
                'clips_path to "input:", or pass mix_targets="original" to leave those clips unlabelled.'
            )
        if step.get("label_padding") is False and step.get("padding_mode", step.get("mode")) != "silence":
            step["label_padding"] = has_changed = True
    if not has_changed:
        return chain
    changed = Chain.from_dict(document)._native
    changed.share_warnings(chain._native)
    return Chain(changed, chain._options)
