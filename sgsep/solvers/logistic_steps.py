"""Adam steps on the logistic loss of f(x) = sum_j w_j exp(-|Ax - c_j|^2) + v.x + b.

With z = Ax, k_j the kernel values and e = sigmoid(f) - y, a row adds to the gradients

    w_j:  e k_j          c_j:  2 e k_j w_j (z - c_j)          z:  2 e sum_j k_j w_j (c_j - z)

The parameters lie in one vector: an (r + 1, d + 1) matrix that holds A above (v, b) and acts on
(x, 1), then the centres, then the weights.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sgsep.solvers.committee import project
from sgsep.solvers.compilation import compiled, inlined
from sgsep.solvers.kernels import KernelCode, kernel_lanes
from sgsep.solvers.lanes import (
    WIDTH,
    absolute,
    exp2,
    fill,
    load,
    prefetch,
    square_root,
    store,
    total,
    where_greater,
)

_LOG2_E = math.log2(math.e)
_MEAN_RATE, _SQUARE_RATE = 0.1, 0.01
_LEAST_SQUARE = 1e-18
# Knuth's linear congruential generator, of which only the high bits are used.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
_HALF_WORD = np.uint64(32)
_FLOATS_PER_CACHE_LINE = 16
BATCH_TILES = 4

# The rows of the `state` matrix, each as long as the parameter vector.
VALUE, GRADIENT, PRIOR, DECAY, PACE, _MEAN, _SQUARE = range(7)
STATE_ROWS = 7


class Parameters(NamedTuple):
    """Views into one row of the state."""

    matrix: np.ndarray
    centres: np.ndarray
    weights: np.ndarray


class Scratch(NamedTuple):
    """One batch in tiles, and two small matrices."""

    x: np.ndarray  # (tiles, d + 1, WIDTH), the last plane all 1
    z: np.ndarray  # (tiles, r + 1, WIDTH)
    z_gradient: np.ndarray  # like z
    k: np.ndarray  # (tiles, centres, WIDTH)
    pull: np.ndarray  # (tiles, WIDTH): the row's weight, negative where y is 0
    weighted_centres: np.ndarray  # (r, centres)
    moments: np.ndarray  # (centres, r + 1)


@inlined
def _correlate(left: np.ndarray, right: np.ndarray, product: np.ndarray) -> None:
    """The sum over rows of the outer product of `left` and `right`, two by two to spare loads."""
    for p in range(0, left.shape[1], 2):
        for q in range(0, right.shape[1], 2):
            p2, q2 = min(p + 1, left.shape[1] - 1), min(q + 1, right.shape[1] - 1)
            s11 = s12 = s21 = s22 = fill(left, 0.0)
            for t in range(BATCH_TILES):
                l1, l2 = load(left, (t, p)), load(left, (t, p2))
                r1, r2 = load(right, (t, q)), load(right, (t, q2))
                s11, s12, s21, s22 = s11 + l1 * r1, s12 + l1 * r2, s21 + l2 * r1, s22 + l2 * r2
            product[p, q], product[p, q2] = total(s11), total(s12)
            product[p2, q], product[p2, q2] = total(s21), total(s22)


@inlined
def _kernel_part(code: KernelCode, now: Parameters, z: np.ndarray, k: np.ndarray) -> Any:
    """sum_j w_j k_j for the one tile `z`. It leaves each k_j in `k`."""
    running = fill(z, 0.0)
    for j in range(len(now.weights)):
        values = kernel_lanes(code, z, 0, now.centres, j)
        store(k, (0, j), values)
        running += values * now.weights[j]
    return running


@inlined
def _miss(f: Any, signs: Any) -> Any:
    """The probability that the log-odds `f` give to the wrong class."""
    odds = exp2(absolute(f) * -_LOG2_E)
    return where_greater(f * signs, 0.0, odds, 1.0) / (odds + 1.0)


@inlined
def _prefetch_rows(rows: np.ndarray, numbers: np.ndarray) -> None:
    features = rows.shape[1]
    for i in numbers:
        for q in range(0, features + _FLOATS_PER_CACHE_LINE - 1, _FLOATS_PER_CACHE_LINE):
            prefetch(rows, i * features + min(q, features - 1))


@inlined
def _gradients(
    code: KernelCode,
    now: Parameters,
    slope: Parameters,
    scratch: Scratch,
    rows: np.ndarray,
    coming: np.ndarray,
) -> None:
    """It also asks for the `coming` rows, a few at a time: waiting for them cost a third more."""
    x, z, z_gradient, k, pull, weighted_centres, moments = scratch
    count, rank = now.centres.shape
    for j in range(count):
        for p in range(rank):
            weighted_centres[p, j] = now.weights[j] * now.centres[j, p]
    project(now.matrix, x, z)
    for t in range(BATCH_TILES):
        _prefetch_rows(rows, coming[t * WIDTH : (t + 1) * WIDTH : 2])
        kernel_part = _kernel_part(code, now, z[t : t + 1], k[t : t + 1])
        _prefetch_rows(rows, coming[t * WIDTH + 1 : (t + 1) * WIDTH : 2])
        e = _miss(kernel_part + load(z, (t, rank)), load(pull, t)) * load(pull, t) * -1.0
        project(weighted_centres, k[t : t + 1], z_gradient[t : t + 1])
        for p in range(rank):
            toward = load(z_gradient, (t, p)) - load(z, (t, p)) * kernel_part
            store(z_gradient, (t, p), toward * e * 2.0)
            store(z, (t, p), load(z, (t, p)) * e)
        store(z_gradient, (t, rank), e)
        store(z, (t, rank), e)
    _correlate(k, z, moments)
    for j in range(count):
        weight, mass = now.weights[j], moments[j, rank]
        slope.weights[j] = mass
        for p in range(rank):
            slope.centres[j, p] = 2 * weight * (moments[j, p] - now.centres[j, p] * mass)
    _correlate(z_gradient, x, slope.matrix)


@compiled
def find_misses(
    code: KernelCode,
    tiles: np.ndarray,
    signs: np.ndarray,
    now: Parameters,
    scratch: Scratch,
    misses: np.ndarray,
) -> None:
    """Each row's probability of the wrong class. The last plane of `tiles` is all 1."""
    z, k, rank = scratch.z[:1], scratch.k[:1], now.centres.shape[1]
    for t in range(len(tiles)):
        project(now.matrix, tiles[t : t + 1], z)
        store(misses, t, _miss(_kernel_part(code, now, z, k) + load(z, (0, rank)), load(signs, t)))


