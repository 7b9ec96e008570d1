"""sgsep against boosted trees past the labels: python -m benchmarks.headline [docs/depth.png]

It prints the comparison of docs/depth.md, and draws the README's picture. The trees get sgsep's
features, seeing correction and calibration, and then its estimate of the class mix too.
"""

import logging
import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.style import context
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy import PEERS, SEEDS
from benchmarks.depth import TASKS, Task, split
from benchmarks.harness import print_row
from sgsep.catalog.reading import open_catalog
from sgsep.columns.options import ColumnOptions
from sgsep.report.drawing import BLUE, INK, RED, STYLE
from sgsep.solvers.threads import serial_blas
from sgsep.training.compared import compared_models
from sgsep.training.fitting import TrainingSide
from sgsep.training.models import DEFAULT
from sgsep.training.options import TrainingOptions
from sgsep.training.survey import load_training_rows

SHOWN = ("cfhtlens-20", "splus-17.5", "sdss_ugriz-17", "rendered-20.5")
_MIX = " with sgsep's class mix"
MODELS = ("sgsep", *PEERS, *(peer + _MIX for peer in PEERS))
DRAWN = ("LightGBM", f"LightGBM{_MIX}", "sgsep")


@serial_blas()
def p_star(task: Task, name: str, seed: int = 0) -> np.ndarray:
    """For every row. One with no probability gets a half, and so counts as a galaxy."""
    table, options, peer = split(task)[0], TrainingOptions(seed=seed), name.removesuffix(_MIX)
    rows = load_training_rows(open_catalog(table), None, ColumnOptions(label="truth"), options)
    model = compared_models({peer: PEERS[peer]()}, ())[0] if peer in PEERS else DEFAULT
    survey = None if name in PEERS else rows.survey
    side = TrainingSide(rows.loaded.labelled, options, survey, rows.seeing)
    return side.fit(model).separator.classify(table).sg_p_star.fillna(0.5).to_numpy()


def figures(task: Task, runs: list[np.ndarray]) -> str:
    """The mean errors and AUC on the rows whose labels were hidden."""
    _, truth, hidden = split(task)
    is_star = (truth[hidden] == "star").to_numpy()
    errors = np.mean([np.sum((p[hidden] > 0.5) != is_star) for p in runs])
    return f"{errors:,.0f}; {np.mean([roc_auc_score(is_star, p[hidden]) for p in runs]):.3f}"


def draw(task: Task, chances: dict[str, np.ndarray], path: str) -> None:
    table, truth, hidden = split(task)
    magnitude, size, is_star = table[task.magnitude], table["FLUX_RADIUS"], truth == "star"
    with context(STYLE | {"font.size": 10, "legend.fontsize": 10, "axes.grid": False}):
        figure = Figure((9, 3.4), layout="constrained")
        panels = figure.subplots(1, len(chances), sharex=True, sharey=True)
        for axes, (name, p) in zip(panels, chances.items(), strict=True):
            wrong = hidden & ((p > 0.5) != is_star)
            for rows, colour, label in [
                (~wrong, "#c3cad2", "the other objects"),
                (wrong & ~is_star, RED, "galaxy called a star"),
                (wrong & is_star, BLUE, "star called a galaxy"),
            ]:
                axes.scatter(magnitude[rows], size[rows], 1.2, colour, linewidths=0, label=label)
            axes.axvline(task.limit, color=INK, linewidth=0.8)
            axes.text(task.limit - 0.1, 7.7, "labels\nend here", ha="right", va="top")
            axes.set(title=f"{name}\n{wrong.sum():,} errors", xlabel="i magnitude")
        panels[0].set(ylabel="half-light radius, pixels", xlim=(17.5, 24.5), ylim=(1.5, 8))
        marks = panels[0].get_legend_handles_labels()
        figure.legend(*marks, loc="outside lower center", ncols=3, markerscale=6)
        figure.savefig(path, dpi=130, metadata={"Software": None})


if __name__ == "__main__":
    logging.disable()
    print_row("task", *MODELS)
    for shown in SHOWN:
        task = TASKS[shown]
        runs = {
            name: [p_star(task, name, seed) for seed in (SEEDS if name == "sgsep" else SEEDS[:1])]
            for name in MODELS
        }
        print_row(shown, *(figures(task, each) for each in runs.values()))
        if shown == SHOWN[0] and sys.argv[1:]:
            draw(task, {name: runs[name][0] for name in DRAWN}, sys.argv[1])
