"""Slides windows along sorted values, for those that outnumber what lies around them.

A window of some width starts at each value. With n values in it, and N from `reach` below its start
to three widths above that, it stands out by (2n - N) / sqrt(N).
"""

import math

import numpy as np

from sgsep.solvers.compilation import compiled, inlined


def crowded_windows(
    values: np.ndarray, more: np.ndarray, widths: tuple[float, ...], reach: float, least: float
) -> np.ndarray:
    """Four rows: where each window's N begin, where its n begin, n, and where its N end.

    A window must stand out by `least`, and not go on downward among a larger set of values, `more`.
    """
    found = np.empty((len(widths) * len(values), 4), np.intp)
    return found[: _slide(values, more, np.array(widths), reach, least, found)].T


@compiled
def _slide(
    values: np.ndarray,
    more: np.ndarray,
    widths: np.ndarray,
    reach: float,
    least: float,
    found: np.ndarray,
) -> int:
    windows = 0
    for width in widths:
        near = stop = end = low = high = 0
        for first in range(len(values)):
            start = values[first]
            near, stop = _reach(values, near, start - reach), _reach(values, stop, start + width)
            end, count = _reach(values, end, start + 3 * width), stop - first
            if (2 * count - end + near) / math.sqrt(end - near) < least:
                continue
            low, high = _reach(more, low, start - reach), _reach(more, high, start - width / 4)
            if high - low <= count / 2 + 2:
                found[windows, 0], found[windows, 1] = near, first
                found[windows, 2], found[windows, 3] = count, end
                windows += 1
    return windows


@inlined
def _reach(values: np.ndarray, place: int, value: float) -> int:
    """The first place, from this one on, that holds no less than `value`."""
    while place < len(values) and values[place] < value:
        place += 1
    return place
