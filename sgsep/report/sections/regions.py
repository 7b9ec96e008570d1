"""The section that sets each held-out region against the sky that trained its model."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from sgsep.evaluation.counts import Counts, errors, star_share
from sgsep.evaluation.validation import Validation
from sgsep.report.drawing import GREY, compared_style, error_bars, percent_ticks
from sgsep.report.figure_layout import row_labels
from sgsep.report.page import Part, Plot, Section
from sgsep.report.tables import Column, Table, group_columns, models_shown
from sgsep.report.user_text import shorten

_MOST_DRAWN = 20


def regions_section(validation: Validation) -> Section:
    regions, holdout = validation.tally.scopes.get("region"), validation.holdout
    if regions is None:
        return Section("Regions", [])
    training = _training_cells(validation, regions)
    parts: list[Part] = [holdout.description if holdout else None]
    if len(regions.groups) <= _MOST_DRAWN:
        draw = partial(_draw_regions, validation, regions, training)
        bars = "Bars are 68.3% intervals."
        parts.append(Plot("region_errors", "Error rate in each region", bars, draw))
    parts.append(_comparison_table(validation, regions, training))
    for place in models_shown(regions):
        model = validation.titles[place]
        columns = group_columns("Region", regions.groups, regions.cells[place])
        name = f"regions_{validation.stems[place]}"
        parts.append(Table(name, f"By region: {model}", columns, folded=True))
    return Section("Held-out sky" if holdout and not holdout.is_random else "Regions", parts)


def _training_cells(validation: Validation, regions: Counts) -> np.ndarray | None:
    known = validation.scores[0].training_cells
    if not known:
        return None
    return np.array([known.get(name, 0 * regions.cells[0, 0]) for name in regions.groups])


def _comparison_table(
    validation: Validation, regions: Counts, training: np.ndarray | None
) -> Table:
    cells, model = regions.cells[0], validation.titles[0]
    if training is None:
        other, elsewhere, caption = cells.sum(axis=0) - cells, "Elsewhere", ""
    else:
        other, elsewhere = training, "Training"
        caption = (
            "The training sky is scored by the model that was fitted to it, which flatters it a "
            "little. A region that does much worse differs in depth, seeing or targeting."
        )
    columns = [Column("Region", regions.groups)]
    for group, rate in {"Share of stars": star_share, "Error rate": errors}.items():
        columns += [Column.of_rate("Here", rate(cells), group)]
        columns += [Column.of_rate(elsewhere, rate(other), group)]
    title = f"Each region against the rest: {model}"
    return Table("region_comparison", title, columns, caption, narrow=True)


def _draw_regions(
    validation: Validation, regions: Counts, training: np.ndarray | None, axes: Axes
) -> None:
    rows, models = np.arange(len(regions.groups)), validation.models
    offsets = np.linspace(-0.35, 0.35, len(models) + 2)[1:-1]
    for place in range(len(models)):
        rate, style = errors(regions.cells[place]), compared_style(validation, place, linestyle="")
        bars = error_bars(rate.value, rate.interval)
        axes.errorbar(rate.value, rows + offsets[place], xerr=bars, **style)
    if training is not None:
        points = errors(training).value, rows + offsets[0]
        axes.errorbar(*points, fmt="o", color=GREY, fillstyle="none", ms=5, label="training sky")
    row_labels(axes, list(map(shorten, regions.groups)), points_each=4 + 3 * len(models))
    axes.set(xlabel="Error rate", xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
    axes.locator_params("x", nbins=4)
    percent_ticks(axes.xaxis)
