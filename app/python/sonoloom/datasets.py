"""Augments the data sets of Hugging Face's `datasets`. None of it needs torchcodec."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

try:
    import datasets
    import pyarrow as pa
except ImportError as error:
    raise ImportError("sonoloom.datasets needs Hugging Face's datasets. Run: pip install datasets") from error

from sonoloom._arrow_columns import cells_of, new_column, output_schema, with_token_labels
from sonoloom._batch import Columns, list_settings
from sonoloom._cells import Roles
from sonoloom._chain import Chain
from sonoloom._errors import UsageError
from sonoloom._row_transform import FEATURES_COLUMN, Transform
from sonoloom._schemas import Step, steps_within

__all__ = ["Transform", "augment", "on_the_fly"]

_BATCH_ROWS = 32  # With the 1,000 of `datasets`, a batch of clips takes gigabytes.


def _features_of(data: Any) -> Any:
    if not isinstance(data, (datasets.Dataset, datasets.IterableDataset)):
        raise TypeError(f"The data must be a Dataset, an IterableDataset or a dict of them, not {type(data).__name__}.")
    return data.features


def _audio_column(features: Any, column: str | None, columns: Columns) -> str:
    column = Roles(list_settings(columns, None)["columns"]).audio or column
    found = [name for name, feature in (features or {}).items() if isinstance(feature, datasets.Audio)]
    if column is None and len(found) > 1:
        raise UsageError(f"The data set has several columns of audio, {found}; name one with column=.")
    return column or (found[0] if found else "audio")


def _columns_for(features: Any, columns: Columns) -> str:
    given = list_settings(columns, None)["columns"]
    return with_token_labels(given, features.arrow_schema) if features else given


def _stored(audio: dict[str, Any] | None, kind: pa.StructType) -> dict[str, Any] | None:
    """Arrow takes arrays of one dimension alone, so a column of (channels, frames) gets a list of them."""
    if audio is None or "array" not in audio or not pa.types.is_nested(kind.field("array").type.value_type):
        return audio
    return audio | {"array": list(np.atleast_2d(audio["array"]))}


class _OfTables:
    """The transform on Arrow's tables, whose other cells `datasets` then neither decodes nor encodes."""

    def __init__(self, transform: Transform, features: Any) -> None:
        self._transform, self._features = transform, features

    def __call__(self, table: pa.Table, indices: Sequence[int]) -> pa.Table:
        transform, schema = self._transform, self._features.arrow_schema
        columns = {name: table[name].combine_chunks() for name in table.column_names}
        made = transform.run({name: cells_of(column) for name, column in columns.items()}, indices)
        if columns[transform.column].null_count:
            transform.warn_once("Rows that have no audio are dropped")
        places = [place for place, row in enumerate(made) if row]
        rows = [row for row in made if row]
        arrays = []
        for field in schema:
            name = field.name
            if name == FEATURES_COLUMN and transform.makes_features:
                arrays.append(pa.array([list(row.outputs[name]) for row in rows], field.type))
            elif name == transform.column or name in transform.taps:
                arrays.append(pa.array([_stored(row.outputs.get(name), field.type) for row in rows], field.type))
            else:
                before, after = [row.before.get(name) for row in rows], [row.after.get(name) for row in rows]
                array, fits = new_column(columns.get(name), field.type, places, before, after)
                arrays.append(array)
                if not fits:
                    transform.warn_once(f'Some new values do not fit the type of the column "{name}", and are None')
        return pa.Table.from_arrays(arrays, schema=schema)


def _augmented_features(features: Any, transform: Transform) -> Any:
    types = {step["type"] for step in steps_within(transform.chain.to_dict())}
    # `datasets` would undo these steps as it decodes.
    shape = {name: None for name, step in (("sampling_rate", "Resample"), ("num_channels", "ToMono")) if step in types}
    schema = output_schema(
        features.arrow_schema, transform.column, transform.roles, transform.has_partners, transform.taps, shape
    )
    augmented = datasets.Features.from_arrow_schema(schema)
    if transform.makes_features:
        del augmented[transform.column]
        augmented[FEATURES_COLUMN] = datasets.Sequence(datasets.Sequence(datasets.Value("float32")))
    return augmented


def _formatted_like(data: Any, new: Any) -> Any:
    """As after map(), the format also covers the new columns."""
    if isinstance(data, datasets.IterableDataset):
        # A stream has no public way to tell its format.
        return new.with_format(getattr(getattr(data, "_formatting", None), "format_type", None))
    given = data.format
    others = set(data.column_names) - set(given["columns"])
    columns = [name for name in new.column_names if name not in others] if others else None
    return new.with_format(given["type"], columns, given["output_all_columns"], **given["format_kwargs"])


