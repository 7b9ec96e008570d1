"""Support vector domain description, after Tax and Duin."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sgsep.estimators.base import FLOATS, check_positive, check_share, warn_unconverged
from sgsep.estimators.kernel_choice import choose_kernel, in_working_precision
from sgsep.solvers.ball import Ball, enclosing_ball
from sgsep.solvers.widths import ball_for_rejection


def fit_ball(estimator: Any, rows: np.ndarray, nu: float) -> Ball:
    """The ball for the estimator's own kernel parameters and `tol`."""
    kernel = choose_kernel(estimator, rows)
    rows = in_working_precision(rows, kernel, tolerance=estimator.tol, largest_weight=1.0)
    return enclosing_ball(kernel, rows, nu=nu, tolerance=estimator.tol)


def check_radial(estimator: Any) -> None:
    if estimator.kernel not in ("rbf", "laplacian"):
        raise ValueError(f"kernel must be 'rbf' or 'laplacian' here, not {estimator.kernel!r}.")


class DomainDescription(OutlierMixin, BaseEstimator):
    """The smallest ball in feature space that leaves out at most a share `nu` of the rows.

    With the "rbf" or "laplacian" kernel this is scikit-learn's `OneClassSVM`, and the parameters
    mean the same. `rejection`, if given, replaces `gamma` by the narrowest width whose
    `expected_rejection_` is no higher. If no width reaches it, the widest is used.

    `expected_rejection_` is #SV / n, an estimate of the share of new rows that will be rejected.
    `dual_coef_` lies in (0, 1] and sums to nu n. `squared_radius_` and `gamma_` give the ball.
    """

    def __init__(
        self,
        *,
        nu: float = 0.05,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        rejection: float | None = None,
        tol: float = 1e-3,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.rejection = rejection
        self.tol = tol

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        check_positive(self, "tol")
        check_share(self, "nu")
        rows = validate_data(self, X, dtype=FLOATS)
        if self.rejection is None:
            ball = fit_ball(self, rows, self.nu)
        else:
            check_share(self, "rejection")
            check_radial(self)
            if self.rejection <= self.nu:
                raise ValueError(f"rejection ({self.rejection}) must be above nu ({self.nu}).")
            ball = ball_for_rejection(
                self.kernel,
                np.array(rows, float, order="C"),
                rejection=self.rejection,
                nu=self.nu,
                tolerance=self.tol,
            )
        self.ball_, self.gamma_ = ball, ball.expansion.kernel.gamma
        self.support_ = np.flatnonzero(ball.coefficients)
        self.support_vectors_ = rows[self.support_]
        self.dual_coef_ = ball.expansion.weights[None, :]
        self.offset_, self.squared_radius_ = -ball.expansion.bias, ball.squared_radius
        self.expected_rejection_, self.converged_ = ball.support_share, ball.converged
        if not ball.converged:
            warn_unconverged(self, f"the gap is {ball.gap:.3g}")
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Positive inside the ball, negative outside."""
        check_is_fitted(self)
        return self.ball_.depth(validate_data(self, X, dtype=FLOATS, reset=False))

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        return self.decision_function(X) + self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """1 inside the ball, -1 outside."""
        return np.where(self.decision_function(X) >= 0, 1, -1)
