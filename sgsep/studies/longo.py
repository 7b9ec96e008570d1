"""Russo's two protocols, on the Longo catalogs or on stand-ins with their class counts."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sgsep.columns.options import ColumnOptions
from sgsep.datasets.downloads import fetch_catalog
from sgsep.datasets.public import public_catalog
from sgsep.datasets.simulator import simulate_survey
from sgsep.errors import CatalogError
from sgsep.estimators.compact import CompactSVM
from sgsep.estimators.cvm import CoreVectorMachine
from sgsep.estimators.svm import SupportVectorMachine
from sgsep.evaluation.counts import count_cells
from sgsep.features.loading import load_sample
from sgsep.features.sample import Sample
from sgsep.features.scaling import Scaling
from sgsep.progress import announce, track
from sgsep.solvers.threads import map_threads
from sgsep.studies.longo_page import SETS, Trials

DRAWS = 20
TRAINING_SHARE, OTHER_SKY_OBJECTS, RESERVED_FIELD_SHARE = 0.05, 500, 0.1
SIMULATED_SURVEY = "simulated survey"
STAND_INS = ("cfhtlens", "splus")
SOURCES = {"cfhtlens": "CFHTLenS", "splus": "S-PLUS", SIMULATED_SURVEY: "a simulated survey"}

# The three sets, and the objects from other sky.
Sets = tuple[Sequence[Sample], Sample]


def given_trials(catalogs: Sequence[Path], columns: ColumnOptions) -> dict[str, Trials]:
    """The catalogs are Longo 01, 02 and 03, and then the training set."""
    other_sky = load_sample(catalogs[3], columns, class_count=2).labelled
    sets = [
        load_sample(path, columns, recipe=other_sky.recipe, class_count=2).labelled
        for path in catalogs[:3]
    ]
    description = (
        f"The sets are {', '.join(path.name for path in catalogs[:3])}. Protocol B trains on the "
        f"{len(other_sky):,} objects of {catalogs[3].name}, so only protocol A varies by draw."
    )
    simulated = any(sample.simulated for sample in (*sets, other_sky))
    name = SIMULATED_SURVEY if simulated else "given catalogs"
    return {name: Trials(_run_draws(lambda _: (sets, other_sky), name), description)}


def stand_in_trials() -> dict[str, Trials]:
    """On each public catalog, or on the simulator if those cannot be had."""
    try:
        sources = {name: (fetch_catalog(name), public_catalog(name).labels) for name in STAND_INS}
    except CatalogError as error:
        announce(f"{error}\nDrawing the stand-ins from the simulator instead.")
        survey = simulate_survey(60_000, fields=40, labelled_fraction=1.0)
        sources = {SIMULATED_SURVEY: (survey, ColumnOptions(label="true_class"))}
    trials = {}
    for name, (table, columns) in sources.items():
        sample = load_sample(table, columns, class_count=2).labelled
        description = (
            f"Stand-ins drawn at random from the {len(sample):,} labelled objects of "
            f"{SOURCES[name]}, with the "
            "published class counts. In each draw the 500 come from a tenth of the fields, "
            "which the three sets do not use, and have those fields' class mix. The sets may "
            "overlap one another, and so may the draws. "
            f"Inputs: {', '.join(sample.recipe.columns)}, and neighbouring colours."
        )
        if name in STAND_INS:
            description += f" Data: {public_catalog(name).credit}"
        cells = _run_draws(partial(draw_stand_ins, sample), name)
        objects = f"stand-ins from {SOURCES[name]}"
        trials[name] = Trials(cells, description, objects, are_stand_ins=True)
    return trials


def draw_stand_ins(sample: Sample, random: np.random.Generator) -> Sets:
    assert sample.field is not None
    fields = random.permutation(np.unique(sample.field.codes))
    reserved = np.isin(sample.field.codes, fields[: round(RESERVED_FIELD_SHARE * len(fields))])
    pools = [np.flatnonzero(~reserved & (sample.is_star == star)) for star in (True, False)]

    def draw(counts: tuple[int, int]) -> Sample:
        rows = [random.choice(*pair, replace=False) for pair in zip(pools, counts, strict=True)]
        return sample.take(np.concatenate(rows))

    other_sky = random.choice(np.flatnonzero(reserved), OTHER_SKY_OBJECTS, replace=False)
    return [draw(counts) for counts in SETS.values()], sample.take(other_sky)


def _run_draws(draw_sets: Callable[[np.random.Generator], Sets], name: str) -> np.ndarray:
    """cells[draw, set, protocol, model, true class, assigned class]."""
    draws = []
    for seed in track(range(DRAWS), f"Longo protocols: {name}"):
        random = np.random.default_rng(seed)
        sets, other_sky = draw_sets(random)
        jobs = [*(_split_off_training(sample, random) for sample in sets), (other_sky, sets)]
        *protocol_a, protocol_b = map_threads(lambda job: _train_and_count(*job), jobs)
        draws.append(np.stack([np.concatenate(protocol_a), protocol_b], axis=1))
    return np.array(draws)


def _split_off_training(sample: Sample, random: np.random.Generator) -> tuple[Sample, list[Sample]]:
    training = random.permutation(len(sample)) < round(TRAINING_SHARE * len(sample))
    return sample.take(training), [sample.take(~training)]


def _train_and_count(training: Sample, tests: Sequence[Sample]) -> np.ndarray:
    """cells[test, model, true class, assigned class]."""
    if training.is_star.all() or not training.is_star.any():
        raise CatalogError(f"A training draw of {len(training)} has one class. Give larger sets.")
    scaling = Scaling.fit(training.features)
    linear: list[Any] = [SupportVectorMachine(kernel="linear"), CoreVectorMachine(kernel="linear")]
    scaled = scaling.apply(training.features)
    models = [model.fit(scaled, training.is_star) for model in (*linear, CompactSVM())]

    def count(test: Sample) -> list[np.ndarray]:
        rows = scaling.apply(test.features)
        return [count_cells(test.is_star, model.predict(rows)) for model in models]

    return np.array([count(test) for test in tests])
