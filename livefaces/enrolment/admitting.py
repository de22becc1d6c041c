"""Adding captures to the gallery, unless they show someone who has another name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from livefaces.attributes.library import chance_of
from livefaces.enrolment.choosing import choose_face, usable_flaws
from livefaces.errors import Conflict, LivefacesError
from livefaces.identity.matcher import Matcher
from livefaces.identity.roster import Roster
from livefaces.parallel import in_parallel
from livefaces.sources.photos import read_photo
from livefaces.storage.gallery import Capture
from livefaces.storage.names import clean_name
from livefaces.vision.captures import as_capture, as_face
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces

_MADE_UP = 0.8
_UNLIKE_MARGIN = -0.25
_BATCH = 32


@dataclass(frozen=True)
class Enrolled:
    """A person who has been added, and what could have been better about their capture."""

    name: str
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Applicant:
    """A capture with its template, ready to be stored."""

    capture: Capture
    template: np.ndarray
    warnings: tuple[str, ...] = ()


def prepare(roster: Roster, name: str, face: Face) -> Applicant:
    """Makes a face's capture and template, unless it is unusable."""
    warnings = usable_flaws(face)
    if chance_of("makeup", "yes", face) > _MADE_UP:
        warnings.append("The face looks made up. A bare-faced capture is recognised better, in makeup too.")
    capture = as_capture(clean_name(name), face)
    # From the stored capture, so that a template rebuilt later is this same one.
    return Applicant(capture, roster.model.template(as_face(capture)), tuple(warnings))


def admit(matcher: Matcher, name: str, template: np.ndarray, among: np.ndarray, force: bool) -> tuple[str, ...]:
    """Refuses a face that matches another name among those templates. Warns if it is unlike its own name's."""
    own, as_probe = among & (np.array(matcher.names, object) == name), template[None]
    if (among & ~own).any() and not force:
        row, score, margin = (values[0, 0] for values in matcher.compare(as_probe, (among & ~own)[None]))
        if margin >= 0:
            raise Conflict(
                f'This face already matches "{matcher.names[row]}" (score {score:.2f}). '
                f'Enrol it under that name, unless "{name}" is someone else.',
                remedy="force",
            )
    if own.any() and matcher.compare(as_probe, own[None])[2].max() < _UNLIKE_MARGIN:
        return (f'This face does not look like the earlier captures of "{name}".',)
    return ()


class Enrolment:
    """Adds applicants to the gallery a batch at a time. With `replace`, a name's first one drops its old captures."""

    def __init__(self, roster: Roster, replace: bool, force: bool) -> None:
        self._roster, self._replace, self._force = roster, replace, force
        _, self._names, self._templates = roster.templates()
        self._admitted: set[str] = set()

    def add(self, applicants: Sequence[Applicant], all_or_none: bool = False) -> list[Enrolled | LivefacesError]:
        """Stores, in one transaction, those who clash neither with the gallery nor with an earlier one."""
        first, names = len(self._names), self._names + [applicant.capture.name for applicant in applicants]
        arrivals = np.array([applicant.template for applicant in applicants], self._templates.dtype)
        templates = np.concatenate([self._templates, arrivals])
        matcher, people = self._roster.matcher_of(names, templates), np.array(names, object)
        counted, entries, replaced = np.arange(len(names)) < first, [], []
        outcomes: list[Enrolled | LivefacesError] = []
        for row, applicant in enumerate(applicants, start=first):
            name = names[row]
            starts_over = self._replace and name not in self._admitted
            among = counted & (people != name) if starts_over else counted
            try:
                warnings = admit(matcher, name, applicant.template, among, self._force)
            except LivefacesError as refusal:
                if all_or_none:
                    raise
                outcomes.append(refusal)
                continue
            counted = among
            counted[row] = True
            self._admitted.add(name)
            if starts_over:
                replaced.append(name)
            entries.append((applicant.capture, applicant.template.tobytes()))
            outcomes.append(Enrolled(name, applicant.warnings + warnings))
        if entries:
            self._roster.gallery.add(entries, self._roster.kind, replaced)
        self._names, self._templates = people[counted].tolist(), templates[counted]
        return outcomes


def enrol_faces(
    roster: Roster, name: str, faces: Sequence[Face], replace: bool = False, force: bool = False
) -> Enrolled:
    """Adds a capture for each face of one person: all of them, or none."""
    applicants = [prepare(roster, name, face) for face in faces]
    outcomes = Enrolment(roster, replace, force).add(applicants, all_or_none=True)
    warnings = (warning for outcome in outcomes if isinstance(outcome, Enrolled) for warning in outcome.warnings)
    return Enrolled(clean_name(name), tuple(dict.fromkeys(warnings)))


def enrol_photos(
    roster: Roster, photos: Mapping[str, Iterable[Path]], replace: bool = False, force: bool = False
) -> Iterator[tuple[Path, Enrolled | LivefacesError]]:
    """Enrols each name's photos in parallel, going on past bad ones. What has been yielded as enrolled is stored."""

    def from_photo(job: tuple[str, Path]) -> tuple[Path, Applicant | LivefacesError]:
        name, path = job
        try:
            return path, prepare(roster, name, choose_face(find_faces(read_photo(path))))
        except LivefacesError as error:
            return path, error.within("")

    jobs = [(name, path) for name, paths in photos.items() for path in paths]
    enrolment = Enrolment(roster, replace, force)
    prepared = roster.progress(in_parallel(from_photo, jobs), len(jobs), "Enrolling")
    while batch := list(islice(prepared, _BATCH)):
        outcomes = iter(enrolment.add([one for _, one in batch if isinstance(one, Applicant)]))
        yield from ((path, next(outcomes) if isinstance(one, Applicant) else one) for path, one in batch)
