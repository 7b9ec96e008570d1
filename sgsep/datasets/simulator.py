"""A toy imaging survey with known classes, under SExtractor's column names.

It works on catalog values, not pixels. The numbers are plausible for a ground-based survey to
i = 24.5 and describe no real one.
"""

import numpy as np
from astropy.table import Table

from sgsep.columns.labels import Truth
from sgsep.errors import OptionError

BANDS = "ugriz"
DEPTH_AGAINST_I = (0.0, 0.7, 0.4, 0.0, -0.9)
BRIGHTEST_MAGNITUDE = 16.5
PIXEL_ARCSEC = 0.2
NIGHTS = 12
SEEING_JUMP = 1.4
MOST_ROWS = 30_000_000
MOST_FIELDS = 10_000
NOT_DETECTED = 99.0

# Each band's magnitude minus i, along a one-parameter track from blue objects to red ones.
STAR_TRACK = (
    (1.3, 2.4, 3.7, 4.6, 5.6),
    (0.35, 0.85, 1.5, 2.1, 3.0),
    (0.1, 0.25, 0.45, 0.75, 1.5),
    (0.0, 0.0, 0.0, 0.0, 0.0),
    (0.0, -0.1, -0.25, -0.4, -0.8),
)
GALAXY_TRACK = (
    (0.6, 1.2, 1.8, 2.5, 3.8),
    (0.3, 0.75, 1.3, 1.8, 2.4),
    (0.15, 0.35, 0.55, 0.8, 0.9),
    (0.0, 0.0, 0.0, 0.0, 0.0),
    (-0.1, -0.2, -0.3, -0.4, -0.45),
)
# Nearly flat, until hydrogen along the way absorbs the bluest bands of the most distant.
QUASAR_TRACK = (
    (0.2, 0.35, 0.55, 0.9, 2.6),
    (0.05, 0.15, 0.3, 0.4, 0.7),
    (0.0, 0.05, 0.15, 0.2, 0.15),
    (0.0, 0.0, 0.0, 0.0, 0.0),
    (0.0, -0.05, -0.1, -0.15, -0.05),
)
# By class code: galaxies, stars and quasars. Counts rise by so many dex a magnitude.
TRACKS = (GALAXY_TRACK, STAR_TRACK, QUASAR_TRACK)
COUNT_SLOPES = np.array([0.3, 0.08, 0.25], np.float32)
COLOUR_SCATTERS = np.array([0.1, 0.03, 0.08], np.float32)


def simulate_survey(
    rows: int,
    *,
    fields: int = 10,
    star_fraction: float = 0.2,
    quasar_fraction: float = 0.0,
    labelled_fraction: float = 0.3,
    labels_to: float | None = None,
    seeing_jump_night: int | None = None,
    seed: int = 0,
) -> Table:
    """Draw `rows` objects from one-degree fields, each with its own seeing and depth.

    `true_class` is "star", "galaxy" or "quasar" for a random `labelled_fraction`, else blank.
    With `labels_to`, only rows whose measured i is brighter than that can have one.
    Every field is visited on nights 1 to 12. From `seeing_jump_night` on, seeing is 40% worse.
    """
    _check_range("rows", rows, 1, MOST_ROWS)
    _check_range("fields", fields, 1, MOST_FIELDS)
    _check_range("the star fraction", star_fraction, 0, 1)
    _check_range("the quasar fraction", quasar_fraction, 0, 1)
    _check_range("the fraction of stars and quasars", star_fraction + quasar_fraction, 0, 1)
    _check_range("the labelled fraction", labelled_fraction, 0, 1)
    _check_range("the labels' limit", labels_to or 0, 0, 40)
    _check_range("the seed", seed, 0, 2**32 - 1)
    rng = np.random.default_rng(seed)
    field = np.sort(rng.integers(fields, size=rows, dtype=np.int16))
    night = rng.integers(1, NIGHTS + 1, size=rows, dtype=np.int16)
    seeing = rng.uniform(0.65, 1.05, fields).astype(np.float32)[field]
    depth = rng.uniform(24.2, 24.8, fields).astype(np.float32)[field]
    if seeing_jump_night is not None:
        _check_range("the night of the seeing jump", seeing_jump_night, 2, NIGHTS)
        seeing[night >= seeing_jump_night] *= SEEING_JUMP

    lot = rng.random(rows)
    classes = (lot < star_fraction).astype(np.int8)
    classes[lot >= 1 - quasar_fraction] = Truth.QUASAR
    magnitude = _true_magnitudes(classes, depth, rng)
    broadening = _broadening(classes, magnitude, seeing, rng)
    # An extended source spreads its light over more sky noise.
    depth -= 1.25 * np.log10(broadening)
    class_code = np.where(rng.random(rows) < labelled_fraction, 1 + classes, 0)
    columns = {
        "NUMBER": np.arange(1, rows + 1, dtype=np.int32),
        **_positions(field, fields, rng),
        "field": np.array([f"F{number + 1:02}" for number in range(fields)])[field],
        "night": night,
        **_photometry(classes, magnitude, depth, rng),
        **_morphology(broadening, seeing, _signal_to_noise(magnitude, depth), rng),
    }
    if labels_to is not None:
        class_code[columns["MAG_i"] >= labels_to] = 0
    columns["true_class"] = np.array(["", "galaxy", "star", "quasar"])[class_code]
    return Table(columns, meta={"SIMULATED": True}, copy=False)


