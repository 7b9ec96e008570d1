"""Stands in for a separator where no classes were found. A row's shape still says something."""

from dataclasses import dataclass

import numpy as np

from sgsep.catalog.block import Block, Categories
from sgsep.features.recipe import FeatureRecipe
from sgsep.features.sample import Sample
from sgsep.model.classes import unclassified
from sgsep.model.separator import Decision, Flag
from sgsep.morphology.screen import Screen, Screened
from sgsep.morphology.seeing import Seeing


@dataclass(frozen=True, eq=False)
class NoSplit:
    recipe: FeatureRecipe
    seeing: Seeing | None
    screen: Screen | None
    notes: tuple[str, ...] = ()

    @property
    def inputs(self) -> tuple[str, ...]:
        field = self.seeing.field if self.seeing else ()
        return (*self.recipe.columns, *field, *self.recipe.quality.columns)

    def score(self, block: Block) -> dict[str, np.ndarray | Categories]:
        screened, marks = None, {}
        if self.screen:
            features, magnitude = self.recipe.read(block)
            quality = self.recipe.quality.read(block)
            ratios = self.seeing.in_block(block, quality) if self.seeing else None
            screened = self.screen(features, magnitude, quality, ratios, self.seeing)
            marks["sg_psf_star"] = screened.fit_for_psf
        return _undecided(len(block), screened).columns() | marks

    def decide_on(self, sample: Sample) -> Decision:
        return _undecided(len(sample), self.screen.of(sample, self.seeing) if self.screen else None)


def _undecided(rows: int, screened: Screened | None) -> Decision:
    flags = np.zeros(rows, np.int16)
    if screened:
        flags[screened.artefact], flags[screened.saturated] = Flag.ARTEFACT, Flag.SATURATED
    return Decision(unclassified(rows), np.full((2, rows), np.nan, np.float32), flags)
