import numpy as np
import pytest

from sgsep.columns import missing


@pytest.mark.parametrize("rule", ["ANY_COLUMN", "FLUX", "MAGNITUDE", "NON_NEGATIVE"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_each_value_is_masked_alike_alone_and_in_any_company(rule, dtype):
    rule = getattr(missing, rule)
    values = np.array([np.nan, -np.inf, -9999, -99.9, -1, 0, 21.5, 35, 99, 99.99, 150, 1e31], dtype)
    codes = np.float32(rule.codes)
    wanted = [
        v if rule.low < v < rule.high and np.float32(v) not in codes else np.nan for v in values
    ]
    for start in range(len(values)):
        for stop in range(start, len(values) + 1):
            np.testing.assert_array_equal(rule.mask(values[start:stop]), wanted[start:stop])
    np.testing.assert_array_equal(rule.mask(values.reshape(3, 4).T).T.ravel(), wanted)
