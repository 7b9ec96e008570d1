"""How much the error rate rises when one catalog column is shuffled. It is only ever reported.

Every feature that is made from the column is computed anew, or a magnitude's colours would still
tell the model what it was.
"""

from dataclasses import dataclass, replace

import numpy as np

from sgsep.catalog.block import Categories
from sgsep.expressions import parse, term
from sgsep.features.sample import Sample
from sgsep.features.subsample import evenly_spaced
from sgsep.model.separator import Separator
from sgsep.solvers.threads import map_threads

_MOST_ROWS = 4000


def input_importance(model: Separator, held: Sample, *, seed: int) -> dict[str, float]:
    held = held.take(evenly_spaced(len(held), _MOST_ROWS))
    shuffled = held.take(np.random.default_rng(seed).permutation(len(held)))
    expressions = list(map(parse, held.recipe.names))

    def error(features: np.ndarray) -> float:
        assigned = model.decide(features, held.magnitude, held.seeing).assigned
        return float(np.mean(assigned != held.classes))

    empty = np.isnan(held.features).all(axis=1, keepdims=True)

    def error_without(name: str) -> float:
        source, features = _Inputs(_with_one_from(shuffled, name, held)), held.features.copy("F")
        for column, expression in zip(features.T, expressions, strict=True):
            if name in expression.terms:
                column[:] = expression.evaluate(source)
        features[np.isinf(features) | empty] = np.nan
        return error(features)

    names = dict.fromkeys(name for each in expressions for name in each.terms)
    rises = np.array(map_threads(error_without, names)) - error(held.features)
    return dict(zip(names, rises.tolist(), strict=True))


def _with_one_from(other: Sample, name: str, sample: Sample) -> Sample:
    def mixed(ours: dict, theirs: dict) -> dict:
        return {key: theirs[key] if key == name else values for key, values in ours.items()}

    inputs, spelled = mixed(sample.inputs, other.inputs), mixed(sample.spelled, other.spelled)
    return replace(sample, inputs=inputs, spelled=spelled)


@dataclass(frozen=True)
class _Inputs:
    """A sample's raw columns, as a source for expressions."""

    sample: Sample

    def __len__(self) -> int:
        return len(self.sample)

    def numbers(self, name: str, element: int | None = None) -> np.ndarray:
        return self.sample.inputs[term(name, element)]

    def text(self, name: str, element: int | None = None) -> Categories:
        return self.sample.spelled[term(name, element)]
