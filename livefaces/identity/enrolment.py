"""Enrolment: choosing the face to learn, and adding it to the gallery unless it is someone else's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from livefaces.attributes.library import chance_of
from livefaces.errors import LivefacesError
from livefaces.identity.matcher import Matcher
from livefaces.identity.roster import Roster, as_capture, as_face
from livefaces.parallel import in_parallel
from livefaces.sources.photos import read_photo
from livefaces.storage.gallery import Capture
from livefaces.storage.names import clean_name
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces
from livefaces.vision.quality import flaws, measure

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
    if chance_of("makeup", "yes", face) > _MADE_UP:
        warnings.append("The face looks made up. A bare-faced capture is recognised better, in makeup too.")
    capture = as_capture(clean_name(name), face)
    # From the stored capture, so that a template rebuilt later is this same one.
    return Candidate(capture, roster.model.template(as_face(capture)), tuple(warnings))


def admit(matcher: Matcher, name: str, template: np.ndarray, among: np.ndarray, force: bool) -> tuple[str, ...]:
    """Refuses a face that matches another name among those templates. Warns if it is unlike its own name's."""
    own, as_probe = among & (np.array(matcher.names, object) == name), template[None]
    if (among & ~own).any() and not force:
        row, score, margin = (values[0, 0] for values in matcher.compare(as_probe, (among & ~own)[None]))
        if margin >= 0:
            raise LivefacesError(
                f'This face already matches "{matcher.names[row]}" (score {score:.2f}). '
                f'Enrol it under that name, or pass --force if "{name}" is someone else.'
            )
    if own.any() and matcher.compare(as_probe, own[None])[2].max() < _UNLIKE_MARGIN:
        return (f'This face does not look like the earlier captures of "{name}". If those were wrong, use --replace.',)
    return ()


class Enrolment:
    """Adds candidates to the gallery a batch at a time. With `replace`, a name's first one drops its old captures."""

    def __init__(self, roster: Roster, replace: bool, force: bool) -> None:
        self._roster, self._replace, self._force = roster, replace, force
        _, self._names, self._templates = roster.templates()
        self._admitted: set[str] = set()

    def add(self, candidates: Sequence[Candidate]) -> list[Enrolled | LivefacesError]:
        """Each is compared with the gallery and with those before it. One transaction stores those admitted."""
        first, names = len(self._names), self._names + [candidate.capture.name for candidate in candidates]
        arrivals = np.array([candidate.template for candidate in candidates], self._templates.dtype)
        templates = np.concatenate([self._templates, arrivals])
        matcher, people = self._roster.matcher_of(names, templates), np.array(names, object)
        counted, entries, replaced = np.arange(len(names)) < first, [], []
        outcomes: list[Enrolled | LivefacesError] = []
        for row, candidate in enumerate(candidates, start=first):
            name = names[row]
            starts_over = self._replace and name not in self._admitted
            among = counted & (people != name) if starts_over else counted
            try:
                warnings = admit(matcher, name, candidate.template, among, self._force)
            except LivefacesError as refusal:
                outcomes.append(refusal)
                continue
            counted = among
            counted[row] = True
            self._admitted.add(name)
            replaced += [name] * starts_over
            entries.append((candidate.capture, candidate.template.tobytes()))
            outcomes.append(Enrolled(name, candidate.warnings + warnings))
        if entries:
            self._roster.gallery.add(entries, self._roster.kind, replaced)
        self._names, self._templates = people[counted].tolist(), templates[counted]
        return outcomes


def enrol_face(roster: Roster, name: str, face: Face, replace: bool = False, force: bool = False) -> Enrolled:
    candidate = prepare(roster, name, face)
    (outcome,) = Enrolment(roster, replace, force).add([candidate])
    if isinstance(outcome, LivefacesError):
        raise outcome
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
        outcomes = iter(enrolment.add([one for _, one in batch if isinstance(one, Candidate)]))
        yield from ((path, next(outcomes) if isinstance(one, Candidate) else one) for path, one in batch)
