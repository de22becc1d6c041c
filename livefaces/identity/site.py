"""Measuring false accepts on the user's own gallery and strangers, and tightening the threshold if need be."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from livefaces.errors import LivefacesError, UnusableInput
from livefaces.identity.calibration import save_site_calibration
from livefaces.identity.index import GalleryIndex
from livefaces.parallel import in_parallel
from livefaces.sources.photos import read_photo
from livefaces.vision.finder import find_faces

_NEAR = 0.05
_CLEARANCE = 0.01


@dataclass(frozen=True)
class LookAlike:
    who: str
    """An enrolled name, or a stranger's photo."""
    resembles: str
    score: float
    was_named: bool


@dataclass(frozen=True, eq=False)
class SiteReport:
    scores: dict[str, np.ndarray]
    """Each face's best score against anyone else in the gallery, for each group of faces."""
    named: dict[str, int]
    """How many of each group got a name that is not theirs, before tightening."""
    look_alikes: list[LookAlike]
    threshold_before: float
    threshold: float
    unreadable: list[str]


def calibrate_site(index: GalleryIndex, strangers: Sequence[Path]) -> SiteReport:
    """Scores strangers, and each enrolled person as one, and raises the threshold if too many are named."""
    ids, names, templates = index.templates()
    if not names or (len(set(names)) < 2 and not strangers):
        raise UnusableInput("Calibration needs two people enrolled, or one and a folder of strangers.")
    matcher, unreadable = index.matcher_of(names, templates), []

    def enrolled(row: int) -> list[tuple[str, np.ndarray, np.ndarray | None]]:
        return [(names[row], index.model.probe(index.views(ids[row])[0]), ~matcher.rows_of(names[row]))]

    def stranger(path: Path) -> list[tuple[str, np.ndarray, np.ndarray | None]]:
        try:
            return [(str(path), index.model.probe(face), None) for face in find_faces(read_photo(path))]
        except LivefacesError as error:
            unreadable.append(str(error))
            return []

    groups = {}
    if len(set(names)) > 1:
        groups["enrolled people"] = partial(in_parallel, enrolled, range(len(ids))), len(ids)
    if strangers:
        groups["strangers"] = partial(in_parallel, stranger, strangers), len(strangers)
    scores, named, look_alikes, shortfall = {}, {}, [], 0.0
    for group, (describe, total) in groups.items():
        faces = chain.from_iterable(index.progress(describe(), total, f"Scoring {group}"))
        best = []
        for who, probe, among in faces:
            check = matcher.check(probe, among)
            best.append((check.score, check.margin))
            if check.margin > -_NEAR:
                look_alikes.append(LookAlike(who, check.nearest, check.score, check.name is not None))
        if not best:
            raise UnusableInput("No face was found in the strangers' photos.")
        scores[group], margins = np.array(best).T
        named[group] = int((margins >= 0).sum())
        allowed = int(index.settings.max_false_accept * len(margins))
        if named[group] > allowed:
            shortfall = max(shortfall, float(np.sort(margins)[-1 - allowed]) + _CLEARANCE)
    save_site_calibration(index.settings.home, index.model.key, matcher.calibration.tightened_by + shortfall)
    look_alikes.sort(key=lambda pair: -pair.score)
    usual = matcher.usual_threshold()
    return SiteReport(scores, named, look_alikes, usual, usual + shortfall, unreadable)
