"""Writes the outputs that the engine has made of one Parquet file's rows."""

import hashlib
import itertools
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sonoloom._arrow_columns import cells_of, is_text, new_column, output_schema
from sonoloom._cells import Roles
from sonoloom._parquet_reader import READ_ERRORS, Shard, batches_of, holds_files, open_parquet

_GROUP_BYTES = 8 << 20
_MOST_GROUP_ROWS = 1000
_DIGEST_KEY = b"sonoloom"  # In the file's metadata: a hash of all that it holds but the audio's bytes.

Member = tuple[str, int, int, int]  # Its name, and a descriptor, an offset and a size. A kept one's descriptor is -1.


class Row(NamedTuple):
    """As ParquetRow in core/batch/parquet_job.h. A shape is a rate and a number of channels."""

    place: int
    id_form: str
    fields: str
    shape: tuple[int, int]
    source_shape: tuple[int, int]
    members: dict[str, Member]


class Plan(NamedTuple):
    """What all the files of a job share."""

    roles: Roles
    has_partners: bool
    taps: Sequence[str]
    repeats_rows: bool


def _file_columns(table: pq.ParquetFile) -> list[str]:
    return [field.name for field in table.schema_arrow if holds_files(field.type)]


def members_of(file: str) -> list[str]:
    """The names of the audio in an earlier output. There are none if it is missing or damaged."""
    try:
        table = open_parquet(file)
        paths = table.read([f"{name}.path" for name in _file_columns(table)], use_threads=False).flatten()
        return [name for column in paths.columns for name in column.to_pylist() if name]
    except READ_ERRORS:
        return []


def _digest_of(file: str) -> bytes | None:
    try:
        digest: bytes | None = (open_parquet(file).metadata.metadata or {}).get(_DIGEST_KEY)
    except READ_ERRORS:
        return None
    return digest


def _sink_for(descriptor: int) -> Any:
    own = os.dup(descriptor)
    try:
        return pa.OSFile(own, "wb")
    except TypeError:  # An older pyarrow takes only a path or a Python file, which costs a copy.
        return open(own, "wb")


