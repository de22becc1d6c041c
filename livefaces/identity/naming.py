"""The strangers in the history: grouping their visits by person, and giving one a name."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from livefaces.errors import Conflict, UnusableInput
from livefaces.identity.admitting import enrol_views
from livefaces.identity.choosing import capture_flaws
from livefaces.identity.index import GalleryIndex
from livefaces.identity.matcher import Check, Matcher
from livefaces.identity.visit_pictures import as_embedding, as_face
from livefaces.parallel import in_parallel
from livefaces.storage.formats import reading
from livefaces.storage.history import History, StoredVisit
from livefaces.storage.names import clean_name
from livefaces.tracking.same_person import Context, is_same_person, margin
from livefaces.vision.conditions import embedding
from livefaces.vision.face import Face
from livefaces.vision.models import pooled


@dataclass(frozen=True)
class Named:
    """A stranger who has been enrolled from a visit."""

    name: str
    warnings: tuple[str, ...]
    other_visits: int
    """How many more of the stored visits turned out to be theirs."""


def name_stranger(index: GalleryIndex, visit_id: str, name: str, force: bool = False) -> Named:
    """Enrols the person in a stored visit under the usual checks, and renames the unnamed visits that match."""
    history, name = History(index.settings.home), clean_name(name)
    visit = history.visit(visit_id)
    if visit.name not in (None, name):
        raise Conflict(f"That visit is already \"{visit.name}\"'s. Only a stranger's visit can be given a name.")
    if not (faces := faces_of(history, visit.visit)):
        raise UnusableInput("That visit has no picture to enrol from.")
    enrolled = enrol_views(index, name, [[faces[0], *(f for f in faces[1:] if not capture_flaws(f))]], force=force)
    others = _matching_visits(index, history, visit.visit, name, faces[0])
    history.name_visits([visit.visit, *others], name)
    return Named(name, enrolled.warnings, len(others))


def faces_of(history: History, visit_id: str) -> list[Face]:
    """A visit's best picture, and those of its others that show the same face beyond doubt."""
    with reading("visit history", history.path):
        faces = [as_face(picture) for picture in history.pictures(visit_id)]
    return [face for face in faces if is_same_person(embedding(face), embedding(faces[0]), Context.BEYOND_DOUBT)]


def check_visit(index: GalleryIndex, matcher: Matcher, history: History, visit_id: str) -> Check | None:
    """A stored visit against the gallery as it is now, if it has pictures and anyone is enrolled."""
    faces = faces_of(history, visit_id) if matcher.names else []
    return matcher.check(pooled(np.array([index.model.probe(face) for face in faces]))) if faces else None


def by_person(history: History, visits: Sequence[StoredVisit]) -> list[list[StoredVisit]]:
    """Visits in groups that look like one person, in the order given. It is a convenience, and names nobody."""
    stored = history.looks([visit.visit for visit in visits])
    groups, alone, firsts = list[list[StoredVisit]](), list[list[StoredVisit]](), list[np.ndarray]()
    for visit in visits:
        if visit.is_unclear or visit.visit not in stored:
            alone.append([visit])
            continue
        own = as_embedding(stored[visit.visit])
        margins = margin(np.array(firsts).reshape(-1, len(own)), own, Context.ANYWHERE)
        if margins.max(initial=-1) >= 0:
            groups[margins.argmax()].append(visit)
        else:
            groups.append([visit])
            firsts.append(own)
    return groups + alone


def _matching_visits(index: GalleryIndex, history: History, own_id: str, name: str, face: Face) -> list[str]:
    matcher = index.matcher()
    unnamed = history.looks([visit.visit for visit in history.visits(unknown=True) if visit.visit != own_id])
    alike = [
        id_ for id_, stored in unnamed.items() if is_same_person(embedding(face), as_embedding(stored), Context.NEARBY)
    ]

    def is_theirs(id_: str) -> bool:
        """A visit keeps its best pictures, which flatter it, so each must earn the name by itself."""
        return {matcher.check(index.model.probe(face)).name for face in faces_of(history, id_)} == {name}

    return list(compress(alike, in_parallel(is_theirs, alike)))
