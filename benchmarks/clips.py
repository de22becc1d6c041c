"""Long and large clips, made by looping and tiling the research ones with ffmpeg."""

import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from livefaces.sources.photos import read_photo
from livefaces.sources.video import VideoFile
from livefaces.vision.crops import portrait
from livefaces.vision.finder import find_faces

_FRAMES, _CLASS_FPS = 600, 15
CROWD_FPS = 30
FORMS = {"as filmed": "null", "mirrored": "hflip", "480x360": "scale=480:360"}
_EIGHT = ("signers/a/again.mkv", "signers/b/sorry.mkv", "signers/d/sister.mkv")


@dataclass(frozen=True)
class Clip:
    path: Path
    people: tuple[np.ndarray, ...]
    """A picture of each person in it, to enrol."""
    peer_frames: int | None = 150
    """The peer is slow, so it is timed on the first frames only, unless the clip changes as it goes."""


def _pictures(path: Path, count: int = _FRAMES) -> list[np.ndarray]:
    return [frame.image_bgr for frame in islice(VideoFile.open(path), count)]


def _people_in(picture: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(portrait(face, 200).image_bgr for face in find_faces(picture))


def crowd_clip(doorway: Path, fps: int, form: str, work: Path) -> Path:
    if (fps, form) == (CROWD_FPS, "as filmed"):
        return doorway / "crowd.mp4"
    if not (path := work / f"crowd-{fps}-{form}.mp4").exists():
        filters = f"framestep={CROWD_FPS // fps},{FORMS[form]}"
        subprocess.run(
            ["ffmpeg", "-v", "error", "-i", doorway / "crowd.mp4", "-vf", filters, "-crf", "18", path], check=True
        )
    return path


def _encode(path: Path, pictures: Iterable[np.ndarray], size_wh: tuple[int, int], fps: int) -> None:
    if not path.exists():
        raw = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "{}x{}".format(*size_wh), "-r", str(fps), "-i", "-"]
        # A little noise, as from a sensor: repeated frames would flatter a tracker.
        coding = ["-vf", "noise=alls=4:allf=t", "-preset", "veryfast", "-pix_fmt", "yuv420p", str(path)]
        with subprocess.Popen(["ffmpeg", "-v", "error", *raw, *coding], stdin=subprocess.PIPE) as encoder:
            assert encoder.stdin is not None
            encoder.stdin.writelines(picture.tobytes() for picture in pictures)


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

    _encode(path, map(picture, range(_FRAMES)), size_wh, 30)
    return Clip(path, _people_in(picture(0)))


def _class_of_40(data: Path, path: Path) -> Clip:
    """Forty of YMU's people at their desks. Each is a swaying photo, and is enrolled from another."""
    folders = sorted((data / "ymu").iterdir())[:40]
    heads = [cv2.resize(read_photo(folder / "bare_2.jpg"), (104, 120)) for folder in folders]

    def picture(index: int) -> np.ndarray:
        canvas = np.full((1080, 1920, 3), 110, np.uint8)
        for number, head in enumerate(heads):
            sway = 6 * np.sin(number + index / 12)
            place = np.array([[1, 0, 60 + 232 * (number % 8) + sway], [0, 1, 50 + 205 * (number // 8) + sway / 3]])
            cv2.warpAffine(head, place, (1920, 1080), canvas, borderMode=cv2.BORDER_TRANSPARENT)
        return canvas

    _encode(path, map(picture, range(10 * _CLASS_FPS)), (1920, 1080), _CLASS_FPS)
    return Clip(path, tuple(read_photo(folder / "bare_1.jpg") for folder in folders), peer_frames=10)


def make_clips(data: Path, work: Path) -> dict[str, Clip]:
    video, doorway = data / "video", data / "doorway"
    half = tuple(map(read_photo, sorted((doorway / "people").iterdir())[::2]))
    eight = [video / name for name in _EIGHT] + sorted((video / "grid").iterdir())
    empty = work / "empty.png"
    cv2.imwrite(str(empty), cv2.resize(_pictures(video / "three_faces.avi", 1)[0][:240, :130], (640, 480)))
    if not (work / "empty.mp4").exists():
        looped = ["-loop", "1", "-r", "30", "-i", str(empty), "-frames:v", str(_FRAMES), "-vf", "noise=alls=8:allf=t"]
        subprocess.run(["ffmpeg", "-v", "error", *looped, "-pix_fmt", "yuv420p", str(work / "empty.mp4")], check=True)
    three = video / "three_faces.avi"
    return {
        **{f"crowd, {fps} fps": Clip(crowd_clip(doorway, fps, "as filmed", work), half, None) for fps in (30, 10)},
        "640x480, one face, 15 fps": Clip(video / "one_face.wmv", _people_in(_pictures(video / "one_face.wmv", 1)[0])),
        "640x480, one signer": _tiled(work / "signer.mp4", eight[:1], (1, 1), (640, 480)),
        "640x480, three faces": Clip(three, _people_in(_pictures(three, 330)[-1])),
        "1280x720, one face": _tiled(work / "720-1.mp4", [video / "hand_over_face.mp4"], (1, 1), (1280, 720)),
        "1280x720, three faces": _tiled(work / "720-3.mp4", eight[:3], (3, 1), (1280, 720)),
        "1920x1080, eight faces": _tiled(work / "1080-8.mp4", eight, (4, 2), (1920, 1080)),
        "1920x1080, a class of 40, 15 fps": _class_of_40(data, work / "class.mp4"),
        "640x480, empty": Clip(work / "empty.mp4", ()),
    }
