import numpy as np
import pytest
from astropy.table import Table

import sgsep
from sgsep.catalog.reading import open_catalog
from sgsep.columns.known import Columns
from sgsep.columns.options import ColumnOptions
from sgsep.columns.roles import choose_roles, likely_label
from sgsep.datasets.simulator import simulate_survey, split_truth
from sgsep.errors import CatalogError, OptionError
from sgsep.features.choice import choose_recipe

LEAKS = "redshift z_spec zsp plate mjd fiberid specobjid subClass CLASS_STAR absMag_r spectroMag_r"


def columns_of(names, values=None, **options):
    table = Table({name: [19.0, 21.0] for name in names.split()} | (values or {}))
    return Columns(open_catalog(table), ColumnOptions(**options))


def recipe_of(names, values=None, **options):
    return choose_recipe(columns_of(names, values, **options), ColumnOptions(**options))


def of_kind(recipe, wanted):
    return [name for name, kind in zip(recipe.names, recipe.kinds, strict=True) if kind == wanted]


@pytest.mark.parametrize(
    ("magnitudes", "decoys"),
    [
        ("u g r i z", "err_u u_g extinction_u"),
        ("MAG_u MAG_g MAG_r MAG_y", "MAGERR_u MAG_LIM_u MAG_LIM_g A_r"),
        ("FUVmag NUVmag Bmag Vmag Jmag Hmag Kmag W1mag", "e_Bmag f_Vmag u_Jmag q_Kmag"),
        ("uJAVA_auto F378_auto F430_auto g_auto F515_auto r_auto", "eg_auto s2n_r_auto"),
        ("u_petro J0378_petro g_petro J0660_petro", "e_u_petro g_iso"),
        ("MAG_AUTO_G MAG_AUTO_R MAG_AUTO_Y", "MAG_AUTO_G_DERED MAGERR_AUTO_G MAG_AUTO_G_ERR"),
        ("MAG_G_DERED MAG_R_DERED", "MAG_G MAG_R"),
        ("u_psf v_psf g_psf r_psf", "e_v_psf"),
        ("Bmag gmag Vmag rmag", "e_Vmag"),
        ("g_cmodel_mag i_cmodel_mag", "g_cmodel_magsigma a_g g_cmodel_flux i_extendedness_value"),
        ("gMeanPSFMag rMeanPSFMag", "gMeanPSFMagNpt rMeanPSFMagStd gMeanPSFMagMin"),
        ("dered_g dered_r dered_i j_m_2mass k_m_2mass w1mpro w2mpro", "w1sigmpro j_msig_2mass"),
        ("modelMag_g modelMag_r modelMag_i", "phot_g_mean_mag phot_bp_mean_mag"),
        ("phot_bp_mean_mag phot_g_mean_mag phot_rp_mean_mag", "phot_g_mean_flux l b"),
        ("mag_f435w mag_f814w mag_f160w mag_f277w mag_f444w", "X_IMAGE x y"),
        ("`3.6mag` `8mag` `24mag`", "e_3.6mag"),
        ("magg magr", "magerrg magnification"),
        ("MAG_AUTO", "MAG_ISO MAGERR_AUTO FLUX_AUTO"),
    ],
)
def test_magnitudes_come_in_wavelength_order_and_alone(magnitudes, decoys):
    shuffled = " ".join(sorted(f"{magnitudes} {decoys} {LEAKS}".split(), reverse=True)).replace(
        "`", ""
    )
    recipe = recipe_of(shuffled)
    assert of_kind(recipe, "magnitude") == magnitudes.split()
    assert len(of_kind(recipe, "colour")) == len(magnitudes.split()) - 1
    assert set(recipe.columns) == set(magnitudes.replace("`", "").split())


@pytest.mark.parametrize(
    ("z", "is_band"),
    [([0.1, 2.3], False), ([-1e-4, 0.0], False), ([0.3, -99], False), ([18.2, -9999], True)],
)
def test_values_tell_the_z_band_from_a_redshift(z, is_band):
    assert ("z" in recipe_of("g r i", {"z": z}).columns) == is_band


