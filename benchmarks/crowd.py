"""Visits of real people who walk through a door (ChokePoint), judged against the clip's boxes."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import mode

import numpy as np

import livefaces
from benchmarks.clips import CROWD_FPS, FORMS, crowd_clip
from benchmarks.frames import Row
from livefaces.vision.face import overlap

FRAME_RATES = 30, 10, 5, 2
_FILMED_WIDTH, _SMALL_SCALE = 800, 0.6
_MISTAKES = (
    "missed",
    "extra_visits",
    "enrolled_unnamed",
    "enrolled_first_a_stranger",
    "enrolled_first_unclear",
    "wrong_names",
    "strangers_unclear",
)
_NEAR_FRAMES = 8
"""The boxes miss a face in some frames, so a box is also sought this many frames around."""


@dataclass(frozen=True)
class Case:
    """One form of the clip, with one half of its people enrolled."""

    model: str
    fps: int
    form: str
    half: int


def enrolled_half(doorway: Path, model: str, half: int, work: Path) -> livefaces.Settings:
    settings = livefaces.Settings(model, home=work / f"crowd-{model}-{half}")
    if not settings.home.exists():
        for photo in sorted((doorway / "people").iterdir())[half::2]:
            livefaces.enroll(photo.stem, photo, settings)
    return settings


class Truth:
    """Whose face lies where."""

    def __init__(self, doorway: Path) -> None:
        self.people = sorted(photo.stem for photo in (doorway / "people").iterdir())
        self._boxes = defaultdict[int, list[tuple[str, np.ndarray]]](list)
        with (doorway / "crowd.csv").open() as file:
            for row in csv.DictReader(file):
                box = [float(row[key]) for key in ("x", "y", "width", "height")]
                self._boxes[int(row["frame"])].append((row["person"], _corners(box)))

    def who(self, box: Sequence[float], time_s: float, form: str) -> str:
        x, y, width, height = np.divide(box, _SMALL_SCALE if form == "480x360" else 1)
        corners = _corners((_FILMED_WIDTH - x - width if form == "mirrored" else x, y, width, height))
        frame = round(time_s * CROWD_FPS)
        shares = [
            (_shared(corners, other) - abs(step) / (10 * _NEAR_FRAMES), person)
            for step in range(-_NEAR_FRAMES, _NEAR_FRAMES + 1)
            for person, other in self._boxes[frame + step]
            if overlap(corners, other) > 0.4
        ]
        return max(shares, default=(0, "nobody"))[1]


def _corners(box: Sequence[float]) -> np.ndarray:
    return np.array([box[0], box[1], box[0] + box[2], box[1] + box[3]])


def _shared(first: np.ndarray, second: np.ndarray) -> float:
    """The overlap of two boxes, less for boxes of unlike size."""
    smaller, larger = sorted(box[3] - box[1] for box in (first, second))
    return overlap(first, second) * smaller / larger


def mistakes(case: Case, doorway: Path, work: Path) -> Iterator[tuple[str, str]]:
    """Each kind of mistake in one run, with the person concerned."""
    truth, events = Truth(doorway), list[livefaces.Event]()
    settings, enrolled = enrolled_half(doorway, case.model, case.half, work), truth.people[case.half :: 2]
    results = livefaces.run(crowd_clip(doorway, case.fps, case.form, work), settings, on_event=events.append)
    faces = [(result.time, face) for result in results for face in result.faces]
    named = {(face.name, truth.who(face.box, time_s, case.form)) for time_s, face in faces if face.name}
    # A face is last seen as another covers it, so a visit is given to whoever its last track mostly showed.
    tracks, shown = (
        {(round(time_s, 3), face.box): face.track for time_s, face in faces},
        defaultdict[int, list[str]](list),
    )
    for time_s, face in faces:
        shown[face.track].append(truth.who(face.box, time_s, case.form))
    arrivals, visits = {event.visit: event for event in events if event.event == "arrived"}, Counter[str]()
    lefts = [(one, mode(shown[tracks[one.time, one.box]])) for one in events if one.event == "left" and one.box]
    for left, person in lefts:
        visits[person] += 1
        if not (arrival := arrivals[left.visit]).name and person in enrolled:
            yield "enrolled_first_unclear" if arrival.unclear else "enrolled_first_a_stranger", person
        if arrival.unclear and person in truth.people and person not in enrolled:
            yield "strangers_unclear", person
    named |= {(left.name, person) for left, person in lefts if left.name}
    yield from (("wrong_names", f"{name} on {person}") for name, person in named if person != name)
    yield from (("enrolled_unnamed", one) for one in enrolled if not any(left.name == one for left, _ in lefts))
    yield from (("missed", person) for person in truth.people if not visits[person])
    for person, count in visits.items():
        yield from [("extra_visits", person)] * (count if person in ("nobody", "reflection") else count - 1)


def crowd(data: Path, work: Path) -> dict[str, Row]:
    """Each row sums six runs: three forms of the clip, with each half enrolled. That makes 78 visits, 39 named."""
    doorway = data / "doorway"
    rows: dict[str, Row] = {}
    for model, fps in product(("builtin", "combined"), FRAME_RATES):
        cases = [Case(model, fps, form, half) for form, half in product(FORMS, (0, 1))]
        found = Counter(kind for case in cases for kind, _ in mistakes(case, doorway, work))
        rows[f"{model}, {fps} fps"] = {kind: found[kind] for kind in _MISTAKES}
    return rows


def walking(data: Path, work: Path) -> dict[str, Row]:
    """How the composed walking clips are announced."""
    clips = data / "cases/walking"
    rows: dict[str, Row] = {}
    for model in ("builtin", "combined"):
        settings = livefaces.Settings(model, home=work / f"walking-{model}")
        for photo in sorted((clips / "people").iterdir()):
            livefaces.enroll(photo.stem, photo, settings)
        for clip in sorted(clips.glob("*.mp4")):
            arrivals = [event for event in livefaces.run(clip, settings).events() if event.event == "arrived"]
            kinds = Counter("named" if one.name else "unclear" if one.unclear else "strangers" for one in arrivals)
            rows[f"{clip.stem}, {model}"] = {kind: kinds[kind] for kind in ("named", "strangers", "unclear")}
    return rows
