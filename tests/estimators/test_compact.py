import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import expit

from sgsep import CompactSVM
from sgsep.solvers import logistic_steps as steps
from sgsep.solvers.kernels import Kernel
from sgsep.solvers.refinement import _draw_batches, _scratch
from sgsep.solvers.threads import set_threads


def ring(rows, seed):
    """Rows, labels and the true probabilities, with two features that say nothing."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    truth = expit(4 * (np.hypot(X[:, 0], X[:, 1]) - 1.2))
    return X * [1, 1000, 1e-3, 1] + [1e7, 0, 0, 0], rng.random(rows) < truth, truth


@pytest.fixture(scope="module")
def model():
    return CompactSVM().fit(*ring(6000, 0)[:2])


def test_recovers_known_probabilities_from_unscaled_features(model):
    X, _, truth = ring(3000, 1)
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.03


def test_the_committee_is_the_stated_formula(model):
    X, committee = ring(100, 1)[0], model.expansion_
    centred = X - committee.origin
    expected = centred @ committee.linear.linear + committee.linear.bias
    for metric, member in zip(committee.metrics, committee.members, strict=True):
        expected += np.exp(-(cdist(centred @ metric.T, member.centres) ** 2)) @ member.weights
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-4)


def test_a_seed_fixes_the_model_whatever_the_threads_and_row_order(model):
    X, y, _ = ring(6000, 0)
    try:
        set_threads(1)
        again = CompactSVM().fit(X[::-1], y[::-1])
    finally:
        set_threads(None)
    np.testing.assert_array_equal(again.decision_function(X), model.decision_function(X))


def test_class_weights_shift_the_odds(model):
    X, y, _ = ring(6000, 0)
    weighted = CompactSVM(class_weight={True: 4}).fit(X, y)
    shift = weighted.decision_function(X) - model.decision_function(X)
    assert np.median(shift) == pytest.approx(np.log(4), abs=0.25)


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    table = np.c_[rng.normal(size=(256, 3)), rng.integers(2, size=256), rng.random(256)]
    state = np.zeros((steps.STATE_ROWS, 1, 64), "f4")
    state[steps.VALUE] = rng.normal(0, 0.5, 64)

    def split(vector):
        return steps.Parameters(
            vector[:12].reshape(3, 4), vector[12:22].reshape(5, 2), vector[22:27]
        )

    def loss(vector):
        matrix, centres, weights = split(vector)
        z = np.c_[table[:, :3], np.ones(256)] @ matrix.T
        f = np.exp(-(cdist(z[:, :2], centres) ** 2)) @ weights + z[:, 2]
        return (np.logaddexp(0, f) - table[:, 3] * f) @ table[:, 4]

    now, slope = state[steps.VALUE, 0], state[steps.GRADIENT, 0]
    batch, no_noise = (
        np.arange(256)[None],
        (np.zeros((12, 64), "f4"), np.zeros(1, int), np.zeros(3, "f4")),
    )
    rows, pulls = table[:, :3].astype("f4"), ((2 * table[:, 3] - 1) * table[:, 4]).astype("f4")
    steps.take_steps(
        Kernel().code, rows, pulls, batch, np.zeros(1), *no_noise, state,
        split(now), split(slope), _scratch(3, 2, 5),
    )  # fmt: skip
    np.testing.assert_allclose(slope, approx_fprime(now.astype(float), loss), atol=1e-3)


def test_each_row_is_drawn_its_expected_number_of_times_in_random_order():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(900, 0.3))
    drawn = _draw_batches(np.cumsum(7 * chances), 40, rng).ravel().astype(int)
    assert np.abs(np.bincount(drawn, minlength=900) - chances * len(drawn)).max() <= 1
    assert abs(np.corrcoef(drawn[1:], drawn[:-1])[0, 1]) < 0.04
    assert abs(np.corrcoef(drawn, np.arange(len(drawn)))[0, 1]) < 0.04


def test_random_state_may_be_an_instance():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    first, again, other = (
        CompactSVM(n_members=1, random_state=np.random.RandomState(seed))
        .fit(rows, rows[:, 0] > 0)
        .decision_function(rows)
        for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).any()
