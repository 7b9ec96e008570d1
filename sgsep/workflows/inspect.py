"""What sgsep makes of a catalog, before any training."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sgsep.arguments import CatalogLike, FilePath, Labels, Names, command, options_from
from sgsep.catalog.reading import Catalog, given_paths, open_catalog
from sgsep.columns import missing
from sgsep.columns.known import Columns
from sgsep.columns.labels import LabelMap, Truth
from sgsep.columns.options import ColumnOptions
from sgsep.columns.roles import Roles, choose_roles, likely_label
from sgsep.errors import CatalogError
from sgsep.expressions import parse
from sgsep.features.choice import choose_recipe
from sgsep.features.notes import describe_choices
from sgsep.features.recipe import FeatureRecipe
from sgsep.progress import track
from sgsep.workflows.inspect_model import ModelInspection, inspect_model, is_model

EXAMINED_ROWS = 1_000_000


@dataclass(frozen=True)
class ColumnSummary:
    """`missing` counts blanks and sentinels. It is None unless each row holds one value."""

    name: str
    roles: tuple[str, ...]
    missing: int | None


@dataclass(frozen=True)
class Inspection:
    """Missing values and labels are counted in the first `examined` rows."""

    format: str
    rows: int
    examined: int
    simulated: bool
    preset: str | None
    columns: tuple[ColumnSummary, ...]
    choices: tuple[str, ...]
    label: str | None
    labels: dict[str, int]
    command: str


@command
def inspect(
    catalog: CatalogLike,
    *,
    label: str | None = None,
    star: Labels = None,
    galaxy: Labels = None,
    quasar: Labels = None,
    magnitudes: Names = None,
    features: Names = None,
    reference_magnitude: str | None = None,
    field: Names = None,
    region: str | None = None,
    ra: str | None = None,
    dec: str | None = None,
    where: str | None = None,
    baseline: str | None = None,
    by: Names = None,
    survey: FilePath | None = None,
    table: str | int | None = None,
) -> Inspection | ModelInspection:
    """How a catalog would be read with the options of `sgsep inspect`, or what a model is."""
    if is_model(paths := given_paths(catalog)):
        return inspect_model(paths[0])
    options = options_from(ColumnOptions, locals())
    return _examine(open_catalog(catalog, table=table), paths, options)


def _examine(catalog: Catalog, paths: Sequence[Path], options: ColumnOptions) -> Inspection:
    options = replace(options, label=options.label or likely_label(Columns(catalog, options)))
    columns = Columns(catalog, options)
    roles, recipe = choose_roles(columns, options), choose_recipe(columns, options)
    uses = _uses(catalog, roles, recipe)
    validity = {catalog.require(k): rule for k, rule in (roles.validity | recipe.validity).items()}
    features = set(map(catalog.require, recipe.columns))

    first = next(catalog.blocks(catalog.joinable(catalog.names)))
    absent = {name: 0 for name in first.columns.column_names if first.is_scalar(name)}
    labels: Counter[str] = Counter()
    words: set[str] = set()
    examined = 0
    for block in track(catalog.blocks(list(absent)), "Reading"):
        for name in absent:
            if name not in words:
                try:
                    values = validity.get(name, missing.ANY_COLUMN).mask(block.numbers(name))
                    absent[name] += int(np.isnan(values).sum())
                except CatalogError:
                    if name in features:
                        raise
                    words.add(name)  # failing to read numbers is slow, so it is tried once
            if name in words:
                absent[name] += int((block.text(name).codes < 0).sum())
        if roles.labels:
            labels += roles.labels.count(block.text(roles.labels.column))
        examined += len(block)
        if examined >= EXAMINED_ROWS:
            break
    return Inspection(
        format=catalog.format,
        rows=catalog.row_count() if examined >= EXAMINED_ROWS else examined,
        examined=examined,
        simulated=catalog.simulated,
        preset=roles.survey or None,
        columns=tuple(
            ColumnSummary(n, tuple(uses.get(n, ())), absent.get(n)) for n in catalog.names
        ),
        choices=describe_choices(roles, recipe),
        label=roles.label,
        labels=dict(labels.most_common()),
        command=_run_command(paths, options, roles.labels, labels, has_features=bool(recipe.names)),
    )


def _uses(catalog: Catalog, roles: Roles, recipe: FeatureRecipe) -> dict[str, list[str]]:
    named = {
        "label": [roles.label], "id": roles.id, "field": roles.field, "region": [roles.region],
        "ra": [roles.ra], "dec": [roles.dec],
    }  # fmt: skip
    pairs = [(name, use) for use, names in named.items() for name in names if name]
    kinds = ("feature" if kind == "other" else kind for kind in recipe.kinds)
    expressions = [
        *zip(recipe.names, kinds, strict=True),
        (recipe.reference_magnitude, "reference magnitude"),
        (roles.baseline, "baseline"),
        (roles.where, "where"),
    ]
    pairs += [(name, use) for text, use in expressions if text for name in parse(text).columns]
    uses: dict[str, list[str]] = {}
    for name, use in dict.fromkeys((catalog.require(name), use) for name, use in pairs):
        uses.setdefault(name, []).append(use)
    return uses


def _run_command(
    paths: Sequence[Path],
    options: ColumnOptions,
    labels: LabelMap | None,
    counts: Counter[str],
    *,
    has_features: bool,
) -> str:
    """Words in capitals stand for what only the user can know."""
    blanks: dict[str, Any] = {"label": options.label or "COLUMN"}
    for truth in (Truth.STAR, Truth.GALAXY):
        if labels and truth not in map(labels.truth, counts):
            blanks[truth.name.lower()] = f"{truth.name}_VALUE"
    if not has_features:
        blanks["features"] = "COLUMNS"
    catalogs, flags = [*map(str, paths)] or ["CATALOG"], replace(options, **blanks).as_flags()
    return shlex.join(["sgsep", "run", *catalogs, *flags, "-o", "results"])
