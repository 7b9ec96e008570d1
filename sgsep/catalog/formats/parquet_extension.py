"""Add columns to a Parquet file without decoding its own.

The output is the input up to its footer, then the new columns, then a footer that lists both. The
input's offsets still hold, so its compression, statistics and indexes are kept.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from sgsep.catalog.formats.parquet_footer import (
    Struct,
    add_to,
    integer,
    items,
    read_footer,
    write_footer,
)
from sgsep.catalog.formats.parquet_reader import ParquetSource
from sgsep.catalog.formats.parquet_writer import new_writer, with_astropy_header
from sgsep.catalog.formats.source import BLOCK_BYTES, Source
from sgsep.errors import CatalogError

# The new columns of a row group are held until it is whole.
_MOST_ROWS_TO_A_GROUP = 1 << 21

# The numbers that parquet.thrift gives to the fields of the file's footer,
_SCHEMA, _ROW_GROUPS, _METADATA, _COLUMN_ORDERS, _ENCRYPTION = 2, 4, 5, 7, 8
# of a node of its schema, of a row group,
_CHILDREN = 5
_CHUNKS, _BYTES, _ROWS, _COMPRESSED_BYTES = 1, 2, 3, 6
# and of a column's chunk and its details.
_OFFSET, _DETAILS = 2, 3
_PAGE_OFFSETS = 9, 11
# Levels to open: down to a row group's list of chunks, or down to their details.
_TO_CHUNKS, _TO_DETAILS = 4, 6


def can_extend(sources: Sequence[Source], kept: Sequence[str], added: pa.Schema) -> bool:
    """Whether the output has all of one file's columns as they are stored, and then plain ones."""
    source, *others = sources
    return (
        isinstance(source, ParquetSource)
        and not others
        and list(kept) == source.columns_as_stored
        and max(source.group_rows, default=0) <= _MOST_ROWS_TO_A_GROUP
        and len(added) > 0
        and not any(field.nullable for field in added)
    )


def extend_parquet(
    path: Path, source: ParquetSource, schema: pa.Schema, added: Iterable[pa.Table]
) -> None:
    """`schema` is the output's, and `added` has its last columns."""
    new_schema = pa.schema(list(schema)[len(source.names) :])
    with source.path.open("rb") as original, path.open("w+b") as output:
        end, footer = read_footer(original, _TO_CHUNKS)
        if _ENCRYPTION in footer:
            raise CatalogError(f"{source.path} has encrypted columns. Name the others in --keep.")
        output.seek(end)
        with path.open("r+b") as copy:
            tables = _copying(added, original, copy, end, source.row_count())
            _write_groups(output, new_schema, _regrouped(tables, source.group_rows))
        source.require_unchanged()
        new_end, new_footer = read_footer(output, _TO_DETAILS)
        _join(footer, new_footer, end)
        footer[_METADATA] = _metadata_of(schema)
        output.seek(new_end)
        write_footer(output, footer)
        output.truncate()


def _copying(
    tables: Iterable[pa.Table], original: BinaryIO, copy: BinaryIO, size: int, rows: int
) -> Iterator[pa.Table]:
    """Copy `size` bytes, a share for each table, so that it is done while the next is scored."""

    def copy_to(stop: int) -> None:
        while piece := original.read(min(BLOCK_BYTES, stop - copy.tell())):
            copy.write(piece)

    seen = 0
    original.seek(0)
    for table in tables:
        seen += len(table)
        copy_to(size * seen // rows)
        yield table
    copy_to(size)


def _regrouped(tables: Iterable[pa.Table], sizes: Sequence[int]) -> Iterator[pa.Table]:
    """Tables of these sizes, but for the empty ones."""
    wanted = filter(None, sizes)
    held: list[pa.Table] = []
    rows, size = 0, next(wanted, 0)
    for table in tables:
        held.append(table)
        rows += len(table)
        while 0 < size <= rows:
            joined = pa.concat_tables(held)
            yield joined[:size]
            held, rows, size = [joined[size:]], rows - size, next(wanted, 0)


def _write_groups(file: BinaryIO, schema: pa.Schema, groups: Iterator[pa.Table]) -> None:
    group = next(groups, None)
    with new_writer(file, schema, schema.empty_table() if group is None else group) as writer:
        while group is not None:
            writer.write_table(group.cast(schema), row_group_size=len(group))
            group = next(groups, None)


def _join(footer: Struct, new: Struct, offset: int) -> None:
    """Add the columns of `new`, the footer of a file that begins at `offset`."""
    root, (new_root, *new_nodes) = items(footer, _SCHEMA)[0], items(new, _SCHEMA)
    add_to(root, _CHILDREN, integer(new_root, _CHILDREN))
    items(footer, _SCHEMA).extend(new_nodes)
    if _COLUMN_ORDERS in footer:
        items(footer, _COLUMN_ORDERS).extend(items(new, _COLUMN_ORDERS))
    groups = items(footer, _ROW_GROUPS)
    groups[:] = [group for group in groups if integer(group, _ROWS)]
    for group, new_group in zip(groups, items(new, _ROW_GROUPS), strict=True):
        for chunk in items(new_group, _CHUNKS):
            add_to(chunk, _OFFSET, offset)
            for number in _PAGE_OFFSETS:
                add_to(chunk[_DETAILS][1], number, offset)
        items(group, _CHUNKS).extend(items(new_group, _CHUNKS))
        for number in (_BYTES, _COMPRESSED_BYTES):
            add_to(group, number, integer(new_group, number))


def _metadata_of(schema: pa.Schema) -> list:
    """Arrow's copy of the schema, the units and the header, as any other output has them."""
    file, schema = io.BytesIO(), with_astropy_header(schema)
    _write_groups(file, schema, iter(()))
    return read_footer(file, 1)[1][_METADATA]
