"""Finding who a video is of, and their best frames."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean, median

import numpy as np

from livefaces.identity.best_views import BestViews
from livefaces.identity.choosing import BYSTANDER_SHARE, chosen_index
from livefaces.sources.frame import Frame
from livefaces.tracking.same_person import Context, is_same_person
from livefaces.tracking.tracker import Sighting, Tracker
from livefaces.vision.face import Face

SEARCH_S = 20.0
"""A video is searched this long from its first face."""
_PASSER_BY_SHARE = 0.25
"""Someone in view for less than this share of the main person's time is only passing."""


@dataclass(eq=False)
class _Person:
    embedding: np.ndarray
    best: BestViews = field(default_factory=BestViews)
    frames: set[int] = field(default_factory=set)
    widths: list[float] = field(default_factory=list)
    places: list[float] = field(default_factory=list)

    def add(self, sighting: Sighting, frame: Frame) -> None:
        self.embedding = sighting.mean_embedding
        if sighting.is_measured:
            self.best.offer(sighting.face, frame.time_s)
        self.frames.add(frame.index)
        self.widths.append(sighting.face.width)
        self.places.append(float(sighting.face.centre_xy[0]))


def views_in_clip(frames: Iterable[Frame], number: int | None) -> list[Face]:
    """The best views of the person that a video is of, or of the one of this number from the left."""
    tracker, people, first_face_s = Tracker(), dict[int, _Person](), None
    for frame in frames:
        for sighting in tracker.update(frame.image_bgr, frame.time_s, frame.afresh):
            first_face_s = frame.time_s if first_face_s is None else first_face_s
            people.setdefault(sighting.track, _Person(sighting.mean_embedding)).add(sighting, frame)
        if first_face_s is not None and frame.time_s > first_face_s + SEARCH_S:
            break
    main = _main_people(list(people.values()))
    return main[chosen_index(len(main), number)].best.views()


def _main_people(people: list[_Person]) -> list[_Person]:
    """Those who are neither bystanders nor passing, from left to right."""
    distinct: list[_Person] = []
    for person in sorted(people, key=lambda person: -len(person.frames)):
        # Someone who was out of sight for a while has a second track.
        same = (
            one
            for one in distinct
            if not one.frames & person.frames and is_same_person(one.embedding, person.embedding, Context.ANYWHERE)
        )
        if earlier := next(same, None):
            earlier.frames |= person.frames
            earlier.best = person.best if person.best.merit > earlier.best.merit else earlier.best
        else:
            distinct.append(person)
    longest = max((len(person.frames) for person in distinct), default=0)
    staying = [person for person in distinct if len(person.frames) >= _PASSER_BY_SHARE * longest]
    largest = max((median(person.widths) for person in staying), default=0)
    main = (person for person in staying if max(person.widths) >= BYSTANDER_SHARE * largest)
    return sorted(main, key=lambda person: fmean(person.places))
