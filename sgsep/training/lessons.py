"""The rows that a machine is taught, and the parts of a model that follow from them alone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sgsep.errors import CatalogError
from sgsep.features.sample import Sample
from sgsep.features.scaling import Scaling
from sgsep.model.classes import QUASAR, STAR
from sgsep.model.scorer import Calibration, Gaps, Scorer, are_common
from sgsep.morphology.seeing import Seeing
from sgsep.solvers.expansion import Expansion
from sgsep.solvers.threads import map_threads, once
from sgsep.training.backup import fit_backup
from sgsep.training.domain_flag import describe_domain

# A class less likely than this teaches nothing that calibration's floor does not.
_LEAST_WEIGHT = 0.003
# On SDSS colours, broader machines lose a little with 2,000 quasars, and gain with 6,000.
_MANY_QUASARS, _LEAST_SHARE_OF_MANY = 5000, 0.05


@dataclass(frozen=True, eq=False)
class Lessons:
    """Rows of a `sample` whose radii are corrected for `seeing`, with `probabilities[class, row]`.

    Those are 0 or 1 for a label, and in between for a model-labelled row.
    """

    sample: Sample
    probabilities: np.ndarray
    seeing: Seeing | None
    seed: int

    @classmethod
    def of_labels(cls, sample: Sample, seeing: Seeing | None, seed: int) -> Self:
        return cls(sample, np.eye(sample.class_count).take(sample.classes, axis=1), seeing, seed)

    @property
    def codes(self) -> range:
        """The classes that have a stage."""
        return range(STAR, len(self.probabilities))

    @property
    def has_many_quasars(self) -> bool:
        least = max(_MANY_QUASARS, _LEAST_SHARE_OF_MANY * len(self.sample))
        return self.probabilities[QUASAR:].sum() >= least

    def weighted(self, code: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Row numbers, membership and weights for a stage. An unsure row stands on both sides."""
        chances = np.array([self.probabilities[:code].sum(axis=0), self.probabilities[code]])
        rows, sides = np.nonzero(chances.T >= _LEAST_WEIGHT)
        return rows, sides.astype(bool), chances[sides, rows]

    def teach(self, estimator: Any, code: int, calibration: Calibration) -> Scorer:
        """Fit `estimator` to a stage's weighted rows."""
        rows, is_member, weights = self.weighted(code)
        estimator.fit(self.scaled[rows], is_member, weights)
        return Scorer(self.scaling, estimator.expansion_, calibration)

    @property
    @once
    def gaps(self) -> Gaps:
        return Gaps.of(self._typical_features, self.sample.recipe.kinds)

    @property
    @once
    def scaling(self) -> Scaling:
        features = self._typical_features
        scaling = Scaling.fit(features, self.sample.recipe.kinds, are_common(np.isnan(features)))
        if not scaling.gain.any():
            raise CatalogError("No feature varies among the labelled rows. Name other --features.")
        return scaling

    @property
    @once
    def _typical_features(self) -> np.ndarray:
        """Without the labelled quasars, if they are few, so as not to change the first stage."""
        if len(self.probabilities) <= QUASAR or self.has_many_quasars:
            return self.sample.features
        return self.sample.take(self.probabilities[QUASAR] < 1).features

    @property
    @once
    def scaled(self) -> np.ndarray:
        return self.scaling.apply(self.sample.features)

    @property
    @once
    def backups(self) -> list[Scorer]:
        return map_threads(
            lambda code: fit_backup(self.sample, *self.weighted(code), self.seeing, seed=self.seed),
            self.codes,
        )

    @property
    @once
    def domain(self) -> Expansion:
        return describe_domain(self.scaled[:, : len(self.gaps.usual)], seed=self.seed)
