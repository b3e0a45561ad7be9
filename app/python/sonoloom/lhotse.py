"""A chain as a transform of lhotse's cuts. The supervisions and their alignments follow the audio."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from lhotse import AudioSource, CutSet, MonoCut, MultiCut, Recording, SupervisionSegment
from lhotse.cut import Cut, MixedCut

from sonoloom import _native
from sonoloom._chain import Chain, to_json
from sonoloom._errors import UsageError
from sonoloom._results import Result
from sonoloom._warnings import ClipWarning, warn
from sonoloom.torch._seeds import Seeds

__all__ = ["Augment"]

_TARGET = "target_recording"


class Augment:
    """Takes a cut or a CutSet, and gives the same with the new audio in memory. It fits `cut_transforms` and `map`.

    The draws are new at each call, as those of sonoloom.torch.Augment. With a `seed`, they are fixed by it and each
    cut's id. New cuts' ids end in "_aug", unless `preserve_id` is set. With `require_text`, a cut comes back as it was if
    a supervision would lose its text.
    """

    def __init__(
        self, chain: Chain, *, seed: int | None = None, preserve_id: bool = False, require_text: bool = False
    ) -> None:
        if not isinstance(chain, Chain):
            raise TypeError("Augment takes a Chain, such as Chain.load() or Chain.preset() gives.")
        if chain._native.makes_features():
            raise UsageError("A cut holds audio, so take the features block out, and let lhotse make the features.")
        self.chain = chain
        self.seed = seed
        self.preserve_id = preserve_id
        self.require_text = require_text
        self._seeds = Seeds()
        self._raised: set[str] = set()

    def __call__(self, cuts: CutSet | Cut) -> CutSet | Cut:
        if isinstance(cuts, Cut):
            return self._augment([cuts])[0]
        return cuts.map(self) if cuts.is_lazy else CutSet.from_cuts(self._augment(list(cuts)))

    def state_dict(self) -> dict[str, Any]:
        return {"seeds": self._seeds.state()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._seeds.resume(state["seeds"])

    def _augment(self, cuts: list[Cut]) -> list[Cut]:
        for cut in cuts:
            if not cut.has_recording:
                raise UsageError(f'The cut "{cut.id}" has no recording, so there is no audio to augment.')
        keys = list(_unique_ids(cuts))
        audio = [{"array": cut.load_audio(), "sampling_rate": cut.sampling_rate} for cut in cuts]
        pairs = [_pair_of(cut, clip) for cut, clip in zip(cuts, audio, strict=True)]
        seed, copy = self._seeds.draw() if self.seed is None else (self.seed, 0)
        speakers = [_speaker_of(cut) for cut in cuts]
        results = self.chain(audio, seed=seed, copy=copy, keys=keys, speakers=speakers, pair=pairs)
        inputs = {
            key: (to_json(self._describe(cut, pair is not None)), (clip["array"], cut.sampling_rate))
            for key, cut, clip, pair in zip(keys, cuts, audio, pairs, strict=True)
        }
        names = [cut.id if self.preserve_id else f"{key}_aug" for cut, key in zip(cuts, keys, strict=True)]
        new_cuts = [self._new_cut(name, result, inputs) for name, result in zip(names, results, strict=True)]
        return [self._with_text(cut, new) for cut, new in zip(cuts, new_cuts, strict=True)]

    def _with_text(self, old: Cut, new: Cut) -> Cut:
        def has_text(cut: Cut) -> bool:
            return bool(cut.supervisions) and all(supervision.text for supervision in cut.supervisions)

        if has_text(new) or not has_text(old):
            return new
        if self.require_text:
            self._warn_once("Some cuts are not augmented, since their words would be cut, repeated or reordered.")
            return old
        self._warn_once(
            "Some supervisions have no text, since their words were cut, repeated or reordered. "
            "K2SpeechRecognitionDataset fails on those: pass require_text=True to leave such cuts as they were."
        )
        return new

    def _describe(self, cut: Cut, has_pair: bool) -> dict[str, Any]:
        """All times count from the cut's start."""
        supervisions = []
        for supervision, start, recording_start in _supervisions_of(cut, 0):
            entry = {name: value for name, value in vars(supervision).items() if value is not None}
            entry["start"] += start
            if supervision.custom:
                entry["custom"] = self._plain_fields(supervision.custom)
            if supervision.alignment:
                entry["alignment"] = {
                    kind: [[item.symbol, item.start + recording_start, item.duration, item.score] for item in items]
                    for kind, items in supervision.alignment.items()
                }
            supervisions.append(entry)
        custom = {name: value for name, value in _custom_of(cut).items() if not (has_pair and name == _TARGET)}
        channel = cut.channel if isinstance(cut, MonoCut | MultiCut) else list(range(cut.num_channels))
        return {"supervisions": supervisions, "custom": self._plain_fields(custom), "channel": channel}

    def _plain_fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Arrays, features and other recordings describe the old audio."""
        plain = {}
        for name, value in fields.items():
            try:
                if not isinstance(value, np.ndarray):
                    plain[name] = json.loads(to_json(value), parse_constant=lambda _: None)
                    continue
            except TypeError:
                pass
            self._warn_once(f"Left out of the new cuts, as no longer sure to be true of the audio: {name}")
        return plain

    def _new_cut(self, name: str, result: Result, inputs: dict[str, Any]) -> Cut:
        text, notes = _native.rewrite_cut(result._info, name, inputs)
        for note in notes:
            self._warn_once(note)
        entry = json.loads(text)
        custom = entry["custom"]
        for tap, samples in result.taps.items():
            field = _TARGET if tap == "pair" else f"{tap}_recording"
            custom[field] = _recording_of(f"{name}-{tap}", samples, result.sample_rate)
        recording = _recording_of(name, result.samples, result.sample_rate)
        is_mono = recording.num_channels == 1
        return (MonoCut if is_mono else MultiCut)(
            id=name,
            start=0.0,
            duration=recording.duration,
            channel=0 if is_mono else recording.channel_ids,
            supervisions=[SupervisionSegment.from_dict(supervision) for supervision in entry["supervisions"]],
            recording=recording,
            custom=custom or None,
        )

    def _warn_once(self, note: str) -> None:
        if note not in self._raised:
            self._raised.add(note)
            warn(note, ClipWarning)


def _unique_ids(cuts: list[Cut]) -> Iterator[str]:
    """A sampler may put one cut in a batch twice."""
    counts: dict[str, int] = {}
    for cut in cuts:
        count = counts[cut.id] = counts.get(cut.id, 0) + 1
        yield cut.id if count == 1 else f"{cut.id}~{count}"


def _supervisions_of(cut: Cut, start: float) -> Iterator[tuple[SupervisionSegment, float, float]]:
    """Each with the places of its own cut's start and of its recording's, from which its alignments count."""
    if isinstance(cut, MixedCut):
        for track in cut.tracks:
            if not getattr(track, "mute", False):
                yield from _supervisions_of(track.cut, start + track.offset)
    else:
        yield from ((supervision, start, start - cut.start) for supervision in cut.supervisions)


def _custom_of(cut: Cut) -> dict[str, Any]:
    """A padded cut has those of the cut that it pads. Those of a mix's parts are not true of the mix."""
    if not isinstance(cut, MixedCut):
        return dict(cut.custom or {})
    parts = [track.cut for track in cut.tracks if type(track.cut).__name__ != "PaddingCut"]
    return _custom_of(parts[0]) if len(parts) == 1 else {}


def _speaker_of(cut: Cut) -> str:
    speakers = {supervision.speaker for supervision in cut.supervisions}
    return str(speakers.pop() or "") if len(speakers) == 1 else ""


def _pair_of(cut: Cut, clip: dict[str, Any]) -> dict[str, Any] | None:
    target = _custom_of(cut).get(_TARGET)
    if not isinstance(target, Recording) or target.sampling_rate != cut.sampling_rate:
        return None
    samples = cut.load_custom(_TARGET)
    return {**clip, "array": samples} if samples.shape == clip["array"].shape else None


def _recording_of(name: str, samples: np.ndarray, rate: int) -> Recording:
    channels, frames = samples.shape
    contents, _ = _native.encode_audio(samples, rate, "wav", "float")
    source = AudioSource(type="memory", channels=list(range(channels)), source=contents)
    return Recording(id=name, sources=[source], sampling_rate=rate, num_samples=frames, duration=frames / rate)
