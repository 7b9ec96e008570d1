import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from sgsep.columns.options import ColumnOptions
from sgsep.datasets.simulator import simulate_survey
from sgsep.errors import CatalogError, OptionError
from sgsep.features.loading import load_rows, load_sample

nan = np.nan


def rows_of(columns, **options):
    return load_rows(Table(columns), ColumnOptions(**options))


def load(labels, **options):
    table = Table({"truth": labels, "MAG_r": 20.0 + np.arange(len(labels))})
    return load_sample(table, ColumnOptions(label="truth", **options))


def names(categories):
    return [categories.values[code] if code >= 0 else None for code in categories.codes]


@pytest.mark.parametrize("code", [99, -99, 99.02, -999, -9999, -9.03, -1, 0, 1.8e307, np.inf, nan])
def test_missing_magnitudes_never_look_point_like(code):
    sample = rows_of({"psfMag_r": [20.5, code, code], "modelMag_r": [20.0, code, 20.0]})
    assert sample.recipe.kinds[-1] == "size"
    np.testing.assert_array_equal(sample.features[:, -1], [0.5, nan, nan])
    assert "psfMag_r (2)" in sample.notes[-1]


def test_sentinels_depend_on_the_column():
    values = [-1.0, -0.5, 99.0, -9999.0, 99999.0]
    columns = dict.fromkeys(["SPREAD_MODEL", "FLUX_RADIUS", "g_r", "flux"], values)
    np.testing.assert_array_equal(
        rows_of(columns, features=list(columns)).features.T,
        [
            [nan, -0.5, nan, nan, nan],
            [nan] * 5,
            [-1, -0.5, nan, nan, nan],
            [-1, -0.5, nan, nan, nan],
        ],
    )


def test_magnitudes_without_a_zero_point_are_kept():
    np.testing.assert_array_equal(
        rows_of({"MAG_AUTO": [-12.5, -9.0, 99.0]}).magnitude, [-12.5, -9, nan]
    )


def test_where_masks_magnitudes_but_not_codes_or_redshifts():
    columns = {"MAG_r": [20, -99, 21, 23], "run": [99, 99, 999, 1], "z": [-1e-4, 0.1, 0.0, 0.2]}
    sample = rows_of(columns, where="MAG_r < 22 and run < 1000 and z < 0.001")
    assert len(rows_of(columns, where="z and run")) == 3
    assert sample.rows.tolist() == [0, 2]
    assert sample.dropped == {"failed --where": 2}


@pytest.mark.parametrize(
    ("where", "message"), [("MAG_r", "true or false"), ("MAG_r > 30", "No row passes")]
)
def test_unusable_where(where, message):
    with pytest.raises((OptionError, CatalogError), match=message):
        load(["star", "galaxy"], where=where)


def test_a_baseline_is_a_test_or_a_probability():
    columns = {"p": [0.5, 0.2, -99.0], "type": [6, 3, 3]}
    np.testing.assert_array_equal(rows_of(columns, baseline="p").baseline, [1, 0, nan])
    with pytest.raises(OptionError, match="threshold"):
        rows_of(columns, baseline="type")


def test_words_need_no_mapping_and_other_labels_are_counted():
    loaded = load(["STAR ", "Galaxy", "QSO", "", " star.", "QSO", "-99"])
    assert loaded.labelled.rows.tolist() == [0, 1, 4]
    assert loaded.labelled.is_star.tolist() == [True, False, True]
    assert loaded.labelled.dropped == {"no label": 2, "labelled QSO": 2}
    assert loaded.unlabelled.rows.tolist() == [3, 6]
    assert names(loaded.left_out.label) == ["QSO", "QSO"]


