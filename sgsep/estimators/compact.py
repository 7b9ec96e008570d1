"""A small kernel machine that gives probabilities and is quick to apply."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import check_random_state

from sgsep.estimators.base import BinaryClassifier, check_positive
from sgsep.solvers.committee import Committee
from sgsep.solvers.hinge import hinge_problem
from sgsep.solvers.kernels import Kernel
from sgsep.solvers.qp import solve_qp
from sgsep.solvers.refinement import Examples, Schedule, refine
from sgsep.solvers.threads import map_threads, serial_blas

_SVM_ROWS = 3000
_STATISTICS_ROWS = 20_000
_MOST_RANK = 10
_ALL_CENTRES = 360  # Over all members. It sets the cost of scoring.
_MOST_MEMBERS = 8
_START_GAMMA = 2.5
_WHITENING_FLOOR = 1.0
_TYPICAL_ROWS_PER_FEATURE = 5000


class CompactSVM(BinaryClassifier):
    """f(x) = the mean over members of sum_j w_j exp(-|Ax - c_j|^2) + v.x + b, as log-odds.

    Each member starts its centres c_j at support vectors of an RBF SVM. The centres, the weights
    w_j, the metric A and the linear term are then refined together under logistic loss.
    `n_members`, `n_centres` (for each member), the length of training and the regularisation
    follow the number of rows per feature. `breadth` then multiplies each member's centres, and the
    cost of scoring. Features are standardised inside.
    """

    def __init__(
        self,
        *,
        n_members: int | None = None,
        n_centres: int | None = None,
        breadth: int = 1,
        class_weight: dict[Any, float] | str | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_members = n_members
        self.n_centres = n_centres
        self.breadth = breadth
        self.class_weight = class_weight
        self.random_state = random_state

    @serial_blas()
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        given = [name for name in ("n_members", "n_centres") if getattr(self, name) is not None]
        check_positive(self, *given, "breadth", whole=True)
        training = self._training_set(X, y, sample_weight)
        weights = training.weights / training.weights.mean()
        origin, whitening, stretch = _whitening(training.rows[:_STATISTICS_ROWS])
        rows = (training.rows - origin) @ whitening.astype(origin.dtype)
        examples = Examples(rows, training.signs, weights)
        rows = examples.rows
        support = _support_vectors(rows, training.signs, weights)
        size = len(rows) / rows.shape[1] / _TYPICAL_ROWS_PER_FEATURE
        centres = self.n_centres or int(
            np.clip(80 * size**0.45, _ALL_CENTRES // _MOST_MEMBERS, 108)
        )
        members = self.n_members or int(np.clip(_ALL_CENTRES // centres, 1, _MOST_MEMBERS))
        centres *= self.breadth
        schedule = Schedule(
            steps=int(np.clip(5500 * size**0.75, 200, 15_000)),
            noise=0.02 * size**-0.4 * stretch,
            weight_decay=0.035 * size**-0.3,
        )
        rank = min(rows.shape[1], _MOST_RANK)
        spread = float(rows[:_STATISTICS_ROWS].var(axis=0).mean()) or 1.0

        def fit_member(rng: np.random.Generator) -> Committee:
            rotation = np.linalg.qr(rng.normal(size=(rows.shape[1], rank)))[0].T
            return refine(
                examples,
                metric=rotation * np.sqrt(_START_GAMMA / (rank * spread)),
                starts=rng.choice(support, centres, replace=len(support) < centres),
                schedule=schedule,
                rng=rng,
            )

        seed: Any = self.random_state
        if not isinstance(seed, Integral | np.random.Generator):
            seed = check_random_state(seed).randint(2**31)
        seeds = np.random.default_rng(seed).spawn(members)
        self.expansion_ = _average(map_threads(fit_member, seeds), origin, whitening)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        log_odds = self.decision_function(X)
        return expit(np.column_stack([-log_odds, log_odds]))


def _whitening(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, a matrix that standardises and partly decorrelates, and its stretch by axis.

    Full whitening would blow up the directions that hold only noise.
    """
    mean, deviation = rows.mean(axis=0, dtype=float), rows.std(axis=0, dtype=float)
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=np.ptp(rows, axis=0) > 0)
    standard = (rows - mean) * scale
    variances, axes = np.linalg.eigh(standard.T @ standard / len(rows))
    stretch = 1 / np.sqrt(variances + _WHITENING_FLOOR)
    return mean.astype(rows.dtype), scale[:, None] * axes * stretch, stretch


def _support_vectors(rows: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The row numbers of the support vectors of a rough SVM, on a sample that has both classes."""
    sample = np.union1d(np.arange(len(rows))[:_SVM_ROWS], [signs.argmin(), signs.argmax()])
    kernel = Kernel("rbf", 2 / rows.shape[1])
    problem = hinge_problem(kernel, rows[sample], signs[sample], 10 * weights[sample])
    return sample[solve_qp(problem, np.zeros(len(sample)), tolerance=0.1).coefficients != 0]


def _average(fits: list[Committee], origin: np.ndarray, whitening: np.ndarray) -> Committee:
    """The mean of single members, acting on rows as they were before whitening."""
    members = [member for fit in fits for member in fit.members]
    return Committee(
        origin,
        (np.concatenate([fit.metrics for fit in fits]) @ whitening.T).astype(np.float32),
        tuple(replace(member, weights=member.weights / len(fits)) for member in members),
        replace(
            fits[0].linear,
            linear=whitening @ np.array([fit.linear.linear for fit in fits]).mean(axis=0),
            bias=float(np.mean([fit.linear.bias for fit in fits])),
        ),
    )
