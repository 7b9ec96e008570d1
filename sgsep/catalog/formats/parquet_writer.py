"""Write Parquet, a row group at a time."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sgsep.catalog.arrays import is_utf8, is_vector, item_type, vector_type
from sgsep.catalog.formats.parquet_reader import ASTROPY_KEY
from sgsep.catalog.formats.source import detail

_ROW_GROUP_BYTES = 32 << 20
_SMALL_COLUMN_BYTES = 4096
_SMALL_TABLES_MERGED = 16
_SAMPLE_ROWS = 16_384
_WORTHWHILE_RATIO = 0.7


def write_parquet(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Parquet's text must be UTF-8. A column that proves not to be is written again, as bytes."""
    schema, groups = with_astropy_header(schema), _row_groups(tables)
    with ExitStack() as scratch_files:
        while (unwritten := _write(path, schema, groups)) is not None:
            schema = _holding(unwritten, schema)
            scratch = scratch_files.enter_context(tempfile.TemporaryFile(dir=path.parent))
            with path.open("rb") as written:
                shutil.copyfileobj(written, scratch)
            earlier = pq.ParquetFile(scratch)
            again = map(earlier.read_row_group, range(earlier.num_row_groups))
            groups = chain(again, [unwritten], groups)


def new_writer(file: Any, schema: pa.Schema, first: pa.Table) -> pq.ParquetWriter:
    """Its compression suits the `first` rows."""
    return pq.ParquetWriter(
        file,
        schema,
        # Dictionaries suit labels. On measurements they cost much time and save nothing.
        use_dictionary=[field.name for field in schema if pa.types.is_string(field.type)],
        compression=_codecs(first),
    )


def _write(path: Path, schema: pa.Schema, groups: Iterator[pa.Table]) -> pa.Table | None:
    """Write row groups up to any that the schema does not hold, and return that one."""
    group: pa.Table | None = next(groups, schema.empty_table())
    with pa.OSFile(bytes(path), "wb") as file, new_writer(file, schema, group) as writer:
        while group is not None and _holding(group, schema) is schema:
            writer.write_table(group if group.schema == schema else group.cast(schema))
            del group  # so that only one is ever held
            group = next(groups, None)
    return group


def _holding(rows: pa.Table, schema: pa.Schema) -> pa.Schema:
    """The schema, with bytes in place of any text that is not UTF-8 in these rows."""
    for index, field in enumerate(schema):
        item = item_type(field.type)
        if pa.types.is_string(item) and not is_utf8(rows.column(index)):
            kind = vector_type(field.type, pa.binary()) if is_vector(field.type) else pa.binary()
            schema = schema.set(index, field.with_type(kind))
    return schema


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small tiles are merged as they come: Arrow's record of a column can outweigh its rows."""
    group: list[pa.Table] = []
    size = small = 0
    for table in tables:
        group.append(table)
        size += (table_size := table.nbytes)
        small = small + 1 if table_size < _SMALL_COLUMN_BYTES * table.num_columns else 0
        if small == _SMALL_TABLES_MERGED:
            group[-small:], small = [pa.concat_tables(group[-small:]).combine_chunks()], 0
        if size >= _ROW_GROUP_BYTES:
            yield pa.concat_tables(group)
            group, size, small = [], 0, 0
    if group:
        yield pa.concat_tables(group)


def _codecs(rows: pa.Table) -> dict[str, str] | str:
    """Snappy, except for floats that it barely shrinks: they take half the time without it."""
    if not len(rows) or any(pa.types.is_nested(field.type) for field in rows.schema):
        return "snappy"

    def is_noise(column: pa.ChunkedArray) -> bool:
        sample = np.asarray(column[:_SAMPLE_ROWS]).tobytes()
        return len(pa.compress(sample, "snappy")) > _WORTHWHILE_RATIO * len(sample)

    return {
        name: "none" if pa.types.is_floating(column.type) and is_noise(column) else "snappy"
        for name, column in zip(rows.column_names, rows.columns, strict=True)
    }


def with_astropy_header(schema: pa.Schema) -> pa.Schema:
    """Units and descriptions, in the form in which astropy looks for them. JSON is YAML."""
    columns = [
        {"name": field.name}
        | {key: detail(field, key) for key in ("unit", "description") if detail(field, key)}
        for field in schema
    ]
    if all(len(column) == 1 for column in columns):
        return schema
    header = json.dumps({"datatype": columns}, ensure_ascii=False)
    return schema.with_metadata((schema.metadata or {}) | {ASTROPY_KEY: header})
