"""The Core Vector Machine: a squared-hinge SVM solved as a smallest-ball problem on a core set.

    minimise alpha'Q alpha   with   alpha >= 0,  sum(alpha) = 1
    Q_ij = y_i y_j (k(x_i, x_j) + 1) + [i = j] / C_i

With v = alpha'Q alpha and u = alpha / v, the machine is f(x) = sum_i u_i y_i (k(x, x_i) + 1).
Row j has margin (Qu)_j, which is y_j f(x_j) outside the core set, and the row of least margin
is the furthest from the ball's centre. The search stops once every margin reaches 1 - tau.
"""

from dataclasses import dataclass

import numpy as np

from sgsep.solvers.expansion import Expansion
from sgsep.solvers.kernels import Kernel
from sgsep.solvers.qp import QuadraticProblem, solve_qp
from sgsep.solvers.squared_hinge import minimise_squared_hinge

_FIRST_SAMPLE = 512
_ROUGH_GAP = 0.2
# The QP's gap spans margins on both sides of 1, and tau counts only those below. Where this
# allowance leaves the search stuck, it is halved.
_GAP_PER_TAU = 1.5
# Rows this close to violating join the core set early, which spares whole passes.
_NEAR_MARGIN = 1.01


@dataclass(frozen=True, eq=False)
class CoreSet:
    """`u` has an entry for every row; the core set is where it is positive."""

    u: np.ndarray
    expansion: Expansion
    tau: float
    rounds: int
    converged: bool


def solve_core_set(
    kernel: Kernel,
    rows: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    *,
    tau: float,
    epsilon: float | None,
    most_rounds: int,
) -> CoreSet:
    """Search a growing sample of `rows`, which must be in random order, and at last all of them.

    `epsilon`, if given, replaces `tau` by the rule that no row lies beyond (1 + epsilon) radii.
    """
    u, margins = np.zeros(len(rows)), np.zeros(len(rows))
    core = np.unique([signs.argmax(), signs.argmin()])
    eta = 0.0 if epsilon is None else np.max(kernel.diagonal(rows) + 1 + 1 / costs)
    samples = [len(rows)]
    while samples[0] // 2 > max(_FIRST_SAMPLE, core.max()):
        samples.insert(0, samples[0] // 2)
    expansion = Expansion(kernel, rows[:0], u[:0], 0.0, np.zeros(rows.shape[1]))
    is_linear, rounds, searched, gap_per_tau = kernel.name == "linear", 0, 0, _GAP_PER_TAU
    while True:
        # Exactness is wasted while many rows are still to join.
        is_exact = rounds > len(samples)
        part, before = (rows.take(core, axis=0), signs[core], costs[core]), u[core]
        if is_linear:
            solved = _solve_primal(*part, expansion)
        else:
            gap = min(gap_per_tau * tau, _ROUGH_GAP) if is_exact else _ROUGH_GAP
            solved = _solve_dual(kernel, *part, before, margins[core], gap)
        u[core], margins[core], expansion = solved
        change = _machine(kernel, part[0], (u[core] - before) * signs[core])

        rounds += 1
        last, known = rounds >= most_rounds, searched
        searched = len(rows) if last or rounds >= len(samples) else samples[rounds - 1]
        others = np.delete(np.arange(searched), core)
        if known == searched and len(change.weights) < len(expansion.weights):
            margins[others] += signs[others] * change(rows.take(others, axis=0))
        else:
            margins[others] = signs[others] * expansion(rows.take(others, axis=0))

        # The dual is solved inexactly, and only this multiple of u is alpha / v.
        scale = 1.0 if is_linear else float(u.sum() / np.sum(u * margins))
        if epsilon is not None:
            tau = (epsilon + epsilon**2 / 2) * (eta * scale * u.sum() - 1)
        reached = max(1 - scale * float(margins.min()), 0.0)
        if searched == len(rows) and (reached <= tau or last):
            machine = expansion if is_linear else _machine(kernel, rows, scale * u * signs)
            return CoreSet(scale * u, machine, reached, rounds, bool(reached <= tau))
        if is_exact and not len(change.weights):
            gap_per_tau /= 2
        core = np.flatnonzero((u[:searched] > 0) | (margins[:searched] < _NEAR_MARGIN))


def _machine(kernel: Kernel, rows: np.ndarray, weights: np.ndarray) -> Expansion:
    """sum_i weights_i (k(x, x_i) + 1)."""
    used = np.flatnonzero(weights)
    return Expansion(kernel, rows.take(used, axis=0), weights[used], weights.sum())


def _solve_dual(
    kernel: Kernel,
    rows: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    u: np.ndarray,
    margins: np.ndarray,
    gap: float,
) -> tuple[np.ndarray, np.ndarray, Expansion]:
    """Minimise u'Qu / 2 - sum(u), in the SVM's variables a = y u.

    One step can then raise two neighbours of opposite classes, so a fifth as many are needed.
    A last variable, -b, keeps the QP's sum at 0. It has no kernel, and its ridge supplies b^2 / 2.
    """
    a = u * signs
    problem = QuadraticProblem(
        kernel,
        np.vstack([rows, rows[:1]]),
        target=np.append(signs, 0),
        lower=np.append(np.where(signs > 0, 0, -np.inf), -np.inf),
        upper=np.append(np.where(signs > 0, np.inf, 0), np.inf),
        scales=np.append(np.ones(len(a)), 0),
        ridge=np.append(1 / costs, 1),
    )
    residual = np.append(signs * (1 - margins), 0) + a.sum()
    solution = solve_qp(problem, np.append(a, -a.sum()), tolerance=gap, residual=residual)
    a, residual = solution.coefficients[:-1], solution.residual
    return np.abs(a), 1 - signs * (residual[:-1] - residual[-1]), _machine(kernel, rows, a)


def _solve_primal(
    rows: np.ndarray, signs: np.ndarray, costs: np.ndarray, start: Expansion
) -> tuple[np.ndarray, np.ndarray, Expansion]:
    """The same optimum for the linear kernel, through d + 1 unknowns instead of one per row."""
    expansion, margins = minimise_squared_hinge(rows, signs, costs, start)
    return costs * np.maximum(1 - margins, 0), np.maximum(margins, 1), expansion
