"""A session: one source through one pipeline, with its outages, and recorded when asked."""

import logging
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from livefaces.pipeline.pipeline import Analysis, Pipeline
from livefaces.session.recording import Header, Recorder, as_recorded
from livefaces.settings import Settings
from livefaces.sources.frame import Frame
from livefaces.sources.opening import Source

logger = logging.getLogger(__name__)


class Session:
    """Owns its source, and closes it."""

    def __init__(self, source: Source, pipeline: Pipeline, settings: Settings) -> None:
        self.source, self.pipeline, self._settings = source, pipeline, settings
        self.recorder: Recorder | None = None
        self.outage: str | None = None
        """What is wrong with the source, while it sends no pictures."""
        self._start_afresh = False

    def start_recording(self, folder: Path, overwrite: bool = False) -> None:
        """Records from the next frame on. The pipeline forgets what it has seen, as a replay will not have seen it."""
        header = Header(
            source=self.source.name,
            camera=self.source.camera,
            mirrored=self.source.mirrored,
            fps=self.source.fps,
            model=self.pipeline.model.name,
            attributes=[attribute.name for attribute in self.pipeline.attributes],
            max_false_accept=self._settings.max_false_accept,
            first_track=self.pipeline.next_track,
        )
        self.recorder, self._start_afresh = Recorder(folder, header, overwrite), True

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
            steps = (self.pipeline.analyse(self._prepared(frame)) if frame else None for frame in self.source.poll())
        else:
            steps = self.pipeline.analyse_ahead(map(self._prepared, self.source))
        for analysis in steps:
            self._note_outage(None if analysis else self.source.trouble or self.outage)
            if analysis and self.recorder:
                self.recorder.write(analysis.frame, analysis.result)
            yield analysis

    def close(self) -> None:
        self.source.close()
        self.stop_recording()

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
