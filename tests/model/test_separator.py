import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

import sgsep
from sgsep.catalog.writing import write_table
from sgsep.datasets.simulator import simulate_survey
from sgsep.errors import CatalogError, ModelFileError
from sgsep.model import separator
from sgsep.model.separator import Flag
from sgsep.model.storage import MOST_BYTES, save_model

STORED = Path(__file__).parent / "format1"
MAGNITUDES = [f"MAG_{band}" for band in "ugriz"]


@pytest.fixture(scope="module")
def survey():
    return simulate_survey(4000, labelled_fraction=1, star_fraction=0.3)


@pytest.fixture(scope="module")
def model(survey):
    return sgsep.train(survey[::2], label="true_class", max_contamination="star=0.03")


def error_rate(model, table):
    return np.mean((model.classify(table)["sg_p_star"] > 0.5) != (table["true_class"] == "star"))


def test_the_class_follows_from_the_probability_and_the_stored_threshold(model, survey):
    out = model.classify(survey.to_pandas())
    magnitude = out[model.recipe.reference_magnitude].where(lambda m: m < 90).to_numpy()
    assert (
        (out.sg_class == "star") == (out.sg_p_star >= model.selection.least["star"](magnitude))
    ).all()
    assert model.selection.least["star"].values.max() > 0.5


def test_a_row_without_its_size_does_nearly_as_well_as_a_model_without_sizes(model, survey):
    blind = survey[1::2].copy()
    blind["FLUX_RADIUS"], blind["FWHM_IMAGE"] = np.nan, np.nan
    colours_only = sgsep.train(survey[::2], label="true_class", magnitudes=MAGNITUDES)
    assert error_rate(model, blind) < error_rate(colours_only, blind) + 0.03
    assert (model.classify(blind)["sg_flags"] & Flag.MISSING_INPUT).all()


def test_a_row_with_no_input_is_unclassified(model, survey):
    empty = survey[:3].copy()
    for name in model.columns:
        empty[name] = [np.nan, -9999, -99]
    out = model.classify(empty.to_pandas())
    assert (out.sg_class == "unclassified").all()
    assert out.sg_p_star.isna().all()
    assert (out.sg_flags == int(Flag.MISSING_INPUT | Flag.NO_INPUT)).all()


def test_a_missing_column_is_named(model, survey):
    with pytest.raises(sgsep.SgsepError, match="MAG_u"):
        model.classify(survey[[name for name in survey.colnames if name != "MAG_u"]])


@pytest.mark.parametrize("name", ["compact", "svm", "cvm", "linear", "omkc"])
def test_saving_and_pickling_change_no_score(survey, tmp_path, name):
    trained = sgsep.train(survey[::20], tmp_path / "m.sgsep", label="true_class", models=name)
    assert sgsep.load_model(tmp_path / "m.sgsep").recipe == trained.recipe
    expected = trained.classify(survey.to_pandas())
    for copy in (sgsep.load_model(tmp_path / "m.sgsep"), pickle.loads(pickle.dumps(trained))):
        assert copy.classify(survey.to_pandas()).equals(expected)


@pytest.mark.parametrize("name", ["compact", "svm", "omkc"])
def test_models_stored_in_format_1_give_their_stored_scores(name):
    """These files stand for users' models: never regenerate them."""
    rows = Table.read(STORED / "simulated_scores.ecsv")
    out = sgsep.load_model(STORED / f"{name}.sgsep").classify(rows)
    np.testing.assert_allclose(out["sg_p_star"], rows[f"p_star_{name}"], atol=2e-5)
    # One of them keeps stars pure. Rows that fail its cut were galaxies, and now have no class.
    stored = np.array(rows[f"class_{name}"], object)
    failed = (stored == "galaxy") & (out["sg_p_star"] >= 0.5)
    assert failed.any() == (name == "compact")
    assert list(out["sg_class"]) == list(np.where(failed, "unclassified", stored))
    assert list(out["sg_flags"]) == list(rows[f"flags_{name}"] + 64 * failed)


