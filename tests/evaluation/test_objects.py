import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from scipy.sparse.csgraph import connected_components

from sgsep.columns.options import ColumnOptions
from sgsep.evaluation.holdout import choose_holdout, separate_catalog_holdout
from sgsep.evaluation.objects import object_numbers
from sgsep.features.loading import load_rows

PLACE = ["ra", "dec"]
BANDS = ["mag_g", "mag_r", "mag_i"]


def sky(rows=600, seed=0, **columns):
    random = np.random.default_rng(seed)
    values = np.c_[
        150 + random.random(rows), random.random(rows), random.uniform(16, 23, (rows, 3))
    ]
    return pd.DataFrame(values, columns=PLACE + BANDS).assign(**columns)


def revisited(frame, seed):
    noise = np.random.default_rng(seed).normal(size=(len(frame), 5)) * [3e-5, 3e-5, *[0.01] * 3]
    return frame.assign(**dict((frame[PLACE + BANDS] + noise).items()), field=seed)


def load(*frames):
    return load_rows(pd.concat(frames), ColumnOptions(), raw=True)


@pytest.mark.parametrize(("ra", "dec"), [(0.0, 0.0), (40.0, 89.99)])
def test_objects_agree_with_astropy_across_ra_zero_and_at_the_pole(ra, dec):
    east, north = np.random.default_rng(1).uniform(-0.006, 0.006, (2, 300))
    frame = sky(300, ra=(ra + east / np.cos(np.radians(dec))) % 360, dec=dec + north)
    points = SkyCoord(frame.ra, frame.dec, unit="deg")
    expected = connected_components(points[:, None].separation(points).arcsec <= 1)[1]
    assert expected.max() < 250
    np.testing.assert_array_equal(object_numbers(load(frame)), expected)


@pytest.mark.parametrize(
    "copy",
    [
        lambda frame: revisited(frame, 1),
        lambda frame: frame.round(3),
        lambda frame: frame.drop(columns=PLACE),
        lambda frame: frame.drop(columns=PLACE).round(2),
        lambda frame: frame.drop(columns=PLACE).map(lambda value: float(f"{value:g}")),
        lambda frame: frame.assign(ra=0.0, dec=0.0),
    ],
)
def test_a_test_catalog_is_recognised_however_it_was_saved(copy):
    training = sky()
    holdout = separate_catalog_holdout(load(copy(training[:100]), copy(sky(seed=2))))
    repeated = holdout.withheld(load(training))[0]
    assert repeated[:100].all()
    assert repeated[100:].sum() <= 1


def test_without_positions_ids_count_only_if_their_rows_are_alike():
    first, other = (sky(seed=seed, id=np.arange(600), field=seed) for seed in (0, 2))
    again = load(*(frame.drop(columns=PLACE) for frame in (first, revisited(first, 1))))
    np.testing.assert_array_equal(object_numbers(again), np.tile(np.arange(600), 2))
    tiles = load(*(frame.drop(columns=PLACE) for frame in (first, other)))
    np.testing.assert_array_equal(object_numbers(tiles), np.arange(1200))


def test_fields_that_cover_the_same_sky_are_cut_by_position():
    holdout = choose_holdout(load(*(revisited(sky(), seed) for seed in (1, 2, 3))), seed=0)
    assert np.ptp(holdout.regions.codes.reshape(3, -1), axis=0).max() == 0
    assert np.bincount(holdout.regions.codes).tolist() == [360] * 5
    assert "repeat one another's objects" in holdout.description


@pytest.mark.parametrize("fields", [["a"], ["a", "b", "c"]])
@pytest.mark.parametrize("odd", [None, "tiny"])
def test_a_few_odd_field_cells_leave_the_blocks_balanced(fields, odd):
    frame = sky().sort_values("ra", ignore_index=True)
    frame["field"] = np.repeat(fields, 600 // len(fields))
    frame.loc[::50, "field"] = odd
    sizes = np.bincount(choose_holdout(load(frame), seed=0).regions.codes)
    assert sizes.max() < 1.1 * sizes.min()


def test_blocks_that_cannot_be_balanced_say_why():
    frame = sky(field=np.arange(600) < 12).drop(columns=PLACE)
    assert "from 12 to 588 rows, because fields" in choose_holdout(load(frame), seed=0).description


@pytest.mark.parametrize("unit", ["region", "field", "nothing"])
def test_further_rows_get_the_region_that_they_lie_in(unit):
    def strips(seed):
        frame = sky(seed=seed).assign(dec=lambda frame: frame.dec / 1000)
        return frame.assign(**{unit: (frame.ra % 1 * 5).astype(int)})

    labelled, further = strips(0), strips(1)
    holdout = choose_holdout(load(labelled), seed=0)
    spans = labelled.ra.groupby(holdout.regions.codes).agg(["min", "max"]).to_numpy()
    withheld = holdout.withheld(load(further))
    for region, (low, high) in enumerate(spans):
        inside = further.ra.between(low + 1e-3, high - 1e-3)
        assert inside.sum() > 80
        assert withheld[region, inside].all() and withheld[:, inside].sum() == inside.sum()


def test_further_rows_that_cannot_be_placed_are_known_only_as_copies():
    labelled = sky(field=np.arange(600) % 2).drop(columns=PLACE)
    holdout = choose_holdout(load(labelled), seed=0)
    further = pd.concat([labelled[:2], sky(2, seed=1).drop(columns=PLACE)]).assign(field=7)
    regions = [np.flatnonzero(row).tolist() for row in holdout.withheld(load(further)).T]
    assert regions == [*holdout.regions.codes[:2, None].tolist(), [], []]
