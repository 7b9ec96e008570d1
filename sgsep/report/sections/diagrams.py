"""Where the classes lie among the features. The diagrams need no labels, and use any they get."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from sgsep.columns.wording import axis_label
from sgsep.expressions import parse
from sgsep.features.sample import Sample
from sgsep.features.subsample import evenly_spaced
from sgsep.model.classes import CLASSES, STAR, UNCLASSIFIED
from sgsep.report.drawing import BLUE, CLASS_COLOURS, INK, percent_ticks
from sgsep.report.figure_layout import row_labels
from sgsep.report.page import Plot
from sgsep.report.user_text import shorten

MOST_BINNED = 100_000
MOST_MISTAKES = 250
MOST_BARS = 12

Axis = tuple[str, np.ndarray]


def feature_plots(
    sample: Sample, assigned: np.ndarray, importance: Mapping[str, float] | None = None
) -> list[Plot]:
    """Size against magnitude, colour against colour and importance, as far as there are any."""
    importance, recipe = importance or {}, sample.recipe
    shown = evenly_spaced(len(sample), MOST_BINNED)
    assigned = assigned[shown]
    wrong = None
    if sample.truth is not None:
        wrong = (assigned != sample.truth[shown]) & (assigned != UNCLASSIFIED)

    def columns(kind: str) -> list[Axis]:
        named = zip(recipe.names, recipe.kinds, sample.features[shown].T, strict=True)
        return [(name, values) for name, its_kind, values in named if its_kind == kind]

    def labelled(axis: Axis) -> Axis:
        return axis_label(axis[0], sample.roles), axis[1]

    magnitude = (recipe.reference_magnitude or "", sample.magnitude[shown])
    pairs = {}
    if sizes := columns("size"):
        size = max(sizes, key=lambda axis: min(importance.get(t, 0) for t in parse(axis[0]).terms))
        pairs["size_magnitude", "Size against magnitude"] = magnitude, size
    if colours := columns("colour"):
        # The middle bands are the deepest, so their colours show the stellar locus best.
        middle = (len(colours) - 1) // 2
        if len(colours) > 1:
            pairs["colour_colour", "Colour against colour"] = colours[middle], colours[middle + 1]
        pairs["colour_magnitude", "Colour against magnitude"] = magnitude, colours[middle]

    caption = "Shading is the density of each assigned class."
    if wrong is not None:
        caption += f" Dots are misclassified objects, {MOST_MISTAKES} at most."
    plots = [
        Plot(
            name,
            title,
            f"The columns are {up[0]} against {across[0]}. {caption}",
            partial(_draw_classes, labelled(across), labelled(up), assigned, wrong),
        )
        for (name, title), (across, up) in pairs.items()
        if np.isfinite(across[1] + up[1]).any()
    ]
    if importance:
        caption = "How much the error rate rises when a column is shuffled, in its colours too."
        draw = partial(_draw_importance, importance)
        plots.append(Plot("feature_importance", "Feature importance", caption, draw))
    return plots


def _draw_classes(
    across: Axis, up: Axis, assigned: np.ndarray, wrong: np.ndarray | None, axes: Axes
) -> None:
    known = np.isfinite(across[1] + up[1])
    x, y = _unrounded(across[1][known], seed=0), _unrounded(up[1][known], seed=1)
    classes = assigned[known]
    limits = [_limits(x, classes), _limits(y, classes)]
    side = int(np.clip(np.sqrt(len(x)), 60, 130))
    shape, depths = (side, side * 3 // 2), []
    colours = {n: c for n, c in CLASS_COLOURS.items() if CLASSES[n] <= classes.max(initial=STAR)}
    for name, colour in colours.items():
        members = classes == CLASSES[name]
        counts = np.histogram2d(y[members], x[members], shape, limits[::-1])[0]
        depths.append(np.log1p(counts) / np.log1p(max(counts.max(), 1)))
        axes.plot([], [], "s", color=colour, ms=6, label=name)
    # Where classes overlap, their colours mix without darkening, so that the dots still show.
    depth = np.dstack(depths)
    ink = depth**2 @ (1 - to_rgba_array(list(colours.values()))[:, :3])
    image = 1 - ink / np.maximum(depth.sum(axis=2, keepdims=True), 1e-9)
    extent = (*limits[0], *limits[1])
    axes.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="none")
    if wrong is not None and wrong[known].any():
        rows = np.flatnonzero(wrong[known])
        rows = rows[evenly_spaced(len(rows), MOST_MISTAKES)]
        axes.plot(x[rows], y[rows], ".", color=INK, ms=2.4, mew=0, label="misclassified")
    axes.set(xlabel=shorten(across[0]), ylabel=shorten(up[0]), xlim=limits[0], ylim=limits[1])
    axes.locator_params(nbins=6)
    axes.grid(False)


def _unrounded(values: np.ndarray, *, seed: int) -> np.ndarray:
    """Values spread over the step that the catalog rounded them to, which would draw stripes."""
    gaps = np.diff(np.unique(values.astype(np.float64).round(4)))
    step = np.median(gaps) if len(gaps) else 0.0
    return values + step * np.random.default_rng(seed).uniform(-0.5, 0.5, len(values))


def _limits(values: np.ndarray, classes: np.ndarray) -> tuple[float, float]:
    """A range that holds nearly all of each class, and that no outlier can stretch."""
    drawn = set(np.unique(classes)) - {UNCLASSIFIED} or {UNCLASSIFIED}
    ends = [np.quantile(values[classes == each], [0.02, 0.98]) for each in drawn]
    low, high = np.min(ends), np.max(ends)
    margin = 0.15 * (high - low) or 0.5 + 0.01 * abs(high)
    return low - margin, high + margin


def _draw_importance(importance: Mapping[str, float], axes: Axes) -> None:
    names = sorted(importance, key=importance.__getitem__)[-MOST_BARS:]
    rows = range(len(names))
    axes.barh(rows, [importance[name] for name in names], 0.7, color=BLUE)
    row_labels(axes, list(map(shorten, names)))
    axes.set(xlabel="Rise in error rate")
    axes.grid(False, axis="y")
    axes.locator_params("x", nbins=3)
    percent_ticks(axes.xaxis)
