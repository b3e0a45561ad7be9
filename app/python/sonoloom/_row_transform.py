"""A chain as a function of the rows of a Hugging Face data set. It imports neither `datasets` nor pyarrow."""

import json
import os
import secrets
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from sonoloom import _inputs, _native
from sonoloom._batch import Columns, list_settings
from sonoloom._cells import Roles, base_name, describe_row, restore
from sonoloom._chain import Chain, whole_number
from sonoloom._errors import Error, UsageError, reworded
from sonoloom._results import Result
from sonoloom._schemas import SCHEMAS, steps_within
from sonoloom._warnings import ClipWarning, warn

FEATURES_COLUMN = "input_features"
_FORMATS = ("array", "wav", "flac", "ogg", "opus", "mp3", "aiff")
_ALIAS = "(the row's audio).wav"  # Stands for the audio's path in a row's description.


class Made(NamedTuple):
    """A row's new audio, taps or features by their columns, and the descriptions of its other cells."""

    outputs: dict[str, Any]
    before: dict[str, Any]
    after: dict[str, Any]


def _sound_files(chain: Chain) -> Iterator[str]:
    for step in steps_within(chain.to_dict()):
        for parameter in SCHEMAS[step["type"]].parameters.values():
            paths = step[parameter.name] if parameter.is_paths else []
            for path in map(os.path.expanduser, paths if isinstance(paths, list) else [paths]):
                yield path
                seen = set()
                for folder, folders, names in os.walk(path, followlinks=True):
                    if (real := os.path.realpath(folder)) in seen:
                        folders.clear()
                    seen.add(real)
                    yield from (os.path.join(folder, name) for name in names)


def _stamp_of_sounds(chain: Chain) -> int:
    stamp = 0
    for file in sorted(filter(os.path.isfile, _sound_files(chain))):
        status = os.stat(file)
        stamp = zlib.crc32(repr((file, status.st_size, status.st_mtime_ns)).encode(), stamp)
    return stamp


def _fingerprint(clip: Any) -> str:
    """Of a sample of its bytes or samples, since all of them would cost as much as a short chain."""
    if _inputs.is_path(clip):
        return f"{zlib.crc32(os.fsencode(clip)):08x}"
    data = np.frombuffer(clip.contents, np.uint8) if isinstance(clip, _inputs.Encoded) else clip.samples.reshape(-1)
    return f"{zlib.crc32(data[:: data.size // 512 | 1].tobytes(), data.size & 0xFFFFFFFF):08x}"


def _path_of(cell: Any) -> str | None:
    if _inputs.is_path(cell):
        return os.fspath(cell)
    return cell.get("path") if isinstance(cell, Mapping) else getattr(getattr(cell, "metadata", None), "path", None)


def _restore(settings: str, options: Any, _fingerprint: str) -> "Transform":
    document, keywords = json.loads(settings)
    return Transform(Chain(Chain.from_dict(document, "/")._native, options), **keywords)


