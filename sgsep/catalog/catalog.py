"""One or more tables with the same columns, read as one, a block at a time."""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property, reduce
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sgsep.catalog.arrays import is_text, is_vector, item_type, plain, vector_type
from sgsep.catalog.block import Block
from sgsep.catalog.column_types import convert, infer_types
from sgsep.catalog.folders import relative_names
from sgsep.catalog.formats.source import SIMULATED_KEY, Source
from sgsep.catalog.joining import (
    check_same_columns,
    common_metadata,
    common_schema,
    partition_types,
)
from sgsep.catalog.names import Names, fold
from sgsep.catalog.prefetch import prefetch
from sgsep.catalog.units import scaled, standard_unit, unit_factor
from sgsep.errors import CatalogError, SgsepError

# Any catalog on disk has these two columns, unless it has its own of these names.
FILE_COLUMN, CHIP_COLUMN = "file", "file_chip"


class Catalog:
    """Each column comes in the unit that `units` gives it, or else in its first file's."""

    def __init__(self, sources: Sequence[Source], units: Mapping[str, str] | None = None) -> None:
        # A table without rows says nothing reliable about types, units or even columns.
        self.sources = [source for source in sources if not source.is_empty] or [sources[0]]
        self.paths = tuple(dict.fromkeys(source.path for source in sources if source.path))
        self.format = ", ".join(dict.fromkeys(source.format for source in sources))
        self.simulated = any(source.simulated for source in sources)
        first = self.sources[0]
        check_same_columns(first, sources)
        self.partitions = partition_types(self.sources)
        self.names = Names([*first.names, *self.partitions])
        self._unlike = list({source.declaration: source for source in self.sources}.values())
        self._one_unit_each = len(self._unlike) == 1 and not units
        self._units = dict(units or {})
        self._factors: dict[str, dict[object, float]] = {}

    def row_count(self) -> int:
        """Text has to be read through for this."""
        total = 0
        for source in self.sources:
            with reading(source.path):
                total += source.row_count()
        return total

    def find(self, name: str) -> str | None:
        """The column that `name` means: its exact spelling, or else its only other one."""
        found = self.names.find(name)
        if not found and self.paths and fold(name) in (FILE_COLUMN, CHIP_COLUMN):
            return fold(name)
        return found

    @property
    def has_chips(self) -> bool:
        """Whether its tables come from more than one image, or more than one chip of an image."""
        return sum(len(source.chips) for source in self.sources) > 1

    def require(self, name: str) -> str:
        if found := self.find(name):
            return found
        spelling = {fold(column): column for column in self.names}
        near = [column for column in self.names if fold(column) == fold(name)] or [
            spelling[match] for match in difflib.get_close_matches(fold(name), spelling, 5)
        ]
        shown = ", ".join(near or self.names[:12]) + ("" if near or not self.names[12:] else "...")
        raise CatalogError(
            f"{_origin(self.sources[0])} has no column {name!r}. "
            + (f"Did you mean {shown}?" if near else f"Its columns are {shown}")
        )

    def unit(self, name: str) -> str:
        """The unit of a column's values, or the empty string. No rows are read."""
        name = self.require(name)
        if name not in self._units:
            units = (_unit(source, name) for source in self._unlike)
            self._units[name] = next(filter(standard_unit, units), "")
        return self._units[name]

    def joinable(self, names: Sequence[str]) -> list[str]:
        """Those of the columns whose units and shapes can be made to agree in all the files."""
        try:
            self._declared_schema(names, {})
        except CatalogError:
            half = len(names) // 2
            return self.joinable(names[:half]) + self.joinable(names[half:]) if half else []
        return list(names)

    def split(self, names: Sequence[str]) -> Iterator["Catalog"]:
        """Consecutive parts, each of which gives these columns as the whole does."""
        named = [] if self._one_unit_each else map(self.require, names)
        units = {name: self.unit(name) for name in named}
        for source in self.sources:
            for piece in source.split():
                part = Catalog([piece], units)
                if source.path:
                    part.file_names = {source.path: self.file_names[source.path]}
                yield part

    def files(self) -> Iterator["Catalog"]:
        """Each file's rows, with the columns that the whole gives them."""
        for _, sources in groupby(self.sources, lambda source: source.path):
            part = copy(self)
            part.sources = list(sources)
            yield part

    def blocks(self, names: Iterable[str], *, numeric: Sequence[str] = ()) -> Iterator[Block]:
        """These columns, under the names given. A catalog without rows gives one empty block.

        Text is read faster if `numeric` names the columns whose spelling does not matter.
        """
        return prefetch(self._blocks(list(dict.fromkeys(names)), numeric))

    def _blocks(self, names: Sequence[str], numeric: Sequence[str]) -> Iterator[Block]:
        start = 0
        for source, first_row, chunk in self.chunks(names, numeric):
            yield self.block(source, chunk, names, start, first_row)
            start += len(chunk)
        if not start:
            yield self.empty_block(names)

    def block(
        self, source: Source, chunk: Any, names: Sequence[str], start: int, first_row: int
    ) -> Block:
        def unit_of(name: str) -> str:
            return standard_unit(_unit(source, self.require(name))) and self.unit(name)

        columns = self.decode(source, chunk, names, first_row)
        return Block(columns, start, _origin(source), first_row, unit_of)

    def empty_block(self, names: Sequence[str]) -> Block:
        source = self.sources[0]
        no_rows = source.schema(self._stored_names(source, names)).empty_table()
        return Block(self._as_asked(source, no_rows, names), origin=_origin(source))

    def chunks(
        self, names: Sequence[str], numeric: Sequence[str]
    ) -> Iterator[tuple[Source, int, Any]]:
        """Each chunk as its source holds it, with the number of rows before it in its file."""
        path, rows = None, 0
        for source in self.sources:
            path, rows = source.path, rows if source.path == path else 0
            stored = self._stored_names(source, names)
            loose = list(filter(None, map(source.names.find, numeric)))
            with reading(path):
                for chunk in filter(len, () if source.is_empty else source.chunks(stored, loose)):
                    yield source, rows, chunk
                    rows += len(chunk)

    def decode(
        self, source: Source, chunk: Any, names: Sequence[str], first_row: int = 0
    ) -> pa.Table:
        with reading(source.path):
            stored = source.decode(chunk, self._stored_names(source, names))
        table = self._as_asked(source, stored, names, first_row)
        for index, name in enumerate(() if self._one_unit_each else names):
            if (factor := self._factor(source, name)) != 1:
                column = plain(table[name])
                if pa.types.is_string(column.type):
                    column = pa.array(Block(table, 0, _origin(source), first_row).numbers(name))
                table = table.set_column(index, name, scaled(column, factor))
        return table

    def schema(
        self, names: Sequence[str], tables: Iterable[pa.Table] | None = None, *, typed: bool = True
    ) -> pa.Schema:
        """Types that hold these columns in every file.

        If `typed`, text is read through to find its types, unless `tables` already holds it.
        """
        texts = [source for source in self.sources if source.is_text]
        types: dict[str, pa.DataType] = {}
        if texts and typed:
            text = self if len(texts) == len(self.sources) else Catalog(texts, self._all_units)
            cells = [
                field.name
                for field in text._declared_schema(names, {})
                if pa.types.is_string(field.type) and texts[0].names.find(field.name)
            ]
            if tables is None or text is not self:
                tables = (block.columns for block in text.blocks(cells, numeric=cells))
            types = infer_types(tables, cells)
        metadata = common_metadata([source.metadata for source in self.sources], names)
        if self.simulated:
            metadata[SIMULATED_KEY.encode()] = b"true"
        return self._declared_schema(names, types).with_metadata(metadata)

    @staticmethod
    def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
        try:
            columns = [convert(table[field.name], field.type) for field in schema]
        except pa.ArrowException as error:
            raise CatalogError(
                f"The files' column types cannot be joined without loss ({error}). "
                "Take the files one at a time."
            ) from error
        return pa.Table.from_arrays(columns, schema=schema)

    def _declared_schema(
        self, names: Sequence[str], text_types: Mapping[str, pa.DataType]
    ) -> pa.Schema:
        def schema_of(source: Source) -> pa.Schema:
            with reading(source.path):
                stored = source.schema(self._stored_names(source, names))
            types = text_types if source.is_text else {}
            return pa.schema(self._field(source, stored, name, types) for name in names)

        return reduce(common_schema, map(schema_of, self._unlike))

    def _field(
        self, source: Source, stored: pa.Schema, name: str, types: Mapping[str, pa.DataType]
    ) -> pa.Field:
        if not (found := source.names.find(self.require(name))):
            return pa.field(name, self.partitions.get(self.require(name), pa.string()))
        field = stored.field(found).with_name(name)
        kind = types.get(name, field.type)
        if self._factor(source, name) != 1:
            kind = vector_type(kind, pa.float64()) if is_vector(kind) else pa.float64()
        if not self._one_unit_each and (unit := self.unit(name)):
            field = field.with_metadata((field.metadata or {}) | {b"unit": unit.encode()})
        return field.with_type(kind)

    def _factor(self, source: Source, name: str) -> float:
        """Units that do not convert are refused for all the files at once, and so at the start."""
        if self._one_unit_each:
            return 1.0
        name = self.require(name)
        if name not in self._factors:
            factors = {s.declaration: _conversion(s, name, self.unit(name)) for s in self._unlike}
            self._factors[name] = {key: value for key, value in factors.items() if value != 1}
        return self._factors[name].get(source.declaration, 1.0)

    @property
    def _all_units(self) -> dict[str, str]:
        return {name: self.unit(name) for name in self.names}

    def _stored_names(self, source: Source, names: Sequence[str]) -> list[str]:
        found = (source.names.find(self.require(name)) for name in names)
        # One column is read even if none is wanted, since it gives the number of rows.
        return list(dict.fromkeys(filter(None, found)) or source.names[:1])

    def _as_asked(
        self, source: Source, stored: pa.Table, names: Sequence[str], first_row: int = 0
    ) -> pa.Table:
        if not names or stored.column_names == names:
            return stored
        columns = [
            stored[found]
            if (found := source.names.find(name))
            else self._from_path(source, name, first_row, len(stored))
            for name in map(self.require, names)
        ]
        return pa.Table.from_arrays(columns, names)

    def _from_path(self, source: Source, name: str, first_row: int, rows: int) -> pa.Array:
        """A column that is the same for a whole table: a partition's value, or the file's name."""
        if name in self.partitions:
            value = pa.scalar(source.partition.get(name), pa.string())
            return pa.repeat(value.cast(self.partitions[name]), rows)
        chip = source.chip_at(first_row) if name == CHIP_COLUMN else 0
        text = self.file_names[source.path].as_posix() + (f"[{chip}]" if chip else "")
        file = plain(pa.array([os.fsencode(text)]))
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), file)

    @cached_property
    def file_names(self) -> dict[Path | None, Path]:
        return dict(zip(self.paths, relative_names(self.paths), strict=True))


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turn whatever a parser raises on a damaged file into one clear error."""
    try:
        yield
    except (SgsepError, MemoryError):
        raise
    except Exception as error:
        if isinstance(path, Path) and path.is_symlink() and not path.exists():
            raise CatalogError(
                f"{path} is a link to {path.readlink()}, which does not exist."
            ) from error
        if isinstance(error, OSError) and error.strerror and error.filename:
            raise CatalogError(f"Cannot read {path}: {error.strerror}.") from error
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise CatalogError(
            f"Cannot read {path or 'the table'}, which may be truncated or damaged: "
            f"{cause.rstrip('.')}. Fetch or write it again."
        ) from error


def _origin(source: Source) -> str:
    return str(source.path or "the table")


def _unit(source: Source, name: str) -> str:
    found = source.names.find(name)
    with reading(source.path):
        return source.unit(found) if found else ""


def _conversion(source: Source, name: str, wanted: str) -> float:
    factor = unit_factor(unit := _unit(source, name), wanted)
    if factor is not None and factor != 1 and not source.is_text:
        kind = source.schema([source.names.find(name) or name])[0].type
        item = item_type(kind)
        if is_text(item) or pa.types.is_nested(item) or pa.types.is_temporal(item):
            factor = None
    if factor is None:
        raise CatalogError(
            f"Column {name!r} is in {unit} in {_origin(source)}, which cannot be converted to the "
            f"{wanted} of an earlier file. Give it one unit, or take the files one at a time."
        )
    return factor
