"""A table's positions, in the forms that `match` reads, and their proper motions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import pyarrow as pa

from sgsep.catalog.block import Block
from sgsep.catalog.reading import Catalog
from sgsep.catalog.units import unit_factor
from sgsep.columns import missing
from sgsep.columns.bands import plain_name
from sgsep.columns.known import Columns
from sgsep.columns.options import ColumnOptions
from sgsep.columns.roles import choose_position
from sgsep.errors import CatalogError, OptionError
from sgsep.features.extraction import read_positions

# Plain names, because tools turn DE- into DE_ or DE.
_SEXAGESIMAL = ("rah", "ram", "ras"), ("ded", "dem", "des")
_SIGNS = ("de", "design", "decsign")
_MINUS_SIGNS = ("-", "\N{MINUS SIGN}", "\N{EN DASH}")
_GAIA_EPOCH = 2016.0
_MJD_2000, _DAYS_PER_YEAR = 51544.5, 365.25


@dataclass(frozen=True)
class Position:
    """Each angle is one column, or several that hold its sexagesimal parts.

    `unit` is the user's word for columns that have none.
    """

    catalog: Catalog
    ra: tuple[str, ...]
    dec: tuple[str, ...]
    sign: str | None = None
    unit: str | None = None

    @property
    def columns(self) -> list[str]:
        return [*self.ra, *self.dec, *filter(None, [self.sign])]

    def read(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Degrees, with NaN where missing."""
        if len(self.ra) > 1:
            ra, dec = 15 * _joined(block, self.ra), _joined(block, self.dec)
            if self.sign:  # as a label, a lone minus sign would be a blank
                signs = block.columns[self.sign].cast(pa.string()).fill_null("").to_numpy()
                dec[np.isin(np.char.strip(signs.astype(str)), _MINUS_SIGNS)] *= -1
        elif self.unit == "rad" and self._lacks_unit:
            ra, dec = (np.degrees(block.numbers(name), dtype=float) for name in self.columns)
        else:
            return read_positions(block, *self.columns)
        return read_positions(Block(pa.table({"ra": ra, "dec": dec})), "ra", "dec")

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return map(self.read, self.catalog.blocks(self.columns))

    def may_be_radians(self) -> bool:
        """Whether nothing gives the unit, and no position is too large for radians."""
        if self.unit or not self._lacks_unit:
            return False
        # A negative RA has been turned into one just below 360.
        return not any(
            ((np.abs(dec) > np.pi / 2) | ((ra > 2 * np.pi) & (ra < 360 - np.pi))).any()
            for ra, dec in self.blocks()
        )

    @cached_property
    def _lacks_unit(self) -> bool:
        block = next(self.catalog.blocks(self.columns))
        if len(self.ra) > 1 or any(block.unit_of(n) or "deg" in n.lower() for n in self.columns):
            return False
        try:
            block.numbers(self.ra[0])
        except CatalogError:  # h:m:s
            return False
        return True


def find_position(
    columns: Columns, options: ColumnOptions, unit: str | None, prefix: str = ""
) -> Position:
    """`prefix` is that of the table's options, as in --truth-ra."""
    if unit not in (None, "deg", "rad"):
        raise OptionError(f"--{prefix}unit is deg or rad, not {unit!r}.")
    catalog = columns.catalog
    named = {plain_name(name): name for name in columns.names}
    ra, dec = (tuple(takewhile(bool, (named.get(n, "") for n in parts))) for parts in _SEXAGESIMAL)
    in_parts = len(ra) > 1 and len(dec) > 1
    pair = choose_position(columns, options)
    if pair and not (in_parts and pair[0] == ra[0]):
        return Position(catalog, pair[:1], pair[1:], unit=unit)
    if in_parts:
        return Position(catalog, ra, dec, next(filter(None, map(named.get, _SIGNS)), None))
    # A SkyCoord is stored as NAME.ra and NAME.dec.
    for name in columns.names:
        if name.endswith(".ra") and (partner := catalog.find(f"{name[:-3]}.dec")):
            return Position(catalog, (name,), (partner,), unit=unit)
    raise CatalogError(
        f"No position is recognised in the {'truth table' if prefix else 'catalog'}. "
        f"Name its columns with --{prefix}ra and --{prefix}dec."
    )


def _joined(block: Block, parts: tuple[str, ...]) -> np.ndarray:
    """A blank for the seconds counts as 0. The sign is that of the first part."""
    whole, minutes, *seconds = (block.numbers(name).astype(float) for name in parts)
    return np.copysign(np.abs(whole) + minutes / 60 + np.nan_to_num(sum(seconds)) / 3600, whole)


@dataclass(frozen=True)
class Motion:
    """The columns of a proper motion, whose part in RA includes cos(dec), and of its epoch.

    Without such a column, the epoch is `year`.
    """

    east: str
    north: str
    epoch: str | None
    year: float

    @property
    def columns(self) -> list[str]:
        return [self.east, self.north, *filter(None, [self.epoch])]

    def mas_per_year(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        east, north = (
            missing.ANY_COLUMN.mask(block.numbers(name), float) * _mas_per_year(block, name)
            for name in (self.east, self.north)
        )
        return east, north

    def epochs(self, block: Block) -> np.ndarray:
        """Years, from years or modified Julian dates. NaN for a code, such as 0."""
        if not self.epoch:
            return np.full(len(block), self.year)
        stored = block.numbers(self.epoch).astype(float)
        years = np.where(stored > 10_000, 2000 + (stored - _MJD_2000) / _DAYS_PER_YEAR, stored)
        return np.where(is_year(years), years, np.nan)


def is_year(years: np.ndarray | float) -> np.ndarray | bool:
    return (years >= 1800) & (years <= 2200)


def find_motion(columns: Columns, position: Position, year: float | None) -> Motion | None:
    """`year` is the user's. Failing it and a column, positions named J2000 are of that year."""
    named = {plain_name(name.rpartition(".")[2]): name for name in reversed(columns.names)}

    def first(*spellings: str) -> str | None:
        return next(filter(None, map(named.get, spellings)), None)

    east, north = first("pmra", "pmracosdec"), first("pmdec", "pmde")
    if not (east and north):
        return None
    usual = 2000.0 if "2000" in position.ra[0] else _GAIA_EPOCH
    return Motion(east, north, None if year else first("refepoch", "epoch"), year or usual)


def _mas_per_year(block: Block, name: str) -> float:
    """How many the column's unit is. Rubin's reference catalogs leave out the year."""
    unit = block.unit_of(name)
    if factor := unit_factor(unit, "mas/yr") or unit_factor(unit, "mas"):
        return factor
    raise CatalogError(f"{name} is in {unit!r}, which is no unit of proper motion, such as mas/yr.")