def split_truth(survey: Table, *, seed: int = 0) -> tuple[Table, Table]:
    """The survey without its labels, and the labels as a table with astrometry of its own."""
    rows = np.flatnonzero(survey["true_class"] != "")
    offsets = np.random.default_rng(seed).normal(0, 0.1 / 3600, (2, len(rows)))
    truth = {
        "ra": np.round(survey["ALPHA_J2000"][rows] + offsets[0], 6) % 360,
        "dec": np.round(survey["DELTA_J2000"][rows] + offsets[1], 6),
        "true_class": survey["true_class"][rows],
    }
    photometry = survey.copy(copy_data=False)
    photometry.remove_column("true_class")
    return photometry, Table(truth, meta=survey.meta)


def _check_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise OptionError(f"Cannot simulate: {name} must be from {lowest} to {highest:,}.")


def _noise(rows: int, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal(rows, dtype=np.float32)


def _signal_to_noise(magnitude: np.ndarray, depth: np.ndarray) -> np.ndarray:
    return 7 * 10 ** (0.4 * (depth - magnitude))


def _positions(field: np.ndarray, fields: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Fields tile a stripe on the equator that crosses RA 0."""
    length = min(fields, 300)
    ra = field % length + rng.random(len(field)) - length / 2
    dec = field // length + rng.random(len(field)) - 0.5
    return {"ALPHA_J2000": np.round(ra % 360, 6) % 360, "DELTA_J2000": np.round(dec, 6)}


def _true_magnitudes(
    classes: np.ndarray, depth: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Power-law counts down to the field's limit. Galaxies outnumber stars ever more."""
    slope = COUNT_SLOPES[classes]
    growth = 10 ** (slope * (depth - BRIGHTEST_MAGNITUDE))
    share = rng.random(len(depth), dtype=np.float32)
    return BRIGHTEST_MAGNITUDE + np.log10(1 + share * (growth - 1)) / slope


def _broadening(
    classes: np.ndarray, magnitude: np.ndarray, seeing: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Observed size over the PSF's. Galaxies shrink with magnitude; 2% of points are pairs."""
    rows = len(classes)
    galaxy_radius = 10 ** (-0.13 * (magnitude - 20) + 0.2 * _noise(rows, rng))
    pair_radius = np.float32(0.3) * (rng.random(rows, dtype=np.float32) < 0.02)
    radius = np.where(classes == Truth.GALAXY, galaxy_radius, pair_radius)
    return np.hypot(1, radius / (0.6 * seeing))


def _photometry(
    classes: np.ndarray, magnitude: np.ndarray, depth: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    rows = len(classes)
    # Faint stars are mostly red dwarfs, and faint galaxies mostly blue.
    faintness = (magnitude - BRIGHTEST_MAGNITUDE) / 8
    redness = rng.random(rows) ** np.choose(
        classes, [0.5 + faintness, 1.2 - 0.7 * faintness, np.float32(1)]
    )
    knots = np.linspace(0, 1, len(STAR_TRACK[0]))
    columns = {}
    for band, deeper, *tracks in zip(BANDS, DEPTH_AGAINST_I, *TRACKS, strict=True):
        colour = np.empty(rows, np.float32)
        for code, track in enumerate(tracks):
            colour[classes == code] = np.interp(redness[classes == code], knots, track)
        scatter = COLOUR_SCATTERS[classes] * (2 if band == "u" else 1)
        limit = depth + deeper
        true_magnitude = magnitude + colour + scatter * _noise(rows, rng)
        flux = _signal_to_noise(true_magnitude, limit) + _noise(rows, rng)
        measured = limit - 2.5 * np.log10(np.maximum(flux, 1) / 7)
        columns[f"MAG_{band}"] = np.where(flux > 1, measured.round(3), NOT_DETECTED)
    return columns


def _morphology(
    broadening: np.ndarray,
    seeing: np.ndarray,
    signal_to_noise: np.ndarray,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    rows = len(seeing)
    error = np.hypot(0.02, 0.9 / signal_to_noise)
    log_size = np.log(broadening) + error * _noise(rows, rng)
    # The FWHM follows the core, so it grows more slowly than the half-light radius.
    log_width = 0.85 * log_size + np.hypot(0.03, error) * _noise(rows, rng)
    # Stands in for a pipeline's own class: it knows the seeing and sees one size.
    stellarity = 0.5 + 0.5 * np.tanh((0.08 - log_size) / (2 * error))
    return {
        "FLUX_RADIUS": (0.6 * seeing / PIXEL_ARCSEC * np.exp(log_size)).round(3),
        "FWHM_IMAGE": (seeing / PIXEL_ARCSEC * np.exp(log_width)).round(3),
        "CLASS_STAR": stellarity.round(3),
    }
