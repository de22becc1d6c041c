"""Collecting an attribute's samples from a person who shows each label to the camera in turn."""

from collections.abc import Sequence

import numpy as np

from livefaces.attributes.cues import CUES
from livefaces.attributes.fitting import Samples
from livefaces.attributes.samples import as_samples, read_cues
from livefaces.errors import UnusableInput
from livefaces.sources.frame import Frame
from livefaces.storage.names import clean_name
from livefaces.tracking.tracker import Tracker
from livefaces.vision.guidance import Guidance

GET_READY_S, _AFTER_READY_S = 5.0, 1.0
SAMPLE_EVERY_S = 0.09
SAMPLES_A_LABEL = 45
_PATIENCE_S = 30.0


class GuidedTeaching:
    """Give it frames until its guidance is done, then take its `samples`.

    With `ready_prompt`, each label waits for `ready`. Without one, it starts after a countdown.
    """

    def __init__(self, labels: Sequence[str], ready_prompt: str | None = None) -> None:
        self._prompt, self.is_waiting = ready_prompt, ready_prompt is not None
        self._labels = [clean_name(label) for label in labels]
        if len(set(self._labels)) < max(2, len(self._labels)):
            raise UnusableInput("An attribute takes two or more different labels, such as hat,none.")
        self._tracker = Tracker()
        self._read: list[dict[str, np.ndarray] | None] = []
        self._starts_s: float | None = None
        self._due_s = 0.0

    def ready(self) -> None:
        self.is_waiting = False

    def consider(self, frame: Frame) -> Guidance:
        """Takes a sample if one is due, and says what to do next."""
        finished_labels, taken = divmod(len(self._read), SAMPLES_A_LABEL)
        label = self._labels[finished_labels]
        sightings = self._tracker.update(frame.image_bgr, frame.time_s, frame.afresh)
        face = max((sighting.face for sighting in sightings), key=lambda face: face.width, default=None)
        if self.is_waiting:
            return Guidance(face, f'Get ready to show "{label}". {self._prompt}')
        if self._starts_s is None:
            self._starts_s = self._due_s = frame.time_s + (_AFTER_READY_S if self._prompt else GET_READY_S)
        if frame.time_s < self._starts_s:
            return Guidance(face, f'Get ready to show "{label}": {int(self._starts_s - frame.time_s) + 1}')
        if face is None:
            if frame.time_s > self._due_s + _PATIENCE_S:
                raise UnusableInput("No face was found. Face the camera, in good light.")
            return Guidance(None, "No face is in view.", taken / SAMPLES_A_LABEL)
        if frame.time_s >= self._due_s:
            self._read.append(read_cues(face, list(CUES)))
            taken, self._due_s = taken + 1, frame.time_s + SAMPLE_EVERY_S
        if taken == SAMPLES_A_LABEL:
            self._starts_s, self.is_waiting = None, self._prompt is not None
        is_done = len(self._read) == SAMPLES_A_LABEL * len(self._labels)
        return Guidance(face, f'Show "{label}", and move your head a little.', taken / SAMPLES_A_LABEL, is_done)

    def samples(self) -> Samples:
        return as_samples(self._read, np.repeat(self._labels, SAMPLES_A_LABEL))[0]
