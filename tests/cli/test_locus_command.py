import numpy as np
import pytest

from sgsep import read_catalog
from sgsep.catalog.writing import write_table
from sgsep.columns.options import ColumnOptions
from sgsep.datasets.simulator import simulate_survey
from sgsep.features.loading import load_rows

ADDED = ["sg_locus_FLUX_RADIUS", "sg_relative_FLUX_RADIUS", "sg_few_stars"]


@pytest.fixture
def locus(cli, tmp_path):
    def run(table, *options, status=0):
        write_table(table, tmp_path / "in.fits", overwrite=True)
        output = tmp_path / "out.parquet"
        printed = cli(
            "locus", tmp_path / "in.fits", "-o", output, "--overwrite", *options, status=status
        )
        return read_catalog(output) if output.exists() else printed.err

    return run


def test_stars_get_size_one_and_a_field_without_them_is_flagged(locus):
    survey = simulate_survey(8000, fields=4, labelled_fraction=1)
    survey = survey[(survey["field"] != "F02") | (survey["true_class"] == "galaxy")]
    survey["FLUX_RADIUS"][0] = -99
    result = locus(survey, "--where", "MAG_i < 23")
    assert result.colnames == survey.colnames + ADDED and len(result) == len(survey)
    stellar, relative, flagged = (np.ma.filled(result[name], np.nan) for name in ADDED)
    assert ((flagged == 1) == (survey["field"] == "F02")).all()
    assert stellar[flagged == 1] == pytest.approx(np.median(np.unique(stellar[flagged == 0])))
    stars = (survey["true_class"] == "star") & (survey["MAG_i"] < 21)
    assert np.nanpercentile(relative[stars], [16, 84]) == pytest.approx(1, abs=0.04)
    assert np.isnan(relative[0])


def test_the_relative_size_becomes_a_default_feature_and_a_rerun_repeats_it(locus):
    once = locus(simulate_survey(3000, fields=2))
    features = load_rows(once, ColumnOptions()).recipe.names
    assert [name for name in features if name.startswith("sg_")] == [ADDED[1]]
    assert (locus(once)[ADDED] == once[ADDED]).all()


def test_a_catalog_with_no_field_is_one_field(locus):
    survey = simulate_survey(2000, fields=1)["MAG_i", "FLUX_RADIUS", "FWHM_IMAGE"]
    result = locus(survey, "--size", "FWHM_IMAGE")
    assert len(set(result["sg_locus_FWHM_IMAGE"])) == 1 and not result["sg_few_stars"].any()


def test_a_catalog_with_no_stars_or_no_radius_is_refused(locus):
    survey = simulate_survey(3000, fields=2, star_fraction=0)
    assert "No field shows a stellar locus" in locus(survey, status=1)
    assert "corrected for the PSF" in locus(survey, "--size", "FLUX_RADIUS - 3", status=1)


@pytest.mark.parametrize("preset", ["none", "sextractor", "rubin"])
def test_the_half_light_radius_is_chosen_over_sizes_that_are_nearly_constant(locus, preset):
    survey = simulate_survey(3000, fields=2)
    for name in ("PETRO_RADIUS", "i_fwhm", "A_IMAGE"):
        survey[name] = np.random.default_rng(0).normal(3.5, 0.02, len(survey))
    assert locus(survey, "--survey", preset).colnames[-3:] == ADDED


def test_the_locus_follows_the_stars_across_a_field(locus):
    survey = simulate_survey(4000, fields=1, labelled_fraction=1)
    survey["X_IMAGE"], survey["Y_IMAGE"] = np.random.default_rng(0).uniform(0, 4000, (2, 4000))
    survey["FLUX_RADIUS"] *= 1 + survey["X_IMAGE"] / 16_000
    stars = locus(survey)[(survey["true_class"] == "star") & (survey["MAG_i"] < 21)]
    assert np.percentile(stars[ADDED[1]], [16, 84]) == pytest.approx(1, abs=0.04)


def test_every_field_is_printed_since_there_is_no_report(cli, tmp_path):
    write_table(simulate_survey(30_000, fields=210), tmp_path / "in.fits")
    printed = cli("locus", tmp_path / "in.fits", "-o", tmp_path / "out.fits").out
    assert "F210" in printed and "report" not in printed
