import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from sgsep import CoreVectorMachine
from sgsep.solvers import core_set

X, Y = load_breast_cancer(return_X_y=True)
X = scale(X)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "linear"])
def test_matches_the_dual_solved_on_all_rows(kernel):
    signs, weights = 2.0 * Y[:300] - 1, np.linspace(0.5, 2, 300)
    matrix = pairwise_kernels(X, X[:300], kernel, filter_params=True, gamma=1 / 30, coef0=1) + 1
    factor = np.linalg.cholesky(np.outer(signs, signs) * matrix[:300] + np.diag(0.1 / weights))
    u, _ = nnls(factor.T, np.linalg.solve(factor, np.ones(300)))
    model = CoreVectorMachine(C=10, kernel=kernel, gamma=1 / 30, coef0=1, tol=1e-9)
    model.fit(X[:300], Y[:300], weights)
    np.testing.assert_allclose(model.decision_function(X), matrix @ (u * signs), atol=1e-6)
    np.testing.assert_array_equal(model.support_, np.flatnonzero(u > 0))


def test_the_linear_machine_is_liblinear_with_squared_hinge():
    rows, labels = make_classification(20_000, 8, class_sep=2, random_state=0)
    ours = CoreVectorMachine(C=10, kernel="linear", tol=1e-8).fit(rows, labels)
    theirs = LinearSVC(C=5, tol=1e-12, dual=False).fit(rows, labels)
    np.testing.assert_allclose(
        ours.decision_function(rows), theirs.decision_function(rows), atol=1e-5
    )
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert len(ours.support_) < len(rows) / 2


def test_the_reported_tau_holds_for_rows_that_the_samples_missed():
    rows, labels = make_classification(8000, 5, class_sep=2, random_state=1)
    model = CoreVectorMachine(C=10, tol=0.01).fit(rows, labels)
    margins = (2 * labels - 1) * model.decision_function(rows)
    margins[model.support_] += np.abs(model.dual_coef_[0]) / 10
    assert 1 - margins.min() == pytest.approx(model.tau_, abs=1e-3)
    assert model.tau_ <= 0.01


@pytest.mark.parametrize("shift", [0.0, 2.0])
def test_a_core_set_of_several_blocks_meets_tau_in_single_precision(shift):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, 4))
    signs = np.sign(np.sin(2 * rows[:, 0]) + rows[:, 1] + rng.normal(size=len(rows)) - shift)
    model = CoreVectorMachine(C=10, gamma=0.25, tol=1e-3).fit(rows, signs)
    assert model.expansion_.centres.dtype == np.float32
    assert len(model.support_) > 1500
    weights = model.dual_coef_[0]
    margins = signs * ((pairwise_kernels(rows, model.support_vectors_, "rbf") + 1) @ weights)
    margins[model.support_] += np.abs(weights) / 10
    assert 1 - margins.min() == pytest.approx(model.tau_, abs=2e-4)
    assert model.tau_ <= 1e-3
    assert np.abs(weights) @ margins[model.support_] == pytest.approx(np.abs(weights).sum(), 1e-5)


@pytest.mark.parametrize("epsilon", [1e-2, 1e-6])
def test_epsilon_keeps_every_row_within_the_enlarged_ball(epsilon):
    model = CoreVectorMachine(C=100, gamma=1 / 30, epsilon=epsilon).fit(X, Y)
    signs = 2.0 * Y - 1
    q = np.outer(signs, signs) * (pairwise_kernels(X, metric="rbf") + 1) + np.eye(len(X)) / 100
    alpha = np.zeros(len(X))
    alpha[model.support_] = np.abs(model.dual_coef_[0]) / np.abs(model.dual_coef_).sum()
    v, eta = alpha @ q @ alpha, q.diagonal().max()
    assert np.max(v - 2 * q @ alpha + eta) <= (1 + epsilon) ** 2 * (eta - v)
    assert (model.tau_ > 0.01) == (epsilon == 1e-2)


def test_a_core_set_that_is_solved_too_loosely_is_solved_again(monkeypatch):
    monkeypatch.setattr(core_set, "_GAP_PER_TAU", 100)
    assert CoreVectorMachine(C=10, tol=1e-3).fit(X, Y).tau_ <= 1e-3


def test_says_when_it_did_not_converge():
    with pytest.warns(ConvergenceWarning, match="tau is"):
        assert not CoreVectorMachine(max_iter=1).fit(X, Y).converged_
