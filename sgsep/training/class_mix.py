"""The survey's mix of classes by magnitude, which is seldom that of the labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.stats import multivariate_normal

from sgsep.model.classes import STAR, with_galaxies
from sgsep.model.steps import Steps, bin_numbers, slab_starts

_BIN_MAGNITUDES, _LEAST_BIN_ROWS, _MOST_BINS = 0.25, 200, 40
_LEAST_LABELS_IN_BIN = 5
_MOST_LOG_SHIFT = 7.0
# The shift in log-odds is a level, plus a part that changes over about this many magnitudes.
_SMOOTHNESS_MAGNITUDES = 1.5
_SHIFT_SIZES = (0.0, 0.15, 0.5, 1.5)
# The survey counts as differing from the labels if that is e^4, or 55, times likelier.
_LEAST_LOG_EVIDENCE = 4
# The shifts of two classes depend on one another, so each is found this many times, in turn.
_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class ClassMix:
    """The survey's `shares[class, bin]` in bins of magnitude, and the `rows` that show them."""

    edges: np.ndarray
    shares: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, probabilities: np.ndarray, magnitude: np.ndarray) -> Self:
        edges = _edges(magnitude)
        bins = bin_numbers(edges, magnitude)
        rows = np.bincount(bins, None, len(edges) + 2)
        shares = [
            np.where(rows > 0, np.bincount(bins, p, len(rows)) / rows.clip(min=1), p.mean())
            for p in probabilities[STAR:]
        ]
        return cls(edges, with_galaxies(shares), rows)

    @property
    def overall(self) -> np.ndarray:
        return np.array([np.average(share, weights=self.rows) for share in self.shares])

    def at(self, magnitude: np.ndarray) -> np.ndarray:
        """[class, row]: the shares at these magnitudes."""
        return self.shares.take(bin_numbers(self.edges, magnitude), axis=1)

    def odds_factors(self, probabilities: np.ndarray, magnitude: np.ndarray) -> list[Steps]:
        """What makes a model's probabilities for the survey's rows add up to these shares."""
        bins, factors = bin_numbers(self.edges, magnitude), np.ones(self.shares.shape)
        for number, factor in enumerate(factors.T):
            inside = probabilities[:, bins == number].astype(float)
            for code in _turns(len(factors)):
                chances = inside[code] / _total(inside, factor, code)
                factor[code] = np.exp(_shift_to_mean(chances, self.shares[code, number]))
        return [Steps(self.edges, values) for values in factors[STAR:]]


def odds_against_labels(
    labelled: tuple[np.ndarray, np.ndarray],
    survey: tuple[np.ndarray, np.ndarray],
    edges: np.ndarray,
) -> list[Steps] | None:
    """How much likelier each class after galaxies is in the survey than among the labels.

    None if none is. Each pair is one model's probabilities and the magnitudes. In each bin, the
    shift of log-odds is that under which the survey's rows are likeliest (Saerens, Latinne &
    Decaestecker 2002). A Gaussian process then smooths the bins, and weighs them against no shift.
    """
    numbered = [(p, bin_numbers(edges, magnitude)) for p, magnitude in (labelled, survey)]
    binned = [[p[:, bins == n] for p, bins in numbered] for n in range(len(edges) + 2)]
    factors = np.ones((len(survey[0]), len(binned)))
    for turn, code in enumerate(_turns(len(factors)), start=1):
        found = [
            _likeliest_shift(ours, theirs, factor, code)
            for (ours, theirs), factor in zip(binned, factors.T, strict=True)
        ]
        factors[code] = np.exp(_smoothed(edges, *np.transpose(found)))
        if turn >= len(factors) - STAR and np.all(factors == 1):
            return None
    return [Steps(edges, values) for values in factors[STAR:]]


def _turns(class_count: int) -> list[int]:
    codes = list(range(STAR, class_count))
    return codes * _ROUNDS if len(codes) > 1 else codes


def _total(probabilities: np.ndarray, factors: np.ndarray, code: int) -> np.ndarray:
    """The sum over the classes, once each but `code` has been multiplied by its factor."""
    return 1 + np.where(np.arange(len(factors)) == code, 0, factors - 1) @ probabilities


def _smoothed(edges: np.ndarray, shifts: np.ndarray, variances: np.ndarray) -> np.ndarray:
    seen = np.isfinite(variances)
    if not seen.any():
        return np.zeros(len(shifts))
    # Rows with no magnitude share only the level with the others.
    places = np.r_[edges, edges[-1] + _BIN_MAGNITUDES if len(edges) else 0, 1e6]
    nearness = np.exp(-np.square((places - places[:, None]) / _SMOOTHNESS_MAGNITUDES) / 2)
    priors = [a**2 + b**2 * nearness for a in _SHIFT_SIZES for b in _SHIFT_SIZES]
    totals = [prior[seen][:, seen] + np.diag(variances[seen]) for prior in priors]
    evidence = [multivariate_normal.logpdf(shifts[seen], cov=total) for total in totals]
    best = int(np.argmax(evidence))
    if evidence[best] - evidence[0] < _LEAST_LOG_EVIDENCE:
        return np.zeros(len(shifts))
    return priors[best][:, seen] @ np.linalg.solve(totals[best], shifts[seen])


def _edges(magnitude: np.ndarray) -> np.ndarray:
    ordered = np.sort(magnitude[~np.isnan(magnitude)]).astype(float)
    span = np.ptp(np.quantile(ordered, [0.001, 0.999])) if len(ordered) else 0
    starts = slab_starts(ordered, max(_BIN_MAGNITUDES, span / _MOST_BINS), _LEAST_BIN_ROWS)
    return np.unique(ordered[starts[1:]].round(2))


def _shifted(chances: np.ndarray, shift: float) -> np.ndarray:
    members = chances * np.exp(shift)
    return members / (members + (1 - chances))


def _shift_to_mean(chances: np.ndarray, share: float) -> float:
    def excess(shift: float) -> float:
        # The shift itself counts as one more row, which keeps it small where little depends on it.
        return _shifted(chances, shift).sum() - share * len(chances) + shift / 4

    return _root(excess)


def _likeliest_shift(
    labelled: np.ndarray, survey: np.ndarray, factors: np.ndarray, code: int
) -> tuple[float, float]:
    """The shift of one class in one bin, given the others' `factors`, and its variance."""
    if min(labelled.shape[1], survey.shape[1]) < _LEAST_LABELS_IN_BIN:
        return 0.0, np.inf
    labelled = labelled[code] / _total(labelled.mean(axis=1), factors, code)
    survey = survey[code] / _total(survey, factors, code)
    # One imagined row of each class stands for a class that the labels lack here.
    labelled, survey = (np.append(each, [0.05, 0.95]) for each in (labelled, survey))
    share = labelled.mean()
    shift = _root(lambda s: _shifted(share, s) - _shifted(survey, s).mean())
    restated = _shifted(survey, shift)
    gain = restated.mean() * (1 - restated.mean()) / (share * (1 - share))
    noise = restated.var() / len(survey) + gain**2 * labelled.var() / len(labelled)
    return shift, noise / restated.var() ** 2 if abs(shift) < _MOST_LOG_SHIFT else np.inf


def _root(rising: Callable[[float], float]) -> float:
    if rising(-_MOST_LOG_SHIFT) >= 0:
        return -_MOST_LOG_SHIFT
    if rising(_MOST_LOG_SHIFT) <= 0:
        return _MOST_LOG_SHIFT
    return brentq(rising, -_MOST_LOG_SHIFT, _MOST_LOG_SHIFT, xtol=1e-4)
