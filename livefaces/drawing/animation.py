"""A clip as one animated picture, which every browser plays without a video encoder."""

import io
from collections.abc import Sequence

from PIL import Image

from livefaces.storage.clips import FRAMES_A_SECOND

_QUALITY, _FASTEST_METHOD = 70, 0


def animated_webp(jpegs: Sequence[bytes]) -> bytes:
    first, *rest = (Image.open(io.BytesIO(jpeg), formats=["JPEG"]) for jpeg in jpegs)
    first.save(
        output := io.BytesIO(),
        "WEBP",
        save_all=True,
        append_images=[frame.resize(first.size) for frame in rest],
        duration=round(1000 / FRAMES_A_SECOND),
        quality=_QUALITY,
        method=_FASTEST_METHOD,
    )
    return output.getvalue()
