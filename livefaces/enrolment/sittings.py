"""From whatever a user names to the views of the face that they mean."""

import os
from contextlib import closing, suppress

from livefaces.enrolment.choosing import choose_face
from livefaces.enrolment.clips import views_in_clip
from livefaces.enrolment.guided import PATIENCE_S, GuidedCapture
from livefaces.sources.addresses import is_url
from livefaces.sources.opening import open_source
from livefaces.sources.photos import NotAPhoto
from livefaces.sources.pictures import Picture, read_picture
from livefaces.vision.face import Face
from livefaces.vision.finder import find_faces


def views_in(source: Picture, number: int | None = None) -> list[Face]:
    """The face in a photo, or its best frames in a video or stream. `number` picks one of several, from the left."""
    if not isinstance(source, str | os.PathLike):
        return [choose_face(find_faces(read_picture(source)), number)]
    if not is_url(os.fspath(source)):
        with suppress(NotAPhoto):
            return [choose_face(find_faces(read_picture(source)), number)]
    with closing(open_source(source)) as frames:
        if not frames.live:
            return views_in_clip(frames, number)
        sitting = GuidedCapture(number, PATIENCE_S)
        for frame in frames.poll():
            if sitting.consider(frame).is_done if frame else frames.trouble:
                break
        return sitting.views()
