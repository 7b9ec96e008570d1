"""Pandas DataFrames, with NumPy, nullable or Arrow columns."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import pandas as pd
import pyarrow as pa

from sgsep.catalog.arrays import plain, to_arrow
from sgsep.catalog.formats.source import SIMULATED_KEY, Source, slices
from sgsep.catalog.names import Names


class FrameSource(Source):
    format = "DataFrame"

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        columns = [str(name) for name in frame.columns]
        # A named index often holds the ids.
        self._levels = [n for n in frame.index.names if n is not None and str(n) not in columns]
        self.names = Names.unique([*columns, *map(str, self._levels)])
        self._positions = {name: position for position, name in enumerate(self.names)}
        self.simulated = bool(frame.attrs.get(SIMULATED_KEY))

    def row_count(self) -> int:
        return len(self._frame)

    def unit(self, name: str) -> str:
        return ""

    def schema(self, names: Sequence[str]) -> pa.Schema:
        return self._columns(names).schema

    def chunks(self, names: Sequence[str], numeric: Sequence[str]) -> Iterator[pa.Table]:
        return slices(self._columns(names))

    def _columns(self, names: Sequence[str]) -> pa.Table:
        return pa.Table.from_arrays([_to_arrow(self._column(name)) for name in names], names)

    def _column(self, name: str) -> pd.Series | pd.Index:
        level = self._positions[name] - self._frame.shape[1]
        if level < 0:
            return self._frame.iloc[:, level]
        return self._frame.index.get_level_values(self._levels[level])


def _to_arrow(column: pd.Series | pd.Index) -> pa.Array | pa.ChunkedArray:
    """What only pandas has, such as the intervals of `pd.cut`, becomes the text that it shows."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = column.array.codes
        return _to_arrow(dtype.categories).take(pa.array(codes, mask=codes < 0))
    if isinstance(dtype, pd.IntervalDtype | pd.PeriodDtype):
        return pa.array([str(value) for value in column], pa.string(), pd.isna(column.array))
    if isinstance(dtype, pd.api.extensions.ExtensionDtype) and not isinstance(
        dtype, pd.SparseDtype
    ):
        with suppress(pa.ArrowException):
            return pa.array(column.array)
    return to_arrow(column.to_numpy())


def extend_frame(frame: pd.DataFrame, added: pa.Table, stale: Sequence[str]) -> pd.DataFrame:
    """A frame of the same class and index. The new columns are Arrow's if all the others are."""
    backed = all(isinstance(dtype, pd.ArrowDtype) for dtype in frame.select_dtypes("number").dtypes)
    new = pa.table({name: plain(added[name]) for name in added.column_names})
    columns = new.to_pandas(types_mapper=pd.ArrowDtype if backed else None)
    replaced = {name.casefold() for name in new.column_names}
    if old := [name for name in frame.columns if str(name).casefold() in replaced or name in stale]:
        frame = frame.drop(columns=old)
    return frame.assign(**{name: columns[name].array for name in columns})
