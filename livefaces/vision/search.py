"""Where and when the detector looks for newcomers in a video. It costs as much as following two faces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import cv2
import numpy as np

from livefaces.vision.face import Face, Region
from livefaces.vision.views import FINEST_VIEW, tile_levels, whole_view, wide_view

_CELLS = 48
_WAYS_UP = (0, 0, 2, 0, 0, 1, 0, 0, 3)
_CHANGED_GREY_LEVELS, _CHANGED_CELLS = 10, 3
_EMPTY_AFTER_CHANGE_S, _OCCUPIED_AFTER_CHANGE_S = 0.095, 0.13
_BUSY_AFTER_CHANGE_S, _FRUITLESS_WHEN_BUSY = 0.3, 6
"""Beside known faces, a change that goes on and on without a new one is an arm or a tree."""
_EMPTY_ANYWAY_S, _OCCUPIED_ANYWAY_S = 0.5, 1.0
_HEAD, _SHOULDERS = np.array([[-1.0, -1.2], [1.0, 1.0]]), np.array([[-1.8, 0.7], [1.8, 3.5]])
"""Corners of what moves with a face, in face widths from its centre."""


@dataclass(eq=False)
class _View:
    region: Region
    after_change_s: float
    """How long after one search the next may come, if the view has changed."""
    anyway_s: float
    searched_s: float = -np.inf
    scene: np.ndarray | None = None


class Search:
    """Searches the whole picture promptly when it changes away from known faces; other views take turns."""

    def __init__(self, image_bgr: np.ndarray) -> None:
        self._whole = _View(whole_view(image_bgr), _EMPTY_AFTER_CHANGE_S, _EMPTY_ANYWAY_S)
        self._wide = _View(wide_view(image_bgr), after_change_s=0.19, anyway_s=2.0)
        self._tiles: list[_View] = []
        side = self._whole.region.side
        for level, regions in enumerate(tile_levels(image_bgr), start=1):
            if side <= FINEST_VIEW:
                break
            self._tiles += [_View(region, after_change_s=0.4 * level, anyway_s=2.0 * level) for region in regions]
            side = regions[0].side
        self._usual_quarters, self._other_ways, self._is_hurried = 0, cycle(_WAYS_UP), False
        self._faces = self._fruitless = 0
        self._cells_per_pixel = _CELLS / np.array(image_bgr.shape[1::-1])

    def hurry(self) -> None:
        """Makes the next frame search at once, as after a face was lost."""
        self._whole.searched_s = self._wide.searched_s = -np.inf
        self._is_hurried = True

    def views(self, image_bgr: np.ndarray, time_s: float, faces: Sequence[Face]) -> list[Region]:
        """The views to search in this frame: at most two, so that no frame is slow."""
        self._set_pace(len(faces))
        others = self._tiles if faces else [self._wide, *self._tiles]  # a face that fills the picture is alone
        ready = [view for view in (self._whole, *others) if time_s - view.searched_s >= view.after_change_s]
        if not ready:
            return []
        sampled = cv2.resize(image_bgr, (4 * _CELLS,) * 2, interpolation=cv2.INTER_NEAREST)
        scene = cv2.resize(cv2.cvtColor(sampled, cv2.COLOR_BGR2GRAY), (_CELLS,) * 2, interpolation=cv2.INTER_AREA)
        due = [v for v in ready if time_s - v.searched_s >= v.anyway_s or self._changed(v, scene, faces)]
        chosen = [view for view in due if view is self._whole]
        chosen += sorted((view for view in due if view is not self._whole), key=lambda view: view.searched_s)[:1]
        if self._whole in ready:
            self._fruitless = self._fruitless + 1 if self._whole in chosen else max(0, self._fruitless - 1)
        for view in chosen:
            view.searched_s, view.scene = time_s, scene
        regions = [replace(view.region, tilt_rad=self._quarters(view, faces) * np.pi / 2) for view in chosen]
        self._is_hurried = False
        return regions

    def _set_pace(self, faces: int) -> None:
        if faces != self._faces:
            self._faces, self._fruitless = faces, 0
        self._fruitless = min(self._fruitless, 2 * _FRUITLESS_WHEN_BUSY)
        occupied_s = _BUSY_AFTER_CHANGE_S if self._fruitless >= _FRUITLESS_WHEN_BUSY else _OCCUPIED_AFTER_CHANGE_S
        self._whole.after_change_s = occupied_s if faces else _EMPTY_AFTER_CHANGE_S
        self._whole.anyway_s = _OCCUPIED_ANYWAY_S if faces else _EMPTY_ANYWAY_S

    def _quarters(self, view: _View, faces: Sequence[Face]) -> int:
        """Which way up to search: as the faces are, and in an empty picture now and then each other way."""
        if faces:
            self._usual_quarters = faces[0].quarters_turned
        elif view is self._whole and not self._is_hurried:
            return (self._usual_quarters + next(self._other_ways)) % 4
        return self._usual_quarters

    def _changed(self, view: _View, scene: np.ndarray, faces: Sequence[Face]) -> bool:
        if view.scene is None:
            return True
        changed = cv2.absdiff(scene, view.scene) > _CHANGED_GREY_LEVELS
        for face in faces:  # heads and shoulders move all the time
            changed[self._cells(face.centre_xy, face.width * _HEAD)] = False
            changed[self._cells(face.centre_xy, face.width * _SHOULDERS)] = False
        reach = view.region.side / 2 * np.array([[-1], [1]])
        return int(np.count_nonzero(changed[self._cells(np.array(view.region.centre_xy), reach)])) >= _CHANGED_CELLS

    def _cells(self, centre_xy: np.ndarray, corners: np.ndarray) -> tuple[slice, slice]:
        (left, top), (right, bottom) = np.maximum((centre_xy + corners) * self._cells_per_pixel, 0).astype(int).tolist()
        return slice(top, bottom + 1), slice(left, right + 1)
