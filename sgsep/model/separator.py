"""A trained separator: catalog rows in; class, probability and flags out."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from sgsep.arguments import Names, options_from
from sgsep.catalog.block import Block, Categories
from sgsep.catalog.catalog import CHIP_COLUMN, FILE_COLUMN
from sgsep.catalog.reading import Catalog, open_catalog
from sgsep.catalog.writing import extend_in_memory
from sgsep.columns.quality import MEASURES, POSITION, Quality
from sgsep.features.recipe import FeatureRecipe
from sgsep.features.sample import Sample
from sgsep.features.scaling import Scaling
from sgsep.model.classes import (
    GALAXY,
    STAR,
    UNCLASSIFIED,
    chained,
    class_names,
    probability_columns,
    restate,
    with_galaxies,
)
from sgsep.model.forecast import Forecast
from sgsep.model.profile import Profile
from sgsep.model.scorer import Gaps, Scorer
from sgsep.model.selection import PLAIN, Selection
from sgsep.model.steps import Steps
from sgsep.model.suiting import suit, with_release_options
from sgsep.model.targets import TargetOptions
from sgsep.morphology.screen import Screen, Screened
from sgsep.morphology.seeing import Seeing
from sgsep.solvers.expansion import Expansion
from sgsep.solvers.threads import map_threads, thread_count

_ROWS_IN_CACHE = 65_536
# Not every model writes these, and another model's would contradict its classes.
OPTIONAL_COLUMNS = ("sg_p_galaxy", "sg_p_quasar", "sg_psf_star")
# A few saturated objects are galaxies with bright nuclei. PSF stars must be nearly as sure.
_SATURATED_P_STAR, _PSF_P_STAR = 0.99, 0.9


class Flag(IntFlag):
    """The bits of `sg_flags`."""

    MISSING_INPUT = 1
    NO_INPUT = 2
    OUTSIDE_DOMAIN = 4
    TARGET_NOT_MET = 8
    FAINTER_THAN_LABELS = 16
    SEEING_UNKNOWN = 32
    FAILED_CUT = 64
    SHIFTED = 128
    ARTEFACT = 256
    SATURATED = 512


class Decision(NamedTuple):
    """`assigned` has class codes, or -1 for unclassified. `probabilities` are [class, row]."""

    assigned: np.ndarray
    probabilities: np.ndarray
    flags: np.ndarray

    @property
    def p_star(self) -> np.ndarray:
        return self.probabilities[STAR]

    def columns(self) -> dict[str, np.ndarray | Categories]:
        names = class_names(self.assigned, len(self.probabilities))
        return {
            "sg_class": names,
            **probability_columns(self.probabilities),
            "sg_flags": self.flags,
        }

    @classmethod
    def of(cls, columns: Mapping[str, Any]) -> "Decision":
        """The inverse of `columns`."""
        others = [columns[name] for name in ("sg_p_star", "sg_p_quasar") if name in columns]
        assigned = columns["sg_class"].codes.astype(np.int8)
        assigned[assigned > len(others)] = UNCLASSIFIED
        return cls(assigned, with_galaxies(others), columns["sg_flags"])

    @classmethod
    def joined(cls, parts: Sequence["Decision"]) -> "Decision":
        return cls(*map(np.hstack, zip(*parts, strict=True)))

    def overrule(self, screened: Screened) -> None:
        """Artefacts have no class, and saturated rows are stars."""
        artefacts, saturated = map(np.flatnonzero, (screened.artefact, screened.saturated))
        self.assigned[artefacts], self.probabilities[:, artefacts] = UNCLASSIFIED, np.nan
        self.assigned[saturated], self.probabilities[:, saturated] = STAR, 0
        self.probabilities[STAR, saturated] = _SATURATED_P_STAR
        self.probabilities[GALAXY, saturated] = 1 - _SATURATED_P_STAR
        self.flags[np.r_[artefacts, saturated]] &= ~np.int16(Flag.FAILED_CUT | Flag.TARGET_NOT_MET)
        self.flags[artefacts] |= np.int16(Flag.ARTEFACT)
        self.flags[saturated] |= np.int16(Flag.SATURATED)


@dataclass(frozen=True, eq=False)
class Stage:
    """Tells one class from those before it: stars from galaxies, and then quasars from both.

    `backup` was trained with values removed. `odds_factor` restates the class's odds against
    galaxies for the sky's class mix.
    """

    scorer: Scorer
    backup: Scorer
    odds_factor: Steps


@dataclass(frozen=True, eq=False, repr=False)
class Separator:
    """There is one of `stages` for each class after galaxies, and their scorers share a scaling.

    Rows whose `gaps` are unusual go to the backups. The `selection` turns probabilities into
    classes, and the `forecast` says what those are worth. `domain` is negative for rows unlike the
    training rows. The labels end at the magnitude `reach`. If radii are corrected for `seeing`, a
    backup also takes the rows whose field has none, and has a last input that marks them.
    The `screen` overrules all these on artefacts and saturated stars.
    Each catalog is compared with the `profile`. If it `allows_shift`, the files that differ are
    `shifted`, and their rows are flagged.
    """

    name: str
    recipe: FeatureRecipe
    stages: tuple[Stage, ...]
    gaps: Gaps
    domain: Expansion
    simulated: bool
    notes: tuple[str, ...]
    seeing: Seeing | None = None
    reach: float = np.inf
    screen: Screen | None = None
    selection: Selection = PLAIN
    forecast: Forecast | None = None
    profile: Profile | None = None
    allows_shift: bool = False
    shifted: frozenset[str] = frozenset()

    def __repr__(self) -> str:
        return f"<Separator {self.name!r} on {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        caveat = ["It learned from simulated data."] if self.simulated else []
        lines = [*caveat, f"It reads {', '.join(self.columns)}.", *self.notes]
        lines += self.describe_selection()
        items = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
        return (
            f"<p><b>Star/galaxy model</b> <code>{html.escape(self.name)}</code></p><ul>{items}</ul>"
        )

    @property
    def class_count(self) -> int:
        return len(self.stages) + 1

    @property
    def scaling(self) -> Scaling:
        return self.stages[0].scorer.scaling

    @property
    def columns(self) -> tuple[str, ...]:
        """The catalog columns that it reads."""
        return tuple(name for name in self.inputs if name not in (FILE_COLUMN, CHIP_COLUMN))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that `score` is given, which may include the name of the file."""
        field = self.seeing.field if self.seeing else ()
        return tuple(dict.fromkeys((*self.recipe.columns, *field, *self._quality.columns)))

    @cached_property
    def _quality(self) -> Quality:
        placed = self.seeing is not None and self.seeing.follows_position
        return self.recipe.quality.only(MEASURES * bool(self.screen) + POSITION * placed)

    def classify(
        self,
        table: Any,
        *,
        rename: Mapping[str, str] | Names = None,
        without: Names = None,
        allow_shift: bool = False,
    ) -> Any:
        """A copy of an astropy Table or a DataFrame, with the columns of `score`."""
        model = with_release_options(self, rename, without, allow_shift)
        model = model.suited_to(open_catalog(table))
        return extend_in_memory(table, model.score, needs=model.inputs, stale=OPTIONAL_COLUMNS)

    def selecting(self, *, max_contamination: Names = None, min_completeness: Names = None) -> Self:
        """The same model for other targets, such as "star=2%". None keeps one; "none" drops it."""
        targets = options_from(TargetOptions, locals())
        return replace(self, selection=self.selection.changed(targets, self.forecast))

    def describe_selection(self) -> list[str]:
        """The targets, and where they cannot be met."""
        goals, trusted = self.selection.describe(), self.forecast and self.forecast.trusted
        if self.selection.contamination and trusted and np.isfinite(trusted):
            goals = f"{goals} No purity can be shown past {trusted:.1f}."
        return [goals, *self.selection.shortfalls(self.forecast)] if goals else []

    def suited_to(self, catalog: Catalog) -> Self:
        """With a catalog's units and seeing. Raises if it lacks a column or has shifted."""
        return suit(self, catalog)

    def read(self, block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """What `decide` takes."""
        places = self._quality.only(POSITION)
        ratios = self.seeing.in_block(block, places.read(block)) if self.seeing else None
        return *self.recipe.read(block), ratios

    def score(self, block: Block) -> dict[str, np.ndarray | Categories]:
        """The added columns for one block of rows: sg_class, the probabilities and sg_flags."""
        parts = map_threads(self._score_part, map(block.part, _parts(len(block))))
        decisions, psf_stars = zip(*parts, strict=True)
        marks = {"sg_psf_star": np.concatenate(psf_stars)} if self.screen else {}
        return Decision.joined(decisions).columns() | marks

    def _score_part(self, block: Block) -> tuple[Decision, np.ndarray | None]:
        """With the marks of the PSF stars, if the model gives those."""
        features, magnitude, ratios = self.read(block)
        decision = self._decide(features, magnitude, ratios)
        if block.origin in self.shifted:
            decision.flags[:] |= np.int16(Flag.SHIFTED)
        if not self.screen:
            return decision, None
        quality = self._quality.only(MEASURES).read(block)
        screened = self.screen(features, magnitude, quality, ratios, self.seeing)
        decision.overrule(screened)
        return decision, screened.fit_for_psf & (decision.p_star >= _PSF_P_STAR)

    def decide_on(self, sample: Sample) -> Decision:
        decision = self.decide(sample.features, sample.magnitude, sample.seeing)
        if self.screen:
            decision.overrule(self.screen.of(sample, self.seeing))
        return decision

    def decide(
        self, features: np.ndarray, magnitude: np.ndarray, seeing: np.ndarray | None = None
    ) -> Decision:
        """The decision for each row of features, given its seeing, before any screen."""

        def decide_part(part: slice) -> Decision:
            return self._decide(
                features[part], magnitude[part], None if seeing is None else seeing[part]
            )

        return Decision.joined(map_threads(decide_part, _parts(len(features))))

    def _decide(
        self, features: np.ndarray, magnitude: np.ndarray, ratios: np.ndarray | None
    ) -> Decision:
        unmeasured = np.zeros(len(features), bool)
        if self.seeing:
            ratios = self.seeing.by_row(None, len(features)) if ratios is None else ratios
            features, unmeasured = self.seeing.corrected(features, ratios), np.isnan(ratios[:, 0])
        scaled = self.scaling.apply(features)
        outside = self.domain(scaled[:, : features.shape[1]]) < 0
        flags = outside * np.int16(Flag.OUTSIDE_DOMAIN)
        flags |= unmeasured * np.int16(Flag.SEEING_UNKNOWN)
        flags |= (magnitude > self.reach) * np.int16(Flag.FAINTER_THAN_LABELS)

        incomplete = np.flatnonzero(np.isnan(features).any(axis=1))
        missing = np.isnan(features.T.take(incomplete, axis=1)).T
        unusual = unmeasured.copy()
        unusual[incomplete] |= self.gaps.are_unusual(missing)
        chances = self._chances(features, scaled, np.flatnonzero(unusual), unmeasured)
        flags[incomplete] |= np.int16(Flag.MISSING_INPUT)

        factors = [stage.odds_factor(magnitude) for stage in self.stages]
        probabilities = restate(chained(chances), factors).astype(np.float32)

        empty = incomplete[missing[:, self.scaling.gain > 0].all(axis=1)]
        probabilities[:, empty], flags[empty] = np.nan, Flag.MISSING_INPUT | Flag.NO_INPUT
        assigned, failed, hopeless = self.selection.assign(probabilities, magnitude)
        flags[failed] |= np.int16(Flag.FAILED_CUT)
        flags[hopeless] |= np.int16(Flag.TARGET_NOT_MET)
        return Decision(assigned, probabilities, flags)

    def _chances(
        self, features: np.ndarray, scaled: np.ndarray, unusual: np.ndarray, unmeasured: np.ndarray
    ) -> list[np.ndarray]:
        """What each stage says."""
        is_needed = len(unusual) < len(scaled)
        chances = [
            stage.scorer.of_scaled(scaled) if is_needed else np.empty(len(scaled))
            for stage in self.stages
        ]
        if len(unusual):
            inputs = [features[unusual], *[unmeasured[unusual]] * bool(self.seeing)]
            for stage, chance in zip(self.stages, chances, strict=True):
                chance[unusual] = stage.backup.of_features(np.column_stack(inputs))
        return chances


def _parts(rows: int) -> list[slice]:
    """Equal runs of rows that stay in the processor's cache, the same number for each thread."""
    count = rows // _ROWS_IN_CACHE + 1
    if count > 1:
        count += -count % thread_count()
    return [slice(*ends) for ends in pairwise(rows * n // count for n in range(count + 1))]
