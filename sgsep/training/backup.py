"""The scorer for rows that lack a band or another input, or their field's seeing.

A gap may say that an object is faint, or only that nobody looked. The training rows keep their own
gaps and are given random ones too, so the machine weighs the two causes.
"""

from dataclasses import replace

import numpy as np

from sgsep.columns.bands import split_band
from sgsep.columns.missing import NOT_DETECTED, is_not_detected
from sgsep.estimators.compact import CompactSVM
from sgsep.expressions import parse
from sgsep.features.recipe import FeatureRecipe
from sgsep.features.sample import Sample
from sgsep.features.scaling import Scaling
from sgsep.features.subsample import draw_both_classes
from sgsep.model.scorer import Calibration, Scorer, are_common
from sgsep.morphology.seeing import Seeing

_MOST_ROWS = 150_000
_MEMBERS = 2
_SHARE_UNCORRECTED = 0.25
# Ten copies of a row make the machine too sure. By log-loss on simulated held-out rows.
_SLOPES = ((3, 10), (1.0, 0.75))
# Some catalogs write 99 where a band was not observed, so that code is good evidence but no proof.
_SHARE_MISCODED = 0.3
# Rows that lose nothing, a column, a band, two bands, several columns, and all of one kind. Errors
# on CFHTLenS, S-PLUS and Pan-STARRS1 hardly depend on these.
_SHARES_OF_GAPS = (0.15, 0.1, 0.2, 0.2, 0.2, 0.15)


def fit_backup(
    sample: Sample,
    rows: np.ndarray,
    is_star: np.ndarray,
    weights: np.ndarray,
    seeing: Seeing | None,
    *,
    seed: int,
) -> Scorer:
    """A compact machine trained on `rows`, from which catalog columns were removed at random."""
    rng, kinds = np.random.default_rng(seed), sample.recipe.kinds
    chosen = draw_both_classes(is_star, _MOST_ROWS, seed=seed)
    # Few rows cannot show every gap, so each is used several times, with different ones.
    copies = np.clip(15_000 / len(chosen), 3, 10)
    chosen = np.resize(chosen, min(round(copies * len(chosen)), _MOST_ROWS))
    features = sample.features[rows[chosen]]
    gaps = _random_gaps(sample.recipe, len(features), rng)
    if seeing and sample.seeing is not None:
        ratios, lost = sample.seeing[rows[chosen]], rng.random(len(features)) < _SHARE_UNCORRECTED
        features[lost] = seeing.corrected(features[lost], 1 / ratios[lost])
        # Most rows of an unmeasured field lack nothing else.
        gaps[lost & (rng.random(len(features)) < 0.7)] = False
        features = np.column_stack([features, lost | np.isnan(ratios[:, 0])])
        kinds, gaps = (*kinds, "other"), np.column_stack([gaps, np.zeros(len(gaps), bool)])
    scaling = Scaling.fit(features, kinds, gaps=np.arange(len(kinds)) < len(sample.recipe.kinds))
    coded = are_common(is_not_detected(sample.features[rows]))
    scaling = replace(scaling, undetected=np.flatnonzero(coded))
    miscoded = rng.random((len(features), 1)) < _SHARE_MISCODED
    features = np.where(gaps, np.where(miscoded, NOT_DETECTED, np.float32("nan")), features)
    machine = CompactSVM(n_members=_MEMBERS, random_state=seed)
    machine.fit(scaling.apply(features), is_star[chosen], weights[chosen])
    calibration = Calibration(slope=float(np.interp(copies, *_SLOPES)))
    return Scorer(scaling, machine.expansion_, calibration)


def _random_gaps(recipe: FeatureRecipe, rows: int, rng: np.random.Generator) -> np.ndarray:
    """Which features each row loses. A lost column takes with it all that is made from it."""
    uses = np.array([[c in parse(name).columns for name in recipe.names] for c in recipe.columns])
    kinds = np.array(recipe.kinds)
    of_a_kind = np.array([uses[:, kinds == kind].any(axis=1) for kind in np.unique(kinds)])
    named = [split_band(name).band or name for name in recipe.columns]
    bands = np.unique(named, return_inverse=True)[1]
    one = np.eye(len(uses), dtype=bool)[rng.integers(len(uses), size=rows)]
    first, second = (bands == rng.choice(np.unique(bands), (rows, 1)) for _ in range(2))
    several = rng.random((rows, len(uses))) < rng.uniform(0, 0.8, (rows, 1))
    whole_kind = of_a_kind[rng.integers(len(of_a_kind), size=rows)]
    way = rng.choice(len(_SHARES_OF_GAPS), rows, p=_SHARES_OF_GAPS)
    ways = np.stack([np.zeros_like(one), one, first, first | second, several, whole_kind])
    return ways[way, np.arange(rows)] @ uses.astype(np.float32) > 0
