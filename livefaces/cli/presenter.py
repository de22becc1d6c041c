"""Sending each analysis to the outputs that the user asked for, and ending cleanly however the run is stopped."""

import signal
import sys
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

from livefaces.cli.terminal import say
from livefaces.drawing.overlay import Extras, Overlay
from livefaces.drawing.viewer import Viewer
from livefaces.drawing.window import WindowClosed, display_problem
from livefaces.errors import UnusableInput
from livefaces.outputs.video import VideoOutput
from livefaces.pipeline.events import Event
from livefaces.pipeline.frame_rate import FrameRate
from livefaces.pipeline.session import Session
from livefaces.results import Analysis
from livefaces.storage.home import open_private

_NAMES_IN_SUMMARY = 10


def open_jsonl(path: Path, stack: ExitStack, mode: str = "w") -> IO[str]:
    return sys.stdout if str(path) == "-" else stack.enter_context(open_private(path, mode, encoding="ascii"))


def wants_window(no_window: bool, has_other_output: bool) -> bool:
    if no_window or not (problem := display_problem()):
        return not no_window
    if not has_other_output:
        raise UnusableInput(f"{problem} Pass --no-window, perhaps with --jsonl or --save-video.")
    say(f"{problem} Going on without a window.")
    return False


def say_event(event: Event, with_camera: bool = False) -> None:
    clock = datetime.fromisoformat(event.at).strftime("%H:%M:%S")
    say(f"{clock}  {event.camera}: {event}" if with_camera else f"{clock}  {event}")


class Presenter(ExitStack):
    """Owns the window and the output files of one run."""

    def __init__(
        self,
        window: bool,
        mirrored: bool,
        live: bool,
        fps: float,
        *,
        jsonl: Path | None,
        video: Path | None,
        events: Path | None = None,
    ) -> None:
        super().__init__()
        self.extras, self._overlay = Extras(), Overlay(mirrored)
        self.stopped = self.finished = False
        self._rate, self._is_filming = FrameRate(), live and video is not None
        self._video = self.enter_context(closing(VideoOutput(video, fps, live))) if video else None
        self._jsonl = open_jsonl(jsonl, self) if jsonl else None
        self._events = open_jsonl(events, self, "a") if events else None
        self.viewer: Viewer | None = None
        if window:
            self.viewer = self.enter_context(
                closing(Viewer(self._overlay, self.extras, not live, lambda: self.stopped))
            )

    def announce(self, event: Event) -> None:
        say_event(event)
        if self._events:
            print(event.to_json(), file=self._events, flush=True)

    def present(self, analyses: Iterable[Analysis | None], session: Session | None = None) -> None:
        """Outputs each analysis until the end, or until the user stops it, then prints a summary."""
        for stop in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
            signal.signal(stop, self._stop)
        frames, named, started_at = 0, Counter[str](), time.perf_counter()
        with suppress(WindowClosed, BrokenPipeError):
            for analysis in analyses:
                self.extras.recording = self._is_filming or bool(session and session.recorder)
                if analysis:
                    frames += 1
                    named.update(face.name for face in analysis.result.faces if face.name)
                    self._output(analysis)
                elif self.viewer and session and session.outage:
                    self.viewer.show_trouble(session.outage)
                if self.stopped:
                    break
            else:
                self.finished = True
        if session:
            session.close()  # so that the last departures come before the summary
        seen = ", ".join(f"{name} in {count}" for name, count in named.most_common(_NAMES_IN_SUMMARY)) or "nobody"
        if len(named) > _NAMES_IN_SUMMARY:
            seen += f", and {len(named) - _NAMES_IN_SUMMARY} more ({len(named)} people in all)"
        say(f"{frames} frames at {frames / (time.perf_counter() - started_at):.0f} a second. Named: {seen}.")

    def _output(self, analysis: Analysis) -> None:
        if self._jsonl:
            print(analysis.result.to_json(), file=self._jsonl, flush=True)
        self._rate.tick()
        rate = f"{self._rate.per_second:.0f} fps · " if self._rate.per_second else ""
        self.extras.status = f"{rate}{analysis.result.model}" + (" · h for keys" if self.viewer else "")
        if self.viewer:
            picture = self.viewer.show(analysis)
        elif self._video:
            picture = self._overlay.draw(analysis.frame.image_bgr, analysis.result.faces, self.extras)
        if self._video:
            self._video.write(picture, analysis.frame.time_s)

    def _stop(self, *_: object) -> None:
        """Stops between frames, so that no file ends inside one. A second signal does not wait."""
        if self.stopped:
            raise KeyboardInterrupt
        self.stopped = True
