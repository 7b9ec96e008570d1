"""sgsep evaluate"""

from typing import Annotated

import typer

from sgsep.arguments import as_keywords
from sgsep.cli.arrow import start_arrow
from sgsep.cli.options import Catalogs, Output, Overwrite, Verbose, with_options
from sgsep.columns.options import ColumnOptions


@with_options(omit=("threads",))
def evaluate(
    catalogs: Catalogs,
    output: Output,
    score: Annotated[
        list[str],
        typer.Option(
            metavar="EXPR",
            help="Higher or true means star; or a column of classes. Repeat to compare.",
        ),
    ],
    columns: ColumnOptions,
    threshold: Annotated[
        list[float] | None,
        typer.Option(
            metavar="X",
            help="A star's lowest score, for each in turn. Default for a probability: 0.5.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    verbose: Verbose = False,
) -> None:
    """Report on a score or class that a catalog already has, without training.

    Example:

        sgsep evaluate survey.fits --label true_class --score CLASS_STAR -o class_star
    """
    start_arrow()
    from sgsep.cli.tables import print_validation
    from sgsep.workflows import evaluate as workflow

    result = workflow.evaluate(
        catalogs,
        output,
        score=score,
        threshold=threshold,
        overwrite=overwrite,
        **as_keywords(columns),
    )
    print_validation(result.validation, verbose=verbose)
    print(f"Report: {output / 'report.html'}")
