"""What the two-class estimators share: input checks, labels, weights and prediction."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from sgsep.estimators.training_set import TrainingSet, class_weights

FLOATS = (np.float64, np.float32)


def check_positive(estimator: BaseEstimator, *names: str, whole: bool = False) -> None:
    """Raise unless each named parameter is a finite number above 0."""
    for name in names:
        value = getattr(estimator, name)
        kind = Integral if whole else Real
        check_scalar(value, name, kind, min_val=0, max_val=np.inf, include_boundaries="neither")
        if np.isnan(value):
            raise ValueError(f"{name} must be a number above 0, not NaN.")


def check_share(estimator: BaseEstimator, name: str) -> None:
    check_positive(estimator, name)
    check_scalar(getattr(estimator, name), name, Real, max_val=1)


def warn_unconverged(estimator: BaseEstimator, reached: str) -> None:
    warnings.warn(
        f"{type(estimator).__name__} did not converge: {reached}. "
        "Scale the features, lower C, or raise max_iter or tol.",
        ConvergenceWarning,
        stacklevel=3,
    )


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose `expansion_`, a function of rows, is positive for `classes_[1]`."""

    expansion_: Any
    class_weight: Any = None

    def _set_classes(self, labels: np.ndarray) -> None:
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(self.classes_)} classes."
            )
        if len(self.classes_) < 2:
            raise ValueError("Two classes are needed, but y has only one class.")

    def _training_set(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> TrainingSet:
        rows, labels = validate_data(self, X, y, dtype=FLOATS)
        self._set_classes(labels)
        weights = _check_sample_weight(
            sample_weight, rows, dtype=np.float64, ensure_non_negative=True
        )
        positive = (labels != self.classes_[0]).astype(np.intp)
        if not np.bincount(positive, weights, minlength=2).all():
            raise ValueError("Two classes are needed, but only one class has any weight in y.")
        factors = class_weights(self.class_weight, self.classes_, positive, weights)
        if not np.all(factors > 0):
            raise ValueError(f"Class weights must be above 0, not {factors.tolist()}.")
        return TrainingSet.of(rows, 2.0 * positive - 1, weights, factors)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The signed score of each row: positive for `classes_[1]`."""
        check_is_fitted(self)
        return self.expansion_(validate_data(self, X, dtype=FLOATS, reset=False))

    def predict(self, X: ArrayLike) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
