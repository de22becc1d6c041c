"""Where and when the detector looks for newcomers in a video. One look costs as much as measuring two faces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import cv2
import numpy as np

from livefaces.vision.confirming import EVERY_TURN
from livefaces.vision.face import Face, Region
from livefaces.vision.views import tile_levels, whole_view, wide_view

_EVERY_S, _CALM_EVERY_S = 0.16, 0.49
_CHANGED_CELLS, _CALM_CHANGED_CELLS = 3, 40
"""Where everyone has settled, a small change is their hair or hands, and a newcomer brings a body."""
_WHOLE_ANYWAY_S, _OTHERS_ANYWAY_S = 1.0, 4.0
"""A view that has not changed is searched after this long, in case the detector missed a face that keeps still."""
_SMALLEST_TILE = 540
_CELLS, _CHANGED_GREY_LEVELS = 48, 10
_HEAD, _SHOULDERS = np.array([[-1.0, -1.2], [1.0, 1.0]]), np.array([[-1.8, 0.7], [1.8, 3.5]])
"""Corners of what moves with a face, in face widths from its centre."""


def body_boxes(faces: Sequence[Face]) -> list[np.ndarray]:
    """The (2, 2) corners of each head and of the body below it, which are not background."""
    return [face.centre_xy + face.width * part for face in faces for part in (_HEAD, _SHOULDERS)]


@dataclass(eq=False)
class _View:
    region: Region
    anyway_s: float = _OTHERS_ANYWAY_S
    searched_s: float = -np.inf
    scene: np.ndarray | None = None


class Search:
    """Six times a second, picks the whole picture and one other view, if they have changed away from known faces."""

    def __init__(self, image_bgr: np.ndarray) -> None:
        self._whole = _View(whole := whole_view(image_bgr), _WHOLE_ANYWAY_S)
        levels = takewhile(lambda tiles: tiles[0].side > _SMALLEST_TILE, tile_levels(image_bgr))
        self._tiles = [_View(tile) for tiles in levels for tile in tiles]
        turned = (replace(whole, tilt_rad=quarters * np.pi / 2) for quarters in EVERY_TURN)
        self._when_empty = [_View(region) for region in (wide_view(image_bgr), *turned)]
        """A face that fills the picture is alone in it, and any face shows which way is up."""
        self._cells_per_pixel = _CELLS / np.array(image_bgr.shape[1::-1])
        self._looked_s, self._up_rad = -np.inf, 0.0

    def views(self, image_bgr: np.ndarray, time_s: float, faces: Sequence[Face], is_calm: bool) -> list[Region]:
        """The views to search in this frame."""
        if time_s - self._looked_s < (_CALM_EVERY_S if is_calm else _EVERY_S):
            return []
        is_empty, self._looked_s = not faces and self._whole.scene is not None, time_s
        self._up_rad = faces[0].quarters_turned * np.pi / 2 if faces else self._up_rad
        sampled = cv2.resize(image_bgr, (4 * _CELLS,) * 2, interpolation=cv2.INTER_NEAREST)
        scene = cv2.resize(cv2.cvtColor(sampled, cv2.COLOR_BGR2GRAY), (_CELLS,) * 2, interpolation=cv2.INTER_AREA)
        is_background = np.ones(scene.shape, bool)
        for corners in body_boxes(faces):
            is_background[self._cells(corners)] = False

        def is_due(view: _View) -> bool:
            if view.scene is None or time_s - view.searched_s >= view.anyway_s:
                return True
            has_changed = is_background & (cv2.absdiff(scene, view.scene) > _CHANGED_GREY_LEVELS)
            corners = view.region.centre_xy + view.region.side / 2 * np.array([[-1], [1]])
            changed = int(np.count_nonzero(has_changed[self._cells(corners)]))
            return changed >= (_CALM_CHANGED_CELLS if is_calm else _CHANGED_CELLS)

        others = sorted(self._tiles + (self._when_empty if is_empty else []), key=lambda view: view.searched_s)
        chosen = [view for views in ([self._whole], others) if (view := next(filter(is_due, views), None))]
        for view in chosen:
            view.searched_s, view.scene = time_s, scene
        return [replace(view.region, tilt_rad=view.region.tilt_rad + self._up_rad) for view in chosen]

    def _cells(self, corners: np.ndarray) -> tuple[slice, slice]:
        (left, top), (right, bottom) = np.maximum(corners * self._cells_per_pixel, 0).astype(int).tolist()
        return slice(top, bottom + 1), slice(left, right + 1)
