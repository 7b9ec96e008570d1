"""The section on scores: ROC curves, reliability, and an online learner's history."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes

from sgsep.evaluation.counts import completeness, leak
from sgsep.evaluation.curves import Ranking, Reliability, log_loss
from sgsep.evaluation.validation import LearningHistory, Scores, Validation
from sgsep.model.classes import STAR
from sgsep.report.drawing import COLOURS, GREY, compared_style, error_bars, log_ticks, percent_ticks
from sgsep.report.page import Part, Plot, Section
from sgsep.report.tables import DECIMAL, PERCENT, PLURALS, Column, Table, model_column
from sgsep.report.user_text import shorten

# The completeness that weak lensing asks of its galaxies and of its PSF stars.
LENSING_GALAXIES, PSF_STARS = 0.96, 0.25
HEAVIEST_KERNELS = 4

Curve = TypeVar("Curve")
# By class, and then by model.
Curves = dict[str, dict[str, Curve]]


def ranking_section(validation: Validation) -> Section:
    """Each class is set against the rest. Of two classes, the stars' curves say it all."""
    truth, parts = validation.sample.classes, list[Part]()
    rankings: Curves[Ranking] = {}
    reliabilities: Curves[Reliability] = {}
    shown = validation.classes if len(validation.classes) > 2 else {"star": STAR}
    for (name, code), scores in product(shown.items(), validation.scores):
        score = _score_for(scores, code)
        if score is not None and (ranking := Ranking.of(truth == code, score)):
            rankings.setdefault(name, {})[scores.model] = ranking
            if scores.probabilities is not None:
                reliability = Reliability.of(truth == code, score)
                reliabilities.setdefault(name, {})[scores.model] = reliability

    if "star" in rankings:
        caption = (
            "Each curve is the trade between the two errors as the threshold moves, so lower left "
            "is better. Markers are the cuts in use, and one with no errors sits on the frame."
        )
        title = "ROC curve, on logarithmic axes"
        parts += [_ranking_table(validation, rankings)]
        parts += _plots(validation, "roc", title, caption, _draw_roc, rankings)
    if "star" in reliabilities:
        parts += _probability_parts(validation, reliabilities)
    for scores, title in zip(validation.scores, validation.titles, strict=False):
        if scores.history:
            parts += _history_plots(scores.model, title, scores.history)
    return Section("Scores", parts)


def _score_for(scores: Scores, code: int) -> np.ndarray | None:
    """What is high for a class. A score of stars against galaxies says nothing of quasars."""
    if scores.probabilities is not None and len(scores.probabilities) > 2:
        return scores.probabilities[code]
    stars = scores.ranking if scores.p_star is None else scores.p_star
    return stars if code == STAR else None


def _plots(
    validation: Validation, stem: str, title: str, caption: str, draw: Callable, curves: Curves
) -> list[Plot]:
    return [
        Plot(
            stem if name == "star" else f"{stem}_{name}",
            f"{title}: {PLURALS[name].lower()}" if len(curves) > 1 else title,
            caption if name == "star" else "",
            partial(draw, validation, name, by_model),
        )
        for name, by_model in curves.items()
    ]


def _class_columns(title: str, measure: str, curves: Curves) -> list[Column]:
    """One measure of each class's curves, for the models that have the stars'."""
    columns = []
    for name, each in curves.items():
        values = [getattr(each.get(model), measure, np.nan) for model in curves["star"]]
        heading = (PLURALS[name], title) if len(curves) > 1 else (title, "")
        columns.append(Column(heading[0], values, DECIMAL, heading[1]))
    return columns


def _ranking_table(validation: Validation, rankings: Curves[Ranking]) -> Table:
    def purity(name: str, found: float, values: list[Any]) -> Column:
        key = f"purity_at_completeness_{name.lower()}_at_{found:.0%}"
        return Column(f"{name}, {found:.0%} complete", values, PERCENT, "Purity", key=key)

    def galaxies(model: str) -> Any:
        if len(validation.classes) == 2:
            return stars[model].purity_of_others(LENSING_GALAXIES).value
        ranking = rankings.get("galaxy", {}).get(model)
        return ranking.purity(LENSING_GALAXIES).value if ranking else np.nan

    stars = rankings["star"]
    columns = [
        model_column(validation, list(stars)),
        *_class_columns("AUC", "auc", rankings),
        purity("Galaxies", LENSING_GALAXIES, list(map(galaxies, stars))),
        purity("Stars", PSF_STARS, [each.purity(PSF_STARS).value for each in stars.values()]),
    ]
    pair = "a star outscores a galaxy"
    if len(validation.classes) > 2:
        pair = "a member of the class outscores an object of another"
    caption = (
        f"AUC, the area under the ROC curve, is the chance that {pair}. Purity "
        "is one minus contamination, with the threshold set to keep that share of the class: what "
        "weak lensing asks of its galaxies and of its PSF stars. Unscored objects are left out."
    )
    return Table("ranking", "Ranking", columns, caption)


