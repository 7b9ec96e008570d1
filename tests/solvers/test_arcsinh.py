import numpy as np
import pytest

from sgsep.solvers.arcsinh import arcsinh


def test_it_matches_numpy_in_double_precision_at_every_scale():
    rng = np.random.default_rng(0)
    spread = 10 ** rng.uniform(-30, 37, 50_000) * rng.choice([-1, 1], 50_000)
    values = np.r_[spread, rng.normal(0, 2, 50_000), 0, np.nan].astype(np.float32)
    expected = np.arcsinh(values.astype(float))
    arcsinh(values)
    np.testing.assert_allclose(values, expected, rtol=4e-7)


@pytest.mark.parametrize("rows", [0, 1, 21, 64, 65])
def test_a_value_comes_out_alike_in_any_company(rows):
    whole = np.asfortranarray(np.random.default_rng(1).normal(size=(200, 3)), np.float32)
    part = whole[:rows].copy("F")
    arcsinh(whole)
    arcsinh(part)
    np.testing.assert_array_equal(part, whole[:rows])
