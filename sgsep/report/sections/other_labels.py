"""Objects whose labels are of no class. They are in no rate, and yet in the selections."""

import numpy as np

from sgsep.columns.labels import count_labels
from sgsep.evaluation.counts import Counts, Rate, contamination
from sgsep.evaluation.groups import named_groups
from sgsep.evaluation.validation import LeftOut, Validation
from sgsep.model.classes import named_outcomes
from sgsep.report.page import Alert
from sgsep.report.tables import COUNT, PLURALS, Column, Table, rate_columns
from sgsep.report.user_text import shorten

_MOST_LABELS, _MOST_NAMED = 20, 3
_ALARMING_RISE = 0.01


def headline_columns(validation: Validation) -> list[Column]:
    """The first model's rates, where contamination counts every labelled object."""
    columns = rate_columns(validation.tally.overall[:1])
    if (cells := _cells_with_others(validation)) is None:
        return columns
    for place, code in enumerate(validation.classes.values()):
        plain, rate = columns[2 * place + 1], contamination(cells[np.newaxis], code)
        columns[2 * place + 1] = Column.of_rate(f"{plain.title}, all labels", rate, plain.group)
    return columns


def other_labels_finding(validation: Validation) -> str | Alert | None:
    left_out, cells = validation.left_out, _cells_with_others(validation)
    if left_out is None or left_out.sample.label is None or cells is None:
        return None
    labels = [shorten(label) for label, _ in count_labels(left_out.sample.label).most_common()]
    named = ", ".join(labels[:_MOST_NAMED]) + " and others" * (len(labels) > _MOST_NAMED)
    text = f"{cells[-1].sum():,} more objects are labelled {named}, which the tables leave out."
    rates = {
        PLURALS[name].lower(): (with_them, contamination(cells[:-1], code).value)
        for name, code in validation.classes.items()
        if not np.isnan(with_them := contamination(cells, code).value)
    }
    if rates:
        listed = ", ".join(f"{rate:.2%} for {name}" for name, (rate, _) in rates.items())
        text += f" With them, contamination is {listed}."
    # A selection may hold nothing else.
    rises = [rate - np.nan_to_num(plain) for rate, plain in rates.values()]
    return Alert(text) if max(rises, default=0) > _ALARMING_RISE else text


def left_out_table(validation: Validation) -> Table | None:
    """How the first model classified them."""
    left_out, class_count = validation.left_out, len(validation.classes)
    if left_out is None or not len(left_out.sample):
        return None
    labels, assigned = _by_label(left_out, class_count)
    order = np.argsort(-assigned.sum(axis=1), kind="stable")[:_MOST_LABELS]
    totals = assigned[order].sum(axis=1)
    columns = [
        Column("Label", [labels[row] for row in order]),
        Column("Objects scored", totals, COUNT),
        *(
            Column.of_rate(name.capitalize(), Rate(assigned[order, code], totals), "Assigned")
            for name, code in named_outcomes(class_count).items()
        ),
    ]
    caption = "These count in the verdict's contamination, and in no other table."
    return Table("other_labels", f"Other labels under {validation.titles[0]}", columns, caption)


def _cells_with_others(validation: Validation) -> np.ndarray | None:
    """The first model's table of counts, with a last row for these objects."""
    left_out = validation.left_out
    if left_out is None or not len(left_out.sample):
        return None
    others = _by_label(left_out, len(validation.classes))[1].sum(axis=0) * left_out.weight
    return np.vstack([validation.tally.overall[0], others.round().astype(int)])


def _by_label(left_out: LeftOut, class_count: int) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, and counts[label, assigned class]."""
    assert left_out.sample.label is not None
    groups, no_truth = named_groups(left_out.sample.label), np.zeros(len(left_out.sample), bool)
    counts = Counts.of(groups, no_truth, [left_out.scores.assigned], class_count)
    return counts.groups, counts.cells[0, :, 0]
