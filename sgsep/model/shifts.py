"""Finds an input that no longer means what it did in training, as after a change of unit.

Any choice of rows from the same survey, however faint or one-sided, stays among the values that
training saw. So an input is suspected only if its rows have left those together, and is reported
only if moving it back would change many classes. The limits leave room around every part of the
catalogs that `python -m benchmarks.releases stops` tries.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sgsep.catalog.block import Block
from sgsep.columns.missing import ANY_COLUMN, unlike_any_code
from sgsep.expressions import parse
from sgsep.features.recipe import FeatureRecipe
from sgsep.features.stand_ins import StandIns
from sgsep.model.classes import GALAXY, STAR
from sgsep.model.profile import UNBOUNDED, Profile
from sgsep.model.steps import bin_numbers
from sgsep.morphology.locus import PILE_WIDTHS, measure_locus

if TYPE_CHECKING:
    from sgsep.model.separator import Separator

FEWEST_ROWS, _FEWEST_IMPOSSIBLE = 20, 5
# The classes that undoing a shift must change: of all rows, and of the class that suffers most.
_LEAST_CHANGED, _LEAST_CHANGED_IN_A_CLASS = 0.01, 0.15

# How far the median row must lie beyond the usual range, in widths of that range. The narrow one
# is for the inputs that no choice of objects moves much.
_NARROW_MARGIN, _WIDE_MARGIN = 0.1, 1.0
# One band of one S-PLUS tile is 0.15 magnitudes off.
_LEAST_BAND_OFFSET = 0.2

# The median magnitude is impossible this far to the bright side of the training rows, or beyond
# both the deepest survey from the ground and this distance past those rows.
_MOST_BRIGHTER, _FAINTEST_SURVEY, _MOST_FAINTER = 1.0, 27.0, 3.0
# Otherwise it must move this far, and putting it back must take the share of rows outside the
# domain from odd to ordinary. A catalog that lies _FAR_FAINTER than the training rows is odd.
_LEAST_ZERO_POINT, _FAR_FAINTER = 1.5, 6.0
_ODD_IF_BRIGHTER, _ODD_IF_FAINTER, _ORDINARY = 0.25, 0.5, 0.05

# The worst field of CFHTLenS has stars 1.32 times the typical size. Those of S-PLUS have 1.46, but
# their colours keep them stars, so a wider PSF must also cost this many of them.
_LEAST_RADIUS_RATIO, _LEAST_SHARE_LOST, _FEWEST_LOST = 1.38, 0.1, 10
# By colour alone, far fewer galaxies than this are taken for sure stars.
_SURE_BY_COLOUR, _LEAST_STARS_TO_A_GALAXY = 0.9, 0.2
# A pile of sizes is stars if it has this significance, and this mean P(star) by colour.
_SURE_PILE, _STELLAR_PILE = 4.0, 0.3


@dataclass(frozen=True)
class Shift:
    """The `finding` is a clause for the user. `is_factor` if a factor undoes it, not an offset."""

    feature: str
    finding: str
    is_factor: bool = False


class _Suspect(NamedTuple):
    """A shift, with the features and magnitudes that undoing it gives."""

    shift: Shift
    features: np.ndarray
    magnitude: np.ndarray


def impossible_magnitudes(
    recipe: FeatureRecipe, profile: Profile, blocks: Sequence[Block]
) -> Shift | None:
    """Instrumental magnitudes are negative, and would all be masked as missing."""
    for text in recipe.of_kind("magnitude"):
        for name, element in parse(text).numbers[:1]:
            rule = recipe.validity.get(name, ANY_COLUMN)
            raw = [StandIns(block, recipe.stand_ins).numbers(name, element) for block in blocks]
            values = unlike_any_code(np.concatenate(raw))
            # Dereddening smears codes such as 37.5 and -9999.
            values = values[(np.abs(values - 36) > 2) & (np.abs(values) < 900)]
            if len(values) >= _FEWEST_IMPOSSIBLE and np.isnan(rule.mask(values)).mean() > 0.5:
                median = float(np.median(values))
                return Shift(text, _contrast(f"the median of {name}", median, profile.span[1]))
    return None


@dataclass(frozen=True, eq=False)
class Rows:
    """A sample of a catalog, as `model.decide` takes it."""

    model: "Separator"
    profile: Profile
    features: np.ndarray
    magnitude: np.ndarray
    seeing: np.ndarray | None

    def find_shift(self) -> Shift | None:
        if len(self.features) < FEWEST_ROWS:
            return None
        suspects = chain(self._zero_point(), self._strays(), self._displaced_stars())
        return next((each.shift for each in suspects if self._changes_classes(each)), None)

    def _changes_classes(self, suspect: _Suspect) -> bool:
        given, undone = (self._likeliest(each.features, each.magnitude) for each in (self, suspect))
        changed = undone != given
        worst = max(
            changed[codes == c].mean() for codes in (given, undone) for c in np.unique(codes)
        )
        return bool(changed.mean() >= _LEAST_CHANGED and worst >= _LEAST_CHANGED_IN_A_CLASS)

    def _likeliest(self, features: np.ndarray, magnitude: np.ndarray) -> np.ndarray:
        return self.model.decide(features, magnitude, self.seeing).probabilities.argmax(axis=0)

    def _zero_point(self) -> Iterator[_Suspect]:
        """All bands have moved, if no survey could lie there or the rows fit only when put back."""
        known = self.magnitude[~np.isnan(self.magnitude)]
        bright, typical, faint = self.profile.span
        if len(known) < FEWEST_ROWS or faint == UNBOUNDED:
            return
        median = float(np.median(known))
        if abs(offset := np.float32(median - typical)) < _LEAST_ZERO_POINT:
            return
        undone = self.features - (self._kinds == "magnitude") * offset, self.magnitude - offset
        # If the model's own magnitudes are instrumental, any calibrated ones are too faint.
        faintest = max(faint + _MOST_FAINTER, _FAINTEST_SURVEY if typical > 0 else 5)
        if bright - _MOST_BRIGHTER < median < faintest:
            odd = _ODD_IF_BRIGHTER if offset < 0 else _ODD_IF_FAINTER
            is_far = median > faint + _FAR_FAINTER
            is_odd = is_far or self._outside(self.features, self.magnitude) > odd
            if not (is_odd and self._outside(*undone) < _ORDINARY):
                return
        name = str(self.model.recipe.reference_magnitude)
        finding = _contrast(f"the median of {name}", median, typical)
        yield _Suspect(Shift(name, f"{finding}, as if the zero point had changed"), *undone)

    def _outside(self, features: np.ndarray, magnitude: np.ndarray) -> float:
        """The share of the rows at the training magnitudes that are unlike the training rows."""
        rows = (magnitude >= self.profile.span[0]) & (magnitude <= self.profile.span[2])
        if rows.sum() < FEWEST_ROWS:
            return np.nan
        scaled = self.model.scaling.apply(self._corrected(features)[rows])
        return float(np.mean(self.model.domain(scaled[:, : features.shape[1]]) < 0))

    def _strays(self) -> Iterator[_Suspect]:
        """The features whose rows mostly lie outside the usual range, the furthest first."""
        found = []
        for feature, kind in enumerate(self._kinds):
            rows = self._comparable(feature, past_the_faint_end=self._has_a_floor(feature))
            if len(rows) < FEWEST_ROWS or (
                kind == "magnitude" and feature not in self.profile.bands
            ):
                continue
            values, bins = self._values[rows, feature], self._bins[rows]
            low, median, high = self.profile.usual[bins, feature].T
            if not (high > low).all():
                continue
            width, is_faint = high - low, self.magnitude[rows] > self.profile.span[2]
            if kind == "size":
                stars = self.profile.stars[bins, feature, 0]
                low = np.minimum(low, np.where(stars > -UNBOUNDED, stars, low)) - is_faint * np.log(
                    2
                )
            beyond = (values - values.clip(low, high)) / width
            if 2 * np.count_nonzero(beyond) < len(beyond) - 1:
                continue  # most rows are within the range, so the percentiles would be 0
            # Half of an exposure's rows can be cosmic rays, which are smaller than stars.
            distance = max(np.median(beyond), -np.percentile(beyond, 75 if kind == "size" else 50))
            excess, offset = distance / self._margin(feature), float(np.median(values - median))
            if excess > 1 and (kind != "magnitude" or abs(offset) > _LEAST_BAND_OFFSET):
                found.append((excess, feature, rows, offset))
        for _, feature, rows, offset in sorted(found, key=lambda each: -each[0]):
            yield self._undone(feature, rows, offset, "the median of")

    def _margin(self, feature: int) -> float:
        """Quasars stand out in the bands at either end, and isophotal sizes in any faint object."""
        is_size = self._kinds[feature] == "size" and not self._is_isophotal(feature)
        return _NARROW_MARGIN if is_size or feature in self.profile.bands[1:-1] else _WIDE_MARGIN

    def _displaced_stars(self) -> Iterator[_Suspect]:
        """A wider PSF leaves the stars among the galaxies' sizes, so they are looked for."""
        for feature in np.flatnonzero(self._kinds == "size").tolist():
            rows = self._comparable(feature)
            if self.model.seeing and self.seeing is not None and feature in self.model.seeing.radii:
                rows = rows[np.isnan(self.seeing[rows, 0])]  # the others' stars have been measured
            if len(rows) < FEWEST_ROWS or self._is_isophotal(feature):
                continue
            if len(stars := self._stars_by_colour(rows, feature)) < FEWEST_ROWS:
                stars = self._stars_by_pile(rows, feature)
            if len(stars) < FEWEST_ROWS:
                continue
            low, median, high = self.profile.stars[self._bins[stars], feature].T
            offsets, width = self._values[stars, feature] - median, np.median(high - low)
            first, offset, third = np.percentile(offsets, [25, 50, 75])
            least = np.log(_LEAST_RADIUS_RATIO) if self.profile.is_radius[feature] else width
            is_narrow = third - first < max(width, abs(offset) / 2)
            if not (is_narrow and abs(offset) > max(least, width / 2)):
                continue
            lost = self._likeliest(self.features, self.magnitude)[stars] != STAR
            if offset < 0 or lost.sum() >= max(_LEAST_SHARE_LOST * len(stars), _FEWEST_LOST):
                yield self._undone(feature, stars, float(offset), "the stars'")

    def _stars_by_colour(self, rows: np.ndarray, feature: int) -> np.ndarray:
        """No rows if they could be the few galaxies that have the colours of stars."""
        if "colour" not in self._kinds:
            return rows[:0]
        size = self._values[rows, feature]
        stars, galaxies = self._by_colour[[STAR, GALAXY]][:, rows] > _SURE_BY_COLOUR
        are_real = stars.sum() >= _LEAST_STARS_TO_A_GALAXY * galaxies.sum() or (
            stars.any() and np.percentile(size[stars], 75) < np.percentile(size[galaxies], 25)
        )
        return rows[stars & are_real]

    def _stars_by_pile(self, rows: np.ndarray, feature: int) -> np.ndarray:
        """Faint galaxies pile up at the small end too, so only the brighter rows are searched."""
        rows = rows[self.magnitude[rows] < self.profile.span[1]]
        if not self.profile.is_radius[feature] or len(rows) < FEWEST_ROWS:
            return rows[:0]
        size, magnitude = self._values[rows, feature], self.magnitude[rows]
        locus = measure_locus(np.exp(size), magnitude, np.zeros(len(rows), int), 1)
        if locus.significance[0] < _SURE_PILE:
            return rows[:0]
        near = np.abs(size - np.log(locus.size[0])) < PILE_WIDTHS[1]
        pile = rows[near & (magnitude <= locus.faintest[0])]
        if "colour" in self._kinds and self._by_colour[STAR, pile].mean() < _STELLAR_PILE:
            return rows[:0]
        return pile

    def _undone(self, feature: int, rows: np.ndarray, offset: float, whose: str) -> _Suspect:
        """`offset` is in the terms of `Profile.measure`."""
        names, features = self.model.recipe.names, self.features.copy("F")
        subject, is_radius = f"{whose} {names[feature]}", bool(self.profile.is_radius[feature])
        if is_radius:
            features[:, self._radii_that_move_with(feature, offset)] /= np.exp(offset)
        elif self._kinds[feature] == "magnitude":
            # Each colour and size that is made from the band moves too.
            column, used = parse(names[feature]).columns[0], (parse(n).columns for n in names)
            features -= offset * np.array(
                [(column in c) * (1 - 2 * (c[0] != column)) for c in used]
            )
            subject += ", beside the other bands,"
        else:
            features[:, feature] -= offset
        found, undone = (np.median(each[rows, feature]) for each in (self.features, features))
        shift = Shift(names[feature], _contrast(subject, found, undone), is_radius)
        return _Suspect(shift, features, self.magnitude)

    def _radii_that_move_with(self, feature: int, offset: float) -> list[int]:
        """One cause changes all radii, and to put one back would leave the others to mislead."""

        def has_moved(other: int) -> bool:
            rows = self._comparable(other, past_the_faint_end=True)
            moved = self._values[rows, other] - self.profile.usual[self._bins[rows], other, 1]
            return other == feature or bool(len(rows) and np.median(moved) / offset > 0.5)

        return list(filter(has_moved, np.flatnonzero(self.profile.is_radius).tolist()))

    def _comparable(self, feature: int, *, past_the_faint_end: bool = False) -> np.ndarray:
        """The rows with a value, at magnitudes where training tells what it should be."""
        bright, _, faint = self.profile.span
        beyond = (self.magnitude < bright) | ((self.magnitude > faint) & (not past_the_faint_end))
        return np.flatnonzero(~(np.isnan(self._values[:, feature]) | beyond))

    def _has_a_floor(self, feature: int) -> bool:
        """Whether the PSF keeps it from shrinking, to within a factor of two, at any depth."""
        return bool(self.profile.is_radius[feature]) and not self._is_isophotal(feature)

    def _is_isophotal(self, feature: int) -> bool:
        recipe = self.model.recipe
        return any(y.is_isophotal and y.size == recipe.names[feature] for y in recipe.yardsticks)

    def _corrected(self, features: np.ndarray) -> np.ndarray:
        seeing, ratios = self.model.seeing, self.seeing
        return seeing.corrected(features, ratios) if seeing and ratios is not None else features

    @cached_property
    def _kinds(self) -> np.ndarray:
        return np.array(self.model.recipe.kinds)

    @cached_property
    def _bins(self) -> np.ndarray:
        return bin_numbers(self.profile.edges, self.magnitude)

    @cached_property
    def _values(self) -> np.ndarray:
        return self.profile.measure(self._corrected(self.features))

    @cached_property
    def _by_colour(self) -> np.ndarray:
        """The probabilities, [class, row], that magnitudes and colours alone give."""
        photometry = np.where(np.isin(self._kinds, ("magnitude", "colour")), self.features, np.nan)
        return self.model.decide(photometry, self.magnitude, self.seeing).probabilities


def _contrast(subject: str, found: float, trained: float) -> str:
    return f"{subject} is {found:.4g}, where the model expects about {trained:.4g}"
