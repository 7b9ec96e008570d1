"""Load the rows that a job needs, in one pass and in bounded memory."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sgsep.catalog.reading import Catalog, open_catalog
from sgsep.columns import missing
from sgsep.columns.known import Columns
from sgsep.columns.labels import Truth, describe_counts
from sgsep.columns.options import ColumnOptions
from sgsep.columns.preview import first_blocks
from sgsep.columns.roles import Roles, choose_roles, likely_label
from sgsep.columns.uncertainties import magnitude_error
from sgsep.errors import CatalogError, OptionError
from sgsep.features.choice import choose_recipe
from sgsep.features.extraction import FAILED_WHERE, read_samples, split_by_truth
from sgsep.features.notes import describe_choices, describe_labels, describe_missing
from sgsep.features.recipe import FeatureRecipe
from sgsep.features.releases import in_trained_units, units_of, with_new_fills
from sgsep.features.sample import Sample, concatenate, merged
from sgsep.features.spelling import case_twins
from sgsep.progress import announce, track

OTHER_ROWS, MOST_LEFT_OUT = 50_000, 250_000
# Five examples for each feature of a five-band catalog. Fewer are reported as other labels.
LEAST_QUASARS = 50

# It is shown every block of rows that pass --where, as they are read.
Watch = Callable[[Sample], None]


@dataclass(frozen=True)
class Loaded:
    """`unlabelled`, and `left_out` for labels of no class, are bounded random samples.

    The counts are those of the whole catalog, after --where.
    """

    labelled: Sample
    unlabelled: Sample
    left_out: Sample
    labelled_count: int
    left_out_count: int

    @property
    def left_out_weight(self) -> float:
        """How many rows each of `left_out` stands for."""
        return self.left_out_count / max(len(self.left_out), 1)


def load_sample(
    source: Any,
    options: ColumnOptions,
    *,
    extras: Sequence[str] = (),
    recipe: FeatureRecipe | None = None,
    training: bool = True,
    stars_suffice: bool = False,
    class_count: int | None = None,
    most_labelled: int | None = None,
    raw: bool = False,
    watch: Watch | None = None,
    seed: int = 0,
) -> Loaded:
    """The labelled rows of a catalog. Only `training` needs features, stars and galaxies.

    Without a `class_count`, quasars are a class if there are enough to train on.
    """
    columns = Columns(open_catalog(source, table=options.table), options)
    roles = choose_roles(columns, options, extras)
    if not roles.labels:
        likely = likely_label(columns)
        raise OptionError(f"Name the column of trusted classes: --label {likely or 'COLUMN'}")
    recipe = _recipe_for(columns, options, recipe)
    if training and not recipe.names:
        raise CatalogError(
            "No column is recognised as a magnitude or a size. Name the inputs with --magnitudes "
            "or --features; `sgsep inspect` lists the columns."
        )
    reservoirs = [Reservoir(most, seed) for most in (most_labelled, OTHER_ROWS, MOST_LEFT_OUT)]
    labels: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    errors = _errors_of(recipe, columns) if raw else None
    for sample in _read(columns.catalog, roles, recipe, dropped, raw, errors, watch):
        assert sample.label
        labels += roles.labels.count(sample.label)
        parts = split_by_truth(sample, class_count or 3)
        for reservoir, part in zip(reservoirs, parts, strict=True):
            reservoir.add(part)
    try:
        has_stars = Truth.STAR in map(roles.labels.truth, labels)
        both_classes = training and not (stars_suffice and has_stars)
        roles.labels.check(labels, both_classes=both_classes, training=training)
    except CatalogError as error:
        cut = f" (--where dropped {dropped[FAILED_WHERE]:,} rows.)" if +dropped else ""
        raise CatalogError(f"{error}{cut}") from None
    labelled, unlabelled, left_out = (reservoir.sample() for reservoir in reservoirs)
    loaded = Loaded(labelled, unlabelled, left_out, reservoirs[0].seen, reservoirs[2].seen)
    quasars, remarks = np.count_nonzero(labelled.classes == Truth.QUASAR), []
    if class_count is None and quasars < LEAST_QUASARS:
        loaded = _with_quasars_left_out(loaded)
        remarks += [f"Quasars are not a class: that takes {LEAST_QUASARS} labels."] * bool(quasars)
    class_count, dropped["no label"] = loaded.labelled.class_count, reservoirs[1].seen
    for label, count in labels.most_common():
        if class_count <= roles.labels.truth(label) < Truth.UNLABELLED:
            dropped[f"labelled {label}"] = count
    described = describe_labels(roles.labels, labels, class_count)
    notes = (*describe_choices(roles, recipe), *described, *remarks)
    return replace(loaded, labelled=_annotated(loaded.labelled, notes, dropped))


def _with_quasars_left_out(loaded: Loaded) -> Loaded:
    labelled = loaded.labelled
    quasars = replace(labelled.take(labelled.classes == Truth.QUASAR), truth=None)
    if not len(quasars):
        return replace(loaded, labelled=replace(labelled, class_count=2))
    return Loaded(
        concatenate([labelled.of_first_classes(2)]),
        loaded.unlabelled,
        merged([loaded.left_out, quasars]),
        loaded.labelled_count - len(quasars),
        loaded.left_out_count + len(quasars),
    )


def load_rows(
    source: Any,
    options: ColumnOptions,
    *,
    recipe: FeatureRecipe | None = None,
    most: int | None = None,
    raw: bool = False,
    watch: Watch | None = None,
    seed: int = 0,
) -> Sample:
    """Every row that passes --where, or a random `most` of them, whatever its label."""
    columns = Columns(open_catalog(source, table=options.table), options)
    roles = choose_roles(columns, options)
    recipe = _recipe_for(columns, options, recipe)
    reservoir = Reservoir(most, seed)
    dropped: Counter[str] = Counter()
    errors = _errors_of(recipe, columns) if raw else None
    for sample in _read(columns.catalog, roles, recipe, dropped, raw, errors, watch):
        reservoir.add(sample)
    return _annotated(reservoir.sample(), describe_choices(roles, recipe), dropped)


def _recipe_for(
    columns: Columns, options: ColumnOptions, given: FeatureRecipe | None
) -> FeatureRecipe:
    catalog = columns.catalog
    if given:
        recipe = in_trained_units(given, catalog)
        return with_new_fills(recipe, list(first_blocks(catalog, recipe.columns)))
    recipe = choose_recipe(columns, options)
    exact = case_twins(recipe.columns, catalog.names)
    return replace(recipe, exact=exact, units=units_of(recipe, catalog))


def _errors_of(recipe: FeatureRecipe, columns: Columns) -> FeatureRecipe | None:
    found = (magnitude_error(name, columns) for name in recipe.of_kind("magnitude"))
    if not (names := tuple(filter(None, found))):
        return None
    validity = columns.validity(names, missing.MEASUREMENT)
    return FeatureRecipe(names, ("other",) * len(names), validity=validity)


def _read(
    catalog: Catalog,
    roles: Roles,
    recipe: FeatureRecipe,
    dropped: Counter[str],
    raw: bool = False,
    errors: FeatureRecipe | None = None,
    watch: Watch | None = None,
) -> Iterator[Sample]:
    """The rows that pass --where, of which there must be some. `dropped` counts the others."""
    count, where = 0, roles.where
    for sample in track(read_samples(catalog, roles, recipe, raw=raw, errors=errors), "Reading"):
        count += len(sample)
        dropped.update(sample.dropped)
        if watch:
            watch(sample)
        yield sample
    if not count and where:
        raise CatalogError(f"No row passes --where {where!r}. A missing value fails any test.")
    if not count:
        raise CatalogError("The catalog has no rows. Check the query or export that made it.")


def _annotated(sample: Sample, notes: Sequence[str], dropped: Counter[str]) -> Sample:
    notes = (*notes, *describe_missing(sample))
    if +dropped:
        notes += (f"Rows left out: {describe_counts(+dropped)}.",)
    announce("\n".join(notes))
    return replace(sample, notes=notes, dropped=dict(+dropped))


class Reservoir:
    """Keeps the `most` rows with the smallest random keys, so block sizes do not matter."""

    def __init__(self, most: int | None, seed: int) -> None:
        self.seen = 0
        self._most, self._random = most, np.random.default_rng(seed)
        self._parts: list[Sample] = []
        self._keys: list[np.ndarray] = []
        self._cutoff = 1.0

    def add(self, sample: Sample) -> None:
        self.seen += len(sample)
        if self._most is None:
            self._parts.append(sample)
            return
        keys = self._random.random(len(sample))
        kept = keys <= self._cutoff
        self._parts.append(sample if kept.all() else sample.take(kept))
        self._keys.append(keys[kept])
        if sum(map(len, self._keys)) > 2 * self._most:
            self.sample()

    def sample(self) -> Sample:
        sample = concatenate(self._parts)
        if self._most is not None and len(sample) > self._most:
            keys = np.concatenate(self._keys)
            self._cutoff = np.partition(keys, self._most - 1)[self._most - 1]
            sample, self._keys = sample.take(keys <= self._cutoff), [keys[keys <= self._cutoff]]
        self._parts = [sample]
        return sample