def test_a_redshift_that_starts_with_blanks_does_not_leak(tmp_path):
    (tmp_path / "1.csv").write_text("g,r,z\n20,19,\n20,19,0\n")
    (tmp_path / "2.csv").write_text("g,r,z\n" + "20,19,9.99\n" * 5 + "20,19,0.3\n20,19,0.001\n")
    columns = Columns(open_catalog(tmp_path), ColumnOptions())
    assert choose_recipe(columns, ColumnOptions()).columns == ("g", "r")


def test_a_flag_named_like_a_band_is_passed_over():
    assert recipe_of("g r", {"H": ["yes", "no"]}).columns == ("g", "r")


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        ("psfMag_r cModelMag_r petroMag_r fiberMag_r", ["psfMag_r - cModelMag_r"]),
        ("gPSFMag iPSFMag iKronMag", ["iPSFMag - iKronMag"]),
        ("imag_psf icmodel_mag", ["imag_psf - icmodel_mag"]),
        ("jAperMag3 jPetroMag", ["jAperMag3 - jPetroMag"]),
        ("MAG_AUTO MAG_PSF MU_MAX", ["MAG_PSF - MAG_AUTO", "MU_MAX - MAG_AUTO"]),
        ("psfMag_r dered_r", []),
        ("psfFlux_r modelFlux_r", ["mag(psfFlux_r, 0) - mag(modelFlux_r, 0)"]),
        ("FWHM_IMAGE FWHM_WORLD FWHMPSF_IMAGE ERRA_IMAGE KRON_RADIUS ELLIPTICITY", ["FWHM_IMAGE"]),
        ("deVRad_r deVRadErr_r psffwhm_r petroR50_r", ["petroR50_r", "deVRad_r"]),
        ("i_sdssshape_shape11 i_sdssshape_psf_shape11", ["i_sdssshape_shape11"]),
        ("mRrCc_r mRrCcPSF_r", ["mRrCc_r"]),
        ("radius_petro", ["radius_petro"]),
        ("refExtendedness i_fwhm i_kronRad", ["i_kronRad"]),
        ("MAG_AUTO PETRO_RADIUS", []),
        ("A B THETA", ["A", "B"]),
        ("sg_locus_FWHM sg_relative_FWHM sg_few_stars sg_p_star", ["sg_relative_FWHM"]),
    ],
)
def test_sizes(names, sizes):
    assert sorted(of_kind(recipe_of(names), "size")) == sorted(sizes)


def test_only_the_relative_size_is_taken_from_the_locus_columns():
    assert recipe_of("sg_locus_FLUX_SIZE sg_relative_FLUX_SIZE").names == ("sg_relative_FLUX_SIZE",)


def test_a_sign_is_arithmetic_not_spelling():
    assert recipe_of("u g u_g", features="-u, u-g, u - g").names == ("-u", "u-g", "u - g")


def test_column_order_does_not_matter():
    names = "B_WORLD A_WORLD A_IMAGE FWHM deVRad_r deVRad_g MAG_AUTO MAG_APER_4 MAG_APER_8"
    assert recipe_of(names) == recipe_of(" ".join(reversed(names.split())))


def test_colours_stay_within_a_series():
    names = "psfMag_g psfMag_r petroMag_g petroMag_r"
    for recipe in (recipe_of(names), recipe_of(names, magnitudes=names.split())):
        assert set(of_kind(recipe, "colour")) == {"psfMag_g - psfMag_r", "petroMag_g - petroMag_r"}
        assert recipe.reference_magnitude == "petroMag_r"


def test_colour_columns_serve_when_there_are_no_magnitudes_to_make_them():
    assert recipe_of("rmag u-g g_r Z_B").names == ("rmag", "g_r", "`u-g`")


