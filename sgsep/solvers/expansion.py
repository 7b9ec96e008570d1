"""The kernel expansion f(x) = sum_j w_j k(x, c_j) + v.x + b, which every fitted machine is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from sgsep.solvers.compilation import compiled, inlined
from sgsep.solvers.kernels import RBF, Kernel, KernelCode, four_rbf_lanes, kernel_lanes
from sgsep.solvers.lanes import HAS_MANY_REGISTERS, WIDTH, fill, load, store
from sgsep.solvers.threads import map_threads, thread_count
from sgsep.solvers.tiles import tile_count, to_tiles

# Work is counted in kernel values. Less than the first is not worth waking a thread for;
# more than the second would keep Ctrl-C waiting.
_LEAST_WORK, _MOST_WORK = 400_000, 200_000_000
_ROWS_IN_CACHE = 8192
_TERMS_PER_PARTIAL_SUM = 8

_Terms = tuple[KernelCode, np.ndarray, np.ndarray, np.ndarray, float]


@dataclass(frozen=True, eq=False)
class Expansion:
    """f, evaluated in the precision of `centres` (float32 or float64) and summed in float64."""

    kernel: Kernel
    centres: np.ndarray
    weights: np.ndarray
    bias: float = 0.0
    linear: np.ndarray | None = None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """f of each row of a finite (n, d) matrix."""
        terms, dtype = self._terms, self.centres.dtype
        return map_rows(lambda part: _run(terms, to_tiles(part, dtype)), rows, len(terms[1]))

    def on_tiles(self, tiles: np.ndarray) -> np.ndarray:
        """f of rows that are already tiled, their padding included."""
        terms = self._terms
        parts = _parts(len(tiles), len(terms[1]), len(tiles))
        return np.concatenate(map_threads(lambda part: _run(terms, tiles[part]), parts))

    @cached_property
    def _terms(self) -> _Terms:
        centres, weights = self.centres, self.weights
        linear = np.zeros(0) if self.linear is None else self.linear
        if self.kernel.name == "linear":
            linear = weights @ centres + (linear if len(linear) else 0.0)
            centres, weights = centres[:0], weights[:0]
        return (
            self.kernel.code,
            np.require(centres, requirements=["C", "W"]),
            np.require(weights, centres.dtype, ["C", "W"]),
            np.require(linear, float, ["C", "W"]),
            float(self.bias),
        )


def map_rows(
    evaluate: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, centres: int
) -> np.ndarray:
    """`evaluate` on the threads, a cacheful of rows at a time. Its padding is dropped."""
    parts = _parts(tile_count(len(rows)), centres, _ROWS_IN_CACHE // WIDTH)
    pieces = map_threads(evaluate, (rows[part.start * WIDTH : part.stop * WIDTH] for part in parts))
    return np.concatenate(pieces)[: len(rows)]


def _run(terms: _Terms, tiles: np.ndarray) -> np.ndarray:
    values = np.empty((len(tiles), WIDTH))
    _evaluate(*terms, tiles, values)
    return values.ravel()


def _parts(tiles: int, centres: int, most_tiles: int) -> list[slice]:
    """Equal runs of tiles, the same number for each thread."""
    work = tiles * WIDTH * (centres + 4)
    count = max(work // _MOST_WORK + 1, -(-tiles // max(most_tiles, 1)))
    threads = max(1, min(thread_count(), work // _LEAST_WORK))
    count = -(-count // threads) * threads
    return [slice(*ends) for ends in pairwise(tiles * i // count for i in range(count + 1))]


@compiled
def _evaluate(
    code: KernelCode,
    centres: np.ndarray,
    weights: np.ndarray,
    linear: np.ndarray,
    bias: float,
    tiles: np.ndarray,
    values: np.ndarray,
) -> None:
    for t in range(len(tiles)):
        value = fill(values, bias)
        for k in range(len(linear)):
            value += (fill(values, 0.0) + load(tiles, (t, k))) * linear[k]
        store(values, t, add_terms(value, code, centres, weights, tiles, t))


@inlined
def add_terms(
    value: Any,
    code: KernelCode,
    centres: np.ndarray,
    weights: np.ndarray,
    tiles: np.ndarray,
    t: int,
) -> Any:
    """The float64 lanes `value`, plus sum_j w_j k(x, c_j) for the rows of tile t."""
    in_fours = HAS_MANY_REGISTERS and tiles.itemsize == 4 and code[0] == RBF
    whole = len(centres) - len(centres) % _TERMS_PER_PARTIAL_SUM if in_fours else 0
    # Short sums in the tiles' precision cost no digits, and spare most conversions.
    for first in range(0, whole, _TERMS_PER_PARTIAL_SUM):
        partial = fill(tiles, 0.0)
        for j in range(first, first + _TERMS_PER_PARTIAL_SUM, 4):
            a, b, c, d = four_rbf_lanes(code, tiles, t, centres, j)
            partial += a * weights[j]
            partial += b * weights[j + 1]
            partial += c * weights[j + 2]
            partial += d * weights[j + 3]
        value += partial
    for first in range(whole, len(centres), _TERMS_PER_PARTIAL_SUM):
        partial = fill(tiles, 0.0)
        for j in range(first, min(first + _TERMS_PER_PARTIAL_SUM, len(centres))):
            partial += kernel_lanes(code, tiles, t, centres, j) * weights[j]
        value += partial
    return value