@compiled
def draw_rows(ends: np.ndarray, seed: np.uint64, drawn: np.ndarray) -> None:
    """Fill `drawn` with row numbers in random order, `ends[i]` of them no higher than i."""
    ordered = np.uint64(0)
    drawn[:] = 0
    for end in ends[:-1]:
        if end < len(drawn):
            drawn[end] += 1
    for n in range(len(drawn)):
        ordered += np.uint64(drawn[n])
        seed = seed * _MULTIPLIER + _INCREMENT
        place = (seed >> _HALF_WORD) * np.uint64(n + 1) >> _HALF_WORD
        drawn[n] = drawn[place]
        drawn[place] = ordered


@compiled
def take_steps(
    code: KernelCode,
    rows: np.ndarray,
    pulls: np.ndarray,
    batches: np.ndarray,
    rates: np.ndarray,
    noise: np.ndarray,
    noise_starts: np.ndarray,
    noise_widths: np.ndarray,
    state: np.ndarray,
    now: Parameters,
    slope: Parameters,
    scratch: Scratch,
) -> None:
    """One step for each row of `batches`, which indexes `rows` and their signed weights `pulls`."""
    x, pull, features = scratch.x, scratch.pull, rows.shape[1]
    for step in range(len(batches)):
        for t in range(BATCH_TILES):
            for lane in range(WIDTH):
                i = batches[step, t * WIDTH + lane]
                for q in range(features):
                    x[t, q, lane] = rows[i, q]
                pull[t, lane] = pulls[i]
            for q in range(features):
                jitter = load(noise, noise_starts[step] + t * features + q) * noise_widths[q]
                store(x, (t, q), load(x, (t, q)) + jitter)
        _gradients(code, now, slope, scratch, rows, batches[(step + 1) % len(batches)])
        for t in range(state.shape[1]):
            value = load(state, (VALUE, t))
            prior_pull = (value - load(state, (PRIOR, t))) * load(state, (DECAY, t))
            gradient = load(state, (GRADIENT, t)) + prior_pull
            mean = load(state, (_MEAN, t)) * (1 - _MEAN_RATE) + gradient * _MEAN_RATE
            square = load(state, (_SQUARE, t)) * (1 - _SQUARE_RATE)
            square += gradient * gradient * _SQUARE_RATE + _LEAST_SQUARE
            move = mean / square_root(square) * load(state, (PACE, t)) * rates[step]
            store(state, (_MEAN, t), mean)
            store(state, (_SQUARE, t), square)
            store(state, (VALUE, t), value - move)
