"""The one quadratic program behind the SVM, the CVM, SVDD and the cutting-plane dual.

    minimise a'Qa / 2 - t'a   with   lower <= a <= upper   and   sum(a) held at its start
    Q_ij = s_i s_j k(x_i, x_j) + [i = j] ridge_i,   where s is `scales`

The residual is r = t - Qa. The gap is the largest r among rows that can rise, less the smallest
among rows that can fall; it is at most 0 at the optimum, where free rows share one r, the bias.

A large problem is solved by picking its worst violators, solving them as a smaller problem in
the same way, and updating every residual with one kernel expansion. The smallest problems go to
`smo`. Nesting does the work of shrinking, and no kernel values are kept between blocks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sgsep.solvers import smo
from sgsep.solvers.expansion import Expansion
from sgsep.solvers.kernels import Kernel
from sgsep.solvers.lanes import WIDTH
from sgsep.solvers.tiles import aligned_empty, to_tiles

_BLOCK_ROWS = 1024
_SHRINK = 4
_GAP_REDUCTION = 0.1
_SUB_ROUNDS = 30
_ROUNDING = 1e-13
_STEPS_PER_BLOCK_ROW = 20


@dataclass(frozen=True, eq=False)
class QuadraticProblem:
    """`rows` is C-ordered, and its dtype sets the precision. The vectors are float64."""

    kernel: Kernel
    rows: np.ndarray
    target: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    scales: np.ndarray | None = None
    ridge: np.ndarray | None = None

    def take(self, chosen: np.ndarray) -> "QuadraticProblem":
        vectors = (self.rows, self.target, self.lower, self.upper, self.scales, self.ridge)
        taken = [None if vector is None else vector.take(chosen, axis=0) for vector in vectors]
        return QuadraticProblem(self.kernel, *taken)  # type: ignore[arg-type]

    @cached_property
    def tiles(self) -> np.ndarray:
        return to_tiles(self.rows, self.rows.dtype)

    def multiply(self, vector: np.ndarray) -> np.ndarray:
        """Q times a vector, at a cost set by how many of its entries are not 0."""
        used = np.flatnonzero(vector != 0)
        weights = vector[used] if self.scales is None else vector[used] * self.scales[used]
        expansion = Expansion(self.kernel, self.rows[used], weights)
        product = expansion.on_tiles(self.tiles)[: len(vector)]
        if self.scales is not None:
            product *= self.scales
        if self.ridge is not None:
            product += self.ridge * vector
        return product


@dataclass(frozen=True, eq=False)
class Solution:
    coefficients: np.ndarray
    residual: np.ndarray
    bias: float
    objective: float
    gap: float
    steps: int
    converged: bool


def solve_qp(
    problem: QuadraticProblem,
    start: np.ndarray,
    *,
    tolerance: float,
    residual: np.ndarray | None = None,
    most_steps: int | None = None,
) -> Solution:
    """Solve from a feasible `start`, whose `residual` saves an expansion if it is known."""
    a = np.array(start, float)
    r = problem.target - problem.multiply(a) if residual is None else np.array(residual, float)
    if most_steps is None:
        most_steps = max(10_000_000, 200 * len(a))
    steps = _descend(problem, a, r, tolerance, most_steps, most_steps)
    # A row left a rounding error short of its bound would count as free, and would set the bias.
    for bound in (problem.lower, problem.upper):
        np.copyto(a, bound, where=np.abs(a - bound) < _ROUNDING * np.abs(a).max())
    rising, falling = _candidates(problem, a, r)
    ends = np.array([rising.max(), falling.min()])
    free = (a > problem.lower) & (a < problem.upper)
    limits = r[free] if free.any() else ends[np.isfinite(ends)]
    bias = limits.mean() if len(limits) else 0.0
    gap = float(ends[0] - ends[1])
    objective = -0.5 * float(np.sum(a * (problem.target + r)))
    return Solution(a, r, float(bias), objective, gap, steps, gap <= tolerance)


def _candidates(
    problem: QuadraticProblem, a: np.ndarray, r: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return np.where(a < problem.upper, r, -np.inf), np.where(a > problem.lower, r, np.inf)


def _descend(
    problem: QuadraticProblem,
    a: np.ndarray,
    r: np.ndarray,
    tolerance: float,
    most_steps: int,
    most_rounds: int,
) -> int:
    """Improve `a` and `r` in place, and return the SMO steps taken."""
    steps = 0
    chosen = np.arange(0)
    for _ in range(most_rounds):
        rising, falling = _candidates(problem, a, r)
        gap = rising.max() - falling.min()
        if not gap > tolerance or steps >= most_steps:
            break
        chosen = _choose(rising, falling, chosen)
        part, part_a, part_r = problem.take(chosen), a[chosen], r[chosen]
        goal = max(0.8 * tolerance, _GAP_REDUCTION * gap)
        if len(chosen) <= _BLOCK_ROWS:
            taken = _solve_block(part, part_a, part_r, goal, most_steps - steps)
        else:
            taken = _descend(part, part_a, part_r, goal, most_steps - steps, _SUB_ROUNDS)
        if not taken:
            break
        steps += taken
        change = np.zeros(len(a))
        change[chosen] = part_a - a[chosen]
        a[chosen] = part_a
        r -= problem.multiply(change)
    return steps


def _choose(rising: np.ndarray, falling: np.ndarray, previous: np.ndarray) -> np.ndarray:
    """The rows most eager to rise or fall, and the last round's free rows, which stop zigzags."""
    count = len(rising)
    if count <= _BLOCK_ROWS:
        return np.arange(count)
    size = count // _SHRINK
    # A part that could not hold the free rows would be polished against residuals soon to change.
    if size < 2 * _BLOCK_ROWS or size < np.count_nonzero(rising == falling):
        size = _BLOCK_ROWS
    kept = previous[rising[previous] == falling[previous]]
    if len(kept) > size // 2:
        kept = kept[np.linspace(0, len(kept) - 1, size // 2).astype(int)]
    half = (size - len(kept)) // 2
    chosen = np.zeros(count, bool)
    chosen[kept] = True
    chosen[np.argpartition(-rising, half)[:half]] = True
    chosen[np.argpartition(falling, half)[:half]] = True
    return np.flatnonzero(chosen)


def _solve_block(
    block: QuadraticProblem, a: np.ndarray, r: np.ndarray, tolerance: float, most_steps: int
) -> int:
    size, tiles = len(a), block.tiles
    state = aligned_empty((smo.PLANES, len(tiles), WIDTH), tiles.dtype)
    planes = state.reshape(smo.PLANES, -1)
    planes[:] = 0
    # Only differences of residuals matter, and small numbers keep more of them in float32.
    planes[smo.RESIDUAL, :size] = r - r.mean()
    scales = 1 if block.scales is None else block.scales
    diagonal = block.kernel.diagonal(block.rows) * scales**2
    planes[smo.DIAGONAL, :size] = diagonal if block.ridge is None else diagonal + block.ridge
    planes[smo.SCALE, :size] = scales
    return smo.optimise_block(
        block.kernel.code,
        tiles,
        block.rows,
        block.lower,
        block.upper,
        a,
        state,
        aligned_empty((size, len(tiles), WIDTH), tiles.dtype),
        np.full(size, -1),
        tolerance,
        min(most_steps, _STEPS_PER_BLOCK_ROW * _BLOCK_ROWS),
    )
