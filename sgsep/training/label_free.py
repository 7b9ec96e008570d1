"""A full model with no labels: morphology labels the bright rows, and they lead to the faint."""

from dataclasses import replace

import numpy as np

from sgsep.estimators.compact import CompactSVM
from sgsep.evaluation.depth import Depth
from sgsep.features.sample import Sample
from sgsep.features.subsample import evenly_spaced
from sgsep.model.classes import STAR, with_galaxies
from sgsep.model.profile import Profile
from sgsep.model.scorer import Calibration, Scorer
from sgsep.model.separator import Separator, Stage
from sgsep.model.steps import Steps
from sgsep.morphology.screen import Screen
from sgsep.morphology.seeing import Seeing, without_seeing
from sgsep.morphology.split import find_split
from sgsep.solvers.threads import together
from sgsep.training.depth.soft_labels import can_follow
from sgsep.training.depth.teaching import Teacher
from sgsep.training.forecasting import Scored, make_forecast
from sgsep.training.lessons import Lessons
from sgsep.training.model_labels import label_by_morphology
from sgsep.training.models import CLUSTERING

# Half as many as a trained model's, which costs a few errors in a thousand, and half the time.
_TRACKED_MEMBERS = 3
_MOST_BACKUP_ROWS = 10_000
# Some stars are blended and some galaxies unresolved, and no label shows which.
_CALIBRATION = Calibration(floor=0.003, headroom=0.003)


def fit_without_labels(
    survey: Sample, seeing: Seeing | None, screen: Screen | None, *, seed: int
) -> Separator | None:
    """None if there is no clear split. The model's notes say what was found."""
    survey = without_seeing(replace(survey, label=None, truth=None), seeing)
    if (split := find_split(survey, screen, seed=seed)) is None:
        return None
    usable = ~np.isnan(survey.features).all(axis=1)
    survey = survey.take(usable & screen.of(survey).ordinary if screen else usable)
    labels, recipe = label_by_morphology(survey, split, seed=seed), survey.recipe
    probabilities, reach, notes = with_galaxies([labels.p_star]), np.inf, [*split.describe(recipe)]
    if seeing:
        notes.append(seeing.describe(recipe))
    if labels.has_both_classes and can_follow(survey) and (survey.magnitude > labels.reach).any():
        bright, reach = Lessons.of_labels(labels.of(survey), seeing, seed), labels.reach
        teacher = Teacher(bright, survey, probabilities[:, labels.sure], probabilities)
        probabilities = teacher.past_the_labels(probabilities, reach, _TRACKED_MEMBERS)
        by = "size and colour" if labels.used_colours else "size"
        notes.append(
            f"{len(bright.sample):,} rows down to {recipe.reference_magnitude} = {reach:.1f} are "
            f"model-labelled by {by}. Each class is followed from there to the faintest rows."
        )

    lessons, few = (
        Lessons(survey, probabilities, seeing, seed),
        evenly_spaced(len(survey), _MOST_BACKUP_ROWS),
    )

    def fit_scorer() -> Scorer:
        return lessons.teach(CompactSVM(n_members=2, random_state=seed), STAR, _CALIBRATION)

    def fit_backup() -> Scorer:
        return Lessons(survey.take(few), probabilities[:, few], seeing, seed).backups[0]

    scorer, backup = together(fit_scorer, fit_backup)
    model = Separator(
        name=CLUSTERING.name,
        recipe=recipe,
        stages=(Stage(scorer, backup, Steps.constant(1.0)),),
        gaps=lessons.gaps,
        domain=lessons.domain,
        simulated=survey.simulated,
        notes=tuple(notes),
        seeing=seeing,
        reach=reach,
        screen=screen,
        profile=Profile.of(survey, stars=survey.take(probabilities[STAR] > 0.5)),
    )
    stated = Scored(with_galaxies([scorer.of_scaled(lessons.scaled)]), survey.magnitude)
    depth = Depth(reach, float(np.mean(survey.magnitude > reach)), adapted=True, trial=None)
    return replace(model, forecast=make_forecast(stated, None, reach, depth))
