"""Write a catalog, with new columns after its own, in the format that the suffix names."""

import importlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sgsep.catalog.arrays import is_text, plain, to_arrow, to_numpy
from sgsep.catalog.block import Block, Categories
from sgsep.catalog.catalog import Catalog
from sgsep.catalog.folders import partition_of
from sgsep.catalog.formats import limits
from sgsep.catalog.formats.header import header_of, with_header
from sgsep.catalog.formats.source import Source, described
from sgsep.catalog.prefetch import prefetch
from sgsep.catalog.reading import open_catalog
from sgsep.errors import CatalogError, FormatLimitError, OutputError
from sgsep.outputs import check_output, new_file
from sgsep.progress import announce

Compute = Callable[[Block], Mapping[str, np.ndarray | Categories]]
_Extended = Iterator[tuple[Source, int, Any, pa.Table]]  # as Catalog.chunks, with new columns

OUTPUT_FORMATS = {
    **dict.fromkeys([".fits", ".fit", ".fts"], "fits"),
    **dict.fromkeys([".parquet", ".parq", ".pq"], "parquet"),
    **dict.fromkeys([".vot", ".votable", ".xml"], "votable"),
    ".csv": "csv",
    ".tsv": "tsv",
    ".ecsv": "ecsv",
}
# Named, not imported, since each job needs only one of them.
_WRITERS = {
    "fits": ("fits_writer", "write_fits", {}),
    "parquet": ("parquet_writer", "write_parquet", {}),
    "votable": ("votable", "write_votable", {}),
    "csv": ("csv_writer", "write_csv", {}),
    "tsv": ("csv_writer", "write_csv", {"separator": "\t"}),
    "ecsv": ("ecsv_writer", "write_ecsv", {}),
}


def output_format(path: str | Path) -> str:
    """The format that a file's suffix names."""
    if (found := OUTPUT_FORMATS.get(Path(path).suffix.lower())) is None:
        raise OutputError(
            f"Cannot tell a format from the name {path}. "
            "End it with .fits, .parquet, .csv, .tsv, .ecsv or .vot."
        )
    return found


