"""Regularised canonical correlation analysis (Hu et al., 2013, section 2.1)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from livefaces.subspaces.reconstruction import unit_length


class CCA(TransformerMixin, BaseEstimator):
    """Pairs of directions along which two views of the same samples agree most.

    Parameters
    ----------
    n_components : How many pairs to keep; fewer are kept when the data's rank is lower.
    regularization : The paper's mu, added to the diagonal of both scatter matrices. With more features than
        samples a tiny value fits the training pairs perfectly and nothing else; a huge one gives PLS.

    Attributes
    ----------
    x_mean_, y_mean_ : (n_x_features,), (n_y_features,)
    x_weights_, y_weights_ : (n_x_features, n_components), (n_y_features, n_components), scaled as in equation 3
    correlations_ : (n_components,), falling
    """

    def __init__(self, n_components: int = 9, regularization: float = 1.0) -> None:
        self.n_components = n_components
        self.regularization = regularization

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`X` is (n_samples, n_x_features) and `y`, the other view, is (n_samples, n_y_features)."""
        if self.n_components < 1 or self.regularization < 0:
            raise ValueError("n_components must be positive, and regularization must not be negative.")
        first, second = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        second = second.reshape(len(second), -1).astype(np.float64)
        self.x_mean_, self.y_mean_ = first.mean(axis=0), second.mean(axis=0)
        x_scores, x_whitening = _whiten(first - self.x_mean_, self.regularization)
        y_scores, y_whitening = _whiten(second - self.y_mean_, self.regularization)
        # Between whitened views, the generalised eigenproblem of equation 4 is a plain SVD.
        x_turn, correlations, y_turn = np.linalg.svd(x_scores.T @ y_scores, full_matrices=False)
        self.x_weights_ = x_whitening @ x_turn[:, : self.n_components]
        self.y_weights_ = y_whitening @ y_turn[: self.n_components].T
        self.correlations_ = correlations[: self.n_components]
        return self

    def transform(self, X: ArrayLike, y: ArrayLike | None = None) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """`X` in the common space (equation 5), and `y` too if given (equation 6)."""
        check_is_fitted(self)
        first = (validate_data(self, X, dtype=np.float64, reset=False) - self.x_mean_) @ self.x_weights_
        if y is None:
            return first
        second = check_array(y, dtype=np.float64, ensure_2d=False)
        return first, (second.reshape(len(second), -1) - self.y_mean_) @ self.y_weights_

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Both views in the common space, as scikit-learn's own CCA gives them. So it can only end a `Pipeline`."""
        return self.fit(X, y).transform(X, y)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The sum of the components' correlations on these samples, which is what `GridSearchCV` maximises."""
        first, second = (unit_length((view - view.mean(axis=0)).T) for view in self.transform(X, y))
        return float(np.vdot(first, second))

    def __sklearn_tags__(self):  # type: ignore[no-untyped-def]
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _whiten(centred: np.ndarray, regularization: float) -> tuple[np.ndarray, np.ndarray]:
    """The samples whitened by (scatter + mu I), and the (n_features, rank) matrix that does it.

    Directions outside the samples' span correlate with nothing, so no features-by-features matrix is needed.
    """
    # Through the smaller of the two scatter matrices, which is several times faster than an SVD of the samples.
    wide = len(centred) < centred.shape[1]
    scatter, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = scatter > scatter[-1] * max(centred.shape) * np.finfo(float).eps
    axes = centred.T @ (vectors[:, kept] / np.sqrt(scatter[kept])) if wide else vectors[:, kept]
    whitening = axes / np.sqrt(scatter[kept] + regularization)
    return centred @ whitening, whitening
