"""Turns the cells of a data set's row into JSON for the engine, which keeps them true of the audio, and back."""

import datetime
import decimal
import json
import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sonoloom import _native
from sonoloom._errors import UsageError

_SIGNATURES = {
    b"RIFF": "wav",
    b"fLaC": "flac",
    b"OggS": "ogg",
    b"ID3": "mp3",
    b"FORM": "aiff",
    b"\x1aE\xdf\xa3": "webm",
}
_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"BM", b"II*\0", b"MM\0*", b"%PDF")
_IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".pdf")
_SHORTEST_ARRAY = 1000  # So many floats are taken to be samples, or computed from them.


class Roles:
    """What `columns` says: the columns of audio and of ids, if it names them, and the rest as the engine takes it."""

    def __init__(self, columns: str) -> None:
        pairs = [(role.strip(), name.strip()) for role, _, name in (part.partition("=") for part in columns.split(","))]
        self._pairs = [pair for pair in pairs if pair != ("", "")]
        for role, name in self._pairs:
            if role not in ("path", "id", "text", "tokens", "speaker", "class", "keep") or not name:
                raise UsageError(
                    "For a Hugging Face data set the roles of columns are path, id, text, tokens, speaker, class and keep, "
                    f'as in columns={{"path": "audio"}}; "{role}={name}" is none of them.'
                )
        self.audio = self._named("path")
        self.rest = ",".join(f"{role}={name}" for role, name in self._pairs if role not in ("path", "id"))

    def _named(self, wanted: str) -> str | None:
        return next((name for role, name in self._pairs if role == wanted), None)

    def among(self, names: Sequence[str]) -> tuple[str | None, str | None, str | None]:
        """The columns of ids, transcripts and speakers."""
        found = zip(("id", "text", "speaker"), _native.Engine.Rows.usual_columns(names), strict=True)
        ids, texts, speakers = (self._named(role) or usual for role, usual in found)
        return ids if ids in names else None, texts, speakers if speakers in names else None

    def missing_from(self, names: Sequence[str]) -> str | None:
        return next((name for _, name in self._pairs if name not in names), None)


def extension_of(start: bytes) -> str | None:
    """That of a file of audio or video that starts so."""
    if start[4:8] == b"ftyp":
        return "m4a"
    if start[:2] in (b"\xff\xfb", b"\xff\xf3", b"\xff\xe3"):
        return "mp3"
    return None if start[8:12] == b"WEBP" else _SIGNATURES.get(start[:4], _SIGNATURES.get(start[:3]))


def base_name(path: str | None) -> str:
    """Also of a path into an archive, which `datasets` writes as "zip://a.wav::all.zip"."""
    return (path or "").partition("::")[0].replace("\\", "/").rpartition("/")[2]


def _is_other_audio(cell: Mapping[str, Any]) -> bool:
    if cell.keys() != {"bytes", "path"}:
        return "array" in cell and "sampling_rate" in cell
    if data := cell["bytes"]:
        return not (data[:8].startswith(_IMAGE_SIGNATURES) or data[8:12] == b"WEBP")
    return not (cell["path"] or "").lower().endswith(_IMAGE_ENDINGS)


def _digest(cell: Any) -> str:
    if isinstance(cell, Mapping):
        return "".join(map(_digest, cell.values()))
    if not isinstance(cell, bytes):
        cell = np.asarray(cell).tobytes() if isinstance(cell, (list, np.ndarray)) else repr(cell).encode()
    return f"x{zlib.crc32(cell):08x}"


def _array_digest(cell: Sequence[Any]) -> str:
    try:
        return _digest(np.asarray(cell, np.float64))
    except (TypeError, ValueError):  # Its rows differ in length, or not all of it is numbers.
        return _digest(repr(cell))


def _is_array(cell: Sequence[Any]) -> bool:
    count, first = len(cell), cell[0] if len(cell) else None
    while isinstance(first, (list, np.ndarray)) and len(first):
        count, first = count * len(first), first[0]
    return count >= _SHORTEST_ARRAY and isinstance(first, (float, np.floating))