class ShardWriter:
    def __init__(self, shard: Shard, plan: Plan, rows: Sequence[Row], is_stopped: Callable[[], bool]) -> None:
        self._shard, self._plan, self._rows, self._is_stopped = shard, plan, rows, is_stopped
        self._id = plan.roles.among(shard.schema.names)[0]
        self._taps = {shard.audio: ""} | {tap: tap for tap in plan.taps}  # By their columns.
        self._kept: dict[str, Member] = {}
        self.left_out: set[str] = set()
        self.notes: list[str] = []
        if plan.repeats_rows and self._id and not is_text(shard.schema.field(self._id).type):
            self.notes.append(f'The column "{self._id}" holds no text, so the outputs of one row have the same id')
            self._id = None
        self._schema = output_schema(
            shard.schema, shard.audio, plan.roles, plan.has_partners, plan.taps, self._changed_shape()
        )
        self._loosen_schema()

    def _changed_shape(self) -> dict[str, int | None]:
        shape: dict[str, int | None] = {}
        for index, name in enumerate(("sampling_rate", "num_channels")):
            if any(row.shape[index] != row.source_shape[index] for row in self._rows):
                values = {row.shape[index] for row in self._rows}
                shape[name] = values.pop() if len(values) == 1 else None
        return shape

    def _loosen_schema(self) -> None:
        """Makes room for what the input's types cannot hold: a cell that is left out, and the audio's bytes and name."""

        def nullable(field: pa.Field) -> pa.Field:
            kind = field.type
            if pa.types.is_struct(kind):
                kind = pa.struct(map(nullable, kind))
            elif pa.types.is_map(kind):
                kind = pa.map_(kind.key_field, nullable(kind.item_field), kind.keys_sorted)
            return field.with_type(kind).with_nullable(True)

        def is_whole(value: Any, kind: pa.DataType) -> bool:
            if pa.types.is_map(kind) and isinstance(value, dict):
                return all(is_whole(part, kind.item_type) for part in value.values())
            if not pa.types.is_struct(kind) or not isinstance(value, dict):
                return value is not None
            return all(is_whole(value.get(part.name), part.type) for part in kind)

        for index, field in enumerate(self._schema):
            if field.name in self._taps:
                usual = {"bytes": pa.binary(), "path": pa.string()}
                parts = [
                    nullable(part)
                    if part.name not in usual
                    else part.with_type(usual[part.name] if pa.types.is_null(part.type) else part.type)
                    for part in field.type
                ]
                self._schema = self._schema.set(index, field.with_type(pa.struct(parts)))
            elif nullable(field) != field and not all(
                is_whole(json.loads(row.fields).get(field.name), field.type) for row in self._rows
            ):
                self._schema = self._schema.set(index, nullable(field))

    def write(self, descriptor: int, earlier: str) -> bool:
        """False if the file `earlier` holds these very rows, so that nothing was written."""
        hasher = hashlib.sha256(f"{self._schema.to_string(False, True, False)} {self._plan.repeats_rows}".encode())
        hasher.update(repr((self._id, self._schema.metadata and self._schema.metadata.get(b"huggingface"))).encode())
        for row in self._rows:
            hasher.update(repr((row.fields, [member[0] for member in row.members.values()])).encode())
        if self._shard.checksum:
            hasher.update(str(self._shard.checksum).encode())
        digest = hasher.hexdigest().encode()
        members = [member for row in self._rows for member in row.members.values()]
        kept = {member[0] for member in members if member[1] < 0}
        if len(kept) == len(members) and _digest_of(earlier) == digest:
            return False
        schema = self._schema.with_metadata((self._schema.metadata or {}) | {_DIGEST_KEY: digest})
        # Audio does not compress, and a dictionary or statistics of it would only cost time.
        leaves = self._leaf_columns()
        others = [leaf for leaf in leaves if leaf not in {f"{name}.bytes" for name in self._taps}]
        with (
            tempfile.TemporaryFile(dir=os.path.dirname(self._shard.tar)) as spool,
            _sink_for(descriptor) as sink,
            pq.ParquetWriter(
                sink,
                schema,
                compression={leaf: "snappy" if leaf in others else "none" for leaf in leaves},
                use_dictionary=others,
                write_statistics=others,
                write_batch_size=1,  # A page can end only after so many rows.
            ) as writer,
        ):
            if kept:
                self._take_out(earlier, kept, spool)
            for group in self._groups():
                if self._is_stopped():
                    break
                writer.write_table(pa.Table.from_batches([self._batch(*part) for part in group], self._schema))
        return True

    def _leaf_columns(self) -> list[str]:
        found: list[Any] = []
        pq.write_table(self._schema.empty_table(), pa.BufferOutputStream(), metadata_collector=found)
        return [found[0].schema.column(index).path for index in range(found[0].num_columns)]

    def _take_out(self, earlier: str, kept: set[str], spool: BinaryIO) -> None:
        """Copies the audio that is up to date out of the earlier file, where it may lie in another order."""
        table = open_parquet(earlier)
        columns = [name for name in _file_columns(table) if name in self._taps]
        for group in range(table.num_row_groups):
            for batch in () if self._is_stopped() else batches_of(table, group, columns):
                for cell in itertools.chain(*batch.columns):
                    if cell.is_valid and (name := cell["path"].as_py()) in kept and cell["bytes"].is_valid:
                        self._kept[name] = name, spool.fileno(), spool.tell(), spool.write(cell["bytes"].as_buffer())
        spool.flush()
        if len(self._kept) < len(kept):
            raise OSError("the earlier file changed while the job ran")

    def _member(self, row: Row, tap: str) -> Member | None:
        member = row.members.get(tap)
        return self._kept[member[0]] if member and member[1] < 0 else member

    def _groups(self) -> Iterator[list[tuple[pa.RecordBatch, int, list[Row]]]]:
        """Each row group, as batches of the input with the place of their first row and the outputs made of them."""
        group: list[tuple[pa.RecordBatch, int, list[Row]]] = []
        size = count = first = 0
        with open(self._shard.cells, "rb") as source, pa.ipc.open_stream(source) as stream:
            batch = stream.read_next_batch()
            for row in self._rows:
                while row.place >= first + batch.num_rows:
                    first, batch = first + batch.num_rows, stream.read_next_batch()
                row_size = sum(member[3] for tap in row.members if (member := self._member(row, tap)))
                if group and (size + row_size > _GROUP_BYTES or count == _MOST_GROUP_ROWS):
                    yield group
                    group, size, count = [], 0, 0
                if not group or group[-1][0] is not batch:
                    group.append((batch, first, []))
                    other_bytes = batch.get_total_buffer_size() // batch.num_rows
                group[-1][2].append(row)
                size, count = size + row_size + other_bytes, count + 1
        yield group

    def _batch(self, batch: pa.RecordBatch, first: int, rows: list[Row]) -> pa.RecordBatch:
        places = [row.place - first for row in rows]
        described = batch[self._shard.audio].to_pylist()
        before = [json.loads(described[place]) for place in places]
        after = [json.loads(row.fields) for row in rows]
        if self._id and self._plan.repeats_rows:
            ids = cells_of(batch[self._id])
            for row, fields, place in zip(rows, after, places, strict=True):
                fields[self._id] = None if ids[place] is None else row.id_form.format(ids[place])
        columns = []
        for field in self._schema:
            name = field.name
            if name in self._taps:
                columns.append(self._audio_column(field, [self._member(row, self._taps[name]) for row in rows]))
                continue
            old = batch[name] if name in batch.schema.names else None
            column, fits = new_column(
                old, field.type, places, [row.get(name) for row in before], [row.get(name) for row in after]
            )
            columns.append(column)
            if not fits:
                self.left_out.add(name)
        return pa.RecordBatch.from_arrays(columns, schema=self._schema)

    def _audio_column(self, field: pa.Field, members: list[Member | None]) -> pa.Array:
        offsets = np.cumsum([0] + [member[3] if member else 0 for member in members], dtype=np.int64)
        data = pa.allocate_buffer(int(offsets[-1]))
        view = memoryview(data)
        for member, start in zip(members, offsets.tolist(), strict=False):
            if member and os.preadv(member[1], [view[start : start + member[3]]], member[2]) != member[3]:
                raise OSError("an output could not be read back")
        parts = {
            "bytes": pa.Array.from_buffers(pa.large_binary(), len(members), [None, pa.py_buffer(offsets), data]),
            "path": pa.array([member[0] if member else "" for member in members], pa.string()),
        }
        self.left_out.update(f"{field.name}.{part.name}" for part in field.type if part.name not in parts)
        return pa.StructArray.from_arrays(
            [parts.get(part.name, pa.nulls(len(members))).cast(part.type) for part in field.type],
            fields=list(field.type),
            mask=pa.array([member is None for member in members]),
        )
