"""One person in a video, and assigning measured faces to such tracks. Nothing here runs a detector."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from livefaces.tracking.same_person import Context, MeanEmbedding, margin

_NEARBY_WIDTHS, _NEARBY_WIDTHS_A_SECOND, _NEARBY_FOR_S, _NEARBY_SIZE_RATIO = 1.0, 1.5, 1.6, 1.8
"""A face is nearby if the person could have walked there from where they were heading, and come that much nearer."""
_WALKING_WIDTHS_A_SECOND = 3.0
"""Someone who has been seen only once may be heading anywhere."""
_VELOCITY_MEMORY_S = 0.12
_SETTLED_AFTER_S, _RESTING_WIDTHS, _RESTING_GROWTH = 1.2, 0.5, 0.12


@dataclass(frozen=True, eq=False)
class Measurement:
    """Where a face is, and its embedding."""

    centre_xy: np.ndarray
    width: float
    embedding: np.ndarray


class Track:
    """What is remembered of a person, also while they are hidden."""

    def __init__(self, number: int, first: Measurement, time_s: float) -> None:
        self.number, self.mean, self._latest = number, MeanEmbedding(first.embedding), first.embedding
        self.centre_xy, self.width, self.velocity_xy = first.centre_xy, first.width, np.zeros(2)
        self.seen_s = self.measured_s = time_s
        self._rest = first.centre_xy, first.width, time_s
        """Where the face has kept for a while, how wide it was, and since when."""

    @property
    def is_settled(self) -> bool:
        """Whether the person has stayed in one place for a moment, as at a desk."""
        return self.seen_s - self._rest[2] > _SETTLED_AFTER_S

    def add(self, face: Measurement, time_s: float) -> None:
        self.mean.add(face.embedding)
        self.move_to(face.centre_xy, face.width, time_s)
        self._latest, self.measured_s = face.embedding, time_s

    def move_to(self, centre_xy: np.ndarray, width: float, time_s: float) -> None:
        if (elapsed_s := time_s - self.seen_s) > 0:
            surprise_xy = centre_xy - self.centre_xy - self.velocity_xy * elapsed_s
            self.velocity_xy = self.velocity_xy + surprise_xy / max(elapsed_s, _VELOCITY_MEMORY_S)
        self.centre_xy, self.width, self.seen_s = centre_xy, width, time_s
        rest_xy, rest_width, _ = self._rest
        if math.dist(centre_xy, rest_xy) > _RESTING_WIDTHS * width or abs(width / rest_width - 1) > _RESTING_GROWTH:
            self._rest = centre_xy, width, time_s

    def affinity(self, face: Measurement, time_s: float) -> float:
        """How well a face suits this track. It is above zero if it may be this person's."""
        gone_s, expected_xy = time_s - self.seen_s, self.centre_xy + self.velocity_xy * (time_s - self.seen_s)
        speed = _NEARBY_WIDTHS_A_SECOND if self.velocity_xy.any() else _WALKING_WIDTHS_A_SECOND
        reach = max(face.width, self.width) * (_NEARBY_WIDTHS + speed * gone_s)
        is_nearby = (
            gone_s < _NEARBY_FOR_S
            and np.linalg.norm(face.centre_xy - expected_xy) < reach
            and 1 / _NEARBY_SIZE_RATIO < face.width / self.width < _NEARBY_SIZE_RATIO
        )
        if not is_nearby:
            return float(margin(face.embedding, self.mean.vector, Context.ANYWHERE))
        # The latest view counts too, because light and pose change much as someone walks in.
        context = Context.SETTLED if self.is_settled else Context.NEARBY
        return float(margin(face.embedding, np.array([self.mean.vector, self._latest]), context).max())


def assign(faces: Sequence[Measurement], tracks: Sequence[Track], time_s: float) -> dict[int, Track]:
    """The track of each face that has one, by the face's index. The pairs that suit each other best go first."""
    pairs = [(track.affinity(face, time_s), index, track) for index, face in enumerate(faces) for track in tracks]
    owners: dict[int, Track] = {}
    for affinity, index, track in sorted(pairs, key=lambda pair: -pair[0]):
        if affinity > 0 and index not in owners and track not in owners.values():
            owners[index] = track
    return owners
