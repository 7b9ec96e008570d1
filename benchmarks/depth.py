"""Hides the labels of faint objects, and scores those rows: python -m benchmarks.depth [TASK...]

It prints the depth table of docs/depth.md. With --shift or --keep it moves each limit or thins
the labels, and prints sgsep alone.
"""

import argparse
import logging
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

import sgsep
from benchmarks.harness import print_row, real_catalog


class Task(NamedTuple):
    catalog: str
    label: str
    magnitude: str
    limit: float


TASKS = {
    f"{catalog}-{limit:g}": Task(catalog, label, magnitude, limit)
    for catalog, label, magnitude, limits in [
        ("splus", "class_2", "r_auto", (17.5, 18.5)),
        ("cfhtlens", "true_class", "MAG_i", (20, 21, 22)),
        ("sdss_ugriz", "class", "r", (17,)),
        ("sdss_compact", "class", "dered_r", (21,)),
        ("rendered", "true_class", "MAG_AUTO_I", (20.5, 22)),
    ]
    for limit in limits
}
_CLASSES = {"1": "star", "0": "galaxy", "star": "star", "galaxy": "galaxy"}


@cache
def _survey(catalog: str, label: str) -> tuple[pd.DataFrame, pd.Series]:
    """Quasars stay in the simulated survey, unlabelled and unscored, and leave the real ones."""
    if catalog == "rendered":
        table = pd.read_parquet(real_catalog(catalog).with_suffix(".parquet"))
        return table, table.pop(label).str.lower().map(_CLASSES)
    table = pd.read_csv(real_catalog(catalog))
    truth = table.pop(label).astype(str).str.lower().map(_CLASSES)
    return table[truth.notna()].reset_index(drop=True), truth.dropna().reset_index(drop=True)


def split(
    task: Task, *, keep: float = 1.0, seed: int = 0
) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """The catalog with its bright labels in `truth`, every true class, and the rows to score."""
    table, truth = _survey(task.catalog, task.label)
    magnitude = table[task.magnitude].where(lambda m: m.between(0, 40))
    kept = np.random.default_rng(seed).random(len(table)) < keep
    labelled = table.assign(truth=truth.where((magnitude < task.limit) & kept))
    return labelled, truth, (magnitude >= task.limit) & truth.notna()


def _sgsep(table: pd.DataFrame, **options) -> np.ndarray:
    return sgsep.train(table, label="truth", **options).classify(table).sg_p_star.to_numpy()


def _with_half_of_the_faint_labels(table: pd.DataFrame, truth: pd.Series) -> np.ndarray:
    """Each half of the rows is scored by a model that has the other half's labels."""
    half, p_star = np.random.default_rng(0).random(len(table)) < 0.5, np.empty(len(table))
    for scored in (half, ~half):
        more = table.assign(truth=table.truth.where(scored, truth))
        p_star[scored] = _sgsep(more)[scored]
    return p_star


def _figures(p_star: np.ndarray, truth: pd.Series, hidden: pd.Series) -> np.ndarray:
    """Errors, log-loss, and the sum of the probabilities over the true number of stars."""
    is_star = (truth[hidden] == "star").to_numpy()
    p = np.nan_to_num(p_star[hidden].astype(float), nan=0.5).clip(1e-7, 1 - 1e-7)
    loss = -np.log(np.where(is_star, p, 1 - p)).mean()
    return np.array([np.sum((p > 0.5) != is_star), loss, p.sum() / is_star.sum()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--shift", type=float, default=0, help="magnitudes added to each limit")
    parser.add_argument("--keep", type=float, default=1, help="the share of the labels kept")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="leave out the comparisons")
    given = parser.parse_args()
    alone = given.alone or given.shift or given.keep < 1
    logging.disable()
    peers = () if alone else ("labels alone", "with faint labels")
    print_row("task", "hidden rows (stars)", "errors", "log-loss", "sum / stars", *peers)
    for name in given.tasks:
        task = TASKS[name]._replace(limit=TASKS[name].limit + given.shift)
        runs = []
        for seed in range(given.seeds):
            table, truth, hidden = split(task, keep=given.keep, seed=seed)
            runs.append(_figures(_sgsep(table, seed=seed), truth, hidden))
        errors, loss, total = np.transpose(runs)
        cells = [
            f"{hidden.sum():,} ({(truth[hidden] == 'star').sum():,})",
            f"{errors.mean():,.0f} ({errors.min():,.0f} to {errors.max():,.0f})",
            f"{loss.mean():.3f}",
            f"{total.min():.2f} to {total.max():.2f}",
        ]
        if not alone:
            plain = _sgsep(table, unlabelled="none")
            for p_star in (plain, _with_half_of_the_faint_labels(table, truth)):
                cells.append("{:,.0f}; {:.3f}".format(*_figures(p_star, truth, hidden)))
        print_row(name, *cells)


if __name__ == "__main__":
    main()
