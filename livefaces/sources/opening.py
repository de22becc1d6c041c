"""From what a user says of a camera to a source of frames."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from livefaces.areas import Areas
from livefaces.errors import UnusableInput
from livefaces.sources.addresses import is_url, shown_address, usable_address
from livefaces.sources.camera import open_camera, open_camera_first
from livefaces.sources.correction import Correction
from livefaces.sources.frame import Frame
from livefaces.sources.live import LiveSource
from livefaces.sources.stream import Stream
from livefaces.sources.supplied import SuppliedFrames
from livefaces.sources.unattended import open_unattended
from livefaces.sources.video import VideoFile
from livefaces.storage.periods import parse_when

Source = VideoFile | LiveSource | SuppliedFrames
Where = str | os.PathLike[str] | int | Iterable[Frame] | None
"""A video file, a stream's address, a camera's number, or a program's own frames."""


@dataclass(frozen=True)
class CameraDescription:
    """A video file, stream or iterable of frames as `source`, or else a `camera`, by default the first."""

    source: Where = None
    camera: int | str | None = None
    name: str = ""
    """What its frames and events give as their camera."""
    resolution: str = "640x480"
    """The size to ask of a camera."""
    rotate: int = 0
    aspect: str | None = None
    wait: bool = False
    """Whether a camera or stream that is down is waited for, rather than refused."""
    ignore: Sequence[str | Sequence[float]] = ()
    min_face: int = 0
    clips: bool = False
    """Whether its stored visits keep a clip of the scene."""
    starts_at: str | datetime | None = None
    """When a video file was filmed."""

    def __post_init__(self) -> None:
        if self.source is not None and self.camera is not None:
            raise UnusableInput("Give a camera or a source, not both.")
        if not re.fullmatch(r"\d{1,5}[xX]\d{1,5}", self.resolution):
            raise UnusableInput(f"A resolution is a size such as 1280x720, not {self.resolution}.")
        Correction(self.rotate, self.aspect)
        Areas.of(self.ignore, self.min_face)

    @property
    def areas(self) -> Areas:
        return Areas.of(self.ignore, self.min_face)

    @property
    def stated_start(self) -> float | None:
        if (stated := self.starts_at) is None:
            return None
        if not self.files or is_url(str(self.source)):
            raise UnusableInput("Only a video file can be given a time to start at. Anything else is live.")
        if ":" not in (text := stated if isinstance(stated, str) else stated.isoformat()):
            raise UnusableInput(f'{text[:40]!a} has no time of day. Write it as "monday 08:00" or 2027-01-31T08:00.')
        return parse_when(text)

    @property
    def files(self) -> list[Path]:
        """What is read, and so must not be written."""
        return [Path(self.source)] if isinstance(self.source, str | os.PathLike) else []

    def open(self, unattended: bool = False) -> Source:
        """Iterate it for frames, then close it. If it is `unattended`, anything is waited for, and a file loops."""
        source, name, correction = self.source, self.name, Correction(self.rotate, self.aspect)
        if source is None or isinstance(source, int):
            which, (width, height) = str(source or self.camera or 0), map(int, self.resolution.lower().split("x"))
            capture = None if self.wait or unattended else open_camera_first(which, (width, height))
            reopen = partial(open_camera, which, (width, height))
            return LiveSource(reopen, f"camera {which}", name, is_camera=True, capture=capture, correction=correction)
        if not isinstance(source, str | os.PathLike):
            if not isinstance(source, Iterable):
                raise UnusableInput(f"A source is a file, an address or frames, not {type(source).__name__}.")
            return SuppliedFrames(source, name, correction)
        if unattended:
            return open_unattended(os.fspath(source), name, correction)
        if not is_url(address := os.fspath(source)):
            return VideoFile.open(Path(source), name, correction)
        usable_address(address)  # a mistake in it is not worth waiting for
        stream, shown = None if self.wait else Stream(address), shown_address(address)
        if stream and (served := stream.served_file()):
            return VideoFile(served, shown, name, correction)
        return LiveSource(partial(Stream, address), shown, name, is_camera=False, capture=stream, correction=correction)
