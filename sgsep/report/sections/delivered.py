"""The sections on the delivered catalog. Their figures are expected ones, and all say so."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from sgsep.columns.wording import axis_label
from sgsep.evaluation.counts import RATES, classes_in
from sgsep.evaluation.delivery import Delivery
from sgsep.evaluation.density import FEWEST_FIELDS, LEAST_ROWS, DensityCheck
from sgsep.evaluation.expected import Scope
from sgsep.evaluation.statistics import FEWEST_IN_BIN
from sgsep.report.drawing import BLUE, CLASS_COLOURS, GREY, percent_ticks
from sgsep.report.page import Alert, Part, Plot, Section
from sgsep.report.sections.sky_maps import map_plots
from sgsep.report.sections.thresholds import thresholds_table
from sgsep.report.tables import COUNT, EMPTY, PERCENT, PLURALS, Column, Table
from sgsep.report.user_text import shorten

INTERVAL = "95%"
_MOST_FIELDS = 1000
# Below this share, rows that the model never saw the like of do not move the figures much.
_NOTABLE_SHARE = 0.02
# A class mix whose odds differ from the survey's by this factor moves them about as much.
_NOTABLE_ODDS = 1.5
_METHOD = (
    "No truth enters these figures. Each row adds its probability of each class, corrected by the "
    "labels where there are some, and by held-out depth past them. The 95% intervals hold counting "
    "noise and the uncertainty of those corrections. Artefacts, and classes that the model lacks, "
    "are not allowed for. expected.csv and selection_function.csv have every bin."
)


def delivered_section(delivery: Delivery, *, gives_reach: bool = True) -> Section:
    """What the first screen and the terminal say. A verdict may give the labels' reach instead."""
    goals = delivery.model.describe_selection()
    parts: list[Part] = [
        _overall_table(delivery.scopes["all"]),
        _coverage(delivery) if gives_reach else None,
        _unlearned(delivery),
        _other_mix(delivery),
        *goals[:1],
        *map(Alert, goals[1:]),
    ]
    return Section("The delivered catalog", parts, leads=True)


def expected_section(delivery: Delivery) -> Section:
    parts: list[Part] = [
        _METHOD,
        *(_magnitude_plot(delivery, rate) for rate in RATES),
        *_by_plots(delivery),
        *map_plots(delivery),
        *_density_parts(delivery.density),
        thresholds_table(delivery.model),
        *_scope_tables(delivery),
    ]
    return Section("Expected figures", parts)


def _overall_table(scope: Scope) -> Table:
    """The intervals have columns of their own, so that the terminal shows them too."""
    classes = classes_in(scope.counts.cells)
    columns = [
        Column("Class", list(classes), shown=[PLURALS[name] for name in classes]),
        Column("Selected", scope.assigned[0, list(classes.values())], COUNT),
    ]
    for title in RATES:
        values, ends = map(
            np.hstack, zip(*(scope.rate(title, c) for c in classes.values()), strict=True)
        )
        spans = [
            EMPTY if np.isnan(low) else f"{100 * low:.2f} to {high:.2%}" for low, high in ends.T
        ]
        group = f"Expected {title}"
        columns += [
            Column("Rate", values, PERCENT, group),
            Column("95% interval", spans, "s", group),
        ]
    title = f"Expected, not observed: all {scope.rows[0]:,} rows"
    if unclassified := scope.assigned[0, -1]:
        title += f", {unclassified:,} of them unclassified"
    return Table("expected_overall", title, columns)


def _coverage(delivery: Delivery) -> str | None:
    reach, quantity = delivery.model.reach, delivery.model.recipe.reference_magnitude
    if not (delivery.forecast.labelled and np.isfinite(reach)):
        return None
    everything = delivery.scopes["all"]
    share = everything.past_labels[0] / everything.rows[0]
    return (
        f"No label covers {share:.1%} of these rows: those fainter than {quantity} = {reach:.1f}."
    )


def _unlearned(delivery: Delivery) -> str | Alert | None:
    if not delivery.forecast.labelled:
        return "No labels of both classes correct these figures: they rest on the model alone."
    scope, trusted = delivery.scopes["magnitude"], delivery.forecast.trusted
    unseen = scope.rows[scope.edges["magnitude"][1] > trusted + 0.25].sum() / scope.rows.sum()
    if unseen < _NOTABLE_SHARE or not np.isfinite(delivery.model.reach):
        return None
    return Alert(
        f"The model learned nothing past {trusted:.1f}, so it may be far worse there than "
        "these figures say. Train the compact model with these rows as --unlabelled."
    )