def test_vectors():
    vectors = {"PSFMAG": np.full((2, 5), 20.0), "CMODELMAG": np.full((2, 5), 20.0)}
    recipe = recipe_of("run camcol", vectors | {"FLUX_RADIUS": np.ones((2, 2))})
    sizes = [f"PSFMAG[{band}] - CMODELMAG[{band}]" for band in range(5)]
    assert of_kind(recipe, "size") == [*sizes, "FLUX_RADIUS[0]", "FLUX_RADIUS[1]"]
    assert recipe.reference_magnitude == "CMODELMAG[2]"


def test_named_features_replace_the_recognised_ones():
    features = "psfMag_r - petroMag_r, log10(FWHM), 1 / FWHM, g-r, plate"
    recipe = recipe_of("psfMag_r petroMag_r FWHM g-r plate", features=features)
    assert recipe.kinds == ("size", "size", "other", "colour", "other")
    assert recipe.reference_magnitude == "petroMag_r"


def test_the_label_is_never_a_feature_nor_the_baseline():
    assert recipe_of("MAG_r size", label="size").names == ("MAG_r",)
    with pytest.raises(OptionError, match="label column"):
        recipe_of("MAG_r truth", label="truth", features="MAG_r + TRUTH")
    assert (
        choose_roles(columns_of("run camcol type", label="type"), ColumnOptions()).baseline is None
    )


def test_a_misspelt_column_is_named_with_its_neighbour():
    with pytest.raises(CatalogError, match=r"MAG_rr.*MAG_r"):
        recipe_of("MAG_r", features="2 * MAG_rr")


@pytest.mark.parametrize(
    ("names", "field", "position", "label"),
    [
        ("field run ra_error ra dec class", ("run",), ("ra", "dec"), "class"),
        ("FIELD RA_1 Dec_1 RA_2 sourceType class_2", ("FIELD",), ("RA_1", "Dec_1"), "class_2"),
        (
            "tile_id pmRA RAJ2000 DEJ2000 class true_class",
            ("tile_id",),
            ("RAJ2000", "DEJ2000"),
            "true_class",
        ),
        ("run camcol alpha delta type", ("run",), ("alpha", "delta"), None),
        ("plate ra", (), (None, None), None),
    ],
)
def test_roles(names, field, position, label):
    columns = columns_of(names)
    roles = choose_roles(columns, ColumnOptions())
    assert (roles.field, (roles.ra, roles.dec), likely_label(columns)) == (field, position, label)


def each_band(form):
    return " ".join(form.format(band) for band in "ugriz")


SPLUS = "uJAVA F378 F395 F410 F430 g F515 r F660 i F861 z ".replace(" ", "_auto ")


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "magnitudes", "others", "roles"),
    [
        ("cfhtlens", each_band("MAG_{}"), "FLUX_RADIUS", "true_class field region"),
        ("splus", SPLUS, "FWHM_n A B FlRadDet KrRadDet", "class_2 FIELD region RA_1 Dec_1"),
        (
            "sdss_compact",
            each_band("dered_{}"),
            each_band("deVRad_{0} psffwhm_{0}"),
            "class run region",
        ),
        ("sdss_ugriz", "u g r i z", "", "class run region ra dec"),
        (
            "sdss_small",
            f"{each_band('petroMag_{}')} {each_band('psfMag_{}')}",
            "petroRad_r extinction_r",
            "class ra dec",
        ),
    ],
)
def test_real_catalogs(real_data, name, magnitudes, others, roles):
    columns = Columns(open_catalog(real_data / "catalogs" / f"{name}.csv"), ColumnOptions())
    recipe, found = choose_recipe(columns, ColumnOptions()), choose_roles(columns, ColumnOptions())
    assert [text.split()[0] for text in of_kind(recipe, "magnitude")] == magnitudes.split()
    assert set(recipe.columns) == set(f"{magnitudes} {others}".split())
    chosen = [likely_label(columns), *found.field, found.region, found.ra, found.dec]
    assert list(filter(None, chosen)) == roles.split()


