"""sgsep simulate"""

from pathlib import Path
from typing import Annotated

import typer

from sgsep.cli.arrow import start_arrow
from sgsep.cli.options import Output, Overwrite


def simulate(
    output: Output,
    rows: Annotated[int, typer.Option(metavar="N", help="How many objects.")] = 20_000,
    fields: Annotated[int, typer.Option(metavar="N", help="How many one-degree fields.")] = 10,
    star_fraction: Annotated[float, typer.Option(metavar="X", help="The share of stars.")] = 0.2,
    quasar_fraction: Annotated[
        float, typer.Option(metavar="X", help="The share of quasars.")
    ] = 0.0,
    labelled_fraction: Annotated[
        float, typer.Option(metavar="X", help="The share of rows with a true_class.")
    ] = 0.3,
    labels_to: Annotated[
        float | None, typer.Option(metavar="MAG", help="Label no row fainter than this in i.")
    ] = None,
    seeing_jump_night: Annotated[
        int | None, typer.Option(metavar="N", help="Worsen the seeing from this night, of 12.")
    ] = None,
    truth: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Put the labels in this file, with positions to match."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same rows.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write a simulated survey with known classes. The file's suffix picks its format.

    Example:

        sgsep simulate --rows 50000 -o simulated.fits
    """
    options = dict(locals())
    start_arrow()
    from sgsep.workflows import simulate as workflow

    survey = workflow.simulate(**options)
    print(f"Wrote {len(survey):,} simulated rows to {output}.")
