"""The linear machines, exact leave-one-out and the online learner against scikit-learn.

Run alone (python -m benchmarks.toolkit), it prints the tables of docs/toolkit.md.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.svm import SVC, LinearSVC

from benchmarks.catalogs import Rows, labelled, scaled, simulated
from benchmarks.harness import Comparison, best_time
from sgsep.estimators.cvm import CoreVectorMachine
from sgsep.estimators.drift import choose_window
from sgsep.estimators.error_estimates import leave_one_out
from sgsep.estimators.linear import LinearSVM
from sgsep.estimators.omkc import KERNELS, OnlineMultipleKernel
from sgsep.estimators.svm import SupportVectorMachine
from sgsep.solvers.expansion import Expansion

RBF = {"C": 10, "gamma": "auto"}
MODES = ("deterministic", "stochastic")
CATALOGS = ("cfhtlens", "splus", "sdss_compact")


def cases() -> Iterator[Comparison]:
    X, y = scaled(simulated(10**7))
    yield from _linear_machines(X[::10].copy(), y[::10])
    for step in (100, 1):
        rows = X[::step].copy(), y[::step]
        seconds = best_time(partial(LinearSVM().fit, *rows))
        note = f"{seconds / len(rows[1]) * 1e6:.2f} s per million rows"
        yield Comparison("LinearSVM fit", f"simulated, {len(rows[1]):,} rows", seconds, note=note)
    X, y = _shuffled("cfhtlens", seed=0)
    yield _leave_one_out(X[:2000], y[:2000])
    yield from _online_pass(X, y)


def _linear_machines(X: np.ndarray, y: np.ndarray) -> Iterator[Comparison]:
    def objective(model: LinearSVM | LinearSVC) -> float:
        slacks = np.maximum(1 - np.where(y, 1, -1) * model.decision_function(X), 0)
        return (np.sum(model.coef_**2) + model.intercept_[0] ** 2) / 2 + slacks.sum()

    data, optimum = f"simulated, {len(y):,} rows", objective(LinearSVM(tol=1e-6).fit(X, y))
    # LIBLINEAR's tolerance is loosened to stop it no later than about 0.1% from the optimum.
    pair = LinearSVM(), LinearSVC(loss="hinge", tol=2, random_state=0)
    seconds, peer_seconds = (best_time(partial(each.fit, X, y)) for each in pair)
    excess = (objective(each) / optimum - 1 for each in pair)
    note = "objective {:.3%} above the optimum against {:.3%}".format(*excess)
    yield Comparison("LinearSVM fit", data, seconds, "LinearSVC, tol=2", peer_seconds, note)

    pair = CoreVectorMachine(kernel="linear", C=2), LinearSVC(C=1)
    seconds, peer_seconds = (best_time(partial(each.fit, X, y)) for each in pair)
    note = "training accuracy {:.4%} against {:.4%}".format(*(each.score(X, y) for each in pair))
    yield Comparison("Linear CVM fit", data, seconds, "LinearSVC", peer_seconds, note)


def _leave_one_out(X: np.ndarray, y: np.ndarray) -> Comparison:
    seconds = best_time(lambda: leave_one_out(SupportVectorMachine(**RBF).fit(X, y), X, y))
    refit_seconds = [
        best_time(partial(SVC(**RBF).fit, np.delete(X, row, axis=0), np.delete(y, row)), most=3)
        for row in range(20)
    ]
    return Comparison(
        "Exact leave-one-out",
        f"cfhtlens, {len(y):,} rows",
        seconds,
        "SVC, refitted for each row",
        float(np.mean(refit_seconds)) * len(y),
        f"the peer's time is scaled up from {len(refit_seconds)} refits",
    )


def _online_pass(X: np.ndarray, y: np.ndarray) -> Iterator[Comparison]:
    peer_seconds = best_time(partial(SVC(**RBF).fit, X, y))
    for update in MODES:
        seconds = best_time(partial(OnlineMultipleKernel(update=update).fit, X, y))
        yield Comparison(f"OMKC pass, {update} update", "cfhtlens", seconds, "SVC", peer_seconds)


def mistake_rates(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """The share of rows that each online learner gets wrong in one pass."""
    learners = {
        (update, combination): OnlineMultipleKernel(update=update, combination=combination)
        for update in MODES
        for combination in MODES
    }
    rates = {
        "/".join(name): each.partial_fit(X, y).mistake_rate_ for name, each in learners.items()
    }
    # With deterministic updates, each kernel's perceptron learns just as it would alone.
    alone, tenth = learners[MODES[0], MODES[0]].kernel_mistakes_, len(y) // 10
    trial = OnlineMultipleKernel(update=MODES[0]).fit(X[:tenth], y[:tenth]).kernel_mistakes_
    return rates | {
        "linear": alone["linear"] / len(y),
        "uniform": _uniform_kernel_mistakes(X.astype(float), np.where(y, 1.0, -1.0)) / len(y),
        "validated": alone[min(trial, key=trial.__getitem__)] / len(y),
        "best in hindsight": min(alone.values()) / len(y),
    }


def _uniform_kernel_mistakes(X: np.ndarray, signs: np.ndarray, block: int = 256) -> int:
    """A perceptron whose kernel is the sum of all sixteen."""
    stored: list[int] = []
    for first in range(0, len(X), block):
        rows = X[first : first + block]
        values = sum(Expansion(k, X[stored], signs[stored])(rows) for k in KERNELS.values())
        matrix = sum(kernel.matrix(rows, rows) for kernel in KERNELS.values())
        for i, sign in enumerate(signs[first : first + block]):
            if sign * values[i] <= 0:
                stored.append(first + i)
                values += sign * matrix[i]
    return len(stored)


def drift_outcome(jump_night: int | None, estimate: str, seed: int) -> tuple[float, float, float]:
    """The share of rows kept, and the errors on unseen late nights of the window and of all."""
    sample = simulated(60_000, seeing_jump_night=jump_night, seed=seed)
    (X, y), night = scaled(sample), sample.extras["night"]
    training = np.flatnonzero(sample.rows % 5 == 0)
    unseen = (sample.rows % 5 > 0) & (night >= 9)
    svm = SupportVectorMachine(**RBF)
    window = choose_window(svm, X[training], y[training], night[training], estimate=estimate)
    kept, whole = (
        1 - svm.fit(X[rows], y[rows]).score(X[unseen], y[unseen])
        for rows in (training[window.rows], training)
    )
    return len(window.rows) / len(training), kept, whole


def _shuffled(name: str, *, seed: int) -> Rows:
    X, y = scaled(labelled(name))
    order = np.random.default_rng(seed).permutation(len(y))
    return X[order], y[order]


if __name__ == "__main__":
    for name in CATALOGS:
        orders = [mistake_rates(*_shuffled(name, seed=seed)) for seed in range(3)]
        for learner in orders[0]:
            print(f"{name}, {learner}: {np.mean([rates[learner] for rates in orders]):.2%}")
    for jump_night in (9, None):
        for estimate in ("span", "xi-alpha"):
            means = np.mean([drift_outcome(jump_night, estimate, seed) for seed in range(8)], 0)
            outcome = "kept {:.0%}, error {:.2%} against {:.2%}".format(*means)
            print(f"simulated, jump on night {jump_night}, {estimate}: {outcome}")
