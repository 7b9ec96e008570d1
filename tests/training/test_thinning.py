import numpy as np
import pytest
from scipy.special import expit

import sgsep
from sgsep.training import models, thinning


@pytest.fixture(autouse=True)
def few_rows(monkeypatch):
    for module in (models, thinning):
        monkeypatch.setattr(module, "THINNED_ROWS", 3000)


def overlapping(rows, offset, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3)).astype("f4")
    return X, rng.random(rows) < expit(8 * (X[:, 0] + X[:, 1] ** 2 / 2 - offset))


def test_the_kept_rows_stand_for_all_and_give_the_same_machine():
    X, y = overlapping(20_000, 1.5)
    kept, weights = thinning.thinned(X, y, seed=0)
    assert len(kept) == pytest.approx(3000, rel=0.05)
    assert np.bincount(y[kept], weights) == pytest.approx(np.bincount(y), rel=0.12)

    def classes(*training):
        return sgsep.SupportVectorMachine().fit(*training).predict(overlapping(20_000, 0, 1)[0])

    every = classes(X, y)
    by_hardness, at_random = classes(X[kept], y[kept], weights), classes(X[:3000], y[:3000])
    assert np.sum(by_hardness != every) < np.sum(at_random != every) / 2


def test_a_small_set_and_a_rare_class_are_kept_whole():
    X, y = overlapping(20_000, 4.5)
    kept, weights = thinning.thinned(X, y, seed=0)
    assert 0 < y.sum() < 300 and weights[y[kept]].tolist() == [1] * y.sum()
    kept, weights = thinning.thinned(X[:3000], y[:3000], seed=0)
    assert len(kept) == 3000 and weights is None


@pytest.mark.parametrize("rows", [1000, 7000])
def test_the_notes_and_the_methods_say_when_rows_were_thinned(rows, tmp_path, monkeypatch):
    monkeypatch.setattr("sgsep.report.drawing.save_plot", lambda draw, path, caveat: b"")
    survey = sgsep.simulate(rows=rows, fields=2, labelled_fraction=1)
    result = sgsep.run(survey, tmp_path, label="true_class", models="svm,cvm,linear")
    is_thinned = rows > 3000
    noted = [models.THINNING in scores.notes for scores in result.validation.scores]
    assert noted == [is_thinned, is_thinned, False]
    assert (models.THINNING in result.model.notes) == is_thinned
    methods = " ".join((tmp_path / "sgsep_methods.tex").read_text("utf-8").split())
    assert (models.THINNING in methods) == is_thinned
