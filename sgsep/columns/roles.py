"""The columns that are not features: label, field, region, position, cuts."""

from collections.abc import Sequence
from dataclasses import dataclass

from sgsep.catalog.catalog import CHIP_COLUMN
from sgsep.columns import missing, names
from sgsep.columns.known import Columns
from sgsep.columns.labels import LabelMap
from sgsep.columns.missing import Validity
from sgsep.columns.options import ColumnOptions
from sgsep.columns.presets import first_present
from sgsep.errors import CatalogError, OptionError
from sgsep.expressions import parse, quote

# --by takes this as a column, in degrees, of any catalog that has positions.
GALACTIC_LATITUDE = "galactic_latitude"


@dataclass(frozen=True, kw_only=True)
class Roles:
    """`where` and `baseline` are expressions, as are the values of `extras`, keyed as typed.

    For labelling axes, `meanings` are the preset's, and `units` has every column of `extras` and
    every recognised quantity, with "" where the catalog gives no unit.
    """

    survey: str
    labels: LabelMap | None
    id: tuple[str, ...]
    field: tuple[str, ...]
    region: str | None
    ra: str | None
    dec: str | None
    where: str | None
    baseline: str | None
    extras: dict[str, str]
    validity: dict[str, Validity]
    meanings: dict[str, str]
    units: dict[str, str]
    derives_latitude: bool = False

    @property
    def label(self) -> str | None:
        return self.labels.column if self.labels else None

    @property
    def columns(self) -> tuple[str, ...]:
        """The catalog columns that a sample reads, features apart."""
        plain = (self.label, *self.field, self.region, self.ra, self.dec)
        return (*filter(None, plain), *self.validity)


def choose_roles(columns: Columns, options: ColumnOptions, extras: Sequence[str] = ()) -> Roles:
    preset = columns.preset
    ra, dec = choose_position(columns, options) or (None, None)
    labels = LabelMap(columns.label or "", options.star, options.galaxy, options.quasar)
    if (options.star or options.galaxy or labels.names_quasars) and not columns.label:
        raise OptionError(
            "--star, --galaxy and --quasar are values of a label column. Name it with --label."
        )

    for group in map(columns.catalog.find, filter(None, [*options.field, options.region])):
        if group and columns.gives_label_away(group):
            raise OptionError(
                f"{group} is the label or a result of it, so it cannot be --field or --region too."
            )
    where = columns.resolve(options.where) if options.where else None
    baseline = _choose_baseline(columns, options.baseline)
    derived = {text for text in options.by if _needs_latitude(columns, text, has_position=bool(ra))}
    resolved = {t: t if t in derived else columns.resolve(t) for t in (*options.by, *extras)}
    read = [
        quote(name)
        for text in resolved.values()
        for name in parse(text).columns
        if not (derived and name == GALACTIC_LATITUDE)
    ]
    expressions = filter(None, [where, baseline, *read])
    plotted = (*columns.quantities, *columns.used_by(read))
    return Roles(
        survey=preset.name,
        labels=labels if columns.label else None,
        id=_choose(columns, [], preset.id, names.IDS),
        field=_choose_field(columns, options.field),
        region=next(iter(_choose(columns, [options.region], (), names.REGIONS)), None),
        ra=ra,
        dec=dec,
        where=where,
        baseline=baseline,
        extras=resolved,
        validity=columns.validity(expressions, missing.ANY_COLUMN),
        meanings=preset.means,
        units={name: columns.catalog.unit(name) for name in plotted},
        derives_latitude=bool(derived),
    )


def choose_position(columns: Columns, options: ColumnOptions) -> tuple[str, str] | None:
    ra = _choose(columns, [options.ra], columns.preset.ra, names.RAS)
    dec = _choose(columns, [options.dec], columns.preset.dec, names.DECS)
    if ra and dec:
        return ra[0], dec[0]
    if options.ra or options.dec:
        raise OptionError("A position needs two columns. Name both the RA and the Dec.")
    return None


def likely_label(columns: Columns) -> str | None:
    """A column named like a label, unless it holds the survey's own classification."""
    own = set(columns.used_by(columns.present(columns.preset.baseline)))
    others = [name for name in columns.names if name not in own]
    label = names.find_named(names.LABELS, others)
    if label and _names_fitted_models(columns, label):
        return names.find_named(names.LABELS, [name for name in others if name != label])
    return label


def _needs_latitude(columns: Columns, text: str, *, has_position: bool) -> bool:
    if GALACTIC_LATITUDE not in text or any(map(columns.catalog.find, [text, GALACTIC_LATITUDE])):
        return False
    if (is_needed := GALACTIC_LATITUDE in parse(text).columns) and not has_position:
        raise OptionError(f"--by {GALACTIC_LATITUDE} needs positions. Name --ra and --dec.")
    return is_needed


def _names_fitted_models(columns: Columns, name: str) -> bool:
    """No spectrum is classed as PSF. Legacy's `type` is, even in an extract that has no preset."""
    try:
        return "PSF" in next(columns.catalog.blocks([name])).text(name).values
    except CatalogError:
        return False


def _choose(
    columns: Columns, given: Sequence[str | None], listed: tuple[str, ...], patterns: Sequence[str]
) -> tuple[str, ...]:
    """The user's columns, else the preset's, else one whose name is recognised."""
    chosen = (
        list(filter(None, given))
        or first_present(listed, columns.has)
        or filter(None, [names.find_named(patterns, columns.names)])
    )
    return tuple(map(columns.catalog.require, chosen))


def _choose_field(columns: Columns, given: Sequence[str]) -> tuple[str, ...]:
    """Each chip has its own focus, and each exposure its own seeing."""
    field = _choose(columns, given, columns.preset.field, names.FIELDS)
    return (*field, CHIP_COLUMN) if columns.catalog.has_chips and not given else field


def _choose_baseline(columns: Columns, given: str | None) -> str | None:
    if given:
        return None if given.lower() == "none" else columns.resolve(given)
    # Some exports spell a coded class in words, which a later rule may cover.
    return next(iter(columns.readable(columns.present(columns.preset.baseline))), None)
