"""Unpacks a Parquet file into a tar shard, which the engine reads in place, and an Arrow stream of the other columns."""

import json
import os
import re
import stat
import tarfile
import threading
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from sonoloom._arrow_columns import cells_of, features_of
from sonoloom._cells import Roles, base_name, describe_row, extension_of, is_described_exactly

_BATCH_BYTES = 8 << 20
_MOST_BATCH_ROWS = 64  # A row group's stated size is too low where clips repeat.
READ_ERRORS = (pa.ArrowException, OSError, UnicodeError)


class _Unusable(Exception):
    """Why a file or a row cannot be used."""


@dataclass
class Shard:
    """A Parquet file, and what unpacking it has found. Causes have no capital and no full stop."""

    file: str
    name: str
    tar: str
    failure: str = ""
    audio: str = ""
    schema: Any = None
    checksum: int = 0  # Of the cells that can change while their descriptions stay the same.
    failed_rows: list[tuple[int, str]] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)

    @property
    def cells(self) -> str:
        """The stream of the other columns. In place of its audio, a row has their JSON."""
        return f"{self.tar}.arrows"


def open_parquet(file: str) -> pq.ParquetFile:
    """So that it is read a page at a time. By default, pyarrow holds a whole row group."""
    if not os.path.isfile(file):
        raise OSError("it is not a regular file")
    return pq.ParquetFile(pa.OSFile(os.fsencode(file)), buffer_size=1 << 16, pre_buffer=False)


