"""Error estimates from one SVM fit, for the report and for tuning, at a bounded cost."""

from collections.abc import Callable

import numpy as np

from sgsep.estimators.error_estimates import gacv, leave_one_out, radius_margin, span, xi_alpha
from sgsep.estimators.svm import SupportVectorMachine
from sgsep.evaluation.validation import ErrorEstimate
from sgsep.features.subsample import draw_both_classes

# Leave-one-out refits once for most support vectors, so its cost grows faster than the rows.
MOST_ROWS = 2000

CRITERIA: dict[str, Callable[[SupportVectorMachine, np.ndarray, np.ndarray], float]] = {
    "leave-one-out": lambda *fit: leave_one_out(*fit).error,
    "span": lambda *fit: span(*fit).error,
    "xi-alpha": lambda *fit: xi_alpha(*fit, rho=1).error,
    "gacv": gacv,
    "radius-margin": radius_margin,
}


def tuning_score(
    criterion: str, scaled: np.ndarray, is_member: np.ndarray, *, C: float, gamma: float, seed: int
) -> float:
    """How well an RBF machine does by one of `CRITERIA`. Lower is better."""
    chosen = draw_both_classes(is_member, MOST_ROWS, seed=seed)
    training = scaled[chosen], is_member[chosen]
    return CRITERIA[criterion](SupportVectorMachine(C=C, gamma=gamma).fit(*training), *training)


def one_fit_estimates(
    svm: SupportVectorMachine, scaled: np.ndarray, is_member: np.ndarray, *, seed: int
) -> tuple[tuple[ErrorEstimate, ...], str]:
    """Leave-one-out and xi-alpha for `svm`, and a note on their rows.

    If it is fitted, it must be to all these rows, and they at most `MOST_ROWS`.
    """
    chosen = draw_both_classes(is_member, MOST_ROWS, seed=seed)
    training = scaled[chosen], is_member[chosen]
    fitted = svm if hasattr(svm, "expansion_") else svm.fit(*training)
    estimates = tuple(
        ErrorEstimate(name, found.error, found.completeness, found.contamination, is_bound)
        for name, found, is_bound in [
            ("leave-one-out", leave_one_out(fitted, *training), False),
            ("xi-alpha", xi_alpha(fitted, *training), True),
        ]
    )
    rows = f"all {len(is_member):,} labelled rows"
    if len(chosen) < len(is_member):
        rows = f"a random {len(chosen):,} of the {len(is_member):,} labelled rows"
    return estimates, (
        f"Leave-one-out and xi-alpha describe one SVM fitted to {rows}, cut at its own boundary. "
        "They hold no sky out."
    )