def _other_mix(delivery: Delivery) -> Alert | None:
    found, usual = delivery.stars_against_survey
    rows = delivery.scopes["all"].counts.cells[0].sum()
    fewer, more = sorted([found * (rows - usual), usual * (rows - found)])
    if more <= _NOTABLE_ODDS * fewer or abs(found - usual) <= 5 * np.sqrt(found + usual):
        return None
    return Alert(
        f"About {found / rows:.1%} of these rows are stars, against {usual / rows:.1%} of such "
        "rows in the model's own survey. The class that has become rarer is more contaminated "
        "than these figures say. Train with these rows as --unlabelled."
    )


def _magnitude_plot(delivery: Delivery, rate: str) -> Plot | None:
    text = delivery.model.recipe.reference_magnitude
    label = axis_label(text, delivery.roles) if text else "Magnitude"
    return _plot(delivery.scopes["magnitude"], rate, "magnitude", label, delivery.model.reach)


def _by_plots(delivery: Delivery) -> Iterator[Plot | None]:
    for number, name in enumerate(delivery.bins, 1):
        label = axis_label(delivery.roles.extras[name], delivery.roles)
        for rate in RATES:
            yield _plot(delivery.scopes[f"by {name}"], rate, f"by{number}", label, np.inf)


def _plot(scope: Scope, rate: str, stem: str, across: str, reach: float) -> Plot | None:
    middles = next(iter(scope.edges.values())).mean(axis=0)
    if not (np.isfinite(middles) & (scope.rows >= FEWEST_IN_BIN)).any():
        return None
    draw = partial(_draw_rate, scope, rate, middles, across, reach)
    return Plot(f"expected_{stem}_{rate}", f"Expected {rate}", "Bands are 95% intervals.", draw)


def _draw_rate(
    scope: Scope, rate: str, middles: np.ndarray, across: str, reach: float, axes: Axes
) -> None:
    """Dashes set expected curves apart from observed ones."""
    cells = scope.counts.cells
    for name, code in classes_in(cells).items():
        colour, (value, ends) = CLASS_COLOURS[name], scope.rate(rate, code)
        shown = np.isfinite(middles) & (RATES[rate](cells[0], code).total >= FEWEST_IN_BIN)
        if not shown.any():
            continue
        axes.plot(middles[shown], value[shown], "--o", color=colour, mfc="w", label=PLURALS[name])
        axes.fill_between(middles[shown], *ends[:, shown], color=colour, alpha=0.18, lw=0)
    if axes.get_xlim()[0] < reach < axes.get_xlim()[1]:
        axes.axvline(reach, color=GREY, linewidth=0.8, label="Labels end")
    axes.set(xlabel=shorten(across), ylabel=f"Expected {rate}")
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    percent_ticks(axes.yaxis)


def _scope_tables(delivery: Delivery) -> Iterator[Table]:
    stems = {f"by {name}": f"by{number}" for number, name in enumerate(delivery.bins, 1)}
    for name, scope in delivery.scopes.items():
        if name == "all" or len(scope.rows) > _MOST_FIELDS:
            continue
        columns = [
            Column("Field" if name == "field" else "Bin", scope.counts.groups),
            Column("Rows", scope.rows, COUNT),
            Column("Past labels", scope.past_labels / scope.rows, ".0%"),
        ]
        for class_name, code in classes_in(scope.counts.cells).items():
            group = f"{PLURALS[class_name]}, expected"
            columns.append(Column("Selected", scope.assigned[:, code], COUNT, group))
            for title in RATES:
                value, ends = scope.rate(title, code)
                columns.append(Column(title.capitalize(), value, PERCENT, group, ends))
        yield Table(
            f"expected_{stems.get(name, name)}",
            f"Expected, by {name.removeprefix('by ')}",
            columns,
            "Intervals are 95%.",
            folded=name != "magnitude",
            confidence=INTERVAL,
        )


def _density_parts(check: DensityCheck | None) -> list[Part]:
    if check is None:
        return [
            f"The check of galaxies' density against stars' needs positions, and {FEWEST_FIELDS} "
            f"fields of {LEAST_ROWS} rows or more."
        ]
    caption = (
        "Each point is a field. Stars that are called galaxies make the line rise. Its slope, "
        f"{check.slope:.3f}, implies that {check.contamination:.1%} \N{PLUS-MINUS SIGN} "
        f"{check.margin:.1%} (95%) of the galaxies are stars. Depth and dust also tilt it."
    )
    return [Plot("density_check", "Galaxies against stars", caption, partial(_draw_density, check))]


def _draw_density(check: DensityCheck, axes: Axes) -> None:
    axes.plot(check.stars, check.galaxies, "o", color=BLUE, alpha=0.7, mew=0, ms=3.5)
    axes.axline((check.stars.mean(), check.galaxies.mean()), slope=check.slope, color=GREY, lw=1)
    per_area = "per deg\N{SUPERSCRIPT TWO}"
    axes.set(xlabel=f"Selected stars {per_area}", ylabel=f"Selected galaxies {per_area}")
    axes.locator_params(nbins=5)
