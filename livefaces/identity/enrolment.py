"""Enrolment: choosing the face to learn, and adding it to the gallery unless it is someone else's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from livefaces.attributes.library import chance_of
from livefaces.errors import LivefacesError
from livefaces.identity.roster import Roster, as_capture, as_face
from livefaces.parallel import in_parallel
from livefaces.sources.photos import read_photo
from livefaces.storage.gallery import Capture
from livefaces.storage.names import clean_name
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces
from livefaces.vision.quality import flaws, measure

UNLIKE = 'This face does not look like the earlier captures of "{}". If those were wrong, use --replace.'
_MADE_UP = 0.8
_UNLIKE_MARGIN = -0.25
_BATCH = 32


@dataclass(frozen=True)
class Enrolled:
    name: str
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A capture with its template, ready to be stored."""

    capture: Capture
    template: np.ndarray
    warnings: tuple[str, ...] = ()


def choose_face(
    faces: Sequence[Face],
    number: int | None = None,
    remedy: str = "Pick one with --face N, counted from the left.",
) -> Face:
    """The one face that is meant. Bystanders, under half the largest face's width, do not count."""
    if not faces:
        raise LivefacesError("No face was found. Face the camera, in good light.")
    largest = max(face.width for face in faces)
    comparable = sorted((face for face in faces if face.width >= largest / 2), key=lambda face: face.centre_xy[0])
    if number is None and len(comparable) > 1:
        raise LivefacesError(f"There are {len(comparable)} faces of similar size. {remedy}")
    if number is not None and not 1 <= number <= len(comparable):
        raise LivefacesError(f"There is no face {number}: the picture has {len(comparable)}, bystanders apart.")
    return comparable[(number or 1) - 1]


def usable_flaws(face: Face) -> list[str]:
    """What could be better about a capture. An unusable one is refused with its cause."""
    found = flaws(measure(face))
    if found and found[0].fatal:
        raise LivefacesError(found[0].message)
    return [flaw.message for flaw in found]


def prepare(roster: Roster, name: str, face: Face) -> Candidate:
    warnings = usable_flaws(face)
    if chance_of("makeup", face) > _MADE_UP:
        warnings.append("The face looks made up. A bare-faced capture is recognised better, in makeup too.")
    capture = as_capture(clean_name(name), face)
    # From the stored capture, so that a template rebuilt later is this same one.
    return Candidate(capture, roster.model.template(as_face(capture)), tuple(warnings))


class Enrolment:
    """Admits candidates against the gallery and each other, and stores those admitted in one transaction."""

    def __init__(
        self, roster: Roster, replace: bool = False, force: bool = False, against_each_other: bool = True
    ) -> None:
        self._against_each_other = against_each_other
        self._roster, self._replace, self._force = roster, replace, force
        _, self._names, self._templates = roster.templates()
        self._admitted: set[str] = set()
        self._stored: set[str] = set()
        self._waiting: list[Candidate] = []

    def admit(self, candidates: Sequence[Candidate]) -> list[Enrolled | LivefacesError]:
        """Each is compared with the gallery and with those before it."""
        if not candidates:
            return []
        first = len(self._names)
        names = self._names + [candidate.capture.name for candidate in candidates]
        templates = np.concatenate([self._templates, [candidate.template for candidate in candidates]])
        matcher, people = self._roster.matcher_of(names, templates), np.array(names, object)
        counted = np.arange(len(names)) < first
        outcomes: list[Enrolled | LivefacesError] = []
        for row, candidate in enumerate(candidates, start=first):
            name, as_probe = names[row], templates[row : row + 1].copy()
            own = people == name
            rows, scores, margins = matcher.compare(as_probe, (counted & ~own)[None])
            if margins[0, 0] >= 0 and not self._force:
                outcomes.append(
                    LivefacesError(
                        f'This face already matches "{names[rows[0, 0]]}" (score {scores[0, 0]:.2f}). '
                        f'Enrol it under that name, or pass --force if "{name}" is someone else.'
                    )
                )
                continue
            if self._replace and name not in self._admitted:
                counted &= ~own
            warnings = candidate.warnings
            if (counted & own).any() and matcher.compare(as_probe, (counted & own)[None])[2].max() < _UNLIKE_MARGIN:
                warnings += (UNLIKE.format(name),)
            counted[row] = self._against_each_other
            self._admitted.add(name)
            self._waiting.append(candidate)
            outcomes.append(Enrolled(name, warnings))
        self._names, self._templates = people[counted].tolist(), templates[counted]
        return outcomes

    def store(self) -> None:
        names = {candidate.capture.name for candidate in self._waiting}
        if entries := [(candidate.capture, candidate.template.tobytes()) for candidate in self._waiting]:
            self._roster.gallery.add(entries, self._roster.kind, names - self._stored if self._replace else ())
        self._stored |= names
        self._waiting = []


def enrol_face(roster: Roster, name: str, face: Face, replace: bool = False, force: bool = False) -> Enrolled:
    candidate = prepare(roster, name, face)
    enrolment = Enrolment(roster, replace, force)
    (outcome,) = enrolment.admit([candidate])
    if isinstance(outcome, LivefacesError):
        raise outcome
    enrolment.store()
    return outcome


def enrol_photos(
    roster: Roster, photos: Mapping[str, Iterable[Path]], replace: bool = False, force: bool = False
) -> Iterator[tuple[Path, Enrolled | LivefacesError]]:
    """Works in parallel and goes on past bad photos. What has been yielded as enrolled is stored."""

    def from_photo(job: tuple[str, Path]) -> tuple[Path, Candidate | LivefacesError]:
        name, path = job
        try:
            return path, prepare(
                roster,
                name,
                choose_face(find_faces(read_photo(path)), remedy="Enrol it on its own, with --face N."),
            )
        except LivefacesError as error:
            return path, LivefacesError(str(error))  # without its traceback, which holds the photo

    jobs = [(name, path) for name, paths in photos.items() for path in paths]
    enrolment = Enrolment(roster, replace, force)
    prepared = roster.progress(in_parallel(from_photo, jobs), len(jobs), "Enrolling")
    while batch := list(islice(prepared, _BATCH)):
        outcomes = iter(enrolment.admit([one for _, one in batch if isinstance(one, Candidate)]))
        enrolment.store()
        yield from ((path, next(outcomes) if isinstance(one, Candidate) else one) for path, one in batch)
