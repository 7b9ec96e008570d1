"""Robust scaling, and the filling of missing values, as fitted on training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sgsep.columns.missing import is_not_detected
from sgsep.features.subsample import evenly_spaced
from sgsep.solvers.arcsinh import arcsinh
from sgsep.solvers.imputation import REACH, impute

_MOST_ROWS = 100_000
_FURTHEST_WIDTHS = 1e6
_RIDGE = 1e-3
_COMPLETE_ROWS_PER_FEATURE = 5


@dataclass(frozen=True, eq=False)
class Scaling:
    """asinh((x - median) / half the 16-84% range), brought to unit variance.

    A feature with a `softening`, such as a radius, is first made nearly logarithmic, so that
    ratios become differences. A missing value is predicted from the row's other features, which
    `mean` and `precision` describe before the last asinh. Each feature numbered in `indicated`
    adds a column that is 1 where it was missing, and each in `undetected` one that is 1 where it
    was too faint. A feature that never varied has a `gain` of 0.
    """

    softening: np.ndarray
    median: np.ndarray
    gain: np.ndarray
    mean: np.ndarray
    precision: np.ndarray
    deviation: np.ndarray
    indicated: np.ndarray
    undetected: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @classmethod
    def fit(
        cls, features: np.ndarray, kinds: Sequence[str] = (), gaps: np.ndarray | bool = False
    ) -> Self:
        """`kinds` are the recipe's, if known. `gaps` marks the features that may be missing."""
        features = features[evenly_spaced(len(features), _MOST_ROWS)]
        kind = np.array(kinds or ["magnitude"] * features.shape[1])
        softening = np.array([_softening(column) for column in features.T], np.float32)
        softening[np.isin(kind, ("magnitude", "colour"))] = 0
        softened = _soften(np.array(features, np.float32, order="F"), softening)
        median, gain = np.array([_centre_and_gain(each) for each in softened.T], np.float32).T
        mean, precision = _gaussian(np.where(gain > 0, (softened - median.astype(float)) * gain, 0))
        # A colour's gaps only repeat those of its magnitudes.
        indicated = np.flatnonzero(gaps & (kind != "colour"))
        ones = np.ones(len(gain), np.float32)
        unit = cls(softening, median, gain, mean.astype(np.float32), precision, ones, indicated)
        deviation = unit.apply(features)[:, : len(gain)].std(axis=0, dtype=float)
        return replace(unit, deviation=np.where(deviation > 0, deviation, 1).astype(np.float32))

    def apply(self, features: np.ndarray) -> np.ndarray:
        """A finite float32 matrix in Fortran order."""
        count, end = len(self.gain), len(self.gain) + len(self.indicated)
        scaled = np.empty((len(features), end + len(self.undetected)), np.float32, order="F")
        scaled[:, end:] = is_not_detected(features[:, self.undetected])
        values = scaled[:, :count]
        values[:] = features
        _soften(values, self.softening)
        with np.errstate(over="ignore", invalid="ignore"):
            values -= self.median
            values *= self.gain
        missing = np.isnan(values)
        scaled[:, count:end] = missing[:, self.indicated]
        values.clip(-_FURTHEST_WIDTHS, _FURTHEST_WIDTHS, out=values)
        values -= self.mean
        impute(values, np.flatnonzero(missing.any(axis=1)), self.precision)
        values += self.mean
        arcsinh(values)
        values /= self.deviation
        return scaled


def _softening(column: np.ndarray) -> float:
    """Half the median of a quantity that is never negative, else 0."""
    known = column[~np.isnan(column)]
    return float(np.median(known)) / 2 if len(known) and known.min() >= 0 else 0.0


def _soften(values: np.ndarray, softening: np.ndarray) -> np.ndarray:
    """In place, and finite whatever the ratio."""
    with np.errstate(over="ignore"):
        for k in np.flatnonzero(softening):
            arcsinh((values[:, k] / softening[k]).clip(-1e30, 1e30, out=values[:, k]))
    return values


def _centre_and_gain(column: np.ndarray) -> tuple[float, float]:
    known = np.sort(column[~np.isnan(column)]).astype(float)
    if not len(known) or known[0] == known[-1]:
        return 0.0, 0.0
    low, median, high = np.percentile(known, [16, 50, 84])
    # A flag, or a size that is 0 for every star, can have no spread in the middle of its range.
    width = (high - low) / 2 or np.median(np.abs(known[known != median] - median))
    return median, 1 / max(width, 1e-30)


def _gaussian(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and precision of ordinary complete rows, in which colours follow from magnitudes."""
    ordinary = standard[(np.abs(standard) < REACH).all(axis=1)]
    if len(ordinary) < _COMPLETE_ROWS_PER_FEATURE * standard.shape[1]:
        ordinary = np.nan_to_num(standard).clip(-REACH, REACH)
    mean = ordinary.mean(axis=0)
    covariance = (ordinary - mean).T @ (ordinary - mean) / len(ordinary)
    return mean, np.linalg.inv(covariance + _RIDGE * np.eye(len(mean)))
