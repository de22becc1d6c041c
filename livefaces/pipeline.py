"""The one way from a picture to a result: faces, then identity and attributes.

The pipeline reads no clock, file or device. It schedules by frame timestamps, so a replay repeats a run exactly.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.reading import READ_EVERY_S, Readings
from livefaces.errors import LivefacesError
from livefaces.identity.features import FeatureModel
from livefaces.identity.matcher import Matcher
from livefaces.identity.votes import Votes
from livefaces.parallel import read_ahead
from livefaces.results import FaceResult, FrameResult
from livefaces.sources.frame import Frame
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces
from livefaces.vision.likeness import has_changed
from livefaces.vision.tracker import REMEMBER_LOST_S, Sighting, Tracker

CHECK_EVERY_S = 0.03
"""A frame may spend one identity check on each such span of video since the last, so that none is slow."""
_READINGS_PER_CHECK = 3


@dataclass(frozen=True, eq=False)
class Analysis:
    """A result, with the frame and the faces that it came from, for drawing."""

    frame: Frame
    result: FrameResult
    faces: Sequence[Face] = ()


@dataclass(eq=False)
class _Track:
    readings: Readings
    seen_s: float
    votes: Votes = field(default_factory=Votes)
    checked_thumbnail: np.ndarray | None = None


class Pipeline:
    """`process` takes the frames of one video in order. `identify` takes any photos, from any thread."""

    def __init__(
        self, model: FeatureModel, matcher: Matcher, attributes: Sequence[Attribute], first_track: int = 1
    ) -> None:
        self.model, self.attributes = model, attributes
        self.matcher = matcher
        """May be replaced between frames, when the gallery changes."""
        self._matcher_in_use = matcher
        self._tracker = Tracker(first_track)
        self._tracks: dict[int, _Track] = {}
        self._time_s = 0.0

    @property
    def next_track(self) -> int:
        return self._tracker.next_track

    def identify(self, image_bgr: np.ndarray, source: str = "") -> FrameResult:
        """Every face in one photo, from left to right."""
        results = []
        for number, face in enumerate(find_faces(checked_picture(image_bgr)), start=1):
            readings = Readings(self.attributes)
            readings.read(face, 0)
            check = self.matcher.check(self.model.probe(face)) if self.matcher.names else None
            name, score = (check.name, check.score) if check else (None, None)
            results.append(FaceResult(number, face.box, "known" if name else "unknown", name, score, readings.results))
        return FrameResult(source, 0, 0.0, self.model.name, _one_face_a_name(results))

    def process(self, frame: Frame) -> FrameResult:
        return self.analyse(frame).result

    def analyse(self, frame: Frame) -> Analysis:
        return self._describe(*self._follow(frame))

    def analyse_ahead(self, frames: Iterable[Frame]) -> Iterator[Analysis]:
        """The same results as `analyse`, sooner: decoding, tracking and recognition overlap in three threads."""
        for frame, sightings in read_ahead(map(self._follow, read_ahead(iter(frames))), depth=8):
            yield self._describe(frame, sightings)

    def _follow(self, frame: Frame) -> tuple[Frame, list[Sighting]]:
        return frame, self._tracker.update(checked_picture(frame.image_bgr), frame.time_s, frame.afresh)

    def _describe(self, frame: Frame, sightings: list[Sighting]) -> Analysis:
        now = frame.time_s
        budget = 1 if frame.afresh or not self._tracks else max(1, int((now - self._time_s) / CHECK_EVERY_S))
        self._time_s = now
        self._tracks = {
            number: track
            for number, track in self._tracks.items()
            if (0 <= now - track.seen_s <= REMEMBER_LOST_S and not frame.afresh)
            or any(s.track == number for s in sightings)
        }
        self._adopt_matcher()
        seen = [(sighting, self._track_of(sighting)) for sighting in sightings]
        if self._matcher_in_use.names:
            self._check_identities(seen, now, budget)
        self._read_attributes(seen, now, budget * _READINGS_PER_CHECK)

        results = []
        for sighting, track in seen:
            votes = track.votes
            status = votes.status if self._matcher_in_use.names else "unknown"
            box, attributes = sighting.face.box, track.readings.results
            results.append(FaceResult(sighting.track, box, status, votes.name, votes.score, attributes))
        result = FrameResult(frame.source, frame.index, now, self.model.name, _one_face_a_name(results))
        return Analysis(frame, result, [sighting.face for sighting in sightings])

    def _adopt_matcher(self) -> None:
        """After a change to the gallery, a name stands only if it is still there and is confirmed."""
        if self.matcher is not self._matcher_in_use:
            self._matcher_in_use = self.matcher
            for track in self._tracks.values():
                if track.votes.name in self._matcher_in_use.people:
                    track.votes.interrupt()
                else:
                    track.votes = Votes()

    def _track_of(self, sighting: Sighting) -> _Track:
        if sighting.track not in self._tracks:
            self._tracks[sighting.track] = _Track(Readings(self.attributes), sighting.time_s)
        track = self._tracks[sighting.track]
        track.seen_s = sighting.time_s
        if sighting.abrupt:
            track.votes.interrupt()
            track.readings.doubt()
        return track

    def _check_identities(self, seen: list[tuple[Sighting, _Track]], now: float, budget: int) -> None:
        def is_due(sighting: Sighting, track: _Track) -> bool:
            last = track.checked_thumbnail
            changed = last is None or has_changed(sighting.thumbnail, last)
            return now - track.votes.checked_s >= track.votes.wait_s(changed, sighting.crowded)

        due = [(sighting, track) for sighting, track in seen if is_due(sighting, track)]
        # Undecided faces go first, but a face that stays undecided must not starve the others.
        due.sort(key=lambda pair: pair[1].votes.checked_s - 0.5 * (pair[1].votes.status == "checking"))
        for sighting, track in due[:budget]:
            track.votes.add(self._matcher_in_use.check(self.model.probe(sighting.face)), now)
            track.checked_thumbnail = sighting.thumbnail

    def _read_attributes(self, seen: list[tuple[Sighting, _Track]], now: float, budget: int) -> None:
        # A face that has not changed since its last reading would only give the same one again.
        due = [(s, t) for s, t in seen if now - t.readings.read_s >= READ_EVERY_S and s.located_s > t.readings.read_s]
        due.sort(key=lambda pair: pair[1].readings.read_s)
        for rank, (sighting, track) in enumerate(due):
            if rank < budget or not track.readings.results:
                track.readings.read(sighting.face, now)


def _one_face_a_name(faces: list[FaceResult]) -> tuple[FaceResult, ...]:
    """Where two faces claim one name, the more alike keeps it."""
    bearers = {face.name: face for face in sorted(faces, key=lambda face: face.score or -1)}
    return tuple(
        face if face.name is None or bearers[face.name] is face else replace(face, status="unknown", name=None)
        for face in faces
    )


def checked_picture(image: np.ndarray) -> np.ndarray:
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise LivefacesError("A picture must be a height x width x 3 array of uint8, in BGR order as OpenCV gives.")
    return np.ascontiguousarray(image)