def batches_of(table: pq.ParquetFile, group: int, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
    facts = table.metadata.row_group(group)
    rows = min(max(_BATCH_BYTES * facts.num_rows // max(facts.total_byte_size, 1), 1), _MOST_BATCH_ROWS)
    return iter(table.iter_batches(rows, row_groups=[group], columns=columns, use_threads=False))


def holds_files(kind: pa.DataType) -> bool:
    parts = {part.name: str(part.type) for part in kind} if pa.types.is_struct(kind) else {}
    return parts.get("bytes", "").endswith(("binary", "null")) and parts.get("path", "").endswith(("string", "null"))


def _audio_column(schema: pa.Schema, roles: Roles) -> str:
    def quoted(names: Sequence[str]) -> str:
        return ", ".join(f'"{name}"' for name in names[:20])

    if len(set(schema.names)) < len(schema.names):
        raise _Unusable("two of its columns have the same name")
    if (missing := roles.missing_from(schema.names)) is not None:
        raise _Unusable(f'it has no column "{missing}", only {quoted(schema.names)}')
    types = {name: kind.get("_type") for name, kind in features_of(schema).items() if isinstance(kind, dict)}
    files = [column.name for column in schema if holds_files(column.type) and roles.audio in (None, column.name)]
    found = [name for name in files if types.get(name) == "Audio"]
    found = found or [name for name in files if types.get(name) not in ("Image", "Pdf")]
    if not found:
        names = quoted([roles.audio] if roles.audio else schema.names)
        raise _Unusable(f'no column among {names} holds audio as a struct of "bytes" and "path"')
    if len(found) > 1:
        raise _Unusable(f'it has several columns of audio, {quoted(found)}; name one, as in columns={{"path": NAME}}')
    return str(found[0])


def _sound_batches(table: pq.ParquetFile, damage: list[str]) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Each with the number of its first row. A damaged row group costs only its own rows."""
    end = 0
    for group in range(table.num_row_groups):
        row, end = end, end + table.metadata.row_group(group).num_rows
        try:
            for batch in batches_of(table, group):
                batch.validate()
                yield row, batch
                row += batch.num_rows
            if row < end:
                raise OSError("their pages are missing")
        except READ_ERRORS as error:
            damage.append(f"its rows {row} to {end - 1} cannot be read: {str(error).strip()}")


def _open_named_file(path: str | None, folders: Sequence[str]) -> BinaryIO:
    if not path:
        raise _Unusable("its audio has neither bytes nor a path")
    if "://" in path:
        raise _Unusable(f'its audio has no bytes, and "{path}" is an address; only files are read')
    places = [os.path.join(folder, os.path.expanduser(path)) for folder in folders]
    place = next(filter(os.path.exists, places), places[0])
    try:
        if not stat.S_ISREG(os.stat(place).st_mode):
            raise _Unusable(f"its audio has no bytes, and {place} is not a regular file")
        return open(place, "rb")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise _Unusable(f"its audio has no bytes, and {place} cannot be read: {cause}") from None


def _add_member(tar: BinaryIO, name: str, content: Any) -> None:
    header = tarfile.TarInfo(name)
    header.size = len(content)
    tar.write(header.tobuf(tarfile.GNU_FORMAT, "utf-8"))
    tar.write(content)
    tar.write(bytes(-len(content) % tarfile.BLOCKSIZE))


def _audio_bytes(data: pa.Scalar, path: str | None, folders: Sequence[str]) -> Any:
    if data.is_valid:
        return memoryview(data.as_buffer())
    with _open_named_file(path, folders) as file:
        try:
            return file.read()
        except OSError as error:
            raise _Unusable(f"its audio has no bytes, and {file.name} cannot be read: {error.strerror}") from None


def _key_of(path: str | None, shard: Shard, row: int) -> str:
    """The stem of the audio's file, else of the shard with the row's number. A key in a tar shard has no dot."""
    stem = os.path.splitext(base_name(path))[0] or f"{os.path.splitext(base_name(shard.name))[0][:100]}-{row}"
    return re.sub(r"[.\x00-\x1f]", "_", stem.encode(errors="replace")[:160].decode(errors="ignore"))


def _unpack_rows(shard: Shard, table: pq.ParquetFile, folders: Sequence[str], stop: threading.Event) -> None:
    column = shard.schema.get_field_index(shard.audio)
    schema = shard.schema.set(column, pa.field(shard.audio, pa.large_string()))
    place = 0
    os.makedirs(os.path.dirname(shard.tar), exist_ok=True)
    with open(shard.tar, "wb") as tar, open(shard.cells, "wb") as sink, pa.ipc.new_stream(sink, schema) as stream:
        for first, batch in _sound_batches(table, shard.damage):
            if stop.is_set():
                return
            parts = dict(zip((part.name for part in batch[column].type), batch[column].flatten(), strict=True))
            others = {name: cells_of(batch[name]) for name in schema.names if name != shard.audio}
            texts = []
            for row, (data, path) in enumerate(zip(parts["bytes"], cells_of(parts["path"]), strict=True)):
                try:
                    content = _audio_bytes(data, path, folders)
                except _Unusable as cause:
                    content = b""
                    shard.failed_rows.append((place, str(cause)))
                key = _key_of(path, shard, first + row)
                member = f"{key}.{extension_of(bytes(content[:12])) or 'wav'}"
                cells = {name: cells[row] for name, cells in others.items()}
                if inexact := {name: cell for name, cell in cells.items() if not is_described_exactly(cell)}:
                    shard.checksum = zlib.crc32(repr((place, inexact)).encode(), shard.checksum)
                texts.append(json.dumps(describe_row(cells, path, member)))
                # The JSON comes first, since a field that comes again ends an example even where the key is the same.
                _add_member(tar, f"{key}.json", texts[-1].encode())
                _add_member(tar, member, content)
                place += 1
            arrays = batch.columns
            arrays[column] = pa.array(texts, pa.large_string())
            stream.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))
        tar.write(bytes(2 * tarfile.BLOCKSIZE))


def _stamp(file: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def unpack(shard: Shard, roles: Roles, folders: Sequence[str], stop: threading.Event) -> None:
    """Relative paths of audio are looked for in `folders`. It raises only OSError, for a write that fails."""
    stamp = _stamp(shard.file)
    try:
        table = open_parquet(shard.file)
        shard.schema = table.schema_arrow
        shard.audio = _audio_column(shard.schema, roles)
    except _Unusable as cause:
        shard.failure = str(cause)
    except READ_ERRORS as error:
        shard.failure = f"it cannot be read as Parquet: {str(error).strip().rstrip('.')}"
    else:
        _unpack_rows(shard, table, folders, stop)
        if _stamp(shard.file) != stamp:
            shard.failure = "it changed while the job ran"
            os.unlink(shard.tar)
