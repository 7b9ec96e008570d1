"""What the survey's own rows add to the labels: its class mix, and lessons for its faint end."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sgsep.evaluation.depth import Depth
from sgsep.solvers.threads import together
from sgsep.training.class_mix import ClassMix
from sgsep.training.depth.reach import where_labels_stop
from sgsep.training.depth.soft_labels import MEMBERS, can_follow
from sgsep.training.depth.teaching import Teacher
from sgsep.training.depth.trial import try_depth
from sgsep.training.lessons import Lessons

# Held-out depth lies next to the labels, where their own model is at its best. So adapting may do
# worse there by the share of the faint rows which that model miscounts, up to this much.
_MOST_EXTRA_ERRORS = 0.05
# Mixtures of fewer rows than this differ more from one another, and cost less.
_SMALL_SURVEY = 50_000


@dataclass(frozen=True, eq=False)
class Adaptation:
    """Every part is None for a survey that is like its labels."""

    mix: ClassMix | None = None
    depth: Depth | None = None
    lessons: Lessons | None = None


def adapt(teacher: Teacher) -> Adaptation:
    survey = teacher.survey
    reach = where_labels_stop(teacher.labels.sample, survey)
    restated = teacher.at_survey_mix(np.inf if reach is None else reach)
    probabilities = teacher.p_survey if restated is None else restated
    mix = ClassMix.of(probabilities, survey.magnitude)
    changed = None if restated is None else mix
    if reach is None:
        return Adaptation(changed)

    beyond = float(np.mean(survey.magnitude > reach))
    if not can_follow(teacher.labels.sample):
        return Adaptation(changed, Depth(reach, beyond, False, None))
    members = MEMBERS * (2 if len(survey) < _SMALL_SURVEY else 1)
    trial, tracked = together(
        partial(try_depth, teacher, reach, mix),
        partial(teacher.past_the_labels, probabilities, reach, members, blended=True),
    )
    deep_mix = ClassMix.of(tracked, survey.magnitude)
    moved = np.abs(deep_mix.shares - mix.shares).sum(axis=0) / 2
    miscounted = moved @ mix.rows / len(survey) / beyond
    if trial and trial.extra_errors > min(miscounted, _MOST_EXTRA_ERRORS):
        return Adaptation(changed, Depth(reach, beyond, False, trial, given_up=True))
    return Adaptation(deep_mix, Depth(reach, beyond, True, trial), teacher.lessons(tracked))
