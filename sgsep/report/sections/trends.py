"""The sections on each class against magnitude, and against each --by column."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

from sgsep.columns.wording import axis_label
from sgsep.evaluation.counts import RATES, Counts, Rate, errors
from sgsep.evaluation.groups import INNER
from sgsep.evaluation.statistics import FEWEST_IN_BIN
from sgsep.evaluation.validation import Validation
from sgsep.features.sample import Sample
from sgsep.report.drawing import BLUE, compared_style, percent_ticks
from sgsep.report.page import Alert, Part, Plot, Section
from sgsep.report.sections.limits import limits_table
from sgsep.report.tables import Table, group_columns
from sgsep.report.user_text import shorten

_OWN_THRESHOLDS = (
    "Each held-out region is scored with thresholds that were set without it, so these curves are "
    "not the saved model's. Its own are under Expected figures, and in selection_function.csv."
)


def trend_sections(validation: Validation) -> list[Section]:
    sections = []
    for number, scope in enumerate(validation.tally.grouping.bins):
        if scope == "magnitude":
            quantity = validation.sample.recipe.reference_magnitude or scope
            parts = _trend_plots(validation, scope, magnitude_label(validation.sample), scope)
            if validation.delivery and validation.delivery.model.selection.describe():
                parts.insert(0, Alert(_OWN_THRESHOLDS))
            parts += [limits_table(validation), _cumulative_table(validation)]
            title, stem = "Magnitude", scope
        else:
            quantity, roles = scope.removeprefix("by "), validation.sample.roles
            title, stem = f"By {quantity}", f"by{number}"
            label = axis_label(roles.extras[quantity], roles)
            parts = _trend_plots(validation, scope, label, stem)
        sections.append(Section(title, [*parts, *_bin_tables(validation, scope, quantity, stem)]))
    return sections


def magnitude_label(sample: Sample) -> str:
    text = sample.recipe.reference_magnitude
    return axis_label(text, sample.roles) if text else "Magnitude"


def errors_plot(validation: Validation) -> Plot | None:
    """The report in one picture: the first model and the baseline, as objects get fainter."""
    if "magnitude" not in validation.tally.scopes:
        return None
    rate = errors(validation.tally.scopes["magnitude"].cells[:, INNER])
    if not (rate.total >= FEWEST_IN_BIN).any():
        return None
    places = [0, *range(len(validation.scores), len(validation.compared))]
    labels = magnitude_label(validation.sample), "Error rate"
    draw = partial(_draw_trend, validation, places, "magnitude", rate, labels)
    caption = "Labelled objects that are wrong or unclassified. The band is a 68.3% interval."
    return Plot("magnitude_errors", "Errors against magnitude", caption, draw)


def _trend_plots(validation: Validation, scope: str, across: str, stem: str) -> list[Part]:
    cells, places = validation.tally.scopes[scope].cells[:, INNER], range(len(validation.models))
    parts: list[Part] = []
    for name, target in validation.classes.items():
        for title, measure in RATES.items():
            rate, label = measure(cells, target), f"{name.capitalize()} {title}"
            if (rate.total >= FEWEST_IN_BIN).any():
                draw = partial(_draw_trend, validation, places, scope, rate, (across, label))
                parts.append(Plot(f"{stem}_{name}_{title}", label, "", draw))
    parts.append(
        f"The band is the 68.3% interval of {validation.titles[0]}; the tables have every model's. "
        f"A rate is left out if it rests on under {FEWEST_IN_BIN} objects."
    )
    return parts


def _bin_tables(validation: Validation, scope: str, quantity: str, stem: str) -> list[Table]:
    counts = validation.tally.scopes[scope].occupied()
    return [
        Table(
            f"{stem}_{validation.stems[place]}",
            f"By {quantity}: {title}",
            group_columns("Bin", counts.groups, counts.cells[place]),
            folded=True,
        )
        for place, title in enumerate(validation.titles)
    ]


def _cumulative_table(validation: Validation) -> Table:
    cells = validation.tally.scopes["magnitude"].cells[:, :-2].cumsum(axis=1)
    limits = tuple(f"below {edge:g}" for edge in validation.tally.grouping.bins["magnitude"].edges)
    counts = Counts(limits, cells).occupied()
    columns = group_columns("Magnitude", counts.groups, counts.cells[0])
    title = f"Cumulative, down to each magnitude: {validation.titles[0]}"
    return Table("magnitude_cumulative", title, columns, folded=True)


def _draw_trend(
    validation: Validation,
    places: Sequence[int],
    scope: str,
    rate: Rate,
    labels: tuple[str, str],
    axes: Axes,
) -> None:
    """Unequal bins are drawn as named categories, so that a long tail squeezes no others."""
    edges = validation.tally.grouping.bins[scope].edges
    widths = np.diff(edges)
    is_linear = np.allclose(widths, widths[0], atol=0)
    middles = edges[:-1] + widths / 2 if is_linear else np.arange(len(widths))
    lows, highs = Rate(rate.count[0], rate.total[0]).interval
    for place in places:
        shown = rate.total[place] >= FEWEST_IN_BIN
        axes.plot(middles[shown], rate.value[place, shown], **compared_style(validation, place))
        if place == 0:  # the bands of several models would hide one another
            band = middles[shown], lows[shown], highs[shown]
            axes.fill_between(*band, color=BLUE, alpha=0.2, lw=0)
    if is_linear:
        axes.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
        axes.set_xlabel(shorten(labels[0]))
    else:
        names = [f"{low:.10g} to {high:.10g}" for low, high in pairwise(edges)]
        axes.set_xticks(
            middles,
            names,
            size=7,
            rotation=90 if len(names) > 10 else 45,
            ha="right",
            va="center",
            rotation_mode="anchor",
        )
        axes.set_xlabel(f"{shorten(labels[0])}, in unequal bins")
    axes.set_ylabel(labels[1])
    axes.locator_params("y", nbins=6)
    percent_ticks(axes.yaxis)
