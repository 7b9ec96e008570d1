"""The choice of features: the user's if any are named, else those that are recognised."""

from dataclasses import replace

import numpy as np

from sgsep.catalog.block import Categories
from sgsep.columns import missing, names, photometry
from sgsep.columns.bands import SDSS_BANDS, split_band
from sgsep.columns.extinction import deredden
from sgsep.columns.known import Columns
from sgsep.columns.options import ColumnOptions
from sgsep.columns.photometry import Magnitude
from sgsep.columns.quality import choose_quality
from sgsep.columns.roles import choose_position
from sgsep.columns.yardsticks import rank_yardsticks
from sgsep.errors import OptionError
from sgsep.expressions import parse, quote
from sgsep.features.recipe import FeatureRecipe

# Room for two series of a 56-band survey, with their colours. A thousand take many minutes.
MAX_FEATURES = 300


def choose_recipe(columns: Columns, options: ColumnOptions) -> FeatureRecipe:
    """The recipe has no features if none is named or recognised."""
    preset = columns.preset
    _refuse_too_many(len(options.features) + len(options.magnitudes))
    added = {t: t[1:].strip() for t in options.features if t[0] == "+" and not columns.has(t)}
    automatic = bool(added) or not (options.magnitudes or options.features)

    recognised, pool = _recognised_magnitudes(columns)
    magnitudes = named = [columns.magnitude(columns.resolve(t)) for t in options.magnitudes]
    if automatic and not named:
        magnitudes = recognised = deredden(recognised, columns)
    kinds = _photometric_features(magnitudes, pool if automatic else named)
    if automatic:
        kinds |= _other_features(columns, with_colours="colour" not in kinds.values())
    for text in options.features:
        expression = columns.resolve(added.get(text, text))
        kinds.setdefault(expression, _kind_of(expression, columns))
    _refuse_too_many(len(kinds))

    def reference_among(choice: list[Magnitude]) -> list[str]:
        best = photometry.choose_reference(choice, preset.reference_band, columns.measured_share)
        return [best.text] if best else []

    references = [
        *map(columns.resolve, filter(None, [options.reference_magnitude])),
        *reference_among(columns.without_empty(named)),
        *columns.present(preset.reference_magnitude),
        *reference_among(recognised),
    ]
    inputs = [*kinds, *references[:1]]
    _refuse_label(inputs, columns)
    validity = columns.validity(inputs, missing.MEASUREMENT)
    reference = next(iter(references), None)
    recipe = FeatureRecipe(tuple(kinds), tuple(kinds.values()), reference, validity)
    return with_yardsticks(recipe, columns, options)


def with_yardsticks(
    recipe: FeatureRecipe, columns: Columns, options: ColumnOptions
) -> FeatureRecipe:
    """With its sizes ranked, and the columns that qualify them."""
    if not (sizes := recipe.of_kind("size")):
        return recipe
    reference = recipe.reference_magnitude
    return replace(
        recipe,
        yardsticks=rank_yardsticks(columns, sizes, reference),
        quality=choose_quality(columns, reference, choose_position(columns, options)),
    )


def _recognised_magnitudes(columns: Columns) -> tuple[list[Magnitude], list[Magnitude]]:
    """Those to use, and all from which sizes can be made.

    They are the preset's, unless the catalog has more of its bands under other names.
    """
    listed = list(map(columns.magnitude, columns.present(columns.preset.magnitudes)))
    is_complete = len(listed) == len(columns.preset.magnitudes)
    listed = columns.without_empty(listed)
    if listed and (is_complete or not columns.magnitudes):
        return listed, listed
    pool = columns.without_empty(_named_magnitudes(columns))
    chosen = photometry.choose_magnitudes(pool)
    bands = {split_band(parse(text).columns[0]).wavelength for text in columns.preset.magnitudes}

    def coverage(magnitudes: list[Magnitude]) -> tuple[int, int]:
        found = [m.wavelength for m in magnitudes if m.wavelength in bands]
        return len(set(found)), len(found)

    return (listed, listed) if listed and coverage(listed) >= coverage(chosen) else (chosen, pool)


