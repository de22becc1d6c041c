"""A recording as a test: run it again, and compare."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from livefaces.attributes.library import choose_attributes
from livefaces.errors import ReplayMismatch
from livefaces.identity.roster import Roster
from livefaces.pipeline.pipeline import Analysis, Pipeline
from livefaces.results import FrameResult
from livefaces.session.recording import Recording
from livefaces.settings import Progress, Settings, no_progress
from livefaces.sources.frame import Frame


def rerun(recording: Recording, home: Path, names_only: bool, progress: Progress = no_progress) -> Iterator[Analysis]:
    """Runs the frames with the recorded settings and the present gallery. Raises ReplayMismatch where they differ."""
    header = recording.header
    roster = Roster(Settings(header.model, header.attributes, header.max_false_accept, home), progress)
    expected: deque[FrameResult] = deque()

    def frames() -> Iterator[Frame]:
        for frame, result in recording:
            expected.append(result)
            yield frame

    matcher, attributes = roster.matcher(), choose_attributes(header.attributes, home, roster.model.on_pixels)
    for analysis in Pipeline(roster.model, lambda: matcher, attributes, header.first_track).analyse_ahead(frames()):
        if found := list(differences(expected.popleft(), analysis.result, names_only)):
            where = f"Frame {analysis.frame.index} (at {analysis.frame.time_s:.2f} s)"
            raise ReplayMismatch(f"{where} differs: {'; '.join(found[:4])}.")
        yield analysis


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
