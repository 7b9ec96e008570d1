"""Divides the labelled rows into regions of sky, to be held out in turn. It reads no label."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from sgsep.catalog.block import Categories
from sgsep.evaluation.groups import MISSING, named_groups
from sgsep.evaluation.objects import object_numbers
from sgsep.features.sample import Sample
from sgsep.sky.geometry import mean_directions, split_sky, unit_vectors

BLOCKS = 5
# Every region costs a fit, so more than this many are gathered into blocks.
MOST_REGIONS = 20
# Fields are kept whole, to test on new seeing and depth, unless that leaves one block this many
# times larger than another, or puts the objects of this share of the rows in several blocks.
# Either would test models that had far fewer rows than the saved one.
_MOST_IMBALANCE, _MOST_SHARED = 3, 0.2
_NOTABLE_IMBALANCE = 2


@dataclass(frozen=True, eq=False)
class Holdout:
    """The region of each row of `sample`, and its object. No region is empty.

    `parts` says what the regions are. If they keep the values of the sample's `unit`, "region" or
    "field", whole, then `by_unit` has the region of each value.
    """

    sample: Sample
    objects: np.ndarray
    regions: Categories
    method: str
    parts: str
    unit: str | None = None
    by_unit: Mapping[str, int] = field(default_factory=dict)
    remark: str = ""

    @property
    def is_random(self) -> bool:
        return self.method == "random"

    @property
    def description(self) -> str:
        if self.method == "test":
            return "A separate test catalog was held out."
        return f"Each of {self.parts} was held out in turn. {self.remark}".strip()

    def withheld(self, rows: Sample) -> np.ndarray:
        """[region, row]: whether the row must stay out of the model that the region tests.

        It must if it lies in the region, or is the same object as a row that does. `rows` may be
        `sample` itself, or any others with the same features.
        """
        own, theirs = self._objects_with(rows)
        tested = np.zeros((len(self.regions.values), len(own) + len(theirs)), bool)
        tested[self.regions.codes, own] = True
        return tested[:, theirs] | (self._lying_in(rows) == np.c_[: len(tested)])

    def _objects_with(self, rows: Sample) -> list[np.ndarray]:
        if rows is self.sample:
            return [self.objects, self.objects]
        return np.split(object_numbers(self.sample, rows), [len(self.sample)])

    def _lying_in(self, rows: Sample) -> np.ndarray:
        """By the row's region or field, or else by the labelled row that is nearest on the sky."""
        if rows is self.sample:
            return self.regions.codes
        codes, open_rows = np.full(len(rows), -1, np.int32), np.ones(len(rows), bool)
        if self.unit and (units := getattr(rows, self.unit)) is not None:
            known = [self.by_unit.get(name, -1) for name in (*units.values, MISSING)]
            codes = np.array(known, np.int32)[units.codes]
            # A named region without labels is never held out, wherever it lies.
            open_rows = (codes < 0) & ((units.codes < 0) | (self.method != "region"))
        ours, theirs = _positions(self.sample), _positions(rows)
        if self.method in ("region", "position") and ours is not None and theirs is not None:
            placed = np.flatnonzero(np.isfinite(ours[:, 0]))
            open_rows &= np.isfinite(theirs[:, 0])
            if len(placed) and open_rows.any():
                nearest = KDTree(ours[placed]).query(theirs[open_rows])[1]
                codes[open_rows] = self.regions.codes[placed[nearest]]
        return codes


def choose_holdout(sample: Sample, *, seed: int, most_regions: int = MOST_REGIONS) -> Holdout:
    """The region column, else blocks of position, else whole fields, else a random split."""
    objects = object_numbers(sample)
    unit = next((name for name in ("region", "field") if _several(getattr(sample, name))), None)
    if unit == "region":
        assert sample.region is not None
        regions = named_groups(sample.region)
        if (count := len(regions.values)) <= most_regions:
            by_name = {name: code for code, name in enumerate(regions.values)}
            return Holdout(sample, objects, regions, unit, f"the {count} regions", unit, by_name)

    blocks = _blocks_of_position(sample, objects)
    why_not = ""
    if unit:
        whole = _of_whole_units(sample, objects, unit)
        if _shared(whole) > _MOST_SHARED:
            why_not = f"The {unit}s are not kept whole, because they repeat one another's objects."
        elif blocks is not None and _imbalance(whole) > _MOST_IMBALANCE:
            why_not = f"The {unit}s are not kept whole, because their sizes are too unequal."
        else:
            return _explained(whole, f"{unit}s are kept whole")
    if blocks is not None:
        holdout = _numbered(sample, objects, blocks, "position", "contiguous blocks of sky")
    else:
        folds = np.random.default_rng(seed).permutation(objects.max() + 1)[objects] % BLOCKS
        parts = "random parts, for want of positions or of two separate fields or regions,"
        holdout = _numbered(sample, objects, folds, "random", parts)
    return _explained(replace(holdout, remark=why_not), "each object's rows are kept together")


