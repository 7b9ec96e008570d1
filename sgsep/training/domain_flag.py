"""The small description of its training rows that every saved model carries."""

from dataclasses import replace

import numpy as np

from sgsep.solvers.expansion import Expansion
from sgsep.solvers.kernels import Kernel
from sgsep.solvers.widths import ball_for_rejection

OUTSIDE_SHARE = 0.01
MOST_CENTRES = 30
# For a model whose flags nobody reads.
EVERYWHERE = Expansion(Kernel(), np.zeros((0, 1), np.float32), np.zeros(0), bias=1.0)


def describe_domain(scaled: np.ndarray, *, seed: int) -> Expansion:
    """A function that is negative for about 1% of rows like these, and for rows unlike them."""
    chosen = np.random.default_rng(seed).permutation(len(scaled))
    rows = np.ascontiguousarray(scaled[chosen[: round(MOST_CENTRES / OUTSIDE_SHARE)]])
    ball = ball_for_rejection(
        "rbf", rows, rejection=OUTSIDE_SHARE, nu=OUTSIDE_SHARE / 4, tolerance=1e-3
    )
    if len(rows) == len(scaled):
        return ball.expansion
    # Further rows would cost centres, but they can place the surface more exactly.
    surface = float(np.quantile(ball.depth(scaled), OUTSIDE_SHARE))
    return replace(ball.expansion, bias=ball.expansion.bias - surface + 1e-3)
