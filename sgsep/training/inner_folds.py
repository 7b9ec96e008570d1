"""Folds inside the training side, for tuning, calibration and thresholds.

A folded sample has its folds as its `region`, and its `objects`. No object is in two folds.
Every sample here has two classes: the `members` of one, and the rest.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sgsep.catalog.block import Categories
from sgsep.evaluation.holdout import BLOCKS, choose_holdout
from sgsep.evaluation.objects import first_rows
from sgsep.features.sample import Sample
from sgsep.features.subsample import draw_both_classes
from sgsep.solvers.threads import map_threads

# A fold that trains on too little of a class would misjudge the model that trains on all of it.
_MOST_OF_A_CLASS_IN_A_FOLD = 0.6
_FOLD_NAMES = tuple(map(str, range(BLOCKS)))

Machine = Callable[[np.ndarray], np.ndarray]


def members(sample: Sample) -> np.ndarray:
    return sample.classes.astype(bool)


def fold(sample: Sample, *, seed: int) -> tuple[Sample, str]:
    """The first of whole regions, sky or fields, and random folds that divides both classes evenly.

    Also returns what the folds are, in words.
    """
    for region in [sample.region] * (sample.region is not None) + [None]:
        holdout = choose_holdout(replace(sample, region=region), seed=seed, most_regions=BLOCKS)
        objects = holdout.objects
        folds = holdout.regions.codes[first_rows(objects)][objects]
        folded = replace(sample, region=Categories(folds, _FOLD_NAMES), objects=objects)
        if _is_even(folded):
            return folded, "random folds" if holdout.is_random else holdout.parts.rstrip(",")
    return _randomly_folded(folded, seed), "random folds, as no division of the sky is even enough"


def at_most(folded: Sample, rows: int | None, *, seed: int) -> Sample:
    """Random rows of a folded sample, still with both classes outside every fold."""
    assert folded.objects is not None
    if rows is None or len(folded) <= rows:
        return folded
    chosen = draw_both_classes(members(folded), rows, seed=seed)
    for side in (members(folded), ~members(folded)):
        if not np.ptp(folded.objects[chosen[side[chosen]]]):
            two = np.flatnonzero(side)[first_rows(folded.objects[side])[:2]]
            chosen = np.union1d(chosen, two)
    drawn = folded.take(chosen)
    return drawn if _is_even(drawn) else _randomly_folded(drawn, seed)


def one_row_each(folded: Sample) -> Sample:
    """For estimates that leave out one row at a time, which its twin would give away."""
    assert folded.objects is not None
    return folded.take(first_rows(2 * folded.objects + members(folded)))


def out_of_fold_scores(
    folded: Sample, fit: Callable[[np.ndarray, np.ndarray], Machine]
) -> np.ndarray:
    """Each row's score from a machine that was fitted to the features of the other folds."""
    assert folded.region is not None
    is_member, folds, scores = members(folded), folded.region.codes, np.empty(len(folded))
    rows = np.ascontiguousarray(folded.features)

    def score_fold(number: int) -> None:
        held = folds == number
        scores[held] = fit(rows.compress(~held, axis=0), is_member[~held])(rows[held])

    map_threads(score_fold, np.unique(folds))
    return scores


def _is_even(folded: Sample) -> bool:
    assert folded.region is not None
    counts = [
        np.bincount(folded.region.codes[side]) for side in (members(folded), ~members(folded))
    ]
    return all(count.max() <= _MOST_OF_A_CLASS_IN_A_FOLD * count.sum() for count in counts)


def _randomly_folded(folded: Sample, seed: int) -> Sample:
    """Objects are dealt out class by class."""
    assert folded.objects is not None
    objects = np.unique(folded.objects, return_inverse=True)[1]
    share = np.bincount(objects, members(folded)) / np.bincount(objects)
    by_class = np.lexsort([np.random.default_rng(seed).random(len(share)), share])
    return replace(folded, region=Categories(np.argsort(by_class)[objects] % BLOCKS, _FOLD_NAMES))
