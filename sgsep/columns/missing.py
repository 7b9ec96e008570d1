"""Which values of a column are measurements, and which only stand for a missing one.

Masking comes before any arithmetic: 99 - 99 is 0, the difference that a star has.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np

from sgsep.catalog.block import Categories
from sgsep.catalog.cells import NINES
from sgsep.expressions import Source

_NEGATIVE_CODES = (*(-nines for nines in NINES), -999999488.0, -9.999e9)
_HUGE = 1e30
# No survey measures so faint, and DES's 37.5 for a non-detection stays beyond it when dereddened.
_FAINTEST = 35.0
_CODE_SHIFT = 5  # the most that a correction moves a code
# A NaN with bits of its own, so that it goes wherever the features do and counts as missing.
# Were they lost, it would read as "not observed", which is the safe way to be wrong.
NOT_DETECTED = np.uint32(0x7FC00099).view(np.float32)


@dataclass(frozen=True)
class Validity:
    """A measurement lies strictly between `low` and `high`, and is none of the `codes`."""

    low: float = -_HUGE
    high: float = _HUGE
    codes: tuple[float, ...] = ()

    def mask(self, values: np.ndarray, precision: type | None = None) -> np.ndarray:
        """A copy of `values` with NaN for all but the measurements."""
        with np.errstate(over="ignore"):
            masked = values.astype(precision or values.dtype)
            single = masked.astype(np.float32, copy=False)
        # Most columns have no code, and their extremes show that for a fraction of the work.
        least = np.fmin.reduce(single, axis=None, initial=np.inf)
        most = np.fmax.reduce(single, axis=None, initial=-np.inf)
        tests = [single == code for code in self._codes if least <= code <= most]
        tests += [single <= self.low] if least <= self.low else []
        tests += [single >= self.high] if most >= self.high else []
        if tests:
            masked.ravel("K")[np.flatnonzero(reduce(np.logical_or, tests).ravel("K"))] = np.nan
        return masked

    @cached_property
    def _codes(self) -> list[float]:
        return np.array(self.codes, np.float32).tolist()

    def not_detected(self, values: np.ndarray) -> np.ndarray:
        """Which missing magnitudes, such as 99 and 37.5, say that the object is too faint.

        The others, such as -99 and blanks, say nothing about it. A faint flux is not missing.
        """
        is_magnitude = _FAINTEST <= self.high < NINES[0]
        return is_magnitude & (values >= self.high) & (values < NINES[0] + _CODE_SHIFT)


# A run or a flag can well be 99, so only columns of measurements lose the positive codes.
ANY_COLUMN = Validity(codes=_NEGATIVE_CODES)
MEASUREMENT = Validity(codes=_NEGATIVE_CODES + NINES)
# A real flux near 0 is noise about it. Exactly 0 is what a row of no data holds.
FLUX = Validity(codes=(*MEASUREMENT.codes, 0.0))
MAGNITUDE = Validity(0.0, _FAINTEST)
COLOUR = Validity(-9.0, 20.0)
NON_NEGATIVE = Validity(-1e-30, codes=NINES)
SPREAD = Validity(-1.0, 1.0)
SPREAD_ERROR = Validity(-1e-30, 1.0)


def is_not_detected(features: np.ndarray) -> np.ndarray:
    return features.astype(np.float32, copy=False).view(np.uint32) == NOT_DETECTED.view(np.uint32)


def unlike_any_code(values: np.ndarray) -> np.ndarray:
    """The distinct values, without those that may be a sentinel with an offset added."""
    values = np.unique(MEASUREMENT.mask(values))
    near_code = (np.abs(np.abs(values) - 99) <= _CODE_SHIFT) | (np.abs(values + 9) <= 1)
    return values[~near_code & (values != 0) & ~np.isnan(values)]


def magnitude_validity(typical: np.ndarray) -> Validity:
    """Magnitudes are positive, unless most show that no zero point was added to them."""
    uncalibrated = np.count_nonzero((typical > -40) & (typical < -2)) > len(typical) / 2
    return Validity(-40.0, _FAINTEST, (0.0,)) if uncalibrated else MAGNITUDE


class MaskedBlock:
    """A block whose numbers are masked, each column once."""

    def __init__(
        self, block: Source, validity: Mapping[str, Validity], precision: type | None = None
    ) -> None:
        self._block, self._validity, self._precision = block, validity, precision
        self._raw = cache(block.numbers)
        self._masked: dict[tuple[str, int | None], np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._block)

    def numbers(self, name: str, element: int | None = None) -> np.ndarray:
        if (name, element) not in self._masked:
            rule = self._validity.get(name, ANY_COLUMN)
            self._masked[name, element] = rule.mask(self._raw(name, element), self._precision)
        return self._masked[name, element]

    def not_detected(self, name: str, element: int | None, rows: np.ndarray) -> np.ndarray:
        """Which of the `rows` that give no magnitude have a code for faint, or a negative flux."""
        coded = self._validity.get(name, ANY_COLUMN).not_detected(self._raw(name, element)[rows])
        return coded | (self.numbers(name, element)[rows] < 0)

    def text(self, name: str, element: int | None = None) -> Categories:
        return self._block.text(name, element)
