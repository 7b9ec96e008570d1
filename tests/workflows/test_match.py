import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, Table

from sgsep.catalog.reading import read_catalog
from sgsep.errors import CatalogError, OptionError
from sgsep.workflows.inspect import inspect
from sgsep.workflows.match import match

RA, DEC = np.array([150.0, 150.1, 150.2, 150.3]), np.full(4, 60.0)
SURVEY = Table({"ra": RA, "dec": DEC, "flag": [0, 0, 4, 0]})
CLASSES = ["star", "galaxy", "star", "galaxy"]


def truth_of(**columns):
    return Table({"ra": RA, "dec": DEC} | columns)


def labels_of(truth, survey=SURVEY, **options):
    matched = match(survey, truth, **options)
    return list(np.ma.filled(matched.table[matched.label], ""))


def moving(**columns):
    """The stars go 100 mas east in a year, and are seen 16 years after the survey."""
    speed = np.array([100.0, np.nan, 100, 0])
    ra = RA + np.nan_to_num(speed) * 16 / 3.6e6 / np.cos(np.radians(DEC))
    return truth_of(ra=ra, label=CLASSES, pmra=speed, pmdec=0 * speed, **columns)


@pytest.mark.parametrize(
    ("truth", "options"),
    [
        (moving(), {"epoch": 2000}),
        (moving(ref_epoch=[2026, 0, 2026, 0]), {"epoch": 2010}),
        (moving(epoch=[51544.5] * 4), {"epoch": 1984}),
        (moving(ref_epoch=[1990] * 4), {"epoch": 2004, "truth_epoch": 2020}),
    ],
)
def test_an_epoch_recovers_the_stars(truth, options):
    assert labels_of(truth, radius_arcsec=0.01, **options) == CLASSES


@pytest.mark.parametrize(
    ("unit", "mas"), [("rad/yr", 206_264_806), ("mas.yr**-1", 1), ("arcsec/a", 1000), ("mas", 1)]
)
def test_the_unit_of_a_motion_is_read(unit, mas):
    truth = moving()
    truth["pmra"] /= mas
    truth["pmra"].unit = units.UnrecognizedUnit(unit)
    assert labels_of(truth, radius_arcsec=0.01, epoch=2000) == CLASSES
    truth["pmra"].unit = "km/s"
    with pytest.raises(CatalogError, match="no unit of proper motion"):
        match(SURVEY, truth, epoch=2000)


def test_motions_are_not_ignored_where_they_matter():
    with pytest.raises(OptionError, match="--epoch YEAR"):
        match(SURVEY, moving())
    assert match(SURVEY, moving(), epoch=2016).by_class == {"star": (0, 2), "galaxy": (2, 2)}
    assert "too small" in match(SURVEY, moving(), radius_arcsec=5).motion
    with pytest.raises(OptionError, match="1800"):
        match(SURVEY, moving(), epoch=57000)


DESI = truth_of(
    SPECTYPE=CLASSES, ZWARN=[0, 4, 0, 0], DELTACHI2=[90, 90, 30, 90], Z=[0, 1, 0, 0.005]
)
GAIA = truth_of(
    parallax=[6, 1, np.nan, -9],
    parallax_error=[1.0] * 4,
    pmra=[0, 4, np.nan, 3],
    pmdec=[0, 4, np.nan, 3],
    pmra_error=[1.0] * 4,
    pmdec_error=[1.0] * 4,
)


