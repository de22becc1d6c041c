"""A session: one source through one pipeline, with its visits and outages, and recorded when asked."""

import logging
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from pathlib import Path

from livefaces.pipeline.events import Event
from livefaces.pipeline.history_writer import HistoryWriter
from livefaces.pipeline.pipeline import Pipeline
from livefaces.pipeline.recording import Header, Recorder, as_recorded, refuse_used_folder
from livefaces.pipeline.visit_tracker import VisitTracker
from livefaces.results import Analysis
from livefaces.settings import Settings
from livefaces.sources.frame import Frame
from livefaces.sources.live import LiveSource
from livefaces.sources.opening import Source

logger = logging.getLogger(__name__)


class Session:
    """Owns its source, and closes it. With a `writer`, its visits go into the history.

    `turns` is held for each live frame. Sessions that share one bound how many copies of each network are loaded.
    """

    def __init__(
        self,
        source: Source,
        pipeline: Pipeline,
        settings: Settings,
        writer: HistoryWriter | None = None,
        turns: AbstractContextManager | None = None,
    ) -> None:
        self._turns = turns or nullcontext()
        self.source, self.pipeline, self._settings, self._writer = source, pipeline, settings, writer
        self.visits = VisitTracker(settings.leave_after, keeps_pictures=writer is not None)
        self.listeners: list[Callable[[Event], object]] = []
        """Each is called with every event, in the thread that takes the analyses."""
        self.recorder: Recorder | None = None
        self.outage: str | None = None
        """What is wrong with the source, while it sends no pictures."""
        self._start_afresh = False

    def start_recording(self, folder: Path, overwrite: bool = False, beside: Sequence[Path] = ()) -> None:
        """Records from the next frame on. The pipeline forgets what it has seen, as a replay will not have seen it."""
        refuse_used_folder(folder, overwrite, beside=beside)
        model = self.pipeline.model
        header = Header(
            source=self.source.name,
            camera=self.source.camera,
            mirrored=self.source.mirrored,
            fps=self.source.fps,
            model=str(model.file.path) if model.file else model.name,
            attributes=[attribute.name for attribute in self.pipeline.attributes],
            max_false_accept=self._settings.max_false_accept,
            first_track=self.pipeline.next_track,
            require_live=self._settings.require_live,
            leave_after=self._settings.leave_after,
        )
        self.recorder, self._start_afresh = Recorder(folder, header), True

    def stop_recording(self) -> None:
        recorder, self.recorder = self.recorder, None
        if recorder:
            recorder.close()

    def analyses(self, interactive: bool = False) -> Generator[Analysis | None, None, None]:
        """Each frame's analysis, and None for a moment without a frame.

        A file is worked on ahead, unless the session is `interactive`, when a key may start a recording.
        """
        steps: Iterator[Analysis | None]
        if self.source.live or interactive:
            steps = (self._analyse(frame) if frame else None for frame in self.source.poll())
        else:
            steps = self.pipeline.analyse_ahead(map(self._prepared, self.source))
        for analysis in steps:
            self._note_outage(None if analysis else self.source.trouble or self.outage)
            if analysis and self.recorder:
                self.recorder.write(analysis)
            if analysis:
                self._announce(self.visits.see(analysis.frame, analysis.observations))
            elif self.outage and isinstance(self.source, LiveSource):
                self._announce(self.visits.wait_until(time.perf_counter() - self.source.started_at))
            yield analysis

    def close(self) -> None:
        """Ends the open visits and the recording, and releases the source."""
        with closing(self.source):
            try:
                self._announce(self.visits.close())
            finally:
                self.stop_recording()

    def _announce(self, events: list[Event]) -> None:
        if self._writer:
            self._writer.note(self.visits.present, is_open=True, at_once=False)
            if events:
                self._writer.note(self.visits.take_ended(), is_open=False, at_once=True)
        for event in events:
            for listener in self.listeners:
                listener(event)

    def _analyse(self, frame: Frame) -> Analysis:
        with self._turns:
            return self.pipeline.analyse(self._prepared(frame))

    def _note_outage(self, outage: str | None) -> None:
        if outage and not self.outage:
            logger.warning("%s", outage)
        elif self.outage and not outage:
            logger.warning("The picture is back from %s.", self.source.camera)
        self.outage = outage

    def _prepared(self, frame: Frame) -> Frame:
        if self._start_afresh:
            frame, self._start_afresh = replace(frame, afresh=True), False
        return as_recorded(frame) if self.recorder else frame
