"""What one stage learns from the labels: its folds, its settings, its machine and calibration."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from sgsep.features.sample import Sample
from sgsep.model.scorer import Scorer
from sgsep.solvers.threads import once, together
from sgsep.training.calibration import fit_calibration
from sgsep.training.compared import ComparedMachine, accepts_gaps
from sgsep.training.inner_folds import at_most, fold, members, out_of_fold_scores
from sgsep.training.lessons import Lessons
from sgsep.training.models import Model
from sgsep.training.options import TrainingOptions
from sgsep.training.thinning import thinned
from sgsep.training.tuning import Setting, choose_setting

# Models whose rows are bounded calibrate on fewer too.
_MOST_CALIBRATION_ROWS, _MOST_KERNEL_CALIBRATION_ROWS = 200_000, 12_000
# For margins of thinned rows. A third of it gave the same held-out errors on three catalogs.
_THINNED_TOLERANCE = 0.15


@dataclass(frozen=True, eq=False)
class Fitted:
    """An `estimator` fitted to so many `rows`. Its `machine` is higher for members."""

    estimator: Any
    machine: Any
    rows: int


@dataclass(frozen=True, eq=False)
class StageFit:
    """A calibrated machine, and its out-of-fold `chances` for the `judged` rows."""

    scorer: Scorer
    fitted: Fitted
    judged: Sample
    chances: np.ndarray


class StageLabels:
    """The labelled rows of the class `code` and those before it, as two classes.

    So a few quasars change nothing in how stars are told from galaxies.
    `folded` has the inner folds, which `folds` puts in words, and `scaled` is the same with its
    features scaled and filled.
    """

    def __init__(self, sample: Sample, labels: Lessons, code: int, options: TrainingOptions):
        """`labels` has the rows of `sample`, corrected for seeing."""
        self.options, self.seed, self._labels, self._code = options, options.seed, labels, code
        rows = sample.of_first_classes(code + 1)
        rows = replace(rows, truth=(rows.classes == code).astype(np.int8), class_count=2)
        folded, self.folds = fold(rows, seed=self.seed)
        self.folded = replace(folded, features=labels.sample.of_first_classes(code + 1).features)

    @property
    @once
    def scaled(self) -> Sample:
        everything = replace(self._labels.sample, features=self._labels.scaled)
        return replace(self.folded, features=everything.of_first_classes(self._code + 1).features)

    @property
    @once
    def setting(self) -> Setting:
        return choose_setting(self.scaled, self.options.tune, seed=self.seed)

    def estimator(self, model: Model) -> Any:
        tuned = self.setting.parameters if model.tuned else {}
        broad = model.broad if self._labels.has_many_quasars else {}
        return model.build(self.seed).set_params(**tuned, **broad)

    def fit(self, model: Model) -> StageFit:
        fitted, (judged, scores) = together(
            partial(self.fitted, model), partial(self._out_of_fold, model)
        )
        calibration = fit_calibration(scores, members(judged))
        scorer = Scorer(self._labels.scaling, fitted.machine, calibration)
        return StageFit(scorer, fitted, judged, calibration(scores))

    @once
    def fitted(self, model: Model) -> Fitted:
        if model.tuned:
            estimator, (features, is_member, weights) = together(
                partial(self.estimator, model), partial(self._thinned, model.most_rows)
            )
            if weights is not None:
                estimator.set_params(tol=_THINNED_TOLERANCE)
            estimator.fit(features, is_member, weights)
            return Fitted(estimator, estimator.expansion_, len(features))
        rows, estimator = self._rows(model), self.estimator(model)
        machine = _fit_machine(model, estimator, rows.features, members(rows))
        return Fitted(estimator, machine, len(rows))

    @once
    def is_unscaled(self, model: Model) -> bool:
        """Whether the model is given the features as they are, and not scaled and filled."""
        features = len(self.folded.recipe.names)
        return not model.can_be_saved and accepts_gaps(model.build(self.seed), features)

    @once
    def _thinned(self, most: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Models with the same limit on their rows share these."""
        rows = at_most(self.scaled, most, seed=self.seed)
        kept, weights = thinned(rows.features, members(rows), seed=self.seed)
        return rows.features[kept], members(rows)[kept], weights

    def _rows(self, model: Model) -> Sample:
        rows = self.folded if self.is_unscaled(model) else self.scaled
        return at_most(rows, model.most_rows, seed=self.seed)

    def _out_of_fold(self, model: Model) -> tuple[Sample, np.ndarray]:
        """Rows to calibrate on, with their scores."""
        if model.reuses_tuning_scores and self.setting.scores is not None:
            return self.setting.rows, self.setting.scores
        most = _MOST_KERNEL_CALIBRATION_ROWS if model.most_rows else _MOST_CALIBRATION_ROWS
        rows = at_most(self._rows(model), most, seed=self.seed)
        estimator = self.estimator(model).set_params(**model.brief)
        return rows, out_of_fold_scores(
            rows, lambda *others: _fit_machine(model, clone(estimator), *others)
        )


def _fit_machine(model: Model, estimator: Any, rows: np.ndarray, is_member: Any) -> Any:
    """Fit `estimator`, and return it as a function of rows that is higher for members."""
    if model.can_be_saved:
        return estimator.fit(rows, is_member).expansion_
    return ComparedMachine.fit(model.name, estimator, rows, is_member)
