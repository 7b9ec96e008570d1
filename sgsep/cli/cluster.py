"""sgsep cluster"""

from typing import Annotated

import typer

from sgsep.arguments import as_keywords
from sgsep.cli.options import Catalogs, Output, Overwrite, Verbose, with_options
from sgsep.columns.options import ColumnOptions


@with_options()
def cluster(
    catalogs: Catalogs,
    output: Output,
    columns: ColumnOptions,
    size: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,..", help="Sizes, larger for extended objects. Default: those recognised."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Decides the rows sampled.")] = 0,
    overwrite: Overwrite = False,
    verbose: Verbose = False,
) -> None:
    """Separate stars from galaxies without labels, and save the model.

    Sizes label the bright rows, and colours carry that fainter. --label only scores the result.
    Where there is no clear split, every row is unclassified.

    Example:

        sgsep cluster survey.fits -o clusters
    """
    from sgsep.cli.tables import print_parts, print_validation
    from sgsep.workflows import cluster as workflow

    result = workflow.cluster(
        catalogs, output, size=size, seed=seed, overwrite=overwrite, **as_keywords(columns)
    )
    opening = result.page.sections[: 2 if result.delivery else 1]
    parts = [part for section in opening for part in section.parts]
    print_parts(parts, {} if result.validation else result.page.caveats)
    if result.validation:
        print_validation(result.validation, verbose=verbose)
    print(f"Report: {output / 'report.html'}")
    if result.model:
        print(f"Model: {output / 'model.sgsep'}")
