"""The default model on the split of Kim, Brunner & Carrasco Kind 2015, beside their figures."""

from dataclasses import replace

import numpy as np

from sgsep.catalog.reading import open_catalog
from sgsep.datasets.downloads import fetch_catalog
from sgsep.datasets.public import public_catalog
from sgsep.evaluation.counts import Rate
from sgsep.evaluation.curves import Ranking, Reliability
from sgsep.features.sample import Sample
from sgsep.morphology.seeing import Seeing
from sgsep.progress import track
from sgsep.report.page import Section
from sgsep.report.tables import DECIMAL, Column, Table
from sgsep.training.fitting import TrainingSide
from sgsep.training.models import DEFAULT
from sgsep.training.options import TrainingOptions
from sgsep.training.survey import load_training_rows

BRIGHT_OBJECTS, BRIGHT_DRAWS = 1365, 5
IS_TEST, IS_BRIGHT = "split == 'test'", "region == 'W1' and 17.5 < MAG_i < 22"
PURITIES = (("Galaxy", 0.9964), ("Star", 0.7145), ("Galaxy", 0.96), ("Star", 0.25))
# AUC, MSE and then the purities.
PUBLISHED_ON_ALL = {
    "published TPC": (0.9870, 0.0208, 0.9714, 0.9838, 0.9918, 0.9977),
    "published BMC": (0.9852, 0.0174, 0.9800, 0.9959, 0.9924, 1.0),
    "published size cut": (np.nan, 0.0397, 0.9597, 0.9666, np.nan, np.nan),
}
PUBLISHED_ON_BRIGHT = {
    "published TPC": (0.9399, 0.0511, 0.9350, 0.7060, 0.9570, 0.9747),
    "published BMC": (0.9738, 0.0291, 0.9696, 0.9862, 0.9856, 1.0),
}
THEIRS = "Kim et al. 2015"
FINDINGS = (
    "Kim et al. found that a Bayesian combination of classifiers (BMC) does better overall than "
    "any one of them, such as their random forest (TPC), above all with few and bright labels."
)


def kim_sections() -> list[Section]:
    table, source = fetch_catalog("cfhtlens"), public_catalog("cfhtlens")
    rows = load_training_rows(
        open_catalog(table), None, source.labels, TrainingOptions(), extras=[IS_TEST, IS_BRIGHT]
    )
    sample = rows.loaded.labelled
    training, test = (sample.take(sample.extras[IS_TEST] == side) for side in (0, 1))
    full, bright = (table(training, test, rows.seeing) for table in (_full_table, _bright_table))
    introduction = (
        f"Every figure is for the paper's {len(test):,} test objects. AUC is the area under the "
        "ROC curve, MSE is the mean squared error of P(star), and a purity is taken at the stated "
        "completeness. TPC is their random forest on magnitudes "
        "and colours; BMC combines it with other classifiers, a size cut among them. sgsep has "
        "the magnitudes, the colours and the size, which it corrects for each field's seeing."
    )
    return [
        Section("Findings", [FINDINGS, _comparison(full), _comparison(bright)]),
        Section("All training objects", [introduction, full]),
        Section("Bright training objects", [bright, f"Data: {source.credit}"]),
    ]


def _comparison(table: Table) -> str:
    """sgsep's MSE, which is the table's first, beside the lowest that was published."""
    sources, _, _, errors = (np.array(column.values) for column in table.columns[:4])
    return (
        f"{table.title}, {sources[0]} has a mean squared error of {errors[0]:.4f} in P(star). "
        f"The paper's best is {errors[sources == THEIRS].min():.4f}."
    )


def _full_table(training: Sample, test: Sample, seeing: Seeing | None) -> Table:
    figures, purities = _measure(TrainingSide(training, TrainingOptions(), None, seeing), test)
    columns = _columns({"sgsep": figures} | PUBLISHED_ON_ALL, "sgsep")
    for place, purity in enumerate(purities, start=len(columns) - len(purities)):
        interval = np.c_[purity.interval, np.full((2, len(PUBLISHED_ON_ALL)), np.nan)]
        columns[place] = replace(columns[place], interval=interval)
    title = f"Trained on all {len(training):,} training objects"
    return Table("all_training", title, columns)


def _bright_table(training: Sample, test: Sample, seeing: Seeing | None) -> Table:
    bright, draws = np.flatnonzero(training.extras[IS_BRIGHT] == 1), {}
    unlabelled = replace(training, label=None, truth=None)
    for seed in track(range(BRIGHT_DRAWS), "Bright draws"):
        rows = np.random.default_rng(seed).choice(bright, BRIGHT_OBJECTS, replace=False)
        side = TrainingSide(training.take(np.sort(rows)), TrainingOptions(), unlabelled, seeing)
        draws[f"sgsep, draw {seed + 1}"] = _measure(side, test)[0]
    mean = {"sgsep, mean": tuple(np.mean(list(draws.values()), axis=0))}
    caption = (
        "The paper's bright sample, the VVDS objects of W1 with i < 22, is not marked in the "
        "public files. As a stand-in, each of our draws takes random training objects of W1 with "
        "17.5 < i < 22. sgsep also learns from all the training objects without their labels, "
        "which the paper's supervised classifier does not."
    )
    title = f"Trained on {BRIGHT_OBJECTS:,} bright objects"
    columns = _columns(mean | PUBLISHED_ON_BRIGHT | draws, "sgsep (stand-in)")
    return Table("bright_training", title, columns, caption)


def _measure(side: TrainingSide, test: Sample) -> tuple[tuple[float, ...], list[Rate]]:
    p_star = side.fit().separator.decide_on(test).p_star
    ranking = Ranking.of(test.is_star, p_star)
    assert ranking is not None
    measures = {"Star": ranking.purity, "Galaxy": ranking.purity_of_others}
    purities = [measures[name](completeness) for name, completeness in PURITIES]
    brier = Reliability.of(test.is_star, p_star).brier
    return (ranking.auc, brier, *(float(purity.value) for purity in purities)), purities


def _columns(rows: dict[str, tuple[float, ...]], ours: str) -> list[Column]:
    headers = [
        ("AUC", ""),
        ("MSE", ""),
        *((f"at {at:g}", f"{name} purity") for name, at in PURITIES),
    ]
    values = np.transpose(list(rows.values()))
    sources = [THEIRS if name.startswith("published") else ours for name in rows]
    methods = [name.removeprefix("published ").replace("sgsep", DEFAULT.title) for name in rows]
    return [Column("Source", sources), Column("Method", list(rows), shown=methods)] + [
        Column(title, each, DECIMAL, group)
        for (title, group), each in zip(headers, values, strict=True)
    ]
