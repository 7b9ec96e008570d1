import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

import sgsep
from sgsep.progress import track


@pytest.fixture(scope="module")
def result():
    survey = sgsep.simulate(rows=4000, labelled_fraction=0.8, labels_to=22)
    survey.rename_column("FLUX_RADIUS", "<b>")
    return sgsep.run(survey, label="true_class", models="compact", features="+`<b>`")


def test_a_result_shows_its_verdict_and_how_far_the_labels_reach(result):
    for shown in (repr(result), result._repr_html_()):
        assert "Reduced-set SVM is right for" in shown
        assert "The labels stop at" in shown
        assert "simulation" in shown
    assert "href" not in result._repr_html_()


def test_a_model_shows_its_columns_as_text(result):
    assert "&lt;b&gt;" in result.model._repr_html_()


def test_predictions_and_figures_are_those_that_are_saved(result, tmp_path, no_drawing):
    result.save(tmp_path)
    wanted = ["NUMBER", "sg_class", "sg_p_star"]
    saved = sgsep.read_catalog(tmp_path / "predictions.fits", columns=wanted)
    assert result.predictions.sg_class.tolist() == saved["sg_class"].tolist()
    np.testing.assert_array_equal(result.predictions.sg_p_star, saved["sg_p_star"])
    np.testing.assert_array_equal(result.predictions.index + 1, saved["NUMBER"])
    assert "model-labelled" in (tmp_path / "sgsep_methods.tex").read_text()

    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(f"figures/{name}.pdf" in page for name in result.figures)
    figure = result.figures["magnitude_errors"]
    assert isinstance(figure, Figure)
    assert figure.axes[0].get_xlabel() == "i (mag)"
    assert imread(io.BytesIO(figure._repr_png_())).shape[1] == 500


def test_a_notebook_gets_a_bar_that_goes_when_the_job_ends(monkeypatch):
    shown = []

    def display(bundle, **_):
        shown.append(bundle["text/html"])
        return SimpleNamespace(update=display)

    shell = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None))
    monkeypatch.setitem(sys.modules, "IPython", shell)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setattr("sgsep.progress._SECONDS_BETWEEN_UPDATES", -1)
    assert list(track("ab", "<job>")) == ["a", "b"]
    assert shown[1:] == [
        *(f'<progress value="{done}" max="2"></progress> &lt;job&gt;' for done in (1, 2)),
        "",
    ]


def test_a_class_has_one_colour_in_every_figure(result):
    def colours(name):
        handles, labels = result.figures[name].axes[0].get_legend_handles_labels()
        return {label[:4].lower(): h.get_color() for h, label in zip(handles, labels, strict=True)}

    expected, diagram = colours("expected_magnitude_completeness"), colours("size_magnitude")
    assert expected["star"] == diagram["star"] != diagram["gala"] == expected["gala"]