def _is_map(cell: Any) -> bool:
    """Arrow gives a map as a list of tuples. Only keys of text can name fields."""
    return (
        isinstance(cell, list)
        and bool(cell)
        and all(isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], str) for entry in cell)
    )


def _describe_map(cell: list[tuple[str, Any]]) -> Any:
    entries = [[name, describe(part)] for name, part in cell]
    fields = dict(entries)
    if len(fields) == len(entries) and not any(isinstance(part, list) for part in fields.values()):
        return fields
    # An object cannot repeat a key, and the rules know spans of time only within a list. A list stays or goes whole.
    return [*({name: part} for name, part in entries), *entries]


def describe(cell: Any) -> Any:
    """What JSON cannot hold becomes a name that only equal values share.

    Other audio and arrays are named as files, since the rules for lists know those by their paths.
    """
    if cell is None or isinstance(cell, (str, int)):
        return cell
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None if math.isnan(cell) else str(cell)  # NaN is a missing value.
    if isinstance(cell, Mapping):
        if _is_other_audio(cell):
            return f"/{_digest(cell)}.wav"
        if cell.keys() == {"bytes", "path"}:
            return _digest(cell)
        return {str(name): describe(part) for name, part in cell.items()}
    if _is_map(cell):
        return _describe_map(cell)
    if isinstance(cell, (list, tuple)):
        return f"/{_array_digest(cell)}.npy" if _is_array(cell) else list(map(describe, cell))
    if isinstance(cell, bytes):
        return f"/{_digest(cell)}.wav" if extension_of(cell[:12]) else _digest(cell)
    if isinstance(cell, (datetime.timedelta, decimal.Decimal)):
        return describe(cell.total_seconds() if isinstance(cell, datetime.timedelta) else float(cell))
    if hasattr(cell, "get_all_samples"):
        return f"/{_digest(cell)}.wav"
    return describe(cell.tolist()) if hasattr(cell, "tolist") else _digest(cell)


def is_described_exactly(cell: Any) -> bool:
    """False if another value may have the same description: NaN shares null's, and a decimal's is rounded."""
    if isinstance(cell, dict):
        return all(map(is_described_exactly, cell.values()))
    if isinstance(cell, (list, tuple)):
        return _is_array(cell) or all(map(is_described_exactly, cell))
    if isinstance(cell, float):
        return not math.isnan(cell)
    return not isinstance(cell, (datetime.timedelta, decimal.Decimal))


def describe_row(cells: Mapping[str, Any], path: str | None, alias: str) -> dict[str, Any]:
    """A cell that names the file at `path`, which is the row's audio, becomes `alias`."""
    own = base_name(path)
    return {
        name: alias if "." in own and isinstance(cell, str) and base_name(cell) == own else describe(cell)
        for name, cell in cells.items()
    }


def restore(cell: Any, before: Any, after: Any) -> Any:
    """The new value of a cell whose description the engine has turned from `before` into `after`, in the cell's type."""
    if after == before:
        return cell
    if isinstance(after, dict) and isinstance(cell, Mapping):
        return {name: restore(part, before[name], after.get(name)) for name, part in cell.items()}
    if isinstance(after, dict) and _is_map(cell):  # One that loses all its entries is unknown, not empty.
        return [(name, restore(part, before[name], after[name])) for name, part in cell if name in after] or None
    if not isinstance(after, (int, float)):
        return after
    if isinstance(cell, datetime.timedelta):
        return datetime.timedelta(seconds=after)
    if isinstance(cell, decimal.Decimal):
        return decimal.Decimal(after).quantize(cell)
    return str(after) if isinstance(cell, str) else round(after) if isinstance(cell, int) else float(after)


def class_columns(roles: Roles, examples: Mapping[str, Any]) -> dict[str, bool]:
    """For a chain that takes partners: the columns of classes, each with whether it holds lists from then on.

    Each gets a column NAME_weights. `examples` has a value of its type for each column.
    """
    after = json.loads(_native.Engine.Rows(roles.rest).without_partners(json.dumps(examples)))
    return {
        name: isinstance(after.get(name), list) for name in examples if isinstance(after.get(f"{name}_weights"), list)
    }
