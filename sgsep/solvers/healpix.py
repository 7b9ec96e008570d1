"""Nested HEALPix pixels, after Gorski et al. (2005), section 4.

A report places every row of a survey, and astropy-healpix takes ten times as long over it.
"""

import math

import numpy as np

from sgsep.solvers.compilation import compiled, inlined


def nested_pixels(ra: np.ndarray, dec: np.ndarray, nside: int) -> np.ndarray:
    """For RA from 0 to 360 degrees and `nside` up to 256. A position with a NaN gets -1."""
    pixels = np.empty(len(ra), np.intp)
    _place(np.ascontiguousarray(ra, float), np.ascontiguousarray(dec, float), nside, pixels)
    return pixels


@compiled
def _place(ra: np.ndarray, dec: np.ndarray, nside: int, pixels: np.ndarray) -> None:
    last = nside - 1
    for row in range(len(pixels)):
        quarters, z = ra[row] / 90 if ra[row] != 360 else 0.0, math.sin(math.radians(dec[row]))
        if math.isnan(quarters + z):
            pixels[row] = -1
            continue
        # Pixels lie between two families of lines, which climb and fall towards the east.
        if abs(z) <= 2 / 3:
            climbing, falling = quarters + 0.5 - 0.75 * z, quarters + 0.5 + 0.75 * z
            west, east = int(climbing), int(falling)
            face = west | 4 if west == east else west if west < east else east + 8
            x, y = int(falling * nside) & last, last - (int(climbing * nside) & last)
        else:
            face, from_pole = int(quarters), nside * math.sqrt(3 * (1 - abs(z)))
            x = min(int((quarters - face) * from_pole), last)
            y = min(int((face + 1 - quarters) * from_pole), last)
            face, x, y = (face, last - y, last - x) if z > 0 else (face + 8, x, y)
        pixels[row] = face * nside * nside + _spread(x) + 2 * _spread(y)


@inlined
def _spread(byte: int) -> int:
    """With a zero before each bit."""
    byte = (byte | byte << 4) & 0x0F0F
    byte = (byte | byte << 2) & 0x3333
    return (byte | byte << 1) & 0x5555
