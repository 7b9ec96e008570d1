"""Apply a saved model to catalogs: into one output, or into one for each file."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from sgsep.arguments import CatalogLike, FilePath, Names, as_keywords, command, options_from
from sgsep.catalog import hats
from sgsep.catalog.reading import given_paths, open_catalog
from sgsep.columns.options import ColumnOptions, split_list
from sgsep.errors import OptionError, SgsepError
from sgsep.model.description import header_cards
from sgsep.model.forecast import require_forecast
from sgsep.model.separator import Flag, Separator
from sgsep.model.storage import load_model, model_file, save_model
from sgsep.model.suiting import with_release_options
from sgsep.model.targets import TargetOptions
from sgsep.outputs import new_file
from sgsep.progress import announce
from sgsep.workflows.classify_jobs import Job, JobOptions, Replacing, plan_jobs, run_jobs
from sgsep.workflows.classify_outputs import Outputs
from sgsep.workflows.dask_cluster import DaskOptions
from sgsep.workflows.receipts import Receipt, file_checksum
from sgsep.workflows.streaming import added_columns
from sgsep.workflows.summary import Summary

if TYPE_CHECKING:
    from pandas import DataFrame

    from sgsep.evaluation.delivery import Delivery
    from sgsep.report.page import Page


@dataclass(frozen=True)
class Classified:
    """`counts` are the rows of each class, and `flags` those with each bit of sg_flags.

    Both cover the files that were `written` and those `skipped` as already finished. `model` has
    the thresholds that were used. `delivery` and its `page` come with a report.
    """

    counts: Counter[str]
    flags: Counter[int]
    written: int
    skipped: int
    model: Separator = field(repr=False, compare=False)
    delivery: "Delivery | None" = field(default=None, repr=False, compare=False)
    page: "Page | None" = field(default=None, repr=False, compare=False)

    @property
    def outside(self) -> int:
        """The rows that are unlike the training rows."""
        return self.flags[Flag.OUTSIDE_DOMAIN]

    @property
    def expected(self) -> "DataFrame | None":
        """The table that the report's expected.csv holds."""
        return self.delivery and self.delivery.frame()


class FilesFailedError(SgsepError):
    """Some of a folder's files failed. `done` tells of the others, which were written."""

    def __init__(self, failures: Sequence[str], done: Classified) -> None:
        super().__init__(failures, done)
        self.failures, self.done = failures, done

    def __str__(self) -> str:
        advice = f"{len(self.failures):,} file(s) failed. Mend them, then run again with --resume."
        return "\n".join([advice, *self.failures])


@command
def classify(
    model: FilePath | Separator,
    catalog: CatalogLike,
    output: FilePath,
    *,
    table: str | int | None = None,
    keep: Names = None,
    rename: Mapping[str, str] | Names = None,
    without: Names = None,
    allow_shift: bool = False,
    format: str | None = None,
    max_contamination: Names = None,
    min_completeness: Names = None,
    report: FilePath | None = None,
    field: Names = None,
    ra: str | None = None,
    dec: str | None = None,
    by: Names = None,
    survey: FilePath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Classified:
    """Write a catalog (paths, a Table or a DataFrame) with the columns that a model adds.

    An `output` with a suffix is one file. Any other is a folder, with one file in `format` for
    each input. If some of those fail, the others are written before the error is raised.
    `report` is a folder for the expected figures, and the five options after it are for that.
    """
    goals, columns = options_from(TargetOptions, locals()), options_from(ColumnOptions, locals())
    if report is None and (unused := [name for name in as_keywords(columns) if name != "table"]):
        raise OptionError(f"--{unused[0]} only shapes the report. Add --report DIR.")
    dask = DaskOptions(workers=workers, scheduler=scheduler)
    model = model if isinstance(model, Separator) else model_file(model)
    separator = model if isinstance(model, Separator) else load_model(model)
    separator = with_release_options(
        separator.selecting(**vars(goals)), rename, without, allow_shift
    )
    given, output = given_paths(catalog), Path(output).expanduser()
    if workers or scheduler:  # they have working folders of their own
        given, output = [path.absolute() for path in given], output.absolute()
    if resume and not given:
        raise OptionError("A table in memory goes to one file, and cannot be resumed.")
    outputs, checksum = Outputs.of(given, output, format), _checksum(model)
    protected = {path.resolve() for path in (*outputs.files, *given_paths(model))}

    groups = None
    if report is not None:
        from sgsep.workflows.classify_report import check_report_folder
        from sgsep.workflows.delivery import Groups

        report = Path(report).expanduser()
        require_forecast(separator.forecast)
        check_report_folder(report, list(protected), overwrite=overwrite, resume=resume)
        parts = (
            outputs.readable(table) if outputs.is_folder else [open_catalog(catalog, table=table)]
        )
        groups = Groups.of(parts, columns, separator)

    options = JobOptions(
        root=outputs.root,
        table=table,
        keep=None if keep is None else list(split_list(keep)),
        position=hats.position_columns(outputs.sky) if outputs.sky else [],
        header=header_cards(separator, checksum),
        groups=groups,
    )
    replacing = Replacing(overwrite, resume, protected)
    jobs, total = plan_jobs(catalog, separator, outputs, options, replacing)
    done = _write(jobs, total, separator, outputs, dask)
    if report is None or not total.counts.total():
        return done
    from sgsep.workflows.classify_report import write_classify_report

    delivery = total.delivery(separator)
    asked = {"model": checksum} | vars(goals) | as_keywords(columns)
    page = write_classify_report(
        delivery, report, asked, inputs=outputs.files, outputs=list(outputs.inputs)
    )
    return replace(done, delivery=delivery, page=page)


def _write(
    jobs: Sequence[Job], total: Summary, model: Separator, outputs: Outputs, dask: DaskOptions
) -> Classified:
    """Each job's rows are added to `total`. Any HATS index is written once all have succeeded."""
    if model.simulated:
        announce("The model was trained on simulated data.")
    failures, written = [], 0
    for outcome, job in zip(run_jobs(jobs, model, dask, outputs.path), jobs, strict=True):
        if isinstance(outcome, str):
            failures.append(outcome)
        else:
            total.add(outcome)
            written += job.finished is None
    skipped = len(outputs.inputs) - written - len(failures)
    done = Classified(total.counts, total.flags, written, skipped, model)
    if failures:
        raise FilesFailedError(failures, done)
    for copy, original in outputs.index.items():
        with new_file(copy, overwrite=True) as temporary:
            tile = next(iter(outputs.inputs))
            hats.write_index_file(original, temporary, tile, added_columns(model))
            Receipt(copy, {}).sign(temporary, {})
    return done


def _checksum(model: FilePath | Separator) -> str:
    if not isinstance(model, Separator):
        return file_checksum(Path(model))
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, path := Path(folder, "model.sgsep"))
        return file_checksum(path)
