"""Everything that is learned from one training side: scaling, settings, machines, thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from sgsep.errors import CatalogError
from sgsep.evaluation.depth import Depth
from sgsep.evaluation.objects import object_numbers
from sgsep.features.sample import Sample
from sgsep.model.classes import CLASSES, GALAXY, QUASAR, STAR, named_classes, with_galaxies
from sgsep.model.forecast import Forecast
from sgsep.model.profile import Profile
from sgsep.model.scorer import Scorer
from sgsep.model.selection import Selection
from sgsep.model.separator import Separator, Stage
from sgsep.model.steps import Steps
from sgsep.morphology.screen import Screen
from sgsep.morphology.seeing import Seeing, without_seeing
from sgsep.solvers.threads import map_threads, once, together
from sgsep.training.bright_galaxies import has_stars_alone, with_bright_galaxies
from sgsep.training.class_mix import ClassMix
from sgsep.training.compared import ComparedSeparator
from sgsep.training.depth.adaptation import Adaptation, adapt
from sgsep.training.depth.reach import label_reach
from sgsep.training.depth.teaching import Teacher
from sgsep.training.domain_flag import EVERYWHERE
from sgsep.training.forecasting import Scored, make_forecast
from sgsep.training.inner_folds import one_row_each
from sgsep.training.lessons import Lessons
from sgsep.training.models import DEFAULT, Model
from sgsep.training.options import TrainingOptions
from sgsep.training.out_of_fold import scored_labels
from sgsep.training.stage_labels import StageFit, StageLabels

LEAST_OF_A_CLASS = 2
# A catalog had more, but a held-out region or a window of time may take them away.
_LEAST_QUASARS_LEFT = 10


@dataclass(frozen=True, eq=False)
class Fit:
    separator: Separator
    converged: bool
    mix: ClassMix | None
    depth: Depth | None


class TrainingSide:
    """Fits models to `sample`, which is all the labels that it ever sees, and to a `survey`.

    `stages` has the labels of each class after galaxies, against those before it. If the `truth`
    has no galaxies, the sample also has `model_labelled` ones.
    """

    def __init__(
        self,
        sample: Sample,
        options: TrainingOptions,
        survey: Sample | None = None,
        seeing: Seeing | None = None,
    ) -> None:
        self.options, self.seeing, self.seed = options, seeing, options.seed
        self.truth = sample = _without_scarce_quasars(_usable(sample))
        self.screen = Screen.fit(without_seeing(survey or sample, seeing))
        if survey and self.screen:
            survey = survey.take(self.screen.of(survey, seeing).ordinary)
        self.survey = (_usable(survey) or None) if survey else None
        if has_stars_alone(sample):
            if options.max_contamination:
                raise CatalogError("--max-contamination needs labelled galaxies to measure it by.")
            sample = with_bright_galaxies(sample, self.survey, seeing, self.screen, seed=self.seed)
        self.sample, self.model_labelled = sample, len(sample) - len(self.truth)
        _require_both_classes(sample)
        self.labels = Lessons.of_labels(without_seeing(sample, seeing), seeing, self.seed)
        self.stages = map_threads(
            lambda code: StageLabels(sample, self.labels, code, options), self.labels.codes
        )
        _require_both_classes(one_row_each(self.stages[0].folded))

    @property
    @once
    def adaptation(self) -> Adaptation:
        if self.survey is None:
            return Adaptation()
        plain = self._fit_to_labels(DEFAULT).separator
        p_labelled, p_survey = together(
            partial(_probabilities, plain, self.sample), partial(self._p_survey, plain)
        )
        survey = without_seeing(self.survey, self.seeing)
        return adapt(Teacher(self.labels, survey, p_labelled, p_survey))

    @once
    def fit(self, model: Model = DEFAULT, *, final: bool = True) -> Fit:
        """A fit that is not `final` is only scored, so it needs no forecast but for targets."""
        plain, adaptation = together(partial(self._fit_to_labels, model), lambda: self.adaptation)
        separator, depth, lessons = plain.separator, adaptation.depth, self.labels
        estimators = tuple(stage.fitted.estimator for stage in plain.stages)
        if adaptation.lessons and model.goes_deeper:
            lessons = adaptation.lessons
            estimators = tuple(stage.estimator(model) for stage in self.stages)
            separator = self._taught(separator, estimators, lessons)
        elif depth:
            depth = replace(depth, adapted=False)
        if depth and self.model_labelled:
            depth = replace(depth, trial=None)
        factors, domain, backups, profile = together(
            partial(self._odds_factors, separator),
            lambda: lessons.domain,
            lambda: lessons.backups if final else [stage.backup for stage in separator.stages],
            lambda: self._profile() if final else None,
        )
        stages = tuple(map(Stage, (stage.scorer for stage in separator.stages), backups, factors))
        separator = replace(
            separator,
            stages=stages,
            domain=domain,
            notes=(*separator.notes, *self._survey_notes(depth, adaptation.mix)),
            reach=depth.reach if depth else label_reach(self.sample.magnitude),
            profile=profile,
        )
        if final or any(self.options.rates()):
            forecast = self._forecast(separator, plain, depth)
            selection = self._selection(forecast, final=final)
            separator = replace(separator, forecast=forecast, selection=selection)
        converged = all(getattr(each, "converged_", True) for each in estimators)
        return Fit(separator, converged, adaptation.mix, depth)

    def _profile(self) -> Profile:
        """Rows of another catalog are left out, so that they can be compared with it."""
        own = self.survey and self.survey.label and without_seeing(self.survey, self.seeing)
        labelled = self.labels.sample
        return Profile.of(own or labelled, stars=labelled.take(labelled.is_star))

    @once
    def _fit_to_labels(self, model: Model) -> "_LabelFit":
        fits = map_threads(lambda stage: stage.fit(model), self.stages)
        unscaled = self.stages[0].is_unscaled(model)
        kind: Any = (
            Separator if model.can_be_saved else partial(ComparedSeparator, unscaled=unscaled)
        )
        separator = kind(
            name=model.name,
            recipe=self.sample.recipe,
            stages=_stages([fit.scorer for fit in fits], self.labels),
            gaps=self.labels.gaps,
            domain=EVERYWHERE,
            simulated=self.sample.simulated or (self.survey is not None and self.survey.simulated),
            notes=tuple(self._describe(model, fits)),
            seeing=self.seeing,
            screen=self.screen,
        )
        return _LabelFit(separator, fits)

    def _taught(self, plain: Separator, estimators: Sequence[Any], lessons: Lessons) -> Separator:
        """Its loss makes its scores log-odds. Only real labels set the floor and ceiling."""

        def teach(place: int) -> Scorer:
            calibration = replace(plain.stages[place].scorer.calibration, slope=1.0, intercept=0.0)
            return lessons.teach(estimators[place], lessons.codes[place], calibration)

        labelled = len(self.sample)
        note = (
            f"The final fit uses {labelled:,} labelled rows, and "
            f"{len(lessons.sample) - labelled:,} model-labelled rows of the survey."
        )
        stages = _stages(map_threads(teach, range(len(estimators))), lessons)
        return replace(plain, stages=stages, gaps=lessons.gaps, notes=(note,))

    @once
    def _p_survey(self, separator: Separator) -> np.ndarray:
        assert self.survey
        return _probabilities(separator, self.survey)

    def _odds_factors(self, separator: Separator) -> list[Steps]:
        """What restates each stage for the survey's class mix, or for the user's."""
        mix, odds = self.adaptation.mix, [Steps.constant(1.0)] * len(self.stages)
        if mix and self.survey:
            odds = mix.odds_factors(self._p_survey(separator), self.survey.magnitude)
        odds[0] = replace(odds[0], values=odds[0].values * self._fraction_factor())
        return odds

    def _fraction_factor(self) -> float:
        """What --star-fraction does to the odds of a star."""
        mix, fraction = self.adaptation.mix, self.options.fixed_star_fraction()
        share = mix.overall[STAR] if mix else self.sample.is_star.mean()
        return fraction / (1 - fraction) * (1 - share) / share if fraction else 1.0

    def _forecast(self, separator: Separator, plain: "_LabelFit", depth: Depth | None) -> Forecast:
        rows = self.survey or self.sample
        probabilities = separator.decide_on(rows).probabilities
        # In a sky with the user's share of stars, the rows that are likely stars count for more.
        weights = 1 / (1 + probabilities[STAR] * (1 / self._fraction_factor() - 1))
        labels = scored_labels(self.sample, plain.stages, self._odds_factors(plain.separator))
        survey = Scored(probabilities, rows.magnitude, weights)
        return make_forecast(
            survey, None if self.model_labelled else labels, separator.reach, depth
        )

    def _selection(self, forecast: Forecast, *, final: bool) -> Selection:
        """A held-out region may take away a class that has a target."""
        present = CLASSES if final else named_classes(forecast.grid.classes)
        most, least = ({n: x[n] for n in x if n in present} for x in self.options.rates())
        return Selection.meeting(most, least, forecast)

    def _survey_notes(self, depth: Depth | None, mix: ClassMix | None) -> list[str]:
        notes, recipe = [], self.sample.recipe
        if self.model_labelled:
            kinds = "stars and quasars" if len(self.stages) > 1 else "stars"
            notes.append(
                f"Only {len(self.truth):,} {kinds} have true labels. {self.model_labelled:,} "
                "bright galaxies are model-labelled by morphology, and stand among the "
                "labelled rows."
            )
        if self.seeing:
            notes.append(self.seeing.describe(recipe))
        if depth:
            notes.append(depth.describe(recipe.reference_magnitude))
        if fraction := self.options.fixed_star_fraction():
            notes.append(f"Probabilities are restated for a star fraction of {fraction:.3g}.")
        elif mix:
            ours = self.labels.probabilities.mean(axis=1)
            shares = ", and ".join(
                f"{mix.overall[code]:.1%} {name}, against {ours[code]:.1%} of the labels"
                for code, name in zip(self.labels.codes, ("stars", "quasars"), strict=False)
            )
            notes.append(
                f"Probabilities are for the survey's class mix, by magnitude: about {shares}."
            )
        return notes

    def _describe(self, model: Model, fits: Sequence[StageFit]) -> list[str]:
        notes, names = [], ["The final fit"]
        if len(fits) > 1:
            names = ["The fit of stars against galaxies", "The fit of quasars against both"]
        for name, stage, fit in zip(names, self.stages, fits, strict=True):
            used = f"{len(stage.folded):,} labelled rows"
            if (rows := fit.fitted.rows) < len(stage.folded):
                used = f"{'a random ' * (not model.tuned)}{rows:,} of the {used}"
            if model.tuned:
                used += ", with C = {C:g} and gamma = {gamma:.3g}".format(
                    **stage.setting.parameters
                )
            notes += [f"{name} uses {used}.", f"It is calibrated on {stage.folds}."]
            if not getattr(fit.fitted.estimator, "converged_", True):
                notes.append(f"{name} did not converge, so the saved model may be poor.")
        return notes + model.thinning_notes(len(self.sample))


@dataclass(frozen=True, eq=False)
class _LabelFit:
    """A model of the labels alone, which has no domain yet."""

    separator: Separator
    stages: Sequence[StageFit]


class _BackupOnDemand:
    """Stands for a backup in a model that is only scored, and fits it if a row needs it."""

    def __init__(self, lessons: Lessons, place: int) -> None:
        self._lessons, self._place = lessons, place

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lessons.backups[self._place], name)


def _stages(scorers: Sequence[Scorer], lessons: Lessons) -> tuple[Stage, ...]:
    return tuple(
        Stage(scorer, cast(Scorer, _BackupOnDemand(lessons, place)), Steps.constant(1.0))
        for place, scorer in enumerate(scorers)
    )


def _usable(sample: Sample) -> Sample:
    return sample.take(~np.isnan(sample.features).all(axis=1))


def _without_scarce_quasars(sample: Sample) -> Sample:
    quasars = sample.take(sample.classes == QUASAR)
    enough = len(quasars) and len(np.unique(object_numbers(quasars))) >= _LEAST_QUASARS_LEFT
    return sample if enough else sample.of_first_classes(2)


def _probabilities(separator: Separator, sample: Sample) -> np.ndarray:
    """A row whose only inputs never varied in training has no score, and counts as the mean."""
    others = separator.decide_on(sample).probabilities[1:].astype(float)
    for chances in others:
        known = chances[~np.isnan(chances)]
        chances[np.isnan(chances)] = known.mean() if len(known) else 1 / separator.class_count
    return with_galaxies(others)


def _require_both_classes(sample: Sample) -> None:
    stars, galaxies = (np.count_nonzero(sample.classes == code) for code in (STAR, GALAXY))
    if min(stars, galaxies) < LEAST_OF_A_CLASS:
        raise CatalogError(
            f"Training needs at least {LEAST_OF_A_CLASS} stars and {LEAST_OF_A_CLASS} galaxies "
            f"with a usable input, and has {stars:,} and {galaxies:,}."
        )
