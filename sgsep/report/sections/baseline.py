"""What the baseline is, and whether the first model does better."""

import numpy as np

from sgsep.evaluation.counts import completeness, contamination, errors
from sgsep.evaluation.statistics import differ_beyond_chance
from sgsep.evaluation.validation import Validation
from sgsep.expressions import parse
from sgsep.model.classes import CLASSES, GALAXY, QUASAR, STAR
from sgsep.report.page import Alert
from sgsep.report.tables import COUNT, EMPTY, PLURALS, Column, Table, model_column

NO_BASELINE = "No cut of the survey's own was found to compare with. Give one with --baseline."


def describe_baseline(validation: Validation) -> str:
    roles, survey = validation.sample.roles, validation.baseline_survey
    text = f"The baseline calls a star where {roles.baseline}"
    if survey is None:
        return f"{text}."
    borrowed = f", not {roles.survey}'s" if roles.survey not in ("", survey) else ""
    return f"{text}, which is {survey}'s own classification{borrowed}."


def baseline_finding(validation: Validation) -> str | Alert | None:
    """Who wins, on the objects that the baseline classifies."""
    if validation.tally.by_baseline is None:
        return None
    model, what = validation.titles[0], describe_baseline(validation)
    cells, only_model, only_cut = _against_baseline(validation.tally.by_baseline.cells)
    kinds = "stars and galaxies" if "quasar" in validation.classes else "objects"
    wrong, objects = errors(cells).count, f"the {cells[0].sum():,} {kinds} that it classifies"
    if not only_model[0] + only_cut[0]:
        return f"{what} {model} agrees with it on all {objects}, so there is nothing to compare."
    if targeted := _targeted_classes(validation):
        cells = validation.tally.by_baseline.cells[:, [GALAXY, STAR]].sum(axis=1)
        rates = " ".join(_rates(model, name, cells) for name in targeted)
        return f"The thresholds aim at your target, not at the fewest errors. {rates} {what}"

    facts = f"{what} On {objects}, it makes {wrong[-1]:,} errors and {model} makes {wrong[0]:,}."
    if not cells[0].sum(axis=-1).all():
        return f"Truth of one class cannot rank them. {facts}"
    if _is_the_same_score(validation):
        return f"These are two cuts on one score, not two classifiers. {facts}"
    if not differ_beyond_chance(only_model[0], only_cut[0]):
        return f"{model} and the baseline are level, within the noise. {facts}"
    if wrong[-1] < wrong[0]:
        return Alert(f"The baseline wins. {facts}")
    return f"{model} beats the baseline. {facts}"


def baseline_table(validation: Validation) -> Table | None:
    if validation.tally.by_baseline is None:
        return None
    cells, only_model, only_cut = _against_baseline(validation.tally.by_baseline.cells)
    columns = [
        model_column(validation),
        Column("Objects", errors(cells).total, COUNT),
        Column("Errors", errors(cells).count, COUNT),
        Column("This model", only_model, COUNT, "Alone wrong", key="only_this_model_is_wrong"),
        Column("Baseline", only_cut, COUNT, "Alone wrong", key="only_the_cut_is_wrong"),
    ]
    title = "Object by object against the baseline"
    return Table("against_baseline", title, columns, describe_baseline(validation), folded=True)


def _targeted_classes(validation: Validation) -> list[str]:
    """A target trades errors in one class for errors in another."""
    if validation.delivery is None:
        return []
    selection = validation.delivery.model.selection
    targets = {*selection.contamination, *selection.completeness}
    return [name for name in validation.classes if name in targets]


def _rates(model: str, name: str, cells: np.ndarray) -> str:
    dirt, found = (
        [EMPTY if np.isnan(value) else f"{value:.2%}" for value in rate(cells, CLASSES[name]).value]
        for rate in (contamination, completeness)
    )
    return (
        f"{PLURALS[name]}: {model} has contamination {dirt[0]} at completeness {found[0]}, "
        f"and the baseline {dirt[-1]} at {found[-1]}."
    )


def _is_the_same_score(validation: Validation) -> bool:
    theirs = parse(validation.sample.roles.baseline or "").columns
    return set(map(str.lower, validation.scores[0].reads)) == set(map(str.lower, theirs))


def _against_baseline(by_baseline: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each model's cells where the cut answers, and how often just one of the two is wrong.

    A cut has no class for quasars, so it is judged on stars and galaxies alone.
    """
    by_baseline = by_baseline[:, :, :QUASAR]
    cells = by_baseline[:, GALAXY] + by_baseline[:, STAR]
    only_cut = by_baseline[:, GALAXY, STAR, STAR] + by_baseline[:, STAR, GALAXY, GALAXY]
    wrong = errors(cells).count
    return cells, wrong - wrong[-1] + only_cut, only_cut