class Transform:
    """Augments a row or a batch of rows, for map(), set_transform() and with_transform().

    It takes files, their bytes, decoded dicts and torchcodec's decoders. `format` is "array" for {"array",
    "sampling_rate"}, or a format such as "flac" for {"bytes", "path"}; by default audio leaves as it came.
    With no `seed` the draws are new on each call. `columns` names columns as for batch(), and the others are kept true
    of the new audio by its rules. With errors="null", a row that fails gets None for its audio, and a warning.
    """

    def __init__(
        self,
        chain: Chain,
        column: str = "audio",
        *,
        seed: int | None = None,
        format: str | None = None,
        encoding: str | None = None,
        columns: Columns = None,
        errors: Literal["raise", "null"] = "raise",
    ) -> None:
        if not isinstance(chain, Chain):
            raise TypeError(f"The chain must be a Chain, such as Chain.load() gives, not {type(chain).__name__}.")
        if format not in (None, *_FORMATS):
            raise UsageError(f"format is {format!r}; it may be {', '.join(_FORMATS)}.")
        if errors not in ("raise", "null"):
            raise UsageError(f'errors is {errors!r}; it may be "raise" or "null".')
        self._columns = list_settings(columns, None)["columns"]
        self.roles = Roles(self._columns)
        self.chain, self.column = chain, self.roles.audio or column
        self._seed = None if seed is None else whole_number("seed", seed, 0, 64)
        self._format, self._encoding, self._errors = format, encoding, errors
        self.has_partners, self._draws_from_input, self.makes_features, self.taps = _native.Engine.Rows.facts_of(
            chain._native
        )
        self.new_columns = [*self.taps, *[FEATURES_COLUMN] * self.makes_features]
        self._rewriter = _native.Engine.Rows(self.roles.rest)
        self._warned: set[str] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        # `datasets` names its cache files by a hash of this. So it has all that fixes the result, and no more.
        keywords = {"column": self.column, "seed": self._seed, "format": self._format, "encoding": self._encoding}
        settings = json.dumps([self.chain.to_dict(), keywords | {"columns": self._columns, "errors": self._errors}])
        mark = secrets.token_hex(8) if self._seed is None else f"{_native.version} {_stamp_of_sounds(self.chain)}"
        return _restore, (settings, self.chain._options, mark)

    def __call__(self, rows: Mapping[str, Any], indices: int | Sequence[int] | None = None) -> dict[str, Any]:
        """With map(with_indices=True), rows that hold the same clip draw differently under one seed."""
        # In map(), the stored cells lie behind the rows, which spares decoding them and so needing torchcodec.
        table = getattr(rows, "pa_table", None)
        if table is not None:
            is_batch = type(rows).__name__ == "LazyBatch"
            cells = table.to_pydict()
            for name in rows.keys() - getattr(rows, "keys_to_format", ()):
                cells[name] = rows[name] if is_batch else [rows[name]]
        else:
            is_batch = isinstance(rows.get(self.column), (list, tuple))
            cells = dict(rows) if is_batch else {name: [cell] for name, cell in rows.items()}
        made = self.run(cells, [indices] if isinstance(indices, int) else indices)

        new = {name: [row and row.outputs.get(name) for row in made] for name in [self.column, *self.new_columns]}
        names = dict.fromkeys([*cells, *(name for row in made if row for name in row.after)])
        for name in [name for name in names if name not in new]:
            old = cells.get(name, [None] * len(made))
            if any(row and row.before.get(name) != row.after.get(name) for row in made):
                new[name] = [
                    restore(cell, row.before.get(name), row.after.get(name)) if row else cell
                    for cell, row in zip(old, made, strict=True)
                ]
        changed = new if is_batch else {name: column[0] for name, column in new.items()}
        if table is None:
            return {**rows, **changed}
        # The caller's rows stay lazy, so map() copies the other cells as they are stored.
        merged: Any = rows.copy()  # type: ignore[attr-defined]
        merged.update(changed)
        return merged  # type: ignore[no-any-return]

    def run(self, cells: Mapping[str, Sequence[Any]], indices: Sequence[int] | None) -> list[Made | None]:
        """None stands for a row that has no audio, or has failed."""
        self.check(list(cells))
        ids, _, speakers = self.roles.among(list(cells))
        others = {name: column for name, column in cells.items() if name not in (self.column, ids)}
        made: list[Made | None] = [None] * len(cells[self.column])
        clips: dict[int, Any] = {}
        keys: dict[int, str] = {}
        for row, cell in enumerate(cells[self.column]):
            name = str(cells[ids][row]) if ids else base_name(_path_of(cell))
            if (clip := self._unpack(cell, name)) is not None:
                clips[row] = clip
                keys[row] = f"{name}:{_fingerprint(clip)}" + ("" if indices is None else f":{indices[row]}")
        # Partners are known by their keys, and with no seed a clip that comes twice should draw twice.
        if (self._draws_from_input or self._seed is None) and len(set(keys.values())) < len(keys):
            keys = {row: f"{key}~{row}" for row, key in keys.items()}
        before = {
            row: describe_row(
                {name: column[row] for name, column in others.items()}, _path_of(cells[self.column][row]), _ALIAS
            )
            for row in clips
        }
        inputs = {keys[row]: (json.dumps(before[row]), _inputs.for_engine(clip)) for row, clip in clips.items()}
        results = self.chain(
            list(clips.values()),
            seed=self._seed,
            keys=list(keys.values()),
            speakers=[str(cells[speakers][row]) for row in clips] if speakers and self.has_partners else None,
            errors="return",
        )
        for row, result in zip(clips, results, strict=True):
            if isinstance(result, Exception):
                self._fail(result, keys[row].partition(":")[0])
                continue
            outputs, name = self._outputs(result, clips[row], base_name(_path_of(cells[self.column][row])))
            after = self._rewriter.rewrite(result._info, inputs, _ALIAS, name)
            made[row] = Made(outputs, before[row], json.loads(after))
        for note in self._rewriter.take_notes():
            self.warn_once(note)
        return made

    def check(self, names: Sequence[str]) -> None:
        if self.column not in names:
            raise UsageError(f'The rows have no column "{self.column}", only {names}; name the audio with column=.')
        if taken := set(self.new_columns) & set(names):
            raise UsageError(f'The rows have a column "{min(taken)}", which the chain makes too; rename one of them.')

    def warn_once(self, message: str) -> None:
        kind = message.translate(dict.fromkeys(b"0123456789"))
        if kind not in self._warned:
            self._warned.add(kind)
            warn(message, ClipWarning)

    def _unpack(self, cell: Any, name: str) -> Any:
        try:
            clip = _inputs.unpack(cell)
        except (Error, RuntimeError) as error:  # The second is torchcodec's.
            self._fail(error, name)
            return None
        if not (clip is None or _inputs.is_file(clip) or isinstance(clip, _inputs.Decoded)):
            raise UsageError(
                f'The column "{self.column}" holds a {type(cell).__name__}, which does not say its sample rate. It must '
                'hold files, their bytes, or dicts with "array" and "sampling_rate".'
            )
        return clip

    def _fail(self, error: Exception, name: str) -> None:
        message = f'The row "{name}" has failed: {error}' if name else f"A row has failed: {error}"
        if self._errors == "raise":
            raise reworded(error, message) from None
        warn(message, ClipWarning)

    def _outputs(self, result: Result, clip: Any, old_name: str) -> tuple[dict[str, Any], str]:
        """Also gives the new file's name, which is empty if there is no file."""
        kind = self._format
        if kind is None and isinstance(clip, _inputs.Decoded):
            kind = "array"
        elif kind is None:
            is_flac = clip.contents[:4] == b"fLaC" if isinstance(clip, _inputs.Encoded) else old_name.endswith(".flac")
            kind = "flac" if is_flac else "wav"
        stem = os.path.splitext(old_name)[0]

        def cell_of(samples: np.ndarray, tap: str) -> dict[str, Any]:
            rate = result.sample_rate
            if kind == "array":
                return {"array": samples[0] if samples.shape[:-1] == (1,) else samples, "sampling_rate": rate}
            contents, clipped = _native.encode_audio(samples, rate, kind, self._encoding)
            if clipped:
                self.warn_once(
                    'Samples over full scale were clipped. End the chain in Normalize, or pass encoding="float".'
                )
            return {"bytes": contents, "path": f"{stem}_aug0{tap and '.'}{tap}.{kind}" if stem else None}

        outputs: dict[str, Any] = {tap: cell_of(samples, tap) for tap, samples in result.taps.items()}
        if self.makes_features:
            return outputs | {FEATURES_COLUMN: result.samples}, ""
        own = cell_of(result.samples, "")
        return outputs | {self.column: own}, own.get("path") or ""
