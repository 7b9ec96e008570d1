"""Train on one part of the sky and score another, then gather such folds into one result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sgsep.evaluation.counts import count_cells
from sgsep.evaluation.holdout import Holdout
from sgsep.evaluation.validation import Scores
from sgsep.features.sample import Sample
from sgsep.features.subsample import evenly_spaced
from sgsep.model.classes import unclassified
from sgsep.morphology.seeing import without_seeing
from sgsep.morphology.split import find_split
from sgsep.solvers.threads import together
from sgsep.training.fitting import Fit, TrainingSide
from sgsep.training.importance import input_importance

_TRAINING_ROWS_SCORED = 10_000


@dataclass(frozen=True, eq=False)
class Fold:
    """One model's scores for one held-out region, and its counts on the sky that trained it."""

    scores: Scores
    training_cells: np.ndarray | None = None
    trouble: str | None = None


def score_with(fit: Fit, side: TrainingSide, held: Sample, *, importance: bool) -> Fold:
    model = fit.separator
    seen = side.truth.take(evenly_spaced(len(side.truth), _TRAINING_ROWS_SCORED))
    (assigned, probabilities, flags), on_seen, rises = together(
        partial(model.decide_on, held),
        partial(model.decide_on, seen),
        partial(input_importance, model, held, seed=side.seed) if importance else dict,
    )
    # A region may hold so many of the quasars that its model has none.
    probabilities = np.pad(probabilities, [(0, held.class_count - model.class_count), (0, 0)])
    probabilities[:, np.isnan(probabilities[0])] = np.nan
    scores = Scores(model.name, assigned, probabilities, flags, importance=rises)
    cells = count_cells(seen.classes, on_seen.assigned, held.class_count)
    trouble = "Too few quasars were left to learn" if model.class_count < held.class_count else None
    return Fold(scores, cells, trouble if fit.converged else "The fit did not converge")


def score_without_labels(name: str, side: TrainingSide, held: Sample) -> Fold:
    training, held = (
        replace(side.labels.sample, truth=None, label=None),
        without_seeing(held, side.seeing),
    )
    split = find_split(training, side.screen, seed=side.seed)
    if split is None:
        nothing = Scores(name, unclassified(len(held)))
        return Fold(nothing, trouble="No clear split was found, so no row was classified,")
    return Fold(Scores(name, split.assign(held)))


def gather(folds: Sequence[Fold], holdout: Holdout) -> Scores:
    """One model's folds, given in the order of the regions, as scores in the order of the rows."""
    regions, first = holdout.regions, folds[0].scores
    places = np.argsort(np.argsort(regions.codes, kind="stable"))
    columns: dict[str, Any] = {
        name: np.hstack([getattr(fold.scores, name) for fold in folds]).take(places, axis=-1)
        for name in ("assigned", "probabilities", "flags")
        if getattr(first, name) is not None
    }
    sizes, named = np.bincount(regions.codes), dict(zip(regions.values, folds, strict=True))
    return replace(
        first,
        **columns,
        importance={
            name: float(np.average([fold.scores.importance[name] for fold in folds], weights=sizes))
            for name in first.importance
        },
        training_cells={
            name: fold.training_cells
            for name, fold in named.items()
            if fold.training_cells is not None
        },
        notes=tuple(
            f"{trouble} with {', '.join(n for n in named if named[n].trouble == trouble)} held out."
            for trouble in sorted({fold.trouble for fold in folds if fold.trouble})
        ),
    )
