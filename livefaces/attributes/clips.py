"""Samples for teaching from clips, each of which shows one label."""

from contextlib import closing
from pathlib import Path

import numpy as np

from livefaces.attributes.cues import CUES
from livefaces.attributes.samples import read_cues
from livefaces.sources.video import VideoFile
from livefaces.storage.names import clean_name
from livefaces.tracking.tracker import Tracker

_SUFFIXES = {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".wmv", ".mpg", ".mpeg", ".ts"}
_SAMPLE_EVERY_S, _MOST_SAMPLES = 0.09, 300


def labelled_clips(folder: Path) -> dict[Path, str]:
    """The clips given as FOLDER/LABEL.mp4 or FOLDER/LABEL/*.mp4, with their labels."""
    paths = sorted([*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")])
    clips = (path for path in paths if path.suffix.lower() in _SUFFIXES and path.is_file())
    return {path: clean_name(path.stem if path.parent == folder else path.parent.name) for path in clips}


def read_clip(path: Path) -> list[dict[str, np.ndarray] | None]:
    """The cues of the largest face, about ten times a second for the first half minute in which one shows."""
    tracker, read, due_s = Tracker(), list[dict[str, np.ndarray] | None](), 0.0
    with closing(VideoFile.open(path)) as clip:
        for frame in clip:
            faces = [sighting.face for sighting in tracker.update(frame.image_bgr, frame.time_s)]
            if faces and frame.time_s >= due_s:
                read.append(read_cues(max(faces, key=lambda face: face.width), list(CUES)))
                due_s = frame.time_s + _SAMPLE_EVERY_S
            if len(read) == _MOST_SAMPLES:
                break
    return read or [None]
