"""Frames that a program or a recording supplies."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from livefaces.errors import UnusableInput
from livefaces.sources.correction import NO_CORRECTION, Correction
from livefaces.sources.frame import Frame
from livefaces.sources.pictures import checked_picture


class SuppliedFrames:
    """They are taken one at a time, unless they `may_be_read_ahead`: a program may reuse its buffer, or be live."""

    live = mirrored = False
    trouble = None
    name = description = "frames"
    fps = 30.0

    def __init__(
        self,
        frames: Iterable[Frame],
        camera: str = "",
        correction: Correction = NO_CORRECTION,
        may_be_read_ahead: bool = False,
    ) -> None:
        self._frames, self._given_camera, self._correction = frames, camera, correction
        self.camera, self.may_be_read_ahead = camera or self.name, may_be_read_ahead

    def __iter__(self) -> Iterator[Frame]:
        wall_at_zero = None
        for frame in self._frames:
            if not isinstance(frame, Frame):
                raise UnusableInput(f"Each of your own frames must be a livefaces.Frame, not {type(frame).__name__}.")
            wall_at_zero = time.time() - frame.time_s if wall_at_zero is None else wall_at_zero
            yield replace(
                frame,
                image_bgr=self._correction.apply(checked_picture(frame.image_bgr)),
                camera=self._given_camera or frame.camera or frame.source or self.name,
                wall_time=wall_at_zero + frame.time_s if frame.wall_time is None else frame.wall_time,
            )

    def poll(self) -> Iterator[Frame | None]:
        return iter(self)

    def close(self) -> None:
        """The frames stay their owner's."""
