"""Kernel functions k(x, c), with scikit-learn's names and parameters.

linear       x.c
poly         (gamma x.c + coef0) ** degree
rbf          exp(-gamma |x - c|_2 ** 2)
laplacian    exp(-gamma |x - c|_1)
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgsep.solvers.compilation import compiled, inlined
from sgsep.solvers.lanes import WIDTH, absolute, exp2, fill, load, store
from sgsep.solvers.tiles import aligned_empty, to_tiles

KERNEL_NAMES = ("rbf", "laplacian", "poly", "linear")
RBF, _LAPLACIAN = 0, 1
_LOG2_E = math.log2(math.e)

KernelCode = tuple[int, float, float, int]


@dataclass(frozen=True)
class Kernel:
    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def is_radial(self) -> bool:
        """Whether k depends on x - c alone, so that k(x, x) = 1."""
        return self.name in ("rbf", "laplacian")

    @property
    def code(self) -> KernelCode:
        """The kernel as compiled code takes it."""
        kind = KERNEL_NAMES.index(self.name)
        if self.name == "linear":
            return kind, 1.0, 0.0, 1
        return kind, float(self.gamma), float(self.coef0), int(self.degree)

    def diagonal(self, rows: np.ndarray) -> np.ndarray:
        """k(x, x) for each row."""
        if self.is_radial:
            return np.ones(len(rows))
        _, gamma, coef0, degree = self.code
        return (gamma * np.einsum("ij,ij->i", rows, rows, dtype=float) + coef0) ** degree

    def matrix(self, centres: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """k between each centre and each row, in the precision of `centres`."""
        tiles = to_tiles(rows, centres.dtype)
        values = aligned_empty((len(centres), len(tiles), WIDTH), centres.dtype)
        fill_matrix(self.code, tiles, np.ascontiguousarray(centres), values)
        return values.reshape(len(centres), len(tiles) * WIDTH)[:, : len(rows)]


@inlined
def kernel_lanes(code: KernelCode, tiles: np.ndarray, t: int, centres: np.ndarray, j: int) -> Any:
    """k between the rows of tile t and centre j."""
    kind, gamma, coef0, degree = code
    running = fill(tiles, 0.0)
    if kind == RBF:
        # Differences are taken directly: the expanded square loses digits in float32.
        for k in range(centres.shape[1]):
            difference = load(tiles, (t, k)) - centres[j, k]
            running += difference * difference
    elif kind == _LAPLACIAN:
        for k in range(centres.shape[1]):
            running += absolute(load(tiles, (t, k)) - centres[j, k])
    else:
        for k in range(centres.shape[1]):
            running += load(tiles, (t, k)) * centres[j, k]
        power = fill(tiles, 1.0)
        for _ in range(degree):
            power *= running * gamma + coef0
        return power
    return exp2(running * (-gamma * _LOG2_E))


@inlined
def _add_square(total: Any, difference: Any) -> Any:
    return total + difference * difference


@inlined
def four_rbf_lanes(
    code: KernelCode, tiles: np.ndarray, t: int, centres: np.ndarray, j: int
) -> tuple[Any, Any, Any, Any]:
    """The same for the RBF and four centres from j on, which share each load of the rows."""
    a = b = c = d = fill(tiles, 0.0)
    for k in range(centres.shape[1]):
        x = load(tiles, (t, k))
        # One sum at a time: with all four differences live, a sum spills out of the registers.
        a = _add_square(a, x - centres[j, k])
        b = _add_square(b, x - centres[j + 1, k])
        c = _add_square(c, x - centres[j + 2, k])
        d = _add_square(d, x - centres[j + 3, k])
    scale = -code[1] * _LOG2_E
    return exp2(a * scale), exp2(b * scale), exp2(c * scale), exp2(d * scale)


@compiled
def fill_matrix(
    code: KernelCode, tiles: np.ndarray, centres: np.ndarray, values: np.ndarray
) -> None:
    for t in range(len(tiles)):
        for j in range(len(centres)):
            store(values, (j, t), kernel_lanes(code, tiles, t, centres, j))
