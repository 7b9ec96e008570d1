"""Online multiple kernel classification, after Hoi, Jin, Zhao and Yang."""

import sys
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import validate_data

from sgsep.estimators.base import FLOATS, BinaryClassifier, check_positive, check_share
from sgsep.solvers.kernels import Kernel
from sgsep.solvers.perceptrons import BLOCK_ROWS, Perceptrons, Rule
from sgsep.solvers.vote import Vote

KERNELS = {
    "linear": Kernel("linear"),
    "quadratic": Kernel("poly", degree=2),
    "cubic": Kernel("poly", degree=3),
    **{f"Gaussian 2^{p}": Kernel("rbf", 0.5 / 4.0**p) for p in range(-6, 7)},
}
_MODES = ("deterministic", "stochastic")
# The perceptrons of least weight store the most vectors, and would only slow prediction.
_LEAST_VOTING_WEIGHT = 1e-9
_HISTORY_BITS = 5


class OnlineMultipleKernel(BinaryClassifier):
    """A vote of 16 kernel perceptrons, whose weights fall by `discount` with each mistake.

    A "deterministic" `update` lets every perceptron learn from every row, and a "deterministic"
    `combination` lets every one vote. A "stochastic" one draws them by weight; `smoothing` is
    the share of an update's chances that is spread evenly. `budget` caps the vectors that each
    perceptron stores, by dropping its oldest. `predict` always uses the whole weighted vote.

    Each row is predicted before it is learned. `mistake_rate_` is the share of wrong or tied
    votes, and `kernel_mistakes_` counts what each perceptron was charged. `history_` holds the
    `mistake_rate` and the `weights` of the `kernels` after each of `seen` rows.
    """

    expansion_: Vote

    def __init__(
        self,
        *,
        update: str = "stochastic",
        combination: str = "deterministic",
        discount: float = 0.8,
        smoothing: float = 0.01,
        budget: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.update = update
        self.combination = combination
        self.discount = discount
        self.smoothing = smoothing
        self.budget = budget
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start afresh and make one pass in random order, since catalogs are often sorted."""
        rows, labels = validate_data(self, X, y, dtype=FLOATS)
        self._start(labels)
        order = self._random.permutation(len(rows))
        return self._learn(rows[order], labels[order])

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from these rows in their order. Give `classes` if the first rows have only one."""
        first = not hasattr(self, "expansion_")
        rows, labels = validate_data(self, X, y, dtype=FLOATS, reset=first)
        if first:
            self._start(labels if classes is None else np.asarray(classes))
        if not np.isin(labels, self.classes_).all():
            raise ValueError(f"y has labels other than the classes {self.classes_.tolist()}.")
        return self._learn(rows, labels)

    def _start(self, labels: np.ndarray) -> None:
        self._set_classes(labels)
        self._random = check_random_state(self.random_state)
        self._perceptrons = Perceptrons(tuple(KERNELS.values()), self.n_features_in_)
        # Each record is: rows seen, wrong votes, then each perceptron's mistakes.
        self._records = np.zeros((1, 2 + len(KERNELS)), np.int64)

    def _rule(self) -> Rule:
        check_share(self, "discount")
        check_share(self, "smoothing")
        if self.budget is not None:
            check_positive(self, "budget", whole=True)
        for name in ("update", "combination"):
            if getattr(self, name) not in _MODES:
                raise ValueError(f"{name} must be one of {_MODES}, not {getattr(self, name)!r}.")
        return Rule(
            float(self.discount),
            float(self.smoothing),
            self.update == "stochastic",
            self.combination == "stochastic",
            int(self.budget or sys.maxsize),
        )

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        rule, signs = self._rule(), np.where(labels == self.classes_[1], 1.0, -1.0)
        for block in gen_batches(len(rows), BLOCK_ROWS):
            draws = self._random.random((len(signs[block]), len(KERNELS)))
            self._record(*self._perceptrons.learn(rows[block], signs[block], draws, rule))

        seen, wrong, mistakes = self._records[:, 0], self._records[:, 1], self._records[:, 2:]
        weights = rule.beta ** (mistakes - mistakes.min(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        self.history_ = {
            "seen": seen,
            "mistake_rate": wrong / seen,
            "kernels": tuple(KERNELS),
            "weights": weights,
        }
        self.mistake_rate_ = float(wrong[-1] / seen[-1])
        self.kernel_mistakes_ = dict(zip(KERNELS, mistakes[-1].tolist(), strict=True))
        voters = np.flatnonzero(weights[-1] >= _LEAST_VOTING_WEIGHT).tolist()
        self.expansion_ = Vote(tuple(map(self._perceptrons.expansion, voters)), weights[-1, voters])
        return self

    def _record(self, wrong: np.ndarray, mistakes: np.ndarray) -> None:
        """Keep the last record, and those at round binary counts: 16 for each doubling."""
        added = np.column_stack([np.ones(len(wrong), int), wrong])
        totals = self._records[-1, :2] + added.cumsum(axis=0)
        records = np.vstack([self._records, np.hstack([totals, mistakes])])
        seen = records[:, 0]
        lowest_bit = seen & -seen
        self._records = records[(seen < lowest_bit << _HISTORY_BITS) | (seen == seen[-1])]
