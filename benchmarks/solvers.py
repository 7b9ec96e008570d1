"""The SVM, the CVM and the default model against their peers, on the same rows and settings."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.svm import SVC
from sklearnex.svm import SVC as IntelSVC
from xgboost import XGBClassifier

from benchmarks.accuracy import reference_trees
from benchmarks.catalogs import LABELS, Rows, labelled, rendered, scaled, simulated
from benchmarks.harness import Comparison, alternating_times, best_time
from sgsep import CompactSVM, CoreVectorMachine, SupportVectorMachine
from sgsep.features.sample import Sample
from sgsep.training.fitting import TrainingSide
from sgsep.training.options import TrainingOptions

SETTINGS = {"C": 10, "gamma": "auto", "tol": 1e-3}
SCORED_ROWS, SVM_SCORED_ROWS = 200_000, 30_000


def cases() -> Iterator[Comparison]:
    samples = {name: labelled(name) for name in LABELS}
    made_up = {"rendered (simulated)": rendered(), "simulated, 2,000 rows": simulated(2000)}
    for data, sample in (samples | made_up).items():
        yield from _against_intel(data, sample)
        yield from _against_libsvm(data, sample)
    for data, sample in samples.items():
        yield from _default_model(data, sample)
    yield from _scoring("sdss_ugriz, three classes", labelled("sdss_ugriz", quasar=()))


def _split(sample: Sample) -> tuple[Rows, Rows]:
    """Nine tenths to fit, and one to test."""
    (X, y), tested = scaled(sample), np.arange(len(sample)) % 10 == 0
    return (X[~tested], y[~tested]), (X[tested], y[tested])


def _against_intel(data: str, sample: Sample) -> Iterator[Comparison]:
    (X, y), _ = _split(sample)
    pair = SupportVectorMachine(**SETTINGS), IntelSVC(**SETTINGS)
    ours, theirs = (best_time(partial(model.fit, X, y)) for model in pair)
    yield Comparison("SVM fit", data, ours, "scikit-learn-intelex", theirs)
    rows = X[:SVM_SCORED_ROWS]
    ours, theirs = (best_time(partial(model.decision_function, rows)) for model in pair)
    yield Comparison("SVM scoring", data, ours, "scikit-learn-intelex", theirs)


def _against_libsvm(data: str, sample: Sample) -> Iterator[Comparison]:
    training, test = _split(sample)
    svm, cvm, libsvm = (kind(**SETTINGS) for kind in (SupportVectorMachine, CoreVectorMachine, SVC))
    svm_seconds, cvm_seconds, theirs = (
        best_time(partial(model.fit, *training)) for model in (svm, cvm, libsvm)
    )
    dual = libsvm.dual_coef_[0]
    margins = libsvm.decision_function(libsvm.support_vectors_) - libsvm.intercept_
    difference = abs(svm.dual_objective_ / (np.abs(dual).sum() - dual @ margins / 2) - 1)
    note = f"dual objectives differ by {difference:.0e}"
    yield Comparison("SVM fit", data, svm_seconds, "scikit-learn SVC", theirs, note)
    note = f"accuracy {cvm.score(*test):.2%} against {libsvm.score(*test):.2%}"
    yield Comparison("CVM fit", data, cvm_seconds, "scikit-learn SVC", theirs, note)


def _default_model(data: str, sample: Sample) -> Iterator[Comparison]:
    X, y, trees = sample.features, sample.is_star, reference_trees()
    ours = best_time(lambda: CompactSVM().fit(*scaled(sample)))
    theirs = best_time(partial(trees.fit, X, y))
    yield Comparison("CompactSVM fit, with scaling", data, ours, "LightGBM reference", theirs)
    yield from _scoring(data, sample, trees)


def _scoring(data: str, sample: Sample, trees: Any = None) -> Iterator[Comparison]:
    """Against XGBoost with as many classes, and against any fitted `trees`."""
    X, y = sample.features, sample.classes
    model = TrainingSide(sample, TrainingOptions()).fit().separator
    many = sample.take(np.arange(SCORED_ROWS) % len(sample))
    rows, boosted = np.ascontiguousarray(many.features), XGBClassifier().fit(X, y)
    ours, theirs = alternating_times(
        partial(model.decide, many.features, many.magnitude), partial(boosted.predict_proba, rows)
    )
    job = "Scoring 200,000 rows, with scaling and flags"
    yield Comparison(job, data, ours, "default XGBoost", theirs)
    if trees is not None:
        theirs = best_time(partial(trees.predict_proba, rows))
        yield Comparison(job, data, ours, "LightGBM reference", theirs)
