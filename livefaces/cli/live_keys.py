"""The keys that only a run has: enrol the face in view, and start or stop recording."""

import time
from pathlib import Path

from livefaces.cli.presenter import Presenter
from livefaces.errors import LivefacesError
from livefaces.identity.enrolment import choose_face, enrol_face, usable_flaws
from livefaces.running import Run
from livefaces.sources.opening import Source


class LiveKeys:
    def __init__(self, run: Run, source: Source, presenter: Presenter, saving_video: bool) -> None:
        self._run, self._source, self._presenter, self._saving_video = run, source, presenter, saving_video
        presenter.extras.recording = saving_video and source.live
        if presenter.viewer:
            presenter.viewer.actions["e"] = "enrol the face in view", self._enrol
            presenter.viewer.actions["r"] = "start or stop recording", self._toggle_recording

    def start_recording(self, folder: Path, overwrite: bool = False) -> None:
        self._run.start_recording(self._source, folder, overwrite)
        self._presenter.extras.recording = True
        self._presenter.tell(f"Recording to {folder}")

    def _toggle_recording(self) -> None:
        if recorder := self._run.recorder:
            self._run.stop_recording()
            self._presenter.extras.recording = self._saving_video and self._source.live
            self._presenter.tell(f"Recorded to {recorder.folder}")
            return
        try:
            self.start_recording(Path(time.strftime("recording-%Y%m%d-%H%M%S")))
        except (LivefacesError, OSError) as error:
            self._presenter.tell(f"Cannot record: {error}")

    def _enrol(self) -> None:
        viewer = self._presenter.viewer
        assert viewer is not None and viewer.analysis is not None
        try:
            face = choose_face(viewer.analysis.faces, remedy="Enrol one person at a time.")
            usable_flaws(face)
            if (name := viewer.ask("Name:")) is not None:
                enrolled = enrol_face(self._run.roster, name, face)
                self._presenter.tell(" ".join((f"Enrolled {enrolled.name}.", *enrolled.warnings)))
        except LivefacesError as error:
            self._presenter.tell(str(error))
