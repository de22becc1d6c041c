"""A run: one source through the pipeline, following the gallery, and recorded when asked."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from livefaces.attributes.library import choose_attributes
from livefaces.identity.matcher import Matcher
from livefaces.identity.roster import Roster, RosterWatch
from livefaces.pipeline import Analysis, Pipeline
from livefaces.recording import Header, Recorder, as_recorded
from livefaces.sources.frame import Frame
from livefaces.sources.opening import Source


def build_pipeline(roster: Roster, matcher: Matcher | None = None, first_track: int = 1) -> Pipeline:
    attributes = choose_attributes(roster.settings.attributes, roster.settings.home, roster.model.on_pixels)
    return Pipeline(roster.model, matcher or roster.matcher(), attributes, first_track)


class Run:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self._watch = RosterWatch(roster)
        self.pipeline = build_pipeline(roster, self._watch.matcher)
        self.recorder: Recorder | None = None
        self._start_afresh = False

    def start_recording(self, source: Source, folder: Path, overwrite: bool = False) -> None:
        """The pipeline forgets what it has seen, because a replay will not have seen it."""
        header = Header(
            source=source.name,
            mirrored=source.mirrored,
            fps=source.fps,
            model=self.roster.model.name,
            attributes=[attribute.name for attribute in self.pipeline.attributes],
            max_false_accept=self.roster.settings.max_false_accept,
            first_track=self.pipeline.next_track,
        )
        self.recorder, self._start_afresh = Recorder(folder, header, overwrite), True

    def stop_recording(self) -> None:
        recorder, self.recorder = self.recorder, None
        if recorder:
            recorder.close()

    def analyses(self, source: Source, interactive: bool = False) -> Generator[Analysis | None, None, None]:
        """None stands for a moment without a frame. A file is worked on ahead, unless keys may start a recording."""
        steps: Iterator[Analysis | None]
        if source.live or interactive:
            steps = (self.pipeline.analyse(self._prepared(frame)) if frame else None for frame in source.poll())
        else:
            steps = self.pipeline.analyse_ahead(map(self._prepared, source))
        for analysis in steps:
            if analysis and self.recorder:
                self.recorder.write(analysis.frame, analysis.result)
            yield analysis
            self.pipeline.matcher = self._watch.matcher

    def close(self) -> None:
        self._watch.close()
        self.stop_recording()

    def _prepared(self, frame: Frame) -> Frame:
        if self._start_afresh:
            frame, self._start_afresh = replace(frame, afresh=True), False
        return as_recorded(frame) if self.recorder else frame
