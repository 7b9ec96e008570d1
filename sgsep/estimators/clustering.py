"""Support vector clustering, after Ben-Hur, Horn, Siegelmann and Vapnik."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sgsep.estimators.base import FLOATS, check_positive, check_share, warn_unconverged
from sgsep.estimators.domain import check_radial, fit_ball
from sgsep.solvers import components
from sgsep.solvers.ball import Ball
from sgsep.solvers.threads import thread_count
from sgsep.solvers.widths import secant_balls

_LABELLERS: dict[str, Callable[[Ball, np.ndarray], np.ndarray]] = {
    "neighbours": components.label_by_neighbours,
    "complete": components.label_by_all_pairs,
    "cone": components.label_by_cones,
    "squared_cone": partial(components.label_by_cones, squared=True),
}
_SEARCHED_NU = (0.1, 0.3, 0.5, 0.7)
_LEAST_CLUSTER_SHARE = 0.05


class SupportVectorClustering(ClusterMixin, BaseEstimator):
    """Clusters are the separate contours of a `DomainDescription` of the rows.

    `kernel` is "rbf" or "laplacian". `gamma` and `nu` are searched when None: the number of
    clusters found most often along the secant sequence of widths wins, and fragments are dissolved.
    `labeller` is "neighbours" (segment tests between near neighbours), "complete" (between all
    pairs, in cubic time), "cone" or "squared_cone". A row outside the ball follows the nearest
    row that is not; with the cones, `bounded_last=False` makes it follow the nearest on the
    surface. At most `max_samples` random rows shape the clusters (by default 1,000 in a search,
    else 5,000), so time is linear beyond that.

    `core_sample_indices_` lists the rows that others follow. `gamma_`, `nu_`, `n_clusters_` and
    `squared_radius_` describe the result. Clusters are numbered from the largest.
    """

    def __init__(
        self,
        *,
        gamma: float | None = None,
        nu: float | None = None,
        kernel: str = "rbf",
        labeller: str = "neighbours",
        bounded_last: bool = True,
        max_samples: int | None = None,
        tol: float = 1e-5,
        random_state: Any = 0,
    ) -> None:
        self.gamma = gamma
        self.nu = nu
        self.kernel = kernel
        self.labeller = labeller
        self.bounded_last = bounded_last
        self.max_samples = max_samples
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._check_parameters()
        all_rows = validate_data(self, X, dtype=FLOATS)
        searching = self.gamma is None or self.nu is None
        most_rows = self.max_samples or (1000 if searching else 5000)
        chosen = np.arange(len(all_rows))
        if len(chosen) > most_rows:
            chosen = check_random_state(self.random_state).permutation(chosen)[:most_rows]
        rows = all_rows[chosen]
        if self.gamma is None or self.nu is None:
            self.nu_, ball = self._most_stable_ball(rows)
        else:
            self.nu_, ball = self.nu, fit_ball(self, rows, self.nu)
        if not ball.converged:
            warn_unconverged(self, f"the gap is {ball.gap:.3g}")
        core, labels = self._label(ball, rows)
        if searching:
            solid = _is_solid(labels)[labels]
            core, labels = core[solid], np.unique(labels[solid], return_inverse=True)[1]
        self.gamma_, self.squared_radius_ = ball.expansion.kernel.gamma, ball.squared_radius
        self.core_sample_indices_, self.components_ = chosen[core], rows[core]
        self.core_labels_ = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
        self.n_clusters_ = int(labels.max()) + 1
        self.labels_ = self.core_labels_[self._nearest(self.components_, all_rows)]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster of the nearest core row."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=FLOATS, reset=False)
        return self.core_labels_[self._nearest(self.components_, rows)]

    def _check_parameters(self) -> None:
        check_radial(self)
        check_positive(self, "tol")
        if self.max_samples is not None:
            check_positive(self, "max_samples", whole=True)
        if self.nu is not None:
            check_share(self, "nu")
        if self.labeller not in _LABELLERS:
            raise ValueError(f"labeller must be one of {list(_LABELLERS)}, not {self.labeller!r}.")

    def _nearest(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        workers = thread_count() if len(rows) > 10_000 else 1
        order = components.NORM_ORDER[self.kernel]
        return KDTree(points).query(rows, p=order, workers=workers)[1]

    def _label(self, ball: Ball, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that others will follow, and their clusters."""
        core, labeller = ball.enclosed, _LABELLERS[self.labeller]
        if "cone" not in self.labeller:
            return core, labeller(ball, rows[core])
        surface = ball.surface
        labels = labeller(ball, rows[surface])
        if not self.bounded_last:
            return surface, labels
        return core, labels[self._nearest(rows[surface], rows[core])]

    def _candidate_balls(self, rows: np.ndarray, nu: float) -> Iterator[Ball]:
        if self.gamma is not None:
            yield fit_ball(self, rows, nu)
            return
        rows = np.array(rows, float, order="C")
        for ball in secant_balls(self.kernel, rows, nu=nu, tolerance=self.tol):
            yield ball
            # With this many rows on the surface, narrower contours would only trace noise.
            if len(ball.surface) > min(len(ball.enclosed) / 2, 3 * len(rows) ** 0.5):
                return

    def _most_stable_ball(self, rows: np.ndarray) -> tuple[float, Ball]:
        by_count = defaultdict(list)
        for nu in _SEARCHED_NU if self.nu is None else (self.nu,):
            for ball in self._candidate_balls(rows, nu):
                by_count[_solid_clusters(self._label(ball, rows)[1])].append((nu, ball))

        def votes(count: int) -> tuple[float, int]:
            # Any data are one cluster at a wide enough kernel, so that finding counts for less.
            return len(by_count[count]) * {0: 0.0, 1: 0.25}.get(count, 1.0), count

        return by_count[max(by_count, key=votes)][0]


def _is_solid(labels: np.ndarray) -> np.ndarray:
    """For each cluster, whether it is more than a fragment."""
    counts = np.bincount(labels)
    return counts >= min(_LEAST_CLUSTER_SHARE * len(labels), counts.max())


def _solid_clusters(labels: np.ndarray) -> int:
    """How many clusters there are, or 0 if fragments hold a notable share of the rows."""
    solid = _is_solid(labels)
    return int(solid.sum()) if solid[labels].mean() > 1 - _LEAST_CLUSTER_SHARE else 0
