"""The work for each output of `classify`, done here or on Dask workers."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sgsep.arguments import CatalogLike
from sgsep.catalog.reading import Catalog, open_catalog, open_files
from sgsep.errors import OutputError, SgsepError
from sgsep.model.separator import Separator
from sgsep.outputs import check_output, remove_leftovers
from sgsep.progress import track
from sgsep.workflows.classify_outputs import Outputs
from sgsep.workflows.dask_cluster import DaskOptions, dask_client
from sgsep.workflows.receipts import Receipt, file_stamp
from sgsep.workflows.streaming import is_empty_tile, write_scored
from sgsep.workflows.summary import Summary

if TYPE_CHECKING:
    from distributed import Client

    from sgsep.workflows.delivery import Groups


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    """What all the jobs have in common. Their files lie below `root`."""

    root: Path
    table: str | int | None
    keep: Sequence[str] | None
    position: Sequence[str]  # kept too, where the catalog has them
    header: Mapping[str, str]
    groups: "Groups | None"


@dataclass(frozen=True)
class Replacing:
    """Which outputs may be replaced: any, or on resuming our own, but none that is `protected`."""

    overwrite: bool
    resume: bool
    protected: set[Path]

    def allows(self, receipt: Receipt) -> bool:
        """Raises if the output exists, and may not be replaced."""
        allowed = self.overwrite or (self.resume and receipt.owns_output())
        inputs = self.protected & {receipt.output.resolve()}
        check_output(receipt.output, overwrite=allowed, inputs=inputs)
        return allowed


@dataclass(frozen=True)
class Job:
    """`inputs` are files, or a catalog in memory."""

    options: JobOptions
    inputs: Sequence[Path] | Catalog
    output: Path
    overwrite: bool
    receipt: Receipt | None
    # Of an output that needs no writing, but has no sums for this report.
    finished: Summary | None

    def run(self, model: Separator, client: "Client | None" = None) -> Summary:
        catalog, options, receipt = self.inputs, self.options, self.receipt
        if not isinstance(catalog, Catalog):
            catalog = open_files(catalog, options.root, options.table)
        summary = Summary(options.groups, simulated=catalog.simulated)

        def sign(written: Path) -> None:
            if receipt:
                receipt.sign(written, summary.as_json())

        if self.finished and options.groups:
            if not is_empty_tile(catalog, model):
                summary.gathered = options.groups.gather_all(model, catalog)
            summary.add(self.finished)
            sign(self.output)
            return summary
        if receipt:
            remove_leftovers(self.output)
        position = filter(catalog.find, options.position)
        write_scored(
            model,
            catalog,
            self.output,
            summary,
            header=options.header,
            keep=None if options.keep is None else [*position, *options.keep],
            overwrite=self.overwrite,
            client=client,
            when_written=sign,
        )
        if not receipt:  # until now, a partial file could have been another job's
            remove_leftovers(self.output)
        return summary

    def attempt(self, model: Separator) -> Summary | str:
        """The summary, or why there is none."""
        try:
            return self.run(model)
        except SgsepError as error:
            return str(error) if self.name in str(error) else f"{self.name}: {error}"

    @property
    def name(self) -> str:
        return "the table" if isinstance(self.inputs, Catalog) else str(self.inputs[0])


def plan_jobs(
    catalog: CatalogLike,
    model: Separator,
    outputs: Outputs,
    options: JobOptions,
    replacing: Replacing,
) -> tuple[list[Job], Summary]:
    """The jobs to do, and the summary of those that a resumed command had finished."""
    settings: dict[str, object] = {
        "header": options.header,
        "table": options.table,
        "keep": options.keep,
    }
    settings |= {"stand_ins": model.recipe.stand_ins, "allow_shift": bool(model.allows_shift)}
    jobs, total = [], Summary(options.groups)
    for output, inputs in outputs.inputs.items():
        receipt = Receipt(output, settings | {"inputs": [file_stamp(file) for file in inputs]})
        stored = receipt.finished_summary() if replacing.resume else None
        finished = Summary.from_json(stored, options.groups) if stored else None
        if finished and finished.groups is options.groups:
            total.add(finished)
            continue
        overwrite = replacing.allows(receipt)
        signed = receipt if outputs.is_folder or replacing.resume else None
        jobs.append(
            Job(options, inputs or open_catalog(catalog), output, overwrite, signed, finished)
        )
    for output in outputs.index:
        replacing.allows(Receipt(output, {}))
    return jobs, total


def run_jobs(
    jobs: Sequence[Job], model: Separator, dask: DaskOptions, folder: Path
) -> Iterator[Summary | str]:
    with ExitStack() as stack:
        unfinished = {job.output for job in jobs} if dask.workers or dask.scheduler else set()
        # A worker that is stopped cannot tidy up. This runs once the cluster has closed.
        stack.callback(lambda: list(map(remove_leftovers, unfinished)))
        client = stack.enter_context(dask_client(dask if jobs else DaskOptions()))
        if len(jobs) == 1:
            yield jobs[0].run(model, client)
        elif client is None:
            yield from (job.attempt(model) for job in track(jobs, "Files"))
        else:
            from distributed import KilledWorker

            folder.mkdir(parents=True, exist_ok=True)
            marker = stack.enter_context(tempfile.NamedTemporaryFile(prefix=".sgsep-", dir=folder))
            attempt = partial(_attempt_remotely, model, Path(marker.name))
            tasks = [client.submit(attempt, job, pure=False) for job in jobs]
            for job, task in zip(track(jobs, "Files"), tasks, strict=True):
                try:
                    yield task.result()
                    unfinished.remove(job.output)
                except KilledWorker:
                    yield f"{job.name}: each worker that tried it died. Give them more memory."


def _attempt_remotely(model: Separator, marker: Path, job: Job) -> Summary | str:
    if not marker.exists():
        raise OutputError(
            f"A Dask worker does not see this machine's {marker.parent}, and would write to a disk "
            "of its own. Choose a folder that they share, or write one file."
        )
    # A task that Dask repeats may find the output that its first attempt finished.
    repeated = job.receipt is not None and job.receipt.owns_output()
    return replace(job, overwrite=job.overwrite or repeated).attempt(model)
