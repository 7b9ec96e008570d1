"""Each field's stellar size, measured without labels.

Stars all have the size of the PSF, and nothing real is smaller. So among a field's brighter
objects they form a narrow pile at the small end, with a gap above it. Cosmic rays and hot pixels
pile up too, far below, and are set aside first.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sgsep.solvers.windows import crowded_windows

# Widths in ln(size). The gap is twice as wide as the pile.
PILE_WIDTHS = (0.04, 0.08, 0.16)
BRIGHT_SHARES = tuple(0.7**step for step in range(12))
SURE_SIGNIFICANCE = 2.2
LIKELY_SIGNIFICANCE = 1.7
MOST_SEEING_RATIO = 2.5
# In ln(size). Anything 26% smaller than the stars did not come through the optics.
LEAST_SHARPNESS = 0.3
# A pile must be this significant before anything smaller is taken for artefacts.
OVERRULING_SIGNIFICANCE = 3.0
# Fewer could not form a pile of that significance.
_LEAST_ARTEFACTS = 9
# Saturated stars grow by the widest pile in half a magnitude, so no pile of them spans this much.
_SATURATED_MAGNITUDES = 1.0
_FIELD_SPACING = 1000.0


@dataclass(frozen=True, eq=False)
class Locus:
    """Per field: the stellar `size`, NaN where there are too few stars, and how many gave it.

    `significance` is that of their pile, in standard deviations. It was found among the rows
    down to the magnitude `faintest`.
    """

    size: np.ndarray
    stars: np.ndarray
    significance: np.ndarray
    faintest: np.ndarray

    @property
    def found(self) -> np.ndarray:
        return ~np.isnan(self.size)

    @property
    def survey_size(self) -> float:
        return float(np.median(self.size[self.found]))


def is_radius(size: np.ndarray) -> bool:
    """Whether a size has the floor that seeing gives a radius, as a PSF-corrected one has not."""
    known = size[~np.isnan(size)]
    # Failed measurements are often 0, but so are all stars in some fitted radii.
    measured = known[known != 0]
    if len(measured) <= 0.95 * len(known):
        return False
    floor, median = np.percentile(measured, [1, 50])
    return bool(floor > 0.05 * abs(median))


def measure_locus(
    size: np.ndarray, magnitude: np.ndarray, field: np.ndarray, field_count: int
) -> Locus:
    """`field` holds codes below `field_count`, or -1. Rows with no magnitude count as faintest."""
    usable = (size > 0) & (field >= 0)
    field, magnitude = field[usable], np.nan_to_num(magnitude[usable], nan=np.inf)
    log_size, share = np.log(size[usable], dtype=float), _brighter_share(magnitude, field)
    piles = _piles(log_size, share, field)
    real = log_size > _artefact_ceilings(piles, log_size, share, field, field_count)[field]
    if not real.all():
        field, magnitude, log_size = field[real], magnitude[real], log_size[real]
        share = _brighter_share(magnitude, field)
        piles = _piles(log_size, share, field)
    codes, centre, significance = piles.field, piles.centre, piles.significance

    accepted = significance >= SURE_SIGNIFICANCE
    if accepted.any():
        sure = centre[_best_in_each_field(codes, significance, accepted)]
        typical = np.percentile(sure, 50, method="lower")
        accepted &= np.abs(centre - typical) < np.log(MOST_SEEING_RATIO)
        # Three or four objects could be a chance group, unless their size is like other fields'.
        sure = centre[_best_in_each_field(codes, significance, accepted)]
        low, high = np.percentile(sure, [2, 98])
        accepted |= (significance >= LIKELY_SIGNIFICANCE) & (centre >= low) & (centre <= high)
    best = _best_in_each_field(codes, significance, accepted)

    def by_field(values: np.ndarray, absent: float) -> np.ndarray:
        spread = np.full(field_count, absent, values.dtype)
        spread[codes[best]] = values[best]
        return spread

    def faintest_of(shares: np.ndarray) -> np.ndarray:
        searched, faintest = share < shares[field], np.full(field_count, -np.inf)
        np.maximum.at(faintest, field[searched], magnitude[searched].astype(float))
        return faintest

    # Saturated stars pile up in a short stretch of magnitude, with the true locus below them.
    shares = by_field(piles.share, 0)
    brief = faintest_of(shares) < faintest_of(shares / 10) + _SATURATED_MAGNITUDES
    lower = accepted & brief[codes] & (significance >= OVERRULING_SIGNIFICANCE)
    lower &= centre < by_field(centre, np.nan)[codes] - LEAST_SHARPNESS
    best = _best_in_each_field(
        codes, significance, np.where(np.isin(codes, codes[lower]), lower, accepted)
    )
    return Locus(
        np.exp(by_field(centre, np.nan)),
        by_field(piles.stars, 0),
        by_field(significance, 0),
        faintest_of(by_field(piles.share, 0)),
    )


def _brighter_share(magnitude: np.ndarray, field: np.ndarray) -> np.ndarray:
    """For each row, the share of its field that is brighter."""
    counts = np.bincount(field)
    rank = np.empty(len(field))
    rank[np.lexsort((magnitude, field))] = np.arange(len(field))
    return (rank - (np.cumsum(counts) - counts)[field]) / counts[field]


class _Piles(NamedTuple):
    """Windows in size that may hold the stars, among the brightest `share` of a field.

    A window is significant if it outnumbers the gap above it and all smaller objects together.
    Its `local_significance` overlooks the objects that are small enough to be artefacts.
    """

    field: np.ndarray
    centre: np.ndarray
    stars: np.ndarray
    share: np.ndarray
    significance: np.ndarray
    local_significance: np.ndarray


def _piles(log_size: np.ndarray, brighter_share: np.ndarray, field: np.ndarray) -> _Piles:
    # Spacing the fields out along one axis lets one sorted search serve them all.
    position = log_size + _FIELD_SPACING * field
    order = np.argsort(position)
    windows, searched = [], [position[order]] * 2
    for share in BRIGHT_SHARES:
        order = order[brighter_share[order] < share]
        searched = [*searched[-2:], position[order]]
        # Among twice the rows, a pile of saturated stars goes on to smaller sizes.
        near, first, count, end = crowded_windows(
            searched[-1], searched[0], PILE_WIDTHS, LEAST_SHARPNESS, LIKELY_SIGNIFICANCE
        )
        codes = field[order]
        total = end - codes.searchsorted(codes[first])
        shares = np.full(len(first), share)
        windows.append((order[first + count // 2], count, shares, total, end - near))
    middle, count, shares, *totals = map(np.concatenate, zip(*windows, strict=True))
    significances = ((2 * count - total) / np.sqrt(total) for total in totals)
    return _Piles(field[middle], log_size[middle], count, shares, *significances)


def _artefact_ceilings(
    piles: _Piles, log_size: np.ndarray, share: np.ndarray, field: np.ndarray, field_count: int
) -> np.ndarray:
    """For each field, the ln(size) below which its rows are artefacts, if it has any such."""
    ceilings, tried = np.full(field_count, -np.inf), np.zeros(field_count)
    position = log_size + _FIELD_SPACING * field
    by_field = np.argsort(position)
    starts = np.searchsorted(field[by_field], np.arange(field_count + 1))
    limits = piles.centre - LEAST_SHARPNESS + _FIELD_SPACING * piles.field
    sharp = np.searchsorted(position[by_field], limits) - starts[piles.field]
    doubted = (piles.local_significance >= OVERRULING_SIGNIFICANCE) & (sharp >= _LEAST_ARTEFACTS)
    while doubted.any():
        for pile in _best_in_each_field(piles.field, piles.local_significance, doubted):
            code, centre = piles.field[pile], piles.centre[pile]
            rows = by_field[starts[code] : starts[code + 1]]
            if _stands_above_artefacts(log_size[rows] - centre, share[rows]):
                ceilings[code] = max(ceilings[code], centre - LEAST_SHARPNESS)
            tried[code] = centre
        doubted &= np.abs(piles.centre - tried[piles.field]) > PILE_WIDTHS[-1]
    # Seeing does not widen artefacts, so those of most fields tell where the others' are.
    artefacts = log_size[log_size < ceilings[field]]
    if len(artefacts) and 2 * np.isfinite(ceilings).sum() >= np.count_nonzero(np.diff(starts)):
        return np.maximum(ceilings, np.quantile(artefacts, 0.9) + PILE_WIDTHS[1])
    return ceilings


def _stands_above_artefacts(excess: np.ndarray, share: np.ndarray) -> bool:
    """Whether a pile at 0 is the stars, though some rows are far smaller.

    Galaxies, saturated stars and stars in poor seeing all have real objects just below them.
    """
    pile, sharp = np.abs(excess) < PILE_WIDTHS[1], excess < -LEAST_SHARPNESS
    if not sharp.any():
        return False
    # Noise fills the gap at the faint end.
    bright = share <= max(np.median(share[pile]), np.quantile(share[sharp], 0.25))
    between = bright & ~sharp & (excess < -LEAST_SHARPNESS / 2)
    if between.sum() > 0.1 * min((pile & bright).sum(), (sharp & bright).sum()):
        return False
    # Two seeings with no galaxies leave a gap too, but then both piles are equally bright.
    leads = np.mean(share[pile] < np.quantile(share[sharp], 0.05)) > 0.15
    return bool(leads or np.sum(excess > LEAST_SHARPNESS) > 0.5 * pile.sum())


def _best_in_each_field(
    codes: np.ndarray, significance: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """Of those that tie, the first."""
    piles = np.flatnonzero(allowed)
    best = np.full(codes.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, codes[piles], significance[piles])
    piles = piles[significance[piles] == best[codes[piles]]]
    return piles[np.unique(codes[piles], return_index=True)[1]]
