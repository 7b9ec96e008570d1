"""Labelled rows to measure on, real and simulated."""

from functools import cache

import numpy as np

from benchmarks.harness import real_catalog
from sgsep.catalog.reading import open_catalog
from sgsep.columns.options import ColumnOptions
from sgsep.datasets.simulator import simulate_survey
from sgsep.features.loading import load_sample
from sgsep.features.sample import Sample
from sgsep.features.scaling import Scaling
from sgsep.training.options import TrainingOptions
from sgsep.training.survey import TrainingRows, load_training_rows

LABELS = {
    "cfhtlens": {"label": "true_class", "star": "1", "galaxy": "0"},
    "splus": {"label": "class_2"},
    "sdss_compact": {"label": "class"},
    "sdss_ugriz": {"label": "class", "quasar": "none"},
    "ps1_sdss": {"label": "label"},
}
Rows = tuple[np.ndarray, np.ndarray]


@cache
def labelled(name: str, **options) -> Sample:
    """A catalog's stars and galaxies, with the columns that sgsep chooses by default."""
    return load_sample(real_catalog(name), ColumnOptions(**LABELS[name] | options)).labelled


@cache
def for_training(name: str) -> TrainingRows:
    """The same rows, with each field's seeing."""
    columns = ColumnOptions(**LABELS[name])
    return load_training_rows(open_catalog(real_catalog(name)), None, columns, TrainingOptions())


def rendered() -> Sample:
    """The stars and galaxies of the simulated images."""
    path = real_catalog("rendered").with_suffix(".parquet")
    return load_sample(path, ColumnOptions(label="true_class", quasar="none")).labelled


def simulated(rows: int, **options) -> Sample:
    survey = simulate_survey(rows, labelled_fraction=1, **options)
    return load_sample(survey, ColumnOptions(label="true_class"), extras=["night"]).labelled


def scaled(sample: Sample) -> Rows:
    """A C-ordered float32 matrix, and the labels."""
    scaling = Scaling.fit(sample.features, sample.recipe.kinds)
    return np.ascontiguousarray(scaling.apply(sample.features)), sample.is_star
