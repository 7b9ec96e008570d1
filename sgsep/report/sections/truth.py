"""The section on the truth sample: what it holds, what was dropped, and where it applies."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from sgsep.evaluation.counts import Rate
from sgsep.evaluation.validation import Validation
from sgsep.features.sample import Sample
from sgsep.features.subsample import evenly_spaced
from sgsep.model.classes import named_classes
from sgsep.report.drawing import CLASS_COLOURS, INK, percent_ticks
from sgsep.report.page import Alert, Plot, Section
from sgsep.report.sections.other_labels import left_out_table
from sgsep.report.sections.trends import magnitude_label
from sgsep.report.tables import COUNT, PERCENT, PLURALS, Column, Table
from sgsep.report.user_text import shorten

VALID_QUANTILES = (0.01, 0.99)
# Unlabelled rows like the labelled ones would have 2% outside those quantiles.
ALARMING_SHARE_OUTSIDE = 0.1
MOST_RANGE_ROWS = 100_000


def truth_section(validation: Validation) -> Section:
    sample, unlabelled = validation.sample, validation.unlabelled
    if unlabelled is not None and not len(unlabelled):
        unlabelled = None
    parts = [
        _validity_finding(sample, unlabelled, may_alarm=validation.depth is None),
        _magnitudes_plot(sample, unlabelled),
        _rows_table(validation),
        left_out_table(validation),
        _ranges_table(sample, unlabelled),
    ]
    return Section("Truth sample", parts)


def span_finding(sample: Sample) -> str | None:
    low, high = _valid_range(sample.magnitude)
    span = f"{sample.recipe.reference_magnitude} = {low:.1f} to {high:.1f}"
    return None if np.isnan(low) else f"98% of the labels lie in {span}. Little is tested beyond."


def _rows_table(validation: Validation) -> Table:
    members = validation.tally.overall[0].sum(axis=-1)
    rows = {PLURALS[name]: members[target] for name, target in validation.classes.items()}
    rows |= {f"Not used: {why}": count for why, count in validation.sample.dropped.items() if count}
    columns = [Column("Rows", list(rows)), Column("Count", list(rows.values()), COUNT)]
    caption = f"The truth is the column {validation.sample.roles.label}."
    return Table("truth_sample", "The catalog's rows", columns, caption, narrow=True)


def _validity_finding(sample: Sample, unlabelled: Sample | None, *, may_alarm: bool) -> str | Alert:
    """A verdict that gives the labels' depth has raised the same alarm already."""
    caution = "Beyond that, or for objects selected differently, they are no guide."
    low, high = _valid_range(sample.magnitude)
    if np.isnan(low):
        return f"The observed figures hold within the range of the inputs below. {caution}"
    text = (
        f"The observed figures hold for {sample.recipe.reference_magnitude} "
        f"from {low:.1f} to {high:.1f}, which spans the middle 98% of the truth sample"
    )
    for name, target in named_classes(sample.class_count).items():
        ends = _valid_range(sample.magnitude[sample.classes == target])
        if not np.isnan(ends[0]):
            text += f"; its {PLURALS[name].lower()} span {ends[0]:.1f} to {ends[1]:.1f}"
    text += f". {caution}"
    outside = np.nan if unlabelled is None else _share_outside(unlabelled.magnitude, low, high)
    if not np.isnan(outside):
        text += f" Of the unlabelled objects, {outside:.2%} lie outside the range."
    return Alert(text) if may_alarm and outside > ALARMING_SHARE_OUTSIDE else text


def _ranges_table(sample: Sample, unlabelled: Sample | None) -> Table | None:
    if not sample.recipe.names:
        return None
    ranges = np.array([_valid_range(values) for values in sample.features.T])
    columns = [
        Column("Input", sample.recipe.names),
        Column("From", ranges[:, 0], ".4g", "Truth sample"),
        Column("To", ranges[:, 1], ".4g", "Truth sample"),
        Column("Missing", np.isnan(sample.features).mean(axis=0), PERCENT, "Truth sample"),
    ]
    if unlabelled is not None:
        pairs = zip(unlabelled.features.T, ranges, strict=True)
        outside = [_share_outside(values, *ends) for values, ends in pairs]
        columns += [
            Column("Outside", outside, PERCENT, "Unlabelled"),
            Column("Missing", np.isnan(unlabelled.features).mean(axis=0), PERCENT, "Unlabelled"),
        ]
    caption = "The 1st to the 99th percentile of each input."
    return Table("valid_ranges", "Range of validity", columns, caption, folded=True)


def _valid_range(values: np.ndarray) -> np.ndarray:
    values = values[evenly_spaced(len(values), MOST_RANGE_ROWS)]
    values = values[np.isfinite(values)]
    return np.quantile(values, VALID_QUANTILES) if len(values) else np.full(2, np.nan)


def _share_outside(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return Rate(((values < low) | (values > high)).sum(), np.isfinite(values).sum()).value


def _magnitudes_plot(sample: Sample, unlabelled: Sample | None) -> Plot | None:
    classes = named_classes(sample.class_count).items()
    groups = {name: sample.magnitude[sample.classes == code] for name, code in classes}
    if unlabelled is not None:
        groups["unlabelled"] = unlabelled.magnitude
    groups = {name: each[np.isfinite(each)] for name, each in groups.items()}
    groups = {name: each for name, each in groups.items() if len(each)}
    if not groups:
        return None
    draw = partial(_draw_magnitudes, groups, magnitude_label(sample))
    return Plot("truth_magnitudes", "Magnitudes", "Each curve adds up to 100%.", draw)


def _draw_magnitudes(groups: dict[str, np.ndarray], quantity: str, axes: Axes) -> None:
    ends = np.array([_valid_range(values) for values in groups.values()], dtype=np.float64)
    span = (ends.min() - 1, ends.max() + 1)
    for name, values in groups.items():
        counts, edges = np.histogram(values.astype(np.float64), 40, span)
        colour = CLASS_COLOURS.get(name, INK)
        axes.stairs(counts / len(values), edges, color=colour, linewidth=1.3, label=name)
    axes.set(xlabel=shorten(quantity), ylabel="Share of the objects")
    axes.locator_params(nbins=7)
    percent_ticks(axes.yaxis)
