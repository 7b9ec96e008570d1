import hashlib
import json
from pathlib import Path

import healpy
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits, votable
from astropy.table import Table

import sgsep
from sgsep.catalog.formats import source
from sgsep.catalog.writing import write_table
from sgsep.datasets.simulator import simulate_survey

TARGET = ("--max-contamination", "star=3%")
FORMAT_1 = Path(__file__).parents[1] / "model" / "format1"


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr("sgsep.report.drawing.save_plot", lambda *_, **__: b"")


@pytest.fixture(scope="module")
def sky():
    return simulate_survey(24_000, labelled_fraction=1.0)


@pytest.fixture(scope="module")
def survey(sky):
    """Rows that the model never saw, in its own fields."""
    return sky[::2]


@pytest.fixture(scope="module")
def folder(sky, survey, tmp_path_factory):
    folder = tmp_path_factory.mktemp("delivered")
    sgsep.train(sky[1::2], folder / "model.sgsep", label="true_class")
    write_table(survey, folder / "survey.fits")
    for number, suffix in enumerate(["fits", "csv", "parquet"]):
        whole_fields = survey[[int(name[1:]) % 3 == number for name in survey["field"]]]
        write_table(whole_fields, folder / "tiles" / f"t{number}.{suffix}")
    return folder


@pytest.fixture(scope="module")
def done(folder):
    """The folder stands for its model."""
    options = {"max_contamination": "star=3%", "by": "night,galactic_latitude"}
    paths = folder / "survey.fits", folder / "out.fits"
    return sgsep.classify(folder, *paths, report=folder / "report", **options)


@pytest.fixture(scope="module")
def rows(folder, done):
    return sgsep.read_catalog(folder / "out.fits").to_pandas()


def test_expected_figures_hold_the_truth_and_counts_are_exact(folder, done, rows):
    table = pd.read_csv(folder / "report" / "expected.csv")
    assert list(table)[:8] == [
        "scope", "group", "class", "low", "high", "selected", "completeness", "contamination"
    ]  # fmt: skip
    np.testing.assert_allclose(table.completeness, done.expected.completeness)
    for name in ("star", "galaxy"):
        chosen, member, own = rows.sg_class == name, rows.true_class == name, table["class"] == name
        overall = table[own & (table.scope == "all")].iloc[0]
        assert overall.completeness_low < chosen[member].mean() < overall.completeness_high
        assert overall.contamination_low < 1 - member[chosen].mean() < overall.contamination_high
        assert overall.completeness_high - overall.completeness_low < 0.1
        fields = table[own & (table.scope == "field")]
        assert fields.selected.tolist() == chosen.groupby(rows.field).sum().tolist()
        latitude = SkyCoord(rows.ALPHA_J2000, rows.DELTA_J2000, unit="deg").galactic.b.deg
        for scope, values in {"magnitude": rows.MAG_i, "by galactic_latitude": latitude}.items():
            for each in table[own & (table.scope == scope)].dropna(subset="low").itertuples():
                inside = (values >= each.low) & (values < each.high)
                assert each.selected == pytest.approx(chosen[inside].sum(), abs=1)


def test_the_selection_function_sums_to_one_and_follows_the_saved_model(folder, rows):
    table = pd.read_csv(folder / "report" / "selection_function.csv")
    assert {"magnitude", "by night", "magnitude by night"} < set(table.scope)
    keys = ["scope", "low", "by_low", "true_class"]
    np.testing.assert_allclose(table.groupby(keys).probability.sum(), 1)
    stars = table.query("scope == 'magnitude' and true_class == 'star' and expected_members > 100")
    assert len(stars) > 20
    for each in stars.itertuples():
        inside = rows[(rows.true_class == "star") & rows.MAG_i.between(each.low, each.high, "left")]
        true = (inside.sg_class == each.selected_as).mean()
        assert true == pytest.approx(each.probability, abs=0.1)


def test_healpy_reads_maps_that_count_the_rows(folder, rows):
    names = fits.getdata(folder / "report" / "maps.fits").names[1:]
    maps = dict(zip(names, healpy.read_map(folder / "report" / "maps.fits", None), strict=True))
    stars, nside = rows[rows.sg_class == "star"], healpy.get_nside(maps["N_STAR"])
    pixels = healpy.ang2pix(nside, stars.ALPHA_J2000, stars.DELTA_J2000, lonlat=True)
    counts = np.bincount(pixels, minlength=12 * nside**2)
    assert (maps["N_STAR"].clip(min=0) == counts).all()
    assert 0 < np.average(maps["CONTAMINATION_STAR"][counts > 0], weights=counts[counts > 0]) < 0.03


