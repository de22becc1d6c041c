"""The keys that only a run has: enrol the face in view, and start or stop recording."""

import logging
import time
from pathlib import Path

from livefaces.drawing.viewer import Viewer
from livefaces.errors import LivefacesError
from livefaces.identity.choosing import choose_face, usable_flaws
from livefaces.pipeline.session import Session
from livefaces.recognizer import Recognizer

logger = logging.getLogger(__name__)


class LiveKeys:
    """Adds `e` and `r` to a viewer's keys."""

    def __init__(self, viewer: Viewer, session: Session, recognizer: Recognizer) -> None:
        self._viewer, self._session, self._recognizer = viewer, session, recognizer
        viewer.actions["e"] = "enrol the face in view, or the one clicked", self._enrol
        viewer.actions["r"] = "start or stop recording", self._toggle_recording

    def _tell(self, message: str) -> None:
        logger.info("%s", message)
        self._viewer.tell(message)

    def _toggle_recording(self) -> None:
        if recorder := self._session.recorder:
            self._session.stop_recording()
            self._tell(f"Recorded to {recorder.folder}")
            return
        folder = Path(time.strftime("recording-%Y%m%d-%H%M%S"))
        try:
            self._session.start_recording(folder)
            self._tell(f"Recording to {folder}")
        except (LivefacesError, OSError) as error:
            self._tell(f"Cannot record: {error}")

    def _enrol(self) -> None:
        assert self._viewer.analysis is not None
        try:
            face = self._viewer.picked_face() or choose_face(self._viewer.analysis.faces)
            usable_flaws(face)
            if (name := self._viewer.ask("Name:")) is not None:
                enrolled = self._recognizer.enroll_views(name, [face])
                self._tell(" ".join((f"Enrolled {enrolled.name}.", *enrolled.warnings)))
        except LivefacesError as error:
            self._tell(f"{error} Click the one to enrol, then press e." if error.remedy == "face" else str(error))
