"""A generated clip for trying livefaces without a camera, from two public-domain portraits."""

from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from livefaces.identity.choosing import choose_face
from livefaces.sources.frame import Frame
from livefaces.sources.live import LiveSource
from livefaces.sources.photos import SAMPLE_PORTRAIT, read_photo
from livefaces.sources.unattended import Paced
from livefaces.vision.face import Face, Region
from livefaces.vision.finder import find_faces
from livefaces.vision.makeup import made_up
from livefaces.vision.virtual import relit

ENROLLED_NAME = "Eileen Collins"
ENROLLED_PHOTO = SAMPLE_PORTRAIT
STRANGER_PHOTO = Path(str(files("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg"))  # US Navy
_ACTS = ("as enrolled", "lit from the side", "in drawn makeup")
_LEAD_IN_FRAMES = 15
_ACT_S, _HEIGHT, _PANEL = 3, 540, 480
DOOR, _DOOR_FPS, _WALL = "Demo door", 15, (74, 64, 58)
_ROUND_S, _STRANGER_LAG_S, _STAY_S = 22, 3, (0, 1.2, 13, 14.2)
"""Each comes in, stands, and goes out at these times of a round."""


def subject(photo: Path) -> Face:
    return choose_face(find_faces(read_photo(photo)))


class DemoClip:
    """The enrolled person on the left, in three acts, and a stranger on the right."""

    name, fps = "generated clip", 30.0

    def __init__(self) -> None:
        bare, rng = subject(ENROLLED_PHOTO), np.random.default_rng(3)
        self._looks = bare, relit(bare, 0.0, 0.6, rng), made_up(bare, rng)
        self._stranger = subject(STRANGER_PHOTO)

    @staticmethod
    def caption(time_s: float) -> str:
        return f"Generated clip. Left: {_ACTS[min(int(time_s / _ACT_S), len(_ACTS) - 1)]}. Right: a stranger."

    def acts(self) -> Iterator[tuple[int, Iterator[Frame]]]:
        """Each act's first frame to show, and its frames. Those begin a moment earlier, for a pipeline of its own."""
        for act, look in enumerate(self._looks):
            first, end = (round(one * _ACT_S * self.fps) for one in (act, act + 1))
            yield first, map(partial(self._frame, look), range(max(0, first - _LEAD_IN_FRAMES), end))

    def _frame(self, look: Face, index: int) -> Frame:
        time_s = round(index / self.fps, 6)
        panels = _filmed(look, time_s), _filmed(self._stranger, 0.8 * time_s + 2)
        return Frame(np.hstack(panels), time_s, index, self.name)


class _Door:
    """A capture of the two people walking up to a door in turn, for `serve --demo`."""

    def __init__(self) -> None:
        self._people, self._index = (subject(ENROLLED_PHOTO), subject(STRANGER_PHOTO)), -1

    def grab(self) -> bool:
        self._index += 1
        return True

    def retrieve(self) -> tuple[bool, np.ndarray]:
        time_s, picture = self._index / _DOOR_FPS, np.full((_HEIGHT, 2 * _PANEL, 3), _WALL, np.uint8)
        for face, side, lag_s in zip(self._people, (-1, 1), (0, _STRANGER_LAG_S), strict=True):
            if (inside := np.interp((time_s - lag_s) % _ROUND_S, _STAY_S, (0, 1, 1, 0))) > 0:
                shift = np.array([[1, 0, _PANEL * (0.5 + side * (1.5 - inside))], [0, 1, 0]])
                size_wh = picture.shape[1::-1]
                cv2.warpAffine(_filmed(face, time_s), shift, size_wh, picture, borderMode=cv2.BORDER_TRANSPARENT)
        return True, picture

    def get(self, what: int) -> float:
        return _DOOR_FPS if what == cv2.CAP_PROP_FPS else 0

    def release(self) -> None:
        """It holds no device."""


def open_door() -> LiveSource:
    return LiveSource(lambda: Paced(_Door(), _Door), "generated door", DOOR, is_camera=False, capture=None)


def _filmed(face: Face, time_s: float) -> np.ndarray:
    """The portrait as a swaying camera would see it."""
    x, y = face.centre_xy + face.width * np.array([0.2 * np.sin(1.3 * time_s), 0.1 + 0.05 * np.sin(2.1 * time_s)])
    view = Region((x, y), face.width * (2.15 + 0.1 * np.sin(0.9 * time_s)), 0.07 * np.sin(1.7 * time_s))
    matrix = view.to_square(_PANEL)
    return cv2.warpAffine(face.image_bgr, matrix, (_PANEL, _HEIGHT), borderMode=cv2.BORDER_REFLECT)