def test_blocks_files_and_resuming_change_no_figure(cli, folder, done, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 100_000)
    command = ("classify", folder, folder / "tiles", "-o", tmp_path / "out", "--resume", *TARGET)
    report = ("--report", tmp_path / "report", "--by", "night,galactic_latitude")
    cli(*command)
    (tmp_path / "out" / "t1.csv").unlink()
    # First two outputs lack their sums, and then all have them.
    for skipped in (2, 3):
        printed = cli(*command, *report).out
        assert f"Skipped {skipped}" in printed
        assert "Expected, not observed" in printed
        found = pd.read_csv(tmp_path / "report" / "expected.csv")
        assert found.selected.tolist() == done.expected.selected.tolist()
        np.testing.assert_allclose(found.contamination, done.expected.contamination, rtol=1e-3)
    assert "Skipped" not in cli(*command, "--min-completeness", "galaxy=0.999").out


def test_every_flag_is_counted_and_a_failed_cut_gives_no_other_class(cli, folder, rows, tmp_path):
    printed = cli("classify", folder, folder / "survey.fits", "-o", tmp_path / "a.csv", *TARGET).out
    for bit in (1, 4, 64):
        assert f"sg_flags {bit:>3}: {np.count_nonzero(rows.sg_flags & bit):,} (" in printed
    failed = rows[rows.sg_flags & 64 > 0]
    assert set(failed.sg_class) == {"unclassified"}
    assert failed.sg_p_star.min() >= 0.5 > rows.sg_p_star[rows.sg_class == "galaxy"].max()


def header(path):
    if path.suffix == ".parquet":
        return {k.decode(): v.decode() for k, v in pq.read_schema(path).metadata.items()}
    if path.suffix == ".vot":
        return {info.name: info.value for info in votable.parse_single_table(path).infos}
    return Table.read(path).meta


@pytest.mark.parametrize("given", ["fits", "parquet"])
@pytest.mark.parametrize("suffix", ["fits", "parquet", "ecsv", "vot"])
def test_the_header_reproduces_the_selection(folder, survey, tmp_path, given, suffix):
    """The input was classified before, with more targets, and nothing of that header stays."""
    earlier, path = tmp_path / f"earlier.{given}", tmp_path / f"out.{suffix}"
    sgsep.classify(folder, survey[:600], earlier, max_contamination="star=0.1,galaxy=0.1")
    sgsep.classify(folder, earlier, path, max_contamination="star=3%")
    cards, rows = header(path), sgsep.read_catalog(path).to_pandas().query("MAG_i < 90")
    assert cards["SG_MODEL"] == hashlib.sha256((folder / "model.sgsep").read_bytes()).hexdigest()
    assert (cards["SG_VERS"], cards["SG_MAG"]) == (sgsep.__version__, "MAG_i")
    assert "unclassified" in cards["SG_F64"]
    assert "SG_CUT2" not in cards
    name, _, first, *later, _ = cards["SG_CUT1"].split()
    edges, values = np.array([pair.split(":") for pair in later], float).T
    needed = np.r_[float(first), values][np.searchsorted(edges, rows.MAG_i, "right")]
    chosen = (rows.sg_p_star >= needed) & (rows.sg_flags & 256 == 0)
    assert (chosen == (rows.sg_class == name)).all()


def test_inspect_describes_a_model(cli, folder, survey, tmp_path):
    sgsep.train(survey[::10], tmp_path / "m", label="true_class", max_contamination="star=5%")
    printed = cli("inspect", tmp_path / "m").out
    assert "star contamination of at most 5%" in printed
    assert "Thresholds\n" in printed
    found = json.loads(cli("inspect", folder / "model.sgsep", "--json").out)
    assert found["classes"] == ["star", "galaxy"]
    assert "MAG_u" in found["columns"]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (None, {"by": "night"}, "Add --report"),
        (None, {"report": "."}, "already exists"),
        (None, {"report": "new", "by": "nigth"}, "nigth"),
        (FORMAT_1 / "svm.sgsep", {"report": "new"}, "Train it again"),
        (FORMAT_1 / "svm.sgsep", {"min_completeness": "star=0.9"}, "Train it again"),
    ],
)
def test_refusals_come_before_any_work(folder, tmp_path, monkeypatch, model, options, message):
    monkeypatch.chdir(folder)
    with pytest.raises(sgsep.SgsepError, match=message):
        sgsep.classify(model or folder, "survey.fits", tmp_path / "out.fits", **options)
    assert not (tmp_path / "out.fits").exists()
