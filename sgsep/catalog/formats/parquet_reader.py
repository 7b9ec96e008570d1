"""Parquet files, alone or as the partitions of a HATS catalog."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sgsep.catalog.arrays import masked
from sgsep.catalog.formats import source
from sgsep.catalog.formats.source import SIMULATED_KEY, Source, described, mask_columns, shared
from sgsep.catalog.names import Names
from sgsep.errors import CatalogError

ASTROPY_KEY = b"table_meta_yaml"
_PANDAS_KEY = b"pandas"
# Their readers trust these lists of columns over the file's own, and would miss any that are added.
_OTHER_SCHEMAS = (b"org.apache.spark.sql.parquet.row.metadata", b"parquet.avro.schema")
_MOST_OWN_METADATA_BYTES = 1024  # a longer item lists the columns, and is shared between files
_MOST_UNMEASURED_ROWS = 2048
# What is made from a block grows with its rows, however few its columns.
_MOST_ROWS = 131_072


class _Declaration:
    """The columns of a file, as its footer gives them."""

    def __init__(self, schema: bytes, astropy_header: bytes) -> None:
        self.schema = pa.ipc.read_schema(pa.py_buffer(schema))
        self.metadata = self.schema.metadata or {}
        self._astropy_header = astropy_header
        self.masks = mask_columns(self.schema.names) if astropy_header else {}
        hidden = set(self.masks.values())
        self.names = Names(name for name in self.schema.names if name not in hidden)

    def field(self, name: str) -> pa.Field:
        field = self.schema.field(name).with_nullable(True)
        if field.metadata or not (column := self._astropy_columns.get(name)):
            return field
        shape = [int(size) for size in re.findall(r"(?<=[\[,])\d+", column.get("subtype", ""))]
        return described(
            name,
            field.type,
            unit=column.get("unit"),
            description=column.get("description"),
            shape=shape[1:] and shape,
        )

    @cached_property
    def _astropy_columns(self) -> dict[str, dict]:
        if not self._astropy_header:
            return {}
        import yaml

        # This loader gives plain text, and builds no object that a tag asks for.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        columns = yaml.load(self._astropy_header, loader)["datatype"]
        return {column["name"]: column for column in columns}


class ParquetSource(Source):
    """The footer is read again when it is needed: a wide file's takes megabytes."""

    format = "Parquet"
    path: Path

    def __init__(self, path: Path) -> None:
        self.path, self._stamp = path, _stamp(path)
        footer = self._footer()
        # `footer.schema` would make a cycle, which keeps the footer until garbage is collected.
        schema = pq.ParquetSchema(footer).to_arrow_schema()
        metadata = {k: v for k, v in (schema.metadata or {}).items() if k not in _OTHER_SCHEMAS}
        self.group_rows = [
            footer.row_group(group).num_rows for group in range(footer.num_row_groups)
        ]
        self._groups = range(len(self.group_rows))
        self._index = _take_range_index(metadata, schema.names, footer.num_rows)
        for name in self._index:
            schema = schema.append(pa.field(name, pa.int64()))
        header = metadata.pop(ASTROPY_KEY, b"")
        self.simulated = (
            SIMULATED_KEY.encode() in metadata or f"{SIMULATED_KEY}: true".encode() in header
        )
        long = [key for key, value in metadata.items() if len(value) > _MOST_OWN_METADATA_BYTES]
        schema = schema.with_metadata({key: metadata.pop(key) for key in long})
        columns = header.partition(b"\nmeta:")[0]
        self._declaration = shared(_Declaration, schema.serialize().to_pybytes(), columns)
        self.names, self.metadata = self._declaration.names, metadata | self._declaration.metadata

    @property
    def declaration(self) -> object:
        return self._declaration

    @property
    def columns_as_stored(self) -> list[str] | None:
        """None if some are made from others, or if this is only a part of the file."""
        is_whole = len(self._groups) == len(self.group_rows)
        return (
            list(self.names) if is_whole and not (self._index or self._declaration.masks) else None
        )

    def row_count(self) -> int:
        return sum(self.group_rows[group] for group in self._groups)

    def schema(self, names: Sequence[str]) -> pa.Schema:
        return pa.schema(map(self._declaration.field, names))

    def chunks(self, names: Sequence[str], numeric: Sequence[str]) -> Iterator[pa.Table]:
        masks = {name: mask for name in names if (mask := self._declaration.masks.get(name))}
        stored = [name for name in (*names, *masks.values()) if name not in self._index]
        start = sum(self.group_rows[: self._groups[0]])
        for table in self._tables(stored or self.names[:1]):
            columns = dict(zip(table.column_names, table.columns, strict=True))
            for name, index in self._index.items():
                columns[name] = index.start + index.step * np.arange(start, start + len(table))
            for name, mask in masks.items():
                columns[name] = masked(columns[name], columns[mask])
            yield pa.Table.from_arrays([columns[name] for name in names], names)
            start += len(table)

    def split(self) -> list[Source]:
        parts = [copy.copy(self) for _ in self._groups]
        for part, group in zip(parts, self._groups, strict=True):
            part._groups = range(group, group + 1)
        return list(parts)

    def require_unchanged(self) -> None:
        if _stamp(self.path) != self._stamp:
            raise CatalogError(f"{self.path} has changed since the job began. Run it again.")

    def _footer(self) -> pq.FileMetaData:
        self.require_unchanged()
        return _read_footer(self.path, self._stamp)

    def _tables(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """Text and lists may take any multiple of their stored size, so they are measured."""
        footer, block_bytes = self._footer(), source.block_bytes(len(names))
        kinds = {name: self._declaration.schema.field(name).type for name in names}
        fixed = [name for name, kind in kinds.items() if pa.types.is_primitive(kind)]
        varied = [name for name, kind in kinds.items() if not pa.types.is_primitive(kind)]
        row_bytes = sum(max(1, kinds[name].bit_width // 8) for name in fixed) + 8 * len(varied)
        with ExitStack() as files:

            def batches(columns: list[str], rows: int) -> Iterator[pa.RecordBatch]:
                # Without the first two options, pyarrow holds whole row groups in memory.
                file = pq.ParquetFile(
                    files.enter_context(pa.OSFile(bytes(self.path))),
                    pre_buffer=False,
                    buffer_size=1 << 16,
                    metadata=footer,
                    page_checksum_verification=True,
                )
                threads = rows > _MOST_UNMEASURED_ROWS
                return file.iter_batches(max(1, rows), self._groups, columns, threads)

            rows = min(block_bytes // row_bytes, _MOST_ROWS)
            tables = (pa.Table.from_batches([b]) for b in batches(fixed, rows))
            if not varied:
                yield from tables
                return
            rows = block_bytes // self._least_row_bytes(footer, varied)
            pieces = batches(varied, min(rows, _MOST_UNMEASURED_ROWS))
            yield from _side_by_side(tables, pieces, block_bytes)

    def _least_row_bytes(self, footer: pq.FileMetaData, names: Sequence[str]) -> int:
        """What the footer shows of these columns' size in memory, in the heaviest row group."""
        wanted, schema = Names(names), pq.ParquetSchema(footer)
        leaves = [
            leaf
            for leaf in range(footer.num_columns)
            if (path := schema.column(leaf).path) in wanted or path.split(".")[0] in wanted
        ]
        return max(
            sum(max(c.total_uncompressed_size, 8 * c.num_values) for c in map(group.column, leaves))
            // max(1, group.num_rows)
            or 1
            for group in map(footer.row_group, self._groups)
        )


def _side_by_side(
    tables: Iterator[pa.Table], pieces: Iterator[pa.RecordBatch], most_bytes: int
) -> Iterator[pa.Table]:
    """The tables with the pieces' columns, cut wherever those reach `most_bytes`."""
    sized = chain.from_iterable(_cut(piece, most_bytes) for piece in pieces)
    rest: pa.RecordBatch | None = None
    for table in tables:
        start = 0
        while start < len(table):
            taken, stop, size = [], start, 0
            while stop < len(table) and size < most_bytes:
                piece, piece_size = (rest, 0) if rest else next(sized)
                taken.append(piece.slice(0, len(table) - stop))
                rest = piece.slice(len(taken[-1]))
                stop, size = stop + len(taken[-1]), size + piece_size
            left, right = table.slice(start, stop - start), pa.Table.from_batches(taken)
            names = left.column_names + right.column_names
            yield pa.Table.from_arrays(left.columns + right.combine_chunks().columns, names)
            start = stop


def _cut(piece: pa.RecordBatch, most_bytes: int) -> Iterator[tuple[pa.RecordBatch, int]]:
    """Slices within the limit, each with its size once any coded text is spelt out."""
    size = piece.get_total_buffer_size()
    for column in piece.columns:
        if isinstance(column, pa.DictionaryArray) and pa.types.is_string(column.type.value_type):
            size += len(piece) * (pc.max(pc.binary_length(column.dictionary)).as_py() or 0)
    step = max(1, len(piece) * most_bytes // max(1, size))
    for start in range(0, len(piece), step):
        yield piece.slice(start, step), min(size, most_bytes)


def _take_range_index(
    metadata: dict[bytes, bytes], names: Sequence[str], rows: int
) -> dict[str, range]:
    """Pandas stores evenly spaced ids only in its metadata. Make that call them a column."""
    if b'"range"' not in metadata.get(_PANDAS_KEY, b""):
        return {}
    notes = json.loads(metadata[_PANDAS_KEY])
    index = next(iter(notes["index_columns"]), None)
    if not isinstance(index, dict):
        return {}
    name, ids = index["name"], range(index["start"], index["stop"], index["step"])
    is_lost = name is not None and str(name) not in names and len(ids) == rows
    if is_lost:
        types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        notes["columns"].append({"name": str(name), "field_name": str(name), **types})
    if is_lost or ids == range(rows):
        notes["index_columns"] = [str(name)] * is_lost
        metadata[_PANDAS_KEY] = json.dumps(notes).encode()
    return {str(name): ids} if is_lost else {}


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


@lru_cache(maxsize=1)
def _read_footer(path: Path, stamp: tuple[int, ...]) -> pq.FileMetaData:
    with pa.OSFile(bytes(path)) as file:  # as bytes, since a name need not be UTF-8
        return pq.read_metadata(file)
