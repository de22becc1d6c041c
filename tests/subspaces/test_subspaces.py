"""The papers' mathematics, against its definitions."""

import numpy as np
import pytest
import scipy.linalg
from faces import orl
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from livefaces import CCA, FASS, PairVerifier

seeds = st.integers(0, 2**32 - 1)


def classes(seed, per_class, features):
    rng = np.random.default_rng(seed)
    labels = np.repeat(["a", "b", "c"], per_class)
    return rng.normal(size=(len(labels), features)) + np.repeat(rng.normal(size=(3, features)), per_class, 0), labels


@given(seeds, st.integers(2, 30), st.integers(2, 30), st.integers(0, 12))
def test_bases_are_orthonormal_up_to_the_rank_and_zero_beyond(seed, per_class, features, size):
    fass = FASS(size).fit(*classes(seed, per_class, features))
    rank = min(size, per_class - 1, features - 1)
    for basis in fass.bases_:
        np.testing.assert_allclose(basis @ basis.T, np.diag(np.arange(len(basis)) < rank), atol=1e-7)


@given(seeds, st.integers(6, 30), st.integers(6, 30), st.integers(0, 4))
def test_reconstruction_error_is_the_papers(seed, per_class, features, size):
    samples, labels = classes(seed, per_class, features)
    probes, before = np.random.default_rng(seed).normal(size=(5, features)) * 3, samples.copy()
    fass = FASS(size).fit(samples, labels)
    expected = []
    for label in fass.classes_:
        own = samples[labels == label]
        leading = np.linalg.eigh(np.cov(own.T))[1][:, ::-1][:, :size]
        difference = probes - own.mean(axis=0)
        expected.append(np.linalg.norm(difference - difference @ leading @ leading.T, axis=1))
    np.testing.assert_allclose(fass.reconstruction_error(probes), np.transpose(expected), atol=1e-6)
    assert (fass.predict(probes) == fass.classes_[np.argmin(expected, axis=0)]).all()
    assert (samples == before).all()


def test_subspaces_that_are_kept_apart_do_not_reconstruct_a_neighbouring_class():
    rng = np.random.default_rng(0)
    along, labels = rng.uniform(0, 2, 400), np.zeros(400)
    labels[along > 1] = 1
    samples = np.column_stack([10 * along, rng.normal(size=(400, 4))])
    plain, apart = (FASS(2, apart=apart).fit(samples, labels) for apart in (False, True))
    np.testing.assert_allclose(apart.bases_ @ (apart.means_[1] - apart.means_[0]), 0, atol=1e-8)
    assert plain.score(samples, labels) < 0.8 and apart.score(samples, labels) > 0.93


def test_whitening_makes_the_pooled_within_class_covariance_the_identity():
    samples, labels = classes(0, 200, 5)
    samples = samples @ np.random.default_rng(1).normal(size=(5, 5))
    fass = FASS(0, whiten=1e-12).fit(samples, labels)
    residuals = samples @ fass.whitening_ - np.repeat(fass.means_, 200, axis=0)
    np.testing.assert_allclose(residuals.T @ residuals / 600, np.eye(5), atol=1e-6)


def test_reconstruction_error_measures_how_face_like_a_pattern_is():
    faces = np.array([orl(person, photo)[::4, ::4, 0].ravel() for person in range(1, 41) for photo in (1, 2, 3)], float)
    face_space = FASS(20).fit(faces[:100], np.zeros(100))
    unseen = faces[102:]
    scrambled = np.random.default_rng(0).permuted(unseen, axis=1)
    assert face_space.reconstruction_error(unseen).max() < face_space.reconstruction_error(scrambled).min()


@given(seeds, st.integers(8, 40), st.integers(4, 50), st.integers(4, 50), st.sampled_from([1e-3, 0.1, 2.0]))
def test_cca_solves_the_papers_generalised_eigenproblem(seed, count, p, q, mu):
    """Equation 4, often with more dimensions than samples."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(count, 3))
    x, y = (shared @ rng.normal(size=(3, n)) + rng.normal(size=(count, n)) + 5 for n in (p, q))
    cca = CCA(3, mu).fit(x, y)
    centred = np.hstack([x - x.mean(axis=0), y - y.mean(axis=0)])
    left = centred.T @ centred + mu * np.eye(p + q)
    right = scipy.linalg.block_diag(left[:p, :p], left[p:, p:])
    eigenvalues = scipy.linalg.eigh(left, right, eigvals_only=True)[::-1][:3]
    weights = np.vstack([cca.x_weights_, cca.y_weights_])
    np.testing.assert_allclose(1 + cca.correlations_, eigenvalues, atol=1e-7)
    np.testing.assert_allclose(left @ weights, right @ weights * eigenvalues, atol=1e-6)
    np.testing.assert_allclose(cca.x_weights_.T @ right[:p, :p] @ cca.x_weights_, np.eye(3), atol=1e-7)
    first, second = cca.transform(x, y)
    np.testing.assert_allclose(first.T @ second, np.diag(cca.correlations_), atol=1e-7)


@pytest.mark.parametrize("estimator", [FASS(), FASS(1, whiten=0.1, apart=True), CCA(1)], ids=repr)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator, on_skip=None)


def test_the_verifier_learns_across_a_change_of_view_in_a_grid_search():
    rng = np.random.default_rng(0)
    people = rng.normal(size=(300, 6))
    bare, made_up = (people @ rng.normal(size=(6, 20)) + rng.normal(size=(300, 20)) * 0.3 for _ in range(2))
    pairs, same = np.hstack([np.repeat(bare, 2, axis=0), np.repeat(made_up, 2, axis=0)]), np.tile([1, 0], 300)
    pairs[1::2, 20:] = np.roll(made_up, 1, axis=0)
    search = GridSearchCV(PairVerifier(), {"n_components": [1, 6]}, cv=3).fit(pairs[:400], same[:400])
    assert search.best_params_ == {"n_components": 6}
    assert search.score(pairs[400:], same[400:]) > 0.95
    with pytest.raises(ValueError, match="two vectors"):
        PairVerifier().fit(pairs[:, 1:], same)


def test_cca_chooses_its_regulariser_in_a_grid_search_and_ends_a_pipeline():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(60, 2))
    x, y = (shared @ rng.normal(size=(2, 50)) + rng.normal(size=(60, 50)) for _ in range(2))
    pipeline = make_pipeline(StandardScaler(), CCA(2))
    search = GridSearchCV(pipeline, {"cca__regularization": [1e-6, 100]}, cv=3).fit(x, y)
    assert search.best_params_ == {"cca__regularization": 100} and search.best_score_ > 1.8
    assert search.transform(x).shape == (60, 2)
