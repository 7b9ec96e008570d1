import numpy as np
import pandas as pd
import pytest

import sgsep
from sgsep.datasets.simulator import simulate_survey
from sgsep.report.page import sentences


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr("sgsep.report.drawing.save_plot", lambda *_, **__: b"")


@pytest.fixture(scope="module")
def survey():
    return simulate_survey(12_000, fields=2, labelled_fraction=1.0, seed=2).to_pandas()


def assert_near_the_truth(expected, classes, truth):
    for each in expected.query("scope == 'all'").to_dict("records"):
        chosen, member = classes == each["class"], truth == each["class"]
        assert each["selected"] == chosen.sum()
        assert each["completeness"] == pytest.approx(chosen[member].mean(), abs=0.05)
        assert each["contamination"] == pytest.approx(1 - member[chosen].mean(), abs=0.05)


def test_run_leads_with_the_survey_that_bright_labels_deliver(survey, tmp_path):
    options = {"label": "true_class", "models": "compact", "max_contamination": "star=10%"}
    rows = survey.drop(columns="true_class")
    result = sgsep.run(survey[survey.MAG_i < 21.5], tmp_path, unlabelled=rows, **options)
    classes = result.model.classify(rows).sg_class
    assert_near_the_truth(result.expected, classes, survey.true_class)
    assert (survey.true_class[classes == "star"] != "star").mean() < 0.1
    assert result.page.sections[0].title == "The delivered catalog"
    assert f"{np.mean(survey.MAG_i.between(21.5, 40)):.0%} of the survey is fainter" in repr(result)
    assert repr(result).count("fainter") == 1
    assert len(pd.read_csv(tmp_path / "expected.csv")) == len(result.expected)


def test_a_model_that_never_saw_the_faint_rows_promises_nothing_there(survey, tmp_path):
    model = sgsep.train(survey[survey.MAG_i < 21], label="true_class", max_contamination="star=0.1")
    faint = model.classify(survey[survey.MAG_i.between(22, 40)])
    assert not (faint.sg_class == "star").any()
    assert (faint.sg_flags & 8).all()
    done = sgsep.classify(model, survey, tmp_path / "out.csv", report=tmp_path / "report")
    assert "learned nothing past 21.5" in repr(done.page)
    assert f"No label covers {np.mean(survey.MAG_i.between(21, 40)):.1%}" in repr(done.page)


def test_a_catalog_with_another_class_mix_is_pointed_out(survey, tmp_path):
    model = sgsep.train(survey[::3], label="true_class")
    few_stars = survey[(survey.true_class == "galaxy") | (survey.index % 4 == 0)]
    for name, rows in {"same": survey, "other": few_stars}.items():
        done = sgsep.classify(model, rows, tmp_path / f"{name}.csv", report=tmp_path / name)
        assert ("the model's own survey" in repr(done.page)) == (name == "other")


def test_cluster_has_expected_figures_and_says_that_no_label_corrects_them(survey):
    result = sgsep.cluster(survey.drop(columns="true_class"))
    assert_near_the_truth(result.expected, result.classes, survey.true_class)
    assert "they rest on the model alone" in sentences(result.page.sections[1].parts)[0]
