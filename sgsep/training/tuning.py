"""The choice of C and gamma, from the training side alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from sklearn.base import clone

from sgsep.estimators.svm import SupportVectorMachine
from sgsep.features.sample import Sample
from sgsep.solvers.threads import map_threads
from sgsep.training.inner_folds import at_most, members, one_row_each, out_of_fold_scores
from sgsep.training.one_fit import tuning_score

_MOST_ROWS = 10_000
# A fit's cost grows with the square of its errors, and so many tell two settings apart.
_ENOUGH_ERRORS = 500
_C = (1.0, 3.0, 10.0, 30.0, 100.0)
_GAMMA_TIMES_FEATURES = (0.03, 0.1, 0.3, 1.0, 3.0)
_START = (2, 3)
_ROUGH_TOLERANCE = 0.03

_Point = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Setting:
    """C and gamma, and their `loss` on `rows`. Tuning by folds leaves an SVM's `scores` too."""

    parameters: dict[str, float]
    loss: float
    rows: Sample
    scores: np.ndarray | None = None


def choose_setting(rows: Sample, criterion: str, *, seed: int) -> Setting:
    """Walk downhill on a grid of C and gamma, from a point that suits most catalogs.

    `rows` are folded and scaled.
    """
    rows = at_most(rows if criterion == "folds" else one_row_each(rows), _MOST_ROWS, seed=seed)
    start = _trial(rows, criterion, seed, _START)
    if start.scores is not None and start.loss * len(rows) > 2 * _ENOUGH_ERRORS:
        few = at_most(rows, int(_ENOUGH_ERRORS / start.loss), seed=seed)
        return replace(_walk(partial(_trial, few, criterion, seed), {}), scores=None)
    return _walk(partial(_trial, rows, criterion, seed), {_START: start})


def _trial(rows: Sample, criterion: str, seed: int, point: _Point) -> Setting:
    scaled, is_member = rows.features, members(rows)
    values = {"C": _C[point[0]], "gamma": _GAMMA_TIMES_FEATURES[point[1]] / scaled.shape[1]}
    if criterion != "folds":
        loss = tuning_score(criterion, scaled, is_member, seed=seed, **values)
        return Setting(values, loss, rows)
    machine = SupportVectorMachine(tol=_ROUGH_TOLERANCE).set_params(**values)
    scores = out_of_fold_scores(rows, lambda *fold: clone(machine).fit(*fold).expansion_)
    margins = scores * np.where(is_member, 1, -1)
    # A count of errors with a soft edge, which is less noisy than the plain count.
    return Setting(values, float(np.clip(0.5 - margins, 0, 1).mean()), rows, scores)


def _walk(trial: Callable[[_Point], Setting], tried: dict[_Point, Setting]) -> Setting:
    here, grid = _START, list(product(range(len(_C)), range(len(_GAMMA_TIMES_FEATURES))))
    while True:
        near = [point for point in grid if abs(point[0] - here[0]) + abs(point[1] - here[1]) == 1]
        new = [point for point in (here, *near) if point not in tried]
        tried.update(zip(new, map_threads(trial, new), strict=True))
        best = min([here, *near], key=lambda point: tried[point].loss)
        if best == here:
            return tried[here]
        here = best
