"""Writes the files of a validation."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sgsep.arguments import FilePath
from sgsep.evaluation.metrics import metrics_columns
from sgsep.evaluation.validation import Validation
from sgsep.features.sample import Sample
from sgsep.report.contents import validation_page
from sgsep.report.page import Figures, Page, write_page
from sgsep.report.table_files import write_csv
from sgsep.workflows.inputs import InputFile
from sgsep.workflows.predictions import ScoredRows, write_predictions
from sgsep.workflows.results_folder import check_results_folder, new_results_folder

if TYPE_CHECKING:
    import pandas as pd


class Displayed:
    """A result that shows the top of its `page`, in a notebook or at the prompt."""

    page: Page

    @property
    def figures(self) -> Figures:
        """The report's plots, as Matplotlib figures, by the names of their files."""
        return self.page.figures

    def __repr__(self) -> str:
        return repr(self.page)

    def _repr_html_(self) -> str:
        return self.page._repr_html_()


@dataclass(frozen=True, eq=False, repr=False)
class Reported(Displayed):
    """A result that was scored against the truth."""

    validation: Validation

    @cached_property
    def page(self) -> Page:  # type: ignore[override]
        return validation_page(self.validation)

    @property
    def metrics(self) -> "pd.DataFrame":
        """The table that metrics.csv holds."""
        import pandas as pd  # slow, and the command does without

        return pd.DataFrame(metrics_columns(self.validation))


def write_results(validation: Validation, page: Page, scored: ScoredRows, folder: Path) -> None:
    """The report with its tables and figures, metrics.csv, run.json and predictions.fits."""
    from sgsep.workflows.prediction_columns import prediction_columns  # it loads pandas

    write_report(validation, page, folder)
    columns = prediction_columns(validation)[1]
    write_predictions(
        scored,
        columns,
        folder,
        simulated=validation.sample.simulated or validation.trained_on_simulation,
    )


def write_report(validation: Validation, page: Page, folder: Path) -> None:
    """Everything that has no row for each object."""
    write_csv(metrics_columns(validation), folder / "metrics.csv", caveat=page.caveat)
    record = {
        "holdout": validation.holdout and validation.holdout.description,
        "notes": [*validation.sample.notes, *validation.notes],
        "models": {scores.model: scores.notes for scores in validation.scores},
    }
    write_described(page, validation.sample, {**validation.provenance, **record}, folder)


def write_described(page: Page, sample: Sample, record: Mapping[str, Any], folder: Path) -> None:
    """The page, and run.json with `record`."""
    inputs = {"features": sample.recipe.names, "baseline": sample.roles.baseline}
    record = {**record, "caveats": list(page.caveats), **inputs}
    (folder / "run.json").write_text(json.dumps(record, indent=2, default=str) + "\n")
    write_page(page, folder)


def check_and_record(
    output: FilePath | None, paths_by_role: Mapping[str, Sequence[Path]], *, overwrite: bool
) -> tuple[InputFile, ...]:
    """Refuse a folder of results that would replace an input, then note each input as it is."""
    if output is not None:
        inputs = [path for paths in paths_by_role.values() for path in paths]
        check_results_folder(Path(output), overwrite=overwrite, inputs=inputs)
    return tuple(InputFile.of(p, role) for role, paths in paths_by_role.items() for p in paths)


@contextmanager
def saving(output: FilePath, files: Sequence[InputFile], *, overwrite: bool) -> Iterator[Path]:
    """A new folder of results, wherever it is saved, and however long after the job."""
    check_results_folder(Path(output), overwrite=overwrite, inputs=[file.path for file in files])
    with new_results_folder(Path(output), overwrite=overwrite) as folder:
        yield folder
