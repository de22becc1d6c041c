"""A recording as a test: run it again, and compare."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from livefaces.errors import ReplayMismatch
from livefaces.identity.roster import Roster
from livefaces.pipeline import Analysis
from livefaces.recording import Recording
from livefaces.results import FrameResult
from livefaces.running import build_pipeline
from livefaces.settings import Progress, Settings, no_progress
from livefaces.sources.frame import Frame


def rerun(recording: Recording, home: Path, names_only: bool, progress: Progress = no_progress) -> Iterator[Analysis]:
    """With the recorded settings and the present gallery. Raises ReplayMismatch at the first frame that differs."""
    header = recording.header
    roster = Roster(Settings(header.model, header.attributes, header.max_false_accept, home), progress)
    expected: deque[FrameResult] = deque()

    def frames() -> Iterator[Frame]:
        for frame, result in recording:
            expected.append(result)
            yield frame

    for analysis in build_pipeline(roster, first_track=header.first_track).analyse_ahead(frames()):
        if found := list(differences(expected.popleft(), analysis.result, names_only)):
            where = f"Frame {analysis.frame.index} (at {analysis.frame.time_s:.2f} s)"
            raise ReplayMismatch(f"{where} differs: {'; '.join(found[:4])}.")
        yield analysis


def differences(recorded: FrameResult, now: FrameResult, names_only: bool) -> Iterator[str]:
    if len(recorded.faces) != len(now.faces):
        yield f"{len(recorded.faces)} face(s) were recorded, now there are {len(now.faces)}"
        return
    for before, after in zip(recorded.faces, now.faces, strict=True):
        old, new = before.to_dict(), after.to_dict()
        for face in (old, new):
            face |= {f"attribute {name}": found for name, found in face.pop("attributes").items()}
        for key in ["name"] if names_only else dict.fromkeys(["name", *old, *new]):
            if old.get(key) != new.get(key):
                yield f"track {before.track}: {key} was {old.get(key)!r}, now {new.get(key)!r}"
    for key in () if names_only else ("frame", "time"):
        if getattr(recorded, key) != getattr(now, key):
            yield f"{key} was {getattr(recorded, key)}, now {getattr(now, key)}"
