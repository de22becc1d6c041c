"""Long and large clips, made by looping and tiling the research ones with ffmpeg."""

import subprocess
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from livefaces.sources.video import VideoFile
from livefaces.vision.crops import portrait
from livefaces.vision.finder import find_faces

_FRAMES = 600
_EIGHT = ("signers/a/again.mkv", "signers/b/sorry.mkv", "signers/d/sister.mkv")


@dataclass(frozen=True)
class Clip:
    path: Path
    people: tuple[np.ndarray, ...]
    """A picture of each person in it, to enrol."""


def _pictures(path: Path, count: int = _FRAMES) -> list[np.ndarray]:
    return [frame.image_bgr for frame in islice(VideoFile.open(path), count)]


def _people_in(picture: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(portrait(face, 200).image_bgr for face in find_faces(picture))


def _tiled(path: Path, sources: list[Path], grid: tuple[int, int], size_wh: tuple[int, int]) -> Clip:
    """Each source fills a cell, playing forwards and backwards so that its loop has no cut."""
    (columns, rows), cells = grid, [_pictures(source, 150) for source in sources]
    width, height = size_wh[0] // columns, size_wh[1] // rows

    def picture(index: int) -> np.ndarray:
        canvas = np.full((size_wh[1], size_wh[0], 3), 110, np.uint8)
        for number, pictures in enumerate(cells):
            source = pictures[len(pictures) - 1 - abs(index % (2 * len(pictures) - 2) - len(pictures) + 1)]
            cell = cv2.resize(source, None, fx=height / len(source), fy=height / len(source))
            cell = cell[:height, max(0, (cell.shape[1] - width) // 2) :][:, :width]
            y, x = number // columns * height, number % columns * width
            canvas[y : y + len(cell), x : x + cell.shape[1]] = cell
        return canvas

    if not path.exists():
        raw = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "{}x{}".format(*size_wh), "-r", "30", "-i", "-"]
        # A little noise, as from a sensor: repeated frames would flatter a tracker.
        coding = ["-vf", "noise=alls=4:allf=t", "-preset", "veryfast", "-pix_fmt", "yuv420p", str(path)]
        with subprocess.Popen(["ffmpeg", "-v", "error", *raw, *coding], stdin=subprocess.PIPE) as encoder:
            assert encoder.stdin is not None
            encoder.stdin.writelines(picture(index).tobytes() for index in range(_FRAMES))
    return Clip(path, _people_in(picture(0)))


def make_clips(video: Path, work: Path) -> dict[str, Clip]:
    eight = [video / name for name in _EIGHT] + sorted((video / "grid").iterdir())
    empty = work / "empty.png"
    cv2.imwrite(str(empty), cv2.resize(_pictures(video / "three_faces.avi", 1)[0][:240, :130], (640, 480)))
    if not (work / "empty.mp4").exists():
        looped = ["-loop", "1", "-r", "30", "-i", str(empty), "-frames:v", str(_FRAMES), "-vf", "noise=alls=8:allf=t"]
        subprocess.run(["ffmpeg", "-v", "error", *looped, "-pix_fmt", "yuv420p", str(work / "empty.mp4")], check=True)
    three = video / "three_faces.avi"
    return {
        "640x480, one face, 15 fps": Clip(video / "one_face.wmv", _people_in(_pictures(video / "one_face.wmv", 1)[0])),
        "640x480, one signer": _tiled(work / "signer.mp4", eight[:1], (1, 1), (640, 480)),
        "640x480, three faces": Clip(three, _people_in(_pictures(three, 330)[-1])),
        "1280x720, one face": _tiled(work / "720-1.mp4", [video / "hand_over_face.mp4"], (1, 1), (1280, 720)),
        "1280x720, three faces": _tiled(work / "720-3.mp4", eight[:3], (3, 1), (1280, 720)),
        "1920x1080, eight faces": _tiled(work / "1080-8.mp4", eight, (4, 2), (1920, 1080)),
        "640x480, empty": Clip(work / "empty.mp4", ()),
    }
