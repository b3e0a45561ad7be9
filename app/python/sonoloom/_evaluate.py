"""Scores the user's models on a sweep, as `sonoloom-cli evaluate` does."""

import inspect
import json
import os
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sonoloom._batch import Columns, engine_with
from sonoloom._chain import AnyPath, Chain, whole_number
from sonoloom._errors import UsageError
from sonoloom._survey import Data, data_settings
from sonoloom._warnings import warn_of_outputs

Scorer = Callable[..., Any] | str


@dataclass(frozen=True)
class Evaluation:
    """`summary`, `comparisons` and `rows` are the rows of summary.csv, comparison.csv and results.jsonl.

    Printed, it is a table. A notebook shows `chart`, which is SVG. The counts are of rows.
    """

    summary: list[dict[str, Any]]
    comparisons: list[dict[str, Any]]
    rows: list[dict[str, Any]] = field(repr=False)
    table: str = field(repr=False)
    chart: str = field(repr=False)
    scored: int
    kept: int
    failed: int
    seconds: float
    scorer_seconds: float
    notes: list[str]

    def __str__(self) -> str:
        return self.table

    def _repr_svg_(self) -> str:
        return self.chart


def _takes_samples(function: Callable[..., Any]) -> bool:
    """Whether it needs two arguments, or its second is sample_rate. A module's arguments are its forward()'s."""
    parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    if len(positional) < 2:
        return not positional
    return positional[1].default is positional[1].empty or positional[1].name == "sample_rate"


def _plain(value: Any) -> Any:
    """NumPy's and PyTorch's single numbers become Python's."""
    return value.item() if hasattr(value, "item") and np.prod(getattr(value, "shape", ())) == 1 else value


def _answer_of(result: Any, request: dict[str, Any]) -> dict[str, Any]:
    result = _plain(result)
    if isinstance(result, Mapping):
        values = {str(name): _plain(value) for name, value in result.items()}
        kept = {name: value for name, value in values.items() if isinstance(value, (str, int, float))}
        return {**kept, "id": request["id"]}
    if not isinstance(result, (str, int, float)):
        raise TypeError(f"a scorer returns text, a label's number, a score or a dict, not {type(result).__name__}")
    return {
        "id": request["id"],
        "text" if isinstance(result, str) else "label" if isinstance(result, int) else "score": result,
    }


def _line_scorer(function: Callable[..., Any]) -> Callable[[str], str | tuple[str, str]]:
    takes_samples = _takes_samples(function)
    unchanged = Chain.from_dict({"transforms": []})

    def answer(line: str) -> str | tuple[str, str]:
        request = json.loads(line)
        try:
            if takes_samples:
                result = function(unchanged(request["path"]).samples, request["sample_rate"])
            else:
                result = function(dict(request))
            return json.dumps(_answer_of(result, request))
        except Exception as error:  # noqa: BLE001 (the user's model may raise anything)
            return f"the scorer raised {type(error).__name__}: {error}", traceback.format_exc()[-1500:].strip()

    return answer


def _scorer_settings(name: str, scorer: Scorer) -> tuple[str, str, Any]:
    if not isinstance(name, str) or not name:
        raise UsageError(f"A scorer's name must be text, not {name!r}.")
    if isinstance(scorer, str):
        return name, scorer, None
    if not callable(scorer):
        raise TypeError(f"The scorer {name!r} must be a function or a command.")
    # Stored results are kept for a function of the same name and source.
    named = scorer if hasattr(scorer, "__qualname__") else type(scorer)
    try:
        source = inspect.getsource(named)
    except (OSError, TypeError):
        source = ""
    return name, f"{named.__qualname__}\n{source}", _line_scorer(scorer)


def _sweep_text(target: str, values: Iterable[Any]) -> str:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"The values of the sweep {target!r} must be a list.")
    texts = [str(value).lower() if isinstance(value, bool) else str(value) for value in map(_plain, values)]
    if any("," in text for text in texts):
        raise UsageError(f"Each value of the sweep {target!r} must be one number, option or path, without a comma.")
    return f"{target}={','.join(texts)}"


def evaluate(
    chain: Chain | str,
    data: Data,
    output: AnyPath | None = None,
    *,
    scorers: Mapping[str, Scorer] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    seed: int = 0,
    clips: int | None = None,
    timeout: float | None = None,
    encoding: str = "pcm16",
    overwrite: bool = False,
    columns: Columns = None,
    audio_root: AnyPath | None = None,
    threads: int = 0,
) -> Evaluation:
    """Scores the clean clips, and the chain at each swept value. In place of a chain it takes "suite:robustness".

    A scorer is a command, or a function of `(samples, sample_rate)`, or of one dict with "id", "path", "sample_rate"
    and "reference". It returns the text, a label's number, a score, or a dict with "text" or "label" and any named
    numbers. An exception fails one clip. `timeout` applies to commands. With `output`, the results are written to
    that folder, and a later call resumes from it.
    """
    is_suite = isinstance(chain, str) and chain.startswith("suite:")
    if not is_suite and not isinstance(chain, Chain):
        raise TypeError('The chain must be a Chain, or a suite such as "suite:robustness".')
    if is_suite and sweep:
        raise UsageError("A suite has sweeps of its own; give a sweep with a chain.")
    if timeout is not None and not timeout > 0:
        raise UsageError(f"timeout is {timeout}; it must be over 0 seconds.")
    base = chain if isinstance(chain, Chain) else Chain.from_dict({"transforms": []})
    settings = {
        "suite": chain if is_suite else "",
        "sweeps": [_sweep_text(target, values) for target, values in (sweep or {}).items()],
        "scorers": [_scorer_settings(name, scorer) for name, scorer in (scorers or {}).items()],
        "data": data_settings(data, columns, audio_root),
        "output": "" if output is None else os.path.abspath(output),
        "seed": whole_number("seed", seed, 0, 64),
        "clips": (1 << 31) if clips is None else whole_number("clips", clips, 1, 31),
        "timeout": None if timeout is None else float(timeout),
        "encoding": encoding,
        "overwrite": bool(overwrite),
    }
    done = Evaluation(**json.loads(engine_with(base, threads).evaluate(base._native, settings)))
    failures = [row for row in done.rows if row["status"] == "failed"]
    counted = [f"{len(failures)} rows failed, such as {row['input']}: {row['error']}" for row in failures[:1]]
    if done.kept > 0:
        counted.append(f"{done.kept} rows are from an earlier run; if a model has changed, pass overwrite=True.")
    warn_of_outputs((), (*done.notes, *counted))
    return done