def _named_magnitudes(columns: Columns) -> list[Magnitude]:
    """Failing magnitudes, fluxes. Their zero point is unknown, and scaling removes it."""
    found = []
    form = "{}" if columns.magnitudes else "mag({}, 0)"
    for texts in columns.elements(columns.magnitudes or columns.fluxes):
        first = columns.magnitude(form.format(texts[0]))
        # SDSS's own files hold the five bands in one vector.
        if len(texts) == len(SDSS_BANDS) and first.method != "aperture":
            bands = zip(texts, SDSS_BANDS, strict=True)
            found += [replace(first, text=form.format(t), wavelength=band) for t, band in bands]
        else:
            found.append(first)
    return found


def _photometric_features(magnitudes: list[Magnitude], pool: list[Magnitude]) -> dict[str, str]:
    kinds = {magnitude.text: "magnitude" for magnitude in magnitudes}
    kinds |= dict.fromkeys(photometry.colours(magnitudes), "colour")
    return kinds | dict.fromkeys(photometry.size_differences(pool), "size")


def _other_features(columns: Columns, *, with_colours: bool) -> dict[str, str]:
    kinds = dict.fromkeys(columns.present(columns.preset.sizes), "size")
    kinds |= dict.fromkeys(columns.present(columns.preset.features), "other")
    taken = set(columns.used_by(kinds))
    distinct = names.distinct(columns.quantities)
    for name, texts in zip(distinct, columns.elements(distinct), strict=True):
        kind = columns.quantities[name].kind
        if name not in taken and (with_colours or kind != "colour"):
            kinds |= dict.fromkeys(texts, kind)
    return kinds


def _kind_of(text: str, columns: Columns) -> str:
    """The kind of a user's feature, told from the columns in it."""
    used = columns.used_by([text])
    if not used:
        raise OptionError(f"The feature {text!r} uses no column. Give a column or an expression.")
    if set(used) <= set(columns.magnitudes):
        if len(used) == 1:
            return "magnitude"
        pair = [columns.magnitude(quote(name)) for name in used]
        if len(pair) == 2 and "-" in text and pair[0].wavelength != pair[1].wavelength:
            return "colour"
        is_size = len(pair) == 2 and "-" in text and pair[0].method != "total" == pair[1].method
        return "size" if is_size else "other"
    kind = columns.quantities[used[0]].kind if used[0] in columns.quantities else "other"
    return "other" if kind == "size" and not _grows_with_first_column(text) else kind


def _grows_with_first_column(text: str) -> bool:
    """A size that shrinks as the object grows would make clustering swap the classes."""
    expression = parse(text)

    class Probe:
        def __len__(self) -> int:
            return 2

        def numbers(self, name: str, element: int | None = None) -> np.ndarray:
            return np.array([2.0, 3.0] if name == expression.columns[0] else [1.5, 1.5])

        def text(self, name: str, element: int | None = None) -> Categories:
            return Categories(np.full(2, -1), ())

    smaller, larger = expression.evaluate(Probe())
    return bool(larger > smaller)


def _refuse_label(inputs: list[str], columns: Columns) -> None:
    for text in inputs:
        for name in columns.used_by([text]):
            if columns.gives_label_away(name):
                source = "the label column" if name == columns.label else "a result of the labels"
                raise OptionError(
                    f"The input {text} uses {source}, which gives the answer away. "
                    "Remove it from --features, --magnitudes or --reference-magnitude."
                )


def _refuse_too_many(count: int) -> None:
    if count > MAX_FEATURES:
        raise OptionError(
            f"There are {count:,} features, counting colours; the limit is {MAX_FEATURES}. "
            "Name fewer with --magnitudes and --features."
        )
