"""Some rows of a catalog, as the numbers and labels that the rest of sgsep works on."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgsep.catalog import cells
from sgsep.catalog.arrays import is_vector, item_type, plain, readable, stored_type
from sgsep.catalog.units import standard_unit
from sgsep.errors import CatalogError

_DEGREES_PER_UNIT = {"rad": math.degrees(1), "h": 15.0, "hourangle": 15.0}


@dataclass(frozen=True)
class Categories:
    """A column of labels. Row i holds `values[codes[i]]`, or nothing where its code is -1."""

    codes: np.ndarray
    values: tuple[str, ...]


@dataclass(frozen=True)
class Block:
    """Rows from one file. The arrays that it gives may be read-only.

    `start` counts the rows that came before it, and `first_row` those in its own file, `origin`.
    """

    columns: pa.Table
    start: int = 0
    origin: str = "the table"
    first_row: int = 0
    unit_of: Callable[[str], str] = lambda name: ""

    def __len__(self) -> int:
        return self.columns.num_rows

    def part(self, rows: slice) -> "Block":
        """`rows` must give its start."""
        start, first_row = self.start + rows.start, self.first_row + rows.start
        return Block(self.columns[rows], start, self.origin, first_row, self.unit_of)

    def width(self, name: str) -> int:
        """The number of elements in a vector column; 1 for any other."""
        column = self.columns[name]
        if pa.types.is_fixed_size_list(column.type):
            return column.type.list_size
        if is_vector(column.type):
            return pc.max(pc.list_value_length(column)).as_py() or 1
        return 1

    def is_scalar(self, name: str) -> bool:
        """Whether each row holds one value, and not a vector or nested records."""
        kind = stored_type(self.columns[name].type)
        item = item_type(kind)
        return not pa.types.is_nested(item) and self.width(name) == 1

    def numbers(self, name: str, element: int | None = None) -> np.ndarray:
        """A column, or one element of a vector column, as floats with NaN for null."""
        column = self._scalars(name, element)
        if pa.types.is_string(column.type):
            return self._checked(name, column, *cells.parse_numbers(column), "a number")
        if pa.types.is_temporal(column.type):
            raise CatalogError(f"Column {name!r} of {self.origin} holds times, not numbers.")
        if column.type not in (pa.float32(), pa.float64()):
            column = column.cast(pa.float64(), safe=False)
        return column.to_numpy(zero_copy_only=False)

    def degrees(self, name: str, *, hours: bool) -> np.ndarray:
        """An angle. Numbers without a unit are degrees; sexagesimal text is hours if `hours`."""
        column = self._scalars(name, None)
        factor = _DEGREES_PER_UNIT.get(standard_unit(self.unit_of(name)), 1.0)
        if not pa.types.is_string(column.type):
            return self.numbers(name).astype(np.float64) * factor
        parsed = cells.parse_degrees(column, hours=hours, degrees_per_unit=factor)
        return self._checked(name, column, *parsed, "an angle")

    def text(self, name: str, element: int | None = None) -> Categories:
        """A column as labels, in order of first appearance."""
        column = self._scalars(name, element)
        if pa.types.is_floating(column.type):  # to a double first, 0.1f would gain digits
            column = column.cast(pa.string())
        # A block often lies within one field, which takes a twentieth of the time to see.
        is_one_label = column[1:].equals(column[:-1])
        encoded = (column[:1] if is_one_label else column).dictionary_encode(null_encoding="encode")
        labels = [cells.as_label(value) for value in readable(encoded.dictionary).to_pylist()]
        values = tuple(dict.fromkeys(label for label in labels if label is not None))
        code_of: dict[str | None, int] = {value: code for code, value in enumerate(values)}
        codes = np.array([code_of.get(label, -1) for label in labels], np.int32)
        if is_one_label:
            return Categories(codes.repeat(len(column)), values)
        return Categories(codes.take(encoded.indices.to_numpy()), values)

    def _scalars(self, name: str, element: int | None) -> pa.Array:
        column = plain(self.columns[name])
        if element is not None and pa.types.is_string(column.type):
            column = cells.split_vectors(column)
        if pa.types.is_nested(item_type(column.type)):
            raise CatalogError(f"Column {name!r} of {self.origin} holds nested records.")
        if not is_vector(column.type) and not element:
            return column
        width = Block(pa.table({name: column})).width(name)
        if element is None and width > 1:
            raise CatalogError(
                f"Column {name!r} of {self.origin} holds {width} values in each row. "
                f"Choose one by its index, as in {name}[1]."
            )
        index = element or 0
        if column.null_count == len(column):
            return pa.nulls(len(column), pa.float64())
        if index >= width:
            raise CatalogError(
                f"Column {name!r} of {self.origin} holds only {width} value(s) in each row."
            )
        one = pc.list_slice(column, index, index + 1, return_fixed_size_list=True)
        return plain(pc.list_element(one, 0))

    def _checked(
        self, name: str, text: pa.Array, values: pa.Array, first_bad: int | None, kind: str
    ) -> np.ndarray:
        if first_bad is not None:
            cell = readable(text)[first_bad].as_py()
            raise CatalogError(
                f"Row {self.first_row + first_bad + 1:,} of {self.origin} has "
                f"{cell[:40]!r} in column {name!r}, which is not {kind}. "
                "Correct that cell, or leave it blank."
            )
        return values.to_numpy(zero_copy_only=False)