def check_catalog_output(path: str | Path, *, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any long work, a catalog that cannot or must not be written."""
    output_format(path)
    check_output(path, overwrite=overwrite, inputs=inputs)


def check_format_holds(catalog: Catalog, path: Path) -> None:
    """Refuse, before any long work, columns whose number or types the output's format lacks."""
    limits.check_types(catalog.schema(catalog.names, typed=False), output_format(path))


def write_table(table: Any, path: str | Path, *, overwrite: bool = False) -> None:
    """Write an astropy Table or a DataFrame. `table.meta["SIMULATED"]` marks it as simulated."""
    write_extended(open_catalog(table), path, lambda block: {}, needs=(), overwrite=overwrite)


def write_extended(
    catalog: Catalog,
    path: str | Path,
    compute: Compute,
    *,
    needs: Sequence[str],
    keep: Sequence[str] | None = None,
    rows: np.ndarray | None = None,
    header: Mapping[str, str] | None = None,
    overwrite: bool = False,
    when_written: Callable[[Path], None] = lambda temporary: None,
) -> None:
    """Stream the catalog's columns, or those in `keep`, and then the ones that `compute` gives.

    `compute` is given the columns in `needs`: first with no rows, to show its types, then each
    block in order. Its columns replace any of the same name. `rows`, if given, are the sorted
    numbers of the only rows to write. `header` replaces any that sgsep recorded before, in formats
    that have one. `when_written` sees the file just before it gets its name.
    """
    kind = output_format(path)
    check_output(path, overwrite=overwrite, inputs=catalog.paths)
    needs = list(dict.fromkeys(needs))
    added = _as_table(compute(catalog.empty_block(needs)))
    kept = _without(catalog.names if keep is None else map(catalog.require, keep), added)
    # Readers of a partitioned folder refuse a column that is both in a file and in its path.
    in_path = partition_of(Path(path)).items()
    if catalog.partitions and all(
        source.partition.items() <= in_path for source in catalog.sources
    ):
        kept = [name for name in kept if name not in catalog.partitions]
    write, read = _write_columns, kept
    if kind == "fits" and _can_copy_records(catalog, kept, added):
        write = _copy_records
    elif kind == "parquet" and rows is None and _can_extend_parquet(catalog, kept, added):
        write, read = _extend_parquet, []
    extended = prefetch(_extend(catalog, compute, needs, read, rows, kind))
    with closing(extended), new_file(path, overwrite=overwrite) as temporary:
        write(temporary, catalog, kept, added, extended, header)
        when_written(temporary)


def extend_in_memory(
    table: Any, compute: Compute, *, needs: Sequence[str], stale: Sequence[str] = ()
) -> Any:
    """A new Table or DataFrame like `table`, with the columns that `compute` gives.

    They replace any of the same name, and the `stale` ones.
    """
    catalog = open_catalog(table)
    if catalog.paths or isinstance(table, list | tuple):
        raise CatalogError("Give one astropy Table or a DataFrame, such as read_catalog returns.")
    added = pa.concat_tables(_as_table(compute(block)) for block in catalog.blocks(needs))
    if catalog.format == "DataFrame":
        from sgsep.catalog.formats.frames import extend_frame

        return extend_frame(table, added, stale)
    from astropy.table import Table

    result = (type(table) if isinstance(table, Table) else Table)(table, copy=True)
    kept = set(_without(result.colnames, added)) - set(stale)
    result.remove_columns(set(result.colnames) - kept)
    for name in added.column_names:
        result[name] = to_numpy(added[name])
    return result


def _can_copy_records(catalog: Catalog, kept: Sequence[str], added: pa.Table) -> bool:
    from sgsep.catalog.formats.fits_writer import can_copy_records

    stored = catalog.sources[0].names
    return all(name in stored for name in kept) and can_copy_records(catalog.sources, added.schema)


def _copy_records(
    path: Path,
    catalog: Catalog,
    kept: Sequence[str],
    added: pa.Table,
    extended: _Extended,
    header: Mapping[str, str] | None,
) -> None:
    from sgsep.catalog.formats.fits_writer import copy_records

    first: Any = catalog.sources[0]
    limits.check_column_count(
        len(kept) + sum(name in first.masks for name in kept) + added.num_columns
    )
    chunks = ((chunk, new) for _, _, chunk, new in extended)
    cards = None if header is None else header_of(with_header(added.schema, header))
    copy_records(path, first, kept, added, chunks, simulated=catalog.simulated, cards=cards)


def _can_extend_parquet(catalog: Catalog, kept: Sequence[str], added: pa.Table) -> bool:
    from sgsep.catalog.formats.parquet_extension import can_extend

    return can_extend(catalog.sources, kept, added.schema)


def _extend_parquet(
    path: Path,
    catalog: Catalog,
    kept: Sequence[str],
    added: pa.Table,
    extended: _Extended,
    header: Mapping[str, str] | None,
) -> None:
    from sgsep.catalog.formats.parquet_extension import extend_parquet

    first: Any = catalog.sources[0]
    schema = _output_schema(catalog, kept, added, "parquet", header)
    extend_parquet(path, first, schema, (new for *_, new in extended))


def _write_columns(
    path: Path,
    catalog: Catalog,
    kept: Sequence[str],
    added: pa.Table,
    extended: _Extended,
    header: Mapping[str, str] | None,
) -> None:
    kind = output_format(path)
    schema = _output_schema(catalog, kept, added, kind, header)

    def joined(source: Source, first_row: int, chunk: Any, new: pa.Table) -> pa.Table:
        columns = catalog.decode(source, chunk, kept, first_row).columns[: len(kept)] + new.columns
        return catalog.conform(pa.Table.from_arrays(columns, schema.names), schema)

    with closing(prefetch(joined(*parts) for parts in extended)) as tables:
        _writer(kind)(path, schema, tables)


def _output_schema(
    catalog: Catalog,
    kept: Sequence[str],
    added: pa.Table,
    kind: str,
    header: Mapping[str, str] | None,
) -> pa.Schema:
    new_fields = [
        field.with_type(plain(added[field.name]).type).with_nullable(True) for field in added.schema
    ]
    declared = catalog.schema(kept, typed=False)
    limits.check_types(pa.schema([*declared, *new_fields]), kind)
    schema = _checked_schema(catalog, declared, kind)
    schema = pa.schema([*schema, *new_fields], schema.metadata)
    return schema if header is None else with_header(schema, header)


def _checked_schema(catalog: Catalog, declared: pa.Schema, kind: str) -> pa.Schema:
    """The types to write. One reading of the text finds them, and any cell that does not fit."""
    names = limits.doubtful_columns(declared, kind)
    if kind == catalog.format.lower() == "fits":  # whatever text came from FITS can go back
        names = [name for name in names if not is_text(declared.field(name).type)]
    refusals: dict[str, FormatLimitError] = {}

    def examined() -> Iterator[pa.Table]:
        for block in catalog.blocks(names, numeric=names):
            for name in limits.doubtful_columns(block.columns.schema, kind):
                if name not in refusals and (found := limits.unfit_cell(block.columns, name, kind)):
                    refusals[name] = found
            yield block.columns

    tables = examined() if names else None
    is_all_text = all(source.is_text for source in catalog.sources)
    typed = kind not in ("csv", "tsv") or not is_all_text
    schema = catalog.schema(declared.names, tables, typed=typed)
    deque(tables or (), maxlen=0)
    for name in limits.doubtful_columns(schema, kind):
        if name in refusals:
            raise refusals[name]
    return schema


def _extend(
    catalog: Catalog,
    compute: Compute,
    needs: Sequence[str],
    kept: Sequence[str],
    rows: np.ndarray | None,
    kind: str,
) -> _Extended:
    read = written = 0
    not_kept = [name for name in needs if catalog.require(name) not in kept]
    for source, first_row, chunk in prefetch(catalog.chunks([*kept, *needs], not_kept)):
        start, read = read, read + len(chunk)
        if rows is not None:
            chunk = chunk.take(rows[written : np.searchsorted(rows, read)] - start)
        if len(chunk):
            block = catalog.block(source, chunk, needs, written, first_row)
            new = _as_table(compute(block))
            for name in limits.doubtful_columns(new.schema, kind):
                if refusal := limits.unfit_cell(new, name, kind):
                    raise refusal
            yield source, first_row, chunk, new
            written += len(chunk)


def _as_table(columns: Mapping[str, np.ndarray | Categories]) -> pa.Table:
    """A field is nullable unless its stored form can be told without seeing the rows."""
    fields, arrays = [], []
    for name, values in columns.items():
        if isinstance(values, Categories):
            absent = values.codes < 0
            codes = pa.array(values.codes, pa.int32(), mask=absent if absent.any() else None)
            array = pa.DictionaryArray.from_arrays(codes, pa.array(values.values, pa.string()))
            fixed = bool(values.values)
        else:
            array = to_arrow(values)
            fixed = values.dtype.kind in ("f" if hasattr(values, "mask") else "biuf")
        field = described(name, array.type, unit=getattr(values, "unit", None))
        fields.append(field.with_nullable(not fixed))
        arrays.append(array)
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _without(names: Any, added: pa.Table) -> list[str]:
    """The names, each once, but for those that the added columns replace."""
    names = list(dict.fromkeys(names))
    new = {name.casefold() for name in added.column_names}
    if replaced := [name for name in names if name.casefold() in new]:
        announce(f"Replacing the catalog's own {', '.join(replaced)}.")
    return [name for name in names if name not in replaced]


def _writer(kind: str) -> Callable:
    module, function, options = _WRITERS[kind]
    formats = importlib.import_module(f"sgsep.catalog.formats.{module}")
    return partial(getattr(formats, function), **options)
