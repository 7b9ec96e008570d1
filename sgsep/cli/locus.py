"""sgsep locus"""

from typing import Annotated

import typer

from sgsep.arguments import as_keywords
from sgsep.cli.arrow import start_arrow
from sgsep.cli.options import Catalogs, Output, Overwrite, with_options
from sgsep.columns.options import ColumnOptions

_UNUSED = ("label", "star", "galaxy", "quasar", "features", "region", "ra", "dec", "baseline", "by")


@with_options(omit=(*_UNUSED, "threads"))
def locus(
    catalogs: Catalogs,
    output: Output,
    columns: ColumnOptions,
    size: Annotated[
        str | None,
        typer.Option(
            metavar="COL", help="A radius. Default: the half-light radius, or the next best."
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Add each field's stellar size, and each object's size against it, without labels.

    `run`, `train` and `cluster` correct for seeing by themselves; this writes the measurement out.
    Every row is written; --where only picks the rows that are measured.

    Example:

        sgsep locus survey.fits -o survey_locus.fits
    """
    start_arrow()
    from sgsep.cli.tables import print_parts
    from sgsep.evaluation.validation import SIMULATED
    from sgsep.report.sections.loci import locus_parts
    from sgsep.workflows import locus as workflow

    result = workflow.locus(
        catalogs, output, size=size, overwrite=overwrite, **as_keywords(columns)
    )
    parts = locus_parts(result.size, result.fields, result.locus, result.varies)
    print_parts(parts, SIMULATED if result.simulated else {}, most_rows=None)
    print(f"Wrote {output}, with {', '.join(result.added)}.")