def _probability_parts(validation: Validation, curves: Curves[Reliability]) -> list[Part]:
    caption = "Honest probabilities lie on the diagonal, at the truth sample's class mix."
    if validation.sky_mix is not None:
        caption += " These were restated for the sky's mix, so they are not expected to."
    stars, truth = curves["star"], validation.sample.classes
    losses = [
        log_loss(truth, scores.probabilities)
        for scores in validation.scores
        if scores.model in stars and scores.probabilities is not None
    ]
    columns = [
        model_column(validation, list(stars)),
        Column("Brier score", [each.brier for each in stars.values()], DECIMAL, key="brier"),
        Column("Log-loss", losses, DECIMAL),
        *_class_columns("Calibration error", "calibration_error", curves),
    ]
    lower = (
        "Lower is better. The Brier score is the mean squared error of P(star). Log-loss is the "
        "mean of -ln P(true class). The calibration error is the mean distance from the diagonal."
    )
    return [
        *_plots(validation, "reliability", "Reliability", caption, _draw_reliability, curves),
        Table("probability", "Probabilities", columns, lower),
    ]


def _draw_roc(validation: Validation, name: str, curves: dict[str, Ranking], axes: Axes) -> None:
    """On linear axes, the curve of any useful classifier hides in one corner."""
    cells, code = validation.tally.overall, validation.classes[name]
    leaks, found = leak(cells, code), completeness(cells, code)
    left, bottom = (np.clip(0.5 / max(rate.total[0], 1), 1e-5, 5e-3) for rate in (leaks, found))

    def plot(leaked: np.ndarray, kept: np.ndarray, style: dict[str, Any]) -> None:
        axes.plot(np.maximum(leaked, left), np.maximum(1 - kept, bottom), clip_on=False, **style)

    for place, model in enumerate(validation.models):
        if model in curves:
            plot(*curves[model].roc(), compared_style(validation, place, marker="", label=None))
        in_use = compared_style(validation, place, linestyle="", ms=5)
        plot(leaks.value[place], found.value[place], in_use)
    axes.set(xscale="log", yscale="log", xlim=(left, 1), ylim=(bottom, 1))
    others = "Others" if len(validation.classes) > 2 else "Galaxies"
    axes.set(xlabel=f"{others} called {PLURALS[name].lower()}", ylabel=f"{PLURALS[name]} missed")
    axes.minorticks_off()
    percent_ticks(axes.xaxis)
    percent_ticks(axes.yaxis)


def _draw_reliability(
    validation: Validation, name: str, curves: dict[str, Reliability], axes: Axes
) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    for model, curve in curves.items():
        observed, style = curve.observed, compared_style(validation, validation.models.index(model))
        bars = error_bars(observed.value, observed.interval)
        axes.errorbar(curve.predicted, observed.value, bars, elinewidth=0.8, **style)
    axes.set_xlabel(f"Predicted probability of a {name}")
    axes.set_ylabel(f"True share of {PLURALS[name].lower()}")


def _history_plots(model: str, title: str, history: LearningHistory) -> list[Plot]:
    def draw_mistakes(axes: Axes) -> None:
        axes.plot(history.seen, history.mistake_rate, color=COLOURS[0])
        axes.set(xlabel="Objects seen", ylabel="Mistake rate so far", ylim=(0, None))
        log_ticks(axes)
        percent_ticks(axes.yaxis)

    def draw_weights(axes: Axes) -> None:
        axes.plot(history.seen, history.weights, color=GREY, linewidth=0.5)
        heaviest = np.argsort(-history.weights.mean(axis=0))[:HEAVIEST_KERNELS]
        for kernel, colour in zip(heaviest, COLOURS, strict=False):
            label = shorten(history.kernels[kernel])
            axes.plot(history.seen, history.weights[:, kernel], color=colour, label=label)
        axes.set(xlabel="Objects seen", ylabel="Weight in the vote")
        log_ticks(axes)

    return [
        Plot(f"{model}_mistakes", f"Mistakes while learning: {title}", "", draw_mistakes),
        Plot(f"{model}_weights", f"Kernel weights: {title}", "", draw_weights),
    ]
