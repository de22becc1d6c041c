"""The CCA paper's baseline descriptors (its table 2), from libraries. Crops are 64x64 grey."""

import cv2
import numpy as np
from skimage.feature import hog, local_binary_pattern
from sklearn.cluster import MiniBatchKMeans

_WORDS = 200


def lbp_histogram(crop: np.ndarray) -> np.ndarray:
    return np.bincount(local_binary_pattern(crop, 8, 1).astype(int).ravel(), minlength=256) / crop.size


def hog_histogram(crop: np.ndarray) -> np.ndarray:
    """One histogram of 9 orientations for the whole face, which is the paper's dimension."""
    return hog(crop, orientations=9, pixels_per_cell=(64, 64), cells_per_block=(1, 1))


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
