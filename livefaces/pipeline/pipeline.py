"""The one way from a picture to a result: faces, then identity and attributes.

The pipeline reads no clock, file or device. It schedules by frame timestamps, so a replay repeats a run exactly.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from livefaces.attributes.attribute import Attribute
from livefaces.attributes.reading import Readings
from livefaces.errors import UnusableInput
from livefaces.features.models import FeatureModel
from livefaces.identity.matcher import Check, Matcher
from livefaces.parallel import read_ahead
from livefaces.pipeline import schedule
from livefaces.pipeline.glimpse import FAINT_CLARITY, Glimpse
from livefaces.pipeline.segment import Track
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
    glimpses: Sequence[Glimpse] = ()


@dataclass(frozen=True, eq=False)
class _Verdict:
    """What is known of one face, ready to become a result."""

    track: int
    face: Face
    status: Status
    name: str | None
    check: Check | None
    readings: Readings
    is_live: bool = False
    has_moved: bool = False


class Pipeline:
    """`process` takes the frames of one video in order. `identify` takes any photos, from any thread.

    `matcher` gives the gallery as it is now, and is asked once a frame.
    """

    def __init__(
        self,
        model: FeatureModel,
        matcher: Callable[[], Matcher],
        attributes: Sequence[Attribute],
        first_track: int = 1,
        require_live: bool = False,
    ) -> None:
        self.model, self.attributes, self._require_live = model, attributes, require_live
        self._current_matcher, self._matcher = matcher, matcher()
        self._tracker, self._pictures = Tracker(first_track), PictureBudget()
        self._tracks: dict[int, Track] = {}
        self._time_s = 0.0
        self._source: str | None = None
        self._source_before: str | None = None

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
        return self._result(frame, verdicts)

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
        if frame.source != self._source and self._source is not None:
            if frame.source == self._source_before and not frame.afresh:
                raise UnusableInput(
                    "A pipeline follows one video. Give each source its own, from `Recognizer.pipeline`."
                )
            frame, self._source_before = replace(frame, afresh=True), self._source
        self._source = frame.source
        return frame, self._tracker.update(checked_picture(frame.image_bgr), frame.time_s, frame.afresh)

    def _describe(self, frame: Frame, sightings: list[Sighting]) -> Analysis:
        since_last_frame_s = 0 if frame.afresh or not self._tracks else frame.time_s - self._time_s
        self._time_s = frame.time_s
        self._forget_lost(frame, sightings)
        self._follow_gallery()
        tracks = [self._track_of(sighting) for sighting in sightings]
        if self._matcher.names:
            for track in schedule.due_for_check(tracks, schedule.check_budget(since_last_frame_s, self.model.cost_ms)):
                track.check(self.model.probe(track.sighting.face), self._matcher)
        for track in schedule.due_for_reading(tracks):
            track.segment.readings.read(track.sighting.face, frame.time_s)
        for track in tracks:
            track.segment.watch_for_life(track.sighting)
        verdicts = _one_face_a_name([self._verdict(track) for track in tracks])
        glimpses = [self._glimpse(track, verdict) for track, verdict in zip(tracks, verdicts, strict=True)]
        return Analysis(frame, self._result(frame, verdicts), [sighting.face for sighting in sightings], glimpses)

    def _forget_lost(self, frame: Frame, sightings: list[Sighting]) -> None:
        in_view = {sighting.track for sighting in sightings}
        for number, track in list(self._tracks.items()):
            is_recent = not frame.afresh and 0 <= frame.time_s - track.sighting.time_s <= REMEMBER_LOST_S
            if number not in in_view and not is_recent:
                del self._tracks[number]

    def _follow_gallery(self) -> None:
        if (matcher := self._current_matcher()) is not self._matcher:
            self._matcher = matcher
            for track in self._tracks.values():
                track.gallery_changed(matcher)

    def _track_of(self, sighting: Sighting) -> Track:
        if sighting.track in self._tracks:
            self._tracks[sighting.track].see(sighting)
        else:
            self._tracks[sighting.track] = Track(sighting, self.attributes)
        return self._tracks[sighting.track]

    def _verdict(self, track: Track) -> _Verdict:
        segment, sighting = track.segment, track.sighting
        status, name = segment.status if self._matcher.names else "unknown", segment.evidence.name
        is_live, has_moved = segment.life.is_live, segment.travel.has_moved
        if name is not None and (track.needs_confirming or (self._require_live and not is_live)):
            status, name = "checking", None
        check = segment.evidence.check
        return _Verdict(sighting.track, sighting.face, status, name, check, segment.readings, is_live, has_moved)

    def _glimpse(self, track: Track, verdict: _Verdict) -> Glimpse:
        segment = track.segment
        assert segment.looks.vector is not None
        may_be_a_slip = track.sighting.crowded and not verdict.name and segment.looks.best_clarity < FAINT_CLARITY
        is_no_portrait = verdict.is_live or (verdict.has_moved and not self._require_live)
        return Glimpse(
            segment.key,
            verdict.track,
            segment.since_s,
            verdict.name,
            is_surely_a_stranger=verdict.status == "unknown" and (verdict.check is None or verdict.check.is_unlike),
            looks=segment.looks.vector,
            clarity=segment.looks.best_clarity,
            is_live=verdict.is_live,
            is_visitor=is_no_portrait and not may_be_a_slip,
            fresh_face=verdict.face if track.has_just_glanced else None,
        )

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
                live=verdict.is_live or None,
            )
            candidates = check.candidates if check else ()
            faces.append(face._attach(FaceDetail(picture, verdict.face.landmarks, self.model, candidates)))
        return FrameResult(frame.source, frame.index, frame.time_s, self.model.name, tuple(faces))._attach(picture)


def _one_face_a_name(verdicts: list[_Verdict]) -> list[_Verdict]:
    """Where two faces claim one name, a live one keeps it, then one that has moved, then the more alike."""
    by_claim = sorted(verdicts, key=lambda one: (one.is_live, one.has_moved, one.check.score if one.check else -1))
    bearers = {verdict.name: verdict for verdict in by_claim}
    return [
        verdict
        if verdict.name is None or bearers[verdict.name] is verdict
        else replace(verdict, status="unknown", name=None)
        for verdict in verdicts
    ]
