"""Runs a chain over a folder or a data set, as `sonoloom-cli batch` does."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sonoloom import _native
from sonoloom._chain import AnyPath, Chain, whole_number
from sonoloom._errors import UsageError
from sonoloom._warnings import WarningCount, warn_of_outputs

Columns = Mapping[str, str | int] | str | None


@dataclass(frozen=True)
class BatchSummary:
    """Counts of outputs. Those that are `kept` were there from an earlier run of the same job.

    `warnings` has each kind that the written and kept outputs have. `removed` counts earlier outputs that the job
    no longer makes. For a list, `read_as` says how it was read. `notes` says what the new list leaves out, and
    whether the outputs differ in sample rate.
    """

    written: int
    kept: int
    failed: int
    rejected: int
    audio_seconds: float
    manifest: Path
    data_set: Path | None
    warnings: tuple[WarningCount, ...] = ()
    removed: int = 0
    read_as: str = ""
    notes: tuple[str, ...] = ()

    def rows(self) -> Iterator[dict[str, Any]]:
        """The lines of the manifest."""
        with self.manifest.open(encoding="utf-8") as lines:
            yield from map(json.loads, lines)


def list_settings(columns: Columns, audio_root: AnyPath | None) -> dict[str, str]:
    if isinstance(columns, Mapping):
        columns = ",".join(f"{role}={name}" for role, name in columns.items())
    return {"columns": columns or "", "audio_root": "" if audio_root is None else os.path.abspath(audio_root)}


def engine_with(chain: Chain, threads: int) -> _native.Engine:
    """A job has an engine of its own, whose ceiling its threads share."""
    if not isinstance(chain, Chain):
        raise TypeError(f"The chain must be a Chain, such as Chain.load() gives, not {type(chain).__name__}.")
    return chain._options._replace(threads=whole_number("threads", threads, 0, 12)).open()


def settings_of(
    source: AnyPath,
    output: AnyPath,
    *,
    seed: int = 0,
    copies: int = 1,
    format: str | None = None,
    encoding: str | None = None,
    shard: str = "1/1",
    overwrite: bool = False,
    segment: float | None = None,
    labels: bool | AnyPath = False,
    pair: AnyPath | None = None,
    segment_hop: float | None = None,
    segment_min: float | None = None,
    columns: Columns = None,
    audio_root: AnyPath | None = None,
    keep_speakers: bool = False,
) -> dict[str, Any]:
    """Paths become absolute, so that a worker in another folder finds them."""
    return {
        "input": os.path.abspath(source),
        "output": os.fspath(output) and os.path.abspath(output),
        "seed": whole_number("seed", seed, 0, 64),
        "copies": whole_number("copies", copies, 1, 31),
        "format": format or "",
        "encoding": encoding or "",
        "shard": shard,
        "overwrite": bool(overwrite),
        "segment": float(segment or 0),
        "labels": bool(labels),
        "label_path": "" if isinstance(labels, bool) else os.path.abspath(labels),
        "pair": "" if pair is None else os.path.abspath(pair),
        "segment_hop": float(segment_hop or 0),
        "segment_min": float(segment_min or 0),
        **list_settings(columns, audio_root),
        "keep_speakers": bool(keep_speakers),
        "writes_list": True,
    }


def _run_parquet(engine: _native.Engine, chain: Chain, settings: dict[str, Any], files: list[Any]) -> Any:
    try:
        import pyarrow.parquet  # noqa: F401
    except ImportError as error:
        raise ImportError("Reading Parquet needs pyarrow. Run: pip install 'sonoloom[parquet]'") from error
    from sonoloom._parquet import run_parquet

    return run_parquet(engine, chain._native, settings, files)


def run_job(engine: _native.Engine, chain: Chain, settings: dict[str, Any]) -> BatchSummary:
    files = _native.Engine.Rows.parquet_files(settings["input"], settings["shard"])
    source = settings["input"]
    if not files and "*" in source and source.lower().endswith(".parquet") and not os.path.exists(source):
        raise UsageError(f'{source}: no file matches. A "*" may stand only in the last part of the path.')
    done = _run_parquet(engine, chain, settings, files) if files else engine.batch(chain._native, settings)
    written, kept, failed, rejected, seconds, manifest, data_set, kinds, removed, read_as, notes = done
    listed = Path(data_set) if data_set else None
    counts = sorted(map(WarningCount._make, kinds), key=lambda counted: (-counted.clips, counted.kind))
    return BatchSummary(
        written, kept, failed, rejected, seconds, Path(manifest), listed, tuple(counts), removed, read_as, tuple(notes)
    )


def batch(chain: Chain, source: AnyPath, output: AnyPath, *, threads: int = 0, **options: Any) -> BatchSummary:
    """Augments a file, a folder, a list, a data set or Parquet files into the folder `output`, on the chain's device.

    The options are the command line's: seed, copies, format, encoding, shard ("2/8"), overwrite, segment,
    segment_hop, segment_min, labels, pair, columns ({"path": "wav"}), audio_root and keep_speakers. With no `threads`
    it takes all usable cores. A bad input is a failed row, not an exception, and running the same job again finishes
    what is missing. Each kind of warning, and each note, is raised once, at the end.
    """
    settings = settings_of(source, output, **options)
    done = run_job(engine_with(chain, threads), chain, settings)
    warn_of_outputs(done.warnings, done.notes)
    return done
