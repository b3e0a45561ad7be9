"""Measures what a chain does to a data set, and fits it to real recordings, as `sonoloom-cli survey` and `fit` do."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sonoloom import _native
from sonoloom._batch import Columns, engine_with, list_settings
from sonoloom._chain import AnyPath, Chain, whole_number
from sonoloom._errors import UsageError
from sonoloom._warnings import warn_of_outputs

Data = AnyPath | Sequence[AnyPath]


class Intelligibility(NamedTuple):
    """STOI and ESTOI are None for under 0.4 s of speech, and SI-SDR if either signal is silent."""

    stoi: float | None
    estoi: float | None
    si_sdr_db: float | None


@dataclass(frozen=True)
class FitResult:
    """`distance` and `findings` are of draws that the search did not see. The keys are those of `fit --json`."""

    chain: Chain
    changes: list[dict[str, Any]]
    distance: dict[str, Any]
    findings: list[dict[str, Any]]


def intelligibility(clean: Any, degraded: Any, sample_rate: int) -> Intelligibility:
    """Compares two aligned arrays of one shape, which is (frames,) or (channels, frames)."""
    pair = [np.ascontiguousarray(np.atleast_2d(samples), dtype=np.float32) for samples in (clean, degraded)]
    if any(samples.ndim != 2 or not np.isfinite(samples).all() for samples in pair):
        raise UsageError("Each signal must be (frames,) or (channels, frames), with no NaN or infinity.")
    return Intelligibility(*_native.intelligibility(pair[0], pair[1], whole_number("sample_rate", sample_rate, 1, 20)))


def data_settings(data: Data, columns: Columns, audio_root: AnyPath | None) -> dict[str, Any]:
    paths = [data] if isinstance(data, (str, os.PathLike)) else data
    if not isinstance(paths, (list, tuple)) or not all(isinstance(path, (str, os.PathLike)) for path in paths):
        raise TypeError("The data is the path of a file, a folder or a list of clips, or a list of such paths.")
    if not paths:
        raise UsageError("The list of paths is empty.")
    return {"paths": [os.path.abspath(path) for path in paths], **list_settings(columns, audio_root)}


def _settings(
    data: Data,
    reference: Data | None,
    *,
    draws: int = 200,
    seed: int = 0,
    speech: bool | None = None,
    columns: Columns = None,
    audio_root: AnyPath | None = None,
    reference_columns: Columns = None,
    reference_audio_root: AnyPath | None = None,
) -> dict[str, Any]:
    return {
        "data": data_settings(data, columns, audio_root),
        "reference": {"paths": [], "columns": "", "audio_root": ""}
        if reference is None
        else data_settings(reference, reference_columns, reference_audio_root),
        "draws": whole_number("draws", draws, 1, 31),
        "seed": whole_number("seed", seed, 0, 64),
        "speech": None if speech is None else bool(speech),
    }


def survey(
    chain: Chain, data: Data, reference: Data | None = None, *, threads: int = 0, **options: Any
) -> dict[str, Any]:
    """Measures draws of the chain on a sample of the data, and gives what `sonoloom-cli survey --json` prints.

    The options are the command line's: draws, seed, speech (True or False), columns, audio_root, reference_columns and
    reference_audio_root. With no `threads` it takes all usable cores.
    """
    text, _ = engine_with(chain, threads).survey_or_fit(chain._native, _settings(data, reference, **options))
    report: dict[str, Any]
    report, notes = json.loads(text)
    warn_of_outputs((), notes)
    return report


def fit(
    chain: Chain, data: Data, reference: Data, *, lock: Iterable[str] | str = (), threads: int = 0, **options: Any
) -> FitResult:
    """Tunes the chain's ranges and probabilities until the data sounds like the reference.

    `lock` names what must stay: "noise" for a whole step, or "noise.snr_db" or "noise.p". The options are survey()'s.
    """
    if reference is None:
        raise TypeError("A fit needs a reference.")
    settings = {**_settings(data, reference, **options), "locks": [lock] if isinstance(lock, str) else list(lock)}
    text, fitted = engine_with(chain, threads).survey_or_fit(chain._native, settings)
    report, notes = json.loads(text)
    warn_of_outputs((), notes)
    return FitResult(Chain(fitted, chain._options), **report)
