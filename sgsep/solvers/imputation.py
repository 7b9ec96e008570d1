"""Fills each row's missing values with their mean, given the rest, under a Gaussian.

For zero-mean features with precision matrix P, the missing part m of a row follows from the
observed part o by P_mm x_m = -P_mo x_o. A catalog has few patterns of gaps, so rows are taken
in the order of those, and each pattern is solved once.
"""

import math

import numpy as np

from sgsep.solvers.compilation import compiled, inlined

# Beyond this many widths a value says little about its neighbours.
REACH = 8.0


def impute(rows: np.ndarray, incomplete: np.ndarray, precision: np.ndarray) -> None:
    """Replace, in place, the NaN in the rows numbered `incomplete` of a Fortran-ordered matrix."""
    size, hashes = len(precision), np.zeros(len(incomplete), np.uint16)
    _hash_gaps(rows.T, incomplete, hashes)
    ordered = incomplete[np.argsort(hashes, kind="stable")]
    gaps, missing = np.zeros(size, np.bool_), np.empty(size, np.intp)
    _impute(rows.T, ordered, precision, gaps, missing, np.empty((2, size, size)), np.empty(size))


@compiled
def _hash_gaps(columns: np.ndarray, incomplete: np.ndarray, hashes: np.ndarray) -> None:
    for k in range(len(columns)):
        for place in range(len(incomplete)):
            hashes[place] = 3 * hashes[place] + math.isnan(columns[k, incomplete[place]])


@compiled
def _impute(
    columns: np.ndarray,
    ordered: np.ndarray,
    precision: np.ndarray,
    gaps: np.ndarray,
    missing: np.ndarray,
    scratch: np.ndarray,
    fills: np.ndarray,
) -> None:
    count, slopes = 0, scratch[1]
    for i in ordered:
        is_new = False
        for k in range(len(columns)):
            is_new |= gaps[k] != math.isnan(columns[k, i])
            gaps[k] = math.isnan(columns[k, i])
        if is_new:
            count = _find_slopes(precision, gaps, missing, scratch[0], slopes)
        for p in range(count):
            fills[p] = 0.0
        for k in range(len(columns)):
            if not gaps[k]:
                value = min(max(columns[k, i], -REACH), REACH)
                for p in range(count):
                    fills[p] += slopes[k, p] * value
        for p in range(count):
            columns[missing[p], i] = fills[p]


@inlined
def _find_slopes(
    precision: np.ndarray,
    gaps: np.ndarray,
    missing: np.ndarray,
    system: np.ndarray,
    slopes: np.ndarray,
) -> int:
    """List the gaps in `missing`, and count them. `slopes`[k, p] is that of gap p on feature k."""
    size, count = len(gaps), 0
    for gap in range(size):
        if gaps[gap]:
            for k in range(size):
                system[count, k] = precision[gap, k]
            missing[count], count = gap, count + 1
    # P_mm is positive definite, so Gauss-Jordan elimination needs no pivots.
    for p in range(count):
        for q in range(count):
            if q != p:
                factor = system[q, missing[p]] / system[p, missing[p]]
                for k in range(size):
                    system[q, k] -= factor * system[p, k]
    for p in range(count):
        for k in range(size):
            slopes[k, p] = -system[p, k] / system[p, missing[p]]
    return count
