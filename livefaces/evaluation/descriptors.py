"""The CCA paper's baseline descriptors (its table 2). Crops are 64x64 grey."""

import cv2
import numpy as np
from sklearn.cluster import MiniBatchKMeans

from livefaces.subspaces.reconstruction import unit_length

_WORDS, _ORIENTATIONS = 200, 9
_NEIGHBOURS = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]


def lbp_histogram(crop: np.ndarray) -> np.ndarray:
    """How often each pattern of brighter and darker neighbours occurs."""
    patterns = sum((np.roll(crop, step, (0, 1)) >= crop) << bit for bit, step in enumerate(_NEIGHBOURS))
    inner = np.asarray(patterns)[1:-1, 1:-1]
    return np.bincount(inner.ravel(), minlength=256) / inner.size


def hog_histogram(crop: np.ndarray) -> np.ndarray:
    """One histogram of 9 orientations for the whole face, which is the paper's dimension."""
    down, across = np.gradient(crop.astype(float))
    angles, strengths = np.arctan2(down, across) % np.pi, np.hypot(down, across)
    return unit_length(np.histogram(angles, _ORIENTATIONS, (0, np.pi), weights=strengths)[0])


def dense_sift(crop: np.ndarray) -> np.ndarray:
    """(49, 128): patches of 16 px, every 8 px. OpenCV's descriptor spans six keypoint sizes."""
    grid = [cv2.KeyPoint(x, y, 16 / 6, 0) for y in range(8, 57, 8) for x in range(8, 57, 8)]
    return cv2.SIFT.create().compute(crop, grid)[1]


def word_histograms(patches: np.ndarray, training_rows: np.ndarray) -> np.ndarray:
    """(n_crops, 200) from (n_crops, 49, 128), with the vocabulary fitted on the training rows alone."""
    training = patches[training_rows].reshape(-1, 128)
    vocabulary = MiniBatchKMeans(min(_WORDS, len(training)), init="random", n_init=1, max_iter=3, random_state=0)
    words = vocabulary.fit(training).predict(patches.reshape(-1, 128)).reshape(len(patches), -1)
    return np.array([np.bincount(own, minlength=_WORDS) for own in words]) / words.shape[1]
