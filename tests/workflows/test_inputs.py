import hashlib
import json

import numpy as np
import pytest
from astropy.io import fits

import sgsep

OPTIONS = {"label": "true_class", "models": "linear"}
FLAGS = ("--label", "true_class", "--models", "linear")


@pytest.fixture
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sgsep.report.drawing.save_plot", lambda draw, path, caveat: b"")
    return sgsep.simulate("a.fits", rows=400, fields=2, labelled_fraction=1, star_fraction=0.4)


def test_every_file_that_is_read_is_recorded_by_name_and_kept(survey, tmp_path, cli):
    sky, config = tmp_path / "sky.fits", tmp_path / "options.toml"
    survey.meta.clear()
    tables = [fits.table_to_hdu(part) for part in (survey, survey[["NUMBER"]])]
    fits.HDUList([fits.PrimaryHDU(), *tables]).writeto(sky)
    config.write_text("table = 1\n")
    common = ("a.fits", *FLAGS, "--star-fraction", sky, "--config", config)
    cli("run", *common, "-o", "out")
    text = (tmp_path / "out/run.json").read_text()
    assert str(tmp_path) not in text + (tmp_path / "out/report.html").read_text("utf-8")
    for path in (sky, config):
        assert "also an input" in cli("train", *common, "-o", path, "--overwrite", status=1).err
    assert {file["name"]: file["sha256"] for file in json.loads(text)["inputs"]} == {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in (tmp_path / "a.fits", sky, config)
    }


def test_saving_later_replaces_no_input(survey, tmp_path):
    sgsep.simulate("predictions.fits", rows=100)
    result = sgsep.run(survey, **OPTIONS, star_fraction="predictions.fits")
    with pytest.raises(sgsep.SgsepError, match="also an input"):
        result.save(tmp_path, overwrite=True)


def test_training_on_a_simulation_marks_an_unmarked_test(survey, tmp_path):
    unmarked = sgsep.simulate(rows=200, fields=2, labelled_fraction=1, seed=1)
    unmarked.meta.clear()
    sgsep.run(survey, "out", test=unmarked, **OPTIONS)
    assert "simulated data" in (tmp_path / "out/metrics.csv").read_text()
    assert sgsep.read_catalog("out/predictions.fits").meta["SIMULATED"]


@pytest.mark.parametrize("features", ["r,R", "r - MAG_g,log(R)", "R,MAG_g"])
def test_a_column_never_stands_in_for_its_twin_in_another_case(survey, features):
    survey.rename_columns(["MAG_r", "FLUX_RADIUS"], ["r", "R"])
    sgsep.train(survey, "model.sgsep", features=features, **OPTIONS)
    model, without = sgsep.load_model("model.sgsep"), survey.copy()
    without.remove_column("R")
    with pytest.raises(sgsep.SgsepError, match=r"needs: R\. Case matters"):
        model.classify(without)
    with pytest.raises(sgsep.SgsepError, match="needs: R"):
        sgsep.run(survey, test=without, features=features, **OPTIONS)
    expected = model.classify(survey)["sg_p_star"]
    survey.rename_column("MAG_g", "mag_g")
    np.testing.assert_array_equal(model.classify(survey)["sg_p_star"], expected)
