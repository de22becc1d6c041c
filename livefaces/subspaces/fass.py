"""Facial attribute-specific subspaces with the minimum reconstruction error rule (Shan et al., 2002)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from livefaces.subspaces.reconstruction import Subspaces, principal_axes


class FASS(ClassifierMixin, BaseEstimator):
    """One principal subspace per class; a sample belongs to the class that reconstructs it best.

    Parameters
    ----------
    n_components : The size of each subspace. At 0 this is the nearest-mean rule; near the number of features
        every class reconstructs everything, so at least one direction is always left out.
    whiten : None for the paper's method. Otherwise features are first whitened by the pooled within-class
        covariance, shrunk towards a sphere by this share (0 to 1). Near 0, noise directions are blown up.
    apart : Whether to keep every subspace at right angles to the differences between the classes' means. Where
        classes shade into each other, as ages do, the main variation within one otherwise reconstructs the next.

    Attributes
    ----------
    classes_ : (n_classes,)
    whitening_ : (n_features, n_features), or None
    means_ : (n_classes, n_features), after whitening
    bases_ : (n_classes, n_components, n_features). Rows are orthonormal; those beyond a class's rank are zero.
    """

    def __init__(self, n_components: int = 10, whiten: float | None = None, apart: bool = False) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.apart = apart

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.n_components < 0 or not (self.whiten is None or 0 < self.whiten <= 1):
            raise ValueError("n_components must not be negative, and whiten must be None or in (0, 1].")
        samples, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        groups = [samples[labels == label] for label in self.classes_]
        self.whitening_ = None if self.whiten is None else within_class_whitening(groups, self.whiten)
        size = min(self.n_components, samples.shape[1] - 1)
        groups = [self._whitened(group) for group in groups]
        subspaces = Subspaces.fit(_flattened_between(groups) if self.apart else groups, size)
        self.means_, self.bases_ = subspaces.means, subspaces.bases
        return self

    def reconstruction_error(self, X: ArrayLike) -> np.ndarray:
        """(n_samples, n_classes): the distance from each class's subspace.

        Fitted on faces as a single class, this is the paper's distance from face space: the smaller, the more
        face-like the pattern.
        """
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float64, reset=False)
        return Subspaces(self.means_, self.bases_).errors(self._whitened(samples))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Higher is likelier: (n_samples, n_classes), or (n_samples,) for the second of two classes."""
        errors = self.reconstruction_error(X)
        return errors[:, 0] - errors[:, 1] if len(self.classes_) == 2 else -errors

    def predict(self, X: ArrayLike) -> np.ndarray:
        nearest = self.reconstruction_error(X).argmin(axis=1)
        return self.classes_[nearest]

    def __sklearn_tags__(self):  # type: ignore[no-untyped-def]
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on scikit-learn's two-feature test data, lines cross
        return tags

    def _whitened(self, samples: np.ndarray) -> np.ndarray:
        return samples if self.whitening_ is None else samples @ self.whitening_


def _flattened_between(groups: list[np.ndarray]) -> list[np.ndarray]:
    """Each group about its own mean, without its variation along the directions in which the means differ."""
    means = np.array([group.mean(axis=0) for group in groups])
    _, between = principal_axes(means, len(means) - 1)
    return [group - (group - mean) @ between.T @ between for group, mean in zip(groups, means, strict=True)]


def within_class_whitening(groups: list[np.ndarray], shrinkage: float) -> np.ndarray:
    """The symmetric inverse square root of the pooled within-class covariance, shrunk towards a sphere."""
    residuals = np.vstack([group - group.mean(axis=0) for group in groups])
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    sphere = variances.mean() or 1.0  # zero when each class is one point
    return axes / np.sqrt((1 - shrinkage) * variances.clip(0) + shrinkage * sphere) @ axes.T