def test_a_format_1_model_that_kept_galaxies_pure_keeps_those_rows(tmp_path):
    with zipfile.ZipFile(STORED / "svm.sgsep") as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        values = json.loads(old.read("model.json"))["threshold"]["values"]["array"]
        for name in old.namelist():
            new.writestr(name, as_npy(np.full(2, 0.02)) if name == values else old.read(name))
    out = sgsep.load_model(tmp_path / "m").classify(Table.read(STORED / "simulated_scores.ecsv"))
    p_star = np.asarray(out["sg_p_star"])
    assert list(out["sg_class"] == "galaxy") == list(p_star < 0.02)
    assert list(out["sg_class"] == "star") == list(p_star >= 0.5)
    assert ((p_star > 0.02) & (p_star < 0.5)).any()


def rewritten(model, path, change):
    save_model(model, path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    content = json.loads(members["model.json"])
    change(content, members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in (members | {"model.json": json.dumps(content)}).items():
            archive.writestr(name, data)
    return path


def as_npy(array):
    np.save(buffer := io.BytesIO(), array, allow_pickle=True)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content, _: content.update(format=3), "Upgrade sgsep"),
        (lambda content, _: content.pop("domain"), "damaged"),
        (lambda content, _: content["recipe"]["names"].pop(), "wrong shape"),
        (lambda content, _: content["recipe"].update(names=["__import__('os')"]), "damaged"),
        (lambda content, _: content.update(notes="x" * 2**23), "too large"),
        (lambda _, members: members.update({"0.npy": as_npy(np.array([print]))}), "damaged"),
        (lambda _, members: members.update({"0.npy": bytes(MOST_BYTES + 1)}), "too large"),
    ],
)
def test_an_altered_file_is_refused(model, tmp_path, change, message):
    with pytest.raises(ModelFileError, match=message):
        sgsep.load_model(rewritten(model, tmp_path / "m.sgsep", change))


def test_an_empty_truncated_corrupt_or_absent_file_is_refused(model, tmp_path):
    path = tmp_path / "m.sgsep"
    with pytest.raises(ModelFileError, match="Cannot read"):
        sgsep.load_model(path)
    save_model(model, path)
    whole = path.read_bytes()
    for damaged in (
        b"",
        whole[:5000],
        whole[:3000] + b"\xff" * 50 + whole[3050:],
        b"ra,dec\n1,2\n",
    ):
        path.write_bytes(damaged)
        with pytest.raises(ModelFileError, match="not an sgsep model, or is damaged"):
            sgsep.load_model(path)


def test_another_models_probabilities_do_not_stay_beside_the_new_ones(model, survey, tmp_path):
    table = survey[:20].copy()
    table["sg_p_quasar"] = 0.5
    write_table(table, tmp_path / "in.fits")
    save_model(model, tmp_path / "m.sgsep")
    sgsep.classify(tmp_path / "m.sgsep", tmp_path / "in.fits", tmp_path / "out.fits")
    results = [model.classify(table), model.classify(table.to_pandas())]
    for result in [*results, Table.read(tmp_path / "out.fits")]:
        assert "sg_p_quasar" not in result.columns
        assert "MAG_i" in result.columns


@pytest.mark.parametrize("name", ["deep", "quasars", "cluster"])
def test_models_stored_in_format_2_give_their_stored_scores(name):
    """These files stand for users' models: never regenerate them."""
    stored = STORED.with_name("format2")
    rows = Table.read(stored / "simulated_scores.ecsv")
    out = sgsep.load_model(stored / f"{name}.sgsep").classify(rows)
    np.testing.assert_allclose(out["sg_p_star"], rows[f"p_star_{name}"], atol=2e-5)
    assert list(out["sg_class"]) == list(rows[f"class_{name}"])
    assert list(out["sg_flags"]) == list(rows[f"flags_{name}"])


def test_a_bad_cell_is_named_by_its_row_in_any_part_of_a_block(model, survey, monkeypatch):
    monkeypatch.setattr(separator, "_ROWS_IN_CACHE", 500)
    frame = survey.to_pandas().astype({"MAG_g": str})
    frame.loc[3210, "MAG_g"] = "cloud"
    with pytest.raises(CatalogError, match="Row 3,211 of the table has 'cloud'"):
        model.classify(frame)
