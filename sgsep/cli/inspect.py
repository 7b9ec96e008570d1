"""The `inspect` command."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from sgsep.arguments import as_keywords
from sgsep.cli.arrow import start_arrow
from sgsep.cli.options import Catalogs, with_options
from sgsep.columns.options import ColumnOptions
from sgsep.progress import printable

if TYPE_CHECKING:
    from sgsep.workflows.inspect import Inspection
    from sgsep.workflows.inspect_model import ModelInspection


@with_options(omit=("threads", "quiet"))
def inspect(
    catalogs: Catalogs,
    columns: ColumnOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show how a catalog is read, and the command to try; or describe a model.

    Lists the format, the survey preset, each column's role and missing values, and the labels.

    Example:

        sgsep inspect survey.fits
        sgsep inspect model.sgsep
    """
    start_arrow()
    from sgsep.workflows import inspect as workflow

    found = workflow.inspect(catalogs, **as_keywords(columns))
    if as_json:
        facts = {name: value for name, value in vars(found).items() if name != "model"}
        print(json.dumps(facts, indent=2, default=vars))
    elif isinstance(found, workflow.Inspection):
        print(printable("\n".join(_lines(found))))
    else:
        _print_model(found)


def _print_model(found: "ModelInspection") -> None:
    from sgsep.cli.tables import print_parts
    from sgsep.report.sections.thresholds import thresholds_table

    origin = ", trained on simulated data" if found.simulated else ""
    reach = f"{found.reference_magnitude} = {found.labels_to:.1f}" if found.labels_to else None
    lines = [
        f"An sgsep model: {found.name}{origin}.",
        f"SHA-256: {found.sha256}",
        f"Classes: {', '.join(found.classes)}.",
        f"It reads: {', '.join(found.columns)}.",
        f"Features: {', '.join(found.features)}.",
        reach and f"Rows fainter than {reach} get flag 16.",
        *found.notes,
    ]
    print_parts([*lines, thresholds_table(found.model)], {})


def _lines(found: "Inspection") -> Iterator[str]:
    from sgsep.columns.labels import describe_counts

    origin = ", simulated" if found.simulated else ""
    yield f"{found.format}{origin}: {found.rows:,} rows, {len(found.columns):,} columns."
    if found.examined < found.rows:
        yield f"The counts below are of the first {found.examined:,} rows."
    width = max(map(len, ["Column", *(column.name for column in found.columns)]))
    yield f"\n{'Column':{width}}  {'Missing':>9}  Role"
    for column in found.columns:
        missing = "-" if column.missing is None else f"{column.missing:,}"
        yield f"{column.name:{width}}  {missing:>9}  {', '.join(column.roles)}".rstrip()
    yield from ("", *found.choices)
    if found.label:
        yield f"Labels in {found.label}: {describe_counts(Counter(found.labels)) or 'none'}."
    else:
        yield "No label column is recognised. `sgsep match` adds one; `sgsep cluster` needs none."
    yield f"\nTry:\n  {found.command}"
