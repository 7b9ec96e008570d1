"""Classifies a catalog without labels. Any labels only score the result."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sgsep.arguments import CatalogLike, FilePath, Labels, Names, command, options_from
from sgsep.catalog.reading import open_catalog
from sgsep.columns.labels import Truth, count_labels
from sgsep.columns.options import ColumnOptions, split_list
from sgsep.errors import OptionError
from sgsep.evaluation.delivery import Delivery
from sgsep.evaluation.validation import SIMULATED, LeftOut, Scores, Validation
from sgsep.features.extraction import split_by_truth
from sgsep.features.loading import Reservoir
from sgsep.features.sample import Sample
from sgsep.model.no_split import NoSplit
from sgsep.model.separator import Separator
from sgsep.model.storage import MODEL_NAME, save_model
from sgsep.morphology.loading import load_with_sizes
from sgsep.morphology.screen import Screen
from sgsep.morphology.seeing import SeeingWatch, without_seeing
from sgsep.report.contents import validation_sections
from sgsep.report.page import Page, Section
from sgsep.report.sections.clusters import clusters_section
from sgsep.report.sections.delivered import delivered_section, expected_section
from sgsep.report.sections.methods import label_free_methods_section
from sgsep.report.sections.provenance import catalog_name, provenance_section
from sgsep.solvers.threads import serial_blas
from sgsep.training.label_free import fit_without_labels
from sgsep.training.models import CLUSTERING
from sgsep.workflows.delivery import deliver, write_delivery
from sgsep.workflows.inputs import InputFile, settings_files
from sgsep.workflows.predictions import ScoredRows, stream_predictions
from sgsep.workflows.provenance import record_provenance
from sgsep.workflows.result_files import (
    Displayed,
    check_and_record,
    saving,
    write_described,
    write_report,
)

# Of the rows that are fitted, and of the labelled ones that are scored.
MOST_ROWS = 200_000
_TITLE = "Label-free model"
_DESCRIPTION = "A reduced-set support vector machine, taught by model-labelled rows alone."


@dataclass(frozen=True, eq=False, repr=False)
class Clustered(Displayed):
    """The model was fitted to `sample`, which is random rows. `validation` needs labels."""

    sample: Sample
    validation: Validation | None
    delivery: Delivery | None
    page: Page
    _classifier: Separator | NoSplit
    _provenance: dict[str, Any]
    _scored: ScoredRows
    _positions: np.ndarray | None
    _files: tuple[InputFile, ...]

    @property
    def model(self) -> Separator | None:
        """None where there is no clear split."""
        return self._classifier if isinstance(self._classifier, Separator) else None

    @property
    def classes(self) -> pd.Series:
        """The class of each row that passed `where`, by the row's position in the catalog."""
        blocks, parts = self._scored.catalog.blocks(self._classifier.inputs), []
        for block in blocks:
            names: Any = self._classifier.score(block)["sg_class"]
            parts.append(np.array(names.values, object)[names.codes])
        for file in self._scored.files:
            file.require_unchanged()
        rows = slice(None) if self._scored.rows is None else self._scored.rows
        return pd.Series(np.concatenate(parts)[rows], self._positions, name="sg_class")

    @property
    def expected(self) -> pd.DataFrame | None:
        """The table that expected.csv holds, if there is a model."""
        return self.delivery and self.delivery.frame()

    def save(self, output: FilePath, *, overwrite: bool = False) -> None:
        """Write report.html, run.json, predictions.fits and any model into a folder."""
        classifier, sample = self._classifier, self.sample
        with saving(output, self._files, overwrite=overwrite) as folder:
            if self.validation:
                write_report(self.validation, self.page, folder)
            else:
                record = {"notes": sample.notes, "models": {CLUSTERING.name: classifier.notes}}
                write_described(self.page, sample, self._provenance | record, folder)
            stream_predictions(
                self._scored,
                classifier.score,
                classifier.inputs,
                folder,
                simulated=sample.simulated,
            )
            if self.delivery:
                write_delivery(self.delivery, folder, caveat=self.page.caveat)
                save_model(self.delivery.model, folder / MODEL_NAME)


