"""Makeup-robust verification of pairs: CCA, then an SVM (Hu et al., 2013, section 2.2)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted, validate_data

from livefaces.subspaces.cca import CCA


class PairVerifier(ClassifierMixin, BaseEstimator):
    """Says whether two vectors are of the same person.

    Each row of `X` is a pair: the bare face's features, then the other face's. `y` is 1 for the same person and
    0 otherwise. CCA is fitted on the true pairs; the SVM on z = x - y in the common space (equation 8). Its kernel
    is radial, because both classes are centred on zero and no plane parts them.

    Parameters
    ----------
    n_components, regularization : As in `CCA`.
    C : The SVM's penalty on training errors.

    Attributes
    ----------
    cca_ : The fitted `CCA`.
    svm_ : The fitted scaler and SVM.
    """

    def __init__(self, n_components: int = 9, regularization: float = 1.0, C: float = 1.0) -> None:
        self.n_components = n_components
        self.regularization = regularization
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        pairs, same = validate_data(self, X, y, dtype=np.float64)
        self.classes_ = np.unique(same)
        if pairs.shape[1] % 2 or self.classes_.tolist() != [0, 1]:
            raise ValueError("Each row must hold two vectors of one length, and y both 0 and 1.")
        self.cca_ = CCA(self.n_components, self.regularization).fit(*np.hsplit(pairs[same == 1], 2))
        self.svm_ = make_pipeline(StandardScaler(), SVC(C=self.C)).fit(self._differences(pairs), same)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """(n_pairs,): above zero for the same person."""
        check_is_fitted(self)
        return self.svm_.decision_function(self._differences(validate_data(self, X, reset=False)))

    def predict(self, X: ArrayLike) -> np.ndarray:
        same = self.decision_function(X) > 0
        return self.classes_[same.astype(int)]

    def _differences(self, pairs: np.ndarray) -> np.ndarray:
        bare, other = self.cca_.transform(*np.hsplit(pairs, 2))
        return bare - other
