"""asinh(x) = log(1 + u), with u = x + x**2 / (1 + sqrt(1 + x**2)), in float32.

NumPy's is thirty times slower on processors without AVX-512.
"""

import math

import numpy as np

from sgsep.solvers.compilation import compiled, inlined
from sgsep.solvers.lanes import (
    WIDTH,
    absolute,
    binary_parts,
    load,
    square_root,
    store,
    where_greater,
)

# Past this, u is 2x - 1 to rounding. The squares of larger values could overflow.
_LARGE = 4096.0
_LOG_2, _ROOT_2 = math.log(2), math.sqrt(2)


def arcsinh(values: np.ndarray) -> None:
    """In place, on a Fortran-ordered array whose values are NaN or within 1e38."""
    assert values.flags.f_contiguous, "or a copy would be changed"
    flat = values.ravel("F")
    whole = len(flat) - len(flat) % WIDTH
    _arcsinh(flat[:whole].reshape(-1, WIDTH), flat[whole:], np.zeros((1, WIDTH), np.float32))


@compiled
def _arcsinh(tiles: np.ndarray, rest: np.ndarray, scratch: np.ndarray) -> None:
    for lane in range(len(rest)):
        scratch[0, lane] = rest[lane]
    for part in (tiles, scratch):
        for t in range(len(part)):
            _of_tile(part, t)
    for lane in range(len(rest)):
        rest[lane] = scratch[0, lane]


@inlined
def _of_tile(tiles: np.ndarray, t: int) -> None:
    signed = load(tiles, t)
    x = absolute(signed)
    u = x + where_greater(x, _LARGE, x - 1.0, x * x / (square_root(x * x + 1.0) + 1.0))
    mantissa, exponent = binary_parts(where_greater(u, _ROOT_2 - 1, u + 1.0, 1.0))
    # log(1 + f) = 2 atanh(f / (2 + f)). A small u is its own f, and so keeps its digits.
    f = where_greater(u, _ROOT_2 - 1, mantissa - 1.0, u)
    s = f / (f + 2.0)
    z = s * s
    series = (((z * (2 / 9) + 2 / 7) * z + 2 / 5) * z + 2 / 3) * z + 2.0
    result = series * s + exponent * _LOG_2
    store(tiles, t, where_greater(0.0, signed, result * -1.0, result))