def augment(
    data: Any,
    chain: Chain,
    column: str | None = None,
    *,
    seed: int | None = 0,
    format: str | None = None,
    encoding: str | None = None,
    columns: Columns = None,
    errors: Literal["drop", "raise"] = "drop",
    **map_options: Any,
) -> Any:
    """A data set of the same kind, types and format with augmented audio, made and cached by its map().

    `data` is a Dataset, an IterableDataset or a dict of them. A row that fails is dropped, with a warning. Other
    keywords, such as num_proc, go to map(). The rest is as for Transform.
    """
    if isinstance(data, dict):
        options: dict[str, Any] = {
            "seed": seed,
            "format": format,
            "encoding": encoding,
            "columns": columns,
            "errors": errors,
        }
        return type(data)(
            {name: augment(split, chain, column, **options, **map_options) for name, split in data.items()}
        )
    features = _features_of(data)
    if errors not in ("drop", "raise"):
        raise UsageError(f'errors is {errors!r}; it may be "drop" or "raise".')
    if features is None:
        raise UsageError(
            "The data set does not know its columns' types. Give it features, or use Transform in its map()."
        )
    transform = Transform(
        chain,
        _audio_column(features, column, columns),
        seed=seed,
        format=format,
        encoding=encoding,
        columns=_columns_for(features, columns),
        errors="null" if errors == "drop" else "raise",
    )
    transform.check(list(features))
    kind = features.arrow_schema.field(transform.column).type
    parts = {part.name for part in kind} if pa.types.is_struct(kind) else set()
    if not parts & {"array", "bytes"}:
        raise UsageError(f'The column "{transform.column}" holds {kind}; cast it to datasets.Audio() first.')
    if format is not None and (format == "array") != ("array" in parts):
        raise UsageError(f'augment() keeps the type of the column "{transform.column}", which {format!r} does not fit.')
    augmented = _augmented_features(features, transform)
    stored = data.with_format("arrow").map(
        _OfTables(transform, augmented),
        **{"batch_size": _BATCH_ROWS, **map_options},
        batched=True,
        with_indices=True,
        features=augmented,
        remove_columns=[transform.column] if transform.makes_features else None,
    )
    return _formatted_like(data, stored)


def _after_decoding(chain: Chain, feature: Any) -> Chain:
    """The chain, after the steps that give the rate and the channels that an Audio feature asks for."""
    first: list[Step] = []
    if getattr(feature, "num_channels", None) == 1:
        first.append({"type": "ToMono", "id": "datasets-channels"})
    if rate := getattr(feature, "sampling_rate", None):
        first.append({"type": "Resample", "id": "datasets-rate", "sample_rate": rate})
    if not first or not isinstance(chain, Chain):  # Transform refuses what is no chain.
        return chain
    document = chain.to_dict()
    if document["p"] < 1 or document["shuffle"]:
        # Those steps must be neither skipped nor shuffled.
        group = {name: document.pop(name) for name in ("p", "shuffle", "transforms")}
        document["transforms"] = [{"type": "Compose", "id": "datasets-chain", **group}]
    document["transforms"][:0] = first
    return Chain(Chain.from_dict(document)._native, chain._options)


def on_the_fly(
    data: Any,
    chain: Chain,
    column: str | None = None,
    *,
    columns: Columns = None,
    errors: Literal["raise", "null"] = "raise",
) -> Any:
    """A view of the data set that draws anew each time a row is read, in any process.

    Its audio is {"array", "sampling_rate"}. The chain gets it at the rate and, if that is 1, with the number of
    channels that the column's Audio feature asks for.
    """
    if isinstance(data, dict):
        return type(data)(
            {name: on_the_fly(split, chain, column, columns=columns, errors=errors) for name, split in data.items()}
        )
    features = _features_of(data) or {}
    column = _audio_column(features, column, columns)
    chain = _after_decoding(chain, features.get(column))
    transform = Transform(chain, column, format="array", columns=_columns_for(features, columns), errors=errors)
    for name, feature in features.items():
        if isinstance(feature, datasets.Audio) and (name == column or not datasets.config.TORCHCODEC_AVAILABLE):
            data = data.cast_column(name, dataclasses.replace(feature, decode=False))
    if isinstance(data, datasets.IterableDataset):
        return data.map(transform, batched=True, batch_size=_BATCH_ROWS)
    return data.with_transform(transform)