@pytest.mark.parametrize(
    ("labels", "options", "is_star"),
    [
        ([1, 0, 2], {"star": 1, "galaxy": 0}, [True, False]),
        ([1.0, -1.0, nan], {"star": "+1", "galaxy": "-1.0"}, [True, False]),
        (MaskedColumn([6, 3, 3], mask=[0, 1, 0]), {"star": [6], "galaxy": "3,4"}, [True, False]),
        ([True, False], {"star": "true", "galaxy": "F"}, [True, False]),
        (["qso", "star", "galaxy"], {"star": "STAR,QSO"}, [True, True, False]),
    ],
)
def test_mapped_labels(labels, options, is_star):
    assert load(labels, **options).labelled.is_star.tolist() == is_star


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([1, 0, 0], {}, r"0 \(2\), 1 \(1\).*--star VALUE and --galaxy VALUE"),
        ([1, 0], {"star": 1}, "mean galaxy.*--galaxy VALUE"),
        (["star", "star", ""], {}, "one class only"),
        (["star", "galaxy"], {"where": "MAG_r < 20.5"}, "one class only.*--where dropped 1"),
        (["", ""], {}, "No row has a label"),
        (np.arange(2000) / 7, {}, "does not hold classes"),
        ([1, 0], {"star": "1", "galaxy": "0,1.0"}, "both --star and --galaxy"),
    ],
)
def test_unusable_labels(labels, options, message):
    with pytest.raises((OptionError, CatalogError), match=message):
        load(labels, **options)


def test_unrecognised_columns_are_refused_only_for_training():
    table, options = (
        Table({"class": ["star", "galaxy"], "x1": [1, 2]}),
        ColumnOptions(label="class"),
    )
    with pytest.raises(CatalogError, match="--magnitudes or --features"):
        load_sample(table, options)
    loaded = load_sample(table, options, extras=["X1 > 1"], training=False)
    assert loaded.labelled.extras["X1 > 1"].tolist() == [0, 1]


def test_fields_combine_and_sort_naturally():
    columns = {"run": [10, 9, 9, 10], "camcol": MaskedColumn([1, 2, 1, 1], mask=[0, 0, 1, 0])}
    field = rows_of(columns, field="run,camcol").field
    assert (field.values, names(field)) == (("9-2", "10-1"), ["10-1", "9-2", None, "10-1"])


@pytest.mark.parametrize("code", [-999.0, np.inf])
def test_positions_wrap_and_lose_their_sentinels(code):
    sample = rows_of({"ra": [-10.0, 370.0, code, 5.0], "dec": [1.0, 2.0, 3.0, -99.0]})
    np.testing.assert_array_equal([sample.ra, sample.dec], [[350, 10, nan, nan], [1, 2, nan, nan]])


def test_formats_and_file_boundaries_do_not_change_a_sample(tmp_path):
    survey = simulate_survey(900, fields=4)
    parts = [tmp_path / f"{start}.csv" for start in (0, 300, 600)]
    for start, path in zip((0, 300, 600), parts, strict=True):
        survey[start : start + 300].write(path)
    options = ColumnOptions(label="true_class")
    whole, split = (load_sample(s, options, most_labelled=40).labelled for s in (survey, parts))
    assert len(whole) == 40
    assert whole.features.flags.f_contiguous
    assert np.all(np.diff(whole.rows) > 0)
    np.testing.assert_array_equal(split.rows, whole.rows)
    np.testing.assert_array_equal(split.features, whole.features)
    assert names(split.field) == list(survey["field"][whole.rows])


def test_a_bounded_sample_is_even():
    rows = load_rows(Table({"MAG_r": np.full(100_000, 20.0)}), ColumnOptions(), most=2000).rows
    assert np.all(np.abs(np.bincount(rows // 25_000) - 500) < 80)


@pytest.mark.parametrize("labels", [[True, False], ["T", "F"], [1.0, 0.0]])
@pytest.mark.parametrize(("star", "galaxy"), [("1", "0"), ("true", "false")])
def test_true_and_one_are_the_same_label(labels, star, galaxy):
    assert load(labels, star=star, galaxy=galaxy).labelled.is_star.tolist() == [True, False]


@pytest.mark.parametrize("kind", [str, "datetime64[s]"])
def test_iso_dates_become_modified_julian_dates(kind):
    nights = np.array(["2000-01-01", "2024-03-09T12:00:00", ""]).astype(kind)
    sample = rows_of({"night": nights}, by="night")
    np.testing.assert_array_equal(sample.extras["night"], [51544, 60378.5, nan])


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["01/02/2024", "F01"], "dates like 2024-03-09"), (["1.5", "oops"], "Row 2 .* not a number")],
)
def test_other_text_cannot_order_the_rows(cells, message):
    with pytest.raises(CatalogError, match=message):
        rows_of({"night": cells}, by="night")
