"""Attach a truth table's labels to a survey catalog, by position."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sgsep.arguments import CatalogLike, FilePath, Names, command
from sgsep.catalog.block import Block, Categories
from sgsep.catalog.reading import open_catalog, read_catalog
from sgsep.catalog.writing import (
    check_catalog_output,
    check_format_holds,
    extend_in_memory,
    write_extended,
)
from sgsep.columns import missing
from sgsep.columns.known import TRUTH_PREFIX, Columns
from sgsep.columns.labels import count_labels
from sgsep.columns.missing import MaskedBlock
from sgsep.columns.names import DECS, FIELDS, RAS, REGIONS, find_named
from sgsep.columns.options import ColumnOptions, split_list
from sgsep.columns.truths import TESTED_LABEL, choose_truth_rule
from sgsep.errors import CatalogError, OptionError
from sgsep.features.extraction import passes
from sgsep.features.positions import Motion, Position, find_motion, find_position, is_year
from sgsep.features.truth_table import TruthTable, load_truth
from sgsep.progress import track
from sgsep.sky.matching import Matches, Positions, check_radius, match_positions, spacing_arcsec

# Motions matter if, over the years that part two surveys, this share would cross half the radius.
_USUAL_YEARS, _LOST_SHARE = 20, 0.01
# Radians read as degrees lie 57 times closer. Still this far apart, they make no false pairs.
_SAFE_SPACING_RADII = 30


@dataclass(frozen=True)
class Matched:
    """What `match` found. `label` names the added column, and `rule` says where it came from.

    `by_class` gives, for each label, the rows that took it and the truth rows that had it.
    `unused` truth rows had no label, or failed a cut. `table` is None if a file was written.
    """

    matches: Matches
    label: str
    rule: str
    by_class: dict[str, tuple[int, int]]
    unused: int
    motion: str | None
    kept: tuple[str, ...]
    table: Any = None


@command
def match(
    catalog: CatalogLike,
    truth: CatalogLike,
    output: FilePath | None = None,
    *,
    radius_arcsec: float = 1.0,
    label: str | None = None,
    epoch: float | None = None,
    where: str | None = None,
    keep: Names = None,
    ra: str | None = None,
    dec: str | None = None,
    unit: str | None = None,
    table: str | int | None = None,
    truth_where: str | None = None,
    truth_epoch: float | None = None,
    truth_ra: str | None = None,
    truth_dec: str | None = None,
    truth_unit: str | None = None,
    truth_table: str | int | None = None,
    overwrite: bool = False,
) -> Matched:
    """Every row of `catalog`, with the label of its partner in `truth` if it has one.

    The rows go to `output`, or else to the result's `table`. The options are the command's.
    """
    check_radius(radius_arcsec)
    if not all(is_year(year) for year in (epoch, truth_epoch) if year is not None):
        raise OptionError("An epoch is a year from 1800 to 2200, such as 2016.5.")
    survey = Columns(open_catalog(catalog, table=table), ColumnOptions())
    source = Columns(open_catalog(truth, table=truth_table), ColumnOptions())
    if output is not None:
        inputs = [*survey.catalog.paths, *source.catalog.paths]
        check_catalog_output(Path(output), overwrite=overwrite, inputs=inputs)
        check_format_holds(survey.catalog, Path(output))
    position = find_position(survey, ColumnOptions(ra=ra, dec=dec), unit)
    truth_options = ColumnOptions(ra=truth_ra, dec=truth_dec)
    truth_position = find_position(source, truth_options, truth_unit, "truth-")
    rule = choose_truth_rule(source, label, truth_where)
    motion = find_motion(source, truth_position, truth_epoch)
    carried = [
        name for name in map(source.catalog.require, split_list(keep)) if name != rule.column
    ]
    test = survey.resolve(where) if where else None

    labelled = load_truth(source, rule, truth_position, motion, epoch)
    motion_note = _account_for_motion(motion, labelled, epoch, radius_arcsec)
    _refuse_radians_in_both(position, truth_position, radius_arcsec)
    matches = match_positions(
        _positions(survey, position, test),
        (labelled.ra, labelled.dec),
        radius_arcsec=radius_arcsec,
        classes=labelled.classes,
    )
    _require_pairs(matches, position, truth_position, radius_arcsec)

    label_name, *kept = _added_names([rule.column or TESTED_LABEL, *carried], source, survey)
    values = read_catalog(source.catalog, columns=carried) if carried else {}
    added = _AddedColumns(
        matches,
        labelled,
        label_name,
        {n: values[old] for n, old in zip(kept, carried, strict=True)},
    )
    result = None
    if output is not None:
        write_extended(survey.catalog, Path(output), added, needs=[], overwrite=overwrite)
    else:
        rows = read_catalog(survey.catalog) if survey.catalog.paths else catalog
        result = extend_in_memory(rows, added, needs=[])

    labels = labelled.labels
    taken = count_labels(
        Categories(labels.codes[matches.truth_rows[~matches.disputed]], labels.values)
    )
    by_class = {name: (taken[name], count) for name, count in count_labels(labels).most_common()}
    unused = labelled.total - len(labelled.rows)
    return Matched(
        matches, label_name, str(rule), by_class, unused, motion_note, tuple(kept), result
    )


def _positions(survey: Columns, position: Position, where: str | None) -> Iterator[Positions]:
    """A row that fails `where` has no position."""
    validity = survey.validity(filter(None, [where]), missing.ANY_COLUMN)
    for block in track(survey.catalog.blocks([*position.columns, *validity]), "Matching"):
        ra, dec = position.read(block)
        if where:
            ra = np.where(passes(where, MaskedBlock(block, validity), "--where"), ra, np.nan)
        yield ra, dec


def _account_for_motion(
    motion: Motion | None, truth: TruthTable, epoch: float | None, radius_arcsec: float
) -> str | None:
    """What was done about proper motions. They are not ignored where that would lose stars."""
    speeds = truth.speed[truth.speed > 0]
    if not motion or not len(speeds):
        return "none in the truth table, so --epoch has no effect" if epoch else None
    start = motion.epoch or f"{motion.year:g}"
    if epoch:
        return f"{len(speeds):,} truth rows moved from {start} to {epoch:g}"
    fast = np.count_nonzero(speeds * _USUAL_YEARS / 1000 > radius_arcsec / 2)
    if fast > _LOST_SHARE * len(speeds):
        raise OptionError(
            f"The truth table has proper motions, and {fast:,} of its rows cross half the radius "
            f"in {_USUAL_YEARS} years, so stars would be lost. Give the year of the catalog's "
            f"positions with --epoch YEAR. To move nothing, give the truth's own ({start})."
        )
    return "too small to matter at this radius; --epoch would apply them"


def _refuse_radians_in_both(position: Position, truth: Position, radius_arcsec: float) -> None:
    """Two tables in radians match each other well, and their neighbours too."""
    if truth.may_be_radians() and position.may_be_radians():
        spacing = min(spacing_arcsec(*next(each.blocks())) for each in (position, truth))
        if spacing < _SAFE_SPACING_RADII * radius_arcsec:
            raise CatalogError(
                "The positions of both tables have no unit, and are small enough to be radians. "
                "Say which: --unit rad --truth-unit rad, or --unit deg --truth-unit deg."
            )


def _require_pairs(matches: Matches, position: Position, truth: Position, radius: float) -> None:
    # A few chance pairs are all that radians find among degrees.
    if len(matches.rows) <= 2 * matches.chance + 0.01 * min(
        matches.truth_count, matches.catalog_count
    ):
        for whose, flag, each in (("catalog", "", position), ("truth table", "truth-", truth)):
            if each.may_be_radians():
                raise CatalogError(
                    f"Hardly any object matches, and the positions of the {whose} have no unit and "
                    f"may be radians. Say which: --{flag}unit rad, or --{flag}unit deg."
                )
    if not len(matches.rows):
        raise CatalogError(
            f"No object lies within {radius:g} arcsec of one in the truth table. Check that both "
            "cover the same sky and that rows pass --where, or raise --radius-arcsec."
        )


def _added_names(names: list[str], source: Columns, survey: Columns) -> list[str]:
    """The label's and the kept columns' names: not in use, and none that training would choose.

    Only labelled rows have these columns, so they must not become inputs, fields or positions.
    """
    measured = {*source.magnitudes, *source.fluxes, *source.quantities} if names[1:] else set()
    placing = {name for name in names[1:] if find_named((*FIELDS, *REGIONS, *RAS, *DECS), [name])}
    taken: dict[str, str] = {}
    for name in names:
        name = TRUTH_PREFIX + name if name in measured | placing else name
        while survey.catalog.find(name) or name.lower() in taken:
            name = TRUTH_PREFIX + name
        taken[name.lower()] = name
    return list(taken.values())


@dataclass(frozen=True, eq=False)
class _AddedColumns:
    """`kept` holds whole columns of the truth table."""

    matches: Matches
    truth: TruthTable
    label: str
    kept: dict[str, Any]

    def __call__(self, block: Block) -> dict[str, Any]:
        matches, labels = self.matches, self.truth.labels
        here = slice(*np.searchsorted(matches.rows, [block.start, block.start + len(block)]))

        def spread(values: np.ndarray, unmatched: np.generic) -> np.ndarray:
            column = np.full(len(block), unmatched)
            column[matches.rows[here] - block.start] = values
            return column

        partners = spread(
            np.where(matches.disputed[here], -1, matches.truth_rows[here]), np.intp(-1)
        )
        added: dict[str, Any] = {
            self.label: Categories(
                np.where(partners < 0, -1, labels.codes[partners]), labels.values
            )
        }
        for name, column in self.kept.items():
            from astropy.table import MaskedColumn  # slow to import, and seldom needed

            added[name] = MaskedColumn(column[self.truth.rows[partners]])
            added[name].mask[partners < 0] = True
        return added | {
            "sg_match_arcsec": spread(matches.separation_arcsec[here], np.float32(np.nan)),
            "sg_match_ambiguous": spread(matches.ambiguous[here], np.int16(0)),
        }
