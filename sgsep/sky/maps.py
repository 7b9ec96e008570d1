"""HEALPix maps of ICRS positions, in nested order."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

# Pixels of 14 arcminutes. The whole sky has 786,432, which bounds the memory that a map takes.
FINEST_NSIDE = 256
# HEALPix's own code for a missing value.
_UNSEEN = -1.6375e30


def coarser(pixels: np.ndarray, nside: int) -> np.ndarray:
    """The pixels at `nside` that hold these finest ones."""
    return pixels // (FINEST_NSIDE // nside) ** 2


def pixel_outlines(pixels: np.ndarray, nside: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In degrees: each pixel's RA, and then as [pixel, corner] the offsets from it and the Dec."""
    from astropy_healpix import boundaries_lonlat, healpix_to_lonlat

    middles = healpix_to_lonlat(pixels, nside, order="nested")[0].deg
    ra, dec = (angle.deg for angle in boundaries_lonlat(pixels, 1, nside, order="nested"))
    return middles, ((ra - middles[:, None] + 180) % 360 - 180) * (np.abs(dec) < 90), dec


def write_maps(
    path: Path, nside: int, pixels: np.ndarray, maps: Mapping[str, np.ndarray], comment: str
) -> None:
    """A partial-sky map file, as healpy's `read_map` takes it."""
    from astropy.io import fits

    columns = [fits.Column("PIXEL", "K", array=pixels)]
    columns += [
        fits.Column(name, "D", array=np.nan_to_num(values, nan=_UNSEEN))
        for name, values in maps.items()
    ]
    table = fits.BinTableHDU.from_columns(columns, name="MAPS")
    table.header.update(
        PIXTYPE="HEALPIX",
        ORDERING="NESTED",
        COORDSYS="C",
        NSIDE=nside,
        INDXSCHM="EXPLICIT",
        OBJECT="PARTIAL",
        COMMENT=comment,
    )
    table.writeto(path)
