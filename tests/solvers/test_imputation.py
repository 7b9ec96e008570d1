import numpy as np

from sgsep.solvers.imputation import impute


def test_each_row_takes_its_conditional_mean_whatever_gaps_the_others_have():
    rng = np.random.default_rng(0)
    covariance = np.cov(rng.normal(size=(40, 60)))
    rows = np.asfortranarray(rng.normal(size=(600, 40)), np.float32)
    patterns = rng.random((200, 40)) < rng.random((200, 1))
    patterns[0] = True
    gaps = patterns[rng.integers(200, size=600)]
    expected = rows.astype(float)
    for row, gap in zip(expected, gaps, strict=True):
        known = np.linalg.solve(covariance[~gap][:, ~gap], row[~gap])
        row[gap] = covariance[gap][:, ~gap] @ known
    rows[gaps] = np.nan
    impute(rows, np.flatnonzero(gaps.any(axis=1)), np.linalg.inv(covariance))
    np.testing.assert_allclose(rows, expected, atol=1e-5)
