import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from sgsep.catalog.writing import write_table
from sgsep.datasets.simulator import simulate_survey


@pytest.fixture
def cluster(cli, tmp_path):
    """Clusters a table, and returns the printed text and the output folder."""

    def run(table, *options, name="out", status=0):
        write_table(table, tmp_path / f"{name}.fits")
        printed = cli(
            "cluster", tmp_path / f"{name}.fits", "-o", tmp_path / name, *options, status=status
        )
        return " ".join((printed.out + printed.err).split()), tmp_path / name

    return run


def classes(folder):
    return np.char.strip(Table.read(folder / "predictions.fits")["sg_class"].astype(str))


def test_labels_score_the_result_and_do_not_change_it(cluster):
    survey = simulate_survey(4000, fields=3)
    text, blind = cluster(survey, name="blind")
    _, scored = cluster(survey, "--label", "true_class")
    assert (classes(blind) == classes(scored)).all()
    assert "Simulated data" in text and "imulated" in (blind / "report.html").read_text()

    alone, with_labels = ((each / "sgsep_methods.tex").read_text() for each in (blind, scored))
    assert "on 4,000 objects of a simulated catalog. No label entered the fit." in alone
    assert r"clustering \citep{benhur2001}" in alone and "Jeffreys" not in alone
    assert f"scored on {np.sum(survey['true_class'] != ''):,} labelled objects" in with_labels
    assert "@article{benhur2001," in (blind / "sgsep_methods.bib").read_text()

    metrics = pd.read_csv(scored / "metrics.csv")
    stars = metrics.query("model == 'svc' and scope == 'all' and `class` == 'star'").iloc[0]
    assert stars.tp == np.sum((classes(scored) == "star") & (survey["true_class"] == "star"))
    assert stars.completeness > 0.6 and stars.contamination < 0.2


def test_no_split_is_said_and_none_is_invented(cluster):
    text, folder = cluster(simulate_survey(2000, star_fraction=0))
    assert "no clear split" in text and "no clear split" in (folder / "report.html").read_text()
    assert classes(folder).tolist() == ["unclassified"] * 2000
    assert "Model:" not in text and not (folder / "sgsep_methods.tex").exists()


def test_an_unrecognised_size_must_be_named(cluster):
    survey = simulate_survey(3000, fields=2, labelled_fraction=1)
    survey = survey["field", "MAG_i", "FLUX_RADIUS", "true_class"]
    survey.rename_column("FLUX_RADIUS", "extent")
    text, folder = cluster(survey, name="refused", status=1)
    assert "--size" in text and not folder.exists()

    _, folder = cluster(survey, "--size", "extent", "--where", "MAG_i < 22")
    assert np.mean(classes(folder) == survey["true_class"][survey["MAG_i"] < 22]) > 0.96


def test_naming_magnitudes_keeps_the_sizes_and_earlier_scores_go(cluster):
    survey = simulate_survey(500, fields=1)
    survey["sg_p_star"], survey["sg_class_svm"] = 0.5, "star"
    text, folder = cluster(survey, "--magnitudes", "MAG_r")
    assert "Sizes: FWHM_IMAGE, FLUX_RADIUS." in text
    written = Table.read(folder / "predictions.fits").colnames
    assert written == [*survey.colnames[:-2], "sg_class", "sg_p_star", "sg_flags", "sg_psf_star"]
