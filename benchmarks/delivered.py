"""Expected figures and selections against the truth: python -m benchmarks.delivered [TASK...]

It prints the tables of docs/delivered.md. The tasks are those of benchmarks/depth.py, and the rows
that are scored are those whose labels were hidden. --shift moves each limit, --simulated uses the
simulator, --every-label trains on a random half of each catalog and scores the other, and
--no-labels scores `cluster`.
"""

import argparse
import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom

import sgsep
from benchmarks.depth import TASKS, split
from benchmarks.harness import print_row
from sgsep.catalog.reading import open_catalog
from sgsep.columns.options import ColumnOptions
from sgsep.datasets.simulator import simulate_survey
from sgsep.model.separator import Separator
from sgsep.workflows.delivery import deliver

TARGETS = {"star": 0.05, "galaxy": 0.01}
# The share of stars, and where the labels stop.
SIMULATIONS = ((0.03, 21.5), (0.1, 20.5), (0.3, 22))
_WITH_SIZES = ("splus", "cfhtlens", "rendered")
_RATES = ("completeness", "contamination")


class Case(NamedTuple):
    """`table` has the labels to learn from in `truth`. The other series cover the scored rows."""

    name: str
    model: Separator
    table: pd.DataFrame
    truth: pd.Series
    magnitude: pd.Series

    def expected(self, model: Separator) -> pd.DataFrame:
        marked = self.table.assign(scored=self.table.index.isin(self.truth.index).astype(int))
        scored = ColumnOptions(where="scored == 1")
        return deliver(model, open_catalog(marked), scored, own=True).frame()

    def classified(self, model: Separator) -> pd.DataFrame:
        return model.classify(self.table).loc[self.truth.index]


def _cases(given: argparse.Namespace) -> Iterator[Case]:
    def case(name, table, truth, scored, magnitude, taught=slice(None)) -> Case:
        model = sgsep.train(table[taught], label="truth", seed=given.seed)
        return Case(name, model, table, truth[scored], table[magnitude][scored])

    if given.simulated:
        for share, limit in SIMULATIONS:
            survey = simulate_survey(80_000, star_fraction=share, labelled_fraction=1, seed=7)
            table = survey.to_pandas()
            truth, faint = table.pop("true_class").astype(str), table.MAG_i.between(limit, 40)
            table["truth"] = truth.where(table.MAG_i < limit)
            yield case(f"simulated, {share:.0%} stars, {limit:g}", table, truth, faint, "MAG_i")
    elif given.no_labels:
        for task in {TASKS[name].catalog: TASKS[name] for name in given.tasks}.values():
            table, truth, known = split(task._replace(limit=0))
            if task.catalog in _WITH_SIZES:
                model = sgsep.cluster(table := table.drop(columns="truth"), seed=given.seed).model
                yield Case(task.catalog, model, table, truth[known], table[task.magnitude][known])
    elif given.every_label:
        for task in {TASKS[name].catalog: TASKS[name] for name in given.tasks}.values():
            table, truth, _ = split(task._replace(limit=40))
            half = np.random.default_rng(0).random(len(table)) < 0.5
            yield case(
                task.catalog, table, truth, ~half & table.truth.notna(), task.magnitude, half
            )
    else:
        for task in map(TASKS.get, given.tasks):
            task = task._replace(limit=task.limit + given.shift)
            yield case(f"{task.catalog}-{task.limit:g}", *split(task), task.magnitude)


def _against_truth(case: Case) -> list[str]:
    """A star marks an interval that misses."""
    expected = case.expected(case.model).query("scope == 'all'").set_index("class")
    assigned, cells = case.classified(case.model).sg_class, []
    for name in TARGETS:
        chosen, member = assigned == name, case.truth == name
        for rate, true in zip(
            _RATES, (chosen[member].mean(), 1 - member[chosen].mean()), strict=True
        ):
            best, low, high = expected.loc[name, [rate, f"{rate}_low", f"{rate}_high"]]
            missed = r"\*" * (not low <= true <= high)
            span = f"{100 * low:.1f} to {100 * high:.1f}"
            cells.append(f"{100 * true:.1f}{missed}; {100 * best:.1f} ({span})")
    return cells


def _selection(case: Case, name: str, leeway: float) -> list[str]:
    """Contamination, the magnitudes that pass `leeway` times the target, and completeness."""
    target = TARGETS[name]
    model = case.model.selecting(max_contamination=f"{name}={target}")
    rows = case.classified(model).assign(member=case.truth == name, bin=np.floor(case.magnitude))
    rows["p"] = rows.sg_p_star if name == "star" else 1 - rows.sg_p_star
    rows["chosen"] = rows.sg_class == name
    chosen, over, best = rows[rows.chosen], [], 0
    for start, part in rows.groupby("bin"):
        wrong = (part.chosen & ~part.member).sum()
        if binom.sf(wrong - 1, part.chosen.sum(), leeway * target) < 0.025:
            over.append(f"{start:g} ({wrong / part.chosen.sum():.1%})")
        found = part.sort_values("p", ascending=False).member.to_numpy().cumsum()
        best += found[found >= (1 - target) * np.arange(1, len(part) + 1)].max(initial=0)
    cells = [
        f"{1 - chosen.member.mean():.2%}" if len(chosen) else "none selected",
        ", ".join(over) or "none",
        f"{chosen.member.sum() / rows.member.sum():.1%} ({chosen.member.sum() / max(best, 1):.2f})",
    ]
    return cells + [_curve_agreement(case, model, name, rows)] * (leeway == 1)


def _curve_agreement(case: Case, model: Separator, name: str, rows: pd.DataFrame) -> str:
    """In how many half magnitudes the expected completeness holds the true one, and its worst."""
    bins = case.expected(model).query("scope == 'magnitude' and `class` == @name")
    inside, gaps = [], []
    for each in bins.itertuples():
        members = rows.member & case.magnitude.between(each.low, each.high, "left")
        if members.sum() >= 100:
            true = rows.chosen[members].mean()
            inside.append(each.completeness_low <= true <= each.completeness_high)
            gaps.append(abs(true - each.completeness))
    return f"{sum(inside)} of {len(inside)}; {100 * max(gaps):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--shift", type=float, default=0, help="magnitudes added to each limit")
    parser.add_argument("--simulated", action="store_true")
    parser.add_argument("--every-label", action="store_true")
    parser.add_argument("--no-labels", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    logging.disable()
    cases, leeway = list(_cases(given)), 1 if given.every_label else 2
    print_row("task", *(f"{name} {rate}" for name in TARGETS for rate in _RATES))
    for case in cases:
        print_row(case.name, *_against_truth(case))
    titles = ["delivered", f"over {leeway}x", "complete (of best)", *["curve"] * given.every_label]
    print()
    print_row("task", *(f"{n} at {x:.0%}: {t}" for n, x in TARGETS.items() for t in titles))
    for case in cases:
        print_row(case.name, *(cell for name in TARGETS for cell in _selection(case, name, leeway)))


if __name__ == "__main__":
    main()
