"""Adds each field's stellar size, and each object's size against it, to a catalog."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sgsep.arguments import CatalogLike, FilePath, Names, command, options_from
from sgsep.catalog.block import Block, Categories
from sgsep.catalog.reading import open_catalog
from sgsep.catalog.writing import check_catalog_output, check_format_holds, write_extended
from sgsep.columns.options import ColumnOptions
from sgsep.columns.quality import POSITION
from sgsep.errors import CatalogError
from sgsep.features.sample import Sample, natural_order
from sgsep.morphology.field_rows import FieldRows
from sgsep.morphology.loading import load_with_sizes
from sgsep.morphology.locus import Locus, is_radius
from sgsep.morphology.seeing import Seeing, SeeingWatch
from sgsep.workflows.inputs import settings_files


@dataclass(frozen=True)
class FieldLoci:
    """The `locus` of the column `size` in each of `fields`, and the names of the added columns.

    Where the locus `varies` across a field, it is given for the middle.
    """

    size: str
    fields: tuple[str, ...]
    locus: Locus
    varies: np.ndarray
    added: tuple[str, ...]
    simulated: bool


@command
def locus(
    catalog: CatalogLike,
    output: FilePath,
    *,
    size: str | None = None,
    magnitudes: Names = None,
    reference_magnitude: str | None = None,
    field: Names = None,
    where: str | None = None,
    survey: FilePath | None = None,
    table: str | int | None = None,
    overwrite: bool = False,
) -> FieldLoci:
    """Write every row to `output`, with its field's stellar size and its own size against that.

    The options are those of `sgsep locus`. `where` only picks the rows that are measured.
    """
    columns, opened = options_from(ColumnOptions, locals()), open_catalog(catalog, table=table)
    inputs = [*opened.paths, *settings_files(columns.survey)]
    check_catalog_output(Path(output), overwrite=overwrite, inputs=inputs)
    check_format_holds(opened, Path(output))
    watch = SeeingWatch()
    sample = load_with_sizes(opened, columns, [size] if size else (), most=1, watch=watch.add)
    assert watch.rows
    seeing = _best_radius(sample, watch.rows, named=bool(size))
    name, typical = sample.recipe.names[seeing.radii[0]], np.float32(seeing.typical[0])
    stem = re.sub(r"\W+", "_", name).strip("_")
    added = (f"sg_locus_{stem}", f"sg_relative_{stem}", "sg_few_stars")
    recipe = replace(sample.recipe, names=(name,), kinds=("size",), reference_magnitude=None)
    position = recipe.quality.only(POSITION * seeing.follows_position)

    def compute(block: Block) -> dict[str, np.ndarray | Categories]:
        ratio = seeing.in_block(block, position.read(block))[:, 0]
        stellar = typical * np.nan_to_num(ratio, nan=1)
        relative = recipe.matrix(block)[:, 0] / stellar
        return dict(zip(added, (stellar, relative, np.isnan(ratio).astype(np.int16)), strict=True))

    needs = (*recipe.columns, *seeing.field, *position.columns)
    write_extended(opened, Path(output), compute, needs=needs, overwrite=overwrite)
    (found, slopes), names = watch.rows.surfaces(seeing.radii[0]), watch.rows.names
    order = np.array(sorted(range(len(slopes)), key=lambda code: natural_order(names[code])))
    ordered = Locus(**{key: values[order] for key, values in vars(found).items()})
    fields, varies = tuple(names[code] for code in order), slopes[order].any(axis=1)
    return FieldLoci(name, fields, ordered, varies, added, opened.simulated)


def _best_radius(sample: Sample, rows: FieldRows, *, named: bool) -> Seeing:
    """The seeing in the first radius, by its name, that shows a locus."""
    names = sample.recipe.names
    if named:
        rows.yardsticks = {}  # the user's size is a radius as it stands, whatever its name
    ranked = [size for size, each in rows.yardsticks.items() if not each.is_logarithm]
    radii = [size for size in (rows.sizes if named else ranked) if is_radius(rows.values(size))]
    if not radii:
        raise CatalogError(
            "No size here is a radius that seeing widens: those that reach 0 are corrected for "
            "the PSF already. Name one such as FLUX_RADIUS with --size."
        )
    for size in radii:
        if seeing := Seeing.of(sample.roles.field, rows, [size]):
            return seeing
    raise CatalogError(
        f"No field shows a stellar locus in {', '.join(names[size] for size in radii)}. Use the "
        "full catalog, before any cut on stars or match to truth, and name its fields with --field."
    )
