"""What a model delivers from a catalog, gathered a block at a time in every grouping at once."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sgsep.columns.roles import Roles
from sgsep.evaluation.counts import Counts
from sgsep.evaluation.density import DensityCheck, check_density, field_areas, position_moments
from sgsep.evaluation.expected import Scope, expected_columns
from sgsep.evaluation.groups import MISSING, Bins
from sgsep.evaluation.keyed_sums import KeyedSums
from sgsep.features.sample import Sample, natural_order
from sgsep.model.classes import GALAXY, STAR
from sgsep.model.forecast import Forecast
from sgsep.model.separator import Decision, Flag, Separator
from sgsep.sky.maps import FINEST_NSIDE, coarser
from sgsep.solvers.healpix import nested_pixels
from sgsep.solvers.table_sums import sums_by_group

if TYPE_CHECKING:
    from pandas import DataFrame

_SLABS_PER_BIN = 2
_LEAST_ROWS_PER_PIXEL, _COARSEST_NSIDE = 100, 8


class Gathered:
    """Sums by scope and group. Those of separate rows add up, in any order.

    A group has [assigned class, term]: its rows, those past the labels, and then the expected
    members [variant, true class], flattened. A pixel has only the first variant.
    """

    def __init__(self) -> None:
        self.sums: dict[str, KeyedSums] = defaultdict(KeyedSums)

    def add_rows(
        self, rows: Sample, decision: Decision, forecast: Forecast, bins: Mapping[str, Bins]
    ) -> None:
        """`bins` are those of the rows' `extras`."""
        grid, width = forecast.grid, forecast.grid.classes + 1
        cells = grid.cell_of(decision.probabilities, rows.magnitude)
        magnitude_bin = _bin_of_slab(forecast)[cells // grid.cells_per_slab]
        cells[np.isnan(decision.probabilities[0])] = len(forecast.table) - 1
        outcome = decision.assigned % np.int8(width)
        is_past = (decision.flags & Flag.FAINTER_THAN_LABELS.value) > 0

        def add(scope: str, keys: np.ndarray, codes: np.ndarray, terms: int | None = None) -> None:
            places, count = codes * width + outcome, len(keys) * width
            counted = np.bincount(2 * places + is_past, minlength=2 * count).reshape(count, 2)
            expected = sums_by_group(forecast.table, cells, places, count)[:, :terms]
            sums = np.column_stack([counted.sum(axis=1), counted[:, 1], expected])
            sums = sums.reshape(len(keys), width, -1)
            used = sums[:, :, 0].any(axis=1)
            self.sums[scope].add(keys[used], sums[used])

        bin_count = len(magnitude_bins(forecast).names)
        add("magnitude", np.arange(bin_count), magnitude_bin)
        for name, values in rows.extras.items():
            codes = bins[name].groups(values).codes * bin_count + magnitude_bin
            add(f"by {name}", np.arange(len(bins[name].names) * bin_count), codes)
        if rows.field is not None:
            names = np.array([*rows.field.values, MISSING])
            field = np.where(rows.field.codes < 0, len(names) - 1, rows.field.codes)
            add("field", names, field)
        if rows.ra is not None and rows.dec is not None:
            add("pixel", *_pixel_codes(rows.ra, rows.dec), terms=grid.classes)
            if rows.field is not None:
                self.sums["spread"].add(
                    names, position_moments(rows.ra, rows.dec, field, len(names))
                )

    def add(self, other: "Gathered") -> None:
        for scope, sums in other.sums.items():
            self.sums[scope].add(*sums.merged())

    def as_json(self) -> dict[str, Any]:
        return {scope: [a.tolist() for a in sums.merged()] for scope, sums in self.sums.items()}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        gathered = cls()
        for scope, (keys, sums) in content.items():
            gathered.sums[scope].add(np.array(keys), np.array(sums))
        return gathered


@dataclass(frozen=True)
class SkyMap:
    """`scope` has a group for each of these nested HEALPix `pixels`, and no intervals."""

    nside: int
    pixels: np.ndarray
    scope: Scope


@dataclass(frozen=True, eq=False)
class Delivery:
    """The expected figures of the catalog that `model` classified. It has at least one row."""

    model: Separator
    roles: Roles
    bins: Mapping[str, Bins]
    gathered: Gathered
    simulated: bool

    @property
    def forecast(self) -> Forecast:
        assert self.model.forecast
        return self.model.forecast

    @cached_property
    def scopes(self) -> dict[str, Scope]:
        """All rows, and then by magnitude, by field and by each --by column."""
        keys, sums = self._merged("magnitude")
        scopes = {"all": self._scope(["all"], sums.sum(axis=0, keepdims=True))}
        scopes["magnitude"] = self._binned(sums, magnitude=(magnitude_bins(self.forecast), keys))
        if "field" in self.gathered.sums:
            names, sums = self._merged("field")
            order = sorted(range(len(names)), key=lambda place: natural_order(names[place]))
            scopes["field"] = self._scope(names[order].tolist(), sums[order])
        for name, bins in self.bins.items():
            keys, sums = self._merged(f"by {name}")
            keys, sums = _regrouped(keys // len(magnitude_bins(self.forecast).names), sums)
            scopes[f"by {name}"] = self._binned(sums, by=(bins, keys))
        return scopes

    def frame(self) -> "DataFrame":
        """The table that expected.csv holds."""
        from pandas import DataFrame

        return DataFrame(expected_columns(self.scopes))

    @property
    def binned_scopes(self) -> list[tuple[str, Scope]]:
        """By magnitude, by each --by column, and by both at once."""
        binned = [(name, scope) for name, scope in self.scopes.items() if scope.edges]
        magnitudes = magnitude_bins(self.forecast)
        for name, bins in self.bins.items():
            keys, sums = self._merged(f"by {name}")
            outer, inner = np.divmod(keys, len(magnitudes.names))
            both = self._binned(sums, magnitude=(magnitudes, inner), by=(bins, outer))
            binned.append((f"magnitude by {name}", both))
        return binned

    @property
    def stars_against_survey(self) -> tuple[float, float]:
        """The expected stars, and how many the model's own survey had among such magnitudes."""
        forecast, (keys, _) = self.forecast, self._merged("magnitude")
        bins = _bin_of_slab(forecast)[forecast.cells // forecast.grid.cells_per_slab]
        rows, stars = (
            np.bincount(bins, forecast.rows * each, keys.max() + 1)[keys]
            for each in (1, forecast.truth(forecast.cells)[STAR])
        )
        cells, seen = self.scopes["magnitude"].counts.cells[0], rows > 0
        usual = cells[seen].sum(axis=(1, 2)) @ (stars[seen] / rows[seen])
        return float(cells[seen, STAR].sum()), float(usual)

    def sky_map(self, most_pixels: float = np.inf) -> SkyMap | None:
        """At the finest resolution that gives the usual pixel enough rows."""
        pixels, sums = self._merged("pixel")
        if not (placed := pixels >= 0).any():
            return None
        pixels, sums, nside = pixels[placed], sums[placed], FINEST_NSIDE
        while True:
            keys, totals = _regrouped(coarser(pixels, nside), sums)
            rows = np.median(totals[:, :, 0].sum(axis=1))
            if (
                rows >= _LEAST_ROWS_PER_PIXEL and len(keys) <= most_pixels
            ) or nside == _COARSEST_NSIDE:
                return SkyMap(nside, keys, self._scope([""] * len(keys), totals))
            nside //= 2

    @cached_property
    def density(self) -> DensityCheck | None:
        spread_names, moments = self._merged("spread")
        if not len(spread_names):
            return None
        names, sums = self._merged("field")
        names, rows = names[names != MISSING], sums[names != MISSING, :, 0]
        areas = field_areas(moments[np.searchsorted(spread_names, names)])
        return check_density(rows[:, STAR], rows[:, GALAXY], areas)

    def _merged(self, scope: str) -> tuple[np.ndarray, np.ndarray]:
        return self.gathered.sums.get(scope, KeyedSums()).merged()

    def _scope(self, groups: list[str], sums: np.ndarray) -> Scope:
        expected = sums[:, :, 2:].reshape(*sums.shape[:2], -1, self.model.class_count)
        counts = Counts(tuple(groups), expected.transpose(2, 0, 3, 1))
        return Scope(counts, sums[:, :, 0].astype(int), sums[:, :, 1].sum(axis=1).astype(int), {})

    def _binned(self, sums: np.ndarray, **axes: tuple[Bins, np.ndarray]) -> Scope:
        """Each axis has its bins, and each group's place in them. The first names the groups."""
        edges = {name: bins.bounds[:, numbers] for name, (bins, numbers) in axes.items()}
        bins, numbers = next(iter(axes.values()))
        return replace(self._scope(np.array(bins.names)[numbers].tolist(), sums), edges=edges)


def magnitude_bins(forecast: Forecast) -> Bins:
    grid = forecast.grid
    starts = np.arange(_SLABS_PER_BIN, grid.slabs, _SLABS_PER_BIN)
    return Bins(grid.start + grid.width * starts)


def _bin_of_slab(forecast: Forecast) -> np.ndarray:
    return magnitude_bins(forecast).groups(forecast.grid.middles).codes


def _pixel_codes(ra: np.ndarray, dec: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pixels in use, with -1 for no position, and each row's place among them."""
    pixels = nested_pixels(ra, dec, FINEST_NSIDE)
    # Marking the pixels is quicker than sorting the rows.
    first = pixels.min()
    is_used = np.zeros(pixels.max() - first + 1, bool)
    is_used[pixels - first] = True
    used, places = np.flatnonzero(is_used), np.empty(len(is_used), np.int32)
    places[used] = np.arange(len(used))
    return used + first, places[pixels - first]


def _regrouped(keys: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    merged = KeyedSums()
    merged.add(keys, sums)
    return merged.merged()
