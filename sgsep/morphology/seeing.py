"""Takes each field's seeing out of its radii, by dividing them by the size of its stars."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sgsep.catalog.block import Block, Categories
from sgsep.catalog.catalog import CHIP_COLUMN
from sgsep.catalog.reading import Catalog
from sgsep.columns.quality import POSITION, SATURATED
from sgsep.features.extraction import read_field
from sgsep.features.recipe import FeatureRecipe
from sgsep.features.sample import Sample
from sgsep.morphology.field_rows import FieldRows, whole_field
from sgsep.morphology.locus import MOST_SEEING_RATIO, is_radius
from sgsep.morphology.surfaces import SLOPES, Places
from sgsep.solvers.threads import map_threads

# A radius has stellar sizes of its own if it shows them in nearly as many fields as the clearest.
_LEAST_SHARE_OF_FIELDS = 0.9
# A stored size gives way to a measured one that is this sure and this different, as when two
# catalogs both have a field 1. Parts of one field agree to a percent or two.
_SURE_SIGNIFICANCE, _MOST_DISAGREEMENT = 3.0, 0.04
# Fields too sparse to be measured follow the others if this many have moved by this ratio, which
# is more than any strip of CFHTLenS or S-PLUS differs from the rest.
_LEAST_SHARE_MOVED, _FEWEST_MOVED, _LEAST_COMMON_RATIO = 0.1, 3, 1.35
_LEAST_SHARE_OF_NAMESAKES = 0.3
# A stored surface must leave the stars this share of the significance that a new one does.
_LEAST_SHARE_OF_SIGNIFICANCE = 0.9
# A model is corrected for seeing if that is known for this share of the rows that teach it.
_LEAST_SHARE_WITH_SEEING = 0.5


@dataclass(frozen=True, eq=False)
class Seeing:
    """`ratios[field, radius]` is the size of the stars in a field's middle over the `typical` one.

    `field` names the catalog's columns; with none, the catalog is one field. `radii` numbers the
    recipe's features, the clearest first. A radius whose typical size is 0 shows no locus, and
    takes the first one's ratio. One with a number in `powers` is ln(radius) over that number.
    If it `follows_position`, ln(ratio) has `slopes[field, radius]` within the field's `boxes`.
    """

    field: tuple[str, ...]
    radii: np.ndarray
    typical: np.ndarray
    powers: np.ndarray
    follows_position: bool
    names: tuple[str, ...]
    ratios: np.ndarray
    slopes: np.ndarray
    boxes: np.ndarray

    @classmethod
    def of(
        cls, field: Sequence[str], rows: FieldRows, sizes: Sequence[int] | None = None
    ) -> "Seeing | None":
        """None if none of `sizes`, by default all that seeing widens, shows a stellar locus."""
        power = {n: each.power for n, each in rows.yardsticks.items() if each.is_logarithm}
        fitted = [n for n in power if rows.yardsticks[n].allows_for_psf]
        wide = [n for n in sizes or rows.sizes if n not in fitted and is_radius(rows.values(n))]
        loci = dict(zip(wide, map_threads(lambda n: rows.surfaces(n)[0], wide), strict=True))
        found = {size: locus.found.sum() for size, locus in loci.items()}
        if not any(found.values()):
            return None
        enough = _LEAST_SHARE_OF_FIELDS * max(found.values())
        radii = [size for size in loci if size not in power or found[size] >= enough]
        # A difference of magnitudes can pile up better than a radius, but is no guide to one.
        radii.sort(key=lambda n: (found[n] < enough, n in power, -found[n], -loci[n].stars.sum()))
        is_image = rows.places is not None and not rows.on_sky
        return cls(
            tuple(field),
            np.array(radii),
            np.array([loci[size].survey_size if found[size] >= enough else 0 for size in radii]),
            np.array([power.get(size, 0.0) for size in radii]),
            is_image or bool(rows.surfaces(radii[0])[1].any()),
            *_no_fields(len(radii)),
        ).updated(rows)

    @property
    def varies(self) -> np.ndarray:
        return np.count_nonzero(self.slopes, axis=(1, 2)) > 0

    def describe(self, recipe: FeatureRecipe) -> str:
        radii = ", ".join(recipe.names[radius] for radius in sorted(self.radii))
        across = f" It varies across {self.varies.sum():,} of the {len(self.names):,} fields."
        if len(self.names) == 1:
            across = " It varies across the field."
        return f"Each field's seeing is taken out of {radii}.{across * bool(self.varies.any())}"

    def updated(self, rows: FieldRows) -> "Seeing":
        """With the fields that `rows` show for the first time, or show to be other than stored."""
        if not len(new := np.flatnonzero(self._are_new(rows))):
            return self
        ratios: list[np.ndarray] = []
        slopes: list[np.ndarray] = []
        for size, typical in zip(self.radii, self.typical, strict=True):
            ratio, slope = np.full(len(rows.names), np.nan), np.zeros(SLOPES)
            if typical:
                locus, slope = rows.surfaces(size, smooth=self.follows_position)
                ratio = locus.size / typical
            lacking = np.isnan(ratio)
            slopes.append(np.where(lacking[:, None], slopes[0], slope) if slopes else slope)
            ratios.append(np.where(lacking, ratios[0], ratio) if ratios else ratio)
        stored = (self.ratios, self.slopes, self.boxes)
        measured = (np.stack(ratios, axis=1), np.stack(slopes, axis=1), rows.boxes())
        names = rows.names
        places = self._places | {_spelling(names[n]): len(self.names) + n for n in new.tolist()}
        ordered = tuple(sorted(places))
        tables = (
            np.concatenate(both, dtype=np.float32)[[places[name] for name in ordered]]
            for both in zip(stored, measured, strict=True)
        )
        return self._with_fields(ordered, *tables)

    def measured_in(self, catalog: Catalog, recipe: FeatureRecipe) -> "Seeing":
        """Updated by one pass over a catalog. Without its field columns, no field is known."""
        field = tuple(name for name in self.field if name != CHIP_COLUMN)
        if not all(map(catalog.find, field)):
            return replace(self, field=())._with_fields(*_no_fields(len(self.radii)))
        if catalog.has_chips and (not field or CHIP_COLUMN in self.field):
            field += (CHIP_COLUMN,)
        rows = FieldRows(recipe, self.radii)
        quality = recipe.quality.only((SATURATED, *POSITION * self.follows_position))
        needed = (*rows.recipe.columns, *quality.columns)
        for block in catalog.blocks([*needed, *field], numeric=needed):
            rows.add(*rows.recipe.read(block), read_field(block, field), quality.read(block))
        seeing = replace(self, field=field)
        return (seeing._rescaled(rows) or seeing._unless_namesakes(rows)).updated(rows)

    def by_row(
        self, field: Categories | None, rows: int = 0, places: Places | None = None
    ) -> np.ndarray:
        """[row, radius]: the ratio where each row lies, or NaN if its field is not known."""
        if field is None:
            is_whole = set(self.field) <= {CHIP_COLUMN}
            field = whole_field(rows) if is_whole else Categories(np.full(rows, -1), ())
        stored = np.array([*(self._places.get(_spelling(name), -1) for name in field.values), -1])
        table = np.vstack([self.ratios, np.full(len(self.radii), np.nan)]).astype(np.float32)
        ratios = table[stored].T.take(field.codes, axis=1)
        if places and (varying := np.flatnonzero(np.append(self.varies, False)[stored])).size:
            order = np.argsort(field.codes, kind="stable")
            ends = np.searchsorted(field.codes[order], [varying, varying + 1])
            for place, start, stop in zip(stored[varying], *ends, strict=True):
                own = order[start:stop]
                powers = places.take(own).powers(self.boxes[place])
                # BLAS would round a row according to its place in the block.
                ratios[:, own] *= np.exp(sum(map(np.outer, self.slopes[place].T, powers)))
        return ratios.T

    def in_block(self, block: Block, quality: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.by_row(read_field(block, self.field), len(block), Places.of(quality))

    def attached(self, sample: Sample) -> Sample:
        """The sample with its rows' ratios."""
        places = Places.of(sample.quality)
        return replace(sample, seeing=self.by_row(sample.field, len(sample), places))

    def corrected(self, features: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        """A copy of `features`, whose radii are as typical seeing would have left them."""
        features = features.copy("F")
        for radius in self.radii:
            features[:, radius] = self.corrected_size(radius, features[:, radius], ratios)
        return features

    def corrected_size(self, column: int, sizes: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        if column not in self.radii:
            return sizes
        place = self.radii.tolist().index(column)
        ratio = np.where(np.isnan(ratios[:, place]), np.float32(1), ratios[:, place])
        power = float(self.powers[place])
        return sizes - np.log(ratio) / power if power else sizes / ratio

    def _with_fields(
        self, names: tuple[str, ...], ratios: np.ndarray, slopes: np.ndarray, boxes: np.ndarray
    ) -> "Seeing":
        return replace(self, names=names, ratios=ratios, slopes=slopes, boxes=boxes)

    def _rescaled(self, rows: FieldRows) -> "Seeing | None":
        """If the sure fields have all moved, as in a change of unit, the others move with them."""
        first = rows.surfaces(self.radii[0], smooth=self.follows_position)[0]
        names = tuple(sorted(set(map(_spelling, rows.names))))
        stored = self.by_row(Categories(np.arange(len(rows.names)), rows.names))
        sure = first.significance >= _SURE_SIGNIFICANCE
        if sure.sum() < max(_LEAST_SHARE_MOVED * len(names), _FEWEST_MOVED) or len(names) < len(
            sure
        ):
            return None
        known = np.nan_to_num(stored, nan=1)
        common = np.median(first.size[sure] / self.typical[0] / known[sure, 0])
        if abs(np.log(common)) < np.log(_LEAST_COMMON_RATIO):
            return None
        # A difference of magnitudes has no unit.
        ratios = known * np.where(self.powers == 0, common, 1)
        order = np.argsort(list(map(_spelling, rows.names)))
        slopes = np.zeros((len(names), len(self.radii), SLOPES), np.float32)
        return self._with_fields(names, ratios[order], slopes, np.ones((len(names), 4), np.float32))

    def _unless_namesakes(self, rows: FieldRows) -> "Seeing":
        """If most stored sizes are wrong, the names mean other fields, even where none is sure."""
        measured = rows.surfaces(self.radii[0], smooth=self.follows_position)[0].size
        stored = self.by_row(Categories(np.arange(len(rows.names)), rows.names))[:, 0]
        change = np.abs(measured / self.typical[0] / stored - 1)
        seen, wrong = np.sum(~np.isnan(change)), np.sum(change > _MOST_DISAGREEMENT)
        # Chance piles also disagree, but they are found in few of the fields.
        fewest = max(_FEWEST_MOVED, _LEAST_SHARE_OF_NAMESAKES * np.sum(~np.isnan(stored)))
        if wrong < fewest or wrong <= seen / 2:
            return self
        return self._with_fields(*_no_fields(len(self.radii)))

    def _are_new(self, rows: FieldRows) -> np.ndarray:
        first, slopes = rows.surfaces(self.radii[0], smooth=self.follows_position)
        ratio, sure = first.size / self.typical[0], first.significance >= _SURE_SIGNIFICANCE
        places = [self._places.get(_spelling(name), -1) for name in rows.names]
        stored = np.append(self.ratios[:, 0], np.nan)[places]
        differs = np.abs(ratio / stored - 1) > _MOST_DISAGREEMENT
        curved = ~np.isnan(stored) & (np.append(self.varies, False)[places] | slopes.any(axis=1))
        if curved.any():
            level = rows.locus(self.radii[0], self.by_row(rows.field, places=rows.places)[:, 0])
            blurred = level.significance < _LEAST_SHARE_OF_SIGNIFICANCE * first.significance
            moved = np.abs(level.size / self.typical[0] - 1) > _MOST_DISAGREEMENT
            differs = np.where(curved, blurred | moved, differs)
        plausible = np.abs(np.log(ratio)) < np.log(MOST_SEEING_RATIO)
        return np.where(np.isnan(stored), plausible | sure, differs & sure)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}


class SeeingWatch:
    """Gathers `FieldRows` from blocks, whose recipe is not known before the first."""

    def __init__(self) -> None:
        self.seen = 0
        self.rows: FieldRows | None = None

    def add(self, block: Sample) -> None:
        if "size" in block.recipe.kinds:
            self.seen += len(block)
            rows = self.rows = self.rows or FieldRows(block.recipe)
            rows.add(block.features[:, rows.features], block.magnitude, block.field, block.quality)

    def seeing(self, like: Sample) -> Seeing | None:
        """None also for a catalog of one flat field that is no image, which needs no correction."""
        field = like.roles.field
        if self.rows is None or not (field or self.rows.places):
            return None
        seeing = Seeing.of(field, self.rows)
        return seeing if seeing and (field or seeing.follows_position) else None

    def seeing_of_most(self, sample: Sample) -> Seeing | None:
        """None unless it is known for enough of the sample to train on."""
        seeing = self.seeing(sample)
        return seeing if seeing and is_mostly_known(seeing.attached(sample)) else None

    def update(self, seeing: Seeing | None) -> Seeing | None:
        return seeing.updated(self.rows) if seeing and self.rows else seeing


def is_mostly_known(sample: Sample) -> bool:
    ratios = sample.seeing
    return ratios is not None and np.mean(~np.isnan(ratios[:, 0])) >= _LEAST_SHARE_WITH_SEEING


def without_seeing(sample: Sample, seeing: Seeing | None) -> Sample:
    """A sample that has its ratios, with its radii corrected."""
    if seeing is None or sample.seeing is None:
        return sample
    return replace(sample, features=seeing.corrected(sample.features, sample.seeing))


def _no_fields(radii: int) -> tuple[tuple[str, ...], np.ndarray, np.ndarray, np.ndarray]:
    return (), np.zeros((0, radii)), np.zeros((0, radii, SLOPES)), np.zeros((0, 4))


def _spelling(name: str) -> str:
    """One name for the text 007 and the number 7, which a change of format can make of it."""
    return re.sub(r"(?<![\w.])0+(?=\d+(-|$))", "", name) if "0" in name else name
