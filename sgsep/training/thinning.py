"""Fewer rows for a machine whose cost grows with their square, at almost no cost in accuracy.

Rows that are easily classified have little say in the boundary. So a quick first fit finds them,
and a few of them are weighted to stand for the rest.
"""

import numpy as np
from scipy.special import expit

from sgsep.estimators.compact import CompactSVM
from sgsep.features.subsample import draw_both_classes
from sgsep.training.models import THINNED_ROWS

# The held-out errors of docs/models.md are within 1% of those with every row.
_PILOT_ROWS = 20_000
_EASIEST_SHARE, _HARDNESS_POWER = 0.02, 0.75


def thinned(
    rows: np.ndarray, is_member: np.ndarray, *, seed: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """The positions of about `THINNED_ROWS` rows, and their weights if any row was left out."""
    if len(rows) <= THINNED_ROWS:
        return np.arange(len(rows)), None
    few = draw_both_classes(is_member, _PILOT_ROWS, seed=seed)
    pilot = CompactSVM(n_members=1, random_state=seed).fit(rows[few], is_member[few])
    misses = expit(pilot.expansion_(rows) * np.where(is_member, -1, 1))
    # A rare class costs little, and the pilot may have seen too few of it to judge.
    is_rare = np.bincount(is_member)[is_member.astype(int)] < THINNED_ROWS / 10
    chances = _capped_chances(_EASIEST_SHARE + misses**_HARDNESS_POWER, THINNED_ROWS)
    chances[is_rare] = 1
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(rows)) < chances)
    return kept, 1 / chances[kept]


def _capped_chances(hardness: np.ndarray, total: int) -> np.ndarray:
    """min(1, c * hardness), for the c at which they add up to `total`."""
    rising = np.sort(hardness)
    certain = np.arange(len(rising))[::-1]
    return np.minimum(1, hardness * np.max((total - certain) / np.cumsum(rising)))
