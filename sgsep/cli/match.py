"""The `match` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sgsep.cli.arrow import start_arrow
from sgsep.cli.options import Catalogs, Output, Overwrite, with_options
from sgsep.progress import printable


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


_Column = Annotated[str | None, _option("COL", "Default: chosen by name.")]
_Unit = Annotated[str | None, _option("deg|rad", "Of positions whose file gives no unit.")]
_Table = Annotated[str | None, _option("NAME", "If the file holds several.")]
_LABEL_HELP = (
    "A column of TRUTH; a test that is true for stars; tests by class, as in "
    "'star: z < 0.001, galaxy: z > 0.01'; or gaia, desi, sdss or cosmos. Default: recognised."
)


@with_options(omit=("threads",))
def match(
    catalogs: Catalogs,
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="Positions with trusted labels.")],
    output: Output,
    radius_arcsec: Annotated[float, _option("R", "The largest separation of a pair.")] = 1.0,
    label: Annotated[str | None, _option("COL|TEST", _LABEL_HELP)] = None,
    epoch: Annotated[
        float | None, _option("YEAR", "Of CATALOG. TRUTH is moved to it by its proper motions.")
    ] = None,
    where: Annotated[str | None, _option("EXPR", "Only these rows of CATALOG can match.")] = None,
    keep: Annotated[list[str] | None, _option("COL,..", "More columns of TRUTH to attach.")] = None,
    ra: _Column = None,
    dec: _Column = None,
    unit: _Unit = None,
    table: _Table = None,
    truth_where: Annotated[
        str | None, _option("EXPR", "Use only these rows of TRUTH, such as 'ZWARN == 0'.")
    ] = None,
    truth_epoch: Annotated[
        float | None, _option("YEAR", "Default: its ref_epoch; else 2000 for J2000 names, or 2016.")
    ] = None,
    truth_ra: _Column = None,
    truth_dec: _Column = None,
    truth_unit: _Unit = None,
    truth_table: _Table = None,
    overwrite: Overwrite = False,
) -> None:
    """Attach trusted labels to a catalog by position.

    Two objects match if each is the other's nearest within the radius. Every row of CATALOG is
    written; those without a match have no label.

    Example:

        sgsep match survey.fits spectra.csv --radius-arcsec 0.5 -o labelled.fits
    """
    options = dict(locals())
    start_arrow()
    from sgsep.workflows.match import match

    matched = match(options.pop("catalogs"), **options)
    found, pairs = matched.matches, len(matched.matches.rows)
    classes = [
        f"{name} {taken:,} of {count:,} ({taken / count:.0%})"
        for name, (taken, count) in matched.by_class.items()
    ]
    east, north = found.offset_arcsec
    lines = [
        f"Labels: {matched.rule}."
        + _if_any(matched.unused, " {:,} truth rows have none, or were cut."),
        matched.motion and f"Proper motions: {matched.motion}.",
        f"Matched: {pairs:,} pairs within {radius_arcsec:g} arcsec; "
        f"median separation {found.median_arcsec:.2f} arcsec.",
        f"By class: {', '.join(classes[:10])}{', ...' if classes[10:] else '.'}",
        f"Offset: the catalog lies {east:+.3f} arcsec east and {north:+.3f} north of the truth."
        + (
            " That loses pairs: raise the radius."
            if abs(east + 1j * north) > radius_arcsec / 3
            else ""
        ),
        f"Unmatched: {found.catalog_count - pairs:,} catalog rows and "
        f"{found.truth_count - pairs:,} truth rows"
        f"{_if_any(found.outbid, ' ({:,} lost to a nearer one)')}.",
        f"Ambiguous: {found.ambiguous.sum():,} of the pairs had a second candidate."
        + _if_any(found.disputed.sum(), " {:,} have no label, because their truth rows disagree."),
        f"Chance: about {found.chance:,.0f} would match if the truth lay at unrelated positions.",
        f"Wrote {output}, with the labels in {matched.label}."
        + (f" Also attached: {', '.join(matched.kept)}." if matched.kept else ""),
    ]
    print(printable("\n".join(filter(None, lines))))


def _if_any(count: int, text: str) -> str:
    return text.format(count) if count else ""
