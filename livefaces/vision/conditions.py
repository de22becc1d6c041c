"""What is known of a face whatever the feature model: how clear it is, and how many others look like it.

It all comes from the project's own two small networks, at a twentieth of the cost of a large one.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from livefaces.vision.crops import network_crop
from livefaces.vision.face import Face, once_per_face
from livefaces.vision.networks import shipped_file, shipped_network
from livefaces.vision.quality import texture

CONDITIONS = [(name, "<f4") for name in ("quality", "crowding", "glasses", "texture", "coherence")]
"""The fields that a probe and a template have beside their vectors.

quality: The length of the identity network's output, which it learnt to shorten when unsure. It is about 0.8 for a
    good photo, and 0 for a face that was not found.
crowding: How alike the face is to the nearest kinds of ordinary faces. It is high for children.
glasses: The chance that it wears them.
texture: See `Measures.texture`.
coherence: How well the views that were pooled agree. It is 1 for one photo.
"""
EMBEDDING_SIZE = 256
_NEAREST_KINDS = 8


@dataclass(frozen=True, eq=False)
class Population:
    """Ordinary faces in summary. No one person's features can be read from it."""

    kinds: np.ndarray
    """(n_kinds, n_features): unit means of several people who look alike to the identity network."""
    glasses: np.ndarray
    """(n_attribute_features + 1,): a linear function that gives the log-odds of glasses."""


@cache
def shipped_population() -> Population:
    with np.load(shipped_file("population.npz")) as arrays:
        return Population(arrays["kinds"].astype(np.float32), arrays["glasses"])


@once_per_face
def embedding(face: Face) -> np.ndarray:
    """The identity network's features, as long as the face is clear."""
    return shipped_network("identity").embed([network_crop(face)])[0]


@once_per_face
def appearance(face: Face) -> np.ndarray:
    """The attribute network's features."""
    return shipped_network("attributes").embed([network_crop(face)])[0]


def quality(face: Face) -> float:
    return float(np.linalg.norm(embedding(face)))


def conditions(face: Face) -> dict[str, float]:
    """The values of `CONDITIONS` for one picture of a face."""
    population, length = shipped_population(), max(quality(face), 1e-6)
    likenesses = population.kinds @ embedding(face) / length
    log_odds = appearance(face) @ population.glasses[:-1] + population.glasses[-1]
    return {
        "quality": length,
        "crowding": float(np.partition(likenesses, -_NEAREST_KINDS)[-_NEAREST_KINDS:].mean()),
        "glasses": float(0.5 + 0.5 * np.tanh(log_odds / 2)),
        "texture": texture(face),
        "coherence": 1.0,
    }