def separate_catalog_holdout(sample: Sample) -> Holdout:
    """The rows of a test catalog, as one region."""
    regions = Categories(np.zeros(len(sample), dtype=np.int32), ("test",))
    return Holdout(sample, object_numbers(sample), regions, "test", "the test catalog")


def _several(column: Categories | None) -> bool:
    """Blank cells are no second field."""
    return column is not None and len(np.unique(column.codes[column.codes >= 0])) > 1


def _positions(sample: Sample) -> np.ndarray | None:
    return None if sample.ra is None or sample.dec is None else unit_vectors(sample.ra, sample.dec)


def _of_whole_units(sample: Sample, objects: np.ndarray, unit: str) -> Holdout:
    """Rows with a blank unit join the nearest block, or without positions form one more unit."""
    column = getattr(sample, unit)
    units, named = named_groups(column), column.codes >= 0
    part = sample if named.all() else sample.take(named)
    blocks = _blocks_of_position(part, np.unique(units.codes[named], return_inverse=True)[1])
    if blocks is None:
        codes = _pack(np.bincount(units.codes))[units.codes]
        holdout = _numbered(sample, objects, codes, "field", f"groups of whole {unit}s")
    else:
        parts = f"contiguous blocks of sky, which keep {unit}s whole,"
        holdout = _numbered(part, objects[named], blocks, "position", parts)
        codes = np.empty(len(sample), np.int32)
        codes[named], codes[~named] = blocks, holdout._lying_in(sample.take(~named))
        codes[codes < 0] = np.bincount(blocks).argmin()
        holdout = _numbered(sample, objects, codes, "position", parts)
    of_unit = np.empty(len(units.values), int)
    of_unit[units.codes] = holdout.regions.codes
    by_unit = dict(zip(units.values, of_unit.tolist(), strict=True))
    if blocks is not None:
        by_unit.pop(MISSING, None)
    return replace(holdout, unit=unit, by_unit=by_unit)


def _blocks_of_position(sample: Sample, units: np.ndarray) -> np.ndarray | None:
    """Each row's block, with the rows of one unit together. None for want of positions."""
    if (vectors := _positions(sample)) is None:
        return None
    sizes = np.bincount(units)
    centres = mean_directions(vectors, units, len(sizes))
    placed = np.isfinite(centres[:, 0])
    if sizes[placed].sum() < len(units) / 2 or not np.ptp(centres[placed], axis=0).any():
        return None
    blocks = np.empty(len(sizes), dtype=np.int32)
    blocks[placed] = split_sky(centres[placed], sizes[placed], min(BLOCKS, placed.sum()))
    loads = np.bincount(blocks[placed], sizes[placed])
    blocks[~placed] = _pack(sizes[~placed], loads)
    return blocks[units]


def _pack(sizes: np.ndarray, loads: np.ndarray | None = None) -> np.ndarray:
    """Give each unit, largest first, to the group that has the fewest rows so far."""
    groups = np.empty(len(sizes), dtype=np.int32)
    loads = np.zeros(BLOCKS) if loads is None else loads
    for unit in np.argsort(-sizes, kind="stable"):
        groups[unit] = loads.argmin()
        loads[groups[unit]] += sizes[unit]
    return groups


def _numbered(
    sample: Sample, objects: np.ndarray, codes: np.ndarray, method: str, parts: str
) -> Holdout:
    prefix = {"position": "block", "field": "group"}.get(method, method)
    names = tuple(f"{prefix} {number + 1}" for number in range(codes.max() + 1))
    regions = Categories(codes.astype(np.int32), names)
    return Holdout(sample, objects, regions, method, f"{len(names)} {parts}")


def _shared(holdout: Holdout) -> float:
    """The share of the rows whose object is in several regions."""
    return float(np.mean(holdout.withheld(holdout.sample).sum(axis=0) > 1))


def _imbalance(holdout: Holdout) -> float:
    sizes = np.bincount(holdout.regions.codes)
    return sizes.max() / sizes.min()


def _explained(holdout: Holdout, reason: str) -> Holdout:
    if _imbalance(holdout) <= _NOTABLE_IMBALANCE:
        return holdout
    sizes = np.bincount(holdout.regions.codes)
    uneven = (
        f"The parts are unequal, from {sizes.min():,} to {sizes.max():,} rows, because {reason}."
    )
    return replace(holdout, remark=f"{holdout.remark} {uneven}".strip())
