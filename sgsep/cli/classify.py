"""The `classify` command."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sgsep.arguments import as_keywords
from sgsep.cli.arrow import start_arrow
from sgsep.cli.options import Catalogs, Output, Overwrite, with_options
from sgsep.columns.options import ColumnOptions
from sgsep.model.targets import TargetOptions
from sgsep.progress import printable
from sgsep.workflows.dask_cluster import DaskOptions

if TYPE_CHECKING:
    from sgsep.workflows.classify import Classified

_NOT_FOR_A_REPORT = {each.name for each in fields(ColumnOptions)} - {
    "field",
    "ra",
    "dec",
    "by",
    "survey",
    "table",
}


@with_options(omit=_NOT_FOR_A_REPORT)
def classify(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="From `train`, or a folder of results.")
    ],
    catalogs: Catalogs,
    output: Output,
    dask: DaskOptions,
    targets: TargetOptions,
    columns: ColumnOptions,
    report: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the expected purity and completeness there."),
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="A,B,..", help="Carry only these input columns.")
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODELS=CATALOGS",
            help="Read a model's column from another column, or from an expression.",
        ),
    ] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="A,B,..", help="Classify without these columns.")
    ] = None,
    allow_shift: Annotated[
        bool,
        typer.Option("--allow-shift", help="Flag a file whose inputs have moved, and go on."),
    ] = False,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="SUFFIX",
            help="For a folder: fits, parquet, csv, tsv, ecsv or vot. Default: each input's own.",
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Skip outputs that are finished and up to date.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Apply a model to any number of rows.

    Every input row and column is written, with sg_class, sg_p_star and sg_flags. The suffix of the
    output picks its format. An output without a suffix is a folder, with one file for each input.

    Example:

        sgsep classify model.sgsep survey.fits -o classified.fits
        sgsep classify results survey.fits -o stars.fits --max-contamination star=2% --report stars
        sgsep classify model.sgsep tiles/ -o classified --workers 4 --resume
    """
    start_arrow()
    from sgsep.workflows import classify as workflow

    try:
        done = workflow.classify(
            model,
            catalogs,
            output,
            report=report,
            keep=keep,
            rename=rename,
            without=without,
            allow_shift=allow_shift,
            format=format,
            resume=resume,
            overwrite=overwrite,
            workers=dask.workers,
            scheduler=dask.scheduler,
            **as_keywords(targets, columns),
        )
    except workflow.FilesFailedError as error:
        _print_summary(error.done, output)
        raise
    if not done.counts.total():
        print("The catalog is empty: it has column names but no rows.")
    _print_summary(done, output)
    if done.page:
        print(printable(f"Report: {report}/report.html"))


def _print_summary(done: "Classified", output: Path) -> None:
    from sgsep.model.description import FLAG_MEANINGS
    from sgsep.model.separator import Flag

    if rows := done.counts.total():
        names = {"star": "stars", "galaxy": "galaxies", "quasar": "quasars"}
        found = [f"{done.counts[name]:,} {names[name]}" for name in names if name in done.counts]
        print(f"{rows:,} rows: {', '.join(found)}, {done.counts['unclassified']:,} unclassified.")
    for bit, count in sorted(done.flags.items()):
        print(f"  sg_flags {bit:>3}: {count:,} ({count / rows:.1%}), {FLAG_MEANINGS[Flag(bit)]}.")
    if done.page:
        from sgsep.cli.tables import print_parts

        print_parts(done.page.leading_parts, {})
    else:
        for sentence in done.model.describe_selection():
            print(sentence)
    if done.skipped:
        print(f"Skipped {done.skipped:,} finished file(s).")
    if done.written:
        files = f"{done.written:,} file(s) in " if output.is_dir() else ""
        print(printable(f"Wrote {files}{output}."))
