"""Refines a small RBF expansion and its metric under logistic loss.

Most rows are easy and say nothing about the boundary, so batches draw a row more often the worse
it is predicted, and weight it down to match.
"""

from dataclasses import dataclass

import numpy as np

from sgsep.solvers import logistic_steps as steps
from sgsep.solvers.committee import Committee
from sgsep.solvers.expansion import Expansion
from sgsep.solvers.kernels import Kernel
from sgsep.solvers.lanes import WIDTH
from sgsep.solvers.logistic_steps import BATCH_TILES, Parameters, Scratch
from sgsep.solvers.tiles import aligned_empty, tile_count, to_tiles

_BATCH_ROWS = BATCH_TILES * WIDTH
_NOISE_TILES = 1024
_REDRAWS = 6
_EASIEST_SHARE = 0.01
_WARM_UP, _COOL_DOWN = 0.05, 0.7
_RATE = 0.05
_METRIC_DECAY, _LINEAR_DECAY = 30.0, 1.0
_METRIC_PACE, _WEIGHT_PACE = 0.15, 8.0


@dataclass(frozen=True, eq=False)
class Schedule:
    """`noise` jitters each feature. A decay is the precision of a Gaussian prior."""

    steps: int
    noise: np.ndarray
    weight_decay: float


class Examples:
    """Weighted rows with `signs` of 1 or -1, in the forms that every member of a fit reads."""

    def __init__(self, rows: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> None:
        self.rows, self.weights = np.ascontiguousarray(rows, np.float32), weights
        self.signs, self.sign_tiles = signs.astype(np.float32), to_tiles(signs, np.float32)
        self.tiles = to_tiles(np.column_stack([self.rows, np.ones_like(self.signs)]), np.float32)


def refine(
    examples: Examples,
    *,
    metric: np.ndarray,
    starts: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Committee:
    """A committee of one, from `metric` and from centres at the rows numbered `starts`."""
    rows, signs, weights = examples.rows, examples.signs, examples.weights
    (rank, features), count = metric.shape, len(starts)
    ends = np.cumsum([(rank + 1) * (features + 1), count * rank, count])
    state = aligned_empty((steps.STATE_ROWS, tile_count(ends[-1]), WIDTH), np.float32)
    state[:] = 0

    def view(row: int) -> Parameters:
        matrix, centres, coefficients, _ = np.split(state[row].ravel(), ends)
        return Parameters(matrix.reshape(rank + 1, -1), centres.reshape(count, rank), coefficients)

    now, prior, decay, pace = map(view, (steps.VALUE, steps.PRIOR, steps.DECAY, steps.PACE))
    now.matrix[:rank, :-1] = metric
    now.centres[:] = rows[starts] @ metric.T + rng.normal(0, 0.01, (count, rank))
    now.weights[:] = 0.1 * signs[starts]
    prior.matrix[:rank, :-1] = metric / 2
    decay.matrix[:rank], decay.matrix[rank, :-1] = _METRIC_DECAY, _LINEAR_DECAY
    decay.weights[:] = schedule.weight_decay
    state[steps.DECAY] /= weights.sum()
    pace.matrix[:rank, :-1], pace.matrix[rank] = _METRIC_PACE, 1
    pace.centres[:], pace.weights[:] = 1, _WEIGHT_PACE

    code, scratch = Kernel().code, _scratch(features, rank, count)
    noise_shape = (_NOISE_TILES + BATCH_TILES * features) * WIDTH
    noise = to_tiles(rng.standard_normal(noise_shape, np.float32), np.float32)
    progress = (np.arange(schedule.steps) + 0.5) / schedule.steps
    rates = _RATE * np.minimum(progress / _WARM_UP, (1 - progress) / _COOL_DOWN).clip(max=1)
    hardness, misses = np.ones_like(signs), np.empty_like(examples.sign_tiles)
    for number, some_rates in enumerate(np.array_split(rates, _REDRAWS)):
        if number:
            steps.find_misses(code, examples.tiles, examples.sign_tiles, now, scratch, misses)
            root = np.sqrt(misses.ravel()[: len(rows)])
            hardness = _EASIEST_SHARE + root * np.sqrt(root)
        shares = np.cumsum(hardness * weights)
        steps.take_steps(
            code,
            rows,
            signs / hardness * np.float32(shares[-1] / weights.sum() / _BATCH_ROWS),
            _draw_batches(shares, len(some_rates), rng),
            some_rates,
            noise,
            rng.integers(0, _NOISE_TILES, len(some_rates)),
            schedule.noise.astype(np.float32),
            state,
            now,
            view(steps.GRADIENT),
            scratch,
        )
    return _committee(now)


def _scratch(features: int, rank: int, count: int) -> Scratch:
    planes = [(features + 1,), (rank + 1,), (rank + 1,), (count,), ()]
    tiled = [aligned_empty((BATCH_TILES, *each, WIDTH), np.float32) for each in planes]
    tiled[0][:] = 1
    small = [np.empty(shape, np.float32) for shape in ((rank, count), (count, rank + 1))]
    return Scratch(*tiled, *small)


def _draw_batches(shares: np.ndarray, batches: int, rng: np.random.Generator) -> np.ndarray:
    """Systematic sampling: each row comes up its expected number of times, give or take one.

    `shares` are the rows' cumulative chances, on any scale.
    """
    drawn = np.empty(batches * _BATCH_ROWS, np.uint32)
    ends = (shares * (len(drawn) / shares[-1]) + rng.random()).astype(np.intp)
    steps.draw_rows(ends, rng.integers(2**64, dtype=np.uint64), drawn)
    return drawn.reshape(batches, -1)


def _committee(now: Parameters) -> Committee:
    metric, last = now.matrix[:-1, :-1], now.matrix[-1].astype(float)
    return Committee(
        np.zeros(metric.shape[1], np.float32),
        metric[None].copy(),
        (Expansion(Kernel(), now.centres.copy(), now.weights.astype(float)),),
        Expansion(Kernel(), metric[:0].copy(), np.zeros(0), last[-1], last[:-1]),
    )
