"""sgsep reproduce"""

from pathlib import Path
from typing import Annotated

import typer

from sgsep.arguments import as_keywords
from sgsep.cli.options import Output, Overwrite, with_options
from sgsep.columns.options import ColumnOptions

_UNUSED = ("quasar", "reference_magnitude", "field", "region", "ra", "dec", "baseline", "by")


@with_options(omit=_UNUSED)
def reproduce(
    study: Annotated[str, typer.Argument(help="longo, kim2015 or iris.")],
    output: Output,
    columns: ColumnOptions,
    catalogs: Annotated[
        list[Path] | None,
        typer.Argument(help="For longo: 01, 02, 03 and the training set. Default: stand-ins."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a published study again, and report beside its figures.

    longo and kim2015 download public catalogs, unless SGSEP_DATA names a copy.

    Example:

        sgsep reproduce longo -o longo
    """
    from sgsep.cli.tables import print_parts
    from sgsep.workflows import reproduce as workflow

    page = workflow.reproduce(
        study, output, catalogs=catalogs or (), overwrite=overwrite, **as_keywords(columns)
    )
    *results, _provenance = page.sections
    print_parts([part for section in results for part in section.parts], page.caveats)
    print(f"Report: {output / 'report.html'}")
