"""The Arrow schema of augmented rows, and their columns other than the audio."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from sonoloom._cells import Roles, class_columns, describe, restore

# What converting between Python's values and Arrow's raises for a value that does not fit.
_MISFITS = (pa.ArrowException, ValueError, TypeError, OverflowError)


def features_of(schema: pa.Schema) -> dict[str, Any]:
    """The types that `datasets` has stored for the columns; empty if there are none."""
    try:
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (TypeError, KeyError, ValueError):
        return {}


def _cell_of(value: pa.Scalar) -> Any:
    """What Python cannot hold, such as a date past the year 9999, becomes text that tells it from other values."""
    try:
        return value.as_py()
    except _MISFITS:
        pass
    if isinstance(value, pa.StructScalar):
        return {name: _cell_of(part) for name, part in value.items()}
    if isinstance(value, pa.MapScalar):
        return [(_cell_of(entry[0]), _cell_of(entry[1])) for entry in value.values]
    if _is_list(value.type):
        return list(map(_cell_of, value))
    if isinstance(value, pa.DictionaryScalar):
        return _cell_of(value.value)
    if isinstance(value, pa.StringScalar):
        return value.as_buffer().to_pybytes().decode(errors="replace")
    return describe(str(pa.repeat(value, 1)).encode())


def cells_of(column: pa.Array) -> list[Any]:
    try:
        return list(column.to_pylist())
    except _MISFITS:
        return list(map(_cell_of, column))


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_text(kind.value_type)
    return str(kind) in ("string", "large_string", "string_view")


def _example_of(kind: pa.DataType) -> Any:
    if _is_list(kind):
        return [_example_of(kind.value_type)]
    return "a" if is_text(kind) else 2 if pa.types.is_integer(kind) or pa.types.is_floating(kind) else None


def with_token_labels(columns: str, schema: pa.Schema) -> str:
    """Adds a role for "labels" if it holds a tokeniser's numbers: plain lists of them, beside a transcript or a model's input."""
    names = schema.names
    if names.count("labels") != 1 or "labels" in (part.partition("=")[2].strip() for part in columns.split(",")):
        return columns
    kind = schema.field("labels").type
    are_numbers = _is_list(kind) and pa.types.is_integer(kind.value_type)
    are_classes = "ClassLabel" in json.dumps(features_of(schema).get("labels"))
    has_words = Roles(columns).among(names)[1] or {"input_ids", "input_features", "input_values"} & set(names)
    return (
        ",".join(filter(None, [columns, "tokens=labels"])) if are_numbers and has_words and not are_classes else columns
    )


def output_schema(
    schema: pa.Schema, audio: str, roles: Roles, has_partners: bool, taps: Sequence[str], shape: dict[str, Any]
) -> pa.Schema:
    """With lists and weights for united classes, and a column for each tap.

    `shape` has what the chain has made of the audio's sampling_rate and num_channels, where it has changed them.
    """
    features = features_of(schema)
    is_typed = bool(features)
    if isinstance(stated := features.get(audio), dict):
        features[audio] = stated | {name: value for name, value in shape.items() if stated.get(name) is not None}
    examples = {field.name: _example_of(field.type) for field in schema if field.name != audio}
    classes = class_columns(roles, examples) if has_partners else {}
    weights = {f"{name}_weights" for name in classes}
    fields = []
    for field in schema:
        if field.name in weights:
            continue
        is_listed = classes.get(field.name) and not _is_list(field.type)
        fields.append(field.with_type(pa.list_(field.type)) if is_listed else field)
        # Every release of `datasets` reads "Sequence", and only the later ones "List".
        if is_listed and field.name in features:
            features[field.name] = {"feature": features[field.name], "_type": "Sequence"}
        if field.name in classes:
            fields.append(pa.field(f"{field.name}_weights", pa.list_(pa.float64())))
            features[fields[-1].name] = {"feature": {"dtype": "float64", "_type": "Value"}, "_type": "Sequence"}
    for tap in taps:
        fields.append(pa.field(tap, schema.field(audio).type))
        features[tap] = features.get(audio, {"_type": "Audio"})
    metadata = dict(schema.metadata or {})
    metadata.pop(b"content_defined_chunking", None)
    if classes or taps:
        metadata.pop(b"pandas", None)
    if is_typed:
        # The fingerprint and the sizes that may stand beside the features are those of the input.
        info = json.loads(metadata[b"huggingface"])["info"]
        info = {key: value for key, value in info.items() if not key.endswith(("size", "bytes", "checksums", "splits"))}
        info["features"] = {field.name: features[field.name] for field in fields if field.name in features}
        metadata[b"huggingface"] = json.dumps({"info": info}).encode()
    return pa.schema(fields, metadata or None)


def _take(column: pa.Array, places: Sequence[int]) -> pa.Array:
    try:
        return column.take(pa.array(places, pa.int64()))
    except pa.ArrowNotImplementedError:
        return pa.concat_arrays([column.slice(place, 1) for place in places])


def _typed(cells: list[Any], kind: pa.DataType) -> tuple[pa.Array, bool]:
    """Also says whether all fit the type. One that does not is null."""
    try:
        return pa.array(cells, kind), True
    except _MISFITS:
        if len(cells) == 1:
            return pa.nulls(1, kind), False
        return pa.concat_arrays([_typed([cell], kind)[0] for cell in cells]), False


def _new_structs(
    old: pa.Array, places: Sequence[int], before: Sequence[Any], after: Sequence[Any]
) -> tuple[pa.Array, bool]:
    """As new_column(), one part at a time, so that Arrow copies the parts that stay."""
    rewritten = [isinstance(was, dict) and isinstance(now, dict) for was, now in zip(before, after, strict=True)]

    def parts(cells: Sequence[Any], name: str) -> list[Any]:
        return [cell.get(name) if has_parts else None for cell, has_parts in zip(cells, rewritten, strict=True)]

    columns = [
        new_column(old.field(index), field.type, places, parts(before, field.name), parts(after, field.name))
        for index, field in enumerate(old.type)
    ]
    is_null = pa.array([now is None for now in after], pa.bool_())
    structs = pa.StructArray.from_arrays([column for column, _ in columns], fields=list(old.type), mask=is_null)
    return structs, all(fits for _, fits in columns)


def new_column(
    old: pa.Array | None, kind: pa.DataType, places: Sequence[int], before: Sequence[Any], after: Sequence[Any]
) -> tuple[pa.Array, bool]:
    """The cells of `old` at `places`, whose descriptions the engine has rewritten; and whether all fit their type.

    A cell that stays is copied by Arrow, so it never goes through Python's types.
    """
    if old is None or (old.type != kind and _is_list(kind)):
        return _typed([cell if cell is None or isinstance(cell, list) else [cell] for cell in after], kind)
    if old.type != kind:  # Its parts have become nullable.
        old = old.cast(kind)
    changed = [row for row in range(len(places)) if before[row] != after[row]]
    if not changed:
        return _take(old, places), True
    if pa.types.is_struct(kind) and all(isinstance(before[row], dict) for row in changed):
        return _new_structs(old, places, before, after)
    cells = cells_of(old)
    new, fits = _typed([restore(cells[places[row]], before[row], after[row]) for row in changed], kind)
    chosen = list(places)
    for place, row in enumerate(changed, len(old)):
        chosen[row] = place
    return _take(pa.concat_arrays([old, new]), chosen), fits
