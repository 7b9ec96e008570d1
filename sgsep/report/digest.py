"""The few parts of a report that fit in a terminal."""

from dataclasses import replace

import numpy as np

from sgsep.evaluation.counts import RATES, errors
from sgsep.evaluation.groups import INNER
from sgsep.evaluation.statistics import FEWEST_IN_BIN, has_excess_errors
from sgsep.evaluation.validation import Validation
from sgsep.report.contents import leading_sections
from sgsep.report.page import Part, sentences
from sgsep.report.sections.class_mix import restated_table
from sgsep.report.sections.depth import held_out_depth_table
from sgsep.report.sections.fields import field_table, odd_fields_finding
from sgsep.report.sections.other_labels import left_out_table
from sgsep.report.sections.thresholds import thresholds_table
from sgsep.report.sections.verdict import confusion_table, estimates_table, overall_table
from sgsep.report.tables import COUNT, PLURALS, Column, Table, rate_columns
from sgsep.report.user_text import shorten

MOST_MAGNITUDE_BINS, MOST_FIELDS = 6, 4
MOST_FIELDS_FOR_ALL_MODELS = 40


def digest(validation: Validation, *, verbose: bool = False) -> list[Part]:
    """The leading sections come last, so that they are what stays on the screen."""
    leading = [part for section in leading_sections(validation) for part in section.parts]
    said = sentences(leading)
    parts: list[Part] = []
    if "field" in validation.tally.scopes:
        parts += _every_field(validation) if verbose else [_worst_fields(validation)]
    if verbose:
        details = confusion_table, estimates_table, restated_table, held_out_depth_table
        parts += [table(validation) for table in details]
    parts += [left_out_table(validation), _magnitudes(validation), overall_table(validation)]
    for scores, title in zip(validation.scores, validation.titles, strict=False):
        notes = [note for note in scores.notes if note not in said]
        if notes and (verbose or scores is validation.scores[0]):
            parts.append(f"{title}: {' '.join(notes)}")
    if validation.delivery:
        parts.append(thresholds_table(validation.delivery.model))
    return [*parts, *leading]


def _magnitudes(validation: Validation) -> Table | None:
    """The report's bins, merged into a few. Those at the ends take in the thin tails."""
    if "magnitude" not in validation.tally.scopes:
        return None
    cells = validation.tally.scopes["magnitude"].cells[0, INNER]
    edges, objects = validation.tally.grouping.bins["magnitude"].edges, errors(cells).total
    used, full = np.flatnonzero(objects), np.flatnonzero(objects >= FEWEST_IN_BIN)
    full = full if len(full) else used
    # Counted from the faint end, where the rates change, in bins of at most a magnitude.
    step = 1 if full[-1] - full[0] < MOST_MAGNITUDE_BINS else 2
    starts = np.arange(full[-1] // step * step, full[0], -step)[: MOST_MAGNITUDE_BINS - 1]
    starts = np.r_[used[0], starts[::-1]]
    ends = np.r_[starts[1:], used[-1] + 1]
    names = [
        f"{low:.10g} to {high:.10g}" for low, high in zip(edges[starts], edges[ends], strict=True)
    ]
    columns = _short_columns("Bin", names, np.add.reduceat(cells, starts))
    quantity = validation.sample.recipe.reference_magnitude
    return Table("magnitudes", f"By {quantity}: {validation.titles[0]}", columns)


def _worst_fields(validation: Validation) -> Table:
    """Those with excess errors, and then those with most errors."""
    fields = validation.tally.scopes["field"]
    cells, count = fields.cells[0], len(fields.groups)
    excess = has_excess_errors(cells)
    rows = np.lexsort((-errors(cells).count, ~excess))[:MOST_FIELDS]
    names = [fields.groups[row] + " *" * int(excess[row]) for row in rows]
    title = "By field"
    if count > MOST_FIELDS:
        title = f"The worst of {count:,} fields (--verbose lists all)"
    title += f"; {excess.sum():,} with excess errors (*)" if excess.any() else "; none stands out"
    return Table("fields", title, _short_columns("Field", names, cells[rows]), marked=excess[rows])


def _short_columns(title: str, names: list[str], cells: np.ndarray) -> list[Column]:
    wrong = errors(cells)
    counts = Column("Objects", wrong.total, COUNT), Column("Errors", wrong.count, COUNT)
    return [Column(title, names), counts[0], *rate_columns(cells), counts[1]]


def _every_field(validation: Validation) -> list[Part]:
    """For each class, the supervised models side by side; with many fields, only the first."""
    fields = validation.tally.scopes["field"]
    models = {validation.titles[n]: n for n, s in enumerate(validation.compared) if s.uses_labels}
    if len(models) < 2 or len(fields.groups) > MOST_FIELDS_FOR_ALL_MODELS:
        table = field_table(validation, 0)
        # The error rate would not fit in a standard terminal.
        columns = [c for c in table.columns if c.group != "Errors" or c.style == COUNT]
        return [replace(table, columns=columns), odd_fields_finding(validation)]
    tables = []
    for name, target in validation.classes.items():
        columns = [
            Column("Field", fields.groups),
            Column(PLURALS[name], fields.cells[0, :, target].sum(axis=-1), COUNT),
            *(
                Column.of_rate(
                    title.capitalize(), rate(fields.cells[place], target), shorten(model)
                )
                for model, place in models.items()
                for title, rate in RATES.items()
            ),
        ]
        tables.append(Table(name, f"{PLURALS[name]} by field", columns))
    return [*tables, odd_fields_finding(validation)]