@pytest.mark.parametrize(
    ("truth", "options", "expected"),
    [
        (DESI, {}, "star - - galaxy"),
        (DESI, {"label": "DESI"}, "star - - galaxy"),
        (DESI, {"label": "spectype", "truth_where": "Z < 0.001"}, "star - - -"),
        (DESI, {"truth_where": "DELTACHI2 > 25"}, "star - star galaxy"),
        (DESI, {"label": "Z < 0.001"}, "star - star -"),
        (DESI, {"label": "star: Z < 0.01, galaxy: Z > 0.001"}, "star galaxy star -"),
        (GAIA, {}, "star star - -"),
        (GAIA, {"label": "gaia"}, "star star - -"),
        (truth_of(CLASS=CLASSES, zWarning=[0, 0, 0, 4]), {}, "star galaxy star -"),
        (truth_of(MU_CLASS=[2, 1, 3, 1], MAG_AUTO=[20, 24, 20, 26]), {}, "star galaxy - -"),
        (truth_of(label=CLASSES), {"where": "flag == 0"}, "star galaxy - galaxy"),
        (truth_of(label=[1, -1, -99, 1]), {}, "1 -1 - 1"),
    ],
)
def test_rules_and_cuts(truth, options, expected):
    assert [label or "-" for label in labels_of(truth, **options)] == expected.split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "gaia"}, "lacks the columns"),
        ({"label": "Z + 2"}, "--label 'Z \\+ 2' is not true or false"),
        ({"truth_where": "Z > 9"}, "No row of the truth table"),
        ({"keep": "ZERR"}, "no column 'ZERR'"),
        ({"unit": "hours"}, "deg or rad"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((CatalogError, OptionError), match=message):
        match(SURVEY, DESI, **options)


def test_repeats_that_disagree_give_no_label():
    truth = Table({"ra": np.repeat(RA, 2), "dec": np.repeat(DEC, 2)})
    truth["class"] = ["GALAXY", "STAR", "STAR", "star", "unknown", "QSO", "QSO", "GALAXY"]
    truth["dec"][-1] += 0.5 / 3600
    assert labels_of(truth) == labels_of(truth, radius_arcsec=5) == ["", "STAR", "QSO", ""]


def test_close_neighbours_keep_their_own_labels():
    pair = {"ra": [150.0, 150.0], "dec": [60, 60 + 0.8 / 3600]}
    assert labels_of(Table(pair | {"label": CLASSES[:2]}), Table(pair)) == CLASSES[:2]


def test_the_offset_is_measured():
    truth = truth_of(ra=RA - 0.3 / 3600 / 0.5, dec=DEC + 0.1 / 3600, label=CLASSES)
    assert match(SURVEY, truth).matches.offset_arcsec == pytest.approx((0.3, -0.1), abs=1e-4)


@pytest.mark.parametrize("suffix", ["fits", "parquet", "csv", "ecsv"])
def test_kept_columns_keep_their_values_and_are_never_inputs(tmp_path, suffix):
    truth = truth_of(
        label=CLASSES,
        id=[2**62 + 1, 2, 3, 4],
        Z=MaskedColumn([0.5, 1, 2, 3], mask=[0, 1, 0, 0]),
        flag=["a", "bcd", "e", "f"],
        MAG_AUTO=[20.0, 21, 22, 23],
    )[::-1]
    output = tmp_path / f"out.{suffix}"
    match(SURVEY, truth, output, keep="id,Z,flag,MAG_AUTO", truth_where="id != 3")
    table = read_catalog(output)
    assert table["id"].tolist() == [2**62 + 1, 2, None, 4]
    np.testing.assert_array_equal(np.ma.filled(table["Z"], np.nan), [0.5, np.nan, np.nan, 3])
    assert list(np.ma.filled(table["truth_flag"], "")) == ["a", "bcd", "", "f"]
    assert table["truth_MAG_AUTO"][3] == 23


def test_kept_columns_do_not_become_the_field_or_the_position():
    survey = Table({"coord_ra": RA, "coord_dec": DEC, "pointing": [1, 1, 2, 2]})
    truth = truth_of(label=CLASSES, TILEID=[5, 6, 7, 8], region=list("abcd"))
    table = match(survey, truth, keep="ra,dec,TILEID,region").table
    roles = {column.name: column.roles for column in inspect(table).columns if column.roles}
    assert roles == {
        "coord_ra": ("ra",),
        "coord_dec": ("dec",),
        "pointing": ("field",),
        "label": ("label",),
    }
    assert table["truth_TILEID"].tolist() == [5, 6, 7, 8]


SOUTH = SkyCoord([10.5, 200.25], [-0.51, 12.3], unit="deg")


@pytest.mark.parametrize(
    "truth",
    [
        "RAh,RAm,RAs,DE-,DEd,DEm,DEs,class\n0,42,0.0,-,0,30,36,star\n13,21,0,+,12,18,0,galaxy\n",
        "RA_h,RA_m,DE_,DE_d,DE_m,class\n0,42,-,0,30.6,star\n13,21,,12,18,galaxy\n",
        "RAh,RAm,DEd,DEm,class\n0,42,-0,30.6,star\n13,21,12,18,galaxy\n",
        "TARGET_RA,TARGET_DEC,PLATE_RA,class\n10.5,-0.51,0,star\n200.25,12.3,0,galaxy\n",
        Table({"where": SOUTH, "class": CLASSES[:2]}),
    ],
)
def test_forms_of_position(tmp_path, truth):
    if isinstance(truth, str):
        (tmp_path / "truth.csv").write_text(truth)
    else:
        truth.write(tmp_path / "truth.ecsv")
    assert labels_of(tmp_path, Table({"sky": SOUTH}), radius_arcsec=0.01) == CLASSES[:2]


def test_radians_without_a_unit_are_refused():
    ra, dec = np.random.default_rng(0).uniform(0, 0.2, (2, 100)) + np.array([[150], [2]])
    degrees = Table({"ra": ra, "dec": dec, "label": ["star"] * 100})
    radians = Table({"ra": np.radians(ra), "dec": np.radians(dec), "label": ["star"] * 100})
    for tables in ((radians, radians), (radians, degrees), (degrees, radians)):
        with pytest.raises(CatalogError, match="radians"):
            match(*tables)
    matches = match(radians, radians[:50], unit="rad", truth_unit="rad").matches
    assert (len(matches.rows), matches.ambiguous.sum()) == (50, 0)
    assert len(match(degrees, radians, truth_unit="rad").matches.rows) == 100


def test_degrees_near_the_origin_pass_beside_a_table_that_is_known_to_be_in_degrees():
    ra, dec = np.random.default_rng(0).uniform(0, 0.02, (2, 100))
    truth = Table({"ra": [*ra, 100], "dec": [*dec, 0], "label": ["star"] * 101})
    assert len(match(Table({"ra": ra, "dec": dec}), truth).matches.rows) == 100


@pytest.mark.real_data
def test_real_truth_tables(real_data):
    def onto_itself(name, **options):
        return match(real_data / "formats" / name, real_data / "formats" / name, **options)

    desi = read_catalog(real_data / "formats" / "desi_dr1_legacy.parquet")
    good = np.count_nonzero((desi["ZWARN"] == 0) & (desi["DELTACHI2"] >= 50))
    assert onto_itself("desi_dr1_legacy.parquet", epoch=2015.5).matches.truth_count == good
    gaia = onto_itself("gaia_refcat.parquet", epoch=2016)
    assert gaia.by_class["star"][0] == gaia.by_class["star"][1] > 5000
    assert onto_itself("cds_vizier/table1.dat", label="Cluster").matches.truth_count == 15
