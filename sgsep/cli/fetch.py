"""The `fetch` command."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from sgsep.cli.options import Overwrite


def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help="cfhtlens, splus or sdss.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: NAME.fits.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Download a public catalog with spectroscopic labels.

    The files are checked against their hashes, and cached. If SGSEP_DATA names a folder with a
    copy of them, nothing is downloaded.

    Example:

        sgsep fetch splus -o splus.fits
    """
    from sgsep.datasets.public import public_catalog
    from sgsep.workflows import fetch as workflow

    name = name.lower()
    source = public_catalog(name)
    output = output or Path(f"{name}.fits")
    rows = len(workflow.fetch(name, output, overwrite=overwrite))
    print(f"Wrote {rows:,} rows to {output}.\nCredit: {source.credit}")
    command = ["sgsep", "run", str(output), *source.labels.as_flags(), "-o", "results"]
    print(f"\nTry:\n  {shlex.join(command)}")
