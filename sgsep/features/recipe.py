"""How a catalog's columns become the matrix of features. A saved model carries its recipe."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sgsep.catalog.block import Block
from sgsep.columns.missing import NOT_DETECTED, MaskedBlock, Validity
from sgsep.columns.quality import Quality
from sgsep.columns.yardsticks import Yardstick
from sgsep.expressions import parse, quote
from sgsep.features.stand_ins import StandIns


@dataclass(frozen=True)
class FeatureRecipe:
    """`names` are the expressions of the matrix's columns.

    Each has a kind: "magnitude", "colour", "size" (larger is more extended) or "other".
    `validity` says, by catalog column, which values are measurements.
    `yardsticks` ranks the sizes, and `quality` has what else the catalog says of a row's shape.
    The columns in `exact` match no other case of their names, and some had `units` in training.
    For another catalog, `stand_ins` gives the expression that is read in place of a column.
    """

    names: tuple[str, ...]
    kinds: tuple[str, ...]
    reference_magnitude: str | None = None
    validity: dict[str, Validity] = field(default_factory=dict)
    exact: tuple[str, ...] = ()
    yardsticks: tuple[Yardstick, ...] = ()
    quality: Quality = field(default_factory=Quality)
    units: dict[str, str] = field(default_factory=dict)
    stand_ins: dict[str, str] = field(default_factory=dict)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The catalog columns that the recipe reads."""
        expressions = filter(None, (*self.names, self.reference_magnitude))
        own = (name for text in expressions for name in parse(text).columns)
        read = (parse(self.stand_ins.get(name, quote(name))).columns for name in own)
        return tuple(dict.fromkeys(name for names in read for name in names))

    def of_kind(self, kind: str) -> tuple[str, ...]:
        return tuple(n for n, its in zip(self.names, self.kinds, strict=True) if its == kind)

    def read(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """The `matrix`, and each row's reference magnitude."""
        source = self.source(block)
        return self._matrix(source), _evaluate((self.reference_magnitude or "nan",), source)[:, 0]

    def matrix(self, block: Block) -> np.ndarray:
        """One float32 row per row of the block, in Fortran order, with NaN where missing.

        Where the catalog says that a magnitude is too faint, that NaN is `NOT_DETECTED`.
        """
        return self._matrix(self.source(block))

    def _matrix(self, source: MaskedBlock) -> np.ndarray:
        matrix = _evaluate(self.names, source)
        for column, text, kind in zip(matrix.T, self.names, self.kinds, strict=True):
            if kind == "magnitude" and (reads := parse(text).numbers):
                gaps = np.flatnonzero(np.isnan(column))
                column[gaps[source.not_detected(*reads[0], gaps)]] = NOT_DETECTED
        if "magnitude" in self.kinds:
            # A size of 0 is a star's, unless the row has no light and nothing else but zeros.
            dark = np.flatnonzero(np.isnan(matrix[:, self.kinds.index("magnitude")]))
            matrix[dark[~(np.abs(matrix[dark]) > 0).any(axis=1)]] = np.nan
        return matrix

    def source(self, block: Block) -> MaskedBlock:
        """The recipe's columns, as its expressions read them."""
        columns = StandIns(block, self.stand_ins) if self.stand_ins else block
        # Rounding before the arithmetic makes a float32 FITS file agree with its CSV copy.
        return MaskedBlock(columns, self.validity, np.float32)


def _evaluate(expressions: tuple[str, ...], source: MaskedBlock) -> np.ndarray:
    matrix = np.empty((len(source), len(expressions)), np.float32, order="F")
    with np.errstate(over="ignore"):
        for column, text in zip(matrix.T, expressions, strict=True):
            column[:] = parse(text).evaluate(source)
    if (infinite := np.isinf(matrix)).any():
        matrix[infinite] = np.nan
    return matrix