@pytest.mark.parametrize(
    ("feature", "kind"),
    [
        ("2 * FLUX_RADIUS", "size"),
        ("log10(FLUX_RADIUS / seeing)", "size"),
        ("R_E", "size"),
        ("(1 / FLUX_RADIUS)", "other"),
        ("FLUX_RADIUS * -1", "other"),
        ("FLUX_RADIUS < 2.5", "other"),
    ],
)
def test_a_size_must_grow_with_the_object(feature, kind):
    assert recipe_of("FLUX_RADIUS seeing R_E", features=[feature]).kinds == (kind,)


@pytest.mark.parametrize("blank", [np.nan, 99.0])
def test_an_empty_band_is_passed_over(blank):
    recipe = recipe_of("MAG_g MAG_r MAG_z", {"MAG_i": [blank] * 2})
    assert of_kind(recipe, "colour") == ["MAG_g - MAG_r", "MAG_r - MAG_z"]
    assert recipe.reference_magnitude == "MAG_r"


@pytest.mark.parametrize(
    "options",
    [{"features": "sg_p_star"}, {"features": "SG_CLASS_svm"}, {"reference_magnitude": "truth"}],
)
def test_what_was_made_from_labels_is_no_input(options):
    with pytest.raises(OptionError, match="gives the answer away"):
        recipe_of("MAG_r truth sg_p_star SG_CLASS_svm", label="truth", **options)


@pytest.mark.parametrize("role", ["field", "region"])
@pytest.mark.parametrize("name", ["truth", "sg_true_class", "sg_class"])
def test_the_label_cannot_group_the_rows(role, name):
    options = {"label": "truth", role: name.upper()}
    with pytest.raises(OptionError, match=f"{name} is the label"):
        choose_roles(
            columns_of("MAG_r truth sg_true_class sg_class", **options), ColumnOptions(**options)
        )


def in_bands(forms, bands="griz"):
    return " ".join(form.format(band) for form in forms.split() for band in bands)


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        (
            in_bands("{}PSFMag_3pi {}KronMag_3pi psfMag_{}_sdss modelMag_{}_sdss"),
            "psfMag_{0}_sdss - modelMag_{0}_sdss, {0}PSFMag_3pi - {0}KronMag_3pi",
        ),
        (
            in_bands("{}PSFMag {}KronMag psfMag_{} modelMag_{}"),
            "psfMag_{0} - modelMag_{0}, {0}PSFMag - {0}KronMag",
        ),
        (
            in_bands("psfMag_{}_1 kronMag_{}_1 modelMag_{}_2"),
            "psfMag_{0}_1 - kronMag_{0}_1",
        ),
        (in_bands("{}PSFMag modelMag_{}"), ""),
        (in_bands("ps1_psfMag_{} sdss_modelMag_{}"), ""),
        (f"{in_bands('psfMag_{}', 'ugriz')} {in_bands('MAG_AUTO_{}', 'grizy')}", ""),
        (in_bands("{}mag {}Kmag"), "{0}mag - {0}Kmag"),
        (in_bands("{}mag {}pmag {}Pmag") + " RPmag", "{0}pmag - {0}mag"),
        (in_bands("{} psfMag_{}"), "psfMag_{0} - {0}"),
        (in_bands("WAVG_MAG_PSF_{} MAG_AUTO_{} MAG_APER_8_{}"), "WAVG_MAG_PSF_{0} - MAG_AUTO_{0}"),
        (
            in_bands("WAVG_MAG_PSF_{} MAG_AUTO_{} SOF_PSF_MAG_{} SOF_CM_MAG_{}")
            + " WAVG_MAG_PSF_y MAG_AUTO_y",
            "SOF_PSF_MAG_{0} - SOF_CM_MAG_{0}",
        ),
        (
            in_bands("WAVG_MAG_PSF_{} BDF_MAG_{}_CORRECTED PSF_MAG_APER_8_{}_CORRECTED BDF_MAG_{}"),
            "PSF_MAG_APER_8_{0}_CORRECTED - BDF_MAG_{0}_CORRECTED",
        ),
    ],
)
def test_sizes_come_from_one_survey(names, pairs):
    recipe = recipe_of(names)
    assert set(of_kind(recipe, "size")) == {
        pair.format(band) for pair in pairs.split(", ") for band in "griz" if pair
    }
    assert ("WAVG" in " ".join(recipe.columns)) == ("WAVG" in pairs)


