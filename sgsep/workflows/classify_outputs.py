"""Which files `classify` writes, and which inputs go into each."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from sgsep.catalog import hats
from sgsep.catalog.folders import catalog_files, common_folder, partition_of, relative_names
from sgsep.catalog.formats.source import uncompressed_name
from sgsep.catalog.reading import Catalog, open_files
from sgsep.catalog.writing import OUTPUT_FORMATS, output_format
from sgsep.errors import CatalogError, OptionError, OutputError


@dataclass(frozen=True)
class Outputs:
    """`inputs` has the files, below `root`, of each output. A table in memory has none.

    `path` is the one output, or else the folder of them all. `sky` is the input, if it is a HATS
    catalog whose copy will be one too.
    """

    path: Path
    is_folder: bool
    inputs: dict[Path, list[Path]]
    root: Path
    sky: Path | None = None

    @classmethod
    def of(cls, given: Sequence[Path], path: Path, format: str | None) -> Self:
        format = format and format.lower().lstrip(".")
        is_folder = path.is_dir() or not path.suffix
        if is_folder and not given:
            raise OptionError("A table in memory goes to one file. Give a name such as out.fits.")
        if not is_folder and output_format(path) != output_format(f"a.{format or path.suffix}"):
            raise OptionError(f"--format {format} contradicts the name {path}. Leave it out.")
        files, root = (catalog_files(given), common_folder(given)) if given else ([], Path())
        if not is_folder:
            return cls(path, is_folder, {path: files}, root)
        is_parquet = not format or output_format(f"a.{format}") == "parquet"
        sky = hats.find_catalog(given[0]) if len(given) == 1 and is_parquet else None
        return cls(path, is_folder, _one_each(given, files, path, format, sky), root, sky)

    @property
    def files(self) -> list[Path]:
        return [file for files in self.inputs.values() for file in files]

    @cached_property
    def index(self) -> dict[Path, Path]:
        """The original of each file that makes the folder a HATS catalog."""
        sky = self.sky
        return {self.path / name: sky / name for name in hats.index_names(sky)} if sky else {}

    def readable(self, table: str | int | None) -> Iterator[Catalog]:
        """Those that open and have rows, or else the last. The others' own jobs will tell why."""
        found = False
        for files in self.inputs.values():
            with suppress(CatalogError):
                if not (catalog := open_files(files, self.root, table)).sources[0].is_empty:
                    found = True
                    yield catalog
        if not found:
            yield open_files(files, self.root, table)


def _one_each(
    given: Sequence[Path], files: Sequence[Path], folder: Path, format: str | None, sky: Path | None
) -> dict[Path, list[Path]]:
    """Outputs keep their inputs' names, and their formats where those can be written."""
    for source in given:
        if folder.resolve().is_relative_to(source.resolve()):
            raise OutputError(
                f"{folder} lies in the input {source}, so its files would be read as catalogs "
                "next time. Choose a folder outside it."
            )
    names = relative_names(files, sky or common_folder(given))
    if not (sky or any(map(partition_of, names))):
        names = relative_names(files)
    targets: dict[Path, list[Path]] = {}
    for file, name in zip(files, map(uncompressed_name, names), strict=True):
        if not sky and (format or name.suffix.lower() not in OUTPUT_FORMATS):
            name = name.with_suffix(f".{format or 'fits'}")
            output_format(name)
        if folder / name in targets:
            raise OutputError(
                f"{targets[folder / name][0]} and {file} would both be written to {folder / name}. "
                "Rename one, or classify them separately."
            )
        targets[folder / name] = [file]
    return targets
