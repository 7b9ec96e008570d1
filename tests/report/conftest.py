import numpy as np
import pytest

import sgsep
from sgsep.catalog.reading import open_catalog
from sgsep.columns.options import ColumnOptions
from sgsep.datasets.simulator import simulate_survey
from sgsep.evaluation.counts import count_cells
from sgsep.evaluation.holdout import choose_holdout
from sgsep.evaluation.validation import ErrorEstimate, LearningHistory, Scores, Validation
from sgsep.features.loading import load_sample
from sgsep.model.classes import classes_of
from sgsep.report.contents import validation_page
from sgsep.studies import longo
from sgsep.training.models import MODELS
from sgsep.workflows.predictions import ScoredRows
from sgsep.workflows.provenance import record_provenance
from sgsep.workflows.result_files import write_results


def noisy_scores(model, is_star, noise):
    random = np.random.default_rng(0)
    p_star = 1 / (1 + np.exp(-4 * (2 * is_star - 1 + random.normal(0, noise, len(is_star)))))
    p_star[::97] = np.nan
    return {
        "model": model,
        "probabilities": np.float32([1 - p_star, p_star]),
        "assigned": classes_of(p_star),
    }


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    """A folder of results in which every optional part is filled, and one field is bad."""
    survey = simulate_survey(6000, fields=12, labelled_fraction=0.7)
    options = ColumnOptions(label="true_class", by="night", baseline="CLASS_STAR > 0.5")
    loaded = load_sample(survey, options)
    sample = loaded.labelled
    holdout = choose_holdout(sample, seed=0)
    first = noisy_scores("compact", sample.is_star, np.where(sample.field.codes == 3, 3, 0.5))
    cells = count_cells(sample.is_star, first["assigned"])
    steps = np.arange(1, 11)
    scores = (
        Scores(
            **first,
            flags=np.zeros(len(sample), np.int16),
            importance={name: 0.01 * place for place, name in enumerate(sample.recipe.names)},
            training_cells=dict.fromkeys(holdout.regions.values, cells),
            estimates=(ErrorEstimate("xi-alpha", 0.1, 0.8, 0.2, is_bound=True),),
        ),
        Scores(
            **noisy_scores("omkc", sample.is_star, 0.8),
            history=LearningHistory(steps, 1 / steps, ("a", "b"), np.c_[steps, steps[::-1]] / 11),
        ),
    )
    provenance = record_provenance("run", [], {"label": "true_class"}, seed=0)
    validation = Validation(
        sample,
        holdout,
        scores,
        loaded.unlabelled,
        provenance,
        sky_mix=lambda m: np.array([m / 30, 1 - m / 30]),
    )
    folder = tmp_path_factory.mktemp("results")
    write_results(
        validation,
        validation_page(validation),
        ScoredRows(open_catalog(survey), sample.rows, ()),
        folder,
    )
    return folder


@pytest.fixture(scope="session")
def crowded(tmp_path_factory):
    """A small demo with every model on, long names, and more fields than fit on a page."""
    survey = simulate_survey(1500, fields=70, labelled_fraction=0.6)
    north = survey["DELTA_J2000"] > np.median(survey["DELTA_J2000"])
    survey["zone"] = np.where(north, "Northern_Galactic_Cap_deep_drilling_W1", "Süd & 星 50% [a]")
    survey["offset"] = np.random.default_rng(0).normal(0, 1, len(survey)) ** 3
    folder = tmp_path_factory.mktemp("crowded")
    sgsep.run(survey, folder, label="true_class", models=list(MODELS), region="zone", by="offset")
    return folder


@pytest.fixture(scope="session")
def longo_results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("longo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SGSEP_DATA", str(folder / "empty"))
        patch.setattr(longo, "DRAWS", 2)
        sgsep.reproduce("longo", folder)
    return folder


@pytest.fixture(params=["crowded", "longo_results"])
def any_results(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def no_drawing(monkeypatch):
    """Drawing is most of a report's cost, so tests of its numbers do without."""
    monkeypatch.setattr("sgsep.report.drawing.save_plot", lambda draw, path, caveat: b"")
