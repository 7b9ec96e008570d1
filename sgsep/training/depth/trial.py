"""Held-out depth: hides the faintest labels, learns past the rest, and scores what was hidden."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sgsep.estimators.compact import CompactSVM
from sgsep.evaluation.depth import HeldOutDepth
from sgsep.features.subsample import evenly_spaced
from sgsep.model.classes import GALAXY, QUASAR, STAR, bounded, chained
from sgsep.model.scorer import Calibration, Scorer
from sgsep.solvers.threads import map_threads
from sgsep.training.class_mix import ClassMix
from sgsep.training.depth.reach import LEAST_OF_A_CLASS
from sgsep.training.depth.teaching import Teacher
from sgsep.training.lessons import Lessons

_HIDDEN_MAGNITUDES = 1.0
_LEAST_HIDDEN = 20
# The trial is a smaller copy of the real fit.
_MEMBERS, _MOST_ROWS = 3, 20_000


def try_depth(teacher: Teacher, reach: float, mix: ClassMix) -> HeldOutDepth | None:
    """None if too few labels can be spared. `mix` is the survey's, as the labels show it."""
    labelled, seeing, seed = teacher.labels.sample, teacher.labels.seeing, teacher.labels.seed
    magnitude, sides = labelled.magnitude, [labelled.classes == code for code in (STAR, GALAXY)]
    # Stars and galaxies each keep at least a third of their labels.
    thirds = [np.nanquantile(magnitude[side], 1 / 3) for side in sides]
    limit = float(max(reach - _HIDDEN_MAGNITUDES, *thirds))
    is_kept = magnitude <= limit
    if np.count_nonzero(is_kept & (quasars := labelled.classes == QUASAR)) >= LEAST_OF_A_CLASS:
        sides.append(quasars)
    hidden = labelled.take((magnitude > limit) & (magnitude <= reach)).of_first_classes(len(sides))
    fewest = min(np.count_nonzero(side & is_kept) for side in sides)
    if len(hidden) < _LEAST_HIDDEN or fewest < LEAST_OF_A_CLASS:
        return None

    def few(chosen: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(chosen)
        return rows[evenly_spaced(len(rows), _MOST_ROWS // 2)]

    rows = np.sort(np.concatenate([few(side & is_kept) for side in sides]))
    kept = Lessons.of_labels(labelled.take(rows).of_first_classes(len(sides)), seeing, seed)
    survey = teacher.survey.take(few(teacher.survey.magnitude <= reach))
    if np.count_nonzero(survey.magnitude > limit) < _LEAST_HIDDEN:
        return None
    plain = _brief_model(kept)
    p_kept, p_survey = (plain(each.features) for each in (kept.sample, survey))
    junior = replace(teacher, labels=kept, survey=survey, p_labelled=p_kept, p_survey=p_survey)
    restated = junior.at_survey_mix(limit)
    taught = junior.past_the_labels(p_survey if restated is None else restated, limit, _MEMBERS)
    # Most faint rows lie far from any label, so the labels next door may not teach this copy.
    beyond = survey.magnitude > limit
    tracked = replace(
        kept, sample=survey.take(beyond), probabilities=bounded(taught[:, beyond], 0.004)
    )
    adapted = _brief_model(tracked)

    shares = mix.at(hidden.magnitude).mean(axis=1)[: len(sides)]
    labels_shares = bounded(np.bincount(hidden.classes, None, len(sides)) / len(hidden), 0.01)
    return HeldOutDepth(
        limit=limit,
        truth=hidden.classes,
        magnitude=hidden.magnitude,
        weights=(shares / labels_shares)[hidden.classes],
        p_plain=plain(hidden.features),
        p_adapted=adapted(hidden.features),
    )


def _brief_model(lessons: Lessons) -> Callable[[np.ndarray], np.ndarray]:
    """From features to probabilities."""

    def teach(code: int) -> Scorer:
        machine = CompactSVM(n_members=2, random_state=lessons.seed)
        return lessons.teach(machine, code, Calibration())

    scorers = map_threads(teach, lessons.codes)
    return lambda features: chained([scorer.of_features(features) for scorer in scorers])
