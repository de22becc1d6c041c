"""The one way from a picture to a result: faces, then identity and attributes.

The pipeline reads no clock, file or device. It schedules by frame timestamps, so a replay repeats a run exactly.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.reading import Readings
from livefaces.features.models import FeatureModel
from livefaces.identity.matcher import Check, Matcher
from livefaces.parallel import read_ahead
from livefaces.pipeline import schedule
from livefaces.pipeline.segment import Segment
from livefaces.results import FaceDetail, FaceResult, FrameResult, Status
from livefaces.sources.frame import Frame
from livefaces.sources.held import HeldPicture, PictureBudget
from livefaces.sources.pictures import Picture, checked_picture, picture_name, read_picture
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces
from livefaces.vision.tracker import REMEMBER_LOST_S, Sighting, Tracker

_FRAMES_AHEAD = 8


@dataclass(frozen=True, eq=False)
class Analysis:
    """A result, with the frame and the faces that it came from."""

    frame: Frame
    result: FrameResult
    faces: Sequence[Face] = ()


@dataclass(frozen=True, eq=False)
class _Verdict:
    """What is known of one face, ready to become a result."""

    track: int
    face: Face
    status: Status
    name: str | None
    check: Check | None
    readings: Readings


class Pipeline:
    """`process` takes the frames of one video in order. `identify` takes any photos, from any thread.

    `matcher` gives the gallery as it is now, and is asked once a frame.
    """

    def __init__(
        self, model: FeatureModel, matcher: Callable[[], Matcher], attributes: Sequence[Attribute], first_track: int = 1
    ) -> None:
        self.model, self.attributes = model, attributes
        self._current_matcher, self._matcher = matcher, matcher()
        self._tracker, self._pictures = Tracker(first_track), PictureBudget()
        self._segments: dict[int, Segment] = {}
        self._time_s = 0.0

    @property
    def next_track(self) -> int:
        return self._tracker.next_track

    def identify(self, image_bgr: Picture, source: str = "") -> FrameResult:
        """Every face in one photo, from left to right. The photo may also be a path or a file's bytes."""
        matcher, verdicts = self._current_matcher(), []
        reread = None if isinstance(image_bgr, np.ndarray) else lambda: read_picture(image_bgr)
        frame = Frame(read_picture(image_bgr), 0.0, 0, source or picture_name(image_bgr), reread=reread)
        for number, face in enumerate(find_faces(frame.image_bgr), start=1):
            readings = Readings(self.attributes)
            readings.read(face, 0)
            check = matcher.check(self.model.probe(face)) if matcher.names else None
            name = check.name if check else None
            verdicts.append(_Verdict(number, face, "known" if name else "unknown", name, check, readings))
        return self._result(frame, _one_face_a_name(verdicts))

    def process(self, frame: Frame) -> FrameResult:
        """Every face in the video's next frame."""
        return self.analyse(frame).result

    def analyse(self, frame: Frame) -> Analysis:
        return self._describe(*self._follow(frame))

    def analyse_ahead(self, frames: Iterable[Frame]) -> Iterator[Analysis]:
        """The same results as `analyse`, sooner: decoding, tracking and recognition overlap in three threads."""
        for frame, sightings in read_ahead(map(self._follow, read_ahead(iter(frames))), _FRAMES_AHEAD):
            yield self._describe(frame, sightings)

    def _follow(self, frame: Frame) -> tuple[Frame, list[Sighting]]:
        return frame, self._tracker.update(checked_picture(frame.image_bgr), frame.time_s, frame.afresh)

    def _describe(self, frame: Frame, sightings: list[Sighting]) -> Analysis:
        is_start = frame.afresh or not self._segments
        budget = schedule.check_budget(0 if is_start else frame.time_s - self._time_s)
        self._time_s = frame.time_s
        self._forget_lost(frame, sightings)
        self._follow_gallery()
        segments = [self._segment_of(sighting) for sighting in sightings]
        for segment in schedule.due_for_check(segments, budget) if self._matcher.names else ():
            segment.check(self.model.probe(segment.sighting.face), self._matcher)
        for segment in schedule.due_for_reading(segments, budget):
            segment.readings.read(segment.sighting.face, frame.time_s)
        result = self._result(frame, _one_face_a_name([self._verdict(segment) for segment in segments]))
        return Analysis(frame, result, [sighting.face for sighting in sightings])

    def _forget_lost(self, frame: Frame, sightings: list[Sighting]) -> None:
        in_view = {sighting.track for sighting in sightings}
        for track, segment in list(self._segments.items()):
            is_recent = not frame.afresh and 0 <= frame.time_s - segment.sighting.time_s <= REMEMBER_LOST_S
            if track not in in_view and not is_recent:
                del self._segments[track]

    def _follow_gallery(self) -> None:
        if (matcher := self._current_matcher()) is not self._matcher:
            self._matcher = matcher
            for segment in self._segments.values():
                segment.gallery_changed(matcher)

    def _segment_of(self, sighting: Sighting) -> Segment:
        if sighting.track not in self._segments:
            self._segments[sighting.track] = Segment(sighting, self.attributes)
        segment = self._segments[sighting.track]
        segment.see(sighting)
        return segment

    def _verdict(self, segment: Segment) -> _Verdict:
        sighting, votes = segment.sighting, segment.votes
        status = votes.status if self._matcher.names else "unknown"
        return _Verdict(sighting.track, sighting.face, status, votes.name, votes.latest, segment.readings)

    def _result(self, frame: Frame, verdicts: list[_Verdict]) -> FrameResult:
        picture = self._pictures.count(HeldPicture(frame.image_bgr, frame.reread))
        faces = []
        for verdict in verdicts:
            check = verdict.check
            face = FaceResult(
                verdict.track,
                verdict.face.box,
                verdict.status,
                verdict.name,
                score=check.score if check else None,
                attributes=verdict.readings.results,
                nearest=check.nearest if check else None,
                threshold=round(check.threshold, 3) if check else None,
            )
            candidates = check.candidates if check else ()
            faces.append(face._attach(FaceDetail(picture, verdict.face.landmarks, self.model, candidates)))
        return FrameResult(frame.source, frame.index, frame.time_s, self.model.name, tuple(faces))._attach(picture)


def _one_face_a_name(verdicts: list[_Verdict]) -> list[_Verdict]:
    """Where two faces claim one name, the more alike keeps it."""
    by_score = sorted(verdicts, key=lambda verdict: verdict.check.score if verdict.check else -1)
    bearers = {verdict.name: verdict for verdict in by_score}
    return [
        verdict
        if verdict.name is None or bearers[verdict.name] is verdict
        else replace(verdict, status="unknown", name=None)
        for verdict in verdicts
    ]
