import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import sgsep
from sgsep.training.compared import accepts_gaps
from sgsep.training.models import MODELS, Model

OPTIONS = {"label": "true_class", "models": "linear"}


@pytest.fixture
def survey():
    table = sgsep.simulate(rows=500, fields=2, labelled_fraction=1, star_fraction=0.4)
    table["MAG_g"][::9] = np.nan
    return table


class Threshold(ClassifierMixin, BaseEstimator):
    """Stars are under 2.6 in the first feature, which only means something if it is unscaled."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return (X[:, 0] < 2.6).astype(int)


def test_compared_models_are_in_every_table_and_are_not_saved(survey, tmp_path, monkeypatch):
    monkeypatch.setattr("sgsep.report.drawing.save_plot", lambda draw, path, caveat: b"")
    compare = {"../near rows": KNeighborsClassifier(), "Linear": LogisticRegression()}
    sgsep.run(survey, tmp_path, label="true_class", models="linear,trees", compare=compare)
    names = ["linear", "trees", *compare]
    ranking, probability = (
        pd.read_csv(tmp_path / "tables" / f"{name}.csv") for name in ("ranking", "probability")
    )
    assert ranking.model.tolist() == probability.model.tolist() == names
    assert ranking.auc.min() > 0.85 and probability.log_loss.max() < 0.45
    assert len({path.name.lower() for path in tmp_path.glob("tables/fields_*.csv")}) == 5
    assert "sg_p_star_near_rows" in sgsep.read_catalog(tmp_path / "predictions.fits").colnames
    assert sgsep.load_model(tmp_path / "model.sgsep").name == "linear"
    assert not hasattr(compare["Linear"], "coef_")
    assert (tmp_path / "report.html").read_text("utf-8").count("The final fit uses") == 1


def test_a_model_that_accepts_gaps_gets_the_features_as_they_are(survey):
    survey = survey.copy()
    del survey["field"]  # or the radius would be corrected for seeing
    result = sgsep.run(
        survey, **OPTIONS, features="FLUX_RADIUS,MAG_g", compare={"cut": Threshold()}
    )
    np.testing.assert_array_equal(result.validation.scores[1].assigned, survey["FLUX_RADIUS"] < 2.6)
    assert accepts_gaps(make_pipeline(SimpleImputer(), LogisticRegression()), 3)
    assert not accepts_gaps(LogisticRegression(), 3)


@pytest.mark.parametrize(
    ("compare", "message"),
    [
        ({"linear": LogisticRegression()}, "cannot use the name"),
        ({"a": LogisticRegression}, "Give an instance"),
        ({"a": LinearRegression()}, "not a scikit-learn classifier"),
        ({"a": LogisticRegression(C=-1)}, "The model a failed"),
        ([LogisticRegression()], "takes a dictionary"),
    ],
)
def test_what_cannot_be_compared_is_named(survey, compare, message):
    with pytest.raises(sgsep.SgsepError, match=message):
        sgsep.run(survey, **OPTIONS, compare=compare)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_record_is_all_that_a_new_model_needs_and_a_poor_fit_is_noted(survey, monkeypatch):
    estimator = MODELS["linear"].estimator
    hasty = Model(name="hasty", description="", estimator=estimator, parameters={"max_iter": 1})
    monkeypatch.setitem(MODELS, "hasty", hasty)
    notes = sgsep.run(survey, label="true_class", models="hasty").validation.scores[0].notes
    assert "The final fit did not converge, so the saved model may be poor." in notes


def test_a_magnitude_is_shuffled_together_with_its_colours():
    g, r, i = np.random.default_rng(0).normal(20, 1, (3, 4000))
    table = pd.DataFrame({"g": g, "r": r, "i": i, "kind": np.where(g > r, "star", "galaxy")})
    result = sgsep.run(table, label="kind", magnitudes="g,r,i", models="linear")
    # Two differences that share one of their terms have opposite signs a third of the time.
    expected = {"g": 1 / 3, "r": 1 / 3, "i": 0}
    assert result.validation.scores[0].importance == pytest.approx(expected, abs=0.03)


def test_trees_pass_over_a_feature_with_no_values(survey):
    survey["blank"] = np.nan
    result = sgsep.run(
        survey, label="true_class", models="linear,trees", features="FLUX_RADIUS,blank"
    )
    assert np.mean(result.validation.scores[1].assigned == result.validation.sample.is_star) > 0.7
