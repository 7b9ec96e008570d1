"""Sequential minimal optimisation of one block of the problem in `qp`, small enough for cache.

Each step moves weight from a row j to the row i with the largest residual r, choosing the j
whose exact step gains most: (r_i - r_j)^2 / (Q_ii + Q_jj - 2 Q_ij). Rows of Q are computed when
first needed.
"""

from typing import Any

import numpy as np

from sgsep.solvers.compilation import compiled, inlined
from sgsep.solvers.kernels import KernelCode, kernel_lanes
from sgsep.solvers.lanes import WIDTH, fill, find, largest, load, pick, store, where_greater

_BARRED = 1e30
_LEAST_CURVATURE = 1e-12

# The planes of the `state` array, each (tiles, WIDTH). The last two are 0 or _BARRED.
RESIDUAL, DIAGONAL, SCALE, _CANNOT_RISE, _CANNOT_FALL = range(5)
PLANES = 5


@inlined
def _mark(state: np.ndarray, i: int, value: float, lower: float, upper: float) -> None:
    state[_CANNOT_RISE, i // WIDTH, i % WIDTH] = 0.0 if value < upper else _BARRED
    state[_CANNOT_FALL, i // WIDTH, i % WIDTH] = 0.0 if value > lower else _BARRED


@inlined
def _row_of(best: Any, value: float, best_tile: Any) -> int:
    lane = find(best, value)
    return int(pick(best_tile, lane)) * WIDTH + lane


@inlined
def _fill_row(
    code: KernelCode,
    tiles: np.ndarray,
    rows: np.ndarray,
    state: np.ndarray,
    i: int,
    q: np.ndarray,
    slot: int,
) -> None:
    scale = state[SCALE, i // WIDTH, i % WIDTH]
    for t in range(len(tiles)):
        values = kernel_lanes(code, tiles, t, rows, i)
        store(q, (slot, t), values * load(state, (SCALE, t)) * scale)
    q[slot, i // WIDTH, i % WIDTH] = state[DIAGONAL, i // WIDTH, i % WIDTH]


@compiled
def optimise_block(
    code: KernelCode,
    tiles: np.ndarray,
    rows: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    a: np.ndarray,
    state: np.ndarray,
    q: np.ndarray,
    slots: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> int:
    """Improve `a` in place until the gap is within `tolerance`, and return the steps taken.

    `q` is scratch for the rows of Q; `slots[i]`, -1 at first, says where row i is kept.
    """
    for t in range(len(tiles)):
        store(state, (_CANNOT_RISE, t), _BARRED)
        store(state, (_CANNOT_FALL, t), _BARRED)
    for i in range(len(a)):
        _mark(state, i, a[i], lower[i], upper[i])
    filled, move, slot_i, slot_j = 0, 0.0, 0, 0
    for step in range(most_steps):
        best, best_tile = fill(tiles, -_BARRED), fill(tiles, 0.0)
        for t in range(len(tiles)):
            residual = load(state, (RESIDUAL, t))
            if step:
                residual -= (load(q, (slot_i, t)) - load(q, (slot_j, t))) * move
                store(state, (RESIDUAL, t), residual)
            candidate = residual - load(state, (_CANNOT_RISE, t))
            best_tile = where_greater(candidate, best, t, best_tile)
            best = where_greater(candidate, best, candidate, best)
        highest = largest(best)
        i = _row_of(best, highest, best_tile)
        if slots[i] < 0:
            _fill_row(code, tiles, rows, state, i, q, filled)
            slots[i], filled = filled, filled + 1
        slot_i, diagonal_i = slots[i], state[DIAGONAL, i // WIDTH, i % WIDTH]

        best, gap = fill(tiles, 0.0), fill(tiles, 0.0)
        for t in range(len(tiles)):
            slope = highest - load(state, (RESIDUAL, t)) - load(state, (_CANNOT_FALL, t))
            slope = where_greater(slope, 0.0, slope, 0.0)
            gap = where_greater(slope, gap, slope, gap)
            bend = load(state, (DIAGONAL, t)) + diagonal_i - load(q, (slot_i, t)) * 2.0
            gain = slope * slope / where_greater(bend, _LEAST_CURVATURE, bend, _LEAST_CURVATURE)
            best_tile = where_greater(gain, best, t, best_tile)
            best = where_greater(gain, best, gain, best)
        if not largest(gap) > tolerance:
            return step
        j = _row_of(best, largest(best), best_tile)
        if slots[j] < 0:
            _fill_row(code, tiles, rows, state, j, q, filled)
            slots[j], filled = filled, filled + 1
        slot_j, tile_j, lane_j = slots[j], j // WIDTH, j % WIDTH

        curvature = diagonal_i + state[DIAGONAL, tile_j, lane_j] - 2.0 * q[slot_i, tile_j, lane_j]
        move = (highest - state[RESIDUAL, tile_j, lane_j]) / max(curvature, _LEAST_CURVATURE)
        room_i, room_j = upper[i] - a[i], a[j] - lower[j]
        move = min(move, room_i, room_j)
        a[i] = upper[i] if move == room_i else a[i] + move
        a[j] = lower[j] if move == room_j else a[j] - move
        _mark(state, i, a[i], lower[i], upper[i])
        _mark(state, j, a[j], lower[j], upper[j])
    return most_steps