@command
@serial_blas()
def cluster(
    catalog: CatalogLike,
    output: FilePath | None = None,
    *,
    size: Names = None,
    label: str | None = None,
    star: Labels = None,
    galaxy: Labels = None,
    quasar: Labels = None,
    magnitudes: Names = None,
    features: Names = None,
    reference_magnitude: str | None = None,
    field: Names = None,
    region: str | None = None,
    ra: str | None = None,
    dec: str | None = None,
    where: str | None = None,
    baseline: str | None = None,
    by: Names = None,
    survey: FilePath | None = None,
    table: str | int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Clustered:
    """Separate stars from galaxies without labels, and fill the folder `output` if one is given.

    The options are those of `sgsep cluster`. A `label` only scores the result.
    """
    columns, sizes = options_from(ColumnOptions, locals()), split_list(size)
    if seed < 0:
        raise OptionError(f"--seed must be 0 or more, not {seed}.")
    opened = open_catalog(catalog, table=table)
    inputs = {"catalog": opened.paths, "settings": settings_files(columns.survey)}
    files = check_and_record(output, inputs, overwrite=overwrite)
    watch = _Watch(seed)
    sample = load_with_sizes(opened, columns, sizes, most=MOST_ROWS, watch=watch.add, seed=seed)
    positions = np.concatenate(watch.passed) if columns.where else None
    scored = ScoredRows.of(catalog, opened, positions, files)
    if seeing := watch.fields.seeing_of_most(sample):
        sample = seeing.attached(sample)
    screen = Screen.fit(without_seeing(sample, seeing))
    model = fit_without_labels(sample, seeing, screen, seed=seed)
    classifier = model or NoSplit(sample.recipe, seeing, screen)

    provenance = record_provenance("cluster", files, vars(columns) | {"size": sizes}, seed=seed)
    validation = _score(watch.labelled, sample, classifier, provenance) if columns.label else None
    decision = classifier.decide_on(sample)
    delivery = deliver(model, opened, columns, own=True) if model else None
    sections = [
        clusters_section(sample, decision, classifier.notes, watch.fields.seen),
        *(_expected_sections(delivery) if delivery else ()),
        *(validation_sections(validation) if validation else ()),
        *([label_free_methods_section(sample, model, validation, provenance)] if model else ()),
        provenance_section(provenance, (*sample.notes, *(validation.notes if validation else ()))),
    ]
    caveats = SIMULATED if sample.simulated else {}
    page = Page("Separation without labels", catalog_name(provenance), caveats, sections)
    result = Clustered(
        sample, validation, delivery, page, classifier, provenance, scored, positions, files
    )
    if output is not None:
        result.save(output, overwrite=overwrite)
    return result


def _expected_sections(delivery: Delivery) -> list[Section]:
    """Here the clusters lead."""
    return [replace(delivered_section(delivery), leads=False), expected_section(delivery)]


class _Watch:
    """Keeps what a random sample would lose: each field's stars, the labels, and who passed."""

    def __init__(self, seed: int) -> None:
        self.fields, self.labelled = SeeingWatch(), Reservoir(MOST_ROWS, seed)
        self.passed: list[np.ndarray] = []

    def add(self, block: Sample) -> None:
        self.fields.add(block)
        if block.roles.where:
            self.passed.append(block.rows)
        if block.roles.labels and block.label:
            self.labelled.add(
                block.take(block.roles.labels.truths(block.label) != Truth.UNLABELLED)
            )


def _score(
    known: Reservoir, sample: Sample, classifier: Separator | NoSplit, provenance: dict[str, Any]
) -> Validation:
    rows = replace(known.sample(), notes=sample.notes, dropped=sample.dropped)
    assert rows.roles.labels and rows.label
    rows.roles.labels.check(count_labels(rows.label), both_classes=False)
    labelled, _, left_out = split_by_truth(
        classifier.seeing.attached(rows) if classifier.seeing else rows
    )
    decision = classifier.decide_on(labelled)
    scores = Scores(
        CLUSTERING.name,
        decision.assigned,
        decision.probabilities if isinstance(classifier, Separator) else None,
        decision.flags,
        notes=classifier.notes,
        description=_DESCRIPTION,
        uses_labels=False,
        title=_TITLE,
    )
    others = LeftOut(left_out, Scores(CLUSTERING.name, classifier.decide_on(left_out).assigned))
    note = f"A random {len(rows):,} of the {known.seen:,} labelled rows are scored."
    notes = (note,) * (len(rows) < known.seen)
    return Validation(
        labelled, None, (scores,), split_by_truth(sample)[1], provenance, others, notes=notes
    )
