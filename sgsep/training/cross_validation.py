"""Scores every model on each held-out region, and fits the model to be saved."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from sgsep.errors import CatalogError
from sgsep.evaluation.holdout import Holdout
from sgsep.evaluation.validation import LearningHistory, Scores
from sgsep.features.sample import Sample
from sgsep.morphology.seeing import Seeing
from sgsep.progress import track
from sgsep.solvers.threads import map_threads, together
from sgsep.training.fitting import Fit, TrainingSide
from sgsep.training.fold_scores import Fold, gather, score_with, score_without_labels
from sgsep.training.inner_folds import members, one_row_each
from sgsep.training.models import Model
from sgsep.training.one_fit import MOST_ROWS, one_fit_estimates
from sgsep.training.options import TrainingOptions

# The model to save, and what the report says of each model beyond its held-out scores.
_Final = tuple[Fit, list[dict[str, Any]]]


@dataclass(frozen=True, eq=False)
class Plan:
    """`withheld[region, row]` marks the rows of `training` that a region's models must not see.

    The first of `models` is also fitted to all of `training`. `survey_withheld` does the same
    for the rows of `survey`.
    """

    training: Sample
    holdout: Holdout
    withheld: np.ndarray
    models: Sequence[Model]
    options: TrainingOptions
    survey: Sample | None
    survey_withheld: np.ndarray | None
    seeing: Seeing | None


def hold_out(training: Sample, holdout: Holdout) -> tuple[Sample, np.ndarray, tuple[str, ...]]:
    """A plan's `training` and `withheld`, and a note if repeated objects cost any rows."""
    withheld = holdout.withheld(training)
    if holdout.sample is training:
        repeats = np.count_nonzero(withheld.sum(axis=0) > 1)
        note = (
            f"{repeats:,} rows repeat an object of another region. "
            "They were left out of training whenever that region was held out."
        )
        return training, withheld, (note,) if repeats else ()
    repeated = withheld[0]
    if repeated.all():
        raise CatalogError("Every training object is in the test catalog too. Name another --test.")
    note = f"{repeated.sum():,} rows of objects that the test catalog holds were not trained on."
    return training.take(~repeated), withheld[:, ~repeated], (note,) if repeated.any() else ()


def validate(plan: Plan, map_tasks: Callable[..., Iterable[Any]]) -> tuple[Fit, tuple[Scores, ...]]:
    """The first model, fitted to all the training rows, and every model's held-out scores."""
    if plan.holdout.method == "test":
        # Nothing is withheld but what `hold_out` took away, so the tested model is the saved one.
        jobs: list[Callable] = [partial(_fit_and_test, plan)]
        (((final, remarks), *folds),) = track(map_tasks(call, jobs), "Training and testing", 1)
    else:
        regions = range(len(plan.holdout.regions.values))
        jobs = [partial(_fit_everything, plan), *(partial(_test, plan, code) for code in regions)]
        (final, remarks), *folds = track(map_tasks(call, jobs), "Training and testing", len(jobs))
    scores = [gather(each, plan.holdout) for each in zip(*folds, strict=True)]
    return final, tuple(
        replace(each, **more | {"notes": (*more["notes"], *each.notes)})
        for each, more in zip(scores, remarks, strict=True)
    )


def _test(plan: Plan, region: int) -> list[Fold]:
    return _score(plan, _side_without(plan, region), region)


def _fit_everything(plan: Plan) -> _Final:
    return _finish(plan, TrainingSide(plan.training, plan.options, plan.survey, plan.seeing))


def _fit_and_test(plan: Plan) -> tuple[_Final, list[Fold]]:
    side = _side_without(plan, 0)
    final, folds = together(
        partial(_finish, plan, side), partial(_score, plan, side, 0, final=True)
    )
    return final, folds


def _side_without(plan: Plan, region: int) -> TrainingSide:
    holdout, withheld, survey = plan.holdout, plan.withheld[region], plan.survey
    if survey and plan.survey_withheld is not None:
        survey = survey.take(~plan.survey_withheld[region])
    try:
        return TrainingSide(plan.training.take(~withheld), plan.options, survey, plan.seeing)
    except CatalogError as error:
        repeats = withheld.sum() - np.count_nonzero(holdout.regions.codes == region)
        cause = f" {repeats:,} other rows repeat its objects, and went with it." * int(repeats > 0)
        raise CatalogError(
            f"With {holdout.regions.values[region]} held out: {error}{cause} Label more of the "
            "rarer class across the sky, or choose other regions with --region."
        ) from None


def _score(plan: Plan, side: TrainingSide, region: int, *, final: bool = False) -> list[Fold]:
    """Every model's scores for a region. If `final`, the first is the model that is saved."""
    held = plan.holdout.sample.take(plan.holdout.regions.codes == region)

    def score(model: Model) -> Fold:
        if not model.uses_labels:
            return score_without_labels(model.name, side, held)
        is_first = model is plan.models[0]
        fit = side.fit(model, final=final and is_first)
        return score_with(fit, side, held, importance=is_first)

    return map_threads(score, plan.models)


def _finish(plan: Plan, side: TrainingSide) -> _Final:
    final, *remarks = together(
        partial(side.fit, plan.models[0], final=True),
        *(partial(_remarks, side, each) for each in plan.models),
    )
    notes = [final.separator.notes, *(_how_tested(side, each) for each in plan.models[1:])]
    return final, [
        more | {"notes": (*first, *more["notes"])}
        for first, more in zip(notes, remarks, strict=True)
    ]


def _remarks(side: TrainingSide, model: Model) -> dict[str, Any]:
    stage = side.stages[0]
    remarks: dict[str, Any] = {
        "title": model.title,
        "description": model.description,
        "uses_labels": model.uses_labels,
        "notes": (),
    }
    if model.has_one_fit_estimates and not side.model_labelled:
        rows = one_row_each(stage.scaled)
        is_whole = len(rows) == len(stage.scaled) <= MOST_ROWS
        svm = stage.fitted(model).estimator if is_whole else stage.estimator(model)
        remarks["estimates"], note = one_fit_estimates(
            svm, rows.features, members(rows), seed=side.seed
        )
        remarks["notes"] = (note, *["They leave quasars out."] * (len(side.stages) > 1))
    if model.online and not side.model_labelled:
        remarks["history"] = LearningHistory(**stage.fitted(model).estimator.history_)
    return remarks


def _how_tested(side: TrainingSide, model: Model) -> tuple[str, ...]:
    notes = []
    if len(side.stages) > 1:
        notes.append(
            "One fit tells stars from galaxies, and a second tells quasars from both."
            if model.uses_labels
            else "It has no class for quasars, so each one counts as an error."
        )
    if model.tuned:
        notes.append("C and gamma are chosen anew with each region held out.")
    if model.most_rows and len(side.sample) > model.most_rows:
        notes.append(f"Each fit draws on at most {model.most_rows:,} random rows.")
    notes += model.thinning_notes(len(side.sample))
    if model.uses_labels and side.adaptation.lessons:
        notes.append(
            "It learns from the survey's faint rows too."
            if model.goes_deeper
            else "It learns from the labels alone, and is restated for the survey's class mix."
        )
    if model.uses_labels and not model.can_be_saved:
        unscaled = side.stages[0].is_unscaled(model)
        given = "as they are, with their gaps" if unscaled else "scaled and filled"
        notes.append(f"It is given the features {given}, and is calibrated like the others.")
    return tuple(notes)
