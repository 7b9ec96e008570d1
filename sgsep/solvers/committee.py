"""A sum of small kernel expansions, each in coordinates of its own: sum_m f_m(A_m (x - o))."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sgsep.solvers.compilation import compiled, inlined
from sgsep.solvers.expansion import Expansion, add_terms, map_rows
from sgsep.solvers.kernels import KernelCode
from sgsep.solvers.lanes import HAS_MANY_REGISTERS, WIDTH, fill, load, store
from sgsep.solvers.tiles import aligned_empty, to_tiles


@dataclass(frozen=True, eq=False)
class Committee:
    """`metrics[m]` is A_m. The members are alike in kernel and size, and work in float32.

    Their own biases and linear terms are gathered in `linear`, a function of x - o.
    """

    origin: np.ndarray
    metrics: np.ndarray
    members: tuple[Expansion, ...]
    linear: Expansion

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """The sum for each row of a finite (n, d) matrix."""
        code, (metrics, centres, weights) = self.members[0].kernel.code, self._stacked

        def evaluate(part: np.ndarray) -> np.ndarray:
            tiles = to_tiles(part - self.origin, np.float32)
            projected = aligned_empty((1, metrics.shape[1], WIDTH), np.float32)
            values = self.linear.on_tiles(tiles).reshape(-1, WIDTH)
            _add_members(code, metrics, centres, weights, tiles, projected, values)
            return values.ravel()

        return map_rows(evaluate, rows, weights.size)

    @cached_property
    def _stacked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return (
            np.ascontiguousarray(self.metrics, np.float32),
            np.array([member.centres for member in self.members], np.float32),
            np.array([member.weights for member in self.members], np.float32),
        )


@compiled
def _add_members(
    code: KernelCode,
    metrics: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray,
    tiles: np.ndarray,
    projected: np.ndarray,
    values: np.ndarray,
) -> None:
    for t in range(len(tiles)):
        tile, value = tiles[t : t + 1], load(values, t)
        for m in range(len(metrics)):
            project(metrics[m], tile, projected)
            value = add_terms(value, code, centres[m], weights[m], projected, 0)
        store(values, t, value)


@inlined
def project(matrix: np.ndarray, tiles: np.ndarray, product: np.ndarray) -> None:
    """`matrix` times each row. Unlike BLAS, it rounds a row alike in any company."""
    for t in range(len(tiles)):
        paired = len(matrix) // 2 * 2 if HAS_MANY_REGISTERS else 0
        for p in range(0, paired, 2):
            first = second = fill(tiles, 0.0)
            for q in range(matrix.shape[1]):
                x = load(tiles, (t, q))
                first, second = first + x * matrix[p, q], second + x * matrix[p + 1, q]
            store(product, (t, p), first)
            store(product, (t, p + 1), second)
        for p in range(paired, len(matrix)):
            running = fill(tiles, 0.0)
            for q in range(matrix.shape[1]):
                running += load(tiles, (t, q)) * matrix[p, q]
            store(product, (t, p), running)
