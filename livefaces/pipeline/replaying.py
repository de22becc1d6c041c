"""A recording as a test: run it again, and compare."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from livefaces.areas import Areas
from livefaces.attributes.library import choose_attributes
from livefaces.errors import ReplayMismatch
from livefaces.identity.importing import matcher_of_export
from livefaces.identity.index import GalleryIndex
from livefaces.pipeline.events import Event
from livefaces.pipeline.pipeline import Pipeline
from livefaces.pipeline.recording import Recording
from livefaces.pipeline.session import Listener, Session, Sink
from livefaces.results import Analysis, FrameResult
from livefaces.settings import Progress, Settings, no_progress
from livefaces.sources.frame import Frame
from livefaces.sources.supplied import SuppliedFrames


def play(recording: Recording, sink: Sink) -> Iterator[Analysis]:
    """The frames with their recorded results. The sink gets those and the recorded events as they come."""
    events = recording.events() or {}
    for frame, result in recording:
        for event in events.get(frame.index, ()):
            sink.announce(event)
        sink.write(analysis := Analysis(frame, result))
        yield analysis
    for event in events.get(None, ()):
        sink.announce(event)


class Replay:
    """A session over a recording's frames, with its settings and the present gallery, or an export's people."""

    def __init__(
        self,
        recording: Recording,
        home: Path,
        names_only: bool,
        export: Path | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self._recording, self._names_only, header = recording, names_only, recording.header
        settings = Settings(
            header.model, header.attributes, header.max_false_accept, home, header.require_live, header.leave_after
        )
        index = GalleryIndex(settings, progress)
        self._matcher = matcher = matcher_of_export(index, export) if export else index.matcher()
        self._results, self._events = deque[FrameResult](), list[Event]()
        self._recorded_events = None if names_only else recording.events()
        attributes = choose_attributes(header.attributes, home, index.model.on_pixels)
        pipeline = Pipeline(index.model, lambda: matcher, attributes, header.first_track, header.require_live)
        pipeline.areas = Areas.of(header.ignore, header.min_face)
        self.session = Session(SuppliedFrames(self._frames(), may_be_read_ahead=True), pipeline, settings)
        self.session.sinks.append(Listener(self._events.append))

    def checked(self) -> Iterator[Analysis]:
        """Each frame's analysis. Raises ReplayMismatch at the first result or event that is not the recorded one."""
        for analysis in filter(None, self.session.analyses()):
            recorded, frame = self._results.popleft(), analysis.frame
            if found := list(differences(recorded, analysis.result, self._names_only)):
                cause = _missing_people(recorded, self._matcher.people) or "; ".join(found[:4])
                raise ReplayMismatch(f"Frame {frame.index} (at {frame.time_s:.2f} s) differs: {cause}.")
            self._check_events(frame.index)
            yield analysis
        self.session.end_visits()
        self._check_events(None)

    def _frames(self) -> Iterator[Frame]:
        for frame, result in self._recording:
            self._results.append(result)
            yield frame

    def _check_events(self, frame: int | None) -> None:
        # A kill may have cut off the last events.
        if self._recorded_events is not None and (self._recording.header.frames or frame in self._recorded_events):
            _compare_events(self._recorded_events.get(frame, []), self._events)
        self._events.clear()


def _missing_people(recorded: FrameResult, enrolled: frozenset[str]) -> str | None:
    """What is wrong with the gallery, if it is plainly not the one that the recording was made with."""
    compared = [face for face in recorded.faces if face.score is not None]
    if compared and not enrolled:
        return "people were enrolled then, but this gallery is empty. Enrol them, or check against their export"
    if missing := sorted({name for face in compared if (name := face.name or face.nearest)} - enrolled):
        return f'"{missing[0]}" was enrolled then, but is not in this gallery'
    return None


def _compare_events(recorded: list[Event], now: list[Event]) -> None:
    """The clock's text is left out, since a replay may run in another time zone."""
    has_boxes = all(event.box for event in recorded)
    before, after = (
        [replace(event, at="", box=event.box if has_boxes else None) for event in events] for events in (recorded, now)
    )
    if before != after:
        was, is_ = (" ".join(map(str, events)) or "No event." for events in (before, after))
        raise ReplayMismatch(f"The events at {(before or after)[0].time:.2f} s differ. Recorded: {was} Now: {is_}")


def differences(recorded: FrameResult, now: FrameResult, names_only: bool) -> Iterator[str]:
    """Says how two results of one frame differ."""
    if len(recorded.faces) != len(now.faces):
        yield f"{len(recorded.faces)} face(s) were recorded, now there are {len(now.faces)}"
        return
    for before, after in zip(recorded.to_dict()["faces"], now.to_dict()["faces"], strict=True):
        old, new = _flattened(before), _flattened(after)
        # An older recording lacks the fields that came later, and is not held to them.
        for key in ["name"] if names_only else dict.fromkeys(["name", *old]):
            if old.get(key) != new.get(key):
                yield f"track {before['track']}: {key} was {old.get(key)!r}, now {new.get(key)!r}"
    for key in () if names_only else ("frame", "time"):
        if getattr(recorded, key) != getattr(now, key):
            yield f"{key} was {getattr(recorded, key)}, now {getattr(now, key)}"


def _flattened(face: dict[str, Any]) -> dict[str, Any]:
    fields = {key: value for key, value in face.items() if key != "attributes"}
    return fields | {f"attribute {name}": found for name, found in face["attributes"].items()}
