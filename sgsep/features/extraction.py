"""From the blocks of a catalog to samples."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgsep.arithmetic import unless_missing
from sgsep.catalog.arrays import plain
from sgsep.catalog.block import Block, Categories
from sgsep.catalog.cells import NUMBER
from sgsep.catalog.reading import Catalog
from sgsep.columns.labels import Truth
from sgsep.columns.missing import MaskedBlock
from sgsep.columns.quality import Quality
from sgsep.columns.roles import GALACTIC_LATITUDE, Roles
from sgsep.errors import CatalogError, OptionError
from sgsep.expressions import parse, quote, term
from sgsep.features.recipe import FeatureRecipe
from sgsep.features.sample import Sample
from sgsep.sky.geometry import galactic_latitude

FAILED_WHERE = "failed --where"
_MJD_ZERO = datetime(1858, 11, 17, tzinfo=UTC)


def read_samples(
    catalog: Catalog,
    roles: Roles,
    recipe: FeatureRecipe,
    *,
    raw: bool = False,
    errors: FeatureRecipe | None = None,
) -> Iterator[Sample]:
    """For each block, the rows that pass --where. `dropped` counts those that do not."""
    ids = roles.id if raw and not roles.ra and len(roles.id) == 1 else ()
    names = [*roles.columns, *recipe.columns, *ids, *(errors.columns if errors else ())]
    quality = recipe.quality.within(catalog.find) if raw else Quality()
    names += quality.columns
    spelled = (roles.label, *roles.field, roles.region, *ids)
    numeric = [name for name in names if catalog.find(name) not in spelled]
    for block in catalog.blocks(names, numeric=numeric):
        sample = replace(
            sample_of(block, roles, recipe),
            simulated=catalog.simulated,
            ids=_hashed(block, ids[0]) if ids else None,
            errors=errors.matrix(block) if errors else None,
            quality=quality.read(block),
        )
        yield passing(_with_inputs(sample, block) if raw else sample, block)


def sample_of(block: Block, roles: Roles, recipe: FeatureRecipe) -> Sample:
    """Every row of a block that has the columns of `roles` and `recipe`."""
    ra, dec = read_positions(block, roles.ra, roles.dec) if roles.ra and roles.dec else (None, None)
    if roles.derives_latitude and ra is not None and dec is not None:
        columns = block.columns.append_column(GALACTIC_LATITUDE, [galactic_latitude(ra, dec)])
        block = replace(block, columns=columns)
    source, (features, magnitude) = MaskedBlock(block, roles.validity), recipe.read(block)
    return Sample(
        simulated=False,
        roles=roles,
        recipe=recipe,
        rows=np.arange(block.start, block.start + len(block)),
        features=features,
        magnitude=magnitude,
        label=block.text(roles.label) if roles.label else None,
        field=read_field(block, roles.field),
        region=block.text(roles.region) if roles.region else None,
        baseline=_read_baseline(roles.baseline, source) if roles.baseline else None,
        extras={key: _read_extra(text, source) for key, text in roles.extras.items()},
        ra=ra,
        dec=dec,
    )


def passing(sample: Sample, block: Block) -> Sample:
    """Those of a block's rows that pass --where."""
    if not (where := sample.roles.where):
        return sample
    passed = passes(where, MaskedBlock(block, sample.roles.validity), "--where")
    failed = len(block) - np.count_nonzero(passed)
    return replace(sample.take(passed), dropped={FAILED_WHERE: int(failed)})


def split_by_truth(sample: Sample, class_count: int = 2) -> tuple[Sample, Sample, Sample]:
    """The rows of the first so many classes, the unlabelled rows, and those with other labels."""
    assert sample.roles.labels and sample.label
    truth = sample.roles.labels.truths(sample.label)
    known, unknown = truth < class_count, truth == Truth.UNLABELLED
    labelled = sample if known.all() else sample.take(known)
    labelled = replace(labelled, truth=truth[known], class_count=class_count)
    return labelled, sample.take(unknown), sample.take(~known & ~unknown)


def read_positions(block: Block, ra: str, dec: str) -> tuple[np.ndarray, np.ndarray]:
    """Both angles in degrees, NaN where either is missing or is a code such as -999."""
    east, north = block.degrees(ra, hours=True), block.degrees(dec, hours=False)
    valid = (np.abs(north) <= 90) & (east >= -360) & (east <= 720)
    east, north = np.where(valid, east, np.nan), np.where(valid, north, np.nan)
    return east - 360 * np.floor(east / 360), north


def read_field(block: Block, columns: Sequence[str]) -> Categories | None:
    """Several columns give one name, such as 752-3. It is missing if any part is."""
    if not columns:
        return None
    combined, *others = map(block.text, columns)
    for part in others:
        known = (combined.codes >= 0) & (part.codes >= 0)
        width = len(part.values)
        pairs = combined.codes[known].astype(np.int64) * width + part.codes[known]
        codes = np.full(len(known), -1, np.int32)
        distinct, codes[known] = np.unique(pairs, return_inverse=True)
        values = (f"{combined.values[n // width]}-{part.values[n % width]}" for n in distinct)
        combined = Categories(codes, tuple(values))
    return combined


def _with_inputs(sample: Sample, block: Block) -> Sample:
    source = sample.recipe.source(block)
    expressions = list(map(parse, sample.recipe.names))
    return replace(
        sample,
        inputs={term(*read): source.numbers(*read) for e in expressions for read in e.numbers},
        spelled={term(*read): source.text(*read) for e in expressions for read in e.texts},
    )


def _hashed(block: Block, name: str) -> np.ndarray:
    """A number for each id, the same in any format, or 0 for a blank."""
    from pandas.util import hash_array

    try:
        text = pc.utf8_trim_whitespace(plain(block.columns[name]).cast(pa.string())).fill_null("")
    except pa.ArrowException:
        return np.zeros(len(block), np.uint64)
    ids = text.to_numpy(zero_copy_only=False)
    return hash_array(ids, categorize=False) * (ids != "")


def _read_extra(text: str, source: MaskedBlock) -> np.ndarray:
    """An expression's values. A column of ISO dates or times gives modified Julian dates."""
    expression = parse(text)
    try:
        return expression.evaluate(source)
    except CatalogError:
        if text != quote(expression.columns[0]):
            raise
        column = source.text(expression.columns[0])
        days = [_as_mjd(value) for value in column.values]
        bad = [value for value, day in zip(column.values, days, strict=True) if day is None]
        if not bad:
            return np.array([*days, np.nan])[column.codes]
        if any(re.fullmatch(NUMBER, value) for value in bad):
            raise
        raise CatalogError(
            f"Column {text} holds {bad[0][:40]!r}, but numbers or dates like 2024-03-09 are "
            "needed here. To report by name, use --field."
        ) from None


def _as_mjd(text: str) -> float | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (time.replace(tzinfo=time.tzinfo or UTC) - _MJD_ZERO) / timedelta(days=1)


def passes(test: str, source: MaskedBlock, option: str) -> np.ndarray:
    values = parse(test).evaluate(source)
    if np.any((values != 0) & (values != 1) & ~np.isnan(values)):
        raise OptionError(f"{option} {test!r} is not true or false. Compare it, as in 'X < 4'.")
    return values == 1


def _read_baseline(baseline: str, source: MaskedBlock) -> np.ndarray:
    values = parse(baseline).evaluate(source)
    if np.any((values < 0) | (values > 1)):
        raise OptionError(
            f"--baseline {baseline!r} is neither true or false nor a probability. "
            "Compare it with a threshold, as in 'X < 0.145'."
        )
    return unless_missing(values >= 0.5, values)
