import healpy
import numpy as np
import pytest

from sgsep.solvers.healpix import nested_pixels


@pytest.mark.parametrize("nside", [1, 8, 256])
def test_pixels_are_those_of_healpy(nside):
    rng = np.random.default_rng(0)
    edges = np.meshgrid([0, 1e-9, 90, 123.4, 180, 360 - 1e-9, 360], [-90, -60, -1, 0.01, 70, 90])
    ra = np.r_[rng.uniform(0, 360, 200_000), edges[0].ravel()]
    dec = np.r_[rng.uniform(-90, 90, 200_000), edges[1].ravel()]
    expected = healpy.ang2pix(nside, ra, dec, nest=True, lonlat=True)
    np.testing.assert_array_equal(nested_pixels(ra, dec, nside), expected)


def test_a_missing_position_has_no_pixel():
    assert nested_pixels(np.array([np.nan, 3]), np.array([1, np.nan]), 8).tolist() == [-1, -1]
