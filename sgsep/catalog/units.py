"""Convert columns between the units that headers give."""

import warnings
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from sgsep.catalog.arrays import is_vector, plain, with_elements
from sgsep.catalog.cells import NINES

# What headers write in place of a unit. Some text files have a row of types where units would be.
_NO_UNIT = frozenset({"", "-", "--", "---", "none", "n/a", "float", "double", "int", "long"})
_SPELLINGS = {
    spelling: unit
    for unit, spellings in {
        "deg": "deg degs degree degrees °",
        "rad": "rad rads radian radians",
        "hourangle": "hourangle hourangles",
        "h": "h hr hrs hour hours",
        "arcmin": "arcmin arcmins arcminute arcminutes '",
        "arcsec": 'arcsec arcsecs arcsecond arcseconds "',
        "pix": "pix px pixel pixels",
        "mag": "mag mags magnitude magnitudes ab abmag magab mag(ab)",
        "nanomaggy": "nanomaggy nanomaggie nanomaggies nmgy",
        "ct": "ct count counts",
    }.items()
    for spelling in spellings.split()
}
_NOTATIONS = ("generic", "cds", "vounit")
_FILL_VALUES = pa.array([sign * nines for nines in NINES for sign in (1, -1)], pa.float32())


def standard_unit(unit: str) -> str:
    """The usual spelling of a unit; the empty string if there is none."""
    word = unit.replace(" ", "").lower()
    return "" if word in _NO_UNIT else _SPELLINGS.get(word, unit.strip())


@cache
def unit_factor(unit: str, wanted: str) -> float | None:
    """What multiplies a value in `unit` to give it in `wanted`, or None if no number does.

    It is 1 if either unit is absent. Astropy is imported only if they really differ.
    """
    unit, wanted = standard_unit(unit), standard_unit(wanted)
    if unit == wanted or not (unit and wanted):
        return 1.0
    from astropy import units

    def readings(text: str) -> list[units.UnitBase]:
        found = [units.Unit(text, format=f, parse_strict="silent") for f in _NOTATIONS]
        found += [units.hourangle] * (text == "h")
        found += [units.Unit(3631 * units.nJy)] * (text == "nanomaggy")
        # A logarithmic unit is no UnitBase, and converts by an offset.
        return [each for each in found if isinstance(each, units.UnitBase)]

    with warnings.catch_warnings(action="ignore"):
        pairs = ((a, b) for a in readings(unit) for b in readings(wanted))
        return next((float(a.to(b)) for a, b in pairs if a.is_equivalent(b)), None)


def scaled(column: pa.Array | pa.ChunkedArray, factor: float) -> pa.Array:
    """Numbers or vectors, multiplied. A fill value such as -99.0 has no unit, and stays."""
    column = plain(column)
    if is_vector(column.type):
        return with_elements(column, lambda elements: scaled(elements, factor))
    numbers = column.cast(pa.float64(), safe=False)
    product = pc.multiply(numbers, factor)
    if not pa.types.is_floating(column.type):
        return product
    return pc.if_else(pc.is_in(numbers.cast(pa.float32()), _FILL_VALUES), numbers, product)
