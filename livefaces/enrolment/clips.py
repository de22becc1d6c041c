"""Finding who a video is of, and their best frames."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean, median

from livefaces.enrolment.choosing import BYSTANDER_SHARE, chosen_index
from livefaces.enrolment.views import BestViews
from livefaces.features.conditions import clarity, glance
from livefaces.identity.looks import CLEAR_ENOUGH, SAME_FACE, SAME_PERSON, Looks
from livefaces.sources.frame import Frame
from livefaces.vision.face import Face
from livefaces.vision.tracker import Tracker

SEARCH_S = 20.0
"""A video is searched this long from its first face."""
_PASSER_BY_SHARE = 0.25
"""Someone in view for less than this share of the main person's time is only passing."""


@dataclass(eq=False)
class _Person:
    looks: Looks = field(default_factory=Looks)
    best: BestViews = field(default_factory=BestViews)
    frames: set[int] = field(default_factory=set)
    widths: list[float] = field(default_factory=list)
    places: list[float] = field(default_factory=list)

    def add(self, face: Face, frame: Frame) -> None:
        self.looks.add(glance(face))
        self.best.offer(face, frame.time_s)
        self.frames.add(frame.index)
        self.widths.append(face.width)
        self.places.append(float(face.centre_xy[0]))


def views_in_clip(frames: Iterable[Frame], number: int | None) -> list[Face]:
    """The best views of the person that a video is of, or of the one of this number from the left.

    People are told apart by their faces over the whole clip, since a track can pass from one to another.
    """
    tracker, people, first_face_s = Tracker(), list[_Person](), None
    for frame in frames:
        for sighting in tracker.update(frame.image_bgr, frame.time_s, frame.afresh):
            first_face_s = frame.time_s if first_face_s is None else first_face_s
            if person := _person_with(sighting.face, frame, people):
                person.add(sighting.face, frame)
        if first_face_s is not None and frame.time_s > first_face_s + SEARCH_S:
            break
    main = _main_people(people)
    return main[chosen_index(len(main), number)].best.views()


def _person_with(face: Face, frame: Frame, people: list[_Person]) -> _Person | None:
    """Whose face it is: someone seen before, someone new, or nobody if it is too unclear to tell."""
    free = (person for person in people if frame.index not in person.frames)
    nearest = max(free, key=lambda person: person.looks.likeness(glance(face)), default=None)
    if nearest and nearest.looks.likeness(glance(face)) >= SAME_FACE:
        return nearest
    if nearest and clarity(face) < CLEAR_ENOUGH:
        return None
    people.append(_Person())
    return people[-1]


def _main_people(people: list[_Person]) -> list[_Person]:
    """Those who are neither bystanders nor passing, from left to right."""
    distinct: list[_Person] = []
    for person in sorted(people, key=lambda person: -len(person.frames)):
        # One person seen from two sides, or first blurred and then sharp, may have been taken for two.
        same = (
            one
            for one in distinct
            if not one.frames & person.frames and one.looks.likeness(person.looks.vector) >= SAME_PERSON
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