def test_joined_surveys_keep_their_own_colours_and_the_fuller_one_gives_the_reference():
    names = in_bands("{}PSFMag {}KronMag psfMag_{} modelMag_{}", "gri")
    recipe = recipe_of(names, {"modelMag_i": [20.0, -9999]})
    assert len(of_kind(recipe, "colour")) == 8
    assert recipe.reference_magnitude == "iKronMag"


@pytest.mark.parametrize(
    ("fluxes", "form"),
    [
        ("objectId coord_ra i_psfFlux", "{}_cModelMag {}_psfMag"),
        (f"refExtendedness {in_bands('{}_psfFlux')}", "{}_cModelMag {}_psfMag"),
        ("brickid flux_r", "mag_{}"),
    ],
)
def test_a_few_fluxes_do_not_displace_the_magnitudes(fluxes, form):
    recipe = recipe_of(f"{fluxes} {in_bands(form)}")
    assert of_kind(recipe, "magnitude") == in_bands(form).split()


def test_the_presets_fluxes_come_before_as_many_magnitudes():
    recipe = recipe_of(in_bands("{}_cModelMag {}_psfMag {}_cModelFlux {}_psfFlux"))
    assert set(recipe.columns) == set(in_bands("{}_cModelFlux {}_psfFlux").split())


def test_a_fitted_type_is_not_offered_as_truth():
    assert likely_label(columns_of("mag_r", {"type": ["PSF", "REX"]})) is None
    assert likely_label(columns_of("mag_r", {"type": ["STAR", "GALAXY"]})) == "type"


def test_a_plus_adds_to_the_automatic_choice():
    names = "MAG_g MAG_r MAG_i FWHM airmass"
    automatic = recipe_of(names).names
    assert recipe_of(names, features="+airmass, 2*FWHM").names == (*automatic, "airmass", "2*FWHM")
    named = recipe_of(names, magnitudes="MAG_r", features="+ airmass")
    assert named.names == ("MAG_r", "FWHM", "airmass")
    with pytest.raises(OptionError, match="gives the answer away"):
        recipe_of(names, label="airmass", features="+airmass")


def test_features_are_limited():
    names = [f"c{number}" for number in range(301)]
    assert len(recipe_of(" ".join(names), features=names[1:]).names) == 300
    for options in ({"features": names}, {"magnitudes": names[:151]}):
        with pytest.raises(OptionError, match=r"301 features.*limit is 300"):
            recipe_of(" ".join(names), **options)


def test_every_column_that_a_model_or_a_match_adds_is_refused_as_an_input():
    survey = simulate_survey(1500, quasar_fraction=0.2, labelled_fraction=1)
    photometry, truth = split_truth(survey)
    result = sgsep.run(survey, label="true_class", models="compact")
    tables = result.model.classify(survey), sgsep.match(photometry, truth).table
    added = {*result.predictions, *(name for table in tables for name in table.colnames)}
    added -= {*survey.colnames, "sg_field", "sg_region", "sg_magnitude"}
    assert {"sg_psf_star", "sg_flags", "sg_p_quasar_compact", "sg_match_arcsec"} <= added
    for name in added:
        with pytest.raises(OptionError, match="gives the answer away"):
            recipe_of(f"MAG_r truth {name}", label="truth", features=f"+{name}")
