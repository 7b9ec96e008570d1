"""What a validation hands to the tables and the report."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sgsep.columns.presets import survey_with_rule
from sgsep.evaluation.delivery import Delivery
from sgsep.evaluation.depth import Depth
from sgsep.evaluation.tally import Grouping, Tally
from sgsep.features.sample import Sample
from sgsep.model.classes import STAR, classes_of, named_classes

if TYPE_CHECKING:
    from sgsep.evaluation.holdout import Holdout

BASELINE = "baseline"
_LONGEST_STEM = 40
SIMULATED = {"simulated data": "These figures describe a simulation, and no real survey."}
SIMULATED_TRAINING = {"simulated data": "The models learned from a simulation."}
STARS_ALONE = {
    "model-labelled galaxies": "Only stars have labels, so the models learned their galaxies, and "
    "their probabilities, from morphology. Every count here is of true labels: stars alone "
    "measure the completeness of stars, and no contamination."
}
RANDOM_SPLIT = {
    "random split": "No sky could be held out, so the rows were split at random. "
    "Expect worse on new sky."
}


@dataclass(frozen=True)
class ErrorEstimate:
    """Rates estimated from one fit, with no sky held out. Completeness is that of the stars."""

    method: str
    error: float
    completeness: float = np.nan
    contamination: float = np.nan
    is_bound: bool = False


@dataclass(frozen=True)
class LearningHistory:
    """An online learner's state after each of `seen` rows; weights[step, kernel]."""

    seen: np.ndarray
    mistake_rate: np.ndarray
    kernels: tuple[str, ...]
    weights: np.ndarray


@dataclass(frozen=True)
class Scores:
    """One classifier's answers for each labelled row.

    `assigned` has class codes as int8, or -1 for unclassified. `probabilities` are [class, row].
    `ranking` is a score that is no probability, higher for stars. `importance` is the rise in the
    error rate when a column is shuffled. `training_cells` holds, for each held-out region,
    `count_cells` of its model on the sky that trained it. `title` is a plain name, and `reads` has
    a given score's columns.
    """

    model: str
    assigned: np.ndarray
    probabilities: np.ndarray | None = None
    flags: np.ndarray | None = None
    ranking: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    importance: Mapping[str, float] = field(default_factory=dict)
    training_cells: Mapping[str, np.ndarray] = field(default_factory=dict)
    estimates: tuple[ErrorEstimate, ...] = ()
    history: LearningHistory | None = None
    description: str = ""
    uses_labels: bool = True
    title: str = ""
    reads: tuple[str, ...] = ()

    @property
    def p_star(self) -> np.ndarray | None:
        return None if self.probabilities is None else self.probabilities[STAR]


@dataclass(frozen=True)
class LeftOut:
    """Rows whose labels are of no class, and what the first model made of them.

    In the counts of the whole catalog, each stands for `weight` such rows.
    """

    sample: Sample
    scores: Scores
    weight: float = 1.0


@dataclass(frozen=True)
class Validation:
    """Classifiers scored against the truth. The first is the one that the report is about.

    `holdout` is None where nothing was trained on labels. `sky_mix` is the sky's share of stars, or
    a function of magnitude that gives every class's. `streamed` holds the counts of all rows where
    `sample` is only a random part of them. `depth` is given where the survey outruns the labels.
    `delivery` has the saved model's expected figures, where the labels do not show them.
    """

    sample: Sample
    holdout: "Holdout | None"
    scores: tuple[Scores, ...]
    unlabelled: Sample | None
    provenance: Mapping[str, Any]
    left_out: LeftOut | None = None
    sky_mix: float | Callable[[np.ndarray], np.ndarray] | None = None
    notes: tuple[str, ...] = ()
    streamed: Tally | None = None
    trained_on_simulation: bool = False
    learned_from_stars_alone: bool = False
    depth: Depth | None = None
    delivery: Delivery | None = None

    @cached_property
    def compared(self) -> tuple[Scores, ...]:
        """The scores, and then the survey's own cut if there is one."""
        if self.sample.baseline is None:
            return self.scores
        title = f"Baseline ({self.baseline_survey})" if self.baseline_survey else "Baseline"
        classes = classes_of(self.sample.baseline)
        return (*self.scores, Scores(BASELINE, classes, uses_labels=False, title=title))

    @cached_property
    def baseline_survey(self) -> str | None:
        """The survey whose own rule the baseline is, which need not be the catalog's."""
        roles = self.sample.roles
        return survey_with_rule(roles.baseline, roles.survey) if roles.baseline else None

    @property
    def classes(self) -> dict[str, int]:
        """The code of each class, by name."""
        return named_classes(self.sample.class_count)

    @property
    def models(self) -> list[str]:
        return [scores.model for scores in self.compared]

    @property
    def titles(self) -> list[str]:
        """What readers see in place of `models`."""
        return [scores.title or scores.model for scores in self.compared]

    @cached_property
    def stems(self) -> list[str]:
        """The models' names as parts of the names of files and columns, distinct in any case."""
        stems: list[str] = []
        taken = {"cumulative"}  # magnitude_cumulative is a table of its own
        for model in self.models:
            stem = (
                re.sub(r"[\W_]+", "_", model, flags=re.ASCII)[:_LONGEST_STEM].strip("_") or "model"
            )
            while stem.lower() in taken:
                stem += f"_{len(stems) + 1}"
            taken.add(stem.lower())
            stems.append(stem)
        return stems

    @cached_property
    def tally(self) -> Tally:
        """The counts of each of `compared`, in that order."""
        if self.streamed is not None:
            return self.streamed
        regions = self.holdout.regions if self.holdout else self.sample.region
        assigned = [scores.assigned for scores in self.scores]
        return Grouping.suited_to(self.sample).count(self.sample, regions, assigned)

    @property
    def caveats(self) -> dict[str, str]:
        """What every output must say: a tag, and a sentence."""
        caveats = SIMULATED_TRAINING if self.trained_on_simulation else {}
        caveats = SIMULATED if self.sample.simulated else caveats
        if self.learned_from_stars_alone:
            caveats = caveats | STARS_ALONE
        return caveats | (RANDOM_SPLIT if self.holdout and self.holdout.is_random else {})
