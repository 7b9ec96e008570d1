"""The choice of C and gamma, from the training side alone."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.base import clone

from sgsep.estimators.svm import SupportVectorMachine
from sgsep.features.sample import Sample
from sgsep.solvers.threads import map_threads
from sgsep.training.inner_folds import at_most, members, one_row_each, out_of_fold_scores
from sgsep.training.one_fit import tuning_score

_MOST_ROWS = 10_000
# A fit's cost grows with the square of the rows that lie among the other class, and so many of
# those tell two settings apart. It halves the rows of ps1_sdss, whose held-out errors hardly move.
_MOST_MIXED_ROWS, _PROBE_ROWS = 1200, 1000
_C = (1.0, 3.0, 10.0, 30.0, 100.0)
_GAMMA_TIMES_FEATURES = (0.03, 0.1, 0.3, 1.0, 3.0)
_START = (2, 3)
_ROUGH_TOLERANCE = 0.03


@dataclass(frozen=True, eq=False)
class Setting:
    """C and gamma, and their `loss` on `rows`. Tuning by folds leaves an SVM's `scores` too,
    unless the labels were so noisy that it took few of the rows.
    """

    parameters: dict[str, float]
    loss: float
    rows: Sample
    scores: np.ndarray | None = None


def choose_setting(rows: Sample, criterion: str, *, seed: int) -> Setting:
    """Walk downhill on a grid of C and gamma, from a point that suits most catalogs.

    `rows` are folded and scaled.
    """
    rows = at_most(rows if criterion == "folds" else one_row_each(rows), _MOST_ROWS, seed=seed)
    offered = len(rows)
    mixed = _mixed_share(rows, seed) * offered if offered > _MOST_MIXED_ROWS else 0
    if mixed > _MOST_MIXED_ROWS:
        rows = at_most(rows, int(offered * _MOST_MIXED_ROWS / mixed), seed=seed)
    scaled, is_member = rows.features, members(rows)

    def trial(point: tuple[int, int]) -> Setting:
        values = {"C": _C[point[0]], "gamma": _GAMMA_TIMES_FEATURES[point[1]] / scaled.shape[1]}
        if criterion != "folds":
            loss = tuning_score(criterion, scaled, is_member, seed=seed, **values)
            return Setting(values, loss, rows)
        machine = SupportVectorMachine(tol=_ROUGH_TOLERANCE).set_params(**values)
        scores = out_of_fold_scores(rows, lambda *fold: clone(machine).fit(*fold).expansion_)
        margins = scores * np.where(is_member, 1, -1)
        # A count of errors with a soft edge, which is less noisy than the plain count.
        loss = float(np.clip(0.5 - margins, 0, 1).mean())
        return Setting(values, loss, rows, scores if len(rows) == offered else None)

    here, grid = _START, list(product(range(len(_C)), range(len(_GAMMA_TIMES_FEATURES))))
    tried: dict[tuple[int, int], Setting] = {}
    while True:
        near = [point for point in grid if abs(point[0] - here[0]) + abs(point[1] - here[1]) == 1]
        new = [point for point in (here, *near) if point not in tried]
        tried.update(zip(new, map_threads(trial, new), strict=True))
        best = min([here, *near], key=lambda point: tried[point].loss)
        if best == here:
            return tried[here]
        here = best


def _mixed_share(rows: Sample, seed: int) -> float:
    """The share of rows whose nearest neighbour is of the other class."""
    probe = at_most(rows, _PROBE_ROWS, seed=seed)
    distances, is_member = squareform(pdist(probe.features, "sqeuclidean")), members(probe)
    np.fill_diagonal(distances, np.inf)
    return float(np.mean(is_member[distances.argmin(axis=1)] != is_member))
